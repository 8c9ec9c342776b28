//! Decides which images may lose detail, and asks the pool for all of the others.

use bevy::gltf::GltfMaterial;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use texpool::{Detail, Pool, Priority};
use texpool_wgpu::Wgpu;

use crate::holders::Holders;
use crate::images::{Entry, Images};
use crate::materials::Users;
use crate::rebinding::Prepared;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Only materials that are known sample it, so it has the detail that their meshes call for.
    Streamed,
    /// Nothing that is known uses it. It may only have been loaded ahead, so it takes what room is spare.
    Unclaimed,
    /// A material that cannot be looked into may hold it.
    Suspected,
    /// Something needs all of it.
    Whole,
}

/// With `retries_pins`, those that were refused are tried again.
pub fn assign(main: &World, render: &World, images: &mut Images, pool: &mut Pool<Wgpu>, retries_pins: bool) {
    let suspicion = main.resource::<Holders>().closed_material.map(|name| (name, Census::new(main, render)));
    for (&id, entry) in &mut images.entries {
        let role = match &suspicion {
            _ if entry.needs_whole() => Role::Whole,
            Some((material, census)) if census.has_other_holder(id, entry) => {
                if entry.is_for_material && entry.was_shown {
                    info_once!("images that {material} may hold stay whole: see `stream_material`");
                }
                Role::Suspected
            }
            _ if entry.is_for_material => Role::Streamed,
            _ => Role::Unclaimed,
        };
        let old = entry.role.replace(role);
        if old != Some(role) || retries_pins && role == Role::Whole {
            tell(pool, entry, role);
        }
        // Only the views of streamed images differ from those of the others.
        if old != Some(role) && [old, Some(role)].contains(&Some(Role::Streamed)) {
            images.due.insert(id);
        }
        if role != Role::Streamed && !entry.is_pinned {
            pool.request(entry.ticket.handle, Detail::Full);
        }
    }
}

fn tell(pool: &mut Pool<Wgpu>, entry: &mut Entry, role: Role) {
    let handle = entry.ticket.handle;
    if role == Role::Whole {
        let pinned = pool.pin(handle, Detail::Full);
        entry.is_pinned = pinned
            .inspect_err(|error| {
                warn_once!("an image cannot stay whole, so raise the TextureBudget: {error}")
            })
            .is_ok();
    } else if std::mem::take(&mut entry.is_pinned) {
        pool.unpin(handle);
    }
    let priority = match role {
        Role::Unclaimed => Priority::Low,
        Role::Streamed | Role::Suspected => Priority::Normal,
        Role::Whole => Priority::High,
    };
    // It fails only for a handle that the app has released, which then shows a placeholder.
    _ = pool.set_priority(handle, priority);
}

/// Counts the handles to an image that are known of. Any other could be in a material that cannot be looked into.
struct Census<'a> {
    users: &'a Users,
    prepared: Option<&'a Prepared>,
    in_gltf: HashMap<AssetId<Image>, usize>,
}

impl<'a> Census<'a> {
    fn new(main: &'a World, render: &'a World) -> Self {
        let mut in_gltf = HashMap::new();
        // A glTF file keeps these beside the materials that are made from them.
        for (_, material) in main.get_resource::<Assets<GltfMaterial>>().into_iter().flat_map(Assets::iter) {
            let GltfMaterial {
                base_color_texture,
                emissive_texture,
                metallic_roughness_texture,
                normal_map_texture,
                occlusion_texture,
                ..
            } = material;
            let images = [
                base_color_texture,
                emissive_texture,
                metallic_roughness_texture,
                normal_map_texture,
                occlusion_texture,
            ];
            images.into_iter().flatten().for_each(|image| *in_gltf.entry(image.id()).or_default() += 1);
        }
        Self { users: main.resource(), prepared: render.get_resource(), in_gltf }
    }

    fn has_other_holder(&self, id: AssetId<Image>, entry: &Entry) -> bool {
        // The renderer has a copy of each material that is waiting for its images.
        let copies =
            |material| if self.prepared.is_some_and(|all| all.get(material).is_some()) { 1 } else { 2 };
        let in_materials: usize = self.users.of(id).map(|(material, count)| count * copies(material)).sum();
        entry.handles.strong_count() > in_materials + self.in_gltf.get(&id).unwrap_or(&0)
    }
}
