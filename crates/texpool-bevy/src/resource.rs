//! What an app sees of the pool.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bevy::prelude::*;
use parking_lot::Mutex;
use texpool::{Catalog, Pool};
use texpool_wgpu::Wgpu;

use crate::images::Images;
use crate::loading::Intake;

/// The app's pool, and the images that are in it. It dereferences to the pool's [`Catalog`].
#[derive(Resource)]
pub struct Texpool {
    /// The render world has it too, for the work between frames.
    pub(crate) pool: Arc<Mutex<Pool<Wgpu>>>,
    pub(crate) intake: Arc<Intake>,
    pub(crate) images: Images,
    pub(crate) is_settled: bool,
}

impl Texpool {
    pub(crate) fn new(pool: Pool<Wgpu>, intake: Arc<Intake>) -> Self {
        Self { pool: Arc::new(Mutex::new(pool)), intake, images: Images::default(), is_settled: true }
    }

    /// The pool's handle for an image, or `None` if it is still loading or is left to Bevy.
    pub fn handle(&self, image: impl Into<AssetId<Image>>) -> Option<texpool::Handle> {
        self.images.entries.get(&image.into()).map(|entry| entry.ticket.handle)
    }

    /// Keeps an image at full detail, with only the mips that its file has, for as long as it is loaded.
    /// It still has no texels in memory.
    pub fn keep_whole(&mut self, image: impl Into<AssetId<Image>>) {
        self.images.keep_whole(image.into());
    }

    /// Leaves an image to Bevy, so that the app can read and write its `data`. That is there as soon as the
    /// image has loaded or, if it has already, in the next frame.
    pub fn keep_texels(&mut self, image: impl Into<AssetId<Image>>) {
        self.images.keep_texels(image.into());
    }

    /// Whether every loaded image has the detail that it is going to get, as of a frame or two ago.
    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    /// The pool itself, for statistics, explanations, settings and recording. The renderer waits for it,
    /// so do not hold it long, and leave `next_frame` and the waits to the plugin.
    pub fn pool(&self) -> impl DerefMut<Target = Pool<Wgpu>> {
        self.pool.lock()
    }
}

impl Deref for Texpool {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.intake.catalog
    }
}
