//! Formats and shapes.

use texpool::{ColourSpace, Format, Kind, Shape};

use crate::arguments::{Prefixed, prefixed};
use crate::status::{Failure, Outcome};

/// A TEXPOOL_FORMAT. Those with a number for each channel are packed into a little-endian word, from its high
/// bits down. In the others the channels follow each other, red first. A colour that a format lacks is 0.
pub type TexpoolFormat = u32;

pub const TEXPOOL_FORMAT_R8: TexpoolFormat = 1;
pub const TEXPOOL_FORMAT_RG8: TexpoolFormat = 2;
pub const TEXPOOL_FORMAT_RGBA8: TexpoolFormat = 3;
pub const TEXPOOL_FORMAT_R5G6B5: TexpoolFormat = 4;
pub const TEXPOOL_FORMAT_A1R5G5B5: TexpoolFormat = 5;
pub const TEXPOOL_FORMAT_X1R5G5B5: TexpoolFormat = 6;
pub const TEXPOOL_FORMAT_A4R4G4B4: TexpoolFormat = 7;
pub const TEXPOOL_FORMAT_R16: TexpoolFormat = 8;
pub const TEXPOOL_FORMAT_RG16: TexpoolFormat = 9;
pub const TEXPOOL_FORMAT_RGBA16: TexpoolFormat = 10;
pub const TEXPOOL_FORMAT_A2B10G10R10: TexpoolFormat = 11;
pub const TEXPOOL_FORMAT_R16_FLOAT: TexpoolFormat = 12;
pub const TEXPOOL_FORMAT_RG16_FLOAT: TexpoolFormat = 13;
pub const TEXPOOL_FORMAT_RGBA16_FLOAT: TexpoolFormat = 14;
pub const TEXPOOL_FORMAT_R32_FLOAT: TexpoolFormat = 15;
pub const TEXPOOL_FORMAT_RG32_FLOAT: TexpoolFormat = 16;
pub const TEXPOOL_FORMAT_RGBA32_FLOAT: TexpoolFormat = 17;
pub const TEXPOOL_FORMAT_E5B9G9R9: TexpoolFormat = 18;
pub const TEXPOOL_FORMAT_BC1: TexpoolFormat = 19;
pub const TEXPOOL_FORMAT_BC2: TexpoolFormat = 20;
pub const TEXPOOL_FORMAT_BC3: TexpoolFormat = 21;
pub const TEXPOOL_FORMAT_BC4: TexpoolFormat = 22;
pub const TEXPOOL_FORMAT_BC5: TexpoolFormat = 23;
pub const TEXPOOL_FORMAT_BC6H: TexpoolFormat = 24;
pub const TEXPOOL_FORMAT_BC6H_SIGNED: TexpoolFormat = 25;
pub const TEXPOOL_FORMAT_BC7: TexpoolFormat = 26;
pub const TEXPOOL_FORMAT_ETC2_RGB: TexpoolFormat = 27;
pub const TEXPOOL_FORMAT_ETC2_RGB_A1: TexpoolFormat = 28;
pub const TEXPOOL_FORMAT_ETC2_RGBA: TexpoolFormat = 29;
/// Plus 16 times the width of a block, plus its height.
pub const TEXPOOL_FORMAT_ASTC: TexpoolFormat = 256;

const FORMATS: [(TexpoolFormat, Format); 29] = [
    (TEXPOOL_FORMAT_R8, Format::R8),
    (TEXPOOL_FORMAT_RG8, Format::Rg8),
    (TEXPOOL_FORMAT_RGBA8, Format::Rgba8),
    (TEXPOOL_FORMAT_R5G6B5, Format::R5G6B5),
    (TEXPOOL_FORMAT_A1R5G5B5, Format::A1R5G5B5),
    (TEXPOOL_FORMAT_X1R5G5B5, Format::X1R5G5B5),
    (TEXPOOL_FORMAT_A4R4G4B4, Format::A4R4G4B4),
    (TEXPOOL_FORMAT_R16, Format::R16),
    (TEXPOOL_FORMAT_RG16, Format::Rg16),
    (TEXPOOL_FORMAT_RGBA16, Format::Rgba16),
    (TEXPOOL_FORMAT_A2B10G10R10, Format::A2B10G10R10),
    (TEXPOOL_FORMAT_R16_FLOAT, Format::R16Float),
    (TEXPOOL_FORMAT_RG16_FLOAT, Format::Rg16Float),
    (TEXPOOL_FORMAT_RGBA16_FLOAT, Format::Rgba16Float),
    (TEXPOOL_FORMAT_R32_FLOAT, Format::R32Float),
    (TEXPOOL_FORMAT_RG32_FLOAT, Format::Rg32Float),
    (TEXPOOL_FORMAT_RGBA32_FLOAT, Format::Rgba32Float),
    (TEXPOOL_FORMAT_E5B9G9R9, Format::E5B9G9R9),
    (TEXPOOL_FORMAT_BC1, Format::Bc1),
    (TEXPOOL_FORMAT_BC2, Format::Bc2),
    (TEXPOOL_FORMAT_BC3, Format::Bc3),
    (TEXPOOL_FORMAT_BC4, Format::Bc4),
    (TEXPOOL_FORMAT_BC5, Format::Bc5),
    (TEXPOOL_FORMAT_BC6H, Format::Bc6h { signed: false }),
    (TEXPOOL_FORMAT_BC6H_SIGNED, Format::Bc6h { signed: true }),
    (TEXPOOL_FORMAT_BC7, Format::Bc7),
    (TEXPOOL_FORMAT_ETC2_RGB, Format::Etc2Rgb),
    (TEXPOOL_FORMAT_ETC2_RGB_A1, Format::Etc2RgbA1),
    (TEXPOOL_FORMAT_ETC2_RGBA, Format::Etc2Rgba),
];

pub const TEXPOOL_KIND_FLAT: u32 = 0;
/// Six layers, in the order +X, -X, +Y, -Y, +Z, -Z.
pub const TEXPOOL_KIND_CUBE: u32 = 1;
pub const TEXPOOL_KIND_ARRAY: u32 = 2;

const KINDS: [(u32, Kind); 3] =
    [(TEXPOOL_KIND_FLAT, Kind::Flat), (TEXPOOL_KIND_CUBE, Kind::Cube), (TEXPOOL_KIND_ARRAY, Kind::Array)];

/// The size and format of a texture.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolShape {
    pub size: u32,
    pub width: u32,
    pub height: u32,
    /// Default: 1.
    pub levels: u32,
    /// Default: 1, or 6 for a cube.
    pub layers: u32,
    /// A TEXPOOL_KIND.
    pub kind: u32,
    /// Default: TEXPOOL_FORMAT_RGBA8.
    pub format: TexpoolFormat,
    /// 1 if the texels are data, and 0 if they are colours in sRGB.
    pub is_linear: u32,
}

prefixed!(TexpoolShape);

pub fn format_of(number: TexpoolFormat) -> Outcome<Format> {
    let astc = || Format::Astc(number as u8 >> 4, number as u8 & 15);
    let format = FORMATS.iter().find(|known| known.0 == number).map(|known| known.1);
    format
        .or((number & !0xFF == TEXPOOL_FORMAT_ASTC).then(astc))
        .ok_or_else(|| Failure::argument(format!("there is no format {number}")))
}

impl From<&Shape> for TexpoolShape {
    fn from(shape: &Shape) -> Self {
        let Shape { width, height, levels, layers, .. } = *shape;
        let format = match shape.format {
            Format::Astc(across, down) => TEXPOOL_FORMAT_ASTC + u32::from(across << 4 | down),
            format => FORMATS.iter().find(|known| known.1 == format).map_or(0, |known| known.0),
        };
        let kind = KINDS.iter().find(|known| known.1 == shape.kind).map_or(0, |known| known.0);
        let is_linear = (shape.colour_space == ColourSpace::Linear).into();
        Self { width, height, levels, layers, kind, format, is_linear, ..Self::zeroed() }
    }
}

impl TexpoolShape {
    pub fn to_shape(self) -> Outcome<Shape> {
        let kind = KINDS
            .iter()
            .find(|known| known.0 == self.kind)
            .ok_or_else(|| Failure::argument("there is no such kind"))?
            .1;
        Ok(Shape {
            width: self.width,
            height: self.height,
            levels: self.levels.max(1),
            layers: if kind == Kind::Cube && self.layers == 0 { 6 } else { self.layers.max(1) },
            kind,
            format: if self.format == 0 { Format::Rgba8 } else { format_of(self.format)? },
            colour_space: if self.is_linear == 0 { ColourSpace::Srgb } else { ColourSpace::Linear },
        })
    }
}
