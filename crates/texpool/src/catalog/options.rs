use texpool_formats::Options;

use crate::{ColourSpace, Format, Mips};

/// How a file is loaded. The same file with other options is another texture.
///
/// By default nothing about it changes, except that it gets mips.
///
/// ```
/// # use texpool::{Format, LoadOptions};
/// let sprite = LoadOptions::default().size(64, 64).format(Format::A1R5G5B5).colour_key(0xFFFF_00FF);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct LoadOptions {
    pub(crate) texels: Options,
    pub(crate) is_private: bool,
}

impl LoadOptions {
    /// Gives new handles, with their own memory, even if the file or equal content is loaded already.
    pub fn private(mut self) -> Self {
        self.is_private = true;
        self
    }

    /// The texels are data, such as roughness or heights.
    pub fn linear(mut self) -> Self {
        self.texels.colour_space = Some(ColourSpace::Linear);
        self
    }

    /// The texels are colours, whatever the file says. Floats stay linear.
    pub fn srgb(mut self) -> Self {
        self.texels.colour_space = Some(ColourSpace::Srgb);
        self
    }

    /// Filters the image to this size, and makes its mips anew. A compressed image is decoded.
    pub fn size(mut self, width: u32, height: u32) -> Self {
        self.texels.size = Some((width, height));
        self
    }

    /// Drops the largest levels until neither side is longer than `side`, so the aspect ratio is kept.
    pub fn size_cap(mut self, side: u32) -> Self {
        self.texels.size_cap = Some(side);
        self
    }

    /// Compresses it, which is lossy: to BC1, or to BC3 if its file may have partial alpha. An image that is
    /// compressed already, has over 8 bits a channel or is no multiple of 4 in size stays as it is.
    pub fn compress(mut self) -> Self {
        self.texels.compress = true;
        self
    }

    /// Converts it to a format that [can be encoded](Format::can_encode), such as BC7. A device that lacks
    /// the format gets the same values in a larger one.
    pub fn format(mut self, format: Format) -> Self {
        self.texels.format = Some(format);
        self
    }

    /// Turns texels of exactly this colour, as `0xAARRGGBB`, into transparent black, and makes the
    /// mips anew. As in D3DX, alpha must match too, and 0 turns it off. A compressed image is decoded.
    pub fn colour_key(mut self, argb: u32) -> Self {
        self.texels.colour_key = argb;
        self
    }

    /// Says which mip levels it has.
    pub fn mips(mut self, mips: Mips) -> Self {
        self.texels.mips = mips;
        self
    }

    /// Keeps the share of texels that pass an alpha test at `cutoff`, from 0 to 1, the same in made mips.
    pub fn keep_coverage(mut self, cutoff: f32) -> Self {
        self.texels.alpha_cutoff = Some((cutoff * 255.0).ceil() as u8);
        self
    }

    /// The texels are normals: they are linear, and keep a length of 1 in made mips.
    pub fn normals(mut self) -> Self {
        self.texels.normals = true;
        self
    }
}
