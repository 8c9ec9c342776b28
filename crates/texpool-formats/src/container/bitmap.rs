//! BMP and TGA files, each decoded whole.

use std::io::{Cursor, Read};

use image::codecs::bmp::BmpDecoder;
use image::codecs::tga::TgaDecoder;
use image::{ColorType, ImageDecoder, ImageError};

use super::{Storage, TGA_HEADER};
use crate::encoding::Encoding;
use crate::layout::Levels;
use crate::source::{Stream, bytes_at, half_word, word};
use crate::{Error, Image, Shape, Source};

/// One packet of either run-length coding covers no more texels than this for each of its bytes.
const MAX_RUN: u64 = 128;

pub fn scan_bmp(head: &[u8], source: &dyn Source) -> Result<Image, Error> {
    let decoder = BmpDecoder::new(Stream::buffered(source, 0, 2 << 10)).map_err(describe)?;
    let is_run_length = head.len() >= 34 && word(head, 14) > 12 && matches!(word(head, 30), 1 | 2);
    let bits = half_word(head, if word(head, 14) == 12 { 24 } else { 28 });
    // Runs may skip whole rows, so they put no bound on the size.
    image(
        &decoder,
        Storage::Bmp,
        |texels| if is_run_length { 0 } else { texels * u64::from(bits) / 8 },
        source,
    )
}

pub fn scan_tga(head: &[u8], source: &dyn Source) -> Result<Image, Error> {
    let (is_run_length, bytes) = (head[2] > 8, u64::from(head[16].div_ceil(8)));
    image(
        &tga_decoder(source)?,
        Storage::Tga,
        |texels| if is_run_length { texels / MAX_RUN } else { texels * bytes },
        source,
    )
}

fn tga_decoder(source: &dyn Source) -> Result<impl ImageDecoder, Error> {
    let mut header: [u8; TGA_HEADER] = bytes_at(source, 0)?;
    // Exporters get the count of alpha bits wrong, so it is taken from the depth.
    let alpha_bits = match (header[2] & 3, header[7], header[16]) {
        (1, 32, _) | (2, _, 32) | (3, _, 16) => 8,
        _ => 0,
    };
    header[17] = header[17] & 0xF0 | alpha_bits;
    TgaDecoder::new(Cursor::new(header).chain(Stream::buffered(source, TGA_HEADER as u64, 8 << 10)))
        .map_err(describe)
}

/// `least_bytes` gives the smallest file that could hold so many texels.
fn image(
    decoder: &impl ImageDecoder,
    storage: Storage,
    least_bytes: impl Fn(u64) -> u64,
    source: &dyn Source,
) -> Result<Image, Error> {
    let encoding = match decoder.color_type() {
        ColorType::L8 => Encoding::L8,
        ColorType::La8 => Encoding::LA8,
        ColorType::Rgb8 => Encoding::RGB8,
        ColorType::Rgba8 => Encoding::RGBA8,
        other => return Err(Error::Unsupported(format!("{other:?}"))),
    };
    let (width, height) = decoder.dimensions();
    let shape = Shape::checked(width, height, encoding.format())?;
    if least_bytes(u64::from(width) * u64::from(height)) > source.size() {
        return Err(Error::CutShort);
    }
    Ok(Image::new(shape, 1, encoding, storage))
}

pub fn open_bmp(source: &dyn Source, shape: &Shape, encoding: Encoding) -> Result<Levels, Error> {
    unpack(
        || BmpDecoder::new(Stream::buffered(source, 0, 64 << 10)).map_err(describe),
        shape,
        encoding,
        false,
    )
}

pub fn open_tga(source: &dyn Source, shape: &Shape, encoding: Encoding) -> Result<Levels, Error> {
    unpack(|| tga_decoder(source), shape, encoding, tga_alpha_type(source) == Some(0))
}

/// What version 2's extension area says of alpha. 0 is that there is none.
fn tga_alpha_type(source: &dyn Source) -> Option<u8> {
    let footer: [u8; 26] = bytes_at(source, source.size().checked_sub(26)?).ok()?;
    let extension =
        Some(word(&footer, 0)).filter(|&offset| offset > 0 && footer.ends_with(b"TRUEVISION-XFILE.\0"))?;
    bytes_at(source, u64::from(extension) + 494).ok().map(|[alpha_type]| alpha_type)
}

fn unpack<D: ImageDecoder>(
    begin: impl Fn() -> Result<D, Error>,
    shape: &Shape,
    encoding: Encoding,
    is_opaque: bool,
) -> Result<Levels, Error> {
    Levels::unpack(shape, encoding, 0..1, |_, out| {
        let decoder = begin()?;
        if decoder.total_bytes() != out.len() as u64 {
            return Err(Error::header_changed());
        }
        decoder.read_image(out).map_err(describe)?;
        // Exporters that do not use the fourth byte leave it zero.
        if encoding == Encoding::RGBA8
            && (is_opaque || out.iter().skip(3).step_by(4).all(|&alpha| alpha == 0))
        {
            out.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = 255);
        }
        Ok(())
    })
}

fn describe(error: ImageError) -> Error {
    match error {
        ImageError::IoError(error) => error.into(),
        other => Error::bad("image", other),
    }
}
