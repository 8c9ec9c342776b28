//! The kinds of waste, and the bytes that each puts at stake.

use serde::Serialize;
use texpool::formats::packs::Survey;
use texpool::{Format, Shape};

/// No texture need be smaller than one block.
const LEAST_SIDE: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Waste {
    NoMips,
    Uncompressed,
    OpaqueAlpha,
    SingleColour,
    Upscaled,
}

/// What a survey found, without its digest.
#[derive(Clone, Copy)]
pub struct Findings {
    is_opaque: bool,
    has_unused_alpha: bool,
    is_one_colour: bool,
    is_upscaled: bool,
}

impl Findings {
    pub fn new(&Survey { is_opaque, has_unused_alpha, is_one_colour, is_upscaled, .. }: &Survey) -> Self {
        Self { is_opaque, has_unused_alpha, is_one_colour, is_upscaled }
    }
}

impl Waste {
    pub const ALL: [Self; 5] =
        [Self::NoMips, Self::Uncompressed, Self::OpaqueAlpha, Self::SingleColour, Self::Upscaled];

    pub fn label(self) -> &'static str {
        match self {
            Self::NoMips => "no mips",
            Self::Uncompressed => "uncompressed",
            Self::OpaqueAlpha => "opaque alpha",
            Self::SingleColour => "single colour",
            Self::Upscaled => "upscaled",
        }
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Self::NoMips => "Add them: shrink --mips, for TXD, DDS and KTX2",
            Self::Uncompressed => "Use DXT: shrink --compress, for TXD and DDS",
            Self::OpaqueAlpha => "Save it without alpha, or as DXT1",
            Self::SingleColour => "Save it at 4x4",
            Self::Upscaled => "Look at it, and save it at half the size",
        }
    }

    /// The bytes that a device need not hold if this alone were put right, or 0 if it does not apply.
    pub fn at_stake(self, shape: &Shape, findings: Findings) -> u64 {
        let in_format = |format| Shape { format, ..*shape }.bytes();
        let halved = || {
            let (width, height) = shape.level_size(1);
            Shape { width, height, levels: (shape.levels - 1).max(1), ..*shape }.bytes()
        };
        let needed = match (self, shape.format) {
            _ if shape.longer_side() <= LEAST_SIDE => return 0,
            (Self::SingleColour, _) if findings.is_one_colour => {
                let [width, height] = [shape.width, shape.height].map(|side| side.min(LEAST_SIDE));
                Shape { width, height, levels: 1, ..*shape }.bytes()
            }
            // Nothing else about it matters then.
            _ if findings.is_one_colour => return 0,
            // With mips, a texture that is seen at half its size can do without its top level.
            (Self::NoMips, _) if shape.levels == 1 => halved(),
            (Self::Upscaled, _) if findings.is_upscaled => halved(),
            (Self::Uncompressed, Format::Rgba8) => {
                in_format(if findings.is_opaque { Format::Bc1 } else { Format::Bc3 })
            }
            (Self::Uncompressed, Format::R8) => in_format(Format::Bc4),
            (Self::Uncompressed, Format::Rg8) => in_format(Format::Bc5),
            (Self::OpaqueAlpha, format) if findings.has_unused_alpha => {
                if format.is_compressed() {
                    in_format(Format::Bc1)
                } else {
                    shape.bytes() / 4 * 3
                }
            }
            _ => return 0,
        };
        shape.bytes().saturating_sub(needed)
    }
}
