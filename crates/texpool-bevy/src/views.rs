//! Gives the renderer the pool's views, as if it had uploaded the images itself.

use bevy::image::ImageSampler;
use bevy::prelude::*;
use bevy::render::render_asset::RenderAssets;
use bevy::render::render_resource::{DefaultImageSampler, TextureViewDescriptor};
use bevy::render::renderer::RenderDevice;
use bevy::render::texture::GpuImage;
use texpool::{Pool, Reason};
use texpool_wgpu::Wgpu;

use crate::images::{Entry, Images, POOLED};
use crate::rebinding::Changes;
use crate::roles::Role;

/// With `is_asking`, an image that will get no more detail is given as it is.
pub fn publish(
    main: &mut World,
    render: &mut World,
    images: &mut Images,
    pool: &Pool<Wgpu>,
    is_asking: bool,
) -> Changes {
    let mut changes = Changes { departed: std::mem::take(&mut images.departed), ..default() };
    let mut announced = Vec::new();
    render.resource_scope(|render, mut views: Mut<RenderAssets<GpuImage>>| {
        changes.departed.iter().for_each(|id| _ = views.remove(*id));
        images.due.retain(|&id| {
            let entry = images.entries.get_mut(&id).expect("an entry that goes is no longer due");
            let is_streamed = entry.role == Some(Role::Streamed);
            if !is_ready(entry, pool, is_asking) {
                // What has bound the old view keeps it. What has not must wait, as it may never bind again.
                if !is_streamed && std::mem::take(&mut entry.is_partial) {
                    views.remove(id);
                }
                return true;
            }
            views.insert(id, gpu_image(entry, pool, render));
            entry.is_partial = is_streamed || pool.residency(entry.ticket.handle).resident != Some(0);
            if std::mem::replace(&mut entry.was_shown, true) {
                changes.images.push(id);
                announced.extend((!is_streamed).then_some(AssetEvent::Modified { id }));
            }
            false
        });
    });
    // Sprites and UI bind an image again when it is modified.
    changes.is_shared = !announced.is_empty();
    let mut numbers = main.resource_mut::<Messages<AssetEvent<Image>>>().write_batch(announced);
    images.own_events = numbers.next().map_or(0..0, |first| first.id..first.id + numbers.len() + 1);
    changes
}

fn is_ready(entry: &Entry, pool: &Pool<Wgpu>, is_asking: bool) -> bool {
    let (handle, is_streamed) = (entry.ticket.handle, entry.role == Some(Role::Streamed));
    let will_get_no_more = || match pool.explain(handle).map(|explanation| explanation.reason) {
        Some(Reason::Loading | Reason::DeviceLost) => false,
        // The request for one that is not streamed is on its way.
        Some(Reason::NotAskedFor) => is_streamed,
        _ => true,
    };
    pool.residency(handle).resident.is_some_and(|level| is_streamed || level == 0)
        || is_asking && will_get_no_more()
}

/// It has the image's true size, whatever is resident.
fn gpu_image(entry: &Entry, pool: &Pool<Wgpu>, render: &World) -> GpuImage {
    let (view, mut image) = (pool.view(entry.ticket.handle), entry.ticket.image(default()));
    let (texture, stored) = (view.texture(), entry.ticket.shape.levels);
    let residency = pool.residency(entry.ticket.handle);
    // Made mips would blur a look-up table and bleed across an atlas, which Bevy alone never does.
    let hides_made_mips = entry.role != Some(Role::Streamed) && stored < texture.mip_level_count();
    let view = if hides_made_mips {
        let whole = image.texture_view_descriptor.clone().unwrap_or_default();
        texture.create_view(&TextureViewDescriptor { mip_level_count: Some(stored), ..whole })
    } else {
        view.clone()
    };
    image.texture_descriptor.label = POOLED;
    if residency.resident.is_some() {
        image.texture_descriptor.format = texture.format();
    }
    GpuImage {
        texture: texture.clone().into(),
        texture_view: view.into(),
        sampler: match &entry.sampler {
            ImageSampler::Default => (**render.resource::<DefaultImageSampler>()).clone(),
            ImageSampler::Descriptor(own) => render.resource::<RenderDevice>().create_sampler(&own.as_wgpu()),
        },
        texture_descriptor: image.texture_descriptor,
        texture_view_descriptor: image.texture_view_descriptor,
        had_data: false,
    }
}
