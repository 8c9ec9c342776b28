//! What the loaders share with each other and with the frames.

use async_lock::Semaphore;
use bevy::asset::AssetPath;
use bevy::gltf::extensions::GltfExtensionHandlers;
use bevy::gltf::{DefaultGltfImageSampler, GltfLoader, GltfPlugin};
use bevy::image::{CompressedImageFormatSupport, ImageLoader};
use bevy::platform::collections::{HashMap, HashSet};
use bevy::prelude::*;
use bevy::render::renderer::RenderDevice;
use bevy::render::settings::WgpuFeatures;
use event_listener::Event;
use parking_lot::Mutex;
use texpool::Catalog;

use super::Ticket;
use super::files::Files;

/// Bevy keeps a file open while its loader runs, so only this many wait for their pixels.
const MOST_WAITING: usize = 192;

pub struct Intake {
    pub catalog: Catalog,
    /// For the images that Bevy is about to be given.
    pub tickets: Mutex<HashMap<AssetId<Image>, Ticket>>,
    pub(super) server: AssetServer,
    pub(super) files: Files,
    pub(super) features: WgpuFeatures,
    pub(super) leave_alone: fn(&AssetPath) -> bool,
    pub(super) bevys_images: ImageLoader,
    pub(super) bevys_gltf: Option<GltfLoader>,
    /// The images that glTF files name. They load before the materials that will use them.
    pub(super) for_materials: Mutex<HashSet<AssetPath<'static>>>,
    outcomes: Mutex<Outcomes>,
    reported: Event,
    places: Semaphore,
}

#[derive(Default)]
struct Outcomes {
    /// The pool reports once for each load, and one handle may be loaded several times.
    by_handle: HashMap<texpool::Handle, Vec<Result<(), texpool::Error>>>,
    /// When to look for those that nobody has waited for.
    sweep_at: usize,
    awaited: usize,
}

impl Intake {
    pub(super) fn new(app: &App, catalog: Catalog, leave_alone: fn(&AssetPath) -> bool) -> Self {
        let world = app.world();
        let formats = world.resource::<CompressedImageFormatSupport>().0;
        let bevys_gltf = app.get_added_plugins::<GltfPlugin>().first().map(|plugin| GltfLoader {
            supported_compressed_formats: formats,
            custom_vertex_attributes: plugin.custom_vertex_attributes.clone(),
            default_sampler: world.resource::<DefaultGltfImageSampler>().get_internal(),
            default_convert_coordinates: plugin.convert_coordinates,
            extensions: world.resource::<GltfExtensionHandlers>().0.clone(),
            default_skinned_mesh_bounds_policy: plugin.skinned_mesh_bounds_policy,
        });
        Self {
            catalog,
            tickets: default(),
            server: world.resource::<AssetServer>().clone(),
            files: default(),
            features: world.resource::<RenderDevice>().features(),
            leave_alone,
            bevys_images: ImageLoader::new(formats),
            bevys_gltf,
            for_materials: default(),
            outcomes: default(),
            reported: Event::new(),
            places: Semaphore::new(MOST_WAITING),
        }
    }

    /// Whether a load is for the app. If no handle is waiting, it is another loader's, which wants the texels.
    pub(super) fn takes(&self, path: &AssetPath) -> bool {
        !(self.leave_alone)(path) && self.server.get_path_id(path).is_some()
    }

    pub fn is_busy(&self) -> bool {
        self.outcomes.lock().awaited > 0 || !self.tickets.lock().is_empty()
    }

    /// Passes the pool's events on to the loaders.
    pub fn report(&self, events: Vec<texpool::Event>) {
        if events.is_empty() {
            return;
        }
        let mut outcomes = self.outcomes.lock();
        for event in events {
            let (handle, outcome) = match event {
                texpool::Event::Loaded(handle) => (handle, Ok(())),
                texpool::Event::Failed(handle, error) => {
                    (handle, Err(error).inspect_err(|error| warn!("{error}")))
                }
                _ => continue,
            };
            outcomes.by_handle.entry(handle).or_default().push(outcome);
        }
        if outcomes.by_handle.len() > outcomes.sweep_at {
            outcomes.by_handle.retain(|handle, _| self.catalog.is_loaded(*handle));
            outcomes.sweep_at = 2 * outcomes.by_handle.len() + MOST_WAITING;
        }
        self.reported.notify(usize::MAX);
    }

    /// Waits until each can be drawn, so that load states say what Bevy's own do. It gives the first failure.
    pub(super) async fn first_pixels(&self, handles: Vec<texpool::Handle>) -> Result<(), texpool::Error> {
        let Some(_place) = self.places.try_acquire() else { return Ok(()) };
        self.outcomes.lock().awaited += 1;
        let _awaited = Awaited(self);
        let mut result = Ok(());
        for handle in handles {
            loop {
                let report = self.reported.listen();
                let outcome = self.outcomes.lock().take(handle);
                match outcome {
                    Some(outcome) => break result = result.and(outcome),
                    None => report.await,
                }
            }
        }
        result
    }
}

impl Outcomes {
    fn take(&mut self, handle: texpool::Handle) -> Option<Result<(), texpool::Error>> {
        let mut all = self.by_handle.remove(&handle)?;
        let last = all.pop();
        self.by_handle.extend((!all.is_empty()).then_some((handle, all)));
        last
    }
}

/// Bevy drops a loader's future when the last handle goes.
struct Awaited<'a>(&'a Intake);

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.0.outcomes.lock().awaited -= 1;
    }
}
