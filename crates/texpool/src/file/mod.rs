//! Files are read again whenever levels are needed, and never held or mapped.

mod part;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub mod system;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use texpool_formats::Source;

pub use part::FilePart;

/// One version of one file, by whatever path it is reached.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    place: system::Place,
    version: Version,
}

impl Identity {
    /// How long another edit could still leave the file's times as they are, since clocks move in ticks.
    pub fn unsettled_for(&self) -> Duration {
        let since_epoch = system::changed(&self.version.stamp);
        // FAT keeps times to two seconds, and others to a tick of the system's timer.
        let tick = Duration::from_millis(if since_epoch.subsec_nanos() == 0 { 2000 } else { 20 });
        let left = (SystemTime::UNIX_EPOCH + since_epoch + tick).duration_since(SystemTime::now());
        // A time in the future is not one that an edit now would get.
        left.ok().filter(|left| *left <= tick).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Version {
    size: u64,
    stamp: system::Stamp,
}

/// Where a file's bytes are read from each time.
pub enum Backing {
    /// One version of a file, and the open file while any worker has it.
    File(Identity, Mutex<Weak<OpenFile>>),
    Host(Arc<dyn Source>),
}

impl Backing {
    /// Opens whichever version is at `path` now.
    pub fn find(path: &Path, bytes_read: &Arc<AtomicU64>) -> io::Result<(Self, OpenFile)> {
        let file = system::open(path)?;
        let identity = system::identify(path, &file)?;
        let version = identity.version;
        Ok((
            Self::File(identity, Mutex::default()),
            OpenFile { bytes: Bytes::File(file, version), bytes_read: bytes_read.clone() },
        ))
    }

    pub fn identity(&self) -> Option<&Identity> {
        if let Self::File(identity, _) = self { Some(identity) } else { None }
    }

    pub fn open(&self, path: &Path, bytes_read: &Arc<AtomicU64>) -> io::Result<Arc<OpenFile>> {
        match self {
            Self::Host(source) => Ok(Arc::new(OpenFile::host(source.clone(), bytes_read))),
            Self::File(identity, shared) => {
                let mut shared = shared.lock();
                if let Some(open) = shared.upgrade() {
                    return Ok(open);
                }
                let bytes = Bytes::File(system::open(path)?, identity.version);
                let open = Arc::new(OpenFile { bytes, bytes_read: bytes_read.clone() });
                *shared = Arc::downgrade(&open);
                Ok(open)
            }
        }
    }
}

pub struct OpenFile {
    bytes: Bytes,
    bytes_read: Arc<AtomicU64>,
}

enum Bytes {
    File(File, Version),
    /// A file of the cache, with the size that it should have.
    Ours(File, u64),
    Host(Arc<dyn Source>),
}

impl OpenFile {
    pub fn ours(file: File, size: u64, bytes_read: &Arc<AtomicU64>) -> Self {
        Self { bytes: Bytes::Ours(file, size), bytes_read: bytes_read.clone() }
    }

    pub fn host(source: Arc<dyn Source>, bytes_read: &Arc<AtomicU64>) -> Self {
        Self { bytes: Bytes::Host(source), bytes_read: bytes_read.clone() }
    }

    /// Fails unless all that was read so far came from the version that was found.
    pub fn verify(&self) -> io::Result<()> {
        match &self.bytes {
            Bytes::File(file, version) if system::version(file)? != *version => {
                Err(io::Error::other("the file has changed since it was loaded"))
            }
            _ => Ok(()),
        }
    }
}

impl Source for OpenFile {
    fn size(&self) -> u64 {
        match &self.bytes {
            Bytes::File(_, version) => version.size,
            Bytes::Ours(_, size) => *size,
            Bytes::Host(source) => source.size(),
        }
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        // An offset from a damaged header may be one that the system, or the host, does not expect.
        if offset.saturating_add(buffer.len() as u64) > self.size() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match &self.bytes {
            Bytes::File(file, _) | Bytes::Ours(file, _) => system::read_exact_at(file, offset, buffer)?,
            Bytes::Host(source) => source.read_exact_at(offset, buffer)?,
        }
        self.bytes_read.fetch_add(buffer.len() as u64, Relaxed);
        Ok(())
    }
}

/// Fails where `vec!` would abort.
pub fn read_whole(source: &dyn Source) -> io::Result<Vec<u8>> {
    let (mut bytes, length) = (Vec::new(), source.size().try_into().unwrap_or(usize::MAX));
    bytes.try_reserve_exact(length)?;
    bytes.resize(length, 0);
    source.read_exact_at(0, &mut bytes).map(|()| bytes)
}

/// Opens a file as a [`Source`], for reading it with [`formats`](crate::formats) and no pool.
pub fn open_source(path: &Path) -> io::Result<Arc<dyn Source>> {
    Ok(Arc::new(Backing::find(path, &Arc::default())?.1))
}
