//! The materials whose use of images is known.

use std::any::TypeId;

use bevy::asset::{UntypedAssetId, VisitAssetDependencies};
use bevy::math::Affine2;
use bevy::mesh::UvChannel;
use bevy::pbr::{ExtendedMaterial, MaterialExtension};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;

use crate::{Step, Texpool, demand};

/// An image that a material samples through its mesh's UVs.
#[derive(Clone, Debug)]
pub struct UvImage {
    image: AssetId<Image>,
    /// `None` for either.
    pub(crate) channel: Option<UvChannel>,
    pub(crate) transform: Mat2,
}

impl UvImage {
    /// An image that is sampled at the mesh's first UVs as they are.
    pub fn new(image: impl Into<AssetId<Image>>) -> Self {
        Self { image: image.into(), channel: Some(UvChannel::Uv0), transform: Mat2::IDENTITY }
    }

    /// It is sampled at these UVs.
    #[must_use]
    pub fn channel(self, channel: UvChannel) -> Self {
        Self { channel: Some(channel), ..self }
    }

    /// The UVs go through this first.
    #[must_use]
    pub fn transform(self, transform: Affine2) -> Self {
        Self { transform: transform.matrix2, ..self }
    }

    pub(crate) fn id(&self) -> AssetId<Image> {
        self.image
    }
}

/// A material that says which of its images may lose detail. See [`StreamMaterialExt::stream_material`].
pub trait StreamedMaterial: Material {
    /// The images that it samples through its mesh's UVs, with the mip level left to the GPU.
    fn uv_images(&self) -> Vec<UvImage>;

    /// The images that it samples in any other way, which stay whole.
    fn whole_images(&self) -> Vec<AssetId<Image>> {
        Vec::new()
    }
}

impl StreamedMaterial for StandardMaterial {
    fn uv_images(&self) -> Vec<UvImage> {
        let named = [
            (&self.base_color_texture, &self.base_color_channel),
            (&self.emissive_texture, &self.emissive_channel),
            (&self.metallic_roughness_texture, &self.metallic_roughness_channel),
            (&self.normal_map_texture, &self.normal_map_channel),
            (&self.occlusion_texture, &self.occlusion_channel),
        ];
        let mut images: Vec<UvImage> = named
            .into_iter()
            .filter_map(|(image, channel)| Some(UvImage::new(image.as_ref()?).channel(channel.clone())))
            .collect();
        // The other fields come and go with Bevy's features.
        let mut listed: Vec<_> = images.iter().map(UvImage::id).chain(self.whole_images()).collect();
        self.visit_dependencies(&mut |id| {
            let Ok(id) = id.try_typed() else { return };
            match listed.iter().position(|known| *known == id) {
                Some(place) => _ = listed.swap_remove(place),
                None => images.push(UvImage { channel: None, ..UvImage::new(id) }),
            }
        });
        images.into_iter().map(|image| image.transform(self.uv_transform)).collect()
    }

    // Parallax mapping reads the largest level at any distance.
    fn whole_images(&self) -> Vec<AssetId<Image>> {
        self.depth_map.iter().map(Handle::id).collect()
    }
}

/// The base's images stream. The extension's stay whole, as far as it marks them with `#[dependency]`.
impl<B: StreamedMaterial, E: MaterialExtension> StreamedMaterial for ExtendedMaterial<B, E> {
    fn uv_images(&self) -> Vec<UvImage> {
        self.base.uv_images()
    }

    fn whole_images(&self) -> Vec<AssetId<Image>> {
        let mut images = self.base.whole_images();
        self.extension.visit_dependencies(&mut |id| images.extend(id.try_typed::<Image>()));
        images
    }
}

/// Adds [`stream_material`](Self::stream_material) to `App`.
pub trait StreamMaterialExt {
    /// Lets a custom material's images lose detail. Without this they stay whole, since nothing says how its
    /// shader samples them. Call it after adding [`TexpoolPlugin`](crate::TexpoolPlugin).
    fn stream_material<M: StreamedMaterial>(&mut self) -> &mut Self;
}

impl StreamMaterialExt for App {
    fn stream_material<M: StreamedMaterial>(&mut self) -> &mut Self {
        let Some(mut users) = self.world_mut().get_resource_mut::<Users>() else { return self };
        if users.types.insert(TypeId::of::<M>(), announce_change::<M>).is_some() {
            return self;
        }
        let systems = (index::<M>.in_set(Step::Index), demand::of_meshes::<M>.in_set(Step::Demand));
        self.add_systems(Last, systems.run_if(resource_exists::<Assets<M>>))
    }
}

/// Has Bevy make a material's bind group again.
fn announce_change<M: Material>(world: &mut World, material: UntypedAssetId) {
    world.write_message(AssetEvent::<M>::Modified { id: material.typed() });
}

#[derive(Resource, Default)]
pub struct Users {
    pub types: HashMap<TypeId, fn(&mut World, UntypedAssetId)>,
    pub materials: HashMap<UntypedAssetId, Uses>,
    /// With how many of the image's handles each material holds.
    by_image: HashMap<AssetId<Image>, HashMap<UntypedAssetId, usize>>,
}

pub struct Uses {
    pub through_uvs: Vec<UvImage>,
    whole: Vec<AssetId<Image>>,
}

impl Uses {
    pub fn all(&self) -> impl Iterator<Item = AssetId<Image>> {
        self.through_uvs.iter().map(UvImage::id).chain(self.whole.iter().copied())
    }
}

impl Users {
    pub fn of(&self, image: AssetId<Image>) -> impl Iterator<Item = (UntypedAssetId, usize)> {
        self.by_image.get(&image).into_iter().flatten().map(|(material, count)| (*material, *count))
    }

    fn forget(&mut self, material: UntypedAssetId) {
        for image in self.materials.remove(&material).iter().flat_map(Uses::all) {
            if self
                .by_image
                .get_mut(&image)
                .is_some_and(|users| users.remove(&material).is_some() && users.is_empty())
            {
                self.by_image.remove(&image);
            }
        }
    }
}

fn index<M: StreamedMaterial>(
    mut events: MessageReader<AssetEvent<M>>,
    materials: Res<Assets<M>>,
    mut users: ResMut<Users>,
    mut texpool: ResMut<Texpool>,
) {
    for event in events.read() {
        let (AssetEvent::Added { id } | AssetEvent::Modified { id } | AssetEvent::Unused { id }) = *event
        else {
            continue;
        };
        users.forget(id.untyped());
        let Some(material) = materials.get(id) else { continue };
        let uses = Uses { through_uvs: material.uv_images(), whole: material.whole_images() };
        for image in uses.all() {
            *users.by_image.entry(image).or_default().entry(id.untyped()).or_default() += 1;
            texpool.images.entries.entry(image).and_modify(|entry| entry.is_for_material = true);
        }
        uses.whole.iter().for_each(|image| texpool.images.keep_whole(*image));
        users.materials.insert(id.untyped(), uses);
    }
}
