//! Files on Windows.

use std::fs::{self, File};
use std::io;
use std::os::windows::fs::FileExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::Duration;

use windows_sys::Win32::Storage::FileSystem::{
    FILE_BASIC_INFO, FileBasicInfo, GetFileInformationByHandleEx, GetFileSizeEx,
};

use super::{Identity, Version};

pub type Place = PathBuf;
/// When it was made, written and changed. The last tells an edit that put the others back.
pub type Stamp = [i64; 3];

pub(super) fn identify(path: &Path, file: &File) -> io::Result<Identity> {
    // RAM disks and some mounted volumes open files that they cannot name.
    let place = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    Ok(Identity { version: version(file)?, place })
}

/// `File::metadata` lacks the change time, and also asks about the volume, which is slow.
#[expect(unsafe_code, reason = "system calls")]
pub(super) fn version(file: &File) -> io::Result<Version> {
    let (handle, mut times, mut size) = (file.as_raw_handle(), FILE_BASIC_INFO::default(), 0);
    // SAFETY: the handle is open, and the pointers are to live values of the right types.
    let is_known = unsafe {
        GetFileInformationByHandleEx(
            handle,
            FileBasicInfo,
            (&raw mut times).cast(),
            size_of_val(&times) as u32,
        ) != 0
            && GetFileSizeEx(handle, &mut size) != 0
    };
    let version =
        Version { size: size as u64, stamp: [times.CreationTime, times.LastWriteTime, times.ChangeTime] };
    is_known.then_some(version).ok_or_else(io::Error::last_os_error)
}

/// Windows counts tenths of a microsecond from 1601. FAT has no change time.
pub fn changed([_, written, changed]: &Stamp) -> Duration {
    Duration::from_nanos(
        (*written.max(changed) as u64).saturating_sub(116_444_736_000_000_000).saturating_mul(100),
    )
}

pub fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let mut written = 0;
    while written < bytes.len() {
        match file.seek_write(&bytes[written..], offset + written as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => written += count,
        }
    }
    Ok(())
}

pub fn open(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn read_exact_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.seek_read(&mut buffer[filled..], offset + filled as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => filled += count,
        }
    }
    Ok(())
}
