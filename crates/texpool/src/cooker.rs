//! Fills the cache ahead of time, with no pool and no device.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::catalog::{Contents, Origin};
use crate::chores::{ChoreThread, Chores};
use crate::file::Backing;
use crate::loader::Supply;
use crate::store::Store;
use crate::{Cache, Error, Format, LoadOptions};

/// Cooks textures into a [`Cache`], so that even a program's first run is warm. Any number of threads
/// may use one.
pub struct Cooker {
    store: Store,
    cache: Cache,
    _chores: ChoreThread,
}

/// One texture that a [`Cooker`] can cook.
pub struct Recipe(Origin);

impl Cooker {
    /// One that fills `cache`.
    pub fn new(cache: Cache) -> Result<Self, Error> {
        let (chores, thread) = Chores::start()?;
        Ok(Self { store: Store::new(Some(&cache), chores), cache, _chores: thread })
    }

    /// Reads a file's headers. A pool finds what is cooked only if it loads with the same options.
    pub fn recipes(&self, path: &Path, options: LoadOptions) -> Result<Vec<Result<Recipe, Error>>, Error> {
        let (backing, file) =
            Backing::find(path, &self.store.bytes_read).map_err(|error| Error::file(path, "", error))?;
        let contents = Arc::new(Contents::of_file(path, backing, &file, options.texels)?);
        let recipe = |position| Ok(Recipe(Origin { contents: contents.clone(), position }));
        Ok((0..contents.images.len() as u32)
            .map(recipe)
            .chain(contents.refused.iter().cloned().map(Err))
            .collect())
    }

    /// Cooks what the cache lacks of a texture. `takes` says which formats the device will have, which
    /// matters only for Basis files.
    pub fn cook(&self, Recipe(origin): Recipe, takes: impl Fn(Format) -> bool) -> Result<(), Error> {
        let (store, plan) = (&self.store, origin.plan());
        let format = plan.formats().find(|&format| takes(format)).unwrap_or(plan.shape.format);
        let mut supply =
            Supply::open(store, origin.clone(), format, 0).map_err(|error| origin.error(error))?;
        std::thread::sleep(supply.unsettled_for());
        let cooked = supply.with_cooking(store, |supply| {
            supply.reading(store, 0..plan.shape.levels, format)?;
            supply.fetch_packed_tail(store)
        });
        cooked.map_err(|error| origin.error(error))?;
        supply
            .trouble
            .map_or(Ok(()), |error| Err(origin.error(std::io::Error::other(self.unwritable(error)))))
    }

    /// Writes out the last of the tails, and returns how many textures had levels cooked.
    pub fn finish(self) -> Result<u64, Error> {
        self.store.rest().map_err(|error| self.unwritable(error))?;
        Ok(self.store.textures_cooked.load(Relaxed))
    }

    fn unwritable(&self, error: std::io::Error) -> Error {
        Error::System(format!("cannot write to the cache in {:?}: {error}", self.cache.folder()))
    }
}
