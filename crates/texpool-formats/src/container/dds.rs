//! DirectDraw Surface files.

use dds::header::{
    AlphaMode, DdsFlags, Dx9PixelFormat, Header, MaskPixelFormat, ParseOptions, PixelFormatFlags, RawHeader,
    RawPixelFormat, ResourceDimension,
};

use super::Storage;
use crate::encoding::{Encoding, Fields};
use crate::format::ASTC_BLOCKS;
use crate::layout::Layout;
use crate::{Error, Format, Image, Shape};

pub fn scan(head: &[u8], file_size: u64) -> Result<Image, Error> {
    let mut raw = RawHeader::read(&mut &head[Header::MAGIC.len()..])?;
    // Exporters get these wrong, and Direct3D's own loader does without them.
    (raw.size, raw.pixel_format.size) = (124, 32);
    raw.flags |= DdsFlags::MIPMAP_COUNT;
    mend_masks(&mut raw.pixel_format);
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
    let layout = Layout::ByLayer {
        start: (Header::MAGIC.len() + header.byte_len()) as u64,
        levels: declared as u8,
        gap: 0,
    };
    let is_whole = |&level: &u32| {
        layout.span(encoding, &shape, shape.layers - 1, level).offset + encoding.level_bytes(&shape, level)
            <= file_size
    };
    // Trailing bytes are not taken for levels, even if they are just the size.
    let last = (0..declared.min(shape.levels).min(raw.mipmap_count.max(1)))
        .rev()
        .find(is_whole)
        .ok_or(Error::CutShort)?;
    let is_premultiplied = matches!(header.alpha_mode(), AlphaMode::Premultiplied | AlphaMode::Custom);
    Ok(Image::new(shape, last + 1, encoding, Storage::Plain(layout)).premultiplied(is_premultiplied))
}

/// Turns the masks that well-known writers get wrong into what they mean.
fn mend_masks(format: &mut RawPixelFormat) {
    let says_alpha = format.flags.contains(PixelFormatFlags::ALPHAPIXELS);
    let grey = match (format.rgb_bit_count, format.r_bit_mask, format.a_bit_mask, says_alpha) {
        // Microsoft's own tables leave the alpha flag out, and some writers count 8 bits.
        (16, 0xFF, 0xFF00, _) | (8, 0xFF, 0xFF00, true) => Some((16, 0xFF, 0xFF00)),
        (8, 0xF, 0xF0, _) => Some((8, 0xF, 0xF0)),
        // Pillow's.
        (16, 0xFF, 0xFF00_0000, true) => Some((16, 0xFF, 0xFF00)),
        (8, 0xFF00_0000, _, false) => Some((8, 0xFF, 0)),
        _ => None,
    };
    if let Some(meant) = grey.filter(|_| format.flags.contains(PixelFormatFlags::LUMINANCE)) {
        (format.rgb_bit_count, format.r_bit_mask, format.a_bit_mask) = meant;
        format.flags |= PixelFormatFlags::ALPHAPIXELS;
    }
    // D3DX writes these the wrong way round, and Microsoft's readers assume that every writer does.
    if format.g_bit_mask == 0xF_FC00 && format.r_bit_mask ^ format.b_bit_mask == 0x3FF0_03FF {
        std::mem::swap(&mut format.r_bit_mask, &mut format.b_bit_mask);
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
    let astc = |name: &str| {
        ASTC_BLOCKS.into_iter().find(|(width, height)| name == format!("ASTC_{width}X{height}_UNORM"))
    };
    let format = match format {
        Dds::BC1_UNORM => Format::Bc1,
        Dds::BC2_UNORM | Dds::BC2_UNORM_PREMULTIPLIED_ALPHA => Format::Bc2,
        Dds::BC3_UNORM | Dds::BC3_UNORM_PREMULTIPLIED_ALPHA => Format::Bc3,
        Dds::BC4_UNORM => Format::Bc4,
        Dds::BC5_UNORM => Format::Bc5,
        Dds::BC6H_UF16 | Dds::BC6H_SF16 => Format::Bc6h { signed: format == Dds::BC6H_SF16 },
        Dds::BC7_UNORM => Format::Bc7,
        Dds::R8_UNORM => Format::R8,
        Dds::R8G8_UNORM => Format::Rg8,
        Dds::R8G8B8A8_UNORM => Format::Rgba8,
        Dds::B5G6R5_UNORM => Format::R5G6B5,
        Dds::B5G5R5A1_UNORM => Format::A1R5G5B5,
        Dds::B4G4R4A4_UNORM => Format::A4R4G4B4,
        Dds::R16_UNORM => Format::R16,
        Dds::R16G16_UNORM => Format::Rg16,
        Dds::R16G16B16A16_UNORM => Format::Rgba16,
        Dds::R10G10B10A2_UNORM => Format::A2B10G10R10,
        Dds::R16_FLOAT => Format::R16Float,
        Dds::R16G16_FLOAT => Format::Rg16Float,
        Dds::R16G16B16A16_FLOAT => Format::Rgba16Float,
        Dds::R32_FLOAT => Format::R32Float,
        Dds::R32G32_FLOAT => Format::Rg32Float,
        Dds::R32G32B32A32_FLOAT => Format::Rgba32Float,
        Dds::R9G9B9E5_SHAREDEXP => Format::E5B9G9R9,
        Dds::R32G32B32_FLOAT => return Ok(Encoding::Floats(3)),
        Dds::R11G11B10_FLOAT => return Ok(Encoding::SmallFloats),
        Dds::A4B4G4R4_UNORM => return Ok(Encoding::Fields(Fields::in_order("ABGR", 4))),
        Dds::B8G8R8A8_UNORM => return Ok(Encoding::BGRA8),
        Dds::B8G8R8X8_UNORM => return Ok(Encoding::BGRX8),
        Dds::A8_UNORM => return Ok(Encoding::A8),
        other => {
            let name = format!("{other:?}");
            astc(&name).map(|(width, height)| Format::Astc(width, height)).ok_or_else(|| unsupported(name))?
        }
    };
    Ok(format.encoding())
}

/// The flags say which masks count, as exporters leave stale values in the others.
fn masked_encoding(format: &MaskPixelFormat) -> Result<Encoding, Error> {
    let (bits, has) = (u32::from(format.rgb_bit_count), |flags| format.flags.intersects(flags));
    let [red, green, blue] = match (has(PixelFormatFlags::LUMINANCE), has(PixelFormatFlags::RGB)) {
        (true, _) => [format.r_bit_mask; 3],
        (_, true) => [format.r_bit_mask, format.g_bit_mask, format.b_bit_mask],
        _ => [0; 3],
    };
    let has_alpha = has(PixelFormatFlags::ALPHAPIXELS | PixelFormatFlags::ALPHA)
        && u64::from(format.a_bit_mask) >> bits == 0;
    let masks = [red, green, blue, if has_alpha { format.a_bit_mask } else { 0 }];
    let is_plain = has(PixelFormatFlags::LUMINANCE | PixelFormatFlags::RGB | PixelFormatFlags::ALPHA);
    let fields = Fields::checked(bits as u8 / 8, masks.map(u64::from)).filter(|_| is_plain);
    let flags = format.flags.bits();
    fields.map(Encoding::Fields).ok_or_else(|| {
        Error::Unsupported(format!("{bits}-bit DDS with flags {flags:#x} and channel masks {masks:x?}"))
    })
}
