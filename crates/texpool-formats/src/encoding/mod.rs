//! Texels as files store them, and the two forms that they are worked on in: *narrow*, which is
//! [`Format::Rgba8`], and *wide*, which is [`Format::Rgba32Float`].

mod blocks;
mod decode;
mod encode;
mod vector;

use crate::{Format, Shape};
pub use blocks::MAX_BLOCK_TEXELS;
pub(crate) use decode::Decoder;
#[cfg(feature = "packs")]
pub(crate) use encode::encode as encode_texel;
pub(crate) use encode::encode_row;

/// How a file stores texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Encoding {
    Blocks(Format),
    Fields(Fields),
    /// So many half floats, or floats.
    Halves(u8),
    Floats(u8),
    SharedExponent,
    /// Unsigned floats of 11, 11 and 10 bits.
    SmallFloats,
    /// A byte that indexes so many RGBA colours, which precede the levels.
    Palette {
        colours: u16,
        has_alpha: bool,
    },
}

/// Channels as runs of bits in a little-endian number. Grey has the same run for each colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fields {
    bytes: u8,
    /// The shift and the length of red, green, blue and alpha.
    runs: [(u8, u8); 4],
}

impl Fields {
    pub const fn new(bytes: u8, masks: [u64; 4]) -> Self {
        const fn run(mask: u64) -> (u8, u8) {
            ((mask.trailing_zeros() % 64) as u8, mask.count_ones() as u8)
        }
        Self { bytes, runs: [run(masks[0]), run(masks[1]), run(masks[2]), run(masks[3])] }
    }

    /// For masks that come from a file.
    pub fn checked(bytes: u8, masks: [u64; 4]) -> Option<Self> {
        let fields = Self::new(bytes, masks);
        let is_sound = |(&(shift, bits), mask): (&(u8, u8), u64)| {
            bits <= 16 && shift + bits <= bytes * 8 && mask == ((1 << bits) - 1) << shift
        };
        (masks != [0; 4] && fields.runs.iter().zip(masks).all(is_sound)).then_some(fields)
    }

    /// Channels of equal size, in the order of `letters`: `R`, `G`, `B`, `A`, `L` for grey and `X` for none.
    pub const fn in_order(letters: &str, bits: u8) -> Self {
        let (letters, mut masks, mut index) = (letters.as_bytes(), [0; 4], 0);
        while index < letters.len() {
            let mask = ((1 << bits) - 1) << (index * bits as usize);
            match letters[index] {
                b'R' => masks[0] = mask,
                b'G' => masks[1] = mask,
                b'B' => masks[2] = mask,
                b'A' => masks[3] = mask,
                b'L' => masks = [mask, mask, mask, masks[3]],
                _ => {}
            }
            index += 1;
        }
        Self::new(letters.len() as u8 * bits / 8, masks)
    }
}

impl Encoding {
    pub const RGBA8: Self = Self::bytes("RGBA");
    pub const BGRA8: Self = Self::bytes("BGRA");
    pub const RGBX8: Self = Self::bytes("RGBX");
    pub const BGRX8: Self = Self::bytes("BGRX");
    pub const RGB8: Self = Self::bytes("RGB");
    pub const BGR8: Self = Self::bytes("BGR");
    pub const L8: Self = Self::bytes("L");
    pub const LA8: Self = Self::bytes("LA");
    pub const A8: Self = Self::bytes("A");
    pub const R5G6B5: Self = Self::Fields(Fields::new(2, [0xF800, 0x7E0, 0x1F, 0]));
    pub const A1R5G5B5: Self = Self::Fields(Fields::new(2, [0x7C00, 0x3E0, 0x1F, 0x8000]));
    pub const X1R5G5B5: Self = Self::Fields(Fields::new(2, [0x7C00, 0x3E0, 0x1F, 0]));
    pub const A4R4G4B4: Self = Self::Fields(Fields::new(2, [0xF00, 0xF0, 0xF, 0xF000]));

    const fn bytes(letters: &str) -> Self {
        Self::Fields(Fields::in_order(letters, 8))
    }

    /// The nearest format that loses nothing. The 16-bit colour formats are not among them, as few
    /// devices take those and mips made in them would band.
    pub fn format(self) -> Format {
        use Format::*;
        if let Self::Blocks(format) = self {
            return format;
        }
        let exact = [R8, Rg8, R16, Rg16, A2B10G10R10, R16Float, Rg16Float, R32Float, Rg32Float, E5B9G9R9];
        exact.into_iter().find(|format| format.encoding() == self).unwrap_or(match self {
            Self::Floats(_) => Rgba32Float,
            Self::Halves(_) | Self::SmallFloats => Rgba16Float,
            _ if self.is_wide() => Rgba16,
            _ => Rgba8,
        })
    }

    pub fn is_wide(self) -> bool {
        match self {
            Self::Blocks(format) => matches!(format, Format::Bc6h { .. }),
            Self::Fields(fields) => fields.runs.iter().any(|&(_, bits)| bits > 8),
            Self::Palette { .. } => false,
            _ => true,
        }
    }

    pub fn has_alpha(self) -> bool {
        match self {
            Self::Fields(fields) => fields.runs[3].1 > 0,
            Self::Palette { has_alpha, .. } => has_alpha,
            _ => true,
        }
    }

    #[inline]
    pub fn block_bytes(self) -> usize {
        match self {
            Self::Blocks(Format::Bc1 | Format::Bc4 | Format::Etc2Rgb | Format::Etc2RgbA1) => 8,
            Self::Blocks(_) => 16,
            Self::Fields(fields) => fields.bytes.into(),
            Self::Halves(channels) => 2 * usize::from(channels),
            Self::Floats(channels) => 4 * usize::from(channels),
            Self::SharedExponent | Self::SmallFloats => 4,
            Self::Palette { .. } => 1,
        }
    }

    #[inline]
    pub fn block_size(self) -> (u32, u32) {
        if let Self::Blocks(format) = self { format.block_size() } else { (1, 1) }
    }

    /// Bytes in one tight row of blocks of a level.
    #[inline]
    pub fn row_bytes(self, shape: &Shape, level: u32) -> usize {
        shape.level_size(level).0.div_ceil(self.block_size().0) as usize * self.block_bytes()
    }

    /// Rows of blocks in a level.
    #[inline]
    pub fn rows(self, shape: &Shape, level: u32) -> u32 {
        shape.level_size(level).1.div_ceil(self.block_size().1)
    }

    /// Bytes in one tight layer of a level.
    #[inline]
    pub fn level_bytes(self, shape: &Shape, level: u32) -> u64 {
        self.row_bytes(shape, level) as u64 * u64::from(self.rows(shape, level))
    }

    /// A name for people, with packed channels from the low bits up, as in `B5G6R5`.
    pub fn name(self) -> String {
        match self {
            Self::Blocks(Format::Astc(width, height)) => format!("ASTC{width}x{height}"),
            Self::Blocks(Format::Bc6h { .. }) => "BC6H".into(),
            Self::Blocks(format) => format!("{format:?}").to_uppercase(),
            Self::Halves(channels) => format!("{}16F", &"RGBA"[..channels.into()]),
            Self::Floats(channels) => format!("{}32F", &"RGBA"[..channels.into()]),
            Self::SharedExponent => "RGB9E5".into(),
            Self::SmallFloats => "RG11B10F".into(),
            Self::Palette { colours, .. } => if colours == 256 { "PAL8" } else { "PAL4" }.into(),
            Self::Fields(Fields { runs, .. }) => {
                let letters = if runs[0] == runs[1] { "L  A" } else { "RGBA" };
                let channels = runs
                    .into_iter()
                    .zip(letters.chars())
                    .filter(|&((_, bits), letter)| bits > 0 && letter != ' ');
                // From the lowest bit, without a sort that the C library would have to carry.
                let at = |bit: u8| channels.clone().filter(move |&((shift, _), _)| shift == bit);
                (0..64).flat_map(at).map(|((_, bits), letter)| format!("{letter}{bits}")).collect()
            }
        }
    }
}

/// The form in which texels of a format are worked on.
pub(crate) fn working_format(is_wide: bool) -> Format {
    if is_wide { Format::Rgba32Float } else { Format::Rgba8 }
}

#[inline]
pub(crate) fn from_wide(texel: [u8; 16]) -> [f32; 4] {
    std::array::from_fn(|channel| f32::from_le_bytes(texel.as_chunks().0[channel]))
}

#[inline]
pub(crate) fn to_wide(texel: [f32; 4]) -> [u8; 16] {
    let bytes = texel.map(f32::to_le_bytes);
    std::array::from_fn(|index| bytes[index / 4][index % 4])
}

#[inline]
pub(crate) fn narrow(texel: [f32; 4]) -> [u8; 4] {
    texel.map(|value| (value * 255.0 + 0.5) as u8)
}

#[inline]
pub(crate) fn widen(texel: [u8; 4]) -> [f32; 4] {
    texel.map(|value| f32::from(value) / 255.0)
}

/// Decodes the block that `block` starts with into RGBA texels, row by row, clamping floats to
/// between 0 and 1. An uncompressed block is one texel.
///
/// # Panics
/// If `block` or `texels` is shorter than a block. [`MAX_BLOCK_TEXELS`] is always enough.
#[inline]
pub fn decode_block(format: Format, block: &[u8], texels: &mut [[u8; 4]]) {
    let (width, height) = format.block_size();
    let out = texels[..(width * height) as usize].as_flattened_mut();
    match format {
        Format::Rgba8 => out.copy_from_slice(&block[..4]),
        _ if format.is_compressed() && !format.is_wide() => {
            blocks::decode(format, block, out, width as usize * 4)
        }
        _ => Decoder::new(format.encoding()).decode_row(block, width, out, false),
    }
}

/// Decodes one tightly packed layer of a level as [`decode_block`] does.
///
/// # Panics
/// If `bytes` is shorter than that.
pub fn to_rgba8(shape: &Shape, level: u32, bytes: &[u8]) -> Result<Vec<u8>, crate::Error> {
    let ((width, height), decoder) = (shape.level_size(level), Decoder::new(shape.format.encoding()));
    let mut rgba = zeroed(u64::from(width) * u64::from(height) * 4)?;
    let rows = bytes[..shape.level_bytes(level) as usize].chunks(shape.row_bytes(level));
    for (row, out) in rows.zip(rgba.chunks_mut((width * shape.format.block_size().1) as usize * 4)) {
        decoder.decode_row(row, width, out, false);
    }
    Ok(rgba)
}

/// Fails where `vec!` would abort.
pub(crate) fn zeroed(bytes: u64) -> std::io::Result<Vec<u8>> {
    let (mut vector, length) = (Vec::new(), usize::try_from(bytes).unwrap_or(usize::MAX));
    vector.try_reserve_exact(length)?;
    vector.resize(length, 0);
    Ok(vector)
}
