//! What this process holds, as the system sees it.

#[cfg(windows)]
mod windows;

use std::path::{Path, PathBuf};

#[cfg(windows)]
pub use windows::{address_space_bytes, file_count, thread_count};

/// All that it has mapped or reserved.
#[cfg(not(windows))]
pub fn address_space_bytes() -> u64 {
    memory_stats::memory_stats().expect("the system tells").virtual_mem as u64
}

/// Its threads, or 0 on macOS.
#[cfg(not(windows))]
pub fn thread_count() -> u64 {
    std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count) as u64
}

/// Its open files.
#[cfg(not(windows))]
pub fn file_count() -> u64 {
    std::fs::read_dir("/dev/fd").expect("the system tells").count() as u64
}

/// Its resident memory.
pub fn memory_bytes() -> u64 {
    memory_stats::memory_stats().expect("the system tells").physical_mem as u64
}

/// A way to each file in `folder` that it has open, even one without a name. Only Linux tells.
pub fn open_files(folder: &Path) -> Vec<PathBuf> {
    let links = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten().map(|entry| entry.path());
    links.filter(|link| link.read_link().is_ok_and(|target| target.starts_with(folder))).collect()
}

/// A line of `/proc/self/status` that is given in kB, in MiB. Only Linux tells.
pub fn status_mib(field: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    Some(value?.parse::<f64>().ok()? / 1024.0)
}
