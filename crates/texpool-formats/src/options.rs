//! What a host asks to have done to an image, and what then comes of it.

use crate::container::Storage;
use crate::encoding::Encoding;
use crate::image::Arrangement;
use crate::{ColourSpace, Error, Format, Image, Shape};

/// Which mip levels a texture has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mips {
    /// Those that are stored, and below them made ones down to 1x1, if its format [can be encoded](Format::can_encode).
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
    /// Drops leading levels until neither side is longer than this, making the first that is left if
    /// it is not stored.
    pub size_cap: Option<u32>,
    /// Converts it to this format. A device that lacks the format gets the same values in a larger one.
    pub format: Option<Format>,
    /// Unless `format` says otherwise, compresses an image of 8 bits a channel that is whole blocks in
    /// size: to BC1, to BC3 if it has alpha, and to BC4 or BC5 if it has only red, or red and green.
    pub compress: bool,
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
    /// How many leading levels come from the file. The others are made from the last of those, or
    /// from one that a size cap dropped.
    pub read_levels: u32,
    /// How many of those can each be read by itself, at about the speed of a copy.
    pub plain_levels: u32,
    /// How many leading levels settle all of its texels, given the options.
    pub defining_levels: u32,
    /// The texels of all layers that are decoded to deliver a level after the plain ones.
    pub decoded_texels: u64,
    /// Levels that the size cap drops.
    pub(crate) dropped: u32,
    is_transcoded: bool,
    substitutes: &'static [Format],
}

impl Plan {
    /// The formats that it can be delivered in, best first. A device is given the first that it takes.
    pub fn formats(&self) -> impl Iterator<Item = Format> + use<> {
        std::iter::once(self.shape.format).chain(self.substitutes.iter().copied())
    }

    /// The format to keep its levels in, so that they can be converted to `delivered`.
    pub fn kept_as(&self, delivered: Format) -> Format {
        if self.is_transcoded { delivered } else { self.shape.format }
    }
}

impl Options {
    /// Changes nothing, and makes no mips.
    pub fn as_stored() -> Self {
        Self { mips: Mips::Stored, ..Self::default() }
    }

    /// Whether level 0 is changed, so that the stored mips no longer match it.
    pub(crate) fn replaces_mips(&self, image: &Image) -> bool {
        self.colour_key != 0 || self.resizes(image)
    }

    pub(crate) fn resizes(&self, image: &Image) -> bool {
        self.size.is_some_and(|size| size != (image.shape.width, image.shape.height))
    }

    /// The format that it is to be converted to, if one is asked for.
    pub(crate) fn target(&self, image: &Image) -> Option<Format> {
        let (width, height) = self.size.unwrap_or((image.shape.width, image.shape.height));
        let dropped = self.dropped(width.max(height));
        // Some devices would have to decode it again.
        let is_whole_blocks = [width, height].iter().all(|side| (side >> dropped).max(1).is_multiple_of(4));
        let compressed = match image.shape.format {
            Format::Rgba8 if image.may_blend() => Some(Format::Bc3),
            Format::Rgba8 | Format::R5G6B5 | Format::X1R5G5B5 => Some(Format::Bc1),
            Format::R8 if self.colour_key == 0 => Some(Format::Bc4),
            Format::Rg8 if self.colour_key == 0 => Some(Format::Bc5),
            _ => None,
        };
        let is_swizzled = image.arrangement.swizzle != Arrangement::NONE.swizzle;
        self.format.or(compressed.filter(|_| self.compress && is_whole_blocks && !is_swizzled))
    }

    pub(crate) fn dropped(&self, longer_side: u32) -> u32 {
        let over = self.size_cap.map_or(0, |cap| longer_side / cap.max(1).saturating_add(1));
        over.checked_ilog2().map_or(0, |level| level + 1)
    }

    /// Whether the stored texels need more than a lossless change of format.
    pub(crate) fn alters(&self, image: &Image) -> bool {
        self.replaces_mips(image)
            || image.arrangement != Arrangement::NONE
            || self.target(image).is_some_and(|format| format != image.shape.format)
    }
}

impl Image {
    /// What the image becomes under `options`, or why they cannot apply to it.
    pub fn plan(&self, options: &Options) -> Result<Plan, Error> {
        let whole = self.plan_uncapped(options)?;
        let shape = whole.shape.starting_at(whole.dropped);
        let read_levels = whole.read_levels.saturating_sub(whole.dropped);
        let is_converted = options.target(self).is_some_and(|format| format != self.shape.format);
        Ok(Plan {
            shape,
            read_levels,
            plain_levels: whole.plain_levels.saturating_sub(whole.dropped),
            // Mips are made before texels are rounded to a format.
            defining_levels: if read_levels == 0 || is_converted || options.resizes(self) {
                shape.levels
            } else {
                read_levels
            },
            ..whole
        })
    }

    /// The plan with the levels that the size cap drops still in it.
    pub(crate) fn plan_uncapped(&self, options: &Options) -> Result<Plan, Error> {
        let (stored, is_altered) = (self.shape, options.alters(self));
        let is_float = stored.format.is_wide() && !matches!(self.encoding, Encoding::Fields(_));
        let colour_space = match options.colour_space {
            _ if is_float => ColourSpace::Linear,
            Some(colour_space) => colour_space,
            None if options.normals => ColourSpace::Linear,
            None => stored.colour_space,
        };
        let (width, height) = options.size.unwrap_or((stored.width, stored.height));
        let dropped = options.dropped(width.max(height));
        let needs_encoding = is_altered || dropped >= stored.levels;
        let needs_four_plain_channels = options.colour_key != 0
            || self.arrangement.swizzle != Arrangement::NONE.swizzle
            || stored.format.is_compressed() && is_altered
            || !stored.format.can_encode() && needs_encoding;
        let format = match options.target(self) {
            Some(format) if !format.can_encode() && needs_encoding => {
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

        if stored.kind == crate::Kind::Cube && width != height {
            return Err(Error::Unsupported(format!("a cube of {width}x{height}")));
        }
        let full = Shape::checked(width, height, format)?.levels;
        let levels = match options.mips {
            Mips::None => dropped + 1,
            Mips::Made if format.can_encode() => full,
            Mips::Made | Mips::Stored => stored.levels.min(full).max(dropped + 1),
        };
        let read_levels = if options.replaces_mips(self) { 1 } else { stored.levels.min(levels) };
        let is_plain = matches!(self.storage, Storage::Plain(_))
            && !is_altered
            && (!stored.format.is_wide() || self.encoding == format.encoding());
        let (decoded_width, decoded_height) = stored.level_size(if is_plain { read_levels - 1 } else { 0 });
        let decoded = u64::from(decoded_width * decoded_height)
            .max(options.size.map_or(0, |_| (width * height).into()));
        let transcodings = match self.storage {
            #[cfg(feature = "basis")]
            Storage::Basis(codec) if format.is_compressed() && !is_altered => Some(codec.formats()),
            _ => None,
        };
        Ok(Plan {
            shape: Shape { width, height, levels, format, colour_space, ..stored }.within_bytes()?,
            read_levels,
            plain_levels: if is_plain { read_levels } else { 0 },
            defining_levels: levels,
            decoded_texels: decoded * u64::from(stored.layers),
            dropped,
            is_transcoded: transcodings.is_some(),
            substitutes: transcodings.unwrap_or(format.substitutes()),
        })
    }
}
