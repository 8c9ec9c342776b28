//! What this process holds, as the system sees it.

use std::path::{Path, PathBuf};

/// Its resident memory.
pub fn memory_bytes() -> u64 {
    memory_stats::memory_stats().expect("the system tells").physical_mem as u64
}

/// A way to each file in `folder` that it has open, even one without a name. Only Linux tells.
pub fn open_files(folder: &Path) -> Vec<PathBuf> {
    let links = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten().map(|entry| entry.path());
    links.filter(|link| link.read_link().is_ok_and(|target| target.starts_with(folder))).collect()
}
