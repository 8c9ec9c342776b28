//! Writes a DDS file whose header is the original's, with what exporters get wrong put right.

use std::sync::Arc;

use dds::header::{
    Caps, DdsFlags, DxgiFormat, FourCC, Header, PixelFormatFlags, RawHeader, ResourceDimension,
};

use super::chain::Chain;
use super::parts::Parts;
use super::target::Target;
use crate::source::Stream;
use crate::{Error, Format, Kind, Shape, Source};

pub fn rewrite(source: &Arc<dyn Source>, target: &Target) -> Result<(Parts, Shape), Error> {
    let Chain { shape, encoding, layers } = Chain::new(source, target)?;
    let mut raw = RawHeader::read(&mut Stream::buffered(&**source, Header::MAGIC.len() as u64, 256))?;
    (raw.size, raw.pixel_format.size) = (124, 32);
    (raw.width, raw.height, raw.mipmap_count) = (shape.width, shape.height, shape.levels);
    let (size_flag, size) = if shape.format.is_compressed() {
        (DdsFlags::LINEAR_SIZE, encoding.level_bytes(&shape, 0))
    } else {
        (DdsFlags::PITCH, encoding.row_bytes(&shape, 0) as u64)
    };
    (raw.flags, raw.pitch_or_linear_size) =
        (DdsFlags::REQUIRED | DdsFlags::MIPMAP_COUNT | size_flag, size as u32);
    raw.caps = Caps::TEXTURE;
    raw.caps.set(Caps::MIPMAP, shape.levels > 1);
    raw.caps.set(Caps::COMPLEX, shape.levels > 1 || shape.kind == Kind::Cube);
    if let Some(dx10) = &mut raw.dx10 {
        dx10.array_size = if shape.kind == Kind::Cube { 1 } else { shape.layers };
        if dx10.resource_dimension == 0 {
            dx10.resource_dimension = ResourceDimension::Texture2D.into();
        }
    }
    if target.compresses {
        set_compression(&mut raw, shape.format);
    }

    let mut header = Header::MAGIC.to_vec();
    raw.write(&mut header)?;
    let mut parts = Parts::made(header);
    layers.into_iter().flatten().for_each(|level| parts.append(level));
    Ok((parts, shape))
}

fn set_compression(raw: &mut RawHeader, format: Format) {
    let (four_cc, dxgi_format) = match format {
        Format::Bc1 => (FourCC::DXT1, DxgiFormat::BC1_UNORM),
        _ => (FourCC::DXT5, DxgiFormat::BC3_UNORM),
    };
    if let Some(dx10) = &mut raw.dx10 {
        let is_srgb = DxgiFormat::try_from(dx10.dxgi_format).is_ok_and(DxgiFormat::is_srgb);
        dx10.dxgi_format = if is_srgb { dxgi_format.to_srgb() } else { dxgi_format }.into();
    } else {
        let pixels = &mut raw.pixel_format;
        (pixels.flags, pixels.four_cc, pixels.rgb_bit_count) = (PixelFormatFlags::FOURCC, four_cc, 0);
        [pixels.r_bit_mask, pixels.g_bit_mask, pixels.b_bit_mask, pixels.a_bit_mask] = [0; 4];
    }
}
