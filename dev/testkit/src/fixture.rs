//! Writes texture files whose texels are known without decoding them.

use texpool::{Format, Kind, Shape};

use crate::Picture;

/// A texture of noise, different in each seed, layer and level.
///
/// Its BC blocks use only their two end colours, so every correct decoder agrees on them to within 1.
#[derive(Clone, Copy, Debug)]
pub struct Fixture {
    /// Picks the noise.
    pub seed: u32,
    /// `levels` is how many the file stores.
    pub shape: Shape,
}

/// A block's two colours in RGB565, its two alphas in 4 bits, and a bit for each texel that picks between them.
struct Block {
    colours: [u16; 2],
    alphas: [u8; 2],
    picks: u16,
}

impl Fixture {
    /// A flat texture with a full chain.
    pub fn new(seed: u32, width: u32, height: u32, format: Format) -> Self {
        Self { seed, shape: Shape::flat(width, height, format) }
    }

    /// The same, storing only so many levels.
    pub fn levels(self, levels: u32) -> Self {
        Self { shape: Shape { levels, ..self.shape }, ..self }
    }

    /// The same, as a cube.
    pub fn cube(self) -> Self {
        Self { shape: Shape { kind: Kind::Cube, layers: 6, ..self.shape }, ..self }
    }

    /// The same, as an array.
    pub fn array(self, layers: u32) -> Self {
        Self { shape: Shape { kind: Kind::Array, layers, ..self.shape }, ..self }
    }

    fn noise(&self, level: u32, layer: u32, x: u32, y: u32) -> u64 {
        let place = u64::from(x) | u64::from(y) << 16 | u64::from(level) << 32 | u64::from(layer) << 40;
        fastrand::Rng::with_seed(place ^ u64::from(self.seed).wrapping_mul(0x9E37_79B9_7F4A_7C15)).u64(..)
    }

    fn block(&self, level: u32, layer: u32, x: u32, y: u32) -> Block {
        let noise = self.noise(level, layer, x, y);
        let alphas = if self.shape.format == Format::Bc1 {
            [15; 2]
        } else {
            [(noise >> 48) as u8 & 15, (noise >> 52) as u8 & 15]
        };
        Block { colours: [noise as u16, (noise >> 16) as u16], alphas, picks: (noise >> 32) as u16 }
    }

    /// What a stored level looks like.
    pub fn picture(&self, level: u32, layer: u32) -> Picture {
        let (width, height) = self.shape.level_size(level);
        Picture::from_fn(width, height, |x, y| {
            if !self.shape.format.is_compressed() {
                return (self.noise(level, layer, x, y) as u32).to_le_bytes();
            }
            let block = self.block(level, layer, x / 4, y / 4);
            let pick = usize::from(block.picks >> (y % 4 * 4 + x % 4) & 1);
            let field = |shift: u32, most: u32| {
                (((u32::from(block.colours[pick]) >> shift & most) * 255 + most / 2) / most) as u8
            };
            [field(11, 31), field(5, 63), field(0, 31), block.alphas[pick] * 17]
        })
    }

    /// A level's bytes, with uncompressed texels in Direct3D's order: blue first.
    pub fn stored(&self, level: u32, layer: u32) -> Vec<u8> {
        if !self.shape.format.is_compressed() {
            return self
                .picture(level, layer)
                .texels()
                .iter()
                .flat_map(|&[r, g, b, a]| [b, g, r, a])
                .collect();
        }
        let mut bytes = Vec::with_capacity(self.shape.level_bytes(level) as usize);
        let across = self.shape.level_size(level).0.div_ceil(4);
        for index in 0..across * self.shape.rows(level) {
            let block = self.block(level, layer, index % across, index / across);
            let pack = |bits: u32, values: [u8; 2]| -> u64 {
                (0..16)
                    .map(|texel| u64::from(values[usize::from(block.picks >> texel & 1)]) << (texel * bits))
                    .sum()
            };
            match self.shape.format {
                Format::Bc2 => bytes.extend(pack(4, block.alphas).to_le_bytes()),
                Format::Bc3 => bytes.extend(
                    block.alphas.map(|alpha| alpha * 17).iter().chain(&pack(3, [0, 1]).to_le_bytes()[..6]),
                ),
                _ => {}
            }
            bytes.extend(block.colours.map(u16::to_le_bytes).as_flattened());
            bytes.extend(&pack(2, [0, 1]).to_le_bytes()[..4]);
        }
        bytes
    }

    /// The digit in "DXT1", "DXT3" or "DXT5".
    fn dxt(&self) -> Option<u8> {
        [(Format::Bc1, 1), (Format::Bc2, 3), (Format::Bc3, 5)]
            .iter()
            .find(|(format, _)| *format == self.shape.format)
            .map(|known| known.1)
    }

    fn four_cc(&self) -> Option<u32> {
        self.dxt().map(|digit| u32::from_le_bytes([b'D', b'X', b'T', b'0' + digit]))
    }

    /// The part of [`dds`](Self::dds) that precedes the texels.
    pub fn dds_header(&self) -> Vec<u8> {
        let shape = &self.shape;
        let mut words = vec![0; 32];
        words[..8].copy_from_slice(&[
            u32::from_le_bytes(*b"DDS "),
            124,
            0x2_1007,
            shape.height,
            shape.width,
            0,
            0,
            shape.levels,
        ]);
        let four_cc =
            if shape.kind == Kind::Array { Some(u32::from_le_bytes(*b"DX10")) } else { self.four_cc() };
        words[19..27].copy_from_slice(&match four_cc {
            Some(code) => [32, 4, code, 0, 0, 0, 0, 0],
            None => [32, 0x41, 0, 32, 0xFF_0000, 0xFF00, 0xFF, 0xFF00_0000],
        });
        words[27] = 0x40_1008;
        words[28] = if shape.kind == Kind::Cube { 0xFE00 } else { 0 };
        if shape.kind == Kind::Array {
            let dxgi_format = self.dxt().map_or(87, |digit| 71 + u32::from(digit / 2) * 3);
            words.extend([dxgi_format, 3, 0, shape.layers, 0]);
        }
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// As a DDS file.
    pub fn dds(&self) -> Vec<u8> {
        std::iter::once(self.dds_header()).chain(self.levels_from(0)).collect::<Vec<_>>().concat()
    }

    /// As a KTX2 file, with these keys and values.
    pub fn ktx2(&self, with_zlib: bool, keys: &[(&str, &str)]) -> Vec<u8> {
        let level = |level| (0..self.shape.layers).flat_map(|layer| self.stored(level, layer)).collect();
        let vulkan_format = self.dxt().map_or(50, |digit| 133 + u32::from(digit));
        crate::ktx2(
            vulkan_format,
            &self.shape,
            &(0..self.shape.levels).map(level).collect::<Vec<_>>(),
            with_zlib,
            keys,
        )
    }

    /// The bytes of each level from `first` on, layer by layer.
    pub fn levels_from(&self, first: u32) -> impl Iterator<Item = Vec<u8>> {
        (0..self.shape.layers)
            .flat_map(move |layer| (first..self.shape.levels).map(move |level| self.stored(level, layer)))
    }

    /// As the payload of a TXD raster chunk, for Direct3D 8 or 9.
    pub fn raster(&self, name: &str, platform: u32) -> Vec<u8> {
        self.raster_around(name, platform, self.levels_from(0))
    }

    /// Like [`raster`](Self::raster), with other bytes for its levels.
    pub fn raster_around(
        &self,
        name: &str,
        platform: u32,
        levels: impl IntoIterator<Item = Vec<u8>>,
    ) -> Vec<u8> {
        let mut bytes = [platform, 0x1106].map(u32::to_le_bytes).concat();
        bytes.extend(name.bytes().chain(std::iter::repeat(0)).take(32).chain([0; 32]));
        let (raster_format, depth) = if self.dxt().is_some() { (0x300_u32, 16) } else { (0x500, 32) };
        let (format, flags) = match platform {
            8 => (1, self.dxt().unwrap_or(0)),
            _ => (
                self.four_cc().unwrap_or(21),
                1 | u8::from(self.dxt().is_some()) << 3 | u8::from(self.shape.kind == Kind::Cube) << 1,
            ),
        };
        bytes.extend(
            [raster_format, format, self.shape.width | self.shape.height << 16]
                .map(u32::to_le_bytes)
                .concat(),
        );
        bytes.extend([depth, self.shape.levels as u8, 4, flags]);
        for level in levels {
            bytes.extend((level.len() as u32).to_le_bytes());
            bytes.extend(level);
        }
        bytes
    }
}
