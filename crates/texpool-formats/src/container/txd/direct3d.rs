//! Direct3D 8 and 9 rasters: a header, any palette, and then each level after a `u32` with its size.

use super::{File, RasterFormat, Texture, dxt, short_level_0};
use crate::container::Storage;
use crate::encoding::Encoding;
use crate::layout::{Layout, Span};
use crate::source::{half_word, word};
use crate::{Error, Image, Shape};

const LEVEL_PREFIX: u64 = 4;
/// Flags of Direct3D 9.
const CUBE: u8 = 2;
pub const AUTO_MIP: u8 = 4;
pub const RASTER_AUTO_MIP: u32 = 0x1000;

/// Moves `offset` from the end of the header to the end of the levels.
pub(super) fn scan(texture: &Texture, file: &File, offset: &mut u64) -> Result<Image, Error> {
    let raster = texture.raster();
    let (encoding, flags) = (encoding(raster)?, if texture.platform() == 9 { raster[87] } else { 0 });
    let mut shape = Shape::checked(half_word(raster, 80), half_word(raster, 82), encoding.format())?;
    if flags & CUBE != 0 {
        shape = shape.into_cube()?;
    }
    if let Encoding::Palette { colours, .. } = encoding {
        *offset += 4 * u64::from(colours);
    }
    let start = *offset;
    let end_with = |levels: u32| {
        start
            + (0..levels).map(|level| LEVEL_PREFIX + encoding.level_bytes(&shape, level)).sum::<u64>()
                * u64::from(shape.layers)
    };
    // A raster whose mips the device is to make may count them and yet not hold them.
    let is_auto = flags & AUTO_MIP != 0 || word(raster, 72) & RASTER_AUTO_MIP != 0;
    let declared = if is_auto && end_with(1) == texture.raster_end() {
        1
    } else {
        u32::from(raster[85]).clamp(1, u32::BITS)
    };

    // Nearly every raster is exactly as long as its levels should be, which saves reading their sizes.
    let (layout, stored) = if end_with(declared) == texture.raster_end() && texture.raster_end() <= file.end {
        *offset = texture.raster_end();
        (
            Layout::ByLayer { start: start + LEVEL_PREFIX, levels: declared as u8, gap: LEVEL_PREFIX as u8 },
            declared,
        )
    } else {
        list_levels(texture, file, encoding, &shape, declared, offset)?
    };
    let is_premultiplied = matches!(dxt_number(raster), Some(2 | 4));
    Ok(Image::new(shape, stored, encoding, Storage::Plain(layout)).premultiplied(is_premultiplied))
}

/// Walks the levels by their own sizes, and counts the leading ones that are whole in every layer.
fn list_levels(
    texture: &Texture,
    file: &File,
    encoding: Encoding,
    shape: &Shape,
    declared: u32,
    offset: &mut u64,
) -> Result<(Layout, u32), Error> {
    let mut limit = file.end;
    // A raster too small even for its first level has a wrong size, so only the file's end counts.
    if texture.raster_end() >= *offset + LEVEL_PREFIX + encoding.level_bytes(shape, 0) {
        limit = limit.min(texture.raster_end());
    }
    let (mut spans, mut stored) = (Vec::new(), declared);
    for level in (0..shape.layers).flat_map(|_| 0..declared) {
        let start = *offset + LEVEL_PREFIX;
        let size = if start <= limit { word(&file.bytes::<4>(*offset)?, 0).into() } else { 0 };
        let (tight, rows) = (encoding.row_bytes(shape, level), u64::from(encoding.rows(shape, level)));
        let padded = tight.next_multiple_of(4);
        let pitch = if size == padded as u64 * rows { padded } else { tight };
        let needed = pitch as u64 * rows;
        match (level, start + needed > limit, size < needed) {
            (0, true, _) => return Err(Error::CutShort),
            (0, _, true) => return Err(short_level_0(size, needed)),
            (_, true, _) | (_, _, true) => stored = stored.min(level),
            _ => {}
        }
        spans.push(Span { offset: start, pitch });
        *offset = start + size;
    }
    Ok((Layout::Listed(spans.into()), stored))
}

fn dxt_number(raster: &[u8]) -> Option<u8> {
    match (word(raster, 0), word(raster, 76).to_le_bytes(), raster[87]) {
        (8, _, number) => Some(number).filter(|&number| number != 0),
        (_, [b'D', b'X', b'T', digit], _) => Some(digit.wrapping_sub(b'0')),
        _ => None,
    }
}

fn encoding(raster: &[u8]) -> Result<Encoding, Error> {
    let (raster_format, depth) = (RasterFormat(word(raster, 72)), raster[84]);
    // DXT rasters also claim a 16-bit raster format, so DXT is tested for first.
    if let Some(number) = dxt_number(raster) {
        return dxt(number);
    }
    let d3d_format = if word(raster, 0) == 8 { 0 } else { word(raster, 76) };
    // Where the two disagree, the game goes by Direct3D's format.
    let encoding = match d3d_format {
        0 | 41 => raster_format.encoding(depth)?,
        20 if depth == 32 => Encoding::BGRX8,
        other => Encoding::of_direct3d(other)?,
    };
    let has_alpha = encoding != Encoding::BGRX8;
    Ok(raster_format.palette_colours().map_or(encoding, |colours| Encoding::Palette { colours, has_alpha }))
}
