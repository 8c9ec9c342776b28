//! What a host asks to have done to an image, and what then comes of it.

use crate::container::Storage;
use crate::encoding::Encoding;
use crate::image::Arrangement;
use crate::{ColourSpace, Error, Format, Image, Shape};

/// Which mip levels a texture has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mips {
    /// Those that are stored, and below them made ones down to 1x1, unless the texture is compressed.
    #[default]
    Made,
    /// As many as are stored.
    Stored,
    /// Only level 0.
    None,
}

/// How an image is read. By default nothing about it changes, except that it gets mips.
///
/// A size or a colour key makes all mips anew from level 0, and decodes a compressed image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Filters the image to this width and height.
    pub size: Option<(u32, u32)>,
    /// Converts it to this uncompressed format. A device that lacks the format gets the same values
    /// in a larger one.
    pub format: Option<Format>,
    /// Texels of exactly this colour, as `0xAARRGGBB`, become transparent black. 0 turns it off.
    pub colour_key: u32,
    /// What the texels mean. By default that is what the file says, or else sRGB unless the format
    /// is one for data.
    pub colour_space: Option<ColourSpace>,
    /// Which levels it has.
    pub mips: Mips,
    /// Scales the alpha of made mips so that the same share of texels is at or over this value as
    /// in the level that they are made from. It applies to formats of 8 bits a channel or less.
    pub alpha_cutoff: Option<u8>,
    /// The image holds normals: it is linear by default, and they keep their length in made mips.
    pub normals: bool,
}

/// The texture that an image becomes under some options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    /// Its shape, in its preferred format.
    pub shape: Shape,
    /// How many leading levels come from the file. The others are made from the last of those.
    pub read_levels: u32,
    substitutes: &'static [Format],
}

impl Plan {
    /// The formats that it can be delivered in, best first. A device is given the first that it takes.
    pub fn formats(&self) -> impl Iterator<Item = Format> + use<> {
        std::iter::once(self.shape.format).chain(self.substitutes.iter().copied())
    }
}

impl Options {
    /// Whether level 0 is changed, so that the stored mips no longer match it.
    pub(crate) fn replaces_mips(&self, image: &Image) -> bool {
        self.colour_key != 0 || self.resizes(image)
    }

    pub(crate) fn resizes(&self, image: &Image) -> bool {
        self.size.is_some_and(|size| size != (image.shape.width, image.shape.height))
    }

    /// Whether the stored texels need more than a change of format.
    pub(crate) fn alters(&self, image: &Image) -> bool {
        self.replaces_mips(image)
            || image.arrangement != Arrangement::NONE
            || self.format.is_some_and(|format| format != image.shape.format)
    }
}

impl Image {
    /// What the image becomes under `options`, or why they cannot apply to it.
    pub fn plan(&self, options: &Options) -> Result<Plan, Error> {
        let stored = self.shape;
        let is_float = stored.format.is_wide() && !matches!(self.encoding, Encoding::Fields(_));
        let colour_space = match options.colour_space {
            _ if is_float => ColourSpace::Linear,
            Some(colour_space) => colour_space,
            None if options.normals => ColourSpace::Linear,
            None => stored.colour_space,
        };
        let needs_four_plain_channels = options.colour_key != 0
            || self.arrangement.swizzle != Arrangement::NONE.swizzle
            || stored.format.is_compressed() && options.alters(self);
        let format = match options.format {
            Some(format) if format.is_compressed() && options.alters(self) => {
                return Err(Error::Unsupported(format!("compressing to {format:?}")));
            }
            Some(format) if format.is_wide() && colour_space == ColourSpace::Srgb => {
                return Err(Error::Unsupported(format!(
                    "{format:?} for an image that is not loaded as linear"
                )));
            }
            Some(format) => format,
            // No device has an sRGB format with more than 8 bits.
            None if stored.format.is_wide() && colour_space == ColourSpace::Srgb => Format::Rgba8,
            None if needs_four_plain_channels => stored.format.substitutes()[0],
            None => stored.format,
        };

        let (width, height) = options.size.unwrap_or((stored.width, stored.height));
        if stored.kind == crate::Kind::Cube && width != height {
            return Err(Error::Unsupported(format!("a cube of {width}x{height}")));
        }
        let full = Shape::checked(width, height, format)?.levels;
        let levels = match options.mips {
            Mips::None => 1,
            Mips::Made if !format.is_compressed() => full,
            Mips::Made | Mips::Stored => stored.levels.min(full),
        };
        Ok(Plan {
            shape: Shape { width, height, levels, format, colour_space, ..stored }.within_bytes()?,
            read_levels: if options.replaces_mips(self) { 1 } else { stored.levels.min(levels) },
            substitutes: match self.storage {
                Storage::Basis(codec) if format.is_compressed() => codec.formats(),
                _ => format.substitutes(),
            },
        })
    }
}
