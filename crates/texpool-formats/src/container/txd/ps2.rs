//! PlayStation 2 rasters: the name and the mask as string chunks, and then a struct of two structs,
//! a header and the data. The data is what is sent to the console's graphics memory.

use std::ops::Range;

use super::{CHUNK_HEADER, File, short_level_0};
use crate::container::Storage;
use crate::encoding::{Decoder, Encoding, Fields};
use crate::layout::Levels;
use crate::source::{half_word, name, read_range, word};
use crate::{Error, Format, Image, Shape, Source};

/// In the newest style each level, and the palette, follows the commands that send it.
const TRANSFER_HEADER: u64 = 80;
const R5G5B5A1: Encoding = Encoding::Fields(Fields::new(2, [0x1F, 0x3E0, 0x7C00, 0x8000]));

#[derive(Clone, Debug, Hash)]
pub struct Raster {
    /// Bits for each texel, or for each index if 8 or less.
    depth: u32,
    colour: Encoding,
    palette_start: u64,
    levels: Vec<Level>,
}

#[derive(Clone, Debug, Hash)]
struct Level {
    start: u64,
    bytes: u64,
    /// Texels from one row to the next.
    stride: u32,
    /// Indices were sent disguised as texels four times their size.
    is_swizzled: bool,
}

/// `offset` is just after the platform's struct.
pub(super) fn scan(mut offset: u64, file: &File, names: &mut [String; 2]) -> Result<Image, Error> {
    for text in names {
        let chunk: [u8; 76] = file.bytes(offset)?;
        *text = name(&chunk[12..][..(word(&chunk, 4) as usize).min(64)]);
        offset += CHUNK_HEADER + u64::from(word(&chunk, 4));
    }
    let header: [u8; 64] = file.bytes(offset + 2 * CHUNK_HEADER)?;
    let shape = Shape::checked(word(&header, 0), word(&header, 4), Format::Rgba8)?;
    let (depth, style) = (word(&header, 8), half_word(&header, 14));
    let colour = match (half_word(&header, 12) & 0xF00, depth) {
        (0x100, 4 | 8 | 16) => R5G5B5A1,
        (0x500, 4 | 8 | 32) => Encoding::RGBA8,
        (0x600, 4 | 8 | 32) => Encoding::RGBX8,
        (0x600, 24) => Encoding::RGB8,
        (format, _) => return Err(Error::Unsupported(format!("{depth}-bit PS2 raster format {format:#x}"))),
    };
    let mut start = offset + 3 * CHUNK_HEADER + 64;
    let end = start + u64::from(word(&header, 48));
    let palette_start = end + if style == 2 { TRANSFER_HEADER } else { 0 };
    let mut raster = Raster { depth, colour, palette_start, levels: Vec::new() };
    if end.max(if depth <= 8 { palette_start + raster.palette_bytes() } else { 0 }) > file.end {
        return Err(Error::CutShort);
    }

    for index in 0..shape.levels.min((word(&header, 28) >> 2 & 7) + 1) {
        let (width, height) = shape.level_size(index);
        let bytes = (u64::from(width) * u64::from(height) * u64::from(depth)).div_ceil(8);
        let mut level = Level { start, bytes, stride: width, is_swizzled: style == 1 && depth == 8 };
        if style == 2 && start + TRANSFER_HEADER <= end {
            let transfer: [u8; TRANSFER_HEADER as usize] = file.bytes(start)?;
            let (sent_width, sent_height) = (word(&transfer, 32) & 0xFFF, word(&transfer, 36) & 0xFFF);
            let bytes = u64::from(half_word(&transfer, 64) & 0x7FFF) * 16;
            let is_swizzled =
                depth <= 8 && bytes * 8 / u64::from(sent_width * sent_height).max(1) == u64::from(depth) * 4;
            let stride = sent_width << u32::from(is_swizzled);
            // The count in the header is too short for a level of more than half a megabyte.
            let sent_bytes =
                u64::from(sent_width * sent_height) * u64::from(depth) * if is_swizzled { 4 } else { 1 } / 8;
            level =
                Level { start: start + TRANSFER_HEADER, bytes: bytes.max(sent_bytes), stride, is_swizzled };
        }
        // Small levels in the older styles are padded in ways that the file does not tell.
        let is_unsure = style != 2 && index > 0 && (width < 16 || height < 4);
        let is_whole = level.start + level.bytes <= end && level.stride >= width && level.bytes >= bytes;
        match (is_whole && !is_unsure, index) {
            (false, 0) => return Err(short_level_0(level.bytes.min(end - start), bytes)),
            (false, _) => break,
            (true, _) => start = level.start + level.bytes,
        }
        raster.levels.push(level);
    }
    Ok(Image::new(shape, raster.levels.len() as u32, Encoding::RGBA8, Storage::Ps2(Box::new(raster))))
}

impl Raster {
    pub fn name(&self) -> String {
        if self.depth <= 8 { format!("PS2 PAL{}", self.depth) } else { format!("PS2 {}", self.colour.name()) }
    }

    fn palette_bytes(&self) -> u64 {
        (self.colour.block_bytes() as u64) << self.depth.min(8)
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) {
        Decoder::new(self.colour).decode_row(stored, out.len() as u32 / 4, out, false);
        if self.colour == Encoding::RGBA8 {
            // 128 is opaque.
            out.iter_mut()
                .skip(3)
                .step_by(4)
                .for_each(|alpha| *alpha = ((u32::from(*alpha) * 255 + 64) / 128).min(255) as u8);
        }
    }

    pub fn unpack(&self, source: &dyn Source, shape: &Shape, levels: Range<u32>) -> Result<Levels, Error> {
        let mut palette = [[0; 4]; 256];
        if self.depth <= 8 {
            self.decode(
                &read_range(source, self.palette_start, self.palette_bytes())?,
                palette[..1 << self.depth].as_flattened_mut(),
            );
        }
        Levels::unpack(shape, Encoding::RGBA8, levels, |index, out| {
            let (level, width) = (&self.levels[index as usize], shape.level_size(index).0 as usize);
            let (stored, stride) = (read_range(source, level.start, level.bytes)?, level.stride as usize);
            let too_short = || Error::Malformed(format!("level {index} is too short for its size"));
            for (y, out) in out.chunks_mut(width * 4).enumerate() {
                if self.depth > 8 {
                    let size = self.colour.block_bytes();
                    self.decode(
                        stored.get(y * stride * size..(y * stride + width) * size).ok_or_else(too_short)?,
                        out,
                    );
                    continue;
                }
                for (x, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
                    let place = if level.is_swizzled { swizzled(x, y, stride) } else { y * stride + x };
                    let byte = *stored.get(place * self.depth as usize / 8).ok_or_else(too_short)?;
                    // A palette of 256 is stored with bits 3 and 4 of its index exchanged.
                    let entry = if self.depth == 4 {
                        byte >> (place % 2 * 4) & 15
                    } else {
                        byte & 0xE7 | (byte & 8) << 1 | (byte & 16) >> 1
                    };
                    *out = palette[usize::from(entry)];
                }
            }
            Ok(())
        })
    }
}

/// Where an index lies in a level that was sent as wider texels. Each of those holds four indices,
/// 8 columns and 2 rows apart, and every other pair of rows has its groups of four exchanged.
fn swizzled(x: usize, y: usize, stride: usize) -> usize {
    let sent_row = y / 4 * 2 + y % 2;
    let exchange = (y + 2) / 4 % 2 * 4;
    let sent_column = x / 16 * 8 + ((x % 8) ^ exchange);
    sent_row * stride * 2 + sent_column * 4 + x / 8 % 2 * 2 + y / 2 % 2
}
