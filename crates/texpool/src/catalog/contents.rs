//! What is kept of a loaded file: its headers, and the way back to its bytes.

use std::borrow::Cow;
use std::hash::Hash;
use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use texpool_formats::{Image, Options, Plan, Textures};

use crate::file::{Backing, OpenFile};
use crate::key::Key;
use crate::store::Cooked;
use crate::{Error, Format};

type Spilled = FxHashMap<(u32, Format), Arc<Cooked>>;

pub struct Contents {
    /// For a host's source, the name that it was given.
    pub path: Box<Path>,
    pub backing: Backing,
    pub options: Options,
    /// Those that the options apply to.
    pub images: Box<[Image]>,
    pub refused: Box<[Error]>,
    /// Cooked levels that are not in the cache, by position and format. They go when the file is released.
    spilled: Mutex<Option<Box<Spilled>>>,
}

/// Parts what [`formats`](crate::formats) found in the file at `path` as a pool does: into the images
/// that get handles under `options`, in order, and an error for each of the others.
pub fn sort_textures(path: &Path, textures: Textures, options: &Options) -> (Vec<Image>, Vec<Error>) {
    let (mut images, mut refused) = (Vec::with_capacity(textures.len()), Vec::new());
    for texture in textures {
        match texture.map(|image| (image.plan(options), image)) {
            Ok((Ok(_), image)) => images.push(image),
            Ok((Err(error), image)) => refused.push(Error::file(path, image.name(), error)),
            Err(refusal) => refused.push(Error::file(path, &refusal.name, refusal.error)),
        }
    }
    (images, refused)
}

impl Contents {
    pub fn new(path: &Path, backing: Backing, textures: Textures, options: Options) -> Self {
        let (images, refused) = sort_textures(path, textures, &options);
        Self {
            path: path.into(),
            backing,
            options,
            images: images.into(),
            refused: refused.into(),
            spilled: Mutex::default(),
        }
    }

    pub fn of_file(path: &Path, backing: Backing, file: &OpenFile, options: Options) -> Result<Self, Error> {
        let textures =
            texpool_formats::scan_file(file, path).map_err(|error| Error::file(path, "", error))?;
        // The working folder may change before the file is read again.
        let absolute = std::path::absolute(path).map_err(|error| Error::file(path, "", error))?;
        Ok(Self { path: absolute.into(), ..Self::new(path, backing, textures, options) })
    }

    pub fn name_at(&self, position: u32) -> Cow<'_, str> {
        let image = &self.images[position as usize];
        if image.is_in_dictionary() {
            image.name().into()
        } else {
            self.path.file_stem().unwrap_or_default().to_string_lossy()
        }
    }
}

/// One texture of one file.
#[derive(Clone)]
pub struct Origin {
    pub contents: Arc<Contents>,
    pub position: u32,
}

impl Origin {
    pub fn image(&self) -> &Image {
        &self.contents.images[self.position as usize]
    }

    pub fn options(&self) -> &Options {
        &self.contents.options
    }

    pub fn plan(&self) -> Plan {
        self.image().plan(self.options()).expect("the others were refused")
    }

    /// Its name in the cache, together with `more`, if these very bytes will be known again in another run.
    pub fn key(&self, more: impl Hash) -> Option<Key> {
        let texture = (self.image(), self.options(), more);
        match &self.contents.backing {
            // Read-only images of file systems may agree on all else.
            Backing::File(identity, _) => {
                Some(Key::of((identity, self.contents.path.file_name()?.as_encoded_bytes(), texture)))
            }
            Backing::Host(source) => Some(Key::of((source.identity()?, source.size(), texture))),
        }
    }

    pub fn spilled(&self, format: Format) -> Option<Arc<Cooked>> {
        self.contents.spilled.lock().as_ref()?.get(&(self.position, format)).cloned()
    }

    pub fn keep_spilled(&self, cooked: Arc<Cooked>) {
        self.contents.spilled.lock().get_or_insert_default().insert((self.position, cooked.format()), cooked);
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.contents, &other.contents) && self.position == other.position
    }

    pub fn downgrade(&self) -> WeakOrigin {
        WeakOrigin { contents: Arc::downgrade(&self.contents), position: self.position }
    }

    pub fn error(&self, cause: impl Into<texpool_formats::Error>) -> Error {
        Error::file(&self.contents.path, self.image().name(), cause)
    }
}

/// An [`Origin`] that does not keep its file loaded.
#[derive(Clone)]
pub struct WeakOrigin {
    contents: Weak<Contents>,
    position: u32,
}

impl WeakOrigin {
    pub fn upgrade(&self) -> Option<Origin> {
        Some(Origin { contents: self.contents.upgrade()?, position: self.position })
    }
}

impl PartialEq for WeakOrigin {
    fn eq(&self, other: &Self) -> bool {
        self.contents.ptr_eq(&other.contents) && self.position == other.position
    }
}
