//! Translates the pool's shapes into wgpu's terms.

use texpool::{Band, ColourSpace, Error, Format, Kind, Shape};
use wgpu::{Device, Extent3d, TextureFormat, TextureUsages, TextureView, TextureViewDimension};

/// Which textures a device can make, and how it pads them.
pub struct Limits {
    features: wgpu::Features,
    max_side: u32,
    max_layers: u32,
    padding: Padding,
}

impl Limits {
    pub fn new(device: &Device) -> Self {
        let limits = device.limits();
        Self {
            features: device.features(),
            max_side: limits.max_texture_dimension_2d,
            max_layers: limits.max_texture_array_layers,
            padding: match device.adapter_info() {
                info if info.backend == wgpu::Backend::Dx12 => Padding::Direct3d12,
                info if info.device_type == wgpu::DeviceType::Cpu => Padding::Software,
                _ => Padding::Tiled,
            },
        }
    }

    pub fn padded_bytes(&self, shape: &Shape) -> Option<u64> {
        let (format, (across, down)) = (format(shape)?, shape.format.block_size());
        // A host's sampler filters, which these floats allow only with a feature.
        let is_filterable = format.sample_type(None, Some(self.features))
            == Some(wgpu::TextureSampleType::Float { filterable: true });
        let is_legal = self.features.contains(format.required_features())
            && is_filterable
            && shape.longer_side() <= self.max_side
            && shape.layers <= self.max_layers
            && shape.width.is_multiple_of(across)
            && shape.height.is_multiple_of(down);
        is_legal.then(|| self.padding.bytes(shape))
    }
}

#[derive(Clone, Copy)]
enum Padding {
    Tiled,
    Direct3d12,
    Software,
}

impl Padding {
    fn bytes(self, shape: &Shape) -> u64 {
        match self {
            Self::Tiled => texpool::estimate_gpu_bytes(shape),
            // wgpu never asks for the smaller pages. A byte a level keeps a small texture cheaper than the
            // next, which a size cap needs in order to choose it.
            Self::Direct3d12 => {
                texpool::estimate_gpu_bytes(shape).next_multiple_of(64 << 10) + u64::from(shape.levels)
            }
            // A row is padded to a cache line and a level to four texels down, and a little is added.
            Self::Software => shape.padded_to(64, 4_u32.div_ceil(shape.format.block_size().1)) + 256,
        }
    }
}

/// wgpu's name for a shape's format in its colour space, if it has one.
pub fn format(shape: &Shape) -> Option<TextureFormat> {
    use TextureFormat as Wgpu;
    let format = match shape.format {
        Format::R8 => Wgpu::R8Unorm,
        Format::Rg8 => Wgpu::Rg8Unorm,
        Format::Rgba8 => Wgpu::Rgba8Unorm,
        Format::R16 => Wgpu::R16Unorm,
        Format::Rg16 => Wgpu::Rg16Unorm,
        Format::Rgba16 => Wgpu::Rgba16Unorm,
        Format::A2B10G10R10 => Wgpu::Rgb10a2Unorm,
        Format::R16Float => Wgpu::R16Float,
        Format::Rg16Float => Wgpu::Rg16Float,
        Format::Rgba16Float => Wgpu::Rgba16Float,
        Format::R32Float => Wgpu::R32Float,
        Format::Rg32Float => Wgpu::Rg32Float,
        Format::Rgba32Float => Wgpu::Rgba32Float,
        Format::E5B9G9R9 => Wgpu::Rgb9e5Ufloat,
        Format::Bc1 => Wgpu::Bc1RgbaUnorm,
        Format::Bc2 => Wgpu::Bc2RgbaUnorm,
        Format::Bc3 => Wgpu::Bc3RgbaUnorm,
        Format::Bc4 => Wgpu::Bc4RUnorm,
        Format::Bc5 => Wgpu::Bc5RgUnorm,
        Format::Bc6h { signed: false } => Wgpu::Bc6hRgbUfloat,
        Format::Bc6h { signed: true } => Wgpu::Bc6hRgbFloat,
        Format::Bc7 => Wgpu::Bc7RgbaUnorm,
        Format::Etc2Rgb => Wgpu::Etc2Rgb8Unorm,
        Format::Etc2RgbA1 => Wgpu::Etc2Rgb8A1Unorm,
        Format::Etc2Rgba => Wgpu::Etc2Rgba8Unorm,
        Format::Astc(..) => {
            use wgpu::AstcBlock::*;
            let blocks =
                [B4x4, B5x4, B5x5, B6x5, B6x6, B8x5, B8x6, B8x8, B10x5, B10x6, B10x8, B10x10, B12x10, B12x12];
            let mut formats =
                blocks.into_iter().map(|block| Wgpu::Astc { block, channel: wgpu::AstcChannel::Unorm });
            formats.find(|format| format.block_dimensions() == shape.format.block_size())?
        }
        _ => return None,
    };
    match shape.colour_space {
        ColourSpace::Srgb => Some(format.add_srgb_suffix()).filter(Wgpu::is_srgb),
        ColourSpace::Linear => Some(format),
    }
}

pub fn create(device: &Device, shape: &Shape) -> Result<TextureView, Error> {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: Extent3d { width: shape.width, height: shape.height, depth_or_array_layers: shape.layers },
        mip_level_count: shape.levels,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: format(shape)
            .ok_or_else(|| Error::System(format!("wgpu has no format for {:?}", shape.format)))?,
        usage: TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST | TextureUsages::COPY_SRC,
        view_formats: &[],
    };
    let dimension = match shape.kind {
        Kind::Cube => TextureViewDimension::Cube,
        Kind::Array => TextureViewDimension::D2Array,
        _ => TextureViewDimension::D2,
    };
    let view = wgpu::TextureViewDescriptor { dimension: Some(dimension), ..Default::default() };
    crate::faults::allocate(device, || device.create_texture(&descriptor).create_view(&view))
}

/// The top left corner of a band.
pub fn corner<'a>(view: &'a TextureView, shape: &Shape, band: Band) -> wgpu::TexelCopyTextureInfo<'a> {
    let origin = wgpu::Origin3d { x: 0, y: band.first_row * shape.format.block_size().1, z: band.layer };
    wgpu::TexelCopyTextureInfo { mip_level: band.level, origin, ..view.texture().as_image_copy() }
}

/// The size of a band in whole blocks, which may overhang the level.
pub fn extent(shape: &Shape, band: Band) -> Extent3d {
    let (across, down) = shape.format.block_size();
    Extent3d {
        width: shape.level_size(band.level).0.next_multiple_of(across),
        height: band.rows * down,
        depth_or_array_layers: 1,
    }
}

#[test]
fn direct3d_12_takes_a_whole_page_for_the_smallest_texture() {
    let bytes = |side| Padding::Direct3d12.bytes(&Shape::flat(side, side, Format::Bc1));
    assert!(bytes(4) >= 65_536 && bytes(4) < bytes(64) && bytes(64) < 66_000);
}
