//! PNG files, decoded row by row so that a large image costs little memory.

use std::io::Cursor;
use std::sync::Arc;

use png::{BitDepth, ColorType, Decoder, DecodingError, Transformations};

use super::Storage;
use super::sequence::Sequence;
use crate::encoding::{Encoding, Fields};
use crate::layout::Levels;
use crate::source::{Stream, buffer};
use crate::{ColourSpace, Error, Image, Shape, Source};

/// Deflate cannot expand its input by more than this.
const MAX_INFLATION: u64 = 1032;

pub fn scan(head: &[u8], file_size: u64) -> Result<Image, Error> {
    let mut decoder = Decoder::new(Cursor::new(head));
    let info = decoder.read_header_info().map_err(describe)?;
    // Whether it has a transparent colour is said further on, so this allows for one.
    let encoding =
        Encoding::Fields(Fields::in_order("RGBA", if info.bit_depth == BitDepth::Sixteen { 16 } else { 8 }));
    let shape = Shape::checked(info.width, info.height, encoding.format())?;
    let texels = u64::from(info.width) * u64::from(info.height);
    if texels * info.bits_per_pixel() as u64 / 8 > file_size.saturating_mul(MAX_INFLATION) {
        return Err(Error::CutShort);
    }
    let may_blend = !matches!(info.color_type, png::ColorType::Rgb | png::ColorType::Grayscale);
    Ok(Image::new(shape, 1, encoding, Storage::Png { is_interlaced: info.interlaced, may_blend })
        .in_colour_space(ColourSpace::Srgb))
}

fn describe(error: DecodingError) -> Error {
    match error {
        DecodingError::IoError(error) => error.into(),
        other => Error::bad("PNG data", other),
    }
}

pub fn open(source: Arc<dyn Source>, shape: &Shape, encoding: Encoding) -> Result<Levels, Error> {
    let mut decoder = Decoder::new(Stream::buffered(source, 0, 64 << 10));
    let is_wide = encoding.is_wide();
    decoder.set_transformations(if is_wide { Transformations::ALPHA } else { Transformations::EXPAND });
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(describe)?;
    let (colour, depth) = reader.output_color_type();
    if reader.info().size() != (shape.width, shape.height) || is_wide != (depth == BitDepth::Sixteen) {
        return Err(Error::header_changed());
    }
    let letters = match colour {
        ColorType::Grayscale => "L",
        ColorType::GrayscaleAlpha => "LA",
        ColorType::Rgb | ColorType::Indexed => "RGB",
        ColorType::Rgba => "RGBA",
    };
    let decoded = Encoding::Fields(Fields::in_order(letters, depth as u8));
    let (decoded_pitch, pitch, width) =
        (decoded.row_bytes(shape, 0), encoding.row_bytes(shape, 0), shape.width);

    // An interlaced image has no finished row until all of it is decoded.
    let mut whole = reader.info().interlaced.then(|| buffer(decoded.level_bytes(shape, 0))).transpose()?;
    if let Some(image) = &mut whole {
        reader.next_frame(image).map_err(describe)?;
    }
    let (to_rgba, mut start) = (crate::encoding::Decoder::new(decoded), 0);
    let next_rows = move |out: &mut [u8]| {
        for out in out.chunks_exact_mut(pitch) {
            let row = match &whole {
                Some(image) => &image[start..start + decoded_pitch],
                None => reader.next_row().map_err(describe)?.ok_or(Error::CutShort)?.data(),
            };
            start += decoded_pitch;
            if is_wide {
                to_rgba16(row.as_chunks().0, letters.len(), out);
            } else {
                to_rgba.decode_row(row, width, out, false);
            }
        }
        Ok(())
    };
    Ok(Levels::single(Sequence::new(next_rows), shape, encoding))
}

/// From big-endian grey or colour, with alpha last.
fn to_rgba16(samples: &[[u8; 2]], channels: usize, out: &mut [u8]) {
    let order = if channels == 2 { [0, 0, 0, 1] } else { [0, 1, 2, 3] };
    for (texel, out) in samples.chunks_exact(channels).zip(out.as_chunks_mut().0.as_chunks_mut().0) {
        *out = order.map(|channel| [texel[channel][1], texel[channel][0]]);
    }
}
