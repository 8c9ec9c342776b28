//! Filters level 0 to another size, as mips are: colours in linear light and weighted by alpha.

use fast_image_resize::images::Image;
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};

use super::rows::Rows;
use crate::encoding::{from_wide, narrow, to_wide, widen, working_format};
use crate::layout::Levels;
use crate::source::buffer;
use crate::{ColourSpace, Error, Shape, srgb};

const STRIP_BYTES: usize = 128 << 10;
const TEXEL_BYTES: u64 = 16;
/// Added to alpha as a weight, so that a wholly transparent area keeps its colour.
const LEAST_WEIGHT: f32 = 1e-6;

pub fn working_bytes(from: &Shape, to: &Shape) -> u64 {
    let rows = u64::from(from.height) + u64::from(to.height) * (1 + u64::from(to.layers));
    u64::from(to.width) * rows * TEXEL_BYTES
}

pub fn resize(rows: &mut Rows, to: &Shape, is_premultiplied: bool) -> Result<Levels, Error> {
    let (from, is_wide, tables) = (rows.stored.shape, rows.is_wide, srgb::tables());
    let cover = |alpha: f32| if is_premultiplied { 1.0 } else { alpha };
    let to_light = |texel: [u8; 4]| {
        let weight = f32::from(texel[3]) / 255.0 + LEAST_WEIGHT;
        let [red, green, blue, _] = texel.map(|value| tables.decode(value) * cover(weight));
        if to.colour_space == ColourSpace::Srgb { [red, green, blue, weight] } else { widen(texel) }
    };
    let from_light = |texel: [f32; 4]| {
        let [red, green, blue, _] = texel.map(|value| tables.encode(value / cover(texel[3])));
        if to.colour_space == ColourSpace::Srgb {
            [red, green, blue, narrow(texel)[3]]
        } else {
            narrow(texel)
        }
    };
    let mut resizer = Resizer::new();
    let mut scale = |source: &mut [u8], (width, height), out: &mut [u8], (out_width, out_height)| {
        let source = Image::from_slice_u8(width, height, source, PixelType::F32x4)
            .map_err(|error| Error::bad("size", error))?;
        let mut out = Image::from_slice_u8(out_width, out_height, out, PixelType::F32x4)
            .map_err(|error| Error::bad("size", error))?;
        // A triangle as wide as the change of scale, which is D3DX's default and cannot ring.
        let options =
            ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear)).use_alpha(false);
        resizer.resize(&source, &mut out, &options).map_err(|error| Error::bad("size", error))
    };

    // One axis at a time, so that the stored image is never in memory whole.
    let pitch = u64::from(to.width) * TEXEL_BYTES;
    let (mut columns, mut scaled) =
        (buffer(pitch * u64::from(from.height))?, buffer(pitch * u64::from(to.height))?);
    let most_rows = u64::from(rows.strip(0, 0, STRIP_BYTES));
    let (mut strip, mut light) = (Vec::new(), buffer(most_rows * u64::from(from.width) * TEXEL_BYTES)?);
    Levels::unpack(to, working_format(is_wide).encoding(), 0..1, |_, out| {
        for (layer, out) in (0..).zip(out.chunks_mut(out.len() / to.layers as usize)) {
            let mut first_row = 0;
            while first_row < from.height {
                let count = rows.strip(0, first_row, STRIP_BYTES);
                strip.resize(count as usize * rows.pitch(0), 0);
                rows.read(layer, 0, first_row, &mut strip)?;
                if is_wide {
                    light[..strip.len()].copy_from_slice(&strip);
                } else {
                    light
                        .as_chunks_mut()
                        .0
                        .iter_mut()
                        .zip(strip.as_chunks().0)
                        .for_each(|(out, texel)| *out = to_wide(to_light(*texel)));
                }
                scale(
                    &mut light,
                    (from.width, count),
                    &mut columns[pitch as usize * first_row as usize..],
                    (to.width, count),
                )?;
                first_row += count;
            }
            scale(&mut columns, (to.width, from.height), &mut scaled, (to.width, to.height))?;
            if is_wide {
                out.copy_from_slice(&scaled);
            } else {
                out.as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(scaled.as_chunks().0)
                    .for_each(|(out, texel)| *out = from_light(from_wide(*texel)));
            }
        }
        Ok(())
    })
}
