//! Texels as Direct3D 8 and 9 hold them, by the numbers of their `D3DFORMAT`.

use super::Storage;
use crate::encoding::Encoding;
use crate::layout::Layout;
use crate::{Error, Format, Image, Shape};

const P8: u32 = 41;

impl Format {
    /// The `D3DFORMAT` that is laid out and sampled the same, if there is one. Those without green or blue
    /// are not, as Direct3D 9 samples those as 1.
    pub fn to_direct3d(self) -> Option<u32> {
        DEVICE_FORMATS.iter().find(|&&(_, format)| format == self).map(|&(number, _)| number)
    }

    /// Each that has one.
    pub fn all_of_direct3d() -> impl Iterator<Item = Self> {
        DEVICE_FORMATS.into_iter().map(|(_, format)| format)
    }
}

const DEVICE_FORMATS: [(u32, Format); 12] = [
    (23, Format::R5G6B5),
    (24, Format::X1R5G5B5),
    (25, Format::A1R5G5B5),
    (26, Format::A4R4G4B4),
    (31, Format::A2B10G10R10),
    (32, Format::Rgba8),
    (36, Format::Rgba16),
    (113, Format::Rgba16Float),
    (116, Format::Rgba32Float),
    (u32::from_le_bytes(*b"DXT1"), Format::Bc1),
    (u32::from_le_bytes(*b"DXT3"), Format::Bc2),
    (u32::from_le_bytes(*b"DXT5"), Format::Bc3),
];

fn device_format(number: u32) -> Option<Format> {
    DEVICE_FORMATS.iter().find(|&&(known, _)| known == number).map(|&(_, format)| format)
}

impl Encoding {
    pub(crate) fn of_direct3d(number: u32) -> Result<Self, Error> {
        Ok(match number {
            20 => Self::BGR8,
            21 => Self::BGRA8,
            22 => Self::BGRX8,
            28 => Self::A8,
            33 => Self::RGBX8,
            P8 => Self::Palette { colours: 256, has_alpha: true },
            50 => Self::L8,
            51 => Self::LA8,
            _ => device_format(number)
                .ok_or_else(|| Error::Unsupported(format!("Direct3D format {number}")))?
                .encoding(),
        })
    }
}

impl Image {
    /// Describes the texels of a Direct3D texture of the `D3DFORMAT` `number`: each face in turn, with its
    /// levels tightly packed from the largest. With `D3DFMT_P8`, 256 RGBA colours and 4 spare bytes come first.
    pub fn from_direct3d(
        number: u32,
        (width, height): (u32, u32),
        levels: u32,
        is_cube: bool,
    ) -> Result<Self, Error> {
        let encoding = Encoding::of_direct3d(number)?;
        let flat = Shape::checked(width, height, device_format(number).unwrap_or(encoding.format()))?;
        let (shape, levels) = (if is_cube { flat.into_cube()? } else { flat }, levels.clamp(1, flat.levels));
        let layout =
            Layout::ByLayer { start: if number == P8 { 1028 } else { 0 }, levels: levels as u8, gap: 0 };
        Ok(Self::new(shape, levels, encoding, Storage::Plain(layout)))
    }

    /// The bytes in one stored row of blocks of a level, and the number of those rows.
    pub fn stored_rows(&self, level: u32) -> (usize, u32) {
        (self.encoding.row_bytes(&self.shape, level), self.encoding.rows(&self.shape, level))
    }
}
