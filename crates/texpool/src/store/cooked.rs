//! A texture's cooked levels, in the cache or the spill file.
//!
//! They lie layer by layer as raw texels, followed by a checksum for each level. There is no header: the
//! key says what they are, and seeds the checksums.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tempfile::NamedTempFile;
use texpool_formats::{Piece, Source};
use twox_hash::XxHash3_64;

use super::Store;
use super::cache::FileKind;
use super::spill::Extent;
use crate::file::{OpenFile, system};
use crate::key::Key;
use crate::{Band, Format, Shape};

const MAX_LEVELS: usize = 15;
const TRAILER_BYTES: u64 = 8 * MAX_LEVELS as u64;

/// For each level, the sum of its rows' hashes, since rows come in any order.
type Checksums = [u64; MAX_LEVELS];

/// Adds whole rows, which lie at `offset`.
fn add_rows(sums: &mut Checksums, key: Key, shape: &Shape, mut offset: u64, mut bytes: &[u8]) {
    let layer_bytes = shape.bytes() / u64::from(shape.layers);
    let (mut level, mut level_end) = (0, offset - offset % layer_bytes + shape.level_bytes(0));
    while !bytes.is_empty() {
        while offset >= level_end {
            level = (level + 1) % shape.levels;
            level_end += shape.level_bytes(level);
        }
        let (run, rest) = bytes.split_at((level_end - offset).min(bytes.len() as u64) as usize);
        for row in run.chunks(shape.row_bytes(level)) {
            let hash =
                XxHash3_64::oneshot_with_seed(key.short() ^ offset, &XxHash3_64::oneshot(row).to_le_bytes());
            sums[level as usize] = sums[level as usize].wrapping_add(hash);
            offset += row.len() as u64;
        }
        bytes = rest;
    }
}

/// Its levels are counted from `first` of the texture's.
pub struct Cooked {
    pub first: u32,
    pub is_spilled: bool,
    key: Key,
    shape: Shape,
    bytes: OpenFile,
    checksums: Checksums,
}

impl Cooked {
    /// The cache's entry for the levels of `texture` from `first` on.
    pub fn open(store: &Store, texture_key: Key, texture: &Shape, first: u32) -> Option<Self> {
        let (key, shape) = (Key::of((texture_key, first)), texture.starting_at(first));
        let file = store.cache.as_ref()?.open(key, FileKind::Levels).ok()?;
        let bytes = OpenFile::ours(file, shape.bytes() + TRAILER_BYTES, &store.bytes_read);
        let mut trailer = [[0; 8]; MAX_LEVELS];
        bytes.read_exact_at(shape.bytes(), trailer.as_flattened_mut()).ok()?;
        Some(Self { first, is_spilled: false, key, shape, bytes, checksums: trailer.map(u64::from_le_bytes) })
    }

    pub fn format(&self) -> Format {
        self.shape.format
    }
}

/// Cooked levels as a source that adds up what is read from it.
pub struct Checked {
    cooked: Arc<Cooked>,
    found: Mutex<Checksums>,
}

impl Checked {
    pub fn new(cooked: Arc<Cooked>) -> Self {
        Self { cooked, found: Mutex::default() }
    }

    /// Whether each row of `levels` has been read once, and as it was written.
    pub fn is_sound(&self, levels: Range<u32>) -> bool {
        let levels = levels.start as usize..levels.end as usize;
        self.cooked.checksums[levels.clone()] == self.found.lock()[levels]
    }
}

impl Source for Checked {
    fn size(&self) -> u64 {
        self.cooked.shape.bytes()
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let Cooked { key, shape, bytes, .. } = &*self.cooked;
        bytes.read_exact_at(offset, buffer)?;
        add_rows(&mut self.found.lock(), *key, shape, offset, buffer);
        Ok(())
    }
}

/// Cooked levels while they are written.
pub struct Cooking {
    key: Key,
    first: u32,
    shape: Shape,
    place: Place,
    checksums: Checksums,
}

enum Place {
    Cache(NamedTempFile),
    Spill(Extent),
}

impl Cooking {
    /// In the cache if the texture has a key, and otherwise in the spill file.
    pub fn new(store: &Store, texture_key: Option<Key>, texture: &Shape, first: u32) -> io::Result<Self> {
        let (key, shape) =
            (texture_key.map_or(Key([0; _]), |key| Key::of((key, first))), texture.starting_at(first));
        let length = shape.bytes() + TRAILER_BYTES;
        let place = match store.cache.as_ref().filter(|_| texture_key.is_some()) {
            Some(cache) => {
                let file = cache.begin(key, length)?;
                // So that other processes count it in full.
                file.as_file().set_len(length)?;
                Place::Cache(file)
            }
            None => Place::Spill(store.spill.allocate(length)?),
        };
        Ok(Self { key, first, shape, place, checksums: [0; _] })
    }

    /// Takes pieces of the texture's levels, and may leave their bytes changed.
    pub fn write(&mut self, pieces: &[Piece], buffer: &mut [u8]) -> io::Result<()> {
        for Piece { band, bytes } in pieces {
            let (band, bytes) =
                (Band { level: band.level - self.first, ..*band }, &mut buffer[bytes.clone()]);
            let offset = self.shape.offset_of(band);
            add_rows(&mut self.checksums, self.key, &self.shape, offset, bytes);
            self.write_at(offset, bytes)?;
        }
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        match &self.place {
            Place::Cache(file) => system::write_all_at(file.as_file(), offset, bytes),
            Place::Spill(extent) => extent.write_at(offset, bytes),
        }
    }

    pub fn finish(self, store: &Store) -> io::Result<Cooked> {
        self.write_at(self.shape.bytes(), self.checksums.map(u64::to_le_bytes).as_flattened_mut())?;
        let Self { key, first, shape, place, checksums } = self;
        let is_spilled = matches!(place, Place::Spill(_));
        let bytes = match place {
            Place::Spill(extent) => OpenFile::host(Arc::new(extent), &store.bytes_read),
            Place::Cache(file) => {
                let path =
                    store.cache.as_ref().ok_or(io::ErrorKind::NotFound)?.path_of(key, FileKind::Levels)?;
                // If another process has cleared the cache meanwhile, the open file still serves.
                let file = file.persist(path).unwrap_or_else(|failure| failure.file.into_file());
                OpenFile::ours(file, shape.bytes() + TRAILER_BYTES, &store.bytes_read)
            }
        };
        store.textures_cooked.fetch_add(1, Relaxed);
        Ok(Cooked { first, is_spilled, key, shape, bytes, checksums })
    }
}
