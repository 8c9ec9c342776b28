//! Files are read again whenever levels are needed, and never held or mapped.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use texpool_formats::ReadAt;

/// One version of one file, by whatever path it is reached.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    place: system::Place,
    version: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Version {
    size: u64,
    stamp: system::Stamp,
}

impl Version {
    fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), stamp: system::stamp(metadata) }
    }
}

/// Where a file is, and which version of it was found there.
#[derive(Debug)]
pub struct Source {
    pub path: PathBuf,
    pub identity: Identity,
}

impl Source {
    /// Opens whichever version is at `path` now.
    pub fn find(path: &Path, bytes_read: &Arc<AtomicU64>) -> io::Result<(Self, OpenFile)> {
        let file = system::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let version = Version::of(&metadata);
        let identity = Identity { place: system::place(path, &metadata)?, version };
        Ok((
            Self { path: std::path::absolute(path)?, identity },
            OpenFile { file, version, bytes_read: bytes_read.clone() },
        ))
    }

    pub fn open(&self, bytes_read: &Arc<AtomicU64>) -> io::Result<OpenFile> {
        let file = system::open(&self.path)?;
        Ok(OpenFile { file, version: self.identity.version, bytes_read: bytes_read.clone() })
    }
}

pub struct OpenFile {
    file: File,
    version: Version,
    bytes_read: Arc<AtomicU64>,
}

impl OpenFile {
    /// Fails unless all that was read so far came from the version that was found.
    pub fn verify(&self) -> io::Result<()> {
        if Version::of(&self.file.metadata()?) != self.version {
            return Err(io::Error::other("the file has changed since it was loaded"));
        }
        Ok(())
    }
}

impl ReadAt for OpenFile {
    fn size(&self) -> u64 {
        self.version.size
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        system::read_exact_at(&self.file, offset, buffer)?;
        self.bytes_read.fetch_add(buffer.len() as u64, Relaxed);
        Ok(())
    }
}

#[cfg(unix)]
mod system {
    use std::fs::{File, Metadata};
    use std::io;
    use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
    use std::path::Path;

    pub type Place = (u64, u64);
    /// The inode tells a file that was saved by rename, and the change time an edit that put the
    /// modification time back.
    pub type Stamp = (u64, [i64; 2]);

    pub fn place(_: &Path, metadata: &Metadata) -> io::Result<Place> {
        Ok((metadata.dev(), metadata.ino()))
    }

    pub fn stamp(metadata: &Metadata) -> Stamp {
        let nanoseconds = |seconds: i64, part: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(part);
        let modified = nanoseconds(metadata.mtime(), metadata.mtime_nsec());
        (metadata.ino(), [modified, nanoseconds(metadata.ctime(), metadata.ctime_nsec())])
    }

    pub fn open(path: &Path) -> io::Result<File> {
        // The flags do nothing to a regular file, but opening a pipe would block for ever.
        File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
    }

    pub fn read_exact_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        file.read_exact_at(buffer, offset)
    }
}

#[cfg(windows)]
mod system {
    use std::fs::{self, File, Metadata};
    use std::io;
    use std::os::windows::fs::{FileExt, MetadataExt};
    use std::path::{Path, PathBuf};

    pub type Place = PathBuf;
    pub type Stamp = [u64; 2];

    pub fn place(path: &Path, _: &Metadata) -> io::Result<Place> {
        fs::canonicalize(path)
    }

    pub fn stamp(metadata: &Metadata) -> Stamp {
        [metadata.creation_time(), metadata.last_write_time()]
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
}
