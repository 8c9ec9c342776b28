//! The levels of a texture's copy: ranges of the original where they fit, and otherwise new ones.

use std::sync::Arc;

use super::palette::Palette;
use super::parts::Parts;
use super::target::{Target, can_make_levels};
use crate::container::Storage;
use crate::encoding::{Decoder, Encoding, encode_texel, from_wide, zeroed};
use crate::layout::Layout;
use crate::{Error, Format, Image, LevelReader, Options, Shape, Source};

pub struct Chain {
    pub shape: Shape,
    pub encoding: Encoding,
    /// The levels of each layer, from the largest, with tight rows.
    pub layers: Vec<Vec<Parts>>,
}

impl Chain {
    pub fn new(source: &Arc<dyn Source>, target: &Target) -> Result<Self, Error> {
        let image = target.image;
        let layout = match &image.storage {
            Storage::Plain(layout) if !target.needs_new_levels() || can_make_levels(image) => layout,
            _ => return Err(target.unsupported()),
        };
        let kept = |layer| {
            (0..target.kept).map(|level| stored_level(image, layout, layer, target.dropped + level)).collect()
        };
        let layers = (0..image.shape.layers).map(kept).collect();
        let (mut chain, mut options) =
            (Self { shape: target.shape, encoding: image.encoding, layers }, target.options);
        if target.compresses {
            let format = if is_opaque(source, image)? { Format::Bc1 } else { Format::Bc3 };
            (chain.shape.format, chain.encoding, options.format) = (format, format.encoding(), Some(format));
        }
        if target.needs_new_levels() {
            chain.make(source, image, &options, target.kept)?;
        }
        Ok(chain)
    }

    /// Adds the levels from `first` on.
    fn make(
        &mut self,
        source: &Arc<dyn Source>,
        image: &Image,
        options: &Options,
        first: u32,
    ) -> Result<(), Error> {
        let (shape, encoding, format) = (self.shape, self.encoding, image.plan(options)?.shape.format);
        let mut palette = Palette::of(&**source, image, encoding)?;
        let blank_layer =
            || (first..shape.levels).map(|level| zeroed(encoding.level_bytes(&shape, level))).collect();
        let mut made: Vec<Vec<Vec<u8>>> =
            (0..shape.layers).map(|_| blank_layer()).collect::<Result<_, _>>()?;
        LevelReader::new(source.clone(), image, options, first..shape.levels, format)?.for_each(
            |band, bytes| {
                let row_bytes = encoding.row_bytes(&shape, band.level);
                let level = &mut made[band.layer as usize][(band.level - first) as usize];
                let out = &mut level[band.first_row as usize * row_bytes..][..band.rows as usize * row_bytes];
                match &mut palette {
                    Some(palette) => palette.index(bytes, out),
                    None => store(bytes, format, encoding, out),
                }
            },
        )?;
        for (levels, made) in self.layers.iter_mut().zip(made) {
            levels.extend(made.into_iter().map(Parts::made));
        }
        Ok(())
    }
}

fn stored_level(image: &Image, layout: &Layout, layer: u32, level: u32) -> Parts {
    let (span, (row_bytes, rows)) =
        (layout.span(image.encoding, &image.shape, layer, level), image.stored_rows(level));
    if span.pitch == row_bytes {
        return Parts::kept(span.offset..span.offset + row_bytes as u64 * u64::from(rows));
    }
    let mut parts = Parts::default();
    for start in (0..rows).map(|row| span.offset + span.pitch as u64 * u64::from(row)) {
        parts.keep(start..start + row_bytes as u64);
    }
    parts
}

/// The image is one that is delivered as RGBA8.
fn is_opaque(source: &Arc<dyn Source>, image: &Image) -> Result<bool, Error> {
    let mut is_opaque = true;
    if image.encoding.has_alpha() {
        LevelReader::new(source.clone(), image, &Options::as_stored(), 0..1, Format::Rgba8)?.for_each(
            |_, rgba| is_opaque &= rgba.as_chunks().0.iter().all(|&[_, _, _, alpha]| alpha == 255),
        )?;
    }
    Ok(is_opaque)
}

/// Turns texels of `format` into the file's own encoding.
fn store(texels: &[u8], format: Format, encoding: Encoding, out: &mut [u8]) {
    if encoding == format.encoding() {
        return out.copy_from_slice(texels);
    }
    let count = texels.len() / format.block_bytes();
    if let Encoding::BGRA8 | Encoding::BGRX8 = encoding {
        // Exchanging red and blue undoes itself.
        return Decoder::new(encoding).decode_row(texels, count as u32, out, false);
    }
    let mut wide = vec![[0; 16]; count];
    Decoder::new(format.encoding()).decode_row(texels, count as u32, wide.as_flattened_mut(), true);
    for (texel, out) in wide.into_iter().zip(out.chunks_exact_mut(encoding.block_bytes())) {
        encode_texel(from_wide(texel), encoding, out);
    }
}
