//! The containers: for each, a parser of its headers and, where levels are packed, a way to unpack them.

#[cfg(feature = "basis")]
mod basis;
#[cfg(feature = "bitmap")]
mod bitmap;
#[cfg(feature = "dds")]
mod dds;
mod direct3d;
#[cfg(feature = "txd")]
pub(crate) mod img;
#[cfg(feature = "jpeg")]
mod jpeg;
#[cfg(feature = "ktx2")]
mod ktx2;
#[cfg(feature = "png")]
mod png;
mod sequence;
mod storage;
#[cfg(feature = "txd")]
pub(crate) mod txd;

use std::path::{Path, PathBuf};

use crate::{Error, Image, Source};
pub(crate) use storage::Storage;

/// The result of a reader, or an error if its feature is off.
macro_rules! with_feature {
    ($feature:literal, $read:expr) => {
        cfg_select! {
            feature = $feature => { $read }
            _ => { Err(Error::LeftOut($feature)) }
        }
    };
}
use with_feature;

/// A texture in a dictionary or archive that cannot be read, although the others may be.
#[derive(Debug)]
pub struct Refusal {
    /// The texture's name, or empty if not even that could be read.
    pub name: String,
    /// The cause.
    pub error: Error,
}

/// The textures of a file, in order.
pub type Textures = Vec<Result<Image, Refusal>>;

/// Enough for the header of most containers, and for a dictionary's first texture.
const HEAD_BYTES: usize = 160;
const TGA_HEADER: usize = 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Container {
    Txd,
    Img,
    ImgVerf,
    Dds,
    Ktx1,
    Ktx2,
    Png,
    Jpeg,
    Bmp,
    Tga,
    Unknown,
}

impl Container {
    pub fn of(head: &[u8]) -> Self {
        match head {
            // A TGA file with a 22-byte ID starts alike, but has an image type in its third byte.
            [0x16, 0, 0, 0, ..] => Self::Txd,
            [b'V', b'E', b'R', b'2', ..] => Self::Img,
            [b'V', b'E', b'R', b'F', ..] => Self::ImgVerf,
            [b'D', b'D', b'S', b' ', ..] => Self::Dds,
            [0xAB, b'K', b'T', b'X', b' ', b'1', ..] => Self::Ktx1,
            [0xAB, b'K', b'T', b'X', ..] => Self::Ktx2,
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [0xFF, 0xD8, 0xFF, ..] => Self::Jpeg,
            [b'B', b'M', ..] => Self::Bmp,
            // It has no signature, so it comes last.
            _ if head.first_chunk().is_some_and(could_be_tga) => Self::Tga,
            _ => Self::Unknown,
        }
    }
}

fn could_be_tga(head: &[u8; TGA_HEADER]) -> bool {
    let [has_map, kind, map_bits, bits, descriptor] = [1, 2, 7, 16, 17].map(|at| head[at]);
    let is_map_sound = match has_map {
        0 => kind & 3 != 1,
        1 => matches!(map_bits, 15 | 16 | 24 | 32),
        _ => false,
    };
    is_map_sound
        && matches!(kind, 1..=3 | 9..=11)
        && matches!(bits, 8 | 15 | 16 | 24 | 32)
        && descriptor < 0x40
}

/// Lists the textures in a file, reading only headers. The container is known by its first bytes.
pub fn scan(source: &dyn Source) -> Result<Textures, Error> {
    let size = source.size();
    let mut head = [0; HEAD_BYTES];
    let head = &mut head[..size.min(HEAD_BYTES as u64) as usize];
    source.read_exact_at(0, head)?;
    let image: Result<Image, Error> = match Container::of(head) {
        _ if head.is_empty() => Err(Error::Empty),
        Container::Txd => return with_feature!("txd", txd::scan(source, 0..size, head, "")),
        Container::Img => return with_feature!("txd", img::scan(source, None)),
        Container::ImgVerf => Err(Error::Unsupported("the VERF variant of IMG".into())),
        Container::Dds => with_feature!("dds", dds::scan(head, size)),
        Container::Ktx1 => Err(Error::Unsupported("version 1 of KTX".into())),
        Container::Ktx2 => with_feature!("ktx2", ktx2::scan(head, source)),
        Container::Png => with_feature!("png", png::scan(head, size)),
        Container::Jpeg => with_feature!("jpeg", jpeg::scan(source)),
        Container::Bmp => with_feature!("bitmap", bitmap::scan_bmp(head, source)),
        Container::Tga => with_feature!("bitmap", bitmap::scan_tga(head, source)),
        Container::Unknown => Err(Error::Unrecognised),
    };
    Ok(vec![Ok(image?)])
}

/// Lists the textures in a version 1 IMG archive, whose directory is a file of its own.
pub fn scan_split_archive(archive: &dyn Source, directory: &dyn Source) -> Result<Textures, Error> {
    with_feature!("txd", img::scan(archive, Some(directory)))
}

/// Like [`scan`], for the contents of the file at `path`. A version 1 IMG archive has no signature,
/// so it alone is known by its extension, and its `.dir` file is read from beside it.
pub fn scan_file(source: &dyn Source, path: &Path) -> Result<Textures, Error> {
    if is_split_archive(source, path)? {
        with_feature!("txd", scan_beside_directory(source, path))
    } else {
        scan(source)
    }
}

#[cfg(feature = "txd")]
fn scan_beside_directory(source: &dyn Source, path: &Path) -> Result<Textures, Error> {
    if let Some(directory) = directory_of(path) {
        return scan_split_archive(source, &img::read_directory(&directory)?);
    }
    // An archive may well start with a dictionary, which must not pass for all of it.
    match scan(source) {
        Ok(textures) if !txd::is_followed_by_more(source) => Ok(textures),
        _ => Err(Error::Malformed("a version 1 IMG archive needs its .dir file beside it".into())),
    }
}

pub(crate) fn is_split_archive(source: &dyn Source, path: &Path) -> std::io::Result<bool> {
    Ok(has_extension(path, "img")
        && source.size() >= 4
        && !crate::source::bytes_at::<4>(source, 0)?.starts_with(b"VER"))
}

/// The `.dir` file beside an archive.
pub fn directory_of(path: &Path) -> Option<PathBuf> {
    sibling(Some(path).filter(|path| has_extension(path, "img"))?, "dir")
}

/// The archive that a `.dir` file is the directory of.
pub fn archive_of(path: &Path) -> Option<PathBuf> {
    sibling(Some(path).filter(|path| has_extension(path, "dir"))?, "img")
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The file beside `path` with the same stem, in any case.
fn sibling(path: &Path, extension: &str) -> Option<PathBuf> {
    let wanted = path.with_extension(extension);
    if wanted.is_file() {
        return Some(wanted);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut names = folder.read_dir().ok()?.flatten().map(|entry| entry.file_name());
    let name =
        names.find(|name| wanted.file_name().is_some_and(|wanted| name.eq_ignore_ascii_case(wanted)))?;
    Some(path.with_file_name(name)).filter(|found| found.is_file())
}
