//! RenderWare texture dictionaries with Direct3D 8 and 9 rasters.
//!
//! A chunk is `u32 type, u32 payload size, u32 version` and then its payload. A dictionary holds a
//! struct chunk with the count, and then that many texture chunks. Each of those holds a struct
//! chunk, the raster, and an extension chunk.

use super::Refusal;
use crate::convert::Encoding;
use crate::image::{Layout, Levels, Span, Storage};
use crate::{Error, Format, Image, ReadAt, Shape};

const STRUCT: u32 = 0x01;
const EXTENSION: u32 = 0x03;
const TEXTURE: u32 = 0x15;
const CHUNK_HEADER: u64 = 12;
const RASTER_HEADER: usize = 88;
/// Each level follows a `u32` with its size.
const LEVEL_PREFIX: u64 = 4;

pub fn scan(head: &[u8], source: &dyn ReadAt) -> Result<Vec<Result<Image, Refusal>>, Error> {
    let file = File { head, source };
    let start: [u8; 26] = file.bytes(0)?;
    if word(&start, 12) != STRUCT {
        return Err(Error::Unrecognised);
    }
    let count = half_word(&start, 24);
    let mut offset = 2 * CHUNK_HEADER + u64::from(word(&start, 16));
    // Where the last raster's levels ended, for exporters that get chunk sizes wrong.
    let mut levels_end = offset;
    let mut textures = Vec::new();
    for found in 0..count {
        let texture =
            match file.texture_at(offset).or_else(|error| file.texture_after(levels_end).ok_or(error)) {
                Ok(texture) => texture,
                Err(error) if found == 0 => return Err(error),
                Err(error) => {
                    let error =
                        Error::Malformed(format!("only {found} of {count} textures are there: {error}"));
                    textures.push(Err(Refusal { name: String::new(), error }));
                    break;
                }
            };
        offset = texture.end();
        levels_end = texture.levels_start();
        let name = texture.name();
        textures.push(texture.image(&name, &file, &mut levels_end).map_err(|error| Refusal { name, error }));
    }
    Ok(textures)
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| bytes[at + index]))
}

fn half_word(bytes: &[u8], at: usize) -> u32 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]]).into()
}

struct File<'a> {
    head: &'a [u8],
    source: &'a dyn ReadAt,
}

impl File<'_> {
    fn bytes<const N: usize>(&self, offset: u64) -> Result<[u8; N], Error> {
        if let Some(bytes) = usize::try_from(offset).ok().and_then(|at| self.head.get(at..)?.first_chunk()) {
            return Ok(*bytes);
        }
        let mut bytes = [0; N];
        self.source.read_exact_at(offset, &mut bytes)?;
        Ok(bytes)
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

/// The headers of a texture chunk, of its struct chunk and of the raster.
struct Texture {
    offset: u64,
    header: [u8; 2 * CHUNK_HEADER as usize + RASTER_HEADER],
}

impl Texture {
    fn raster(&self) -> &[u8] {
        &self.header[2 * CHUNK_HEADER as usize..]
    }

    fn platform(&self) -> u32 {
        word(self.raster(), 0)
    }

    fn end(&self) -> u64 {
        self.offset + CHUNK_HEADER + u64::from(word(&self.header, 4))
    }

    fn raster_end(&self) -> u64 {
        self.offset + 2 * CHUNK_HEADER + u64::from(word(&self.header, 16))
    }

    fn levels_start(&self) -> u64 {
        self.offset + self.header.len() as u64
    }

    fn name(&self) -> String {
        let field = match self.platform() {
            5 | 8 | 9 => &self.raster()[8..40],
            PS2 => &self.raster()[20..52],
            _ => &[],
        };
        field.iter().take_while(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect()
    }

    fn image(&self, name: &str, file: &File, levels_end: &mut u64) -> Result<Image, Error> {
        let raster = self.raster();
        let encoding = encoding(raster)?;
        let mut shape = Shape::checked(half_word(raster, 80), half_word(raster, 82), encoding.format())?;
        if self.platform() == 9 && raster[87] & CUBE != 0 {
            shape = shape.into_cube()?;
        }
        let declared = u32::from(raster[85]).clamp(1, u32::BITS);

        // Nearly every raster is exactly as long as its levels should be, which saves reading their sizes.
        let layer_bytes: u64 =
            (0..declared).map(|level| LEVEL_PREFIX + encoding.level_bytes(&shape, level)).sum();
        let regular_end = self.levels_start() + layer_bytes * u64::from(shape.layers);
        let (layout, stored) = if regular_end == self.raster_end() && regular_end <= file.source.size() {
            *levels_end = regular_end;
            let start = self.levels_start() + LEVEL_PREFIX;
            (Layout::Regular { start, levels: declared as u8, gap: LEVEL_PREFIX as u8 }, declared)
        } else {
            self.list_levels(file, encoding, &shape, declared, levels_end)?
        };
        Ok(Image::new(name, shape, stored, Storage::Levels(Levels { encoding, layout })))
    }

    /// Walks the levels by their own sizes, and counts the leading ones that are whole in every layer.
    fn list_levels(
        &self,
        file: &File,
        encoding: Encoding,
        shape: &Shape,
        declared: u32,
        offset: &mut u64,
    ) -> Result<(Layout, u32), Error> {
        let top_bytes = encoding.level_bytes(shape, 0);
        let mut limit = file.source.size();
        // A raster too small even for its first level has a wrong size, so only the file's end counts.
        if self.raster_end() >= *offset + LEVEL_PREFIX + top_bytes {
            limit = limit.min(self.raster_end());
        }
        let mut spans = Vec::new();
        let mut stored = declared;
        for level in (0..shape.layers).flat_map(|_| 0..declared) {
            let size =
                if *offset + LEVEL_PREFIX <= limit { word(&file.bytes::<4>(*offset)?, 0).into() } else { 0 };
            let start = *offset + LEVEL_PREFIX;
            let tight = encoding.row_bytes(shape.level_size(level).0);
            let padded = tight.next_multiple_of(4);
            let rows = u64::from(shape.rows(level));
            let pitch = if size == padded as u64 * rows { padded } else { tight };
            let needed = pitch as u64 * rows;
            if size < needed || start + needed > limit {
                if level == 0 && start + needed > limit {
                    return Err(Error::CutShort);
                } else if level == 0 {
                    return Err(Error::Malformed(format!("level 0 holds {size} bytes, not {top_bytes}")));
                }
                stored = stored.min(level);
            }
            spans.push(Span { offset: start, pitch });
            *offset = start + size;
        }
        Ok((Layout::Listed(spans.into()), stored))
    }
}

const PS2: u32 = u32::from_le_bytes(*b"PS2\0");
const GAMECUBE: u32 = 6_u32.swap_bytes();
const CUBE: u8 = 2;
const PALETTE: u32 = 0x6000;

fn encoding(raster: &[u8]) -> Result<Encoding, Error> {
    let unsupported = |what: &str| Err(Error::Unsupported(what.into()));
    let (raster_format, d3d_format, depth) = (word(raster, 72), word(raster, 76), raster[84]);
    // DXT rasters also claim a 16-bit raster format, so DXT is tested for first.
    let (dxt, d3d_format) = match (word(raster, 0), d3d_format.to_le_bytes()) {
        (8, _) => (raster[87], 0),
        (9, [b'D', b'X', b'T', digit @ b'1'..=b'5']) => (digit - b'0', 0),
        (9, _) => (0, d3d_format),
        (5, _) => return unsupported("an Xbox raster"),
        (PS2, _) => return unsupported("a PS2 raster"),
        (GAMECUBE, _) => return unsupported("a GameCube raster"),
        (platform, _) => return unsupported(&format!("a raster of platform {platform:#x}")),
    };
    Ok(match (dxt, d3d_format, raster_format & 0xF00) {
        (1, ..) => Encoding::Native(Format::Bc1),
        (2 | 3, ..) => Encoding::Native(Format::Bc2),
        (4 | 5, ..) => Encoding::Native(Format::Bc3),
        (6.., ..) => return Err(Error::Malformed(format!("there is no DXT{dxt}"))),
        _ if raster_format & PALETTE != 0 => return unsupported("a palettised raster"),
        (_, 20, _) | (_, 0, 0x600) if depth == 24 => Encoding::Bgr8,
        (_, 21, _) | (_, 0, 0x500) => Encoding::Bgra8,
        (_, 20 | 22, _) | (_, 0, 0x600) => Encoding::Bgrx8,
        (_, 32, _) => Encoding::Native(Format::Rgba8),
        (_, 33, _) => Encoding::Rgbx8,
        (_, 0, other) => return unsupported(&format!("{depth}-bit raster format {other:#x}")),
        (_, other, _) => return unsupported(&format!("{depth}-bit Direct3D format {other}")),
    })
}
