use crate::encoding::{Encoding, Fields};

/// In Vulkan's order.
pub(crate) const ASTC_BLOCKS: [(u8, u8); 14] = [
    (4, 4),
    (5, 4),
    (5, 5),
    (6, 5),
    (6, 6),
    (8, 5),
    (8, 6),
    (8, 8),
    (10, 5),
    (10, 6),
    (10, 8),
    (10, 10),
    (12, 10),
    (12, 12),
];

/// How texels are laid out on a device. Packed channels are named from the high bits down.
///
/// A sampler gives 0 for a colour that a format lacks, and 1 for alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// One byte of red.
    R8,
    /// One byte each of red and green.
    Rg8,
    /// One byte each of red, green, blue and alpha.
    Rgba8,
    /// 16 bits: 5 of red, 6 of green and 5 of blue.
    R5G6B5,
    /// 16 bits: 1 of alpha and 5 of each colour.
    A1R5G5B5,
    /// 16 bits: 1 unused and 5 of each colour.
    X1R5G5B5,
    /// 16 bits: 4 of each channel.
    A4R4G4B4,
    /// 16 bits of red.
    R16,
    /// 16 bits each of red and green.
    Rg16,
    /// 16 bits each of red, green, blue and alpha.
    Rgba16,
    /// 32 bits: 2 of alpha, then 10 each of blue, green and red.
    A2B10G10R10,
    /// One half float.
    R16Float,
    /// Two half floats.
    Rg16Float,
    /// Four half floats.
    Rgba16Float,
    /// One float.
    R32Float,
    /// Two floats.
    Rg32Float,
    /// Four floats.
    Rgba32Float,
    /// 32 bits: a shared exponent of 5, then 9 each of blue, green and red.
    E5B9G9R9,
    /// DXT1: colour with cut-out alpha.
    Bc1,
    /// DXT3: colour with 4-bit alpha.
    Bc2,
    /// DXT5: colour with interpolated alpha.
    Bc3,
    /// Red.
    Bc4,
    /// Red and green.
    Bc5,
    /// Half-float colour.
    Bc6h {
        /// Whether values may be negative.
        signed: bool,
    },
    /// Colour and alpha of high quality.
    Bc7,
    /// ETC2 colour.
    Etc2Rgb,
    /// ETC2 colour with cut-out alpha.
    Etc2RgbA1,
    /// ETC2 colour with EAC alpha.
    Etc2Rgba,
    /// Low-dynamic-range ASTC, with this width and height of block.
    Astc(u8, u8),
}

impl Format {
    /// The width and height of a block in texels: 1 by 1 where the format is not compressed.
    #[inline]
    pub fn block_size(self) -> (u32, u32) {
        match self {
            Self::Astc(width, height) => (width.into(), height.into()),
            _ if self.is_compressed() => (4, 4),
            _ => (1, 1),
        }
    }

    /// Bytes in one block.
    #[inline]
    pub fn block_bytes(self) -> usize {
        self.encoding().block_bytes()
    }

    /// Whether texels are stored in blocks.
    #[inline]
    pub fn is_compressed(self) -> bool {
        matches!(self.encoding(), Encoding::Blocks(_))
    }

    /// Whether a channel holds more than a byte can.
    pub fn is_wide(self) -> bool {
        self.encoding().is_wide()
    }

    /// What a device that lacks this format can take instead, best first. Only the last resort for
    /// the widest formats loses anything.
    pub(crate) fn substitutes(self) -> &'static [Self] {
        use Format::*;
        match self {
            R16 | Rg16 | Rgba16 | A2B10G10R10 => &[Rgba16, Rgba32Float, Rgba16Float],
            R32Float | Rg32Float | Rgba32Float => &[Rgba32Float, Rgba16Float],
            _ if self.is_wide() => &[Rgba16Float, Rgba32Float],
            _ => &[Rgba8],
        }
    }

    #[inline]
    pub(crate) const fn encoding(self) -> Encoding {
        const fn fields(bytes: u8, masks: [u64; 4]) -> Encoding {
            Encoding::Fields(Fields::new(bytes, masks))
        }
        match self {
            Self::R8 => const { fields(1, [0xFF, 0, 0, 0]) },
            Self::Rg8 => const { fields(2, [0xFF, 0xFF00, 0, 0]) },
            Self::Rgba8 => Encoding::RGBA8,
            Self::R5G6B5 => Encoding::R5G6B5,
            Self::A1R5G5B5 => Encoding::A1R5G5B5,
            Self::X1R5G5B5 => Encoding::X1R5G5B5,
            Self::A4R4G4B4 => Encoding::A4R4G4B4,
            Self::R16 => const { fields(2, [0xFFFF, 0, 0, 0]) },
            Self::Rg16 => const { fields(4, [0xFFFF, 0xFFFF << 16, 0, 0]) },
            Self::Rgba16 => const { fields(8, [0xFFFF, 0xFFFF << 16, 0xFFFF << 32, 0xFFFF << 48]) },
            Self::A2B10G10R10 => const { fields(4, [0x3FF, 0x3FF << 10, 0x3FF << 20, 3 << 30]) },
            Self::R16Float => Encoding::Halves(1),
            Self::Rg16Float => Encoding::Halves(2),
            Self::Rgba16Float => Encoding::Halves(4),
            Self::R32Float => Encoding::Floats(1),
            Self::Rg32Float => Encoding::Floats(2),
            Self::Rgba32Float => Encoding::Floats(4),
            Self::E5B9G9R9 => Encoding::SharedExponent,
            _ => Encoding::Blocks(self),
        }
    }
}
