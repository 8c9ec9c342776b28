//! One image in the pool, and what Bevy is told of it.

use std::sync::Arc;

use bevy::asset::RenderAssetUsages;
use bevy::image::ImageSampler;
use bevy::prelude::*;
use bevy::render::render_resource::{
    Extent3d, TextureDimension, TextureFormat, TextureViewDescriptor, TextureViewDimension,
};
use bevy::render::settings::WgpuFeatures;
use texpool::formats::{self, LevelReader, Options};
use texpool::{Catalog, ColourSpace, Kind, LoadOptions, Shape, Subject};

/// The label of an image that has just come from its loader.
pub const FRESH: Option<&str> = Some("texpool, just loaded");

/// A load, which is undone when this is dropped.
pub struct Held(pub Catalog, pub Subject);

impl Drop for Held {
    fn drop(&mut self) {
        match self.1 {
            Subject::Texture(handle) => self.0.release(handle),
            Subject::Dictionary(dictionary) => self.0.close(dictionary),
        };
    }
}

/// The form in which Bevy's own loader would have an image: with the mips that its file has.
#[derive(Clone, Copy)]
pub struct Form {
    pub shape: Shape,
    format: TextureFormat,
}

impl Form {
    /// `None` if the pool cannot deliver it.
    pub fn of(header: &formats::Image, is_srgb: bool, features: WgpuFeatures) -> Option<Self> {
        let stored = header.shape();
        // Bevy takes the flag for these in one container and not in another, so they are left to it.
        if is_srgb && matches!(stored.format, texpool::Format::R8 | texpool::Format::Rg8) {
            return None;
        }
        // As in Bevy, the flag means nothing to formats that are for data.
        let has_colours =
            !stored.format.is_wide() && !matches!(stored.format, texpool::Format::Bc4 | texpool::Format::Bc5);
        let colour_space = if is_srgb && has_colours { ColourSpace::Srgb } else { ColourSpace::Linear };
        let plan = header.plan(&options(colour_space)).ok()?;
        plan.formats().find_map(|format| {
            let (shape, (across, down)) = (Shape { format, ..plan.shape }, format.block_size());
            let format = texpool_wgpu::texture_format(&shape)?;
            let is_legal = shape.width.is_multiple_of(across) && shape.height.is_multiple_of(down);
            (is_legal && features.contains(format.required_features())).then_some(Self { shape, format })
        })
    }

    pub fn load_options(&self) -> LoadOptions {
        match self.shape.colour_space {
            ColourSpace::Srgb => LoadOptions::default().srgb(),
            ColourSpace::Linear => LoadOptions::default().linear(),
        }
    }
}

fn options(colour_space: ColourSpace) -> Options {
    Options { colour_space: Some(colour_space), ..Options::as_stored() }
}

#[derive(Clone)]
pub struct Ticket {
    pub handle: texpool::Handle,
    pub shape: Shape,
    /// What the image would have had from Bevy's own loader.
    pub usage: RenderAssetUsages,
    pub is_for_material: bool,
    format: TextureFormat,
    held: Arc<Held>,
    /// Which of its file's textures it is.
    position: usize,
}

impl Ticket {
    pub fn new(
        held: Arc<Held>,
        (position, handle): (usize, texpool::Handle),
        form: Form,
        usage: RenderAssetUsages,
    ) -> Self {
        Self { handle, shape: form.shape, usage, is_for_material: false, format: form.format, held, position }
    }

    pub fn for_material(self, is_for_material: bool) -> Self {
        Self { is_for_material, ..self }
    }

    /// An image without texels, which Bevy's renderer passes over.
    pub fn image(&self, sampler: ImageSampler) -> Image {
        let Shape { width, height, layers, levels, kind, .. } = self.shape;
        let size = Extent3d { width, height, depth_or_array_layers: layers };
        let mut image =
            Image::new_uninit(size, TextureDimension::D2, self.format, RenderAssetUsages::MAIN_WORLD);
        (image.texture_descriptor.label, image.texture_descriptor.mip_level_count) = (FRESH, levels);
        let dimension = match kind {
            Kind::Cube => Some(TextureViewDimension::Cube),
            Kind::Array => Some(TextureViewDimension::D2Array),
            _ => None,
        };
        let texture_view_descriptor = dimension.map(|_| TextureViewDescriptor { dimension, ..default() });
        Image { sampler, texture_view_descriptor, ..image }
    }

    /// Whether `image` is this one's, and unchanged but for its sampler.
    pub fn describes(&self, image: &Image) -> bool {
        let mut own = self.image(image.sampler.clone());
        own.texture_descriptor.label = image.texture_descriptor.label;
        own == *image
    }

    /// Whether its texels are as many as `image` needs, which an app may have cut into layers.
    pub fn fills(&self, image: &Image) -> bool {
        let measure = |image: &Image| {
            let descriptor = &image.texture_descriptor;
            let Extent3d { width, height, depth_or_array_layers: layers } = descriptor.size;
            let block = (descriptor.format.block_dimensions(), descriptor.format.block_copy_size(None));
            let mips =
                (descriptor.mip_level_count > 1).then_some((descriptor.mip_level_count, descriptor.size));
            (u64::from(width) * u64::from(height) * u64::from(layers), block, mips)
        };
        measure(image) == measure(&self.image(default()))
    }

    /// As Bevy keeps them: each layer in turn, with its levels.
    pub fn read_texels(&self) -> Result<Vec<u8>> {
        let (catalog, shape, options) = (&self.held.0, self.shape, options(self.shape.colour_space));
        let source = Arc::new(catalog.source_bytes(self.held.1)?);
        let name = catalog.info(self.handle).map(|info| info.path).unwrap_or_default();
        let (headers, _) = texpool::sort_textures(&name, formats::scan(&*source)?, &options);
        let is_same = |plan: formats::Plan| {
            Shape { format: shape.format, ..plan.shape } == shape
                && plan.formats().any(|format| format == shape.format)
        };
        let header = headers.get(self.position).filter(|header| header.plan(&options).is_ok_and(is_same));
        let header = header.ok_or_else(|| format!("{name:?} has changed since it was loaded"))?;
        let mut texels = vec![0; shape.bytes() as usize];
        LevelReader::new(source, header, &options, 0..shape.levels, shape.format)?.for_each(
            |band, bytes| texels[shape.offset_of(band) as usize..][..bytes.len()].copy_from_slice(bytes),
        )?;
        Ok(texels)
    }
}
