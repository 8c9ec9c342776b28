//! Xbox rasters: a header with one size for all levels, any palette, and the levels in a row.
//! Uncompressed levels are in Morton order.

use std::ops::Range;

use super::{File, RasterFormat, Texture, dxt, short_level_0};
use crate::container::Storage;
use crate::encoding::Encoding;
use crate::layout::{Layout, Levels};
use crate::source::{half_word, read_range, word};
use crate::{Error, Image, Shape, Source};

#[derive(Clone, Debug, Hash)]
pub struct Raster {
    /// Where its palette starts, and its colours. They are stored like texels of the image's encoding.
    palette: Option<(u64, u16)>,
    /// Of indices, if there is a palette.
    stored: Encoding,
    layout: Layout,
}

pub(super) fn scan(texture: &Texture, file: &File) -> Result<Image, Error> {
    let raster = texture.raster();
    if half_word(raster, 78) != 0 {
        return Err(Error::Unsupported("an Xbox cube".into()));
    }
    let raster_format = RasterFormat(word(raster, 72));
    let (encoding, colours) = match raster[87] {
        0 => (raster_format.encoding(32)?, raster_format.palette_colours()),
        12 => (dxt(1)?, None),
        13 | 14 => (dxt(3)?, None),
        15 | 16 => (dxt(5)?, None),
        other => return Err(Error::Unsupported(format!("Xbox compression {other}"))),
    };
    let shape = Shape::checked(half_word(raster, 80), half_word(raster, 82), encoding.format())?;
    let size = u64::from(word(&file.bytes::<4>(texture.header_end())?, 0));
    let palette = colours.map(|colours| (texture.header_end() + 4, colours));
    let start = texture.header_end() + 4 + 4 * u64::from(colours.unwrap_or(0));
    let (stored, layout) = (
        if palette.is_some() { Encoding::L8 } else { encoding },
        Layout::ByLayer { start, levels: raster[85], gap: 0 },
    );

    let end = |level| layout.span(stored, &shape, 0, level).offset + stored.level_bytes(&shape, level);
    let levels = (0..shape.levels.min(raster[85].max(1).into()))
        .take_while(|&level| end(level) <= file.end.min(start + size))
        .count();
    let storage = match encoding {
        _ if end(0) > file.end => return Err(Error::CutShort),
        _ if levels == 0 => return Err(short_level_0(size, end(0) - start)),
        Encoding::Blocks(_) => Storage::Plain(layout),
        _ if !shape.width.is_power_of_two()
            || !shape.height.is_power_of_two()
            || palette.is_some() && encoding.block_bytes() != 4 =>
        {
            return Err(Error::Malformed("no Xbox raster has this size and format".into()));
        }
        _ => Storage::Xbox(Box::new(Raster { palette, stored, layout })),
    };
    Ok(Image::new(shape, levels as u32, encoding, storage))
}

impl Raster {
    pub fn unpack(
        &self,
        source: &dyn Source,
        shape: &Shape,
        encoding: Encoding,
        levels: Range<u32>,
    ) -> Result<Levels, Error> {
        let palette = self
            .palette
            .map(|(start, colours)| read_range(source, start, 4 * u64::from(colours)))
            .transpose()?;
        let size = encoding.block_bytes();
        Levels::unpack(shape, encoding, levels, |level, out| {
            let offset = self.layout.span(self.stored, shape, 0, level).offset;
            let stored = read_range(source, offset, self.stored.level_bytes(shape, level))?;
            let (width, height) = shape.level_size(level);
            for (index, out) in (0..).zip(out.chunks_mut(size)) {
                let place = morton(index % width, index / width, width.min(height).ilog2());
                out.copy_from_slice(match &palette {
                    Some(palette) => &palette[usize::from(stored[place]) * 4 % palette.len()..][..4],
                    None => &stored[place * size..][..size],
                });
            }
            Ok(())
        })
    }
}

/// Interleaves the low `shared` bits, x first. Above those only the longer side has any.
fn morton(x: u32, y: u32, shared: u32) -> usize {
    let low: u32 = (0..shared).map(|bit| (x >> bit & 1 | (y >> bit & 1) << 1) << (2 * bit)).sum();
    (low | (x | y) >> shared << (2 * shared)) as usize
}
