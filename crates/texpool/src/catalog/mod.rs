//! The half of a pool that any thread may use.

mod contents;
mod demand;
#[cfg(test)]
mod demand_model;
mod layers;
mod names;
mod options;
mod owners;
mod registry;
mod reload;
mod rules;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::{Arc, atomic};

use parking_lot::Mutex;
use texpool_formats::{Image, Sampling, Source, Textures};

use crate::chores::Chores;
use crate::file::{Backing, read_whole};
use crate::store::{Buffer, Store};
use crate::{Config, Detail, Dictionary, Error, Handle, Layer, Owner, Shape};
pub use contents::sort_textures;
pub(crate) use contents::{Contents, Origin, WeakOrigin};
pub(crate) use demand::Collector;
use demand::Demand;
pub use layers::Subject;
pub use options::LoadOptions;
use registry::{Call, Held, Holder, Registry};
pub(crate) use registry::{News, Report};
pub use rules::{Matches, RuleOptions};
use watch::Watcher;

/// The most textures that one pool holds at a time.
pub const MAX_TEXTURES: usize = 1 << 22;
const SLOTS_A_PAGE: usize = 1024;

/// What a texture's header says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureInfo {
    /// Its handle.
    pub handle: Handle,
    /// Its name in a dictionary, `entry/name` in an archive, or else its file's name without the extension.
    pub name: String,
    /// The file whose pixels it shows, which the shape and sampling below are of too.
    pub path: PathBuf,
    /// Its shape at full detail, after any options. A device may be given another format.
    pub shape: Shape,
    /// How its dictionary asks for it to be sampled.
    pub sampling: Option<Sampling>,
    /// The layer that has replaced or added it.
    pub layer: Option<Layer>,
}

/// Loads and releases a pool's textures, and records demand for them, from any thread.
///
/// A [`Pool`](crate::Pool) dereferences to its catalog, and [`Pool::catalog`](crate::Pool::catalog)
/// gives one that can be sent elsewhere.
#[derive(Clone)]
pub struct Catalog {
    pub(crate) demand: Arc<Demand>,
    pub(crate) registry: Arc<Mutex<Registry>>,
    pub(crate) store: Arc<Store>,
    pub(crate) chores: Chores,
    watcher: Option<Arc<Watcher>>,
    no_matches: Arc<Matches>,
    owner: Option<Owner>,
    threads: usize,
}

impl Catalog {
    pub(crate) fn new(config: &Config, chores: Chores) -> Result<Self, Error> {
        let demand = Arc::new(Demand::new());
        Ok(Self {
            registry: Arc::new(Mutex::new(Registry::new(demand.clone(), config.by_pointer))),
            demand,
            store: Arc::new(Store::new(config.cache.as_ref(), chores.clone())),
            chores,
            watcher: config.watch_files.then(Watcher::new).transpose()?.map(Arc::new),
            no_matches: Arc::default(),
            owner: None,
            threads: config.workers,
        })
    }

    /// Loads a file that holds one texture, reading only its header.
    ///
    /// The same file gives the same handle, by any path. Each load needs its own
    /// [`release`](Self::release).
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Handle, Error> {
        self.load_with(path, LoadOptions::default())
    }

    /// Like [`load`](Self::load), with options.
    pub fn load_with(&self, path: impl AsRef<Path>, options: LoadOptions) -> Result<Handle, Error> {
        self.hold_file(path.as_ref(), options, Call::Load).map(only_handle)
    }

    /// Like [`load_with`](Self::load_with), from a byte buffer or the host's own [`Source`].
    ///
    /// `name` stands for its path in errors and statistics. Each call gives a new handle. A buffer
    /// moves to an encrypted file without a name, and any other source is kept until it is released.
    pub fn load_from(
        &self,
        name: &str,
        source: impl Source + 'static,
        options: LoadOptions,
    ) -> Result<Handle, Error> {
        self.hold_source(name, source, options, Call::Load, texpool_formats::scan).map(only_handle)
    }

    /// Like [`load_from`](Self::load_from), for texels without a header: each layer in turn, with its
    /// `shape.levels` levels tightly packed from the largest. Give one level to have the others made.
    pub fn load_texels(
        &self,
        name: &str,
        shape: Shape,
        texels: impl Source + 'static,
        options: LoadOptions,
    ) -> Result<Handle, Error> {
        let image = Image::from_texels(shape, texels.size())
            .map_err(|error| Error::file(name.as_ref(), "", error))?;
        self.load_image(name, image, texels, options)
    }

    /// Like [`load_from`](Self::load_from), for the one texture that `image` describes.
    pub fn load_image(
        &self,
        name: &str,
        image: Image,
        source: impl Source + 'static,
        options: LoadOptions,
    ) -> Result<Handle, Error> {
        self.hold_source(name, source, options, Call::Load, |_| Ok(vec![Ok(image)])).map(only_handle)
    }

    /// Copies bytes that are only borrowed to the spill file, and returns a source to load them from.
    pub fn spill(&self, bytes: &dyn Source) -> Result<impl Source + use<>, Error> {
        Buffer::copy_of(bytes, &self.store)
            .map_err(|error| Error::System(format!("cannot copy a buffer: {error}")))
    }

    /// Like [`load_with`](Self::load_with) on each path, reading headers on several threads.
    pub fn load_all(
        &self,
        paths: &[impl AsRef<Path> + Sync],
        options: LoadOptions,
    ) -> Vec<Result<Handle, Error>> {
        in_parallel(paths, self.threads, |path| self.load_with(path, options))
    }

    /// Undoes one [`load`](Self::load). After the last, the handle is stale and its memory goes back
    /// within a few frames. Returns false if there was no load to undo.
    pub fn release(&self, handle: Handle) -> bool {
        let mut registry = self.registry.lock();
        let dictionary =
            registry.texture(handle).filter(|texture| !texture.is_added).map(|texture| texture.dictionary);
        dictionary.is_some_and(|dictionary| registry.let_go(dictionary, self.holder(Call::Load), 1))
    }

    /// Loads every texture in a file, reading only headers. A plain image is a dictionary of one.
    ///
    /// Textures that cannot be read are left out, and listed by [`refused`](Self::refused). The same
    /// file gives the same dictionary, and each `open` needs its own [`close`](Self::close).
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Dictionary, Error> {
        self.open_with(path, LoadOptions::default())
    }

    /// Like [`open`](Self::open), with options.
    pub fn open_with(&self, path: impl AsRef<Path>, options: LoadOptions) -> Result<Dictionary, Error> {
        self.hold_file(path.as_ref(), options, Call::Open).map(|(dictionary, _)| dictionary)
    }

    /// Like [`load_from`](Self::load_from), for any number of textures.
    pub fn open_from(
        &self,
        name: &str,
        source: impl Source + 'static,
        options: LoadOptions,
    ) -> Result<Dictionary, Error> {
        self.hold_source(name, source, options, Call::Open, texpool_formats::scan)
            .map(|(dictionary, _)| dictionary)
    }

    /// Like [`open_with`](Self::open_with) on each path, reading headers on several threads.
    pub fn open_all(
        &self,
        paths: &[impl AsRef<Path> + Sync],
        options: LoadOptions,
    ) -> Vec<Result<Dictionary, Error>> {
        in_parallel(paths, self.threads, |path| self.open_with(path, options))
    }

    /// Undoes one [`open`](Self::open). After the last, its textures are released. Returns false if
    /// it was not open.
    pub fn close(&self, dictionary: Dictionary) -> bool {
        self.registry.lock().let_go(dictionary, self.holder(Call::Open), 1)
    }

    /// A dictionary's textures, in file order, and then those that layers have added to it.
    pub fn textures(&self, dictionary: Dictionary) -> Vec<Handle> {
        let registry = self.registry.lock();
        let own = registry.files.get(&dictionary).into_iter().flat_map(|file| &file.handles);
        own.copied().chain(registry.layers.all_added(dictionary)).collect()
    }

    /// Every texture that is loaded, in order of [`Handle::index`].
    pub fn handles(&self) -> Vec<Handle> {
        self.registry.lock().handles().collect()
    }

    /// Why each texture that was left out of a dictionary cannot be read.
    pub fn refused(&self, dictionary: Dictionary) -> Vec<Error> {
        self.registry
            .lock()
            .files
            .get(&dictionary)
            .map_or_else(Vec::new, |file| file.contents.refused.to_vec())
    }

    /// Whether a handle is not stale.
    pub fn is_loaded(&self, handle: Handle) -> bool {
        self.demand.is_live(handle)
    }

    /// Whether a dictionary is not stale.
    pub fn is_open(&self, dictionary: Dictionary) -> bool {
        self.registry.lock().files.contains_key(&dictionary)
    }

    /// What a texture's header says, or `None` for a stale handle.
    pub fn info(&self, handle: Handle) -> Option<TextureInfo> {
        let registry = self.registry.lock();
        let (name, (supplier, layer)) =
            (registry.texture(handle)?.name().into_owned(), registry.supplier(handle));
        let origin = registry.texture(supplier)?.origin();
        let (path, sampling) = (origin.contents.path.to_path_buf(), origin.image().sampling());
        Some(TextureInfo { handle, name, path, shape: origin.plan().shape, sampling, layer })
    }

    /// The whole of the file, buffer or source that a dictionary or texture was loaded from, whatever has
    /// been laid over it. A file that was edited gives what it holds now.
    pub fn source_bytes(&self, subject: impl Into<Subject>) -> Result<Vec<u8>, Error> {
        let subject = subject.into();
        self.refresh(subject);
        let registry = self.registry.lock();
        let contents = registry.files[&registry.dictionary_of(subject).ok_or(Error::Stale)?].contents.clone();
        drop(registry);
        let read = || {
            let file = contents.backing.open(&contents.path, &self.store.bytes_read)?;
            let read = read_whole(&*file);
            file.verify().and(read)
        };
        read().map_err(|error| Error::file(&contents.path, "", error))
    }

    /// Records that a texture is in use this frame, as [`Pool::select`](crate::Pool::select) does,
    /// without giving its view.
    #[inline]
    pub fn request(&self, handle: Handle, detail: Detail) {
        self.demand.ask(handle, detail);
    }

    fn holder(&self, call: Call) -> Holder {
        Holder { call, owner: self.owner }
    }

    fn hold_file(&self, path: &Path, options: LoadOptions, call: Call) -> Result<Held, Error> {
        let _span = tracing::debug_span!("texpool::load", ?path).entered();
        let (backing, file) =
            Backing::find(path, &self.store.bytes_read).map_err(|error| Error::file(path, "", error))?;
        if let Some(held) = self.registry.lock().hold_shared(&backing, options, self.holder(call)) {
            return held;
        }
        let contents = Contents::of_file(path, backing, &file, options.texels)?;
        let watched = self.watcher.as_ref().map(|_| contents.path.clone());
        let held = self.registry.lock().add(contents, options, self.holder(call))?;
        watched.inspect(|path| self.watch(path, held.0));
        Ok(held)
    }

    fn hold_source(
        &self,
        name: &str,
        source: impl Source + 'static,
        options: LoadOptions,
        call: Call,
        scan: impl FnOnce(&dyn Source) -> Result<Textures, texpool_formats::Error>,
    ) -> Result<Held, Error> {
        let (path, source): (_, Arc<dyn Source>) = (Path::new(name), Arc::new(source));
        let buffer = source.is_in_memory().then(|| Arc::new(Buffer::new(source.clone())));
        let backing = Backing::Host(buffer.clone().map_or(source, |buffer| buffer));
        let read = || scan(&*backing.open(path, &self.store.bytes_read)?);
        let textures = read().map_err(|error| Error::file(path, "", error))?;
        let contents = Contents::new(path, backing, textures, options.texels);
        let held = self.registry.lock().add(contents, options, self.holder(call))?;
        buffer.inspect(|buffer| buffer.spill(&self.store.spill));
        Ok(held)
    }
}

fn only_handle((_, handle): Held) -> Handle {
    handle.expect("a load holds one texture")
}

/// The threads are its own and end with it, so that a host's process gets no global pool of them.
fn in_parallel<P: Sync, T: Send>(paths: &[P], threads: usize, work: impl Fn(&P) -> T + Sync) -> Vec<T> {
    // Fewer take less time than starting a thread does.
    const MIN_SHARE: usize = 64;
    let mut shares = paths.chunks(paths.len().div_ceil(threads.max(1)).max(MIN_SHARE));
    let run = |share: &[P]| share.iter().map(&work).collect::<Vec<T>>();
    std::thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares
            .map(|share| (share, std::thread::Builder::new().spawn_scoped(scope, || run(share))))
            .collect();
        let mut results = run(own);
        for (share, thread) in others {
            results.extend(thread.map_or_else(
                |_| run(share),
                |thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            ));
        }
        results
    })
}
