//! RenderWare texture dictionaries.
//!
//! A chunk is `u32 type, u32 payload size, u32 version` and then its payload. A dictionary holds a
//! struct chunk with the count, and then that many texture chunks. Each of those starts with a struct
//! chunk, the raster, whose first word is the platform that decides the rest.

pub mod direct3d;
pub mod ps2;
pub mod xbox;

use std::ops::Range;

use super::{Refusal, Textures};
use crate::encoding::Encoding;
use crate::source::{bytes_at, half_word, name, word};
use crate::{Error, Format, Source};

pub const STRUCT: u32 = 0x01;
pub const EXTENSION: u32 = 0x03;
pub const TEXTURE: u32 = 0x15;
pub const DICTIONARY: u32 = 0x16;
pub const CHUNK_HEADER: u64 = 12;
/// The headers of a texture chunk, of its struct chunk and of a Direct3D raster.
pub const LEAST_TEXTURE_BYTES: u64 = 2 * CHUNK_HEADER + 88;

const PS2: u32 = u32::from_le_bytes(*b"PS2\0");
const GAMECUBE: u32 = 6_u32.swap_bytes();

/// Reads the dictionary in `range`. `head` is as many of its first bytes as are at hand.
pub fn scan(source: &dyn Source, range: Range<u64>, head: &[u8], prefix: &str) -> Result<Textures, Error> {
    walk(source, range, head, prefix, |_, _| {})
}

/// Like [`scan`], and shows `visit` each texture's chunk and where its levels end.
pub fn walk(
    source: &dyn Source,
    range: Range<u64>,
    head: &[u8],
    prefix: &str,
    mut visit: impl FnMut(&Texture, u64),
) -> Result<Textures, Error> {
    let file = File { head, source, start: range.start, end: range.end };
    let start: [u8; 26] = file.bytes(range.start)?;
    if (word(&start, 0), word(&start, 12)) != (DICTIONARY, STRUCT) {
        return Err(Error::Unrecognised);
    }
    let count = half_word(&start, 24);
    let mut offset = range.start + 2 * CHUNK_HEADER + u64::from(word(&start, 16));
    // Where the last raster's levels ended, for exporters that get chunk sizes wrong.
    let mut levels_end = offset;
    let mut textures = Vec::with_capacity(count.min(64) as usize);
    for found in 0..count {
        let texture =
            match file.texture_at(offset).or_else(|error| file.texture_after(levels_end).ok_or(error)) {
                Ok(texture) => texture,
                Err(error) if found == 0 => return Err(error),
                Err(error) => {
                    let error =
                        Error::Malformed(format!("only {found} of {count} textures are there: {error}"));
                    textures.push(Err(Refusal { name: prefix.into(), error }));
                    break;
                }
            };
        (offset, levels_end) = (texture.end(), texture.header_end());
        let (raster, mut names) = (texture.raster(), [String::new(), String::new()]);
        if let 5 | 8 | 9 = texture.platform() {
            names = [name(&raster[8..40]), name(&raster[40..72])];
        }
        let image = match texture.platform() {
            8 | 9 => direct3d::scan(&texture, &file, &mut levels_end),
            5 => xbox::scan(&texture, &file),
            PS2 => ps2::scan(texture.raster_end(), &file, &mut names),
            GAMECUBE => Err(Error::Unsupported("a GameCube raster".into())),
            platform => Err(Error::Unsupported(format!("a raster of platform {platform:#x}"))),
        };
        visit(&texture, levels_end);
        let name = [prefix, &names[0]].concat();
        textures.push(match image {
            Ok(image) => Ok(image.in_dictionary(name, &names[1], [raster[4], raster[5]])),
            Err(error) => Err(Refusal { name, error }),
        });
    }
    Ok(textures)
}

/// Whether the source starts with a dictionary, and goes on past the sector in which that ends.
pub fn is_followed_by_more(source: &dyn Source) -> bool {
    let is_followed = |chunk: [u8; 8]| {
        word(&chunk, 0) == DICTIONARY
            && (CHUNK_HEADER + u64::from(word(&chunk, 4))).next_multiple_of(2048) < source.size()
    };
    bytes_at(source, 0).is_ok_and(is_followed)
}

struct File<'a> {
    head: &'a [u8],
    source: &'a dyn Source,
    start: u64,
    end: u64,
}

impl File<'_> {
    fn bytes<const N: usize>(&self, offset: u64) -> Result<[u8; N], Error> {
        if offset + N as u64 > self.end {
            return Err(Error::CutShort);
        }
        match usize::try_from(offset - self.start).ok().and_then(|at| self.head.get(at..)?.first_chunk()) {
            Some(bytes) => Ok(*bytes),
            None => Ok(bytes_at(self.source, offset)?),
        }
    }

    fn texture_at(&self, offset: u64) -> Result<Texture, Error> {
        let header = self.bytes(offset)?;
        if word(&header, 0) != TEXTURE {
            return Err(Error::Malformed(format!("no texture starts at byte {offset}")));
        }
        Ok(Texture { offset, header })
    }

    /// The texture at `offset`, or after an extension chunk there.
    fn texture_after(&self, offset: u64) -> Option<Texture> {
        let chunk: [u8; 8] = self.bytes(offset).ok()?;
        let skipped =
            if word(&chunk, 0) == EXTENSION { CHUNK_HEADER + u64::from(word(&chunk, 4)) } else { 0 };
        self.texture_at(offset + skipped).ok()
    }
}

#[derive(Clone)]
pub struct Texture {
    pub offset: u64,
    pub header: [u8; LEAST_TEXTURE_BYTES as usize],
}

impl Texture {
    pub fn raster(&self) -> &[u8] {
        &self.header[2 * CHUNK_HEADER as usize..]
    }

    pub fn platform(&self) -> u32 {
        word(self.raster(), 0)
    }

    pub fn end(&self) -> u64 {
        self.offset + CHUNK_HEADER + u64::from(word(&self.header, 4))
    }

    pub fn raster_end(&self) -> u64 {
        self.offset + 2 * CHUNK_HEADER + u64::from(word(&self.header, 16))
    }

    pub fn header_end(&self) -> u64 {
        self.offset + LEAST_TEXTURE_BYTES
    }
}

/// RenderWare's own description of a raster's texels.
#[derive(Clone, Copy)]
struct RasterFormat(u32);

impl RasterFormat {
    /// The colours in the palette of a Direct3D or Xbox raster. PAL4 has room for 32, and a byte for each index.
    fn palette_colours(self) -> Option<u16> {
        [(0x2000, 256), (0x4000, 32)]
            .into_iter()
            .find(|(flag, _)| self.0 & flag != 0)
            .map(|(_, colours)| colours)
    }

    fn encoding(self, depth: u8) -> Result<Encoding, Error> {
        Ok(match self.0 & 0xF00 {
            0x100 => Encoding::A1R5G5B5,
            0x200 => Encoding::R5G6B5,
            0x300 => Encoding::A4R4G4B4,
            0x400 => Encoding::L8,
            0x500 => Encoding::BGRA8,
            0x600 if depth == 24 => Encoding::BGR8,
            0x600 => Encoding::BGRX8,
            0xA00 => Encoding::X1R5G5B5,
            other => return Err(Error::Unsupported(format!("raster format {other:#x}"))),
        })
    }
}

/// DXT2 and DXT4 are premultiplied, and are shown as they are stored.
fn dxt(number: u8) -> Result<Encoding, Error> {
    match number {
        1 => Ok(Encoding::Blocks(Format::Bc1)),
        2 | 3 => Ok(Encoding::Blocks(Format::Bc2)),
        4 | 5 => Ok(Encoding::Blocks(Format::Bc3)),
        _ => Err(Error::Malformed(format!("there is no DXT{number}"))),
    }
}

fn short_level_0(held: u64, needed: u64) -> Error {
    Error::Malformed(format!("level 0 holds {held} bytes, not {needed}"))
}
