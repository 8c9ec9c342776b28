//! Writes a right-sized copy of a file, in the same container.
//!
//! Each container's writer lists the [`Parts`] of the copy, of which most are ranges of the original.

mod chain;
mod dds;
mod img;
mod ktx2;
mod palette;
mod parts;
mod picture;
mod raster;
mod target;
mod txd;

use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use super::{container, device_shape, is_meant_as_textures};
use crate::container::{Container, is_split_archive};
use crate::{Error, Image, Refusal, Shape, Source, directory_of, scan_file, verify};
use parts::{Copier, Parts};
use target::Target;

/// What is to be done to each texture.
#[derive(Clone, Copy, Debug)]
pub struct Shrinking {
    /// A texture is halved until neither side is longer than this.
    pub max_size: u32,
    /// Completes each chain of mips, in containers that hold them.
    pub adds_mips: bool,
    /// Compresses colour in TXD and DDS to BC1, or to BC3 unless it is opaque.
    pub compresses: bool,
    /// New levels are averaged as data and not as colours.
    pub is_linear: bool,
}

/// What became of a file.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Shrunk {
    /// How many textures could be read.
    pub textures: usize,
    /// How many of them differ in the copy.
    pub changed: usize,
    /// How many cannot get the mips or compression that were asked for, in their container or at their size.
    pub passed_over: usize,
    /// The bytes of each one's [`device_shape`] in the original.
    pub device_bytes_before: u64,
    /// The same in the copy.
    pub device_bytes_after: u64,
    /// What was copied as it is although it is broken or too large. A whole file has no name.
    pub refusals: Vec<Refusal>,
    /// The new `.dir` file of a version 1 archive, if the old one no longer fits.
    pub directory: Option<Vec<u8>>,
}

/// What a writer did to textures.
#[derive(Default)]
struct Edits {
    changed: usize,
    device_bytes_gained: i64,
    refusals: Vec<Refusal>,
}

impl Edits {
    fn change(image: &Image, shape: &Shape) -> Self {
        let device_bytes_gained = shape.bytes() as i64 - device_shape(image).bytes() as i64;
        Self { changed: 1, device_bytes_gained, refusals: Vec::new() }
    }

    fn refusal(name: &str, error: Error) -> Self {
        Self { refusals: vec![Refusal { name: name.into(), error }], ..Self::default() }
    }

    fn add(&mut self, other: Self) {
        self.changed += other.changed;
        self.device_bytes_gained += other.device_bytes_gained;
        self.refusals.extend(other.refusals);
    }
}

/// Writes the copy of the file at `path` to `out`, which must be empty. A file with nothing to change, or
/// that holds no textures, is copied byte for byte. After an error, what is in `out` is of no use.
pub fn shrink(
    source: &Arc<dyn Source>,
    path: &Path,
    shrinking: &Shrinking,
    out: &mut (impl Write + Seek),
) -> io::Result<Shrunk> {
    let (mut shrunk, mut images) = (Shrunk::default(), Vec::new());
    match scan_file(&**source, path) {
        Ok(textures) => {
            for texture in textures {
                match texture {
                    Ok(image) => images.push(image),
                    Err(refusal) => shrunk.refusals.push(refusal),
                }
            }
        }
        Err(error) if is_meant_as_textures(&**source, path) => {
            shrunk.refusals.push(Refusal { name: String::new(), error })
        }
        Err(_) => {}
    }

    let (mut copier, whole) = (Copier::new(&**source, out), || Parts::kept(0..source.size()));
    let directory_path = is_split_archive(&**source, path)?.then(|| directory_of(path)).flatten();
    let rewritten = if images.iter().all(|image| !Target::new(image, shrinking).is_change) {
        let verified = images.iter().try_for_each(|image| verify(source.clone(), image));
        verified.map(|()| (whole(), Edits::default()))
    } else if directory_path.is_some() || container(&**source) == Container::Img {
        match img::Archive::open(source, directory_path.as_deref()) {
            Ok(archive) => {
                let (edits, directory) = archive.write(shrinking, &mut copier)?;
                shrunk.directory = directory;
                Ok((Parts::default(), edits))
            }
            Err(error) => Err(error),
        }
    } else {
        rewrite(source, &images[0], shrinking)
    };
    let (parts, edits) = rewritten.unwrap_or_else(|error| (whole(), Edits::refusal("", error)));
    copier.write(&parts)?;

    shrunk.refusals.extend(edits.refusals);
    let before: u64 = images.iter().map(|image| device_shape(image).bytes()).sum();
    Ok(Shrunk {
        textures: images.len(),
        changed: edits.changed,
        passed_over: images.iter().filter(|image| Target::new(image, shrinking).is_passed_over).count(),
        device_bytes_before: before,
        device_bytes_after: before.saturating_add_signed(edits.device_bytes_gained),
        ..shrunk
    })
}

/// Any file but an archive.
fn rewrite(source: &Arc<dyn Source>, first: &Image, shrinking: &Shrinking) -> Result<(Parts, Edits), Error> {
    let write = match container(&**source) {
        Container::Txd => return txd::rewrite(source, 0..source.size(), "", shrinking),
        Container::Dds => dds::rewrite,
        Container::Ktx2 => ktx2::rewrite,
        _ => picture::rewrite,
    };
    let (parts, shape) = write(source, &Target::new(first, shrinking))?;
    Ok((parts, Edits::change(first, &shape)))
}
