//! Delivers an image's levels, a buffer at a time.

mod made;
mod stored;

use std::ops::Range;
use std::sync::Arc;

use crate::image::Storage;
use crate::{Band, Error, Format, Image, ReadAt};
use made::MadeLevels;
use stored::StoredLevels;

/// [`LevelReader::read`] always makes progress in a buffer of this size: it holds one row of
/// blocks of the widest texture, decoded.
pub const READ_BUFFER_BYTES: usize = 256 << 10;

/// A band that was read, and where its tightly packed rows lie in the buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// Which rows these are.
    pub band: Band,
    /// Their place in the buffer.
    pub bytes: Range<usize>,
}

/// Reads a range of levels from all layers of an image.
///
/// It can be set aside between calls, so one thread can take turns among many textures.
pub struct LevelReader {
    stored: Option<StoredLevels>,
    made: Option<MadeLevels>,
}

impl LevelReader {
    /// Prepares to read `levels` in `format`, which is the image's own or [`Format::Rgba8`].
    ///
    /// # Panics
    /// If the image lacks those levels, or `format` is neither of the two.
    pub fn new(source: Arc<dyn ReadAt>, image: &Image, levels: Range<u32>, format: Format) -> Self {
        let shape = image.shape();
        assert!(levels.end <= shape.levels && (format == shape.format || format == Format::Rgba8));
        let base = made_from(image, &levels);
        let stored = match &image.storage {
            Storage::Levels(storage) => {
                let levels = levels.start..base.unwrap_or(levels.end);
                Some(StoredLevels::new(source.clone(), storage, shape, 0..shape.layers, levels, format))
            }
            Storage::Png { .. } => None,
        };
        Self { stored, made: base.map(|base| MadeLevels::new(source, image, base, levels)) }
    }

    /// About how much memory a reader of `levels` holds between calls.
    pub fn working_bytes(image: &Image, levels: &Range<u32>) -> u64 {
        made_from(image, levels).map_or(0, |base| MadeLevels::working_bytes(image, base))
    }

    /// Whether every band has been delivered.
    pub fn is_done(&self) -> bool {
        self.stored.as_ref().is_none_or(StoredLevels::is_done)
            && self.made.as_ref().is_none_or(MadeLevels::is_done)
    }

    /// Puts the next bands into `buffer`, lists them in `pieces`, and returns how much of the
    /// buffer it used. It stops when the buffer is full, and after a few milliseconds of decoding
    /// even if there is nothing to deliver yet.
    pub fn read(&mut self, buffer: &mut [u8], pieces: &mut Vec<Piece>) -> Result<usize, Error> {
        let mut sink = Sink { buffer, used: 0, pieces };
        if let Some(stored) = &mut self.stored {
            stored.read(&mut sink)?;
        }
        if let Some(made) = &mut self.made {
            made.read(&mut sink)?;
        }
        Ok(sink.used)
    }
}

/// The stored level that some of `levels` have to be decoded or made from.
fn made_from(image: &Image, levels: &Range<u32>) -> Option<u32> {
    let is_needed = levels.end > image.stored_levels() || matches!(image.storage, Storage::Png { .. });
    (is_needed && !levels.is_empty()).then(|| image.stored_levels() - 1)
}

/// The caller's buffer, filled from the front.
struct Sink<'a> {
    buffer: &'a mut [u8],
    used: usize,
    pieces: &'a mut Vec<Piece>,
}

impl Sink<'_> {
    fn room(&self) -> usize {
        self.buffer.len() - self.used
    }

    /// Sets `length` bytes aside for `band`.
    fn push(&mut self, band: Band, length: usize) -> &mut [u8] {
        let bytes = self.used..self.used + length;
        self.used = bytes.end;
        self.pieces.push(Piece { band, bytes: bytes.clone() });
        &mut self.buffer[bytes]
    }
}
