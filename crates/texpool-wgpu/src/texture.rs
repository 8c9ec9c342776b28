//! Translates the pool's shapes into wgpu's terms.

use texpool::{Band, ColourSpace, Error, Format, Kind, Shape};
use wgpu::{Device, Extent3d, TextureFormat, TextureUsages, TextureView, TextureViewDimension};

/// Which textures a device can make, and how it pads them.
pub struct Limits {
    features: wgpu::Features,
    max_side: u32,
    max_layers: u32,
    is_tiled: bool,
}

impl Limits {
    pub fn new(device: &Device) -> Self {
        let limits = device.limits();
        Self {
            features: device.features(),
            max_side: limits.max_texture_dimension_2d,
            max_layers: limits.max_texture_array_layers,
            is_tiled: device.adapter_info().device_type != wgpu::DeviceType::Cpu,
        }
    }

    pub fn padded_bytes(&self, shape: &Shape) -> Option<u64> {
        let block = shape.format.block_side();
        let is_legal = self.features.contains(format(shape)?.required_features())
            && shape.longer_side() <= self.max_side
            && shape.layers <= self.max_layers
            && shape.width.is_multiple_of(block)
            && shape.height.is_multiple_of(block);
        is_legal.then(|| self.estimate(shape))
    }

    /// Software rasterisers pad a row to a cache line and a level to four texels down, and add a little. GPUs tile a
    /// level by 64 bytes and 8 rows or more, and place a texture on 4 KiB pages, or 64 KiB if it is large.
    fn estimate(&self, shape: &Shape) -> u64 {
        let tile_rows = if self.is_tiled { 8 } else { 4 / shape.format.block_side() };
        let level_bytes = |level| {
            shape.row_bytes(level).next_multiple_of(64) as u64
                * u64::from(shape.rows(level).next_multiple_of(tile_rows))
        };
        let bytes = (0..shape.levels).map(level_bytes).sum::<u64>() * u64::from(shape.layers);
        match (self.is_tiled, bytes) {
            (false, _) => bytes + 256,
            (true, ..=0x1_0000) => bytes.next_multiple_of(4 << 10),
            (true, _) => bytes.next_multiple_of(64 << 10),
        }
    }
}

fn format(shape: &Shape) -> Option<TextureFormat> {
    let format = match shape.format {
        Format::Rgba8 => TextureFormat::Rgba8Unorm,
        Format::Bc1 => TextureFormat::Bc1RgbaUnorm,
        Format::Bc2 => TextureFormat::Bc2RgbaUnorm,
        Format::Bc3 => TextureFormat::Bc3RgbaUnorm,
        _ => return None,
    };
    Some(if shape.colour_space == ColourSpace::Srgb { format.add_srgb_suffix() } else { format })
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
    let texture = crate::allocate(device, || device.create_texture(&descriptor))?;
    let dimension = match shape.kind {
        Kind::Cube => TextureViewDimension::Cube,
        Kind::Array => TextureViewDimension::D2Array,
        _ => TextureViewDimension::D2,
    };
    Ok(texture.create_view(&wgpu::TextureViewDescriptor { dimension: Some(dimension), ..Default::default() }))
}

/// The top left corner of a band.
pub fn corner<'a>(view: &'a TextureView, shape: &Shape, band: Band) -> wgpu::TexelCopyTextureInfo<'a> {
    let origin = wgpu::Origin3d { x: 0, y: band.first_row * shape.format.block_side(), z: band.layer };
    wgpu::TexelCopyTextureInfo { mip_level: band.level, origin, ..view.texture().as_image_copy() }
}

/// The size of a band in whole blocks, which may overhang the level.
pub fn extent(shape: &Shape, band: Band) -> Extent3d {
    let block = shape.format.block_side();
    Extent3d {
        width: shape.level_size(band.level).0.next_multiple_of(block),
        height: band.rows * block,
        depth_or_array_layers: 1,
    }
}
