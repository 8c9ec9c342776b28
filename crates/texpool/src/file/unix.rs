//! Files on Unix.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use super::{Identity, Version};

pub type Place = (u64, u64);
/// The inode tells a file that was saved by rename, and the change time an edit that put the
/// modification time back.
pub type Stamp = (u64, [i64; 2]);

pub(super) fn identify(_: &Path, file: &File) -> io::Result<Identity> {
    let metadata = file.metadata()?;
    let identity = Identity { place: (metadata.dev(), metadata.ino()), version: version_in(&metadata) };
    metadata.is_file().then_some(identity).ok_or_else(|| io::Error::other("not a regular file"))
}

pub(super) fn version(file: &File) -> io::Result<Version> {
    Ok(version_in(&file.metadata()?))
}

fn version_in(metadata: &Metadata) -> Version {
    let nanoseconds = |seconds: i64, part: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(part);
    let times = [
        nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
        nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
    ];
    Version { size: metadata.len(), stamp: (metadata.ino(), times) }
}

pub fn changed((_, [_, changed]): &Stamp) -> Duration {
    Duration::from_nanos((*changed).try_into().unwrap_or(0))
}

pub fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub fn open(path: &Path) -> io::Result<File> {
    // The flags do nothing to a regular file, but opening a pipe would block for ever.
    File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

pub fn read_exact_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}
