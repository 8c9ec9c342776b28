//! KTX2 files.

use std::io::{self, Read};
use std::ops::Range;

use ktx2::{Header, KeyValueDataIterator, LevelIndex};

#[cfg(feature = "basis")]
use super::basis::Codec;
use super::{Storage, with_feature};
use crate::encoding::{Encoding, Fields};
use crate::format::ASTC_BLOCKS;
use crate::image::Arrangement;
use crate::layout::Layout;
use crate::source::{Stream, bytes_at};
use crate::{ColourSpace, Error, Format, Image, Shape, Source};

/// Keys are sorted, so the two that matter come early.
const MAX_KEY_BYTES: u32 = 64 << 10;
const FLAG_PREMULTIPLIED: u8 = 1;
const MODEL_ETC1S: u8 = 163;
const MODEL_UASTC: u8 = 166;
const TRANSFER_SRGB: u8 = 2;

#[derive(Clone, Copy, Debug, Hash)]
pub enum Scheme {
    Zstd,
    Zlib,
}

impl Scheme {
    pub fn numbered(number: u32) -> Option<Self> {
        match number {
            2 => Some(Self::Zstd),
            3 => Some(Self::Zlib),
            _ => None,
        }
    }

    pub fn inflate(self, source: &dyn Source, range: &Range<u64>, out: &mut [u8]) -> Result<(), Error> {
        let stream = Stream::buffered(source, range.start, 64 << 10).take(range.end - range.start);
        let read = match self {
            Self::Zstd => inflate_zstd(stream, out),
            Self::Zlib => flate2::bufread::ZlibDecoder::new(stream).read_exact(out),
        };
        read.map_err(|error| Error::bad(&format!("{self:?} data"), error))
    }
}

fn inflate_zstd(mut stream: impl Read, mut out: &mut [u8]) -> io::Result<()> {
    while !out.is_empty() {
        let mut frame = ruzstd::decoding::StreamingDecoder::new(&mut stream).map_err(io::Error::other)?;
        io::copy(&mut frame, &mut out)?;
        let stored = frame.decoder.get_checksum_from_data();
        if stored.is_some() && stored != frame.decoder.get_calculated_checksum() {
            return Err(io::Error::other("its checksum is wrong"));
        }
    }
    Ok(())
}

pub fn scan(head: &[u8], source: &dyn Source) -> Result<Image, Error> {
    let header = Header::from_bytes(head.first_chunk().ok_or(Error::CutShort)?)
        .map_err(|error| Error::bad("KTX2 header", error))?;
    if header.pixel_depth > 0 {
        return Err(Error::Unsupported("a volume texture".into()));
    }
    let descriptor: [u8; 16] = bytes_at(source, header.index.dfd_byte_offset.into())?;
    let (vulkan_format, scheme) = (
        header.format.map_or(0, |format| format.value()),
        header.supercompression_scheme.map_or(0, |scheme| scheme.value()),
    );
    let basis = match (vulkan_format, descriptor[12]) {
        (0, MODEL_ETC1S | MODEL_UASTC) => Some(with_feature!("basis", basis_storage(&descriptor, scheme))?),
        (0, model) => return Err(Error::Unsupported(format!("KTX2 colour model {model}"))),
        _ => None,
    };
    let encoding = match basis {
        Some((_, encoding)) => encoding,
        None => encoding(vulkan_format)
            .ok_or_else(|| Error::Unsupported(format!("Vulkan format {vulkan_format}")))?,
    };
    let flat = Shape::checked(header.pixel_width, header.pixel_height.max(1), encoding.format())?;
    let shape = match (header.face_count, header.layer_count) {
        (1, 0) => flat,
        (1, layers) => flat.into_array(layers)?,
        (6, 0 | 1) => flat.into_cube()?,
        (6, _) => return Err(Error::Unsupported("an array of cubes".into())),
        (faces, _) => return Err(Error::Malformed(format!("it has {faces} faces"))),
    };

    let mut index = vec![[0; LevelIndex::LENGTH]; header.level_count.clamp(1, shape.levels) as usize];
    source.read_exact_at(Header::LENGTH as u64, index.as_flattened_mut())?;
    let mut ranges = Vec::new();
    for (level, entry) in (0..).zip(index.iter().map(LevelIndex::from_bytes)) {
        let needed = encoding.level_bytes(&shape, level) * u64::from(shape.layers);
        let held = if scheme == 0 { entry.byte_length } else { entry.uncompressed_byte_length };
        // The smallest level comes first in the file, so a cut always reaches level 0.
        let end = entry
            .byte_offset
            .checked_add(entry.byte_length)
            .filter(|&end| end <= source.size())
            .ok_or(Error::CutShort)?;
        if scheme != 1 && (held < needed || scheme != 0 && held != needed) {
            return Err(Error::Malformed(format!("level {level} holds {held} bytes, not {needed}")));
        }
        ranges.push(entry.byte_offset..end);
    }
    let levels = ranges.len() as u32;
    let storage = match (basis, Scheme::numbered(scheme)) {
        (Some((storage, _)), _) => storage,
        (None, Some(scheme)) => Storage::Squeezed(scheme, ranges.into()),
        _ if scheme == 0 => Storage::Plain(Layout::ByLevel(ranges.iter().map(|range| range.start).collect())),
        _ => return Err(unsupported_scheme(scheme)),
    };

    let colour_space = if descriptor[14] == TRANSFER_SRGB { ColourSpace::Srgb } else { ColourSpace::Linear };
    let mut image = Image::new(shape, levels, encoding, storage).in_colour_space(colour_space);
    image.arrangement = arrangement(&header, source)?;
    if let 131 | 132 = vulkan_format {
        // BC1 without alpha: devices have only the kind whose black is transparent.
        image.arrangement.swizzle = image.arrangement.swizzle.map(|from| if from == 3 { 5 } else { from });
    }
    Ok(image.premultiplied(descriptor[15] & FLAG_PREMULTIPLIED != 0))
}

#[cfg(feature = "basis")]
fn basis_storage(descriptor: &[u8; 16], scheme: u32) -> Result<(Storage, Encoding), Error> {
    let codec = match (descriptor[12], scheme) {
        // A second sample, of 16 bytes after a block of 24, is the alpha slice.
        (MODEL_ETC1S, 1) => Codec::Etc1s { has_alpha: crate::source::half_word(descriptor, 10) > 40 },
        (MODEL_UASTC, 0 | 2) => Codec::Uastc,
        _ => return Err(unsupported_scheme(scheme)),
    };
    Ok((Storage::Basis(codec), codec.formats()[0].encoding()))
}

fn unsupported_scheme(scheme: u32) -> Error {
    Error::Unsupported(format!("KTX2 supercompression scheme {scheme} with this format"))
}

fn arrangement(header: &Header, source: &dyn Source) -> Result<Arrangement, Error> {
    let mut keys =
        vec![0; u64::from(header.index.kvd_byte_length.min(MAX_KEY_BYTES)).min(source.size()) as usize];
    source.read_exact_at(header.index.kvd_byte_offset.into(), &mut keys)?;
    let mut arrangement = Arrangement::NONE;
    for (key, value) in KeyValueDataIterator::new(&keys) {
        if key == "KTXorientation" {
            (arrangement.is_right_to_left, arrangement.is_bottom_up) =
                (value.first() == Some(&b'l'), value.get(1) == Some(&b'u'));
        } else if key == "KTXswizzle" {
            for (index, from) in arrangement.swizzle.iter_mut().enumerate() {
                let known = b"rgba01".iter().position(|letter| value.get(index) == Some(letter));
                *from = known.ok_or_else(|| Error::bad("KTXswizzle", value.escape_ascii()))? as u8;
            }
        }
    }
    Ok(arrangement)
}

/// By `VkFormat`. The sRGB variants are told apart by the data format descriptor.
fn encoding(vulkan_format: u32) -> Option<Encoding> {
    use Format::*;
    let short = |masks| Some(Encoding::Fields(Fields::new(2, masks)));
    let format = match vulkan_format {
        2 => return short([0xF000, 0xF00, 0xF0, 0xF]),
        3 => return short([0xF0, 0xF00, 0xF000, 0xF]),
        4 => R5G6B5,
        5 => return short([0x1F, 0x7E0, 0xF800, 0]),
        6 => return short([0xF800, 0x7C0, 0x3E, 1]),
        7 => return short([0x3E, 0x7C0, 0xF800, 1]),
        8 => A1R5G5B5,
        9 | 15 => R8,
        16 | 22 => Rg8,
        23 | 29 => return Some(Encoding::RGB8),
        30 | 36 => return Some(Encoding::BGR8),
        37 | 43 | 51 | 57 => Rgba8,
        44 | 50 => return Some(Encoding::BGRA8),
        58 => return Some(Encoding::Fields(Fields::new(4, [0x3FF << 20, 0x3FF << 10, 0x3FF, 3 << 30]))),
        64 => A2B10G10R10,
        70 => R16,
        76 => R16Float,
        77 => Rg16,
        83 => Rg16Float,
        84 => return Some(Encoding::Fields(Fields::in_order("RGB", 16))),
        90 => return Some(Encoding::Halves(3)),
        91 => Rgba16,
        97 => Rgba16Float,
        100 => R32Float,
        103 => Rg32Float,
        106 => return Some(Encoding::Floats(3)),
        109 => Rgba32Float,
        122 => return Some(Encoding::SmallFloats),
        123 => E5B9G9R9,
        131..=134 => Bc1,
        135 | 136 => Bc2,
        137 | 138 => Bc3,
        139 => Bc4,
        141 => Bc5,
        143 | 144 => Bc6h { signed: vulkan_format == 144 },
        145 | 146 => Bc7,
        147 | 148 => Etc2Rgb,
        149 | 150 => Etc2RgbA1,
        151 | 152 => Etc2Rgba,
        157..=184 => {
            let (width, height) = ASTC_BLOCKS[(vulkan_format as usize - 157) / 2];
            Astc(width, height)
        }
        1_000_340_000 => A4R4G4B4,
        1_000_340_001 => return short([0xF, 0xF0, 0xF00, 0xF000]),
        1_000_470_000 => return short([0x1F, 0x3E0, 0x7C00, 0x8000]),
        1_000_470_001 => return Some(Encoding::A8),
        _ => return None,
    };
    Some(format.encoding())
}
