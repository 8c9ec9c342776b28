//! Reads a texture once, to tell it from others and to find what it wastes.
//!
//! Each test stops at the first texel that refutes it, so most textures cost little more than their hash.

mod detail;
mod uniform;

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use twox_hash::XxHash3_128;

use super::device_shape;
use crate::container::Storage;
use crate::encoding::Encoding;
use crate::source::bytes_at;
use crate::{Error, Format, Image, LevelReader, Options, Piece, READ_BUFFER_BYTES, Source};
use detail::Detail;
use uniform::Uniformity;

/// Seeds the hash, so that no file can be made ahead of time to match another.
static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
const PNG_COLOUR_TYPE: u64 = 25;

/// What a texture's texels turned out to be. All but the digest is about level 0, of every layer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// Of its [`device_shape`] and all of its texels, whatever their container. It holds within one process.
    pub digest: u128,
    /// It is delivered as RGBA8 or has an alpha channel, and no texel is transparent, even partly.
    pub is_opaque: bool,
    /// It is opaque, although its file gives each texel bits for alpha.
    pub has_unused_alpha: bool,
    /// Every texel is the same.
    pub is_one_colour: bool,
    /// It seems to hold no more detail than it would at half the size. This is an estimate.
    pub is_upscaled: bool,
}

/// Holds the buffers that one thread surveys with.
pub struct Surveyor {
    buffer: Vec<u8>,
    pieces: Vec<Piece>,
    strip: Vec<u8>,
}

impl Default for Surveyor {
    fn default() -> Self {
        Self { buffer: vec![0; READ_BUFFER_BYTES], pieces: Vec::new(), strip: Vec::new() }
    }
}

impl Surveyor {
    /// Reads every stored level of `image`.
    pub fn survey(&mut self, source: &Arc<dyn Source>, image: &Image) -> Result<Survey, Error> {
        let shape = device_shape(image);
        let mut reader =
            LevelReader::new(source.clone(), image, &Options::as_stored(), 0..shape.levels, shape.format)?;
        let mut hasher = XxHash3_128::with_seed(SEED.hash_one(shape));
        let has_alpha_channel = has_alpha_channel(&**source, image)?;
        let mut uniformity = Uniformity::new(&shape, has_alpha_channel || shape.format == Format::Rgba8);
        let mut detail = Detail::new(&shape, &mut self.strip);
        let mut next_row = 0;
        while !reader.is_done() {
            self.pieces.clear();
            reader.read(&mut self.buffer, &mut self.pieces)?;
            for Piece { band, bytes } in &self.pieces {
                // Only a file that is stored upside down has rows out of order.
                if band.first_row != next_row {
                    hasher.write(&band.first_row.to_le_bytes());
                }
                next_row = (band.first_row + band.rows) % shape.rows(band.level);
                let bytes = &self.buffer[bytes.clone()];
                hasher.write(bytes);
                if band.level == 0 {
                    uniformity.add(*band, bytes);
                    detail.add(*band, bytes);
                }
            }
        }
        Ok(Survey {
            digest: hasher.finish_128(),
            is_opaque: uniformity.is_opaque,
            has_unused_alpha: uniformity.is_opaque && has_alpha_channel,
            is_one_colour: uniformity.is_one_colour,
            is_upscaled: detail.is_lacking() && !uniformity.is_one_colour,
        })
    }
}

/// Alpha that is a bit, a palette's, or always there as in BC7 costs nothing.
fn has_alpha_channel(source: &dyn Source, image: &Image) -> Result<bool, Error> {
    Ok(match (&image.storage, image.encoding) {
        (Storage::Png { .. }, _) => matches!(bytes_at(source, PNG_COLOUR_TYPE)?, [4 | 6]),
        (Storage::Jpeg { .. } | Storage::Ps2(_) | Storage::Basis(_), _) => false,
        (_, Encoding::Blocks(format)) => matches!(format, Format::Bc2 | Format::Bc3 | Format::Etc2Rgba),
        (_, encoding @ Encoding::Fields(_)) => encoding.has_alpha() && encoding.block_bytes() >= 4,
        _ => false,
    })
}
