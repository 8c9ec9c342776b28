//! DirectDraw Surface files.

use dds::header::{
    DdsFlags, Dx9PixelFormat, Header, MaskPixelFormat, ParseOptions, PixelFormatFlags, RawHeader,
    ResourceDimension,
};

use crate::convert::Encoding;
use crate::image::{Layout, Levels, Storage};
use crate::{Error, Format, Image, Shape};

pub fn scan(head: &[u8], file_size: u64) -> Result<Image, Error> {
    let mut raw = RawHeader::read(&mut &head[Header::MAGIC.len()..])?;
    // Exporters get these wrong, and Direct3D's own loader does without them.
    (raw.size, raw.pixel_format.size) = (124, 32);
    raw.flags |= DdsFlags::MIPMAP_COUNT;
    if let Some(dx10) = raw.dx10.as_mut().filter(|dx10| dx10.resource_dimension == 0) {
        dx10.resource_dimension = ResourceDimension::Texture2D.into();
    }
    // This corrects the counts of levels and layers where other counts explain the file's size.
    let header = Header::from_raw(&raw, &ParseOptions::new_permissive(Some(file_size)))
        .map_err(|error| Error::Malformed(format!("bad DDS header: {error}")))?;
    let encoding = encoding(&header)?;
    let shape = shape(&header, encoding.format())?;

    // Levels past 1x1 are not used, but they do take room between the layers.
    let declared = header.mipmap_count().get().min(u32::BITS);
    let layout = Layout::Regular {
        start: (Header::MAGIC.len() + header.byte_len()) as u64,
        levels: declared as u8,
        gap: 0,
    };
    let levels = Levels { encoding, layout };
    let is_whole = |&level: &u32| {
        levels.span(&shape, shape.layers - 1, level).offset + encoding.level_bytes(&shape, level) <= file_size
    };
    // Trailing bytes are not taken for levels, even if they are just the size.
    match (0..declared.min(shape.levels).min(raw.mipmap_count.max(1))).rev().find(is_whole) {
        Some(last) => Ok(Image::new("", shape, last + 1, Storage::Levels(levels))),
        None => Err(Error::CutShort),
    }
}

fn shape(header: &Header, format: Format) -> Result<Shape, Error> {
    if header.is_volume() || header.dx9().is_some() && header.depth().is_some_and(|depth| depth > 1) {
        return Err(Error::Unsupported("a volume texture".into()));
    }
    let shape = Shape::checked(header.width(), header.height(), format)?;
    let faces = header.dx9().and_then(|header| header.cube_map_faces()).map_or(6, |faces| faces.count());
    match (header.is_cube_map(), header.array_size()) {
        (false, 0 | 1) => Ok(shape),
        (false, layers) => shape.into_array(layers),
        (true, 0 | 1) if faces == 6 => shape.into_cube(),
        (true, 0 | 1) => Err(Error::Malformed(format!("a cube face is missing: it has {faces} of 6"))),
        (true, _) => Err(Error::Unsupported("an array of cubes".into())),
    }
}

fn encoding(header: &Header) -> Result<Encoding, Error> {
    use dds::Format as Dds;
    if let Some(Dx9PixelFormat::Mask(masks)) = header.dx9().map(|header| &header.pixel_format) {
        return masked_encoding(masks);
    }
    let unsupported = |name: String| Error::Unsupported(format!("DDS pixel format {name}"));
    let format = Dds::from_header(header).map_err(|error| match error {
        dds::FormatError::UnsupportedDxgiFormat(format) => unsupported(format!("{format:?}")),
        dds::FormatError::UnsupportedFourCC(code) => {
            unsupported(code.0.to_le_bytes().escape_ascii().to_string())
        }
        other => Error::Malformed(other.to_string()),
    })?;
    Ok(match format {
        Dds::BC1_UNORM => Encoding::Native(Format::Bc1),
        Dds::BC2_UNORM | Dds::BC2_UNORM_PREMULTIPLIED_ALPHA => Encoding::Native(Format::Bc2),
        Dds::BC3_UNORM | Dds::BC3_UNORM_PREMULTIPLIED_ALPHA => Encoding::Native(Format::Bc3),
        Dds::R8G8B8A8_UNORM => Encoding::Native(Format::Rgba8),
        Dds::B8G8R8A8_UNORM => Encoding::Bgra8,
        Dds::B8G8R8X8_UNORM => Encoding::Bgrx8,
        other => return Err(unsupported(format!("{other:?}"))),
    })
}

/// Exporters set the flags and the alpha mask loosely, so this goes by what Direct3D would use.
fn masked_encoding(masks: &MaskPixelFormat) -> Result<Encoding, Error> {
    let bits = u32::from(masks.rgb_bit_count);
    let colour = [masks.r_bit_mask, masks.g_bit_mask, masks.b_bit_mask];
    let has_alpha = masks.flags.intersects(PixelFormatFlags::ALPHAPIXELS | PixelFormatFlags::ALPHA);
    let alpha = if has_alpha { masks.a_bit_mask } else { 0 };
    const RGB: [u32; 3] = [0xFF, 0xFF00, 0xFF_0000];
    const BGR: [u32; 3] = [0xFF_0000, 0xFF00, 0xFF];
    Ok(match (bits, colour, alpha) {
        (32, RGB, 0xFF00_0000) => Encoding::Native(Format::Rgba8),
        (32, BGR, 0xFF00_0000) => Encoding::Bgra8,
        (32, RGB, 0) => Encoding::Rgbx8,
        (32, BGR, 0) => Encoding::Bgrx8,
        (24, RGB, _) => Encoding::Rgb8,
        (24, BGR, _) => Encoding::Bgr8,
        (_, [red, green, blue], _) => {
            return Err(Error::Unsupported(format!(
                "{bits}-bit DDS with channel masks {red:#x}, {green:#x}, {blue:#x}, {alpha:#x}"
            )));
        }
    })
}
