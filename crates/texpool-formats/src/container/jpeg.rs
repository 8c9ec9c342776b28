//! JPEG files, decoded row by row. EXIF orientation is not applied, as no engine applies it.

use std::io::{BufRead, Seek};
use std::sync::Arc;

use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

use super::Storage;
use super::sequence::Sequence;
use crate::encoding::Encoding;
use crate::layout::Levels;
use crate::source::Stream;
use crate::{Error, Format, Image, Shape, Source};

/// The decoder after its headers, and the image's shape.
fn begin<R: BufRead + Seek>(stream: R) -> Result<(JpegDecoder<R>, Shape), Error> {
    let options =
        DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX).set_strict_mode(false);
    let mut decoder =
        JpegDecoder::new_with_options(stream, options.jpeg_set_out_colorspace(ColorSpace::RGBA));
    decoder.decode_headers().map_err(describe)?;
    let info = decoder.info().ok_or(Error::CutShort)?;
    Ok((decoder, Shape::checked(info.width.into(), info.height.into(), Format::Rgba8)?))
}

fn describe(error: DecodeErrors) -> Error {
    if error.is_recoverable_eof() { Error::CutShort } else { Error::bad("JPEG data", error) }
}

pub fn scan(source: &dyn Source) -> Result<Image, Error> {
    let (decoder, shape) = begin(Stream::buffered(source, 0, 1 << 10))?;
    // Each block of 8x8 takes a bit at the very least.
    if u64::from(shape.width / 8) * u64::from(shape.height / 8) / 8 > source.size() {
        return Err(Error::CutShort);
    }
    let is_progressive = decoder.buffers_all_coefficients().unwrap_or(true);
    Ok(Image::new(shape, 1, Encoding::RGBA8, Storage::Jpeg { is_progressive }))
}

pub fn open(source: Arc<dyn Source>, shape: &Shape) -> Result<Levels, Error> {
    let (mut decoder, found) = begin(Stream::buffered(source, 0, 64 << 10))?;
    if found.level_size(0) != shape.level_size(0) {
        return Err(Error::header_changed());
    }
    let pitch = shape.row_bytes(0);
    let next_rows = move |mut out: &mut [u8]| {
        let mut session = decoder.scanline_output();
        while !out.is_empty() {
            match session.read_scanlines(out, pitch).map_err(describe)? {
                ScanlineReadStatus::RowsProcessed { rows: rows @ 1.. } => out = &mut out[rows * pitch..],
                _ => return Err(Error::CutShort),
            }
        }
        Ok(())
    };
    Ok(Levels::single(Sequence::new(next_rows), shape, Encoding::RGBA8))
}
