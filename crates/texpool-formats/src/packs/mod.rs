//! For tools that work on packs: [`Surveyor`] finds what a texture wastes, and [`shrink()`] writes a
//! right-sized copy of a file. It needs the feature `packs`.

mod shrink;
mod survey;

use std::path::Path;

pub use shrink::{Shrinking, Shrunk, shrink};
pub use survey::{Survey, Surveyor};

use crate::container::{Container, has_extension};
use crate::source::bytes_at;
use crate::{Image, Options, Shape, Source};

const EXTENSIONS: [&str; 10] = ["txd", "img", "dds", "ktx", "ktx2", "png", "jpg", "jpeg", "tga", "bmp"];

/// Whether a file that cannot be scanned is a broken texture file, and not a model or a script.
pub fn is_meant_as_textures(source: &dyn Source, path: &Path) -> bool {
    // Any text may start with "BM".
    !matches!(container(source), Container::Bmp | Container::Tga | Container::Unknown)
        || has_texture_extension(path)
}

/// Whether a file is named as one of textures is.
pub fn has_texture_extension(path: &Path) -> bool {
    EXTENSIONS.iter().any(|extension| has_extension(path, extension))
}

fn container(source: &dyn Source) -> Container {
    Container::of(&bytes_at::<8>(source, 0).unwrap_or_default())
}

/// The stored levels of an image, in the format that a device is offered first.
pub fn device_shape(image: &Image) -> Shape {
    image.plan(&Options::as_stored()).map_or(image.shape, |plan| plan.shape)
}
