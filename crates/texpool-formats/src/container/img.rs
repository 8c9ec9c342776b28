//! IMG archives, whose TXD entries are read in place.
//!
//! A directory entry is `u32 offset`, the size, and `name[24]`, with offset and size in sectors.
//! Version 1 has a `u32` size and a directory file. Version 2 starts with `VER2`, a count and the
//! directory, and has two `u16` sizes, of which the first that is not zero counts.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use memmap2::MmapMut;

use super::{HEAD_BYTES, Refusal, Textures, txd};
use crate::source::{bytes_at, half_word, name, read_range, word};
use crate::{Error, Source};

pub const SECTOR: u64 = 2048;
pub const ENTRY_BYTES: usize = 32;
/// Two million entries.
const MAX_DIRECTORY_BYTES: u64 = 64 << 20;

pub fn read_directory(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_DIRECTORY_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The bytes of all entries.
pub fn directory(archive: &dyn Source, directory_file: Option<&dyn Source>) -> Result<MmapMut, Error> {
    let (holder, start, length) = match directory_file {
        Some(file) => (file, 0, file.size()),
        None => (archive, 8, u64::from(word(&bytes_at::<8>(archive, 0)?, 4)) * ENTRY_BYTES as u64),
    };
    if length > MAX_DIRECTORY_BYTES {
        return Err(Error::PastLimit {
            found: length,
            limit: MAX_DIRECTORY_BYTES,
            unit: "bytes of directory",
        });
    }
    Ok(read_range(holder, start, length)?)
}

/// Where an entry says that its bytes lie.
pub fn place(entry: &[u8; ENTRY_BYTES], is_split: bool) -> Range<u64> {
    let sectors = if is_split {
        word(entry, 4)
    } else {
        [4, 6].map(|at| half_word(entry, at)).into_iter().find(|&size| size > 0).unwrap_or(0)
    };
    let start = u64::from(word(entry, 0)) * SECTOR;
    start..start + u64::from(sectors) * SECTOR
}

/// What the names of an entry's textures start with, if it is a dictionary.
pub fn texture_prefix(entry: &[u8; ENTRY_BYTES]) -> Option<String> {
    let name = name(&entry[8..]);
    name.to_ascii_lowercase().ends_with(".txd").then(|| name + "/")
}

pub fn scan(archive: &dyn Source, directory_file: Option<&dyn Source>) -> Result<Textures, Error> {
    let directory = directory(archive, directory_file)?;
    let (mut textures, mut overruns) = (Vec::new(), 0);
    for entry in directory.as_chunks().0 {
        let Range { start, end } = place(entry, directory_file.is_some());
        overruns += usize::from(end > archive.size().next_multiple_of(SECTOR));
        let Some(prefix) = texture_prefix(entry) else { continue };
        let found = scan_entry(archive, start..end.min(archive.size()), &prefix);
        textures.extend(found.unwrap_or_else(|error| vec![Err(Refusal { name: prefix, error })]));
        // Entries may share their bytes, so a small archive could list textures without end.
        if textures.len() as u64 > archive.size() / txd::LEAST_TEXTURE_BYTES + directory.len() as u64 {
            return Err(Error::Malformed("its entries overlap".into()));
        }
    }
    if textures.is_empty() && overruns > 0 {
        return Err(Error::Malformed(format!("{overruns} of its entries lie past its end")));
    }
    Ok(textures)
}

fn scan_entry(archive: &dyn Source, range: Range<u64>, prefix: &str) -> Result<Textures, Error> {
    if range.is_empty() {
        return Err(if range.start > archive.size() { Error::CutShort } else { Error::Empty });
    }
    let head = &mut [0; HEAD_BYTES][..(range.end - range.start).min(HEAD_BYTES as u64) as usize];
    archive.read_exact_at(range.start, head)?;
    txd::scan(archive, range, head, prefix)
}
