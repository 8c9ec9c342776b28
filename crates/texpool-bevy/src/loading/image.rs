//! Stands in for Bevy's image loader, and leaves to that what the pool would not show the same.

use std::sync::Arc;

use bevy::asset::io::{Reader, VecReader};
use bevy::asset::{AssetLoader, LoadContext, RenderAssetUsages};
use bevy::image::ImageLoaderSettings;
use bevy::prelude::*;
use texpool::{Kind, Source, formats};

use super::files::{Bytes, Found};
use super::ticket::{Form, Held};
use super::{Intake, Link, Ticket};

pub struct PooledImageLoader {
    pub(super) link: Link,
    pub extensions: Vec<&'static str>,
}

impl AssetLoader for PooledImageLoader {
    type Asset = Image;
    type Settings = ImageLoaderSettings;
    type Error = BevyError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        settings: &Self::Settings,
        context: &mut LoadContext<'_>,
    ) -> Result<Image> {
        let (intake, path) = (self.link.intake().await?, context.path().clone());
        let is_plain = settings.asset_usage.contains(RenderAssetUsages::RENDER_WORLD)
            && settings.texture_format.is_none()
            && settings.array_layout.is_none();
        let id = intake.server.get_handle::<Image>(&path).map(|handle| handle.id());
        let Some(id) = id.filter(|_| is_plain && intake.takes(&path)) else {
            return Ok(intake.bevys_images.load(reader, settings, context).await?);
        };
        let found = intake.files.find(&intake.server, &path, reader).await?;
        let pooled = async {
            let Some(header) = single_image(&found.bytes).map_err(|error| format!("{path}: {error}"))? else {
                return Ok(None);
            };
            let ticket =
                intake.load(&path.to_string(), &found, &header, settings.is_srgb, settings.asset_usage)?;
            intake.first_pixels(ticket.iter().map(|ticket| ticket.handle).collect()).await?;
            Ok::<_, BevyError>(ticket)
        };
        let refusal = match pooled.await {
            Ok(Some(ticket)) => {
                let ticket = ticket.for_material(intake.for_materials.lock().contains(&path));
                // A plain image is a dictionary of one, under its file's name.
                let name = path.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
                if intake.server.get_path_id(path.clone().with_label(name.clone())).is_some() {
                    intake.add_labelled(context, name, ticket.clone(), settings.sampler.clone());
                }
                let image = ticket.image(settings.sampler.clone());
                intake.tickets.lock().insert(id, ticket);
                return Ok(image);
            }
            Ok(None) => None,
            Err(refusal) => Some(refusal),
        };
        // It may be a format that only Bevy reads. If it fails there too, the pool's message names the cause.
        let bevys =
            intake.bevys_images.load(&mut VecReader::new(found.bytes.read()?), settings, context).await;
        bevys.map_err(|error| refusal.filter(|_| is_pools(&found.bytes)).unwrap_or(error.into()))
    }

    fn extensions(&self) -> &[&str] {
        &self.extensions
    }
}

fn is_pools(bytes: &Bytes) -> bool {
    !matches!(formats::scan(bytes), Err(formats::Error::Unrecognised))
}

/// `None` for one that Bevy gives other texels or another kind of view for.
pub fn single_image(bytes: &Bytes) -> Result<Option<formats::Image>, formats::Error> {
    let mut textures = formats::scan(bytes)?;
    let Some(header) = textures.pop().filter(|_| textures.is_empty()) else { return Ok(None) };
    let (header, mut signature) = (header.map_err(|refusal| refusal.error)?, [0; 4]);
    bytes.read_exact_at(0, &mut signature)?;
    let shape = header.shape();
    let is_deep_png = shape.format.is_wide() && signature.ends_with(b"PNG");
    Ok((!is_deep_png && (shape.kind, shape.layers) != (Kind::Array, 1)).then_some(header))
}

impl Intake {
    /// `None` if the device has no format for it.
    pub(super) fn load(
        &self,
        name: &str,
        found: &Found,
        header: &formats::Image,
        is_srgb: bool,
        usage: RenderAssetUsages,
    ) -> Result<Option<Ticket>> {
        let Some(form) = Form::of(header, is_srgb, self.features) else { return Ok(None) };
        let handle = match &found.file {
            Some(file) => self.catalog.load_with(file, form.load_options())?,
            None => {
                self.catalog.load_image(name, header.clone(), found.bytes.clone(), form.load_options())?
            }
        };
        Ok(Some(Ticket::new(Arc::new(Held(self.catalog.clone(), handle.into())), (0, handle), form, usage)))
    }

    pub(super) fn add_labelled(
        &self,
        context: &mut LoadContext,
        label: String,
        ticket: Ticket,
        sampler: bevy::image::ImageSampler,
    ) -> Handle<Image> {
        let handle = context.add_labeled_asset(label, ticket.image(sampler));
        self.tickets.lock().insert(handle.id(), ticket);
        handle
    }
}
