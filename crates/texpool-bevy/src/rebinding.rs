//! Has materials bind their images again when views change, which Bevy does not do by itself.
//!
//! A known material is announced as modified. That takes its type, which for a custom material only Bevy
//! has. But each type comes with a system that, after device loss, lists the type's prepared materials to be
//! made again. Those systems are borrowed, and shown only the materials that are wanted.

use std::any::TypeId;
use std::sync::Arc;

use bevy::asset::UntypedAssetId;
use bevy::ecs::schedule::SystemWithAccess;
use bevy::pbr::{PreparedMaterial, RenderMaterialInstances};
use bevy::platform::collections::HashSet;
use bevy::prelude::*;
use bevy::render::RenderStartup;
use bevy::render::camera::DirtySpecializations;
use bevy::render::erased_render_asset::ErasedRenderAssets;
use bevy::render::render_asset::RenderAssets;
use bevy::render::texture::GpuImage;
use parking_lot::Mutex;

use crate::materials::Users;

pub type Prepared = ErasedRenderAssets<PreparedMaterial>;

#[derive(Default)]
pub struct Changes {
    /// Those whose views have been replaced.
    pub images: Vec<AssetId<Image>>,
    /// Something besides the known materials may have bound one of them.
    pub is_shared: bool,
    /// Those that Bevy is about to upload itself.
    pub departed: Vec<AssetId<Image>>,
}

#[derive(Resource, Default)]
pub struct Rebinder {
    listers: Vec<Arc<Mutex<SystemWithAccess>>>,
    /// A lister forgets the materials that are waiting for images. Once one has run, these are the ones that
    /// are known to be waiting again.
    waiting: Option<HashSet<UntypedAssetId>>,
}

impl Rebinder {
    /// It must be made before the renderer's start-up schedule first runs, and takes its systems out of reach.
    pub fn new(main: &World, render: &mut World) -> Self {
        let (known, mut listers) = (main.resource::<Users>().types.keys(), Vec::new());
        let probes: Vec<_> =
            known.map(|&type_id| UntypedAssetId::Uuid { type_id, uuid: default() }).collect();
        let Some(prepared) = render.components().get_id(TypeId::of::<Prepared>()) else { return default() };
        render.schedule_scope(RenderStartup, |render, schedule| {
            let systems = &mut schedule.graph_mut().systems;
            for key in systems.iter().map(|(key, ..)| key).collect::<Vec<_>>() {
                let system = systems.get_mut(key).expect("it was just listed");
                let access = system.initialize(render);
                let is_lister =
                    access.combined_access().try_writes().is_ok_and(|written| written.contains(prepared));
                if !is_lister || list(system, render, probes.iter().copied()) > 0 {
                    continue;
                }
                let lister = Arc::new(Mutex::new(as_system(|_| {})));
                let lent = lister.clone();
                *lister.lock() =
                    std::mem::replace(system, as_system(move |world| _ = lent.lock().run((), world)));
                listers.push(lister);
            }
        });
        Self { listers, waiting: None }
    }

    pub fn rebind(&mut self, main: &mut World, render: &mut World, changes: &Changes) {
        let (users, Some(prepared)) = (main.resource::<Users>(), render.get_resource::<Prepared>()) else {
            return;
        };
        let Changes { images, departed, is_shared } = changes;
        let is_known = |material: &UntypedAssetId| users.types.contains_key(&material.type_id());
        let is_prepared = |material: &UntypedAssetId| prepared.get(*material).is_some();
        let of_images =
            images.iter().chain(departed).flat_map(|image| users.of(*image)).map(|(material, _)| material);
        // One that lacks a view would vanish until that came, and is bound again then.
        let views = render.resource::<RenderAssets<GpuImage>>();
        let has_views = |material: &UntypedAssetId| {
            users.materials[material]
                .all()
                .all(|image| views.get(image).is_some() || departed.contains(&image))
        };
        let mut stale: HashSet<_> = of_images.filter(is_prepared).filter(has_views).collect();
        let known: Vec<_> =
            stale.iter().map(|material| (users.types[&material.type_id()], *material)).collect();

        let custom: Vec<_> = match *is_shared || !departed.is_empty() {
            true => {
                prepared.iter().map(|(material, _)| material).filter(|material| !is_known(material)).collect()
            }
            false => Vec::new(),
        };
        if !self.listers.is_empty() && (!custom.is_empty() || self.waiting.is_some()) {
            let attached =
                render.resource::<RenderMaterialInstances>().instances.values().map(|mesh| mesh.asset_id);
            let waiting = attached.filter(|material| !is_known(material) && !is_prepared(material)).collect();
            self.remake(render, &custom, waiting);
            stale.extend(custom);
        }
        known.into_iter().for_each(|(announce, material)| announce(main, material));
        if !stale.is_empty() {
            refresh_meshes(main, render, &stale);
        }
    }

    fn remake(&mut self, render: &mut World, stale: &[UntypedAssetId], waiting: HashSet<UntypedAssetId>) {
        if !stale.is_empty() || self.waiting.as_ref().is_some_and(|known| !waiting.is_subset(known)) {
            for lister in &self.listers {
                list(&mut lister.lock(), render, stale.iter().chain(&waiting).copied());
            }
            self.waiting = Some(waiting);
        }
    }
}

fn as_system(run: impl FnMut(&mut World) + Send + Sync + 'static) -> SystemWithAccess {
    SystemWithAccess::new(Box::new(IntoSystem::into_system(run)))
}

/// Returns how many of the `materials` were of the lister's type.
fn list(
    lister: &mut SystemWithAccess,
    render: &mut World,
    materials: impl Iterator<Item = UntypedAssetId>,
) -> usize {
    let mut shown = Prepared::default();
    materials
        .for_each(|id| _ = shown.insert(id, PreparedMaterial { binding: default(), properties: default() }));
    let count = shown.iter().count();
    let all = std::mem::replace(&mut *render.resource_mut::<Prepared>(), shown);
    if let Err(error) = lister.run((), render) {
        error!("custom materials cannot be made again: {error}");
    }
    count - std::mem::replace(&mut *render.resource_mut::<Prepared>(), all).iter().count()
}

/// A material that is made again may get another bind group and slot, which its meshes have copies of.
fn refresh_meshes(main: &mut World, render: &mut World, materials: &HashSet<UntypedAssetId>) {
    let instances = &render.resource::<RenderMaterialInstances>().instances;
    let meshes: Vec<_> = instances
        .iter()
        .filter(|(_, mesh)| materials.contains(&mesh.asset_id))
        .map(|(mesh, _)| *mesh)
        .collect();
    for mesh in &meshes {
        // Of the changes that have a mesh extracted again, this one causes no other work.
        if let Some(mut visibility) = main.get_mut::<ViewVisibility>(mesh.id()) {
            visibility.set_changed();
        }
    }
    render.resource_mut::<DirtySpecializations>().changed_renderables.extend(meshes);
}
