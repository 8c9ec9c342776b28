//! The geometry of a texture and its mip chain.

use crate::{Error, Format};

/// The longest side of a texture, in texels.
pub const MAX_SIDE: u32 = 16_384;
/// The most layers in an array.
pub const MAX_LAYERS: u32 = 2_048;
/// The most bytes in level 0 of all layers together.
pub const MAX_BYTES: u64 = 4 << 30;

/// What the stored red, green and blue values mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ColourSpace {
    /// Colours. Samplers convert them to linear light, and mips are averaged there.
    #[default]
    Srgb,
    /// Data such as normals or roughness. Every channel is sampled and averaged as it is.
    Linear,
}

/// How a shader addresses a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// One 2D image.
    Flat,
    /// Six square faces, in the order +X, -X, +Y, -Y, +Z, -Z.
    Cube,
    /// Several 2D images of one size.
    Array,
}

/// The size and format of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Width of level 0, in texels.
    pub width: u32,
    /// Height of level 0, in texels.
    pub height: u32,
    /// Number of mip levels.
    pub levels: u32,
    /// Number of faces or array layers; 1 for a flat texture.
    pub layers: u32,
    /// How a shader addresses it.
    pub kind: Kind,
    /// The layout of its texels.
    pub format: Format,
    /// The meaning of its texels.
    pub colour_space: ColourSpace,
}

impl Shape {
    /// A flat sRGB texture with mips down to 1x1.
    pub fn flat(width: u32, height: u32, format: Format) -> Self {
        Self {
            width,
            height,
            levels: u32::BITS - width.max(height).leading_zeros(),
            layers: 1,
            kind: Kind::Flat,
            format,
            colour_space: ColourSpace::Srgb,
        }
    }

    /// Like [`Shape::flat`], for sizes that come from a file.
    pub(crate) fn checked(width: u32, height: u32, format: Format) -> Result<Self, Error> {
        if width == 0 || height == 0 {
            return Err(Error::Malformed(format!("its size is {width}x{height}")));
        }
        within(width.max(height), MAX_SIDE, "texels a side")?;
        Ok(Self::flat(width, height, format))
    }

    /// This shape as a cube, for sizes that come from a file.
    pub(crate) fn into_cube(self) -> Result<Self, Error> {
        let Self { width, height, .. } = self;
        if width != height {
            return Err(Error::Malformed(format!("its cube faces are {width}x{height}, not square")));
        }
        Self { kind: Kind::Cube, layers: 6, ..self }.within_bytes()
    }

    /// This shape as an array, for a count that comes from a file.
    pub(crate) fn into_array(self, layers: u32) -> Result<Self, Error> {
        within(layers, MAX_LAYERS, "layers")?;
        Self { kind: Kind::Array, layers, ..self }.within_bytes()
    }

    pub(crate) fn within_bytes(self) -> Result<Self, Error> {
        within(self.level_bytes(0) * u64::from(self.layers), MAX_BYTES, "bytes in level 0")?;
        Ok(self)
    }

    /// Width and height of a level, in texels.
    #[inline]
    pub fn level_size(&self, level: u32) -> (u32, u32) {
        ((self.width >> level).max(1), (self.height >> level).max(1))
    }

    /// The longer of width and height.
    pub fn longer_side(&self) -> u32 {
        self.width.max(self.height)
    }

    /// Rows of blocks in a level.
    #[inline]
    pub fn rows(&self, level: u32) -> u32 {
        self.format.encoding().rows(self, level)
    }

    /// Bytes in one row of blocks of a level.
    #[inline]
    pub fn row_bytes(&self, level: u32) -> usize {
        self.format.encoding().row_bytes(self, level)
    }

    /// Bytes in one layer of a level.
    #[inline]
    pub fn level_bytes(&self, level: u32) -> u64 {
        self.format.encoding().level_bytes(self, level)
    }

    /// Bytes in all levels of all layers, without padding.
    pub fn bytes(&self) -> u64 {
        let layer: u64 = (0..self.levels).map(|level| self.level_bytes(level)).sum();
        layer * u64::from(self.layers)
    }

    /// The same where each level is padded to multiples of so many bytes across and rows of blocks down.
    pub fn padded_to(&self, bytes: usize, rows: u32) -> u64 {
        let level_bytes = |level| {
            self.row_bytes(level).next_multiple_of(bytes) as u64
                * u64::from(self.rows(level).next_multiple_of(rows))
        };
        (0..self.levels).map(level_bytes).sum::<u64>() * u64::from(self.layers)
    }

    /// Where a band starts when each layer in turn has its levels tightly packed from the largest.
    pub fn offset_of(&self, band: Band) -> u64 {
        let above = |end| Self { levels: end, layers: 1, ..*self }.bytes();
        let layers = if band.layer == 0 { 0 } else { u64::from(band.layer) * above(self.levels) };
        layers + above(band.level) + u64::from(band.first_row) * self.row_bytes(band.level) as u64
    }

    /// The texture that is left when `level` becomes the largest.
    pub fn starting_at(&self, level: u32) -> Self {
        let (width, height) = self.level_size(level);
        Self { width, height, levels: self.levels - level, ..*self }
    }
}

fn within<T: Into<u64>>(found: T, limit: T, unit: &'static str) -> Result<(), Error> {
    let (found, limit) = (found.into(), limit.into());
    if found > limit {
        return Err(Error::PastLimit { found, limit, unit });
    }
    Ok(())
}

/// A run of whole block rows in one level of one layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Band {
    /// The mip level.
    pub level: u32,
    /// The face or array layer.
    pub layer: u32,
    /// The first row of blocks, counted from the top.
    pub first_row: u32,
    /// The number of block rows.
    pub rows: u32,
}
