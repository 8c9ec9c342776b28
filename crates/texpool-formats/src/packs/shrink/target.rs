//! Decides, from its header alone, what a texture is to become.

use super::Shrinking;
use crate::container::Storage;
use crate::encoding::Encoding;
use crate::image::Arrangement;
use crate::layout::Layout;
use crate::packs::device_shape;
use crate::{ColourSpace, Error, Format, Image, Options, Shape};

pub struct Target<'a> {
    pub image: &'a Image,
    /// On a device, before any compression.
    pub shape: Shape,
    /// How many times it is halved.
    pub dropped: u32,
    /// How many of its levels are in the original, to be kept byte for byte.
    pub kept: u32,
    pub compresses: bool,
    pub is_change: bool,
    /// It lacks mips or compression that were asked for, and cannot get them.
    pub is_passed_over: bool,
    /// With these, the reader delivers its levels.
    pub options: Options,
}

impl<'a> Target<'a> {
    pub fn new(image: &'a Image, shrinking: &Shrinking) -> Self {
        let (stored, can_make) = (image.shape, can_make_levels(image));
        let mut options = Options {
            size_cap: Some(shrinking.max_size),
            colour_space: shrinking.is_linear.then_some(ColourSpace::Linear),
            ..Options::default()
        };
        let dropped = options.dropped(stored.longer_side());
        let halved = stored.level_size(dropped);
        let whole = |side: u32| (side / 4 * 4).max(4);
        let whole_blocks = (whole(halved.0), whole(halved.1));

        // Direct3D refuses a compressed texture whose top level is not whole blocks.
        let is_resampled = can_make
            && stored.format.is_compressed()
            && dropped > 0
            && halved != whole_blocks
            && shrinking.max_size >= 4;
        let (width, height) = if is_resampled { whole_blocks } else { halved };
        if is_resampled {
            (options.size, options.size_cap) = (Some(whole_blocks), None);
            options.format = Some(stored.format);
        }
        let is_ktx2 = matches!(image.storage, Storage::Plain(Layout::ByLevel(_)));
        let compresses = shrinking.compresses
            && can_make
            && !is_ktx2
            && stored.format == Format::Rgba8
            && image.encoding != Encoding::A8
            && halved == whole_blocks;

        let (left, full) = (stored.levels.saturating_sub(dropped), Shape::flat(width, height, stored.format));
        let would_lose_mips = stored.levels > 1 && (left <= 1 || is_resampled);
        let levels =
            if can_make && (shrinking.adds_mips || would_lose_mips) { full.levels } else { left.max(1) };
        Self {
            image,
            shape: Shape { width, height, levels, ..device_shape(image) },
            dropped,
            kept: if is_resampled || compresses { 0 } else { left },
            compresses,
            is_change: dropped > 0 || compresses || levels != stored.levels,
            is_passed_over: shrinking.adds_mips && levels < full.levels
                || shrinking.compresses && !compresses && !device_shape(image).format.is_compressed(),
            options,
        }
    }

    pub fn needs_new_levels(&self) -> bool {
        self.kept < self.shape.levels
    }

    pub fn unsupported(&self) -> Error {
        Error::Unsupported(format!("making smaller levels of {} in this file", self.image.format_name()))
    }
}

/// Whether new levels can be stored in the way that its own are.
pub fn can_make_levels(image: &Image) -> bool {
    matches!(image.storage, Storage::Plain(_))
        && image.shape.format.can_encode()
        && image.arrangement == Arrangement::NONE
        && image.encoding != Encoding::SmallFloats
}
