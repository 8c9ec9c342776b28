//! The half of a pool that any thread may use.

mod contents;
mod demand;
mod options;
mod registry;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use texpool_formats::{Image, Sampling, Source, Textures};

use crate::file::Backing;
use crate::{Detail, Dictionary, Error, Handle, Shape};
use contents::Contents;
pub(crate) use contents::Origin;
pub use contents::sort_textures;
pub(crate) use demand::Collector;
use demand::Demand;
pub use options::LoadOptions;
pub(crate) use registry::News;
use registry::{Held, Holder, Registry};

/// The most textures that one pool holds at a time.
pub const MAX_TEXTURES: usize = 1 << 22;

/// What a texture's header says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureInfo {
    /// Its handle.
    pub handle: Handle,
    /// Its name in a dictionary, `entry/name` in an archive, or else its file's name without the extension.
    pub name: String,
    /// Its file.
    pub path: PathBuf,
    /// Its shape at full detail, after any options. A device may be given another format.
    pub shape: Shape,
    /// How its dictionary asks for it to be sampled.
    pub sampling: Option<Sampling>,
}

/// Loads and releases a pool's textures, and records demand for them, from any thread.
///
/// A [`Pool`](crate::Pool) dereferences to its catalog, and [`Pool::catalog`](crate::Pool::catalog)
/// gives one that can be sent elsewhere.
#[derive(Clone)]
pub struct Catalog {
    pub(crate) demand: Arc<Demand>,
    pub(crate) registry: Arc<Mutex<Registry>>,
    pub(crate) bytes_read: Arc<AtomicU64>,
    threads: usize,
}

impl Catalog {
    pub(crate) fn new(threads: usize) -> Self {
        Self {
            demand: Arc::new(Demand::new()),
            registry: Arc::new(Mutex::new(Registry::new())),
            bytes_read: Arc::default(),
            threads,
        }
    }

    /// Loads a file that holds one texture, reading only its header.
    ///
    /// The same file gives the same handle, by any path, until it is edited. Each load needs its own
    /// [`release`](Self::release).
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Handle, Error> {
        self.load_with(path, LoadOptions::default())
    }

    /// Like [`load`](Self::load), with options.
    pub fn load_with(&self, path: impl AsRef<Path>, options: LoadOptions) -> Result<Handle, Error> {
        self.hold_file(path.as_ref(), options, Holder::Load).map(only_handle)
    }

    /// Like [`load_with`](Self::load_with), from a byte buffer or the host's own [`Source`].
    ///
    /// `name` stands for its path in errors and statistics. Each call gives a new handle, and the
    /// source is kept until that is released.
    pub fn load_from(
        &self,
        name: &str,
        source: impl Source + 'static,
        options: LoadOptions,
    ) -> Result<Handle, Error> {
        self.hold_source(name, source, options, Holder::Load, texpool_formats::scan).map(only_handle)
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
        let describe = |texels: &dyn Source| Ok(vec![Ok(Image::from_texels(shape, texels.size())?)]);
        self.hold_source(name, texels, options, Holder::Load, describe).map(only_handle)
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
        registry
            .locate(handle)
            .is_some_and(|(dictionary, _)| registry.let_go(dictionary, Holder::Load, &self.demand))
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
        self.hold_file(path.as_ref(), options, Holder::Open).map(|(dictionary, _)| dictionary)
    }

    /// Like [`load_from`](Self::load_from), for any number of textures.
    pub fn open_from(
        &self,
        name: &str,
        source: impl Source + 'static,
        options: LoadOptions,
    ) -> Result<Dictionary, Error> {
        self.hold_source(name, source, options, Holder::Open, texpool_formats::scan)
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
        self.registry.lock().let_go(dictionary, Holder::Open, &self.demand)
    }

    /// A dictionary's textures, in file order. They live as long as it is open.
    pub fn textures(&self, dictionary: Dictionary) -> Vec<Handle> {
        self.registry.lock().file(dictionary).map_or_else(Vec::new, |file| file.handles.to_vec())
    }

    /// A dictionary's first texture of that name, ignoring ASCII case.
    pub fn find(&self, dictionary: Dictionary, name: &str) -> Option<Handle> {
        let registry = self.registry.lock();
        let file = registry.file(dictionary)?;
        let contents = &file.contents;
        let position =
            contents.images.iter().position(|image| contents.name_of(image).eq_ignore_ascii_case(name))?;
        Some(file.handles[position])
    }

    /// Why each texture that was left out of a dictionary cannot be read.
    pub fn refused(&self, dictionary: Dictionary) -> Vec<Error> {
        self.registry.lock().file(dictionary).map_or_else(Vec::new, |file| file.contents.refused.to_vec())
    }

    /// What a texture's header says, or `None` for a stale handle.
    pub fn info(&self, handle: Handle) -> Option<TextureInfo> {
        let (_, origin) = self.registry.lock().locate(handle)?;
        let (image, contents) = (origin.image(), &origin.contents);
        let (name, path) = (contents.name_of(image).into_owned(), contents.path.to_path_buf());
        Some(TextureInfo { handle, name, path, shape: origin.plan().shape, sampling: image.sampling() })
    }

    /// Records that a texture is in use this frame, as [`Pool::select`](crate::Pool::select) does,
    /// without giving its view.
    #[inline]
    pub fn request(&self, handle: Handle, detail: Detail) {
        self.demand.ask(handle, detail);
    }

    fn hold_file(&self, path: &Path, options: LoadOptions, holder: Holder) -> Result<Held, Error> {
        let _span = tracing::debug_span!("texpool::load", ?path).entered();
        let failed = |error: texpool_formats::Error| Error::file(path, "", error);
        let (backing, file) = Backing::find(path, &self.bytes_read).map_err(|error| failed(error.into()))?;
        if let Some(held) = self.registry.lock().hold_shared(&backing, options, holder) {
            return held;
        }
        let textures = texpool_formats::scan_file(&file, path).map_err(failed)?;
        let contents =
            Contents::new(path, backing, textures, options.texels).map_err(|error| failed(error.into()))?;
        self.registry.lock().add(contents, options, holder, &self.demand)
    }

    fn hold_source(
        &self,
        name: &str,
        source: impl Source + 'static,
        options: LoadOptions,
        holder: Holder,
        scan: impl FnOnce(&dyn Source) -> Result<Textures, texpool_formats::Error>,
    ) -> Result<Held, Error> {
        let (path, backing) = (Path::new(name), Backing::Host(Arc::new(source)));
        let read = || {
            let textures = scan(&*backing.open(path, &self.bytes_read)?)?;
            Ok::<_, texpool_formats::Error>(Contents::new(path, backing, textures, options.texels)?)
        };
        let contents = read().map_err(|error| Error::file(path, "", error))?;
        self.registry.lock().add(contents, options, holder, &self.demand)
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
