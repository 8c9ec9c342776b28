//! The half of a pool that any thread may use.

mod demand;
mod registry;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::{Mutex, MutexGuard};

use crate::file::{OpenFile, Source};
use crate::{ColourSpace, Detail, Dictionary, Error, Handle, Shape};
pub(crate) use demand::Collector;
use demand::Demand;
pub(crate) use registry::{Contents, News, Origin};
use registry::{Holder, Registry};

/// The most textures that one pool holds at a time.
pub const MAX_TEXTURES: usize = 1 << 22;

/// How a file is loaded. The same file with other options is another texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadOptions {
    /// What the texels mean. Default: sRGB colours.
    pub colour_space: ColourSpace,
    /// Gives new handles, with their own memory, even if the file is loaded already. Default: false.
    pub private: bool,
}

impl LoadOptions {
    /// These options, for data such as normals rather than colours.
    pub fn linear(self) -> Self {
        Self { colour_space: ColourSpace::Linear, ..self }
    }

    /// These options, for a copy that is shared with no other load.
    pub fn private(self) -> Self {
        Self { private: true, ..self }
    }
}

/// What a texture's header says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureInfo {
    /// Its handle.
    pub handle: Handle,
    /// Its name in a dictionary, or else its file's name without the extension.
    pub name: String,
    /// Its file.
    pub path: PathBuf,
    /// Its shape at full detail.
    pub shape: Shape,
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
        let path = path.as_ref();
        let has_one_texture = |contents: &Contents| match (contents.images.len(), &*contents.refused) {
            (1, []) => Ok(()),
            (0, [error]) => Err(error.clone()),
            (sound, refused) => Err(Error::NotOneTexture { path: path.into(), count: sound + refused.len() }),
        };
        let (mut registry, dictionary) = self.find_or_add(path, options, has_one_texture)?;
        Ok(registry.hold(dictionary, Holder::Load).handles[0])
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
        let (mut registry, dictionary) = self.find_or_add(path.as_ref(), options, |_| Ok(()))?;
        registry.hold(dictionary, Holder::Open);
        Ok(dictionary)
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
            contents.images.iter().position(|image| name_of(image, contents).eq_ignore_ascii_case(name))?;
        Some(file.handles[position])
    }

    /// Why each texture that was left out of a dictionary cannot be read.
    pub fn refused(&self, dictionary: Dictionary) -> Vec<Error> {
        self.registry.lock().file(dictionary).map_or_else(Vec::new, |file| file.contents.refused.to_vec())
    }

    /// What a texture's header says, or `None` for a stale handle.
    pub fn info(&self, handle: Handle) -> Option<TextureInfo> {
        let (_, origin) = self.registry.lock().locate(handle)?;
        let name = name_of(origin.image(), &origin.contents).into_owned();
        Some(TextureInfo {
            handle,
            name,
            path: origin.contents.source.path.clone(),
            shape: origin.image().shape(),
        })
    }

    /// Records that a texture is in use this frame, as [`Pool::select`](crate::Pool::select) does,
    /// without giving its view.
    #[inline]
    pub fn request(&self, handle: Handle, detail: Detail) {
        self.demand.ask(handle, detail);
    }

    /// Returns the registry still locked, so that no other thread can release the file before it is held.
    fn find_or_add(
        &self,
        path: &Path,
        options: LoadOptions,
        check: impl Fn(&Contents) -> Result<(), Error>,
    ) -> Result<(MutexGuard<'_, Registry>, Dictionary), Error> {
        let _span = tracing::debug_span!("texpool::load", ?path).entered();
        let (source, file) =
            Source::find(path, &self.bytes_read).map_err(|error| Error::file(path, "", error))?;
        let identity = source.identity.clone();
        let mut registry = self.registry.lock();
        if registry.find_shared(&identity, options).is_none() {
            let contents = MutexGuard::unlocked(&mut registry, || read_headers(path, source, file, options))?;
            check(&contents)?;
            // Another thread may have loaded it meanwhile.
            if registry.find_shared(&identity, options).is_none() {
                let dictionary = registry.add(contents, options, &self.demand)?;
                return Ok((registry, dictionary));
            }
        }
        let dictionary = registry.find_shared(&identity, options).expect("it was found under this lock");
        check(&registry.file(dictionary).expect("shared files are loaded").contents)?;
        Ok((registry, dictionary))
    }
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

fn read_headers(
    path: &Path,
    source: Source,
    file: OpenFile,
    options: LoadOptions,
) -> Result<Contents, Error> {
    let (mut images, mut refused) = (Vec::new(), Vec::new());
    for texture in texpool_formats::scan(&file).map_err(|error| Error::file(path, "", error))? {
        match texture {
            Ok(image) => images.push(image),
            Err(refusal) => refused.push(Error::file(path, &refusal.name, refusal.error)),
        }
    }
    images.iter_mut().for_each(|image| image.set_colour_space(options.colour_space));
    Ok(Contents { source, images: images.into(), refused: refused.into() })
}

fn name_of<'a>(image: &'a texpool_formats::Image, contents: &'a Contents) -> std::borrow::Cow<'a, str> {
    match image.name() {
        "" => contents.source.path.file_stem().unwrap_or_default().to_string_lossy(),
        name => name.into(),
    }
}
