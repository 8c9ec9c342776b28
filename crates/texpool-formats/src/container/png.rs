//! PNG files, decoded row by row so that a large image costs little memory.

use std::io::{BufReader, Cursor};
use std::sync::Arc;

use memmap2::MmapMut;
use png::{ColorType, Decoder, DecodingError, Reader, Transformations};

use crate::convert::Encoding;
use crate::image::Storage;
use crate::source::Stream;
use crate::{Error, Format, Image, ReadAt, Shape};

/// Deflate cannot expand its input by more than this.
const MAX_INFLATION: u64 = 1032;

pub fn scan(head: &[u8], file_size: u64) -> Result<Image, Error> {
    let mut decoder = Decoder::new(Cursor::new(head));
    let info = decoder.read_header_info().map_err(describe)?;
    let shape = Shape::checked(info.width, info.height, Format::Rgba8)?;
    let texels = u64::from(info.width) * u64::from(info.height);
    if texels * info.bits_per_pixel() as u64 / 8 > file_size.saturating_mul(MAX_INFLATION) {
        return Err(Error::CutShort);
    }
    Ok(Image::new("", shape, 1, Storage::Png { interlaced: info.interlaced }))
}

fn describe(error: DecodingError) -> Error {
    match error {
        DecodingError::IoError(error) => error.into(),
        other => Error::Malformed(format!("bad PNG data: {other}")),
    }
}

/// The rows of a PNG image, from the top, as RGBA.
pub struct Rows {
    reader: Reader<BufReader<Stream>>,
    encoding: Encoding,
    /// An interlaced image has no finished row until all of it is decoded.
    whole: Option<MmapMut>,
    next_row: usize,
}

impl Rows {
    pub fn new(source: Arc<dyn ReadAt>, shape: &Shape) -> Result<Self, Error> {
        let buffer_bytes = source.size().min(64 << 10) as usize;
        let mut decoder = Decoder::new(BufReader::with_capacity(buffer_bytes, Stream::new(source)));
        decoder.set_transformations(Transformations::normalize_to_color8());
        decoder.set_ignore_text_chunk(true);
        decoder.set_ignore_iccp_chunk(true);
        let mut reader = decoder.read_info().map_err(describe)?;
        if reader.info().size() != (shape.width, shape.height) {
            return Err(Error::Malformed("its size has changed since it was opened".into()));
        }
        let encoding = match reader.output_color_type().0 {
            ColorType::Grayscale => Encoding::Grey8,
            ColorType::GrayscaleAlpha => Encoding::GreyAlpha8,
            ColorType::Rgb | ColorType::Indexed => Encoding::Rgb8,
            ColorType::Rgba => Encoding::Native(Format::Rgba8),
        };
        let mut whole = None;
        if reader.info().interlaced {
            let image = whole.insert(MmapMut::map_anon(encoding.level_bytes(shape, 0) as usize)?);
            reader.next_frame(image).map_err(describe)?;
        }
        Ok(Self { reader, encoding, whole, next_row: 0 })
    }

    /// Fills `out` with the next rows.
    pub fn read(&mut self, out: &mut [u8]) -> Result<(), Error> {
        let width = self.reader.info().width;
        for out in out.chunks_exact_mut(width as usize * 4) {
            let row = match &self.whole {
                Some(image) => &image[self.next_row * self.encoding.row_bytes(width)..],
                None => self.reader.next_row().map_err(describe)?.ok_or(Error::CutShort)?.data(),
            };
            self.encoding.row_to_rgba(row, width, out);
            self.next_row += 1;
        }
        Ok(())
    }
}
