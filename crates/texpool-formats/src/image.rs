use crate::container::Storage;
use crate::encoding::Encoding;
use crate::format::ASTC_BLOCKS;
use crate::layout::Layout;
use crate::{ColourSpace, Error, Format, Kind, Shape};

/// One texture in a file: its shape, and where its levels lie. It holds no texels.
#[derive(Clone, Debug, Hash)]
pub struct Image {
    /// Its name, and then a NUL and its mask's name if it has one.
    names: Box<str>,
    /// With the levels that are stored.
    pub(crate) shape: Shape,
    pub(crate) encoding: Encoding,
    pub(crate) storage: Storage,
    pub(crate) arrangement: Arrangement,
    pub(crate) is_premultiplied: bool,
    /// RenderWare's filter and addressing bytes.
    sampler: Option<[u8; 2]>,
}

/// What a file says must be done to its texels before they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Arrangement {
    pub is_right_to_left: bool,
    pub is_bottom_up: bool,
    /// Where each channel comes from: an index into red, green, blue, alpha, zero and one.
    pub swizzle: [u8; 4],
}

impl Arrangement {
    pub const NONE: Self = Self { is_right_to_left: false, is_bottom_up: false, swizzle: [0, 1, 2, 3] };
}

/// How a dictionary asks for a texture to be sampled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampling {
    /// The name of its mask, or empty.
    pub mask: String,
    /// RenderWare's filter mode: 1 nearest, 2 linear, 3 and 4 the same with the nearest mip, 5 and 6
    /// the same between mips, and 0 for none given.
    pub filter: u8,
    /// Addressing across and down.
    pub addressing: [Addressing; 2],
}

/// What happens past a texture's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// It repeats. This is also what a file that does not say gets.
    Wrap,
    /// It repeats, mirrored every other time.
    Mirror,
    /// Its edge texels go on.
    Clamp,
    /// There is a border colour.
    Border,
}

impl Image {
    /// `shape` has a full chain, of which the file holds the first `levels`. Formats that hold data
    /// and not colours start as linear.
    pub(crate) fn new(shape: Shape, levels: u32, encoding: Encoding, storage: Storage) -> Self {
        let is_data = shape.format.is_wide()
            || matches!(shape.format, Format::R8 | Format::Rg8 | Format::Bc4 | Format::Bc5);
        let colour_space = if is_data { ColourSpace::Linear } else { ColourSpace::Srgb };
        let shape = Shape { levels: levels.min(shape.levels), colour_space, ..shape };
        Self {
            names: Box::default(),
            shape,
            encoding,
            storage,
            arrangement: Arrangement::NONE,
            is_premultiplied: false,
            sampler: None,
        }
    }

    /// Describes `length` bytes of texels without a header: each layer in turn, with its
    /// `shape.levels` levels tightly packed from the largest.
    pub fn from_texels(shape: Shape, length: u64) -> Result<Self, Error> {
        let flat = Shape::checked(shape.width, shape.height, shape.format)?;
        let full = match shape.kind {
            Kind::Flat => flat,
            Kind::Cube => flat.into_cube()?,
            Kind::Array => flat.into_array(shape.layers.max(1))?,
        };
        let is_block_sound =
            !matches!(shape.format, Format::Astc(width, height) if !ASTC_BLOCKS.contains(&(width, height)));
        if full.layers != shape.layers || !(1..=full.levels).contains(&shape.levels) || !is_block_sound {
            return Err(Error::Malformed(format!("no texture has the shape {shape:?}")));
        } else if length != shape.bytes() {
            return Err(Error::Malformed(format!("its shape takes {} bytes, not {length}", shape.bytes())));
        }
        let layout = Layout::ByLayer { start: 0, levels: shape.levels as u8, gap: 0 };
        let image = Self::new(full, shape.levels, shape.format.encoding(), Storage::Plain(layout));
        let is_data = image.shape.colour_space == ColourSpace::Linear;
        Ok(if is_data { image } else { image.in_colour_space(shape.colour_space) })
    }

    pub(crate) fn in_colour_space(mut self, colour_space: ColourSpace) -> Self {
        self.shape.colour_space = colour_space;
        self
    }

    pub(crate) fn premultiplied(self, is_premultiplied: bool) -> Self {
        Self { is_premultiplied, ..self }
    }

    pub(crate) fn in_dictionary(self, name: String, mask: &str, sampler: [u8; 2]) -> Self {
        let names = if mask.is_empty() { name.into() } else { format!("{name}\0{mask}").into() };
        Self { names, sampler: Some(sampler), ..self }
    }

    /// Its name in a dictionary, with each byte read as Latin-1, and `entry/name` in an archive.
    /// Empty in other containers.
    pub fn name(&self) -> &str {
        self.names.split('\0').next().unwrap_or_default()
    }

    /// Whether it is in a dictionary, where even an empty name is its own.
    pub fn is_in_dictionary(&self) -> bool {
        self.sampler.is_some()
    }

    /// How its dictionary asks for it to be sampled, or `None` in other containers.
    pub fn sampling(&self) -> Option<Sampling> {
        let [filter, addressing] = self.sampler?;
        let mode = |nibble| match nibble {
            2 => Addressing::Mirror,
            3 => Addressing::Clamp,
            4 => Addressing::Border,
            _ => Addressing::Wrap,
        };
        // Old files give one mode for both.
        let (across, down) = (addressing & 15, if addressing < 16 { addressing } else { addressing >> 4 });
        Some(Sampling {
            mask: self.names.split('\0').nth(1).unwrap_or_default().into(),
            filter,
            addressing: [across, down].map(mode),
        })
    }

    /// Whether its file says that colour is multiplied by alpha already, or that the fourth channel is not alpha.
    /// Filters then do not weight colour by it.
    pub fn is_premultiplied(&self) -> bool {
        self.is_premultiplied
    }

    /// Whether texels may be partly transparent.
    pub(crate) fn may_blend(&self) -> bool {
        match self.storage {
            #[cfg(feature = "png")]
            Storage::Png { may_blend, .. } => may_blend,
            #[cfg(feature = "jpeg")]
            Storage::Jpeg { .. } => false,
            _ => self.encoding.has_alpha(),
        }
    }

    /// Its shape as stored, with the leading levels that the file holds whole.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Its stored format, for people.
    pub fn format_name(&self) -> String {
        self.storage.describe(self.encoding)
    }
}
