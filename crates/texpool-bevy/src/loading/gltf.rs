//! Stands in for Bevy's glTF loader. That still reads the scene, but with a blank for each image inside the file.

use base64::prelude::*;
use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, AssetPath, LoadContext, RenderAssetUsages};
use bevy::gltf::{GltfLoader, GltfLoaderSettings};
use bevy::platform::collections::{HashMap, HashSet};
use bevy::prelude::*;
use serde_json::{Value, json};
use texpool::formats;

use super::files::{Bytes, Found};
use super::glb::{Model, index, list, place_of};
use super::image::single_image;
use super::ticket::Form;
use super::{Intake, Link};

/// A PNG of one texel.
const BLANK: &str = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=";

pub struct PooledGltfLoader {
    pub(super) link: Link,
}

/// An image inside a file, with the number of a texture that shows it.
type Inner = (usize, Bytes, formats::Image);

impl AssetLoader for PooledGltfLoader {
    type Asset = Gltf;
    type Settings = GltfLoaderSettings;
    type Error = BevyError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        settings: &Self::Settings,
        context: &mut LoadContext<'_>,
    ) -> Result<Gltf> {
        let (intake, path) = (self.link.intake().await?, context.path().clone());
        let bevys = intake.bevys_gltf.as_ref().expect("this is registered only beside it");
        // An app that asks for the source must get the one that is in the file.
        if !intake.takes(&path)
            || settings.include_source
            || !settings.load_materials.contains(RenderAssetUsages::RENDER_WORLD)
        {
            return Ok(bevys.load(reader, settings, context).await?);
        }
        let file = intake.files.find(&intake.server, &path, reader).await?.bytes;
        // Bevy says what is wrong with a file that cannot be taken apart.
        let (rest, inner) = match take_apart(&intake, &file, context).await {
            Some(parts) => parts,
            None => (file.read()?, Vec::new()),
        };
        let gltf = GltfLoader::load_gltf(bevys, &rest, context, settings).await?;

        let mut handles = Vec::new();
        for (texture, bytes, header) in inner {
            // The blank has been given the sampler and colour space that the image is to have.
            let label = GltfAssetLabel::Texture(texture).to_string();
            let blank = context
                .get_labeled(&label)
                .and_then(|asset| asset.get::<Image>())
                .ok_or("a texture is missing")?;
            let (sampler, is_srgb) = (blank.sampler.clone(), blank.texture_descriptor.format.is_srgb());
            let (name, found) = (format!("{path}#{label}"), Found { bytes, file: None });
            let ticket = intake.load(&name, &found, &header, is_srgb, settings.load_materials)?;
            let ticket = ticket.ok_or_else(|| format!("{name}: the device has no format for it"))?;
            handles.push(ticket.handle);
            intake.add_labelled(context, label, ticket.for_material(true), sampler);
        }
        intake.first_pixels(handles).await?;
        Ok(gltf)
    }
}

/// Returns the file without the images that the pool can take, and those.
async fn take_apart(
    intake: &Intake,
    file: &Bytes,
    context: &LoadContext<'_>,
) -> Option<(Vec<u8>, Vec<Inner>)> {
    let mut model = Model::read(file)?;
    let (mut buffers, mut taken, mut spare_views) = (HashMap::new(), HashMap::new(), HashSet::new());
    for (number, image) in list(&model.document, "images").iter().enumerate() {
        let view = index(&image["bufferView"]);
        let bytes = match view {
            Some(view) => {
                let (buffer, range) = place_of(&model.document["bufferViews"][view])?;
                if !buffers.contains_key(&buffer) {
                    buffers.insert(buffer, buffer_bytes(intake, &model, buffer, context).await?);
                }
                buffers[&buffer].part(range)?
            }
            None => match Target::of(&image["uri"], context)? {
                Target::Data(bytes) => bytes,
                Target::Asset(path) => {
                    intake.for_materials.lock().insert(path);
                    continue;
                }
            },
        };
        if let Ok(Some(header)) = single_image(&bytes)
            && Form::of(&header, true, intake.features).is_some()
        {
            taken.insert(number, (bytes, header));
            spare_views.extend(view);
        }
    }
    let textures = list(&model.document, "textures").iter().enumerate();
    let inner = textures.filter_map(|(texture, value)| {
        let (bytes, header) = taken.get(&index(&value["source"])?)?;
        Some((texture, bytes.clone(), header.clone()))
    });
    let inner = inner.collect();
    for number in taken.into_keys() {
        model.document["images"][number] = json!({ "uri": BLANK });
    }
    Some((model.write(|view| !spare_views.contains(&view))?, inner))
}

async fn buffer_bytes(
    intake: &Intake,
    model: &Model,
    buffer: usize,
    context: &LoadContext<'_>,
) -> Option<Bytes> {
    let uri = &model.document["buffers"][buffer]["uri"];
    if uri.is_null() {
        return model.chunk.clone();
    }
    match Target::of(uri, context)? {
        Target::Data(bytes) => Some(bytes),
        Target::Asset(path) => Some(intake.files.open(&intake.server, &path).await?.bytes),
    }
}

/// What a URI stands for.
enum Target {
    Data(Bytes),
    Asset(AssetPath<'static>),
}

impl Target {
    fn of(uri: &Value, context: &LoadContext) -> Option<Self> {
        let uri = percent_encoding::percent_decode_str(uri.as_str()?).decode_utf8().ok()?;
        match uri.strip_prefix("data:") {
            Some(data) => {
                Some(Self::Data(BASE64_STANDARD.decode(data.split_once(";base64,")?.1).ok()?.into()))
            }
            None => context.path().resolve_embed_str(&uri).ok().map(Self::Asset),
        }
    }
}
