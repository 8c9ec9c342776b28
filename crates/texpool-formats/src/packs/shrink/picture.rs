//! Writes a PNG, JPEG, TGA or BMP file at a smaller size, with the original's channels and colour profile.

use std::io;
use std::sync::Arc;

use image::codecs::bmp::BmpEncoder;
use image::codecs::jpeg::{JpegDecoder, JpegEncoder};
use image::codecs::tga::TgaEncoder;
use image::{ColorType, ImageDecoder, ImageEncoder, ImageResult};

use super::parts::Parts;
use super::target::Target;
use crate::container::Storage;
use crate::encoding::Encoding;
use crate::source::{Stream, bytes_at};
use crate::{ColourSpace, Error, Shape, Source, read_level};

const JPEG_QUALITY: u8 = 92;
const TGA_DESCRIPTOR: usize = 17;
const TGA_TOP_DOWN: u8 = 0x20;

/// One level, as RGBA of 8 or 16 bits a channel.
struct Picture {
    shape: Shape,
    rgba: Vec<u8>,
}

pub fn rewrite(source: &Arc<dyn Source>, target: &Target) -> Result<(Parts, Shape), Error> {
    let (image, mut options) = (target.image, target.options);
    if image.encoding.is_wide() {
        // As colour it would be cut to 8 bits, which ruins a height map.
        options.colour_space = Some(ColourSpace::Linear);
    }
    let (shape, mut layers) = read_level(source.clone(), image, &options, 0)?;
    let (picture, mut file) = (Picture { shape, rgba: layers.swap_remove(0) }, Vec::new());
    let original = Stream::buffered(&**source, 0, 64 << 10);
    let colour = match image.encoding {
        Encoding::L8 => ColorType::L8,
        Encoding::LA8 => ColorType::La8,
        Encoding::RGB8 => ColorType::Rgb8,
        _ => ColorType::Rgba8,
    };
    match image.storage {
        Storage::Png { .. } => {
            let mut decoder = png::Decoder::new(original);
            decoder.set_transformations(png::Transformations::EXPAND);
            let reader = decoder.read_info().map_err(|error| Error::bad("image", error))?;
            if reader.info().is_animated() {
                return Err(Error::Unsupported("shrinking an animated PNG".into()));
            }
            picture.write_png(&reader, &mut file).map_err(Into::into)
        }
        Storage::Jpeg { .. } => picture.write_jpeg(original, &mut file),
        Storage::Bmp => picture.write(BmpEncoder::new(&mut file), colour),
        _ => picture.write_tga(bytes_at(&**source, 0)?, colour, &mut file),
    }
    .map_err(|error| Error::bad("image", error))?;
    Ok((Parts::made(file), target.shape))
}

impl Picture {
    /// With so many channels, as grey for one or two, and high bytes first.
    fn samples(&self, channels: usize) -> Vec<u8> {
        let picked = &[0, if channels == 2 { 3 } else { 1 }, 2, 3][..channels];
        let size = self.shape.format.block_bytes() / 4;
        let mut samples = Vec::with_capacity(self.rgba.len() / 4 * channels);
        for texel in self.rgba.chunks_exact(4 * size) {
            picked.iter().for_each(|channel| samples.extend(texel[channel * size..][..size].iter().rev()));
        }
        samples
    }

    fn write(&self, encoder: impl ImageEncoder, colour: ColorType) -> ImageResult<()> {
        let samples = self.samples(colour.channel_count().into());
        encoder.write_image(&samples, self.shape.width, self.shape.height, colour.into())
    }

    /// Rows stay in the original's order, since some engines pass over the flag that tells it.
    fn write_tga(mut self, original: [u8; 18], colour: ColorType, file: &mut Vec<u8>) -> ImageResult<()> {
        let is_bottom_up = original[TGA_DESCRIPTOR] & TGA_TOP_DOWN == 0;
        if is_bottom_up {
            self.rgba = self.rgba.rchunks(self.shape.row_bytes(0)).flatten().copied().collect();
        }
        // The library's runs cross from row to row, which some readers refuse.
        self.write(TgaEncoder::new(&mut *file).disable_rle(), colour)?;
        file[TGA_DESCRIPTOR] &= if is_bottom_up { !TGA_TOP_DOWN } else { !0 };
        Ok(())
    }

    fn write_jpeg(&self, original: Stream, file: &mut Vec<u8>) -> ImageResult<()> {
        let (mut decoder, mut encoder) =
            (JpegDecoder::new(original)?, JpegEncoder::new_with_quality(file, JPEG_QUALITY));
        // A profile for CMYK does not describe the copy.
        let is_for_copy = |profile: &Vec<u8>| profile.get(16..20) != Some(b"CMYK");
        if let Some(profile) = decoder.icc_profile()?.filter(is_for_copy) {
            encoder.set_icc_profile(profile).map_err(image::ImageError::Unsupported)?;
        }
        if let Some(exif) = decoder.exif_metadata()? {
            encoder.set_exif_metadata(exif).map_err(image::ImageError::Unsupported)?;
        }
        self.write(encoder, if decoder.color_type().has_color() { ColorType::Rgb8 } else { ColorType::L8 })
    }

    fn write_png(&self, reader: &png::Reader<Stream>, file: &mut Vec<u8>) -> io::Result<()> {
        let (old, mut info) = (reader.info(), png::Info::with_size(self.shape.width, self.shape.height));
        info.exif_metadata = old.exif_metadata.clone();
        (info.color_type, info.bit_depth) = reader.output_color_type();
        (info.srgb, info.icc_profile) = (old.srgb, old.icc_profile.clone());
        (info.source_gamma, info.source_chromaticities) = (old.gama_chunk, old.chrm_chunk);
        (info.uncompressed_latin1_text, info.utf8_text) =
            (old.uncompressed_latin1_text.clone(), old.utf8_text.clone());
        let samples = self.samples(info.color_type.samples());
        let mut writer = png::Encoder::with_info(file, info)?.write_header()?;
        writer.write_image_data(&samples)?;
        Ok(writer.finish()?)
    }
}
