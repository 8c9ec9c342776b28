//! What is kept of a loaded file: its headers, and the way back to its bytes.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::Arc;

use texpool_formats::{Image, Options, Plan, Textures};

use crate::Error;
use crate::file::Backing;

pub struct Contents {
    /// For a host's source, the name that it was given.
    pub path: Box<Path>,
    pub backing: Backing,
    pub options: Options,
    /// Those that the options apply to.
    pub images: Box<[Image]>,
    pub refused: Box<[Error]>,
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
    pub fn new(path: &Path, backing: Backing, textures: Textures, options: Options) -> io::Result<Self> {
        let (images, refused) = sort_textures(path, textures, &options);
        // The working folder may change before the file is read again.
        let path = if backing.identity().is_some() { std::path::absolute(path)?.into() } else { path.into() };
        Ok(Self { path, backing, options, images: images.into(), refused: refused.into() })
    }

    pub fn plan(&self, image: &Image) -> Plan {
        image.plan(&self.options).expect("the others were refused")
    }

    pub fn name_of<'a>(&'a self, image: &'a Image) -> Cow<'a, str> {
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

    pub fn plan(&self) -> Plan {
        self.contents.plan(self.image())
    }

    pub fn error(&self, cause: impl Into<texpool_formats::Error>) -> Error {
        Error::file(&self.contents.path, self.image().name(), cause)
    }
}
