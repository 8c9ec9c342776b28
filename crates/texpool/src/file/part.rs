//! A range of a file as a source of its own.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use texpool_formats::Source;

use super::Backing;
use crate::key::Key;

/// Some bytes of a file, such as an image inside a model, as a [`Source`].
///
/// The file is open only during a read, and reads fail once it has been edited. What is cooked from a part
/// goes into the cache, as it would for a file of its own.
#[derive(Clone)]
pub struct FilePart {
    file: Arc<(PathBuf, Backing)>,
    range: Range<u64>,
    identity: Option<Key>,
}

impl FilePart {
    /// All of the version that is at `path` now.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (backing, file) = Backing::find(path, &Arc::default())?;
        // An edit that could still go unseen must not be taken for this version in a later run.
        let settled = backing.identity().filter(|identity| identity.unsettled_for().is_zero());
        let identity = settled.map(|identity| Key::of((identity, path.file_name())));
        Ok(Self { file: Arc::new((std::path::absolute(path)?, backing)), range: 0..file.size(), identity })
    }

    /// A range of this part, or `None` if that does not lie within it.
    pub fn part(&self, range: Range<u64>) -> Option<Self> {
        (range.start <= range.end && range.end <= self.size()).then(|| Self {
            file: self.file.clone(),
            identity: self.identity.map(|whole| Key::of((whole, &range))),
            range: self.range.start + range.start..self.range.start + range.end,
        })
    }
}

impl Source for FilePart {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.size() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let (path, backing) = &*self.file;
        // A pool counts the bytes of its sources itself.
        let file = backing.open(path, &Arc::<AtomicU64>::default())?;
        let read = file.read_exact_at(self.range.start + offset, buffer);
        file.verify().and(read)
    }

    fn identity(&self) -> Option<&[u8]> {
        self.identity.as_ref().map(|key| &key.0[..])
    }
}
