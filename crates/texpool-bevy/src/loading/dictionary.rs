//! Loads a TXD, with each of its textures under a label.

use std::sync::Arc;

use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, LoadContext};
use bevy::image::{
    ImageAddressMode, ImageFilterMode, ImageLoaderSettings, ImageSampler, ImageSamplerDescriptor,
};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use texpool::LoadOptions;
use texpool::formats::{self, Addressing, Sampling};

use super::ticket::{Form, Held};
use super::{Link, Ticket};

/// The textures of a TXD. Each can also be loaded alone, by its name as stored or in lower case:
/// `car.txd#body`.
#[derive(Asset, TypePath, Debug, Default)]
pub struct TextureDictionary {
    by_lower_case: HashMap<String, Handle<Image>>,
}

impl TextureDictionary {
    /// The texture with this name, in any case.
    pub fn get(&self, name: &str) -> Option<&Handle<Image>> {
        self.by_lower_case.get(&name.to_ascii_lowercase())
    }

    /// Every texture, with its name in lower case, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Handle<Image>)> {
        self.by_lower_case.iter().map(|(name, image)| (name.as_str(), image))
    }
}

#[derive(TypePath)]
pub struct DictionaryLoader {
    pub(super) link: Link,
}

impl AssetLoader for DictionaryLoader {
    type Asset = TextureDictionary;
    type Settings = ImageLoaderSettings;
    type Error = BevyError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        settings: &Self::Settings,
        context: &mut LoadContext<'_>,
    ) -> Result<TextureDictionary> {
        let (intake, path) = (self.link.intake().await?, context.path().clone());
        let (catalog, found) = (&intake.catalog, intake.files.find(&intake.server, &path, reader).await?);
        let options =
            if settings.is_srgb { LoadOptions::default().srgb() } else { LoadOptions::default().linear() };
        let opened = match &found.file {
            Some(file) => catalog.open_with(file, options)?,
            None => catalog.open_from(&path.to_string(), found.bytes.clone(), options)?,
        };
        let (held, handles) = (Arc::new(Held(catalog.clone(), opened.into())), catalog.textures(opened));
        catalog.refused(opened).iter().for_each(|error| warn!("{error}"));
        let (headers, _) = texpool::sort_textures(path.path(), formats::scan(&found.bytes)?, &default());
        // One that is damaged has been logged, and takes no other with it.
        _ = intake.first_pixels(handles.iter().copied().take(headers.len()).collect()).await;

        let mut dictionary = TextureDictionary::default();
        for (position, (header, handle)) in headers.iter().zip(handles).enumerate() {
            let Some((form, info)) =
                Form::of(header, settings.is_srgb, intake.features).zip(catalog.info(handle))
            else {
                continue;
            };
            let lower_case = info.name.to_ascii_lowercase();
            // As in the game, the first of a name is the one that is found.
            if dictionary.by_lower_case.contains_key(&lower_case) {
                continue;
            }
            let ticket = Ticket::new(held.clone(), (position, handle), form, settings.asset_usage);
            // Those that nothing uses are not worth fetching whole.
            let ticket = ticket.for_material(true);
            let sampler = match (&settings.sampler, header.sampling()) {
                (ImageSampler::Default, Some(sampling)) => ImageSampler::Descriptor(sampler(&sampling)),
                (own, _) => own.clone(),
            };
            if info.name != lower_case {
                intake.add_labelled(context, lower_case.clone(), ticket.clone(), sampler.clone());
            }
            dictionary
                .by_lower_case
                .insert(lower_case, intake.add_labelled(context, info.name, ticket, sampler));
        }
        Ok(dictionary)
    }

    fn extensions(&self) -> &[&str] {
        &["txd", "TXD"]
    }
}

fn sampler(sampling: &Sampling) -> ImageSamplerDescriptor {
    let [address_mode_u, address_mode_v] = sampling.addressing.map(|addressing| match addressing {
        Addressing::Wrap => ImageAddressMode::Repeat,
        Addressing::Mirror => ImageAddressMode::MirrorRepeat,
        // A border takes a feature that not every device has.
        Addressing::Clamp | Addressing::Border => ImageAddressMode::ClampToEdge,
    });
    let filter =
        if matches!(sampling.filter, 1 | 3 | 5) { ImageFilterMode::Nearest } else { ImageFilterMode::Linear };
    ImageSamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter: filter,
        min_filter: filter,
        ..ImageSamplerDescriptor::linear()
    }
}
