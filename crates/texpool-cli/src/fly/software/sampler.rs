//! Trilinear filtering of texels in the heap, clamped at the edges.

use std::sync::LazyLock;

use glam::{Vec2, Vec4};
use texpool::formats::{MAX_BLOCK_TEXELS, decode_block, srgb};
use texpool::{ColourSpace, Format, Texels};

/// Blocks that were decoded lately, since neighbouring pixels sample the same ones.
pub struct BlockCache {
    /// The address of a block of 4x4, and its texels.
    slots: Box<[(usize, [[u8; 4]; 16]); 2048]>,
    /// The same for other sizes of block, which are rare.
    odd_slots: Box<[(usize, [[u8; 4]; MAX_BLOCK_TEXELS]); 128]>,
}

impl BlockCache {
    /// It is valid for one frame, after which blocks may move.
    pub fn new() -> Self {
        Self {
            slots: Box::new([(0, [[0; 4]; 16]); 2048]),
            odd_slots: Box::new([(0, [[0; 4]; MAX_BLOCK_TEXELS]); 128]),
        }
    }
}

struct Level<'a> {
    bytes: &'a [u8],
    row_bytes: usize,
    size: Vec2,
    last: [usize; 2],
}

pub struct Sampler<'a> {
    format: Format,
    block_size: (usize, usize),
    block_bytes: usize,
    levels: Vec<Level<'a>>,
    /// The light of each stored value.
    light: &'static [f32; 256],
}

impl<'a> Sampler<'a> {
    pub fn new(texels: Texels<'a>) -> Self {
        let shape = texels.shape();
        let level = |level| {
            let (width, height) = shape.level_size(level);
            Level {
                bytes: texels.level(level, 0),
                row_bytes: shape.row_bytes(level),
                size: Vec2::new(width as f32, height as f32),
                last: [width as usize - 1, height as usize - 1],
            }
        };
        static LINEAR: LazyLock<[f32; 256]> =
            LazyLock::new(|| std::array::from_fn(|value| value as f32 / 255.0));
        static SRGB: LazyLock<[f32; 256]> =
            LazyLock::new(|| std::array::from_fn(|value| srgb::tables().decode(value as u8)));
        let (format, (across, down)) = (shape.format, shape.format.block_size());
        Self {
            format,
            block_size: (across as usize, down as usize),
            block_bytes: format.block_bytes(),
            levels: (0..shape.levels).map(level).collect(),
            light: if shape.colour_space == ColourSpace::Srgb { &SRGB } else { &LINEAR },
        }
    }

    /// Linear light and alpha at `uv`, given how that changes from one pixel to the next.
    #[inline]
    pub fn trilinear(&self, uv: Vec2, across: Vec2, down: Vec2, cache: &mut BlockCache) -> Vec4 {
        let size = self.levels[0].size;
        let footprint = (across * size).length_squared().max((down * size).length_squared());
        let lod =
            if footprint > 1.0 { (footprint.log2() / 2.0).min((self.levels.len() - 1) as f32) } else { 0.0 };
        let level = lod as usize;
        let (sharper, blend) = (self.bilinear(level, uv, cache), lod - level as f32);
        if blend > 0.0 { sharper.lerp(self.bilinear(level + 1, uv, cache), blend) } else { sharper }
    }

    #[inline]
    fn bilinear(&self, index: usize, uv: Vec2, cache: &mut BlockCache) -> Vec4 {
        let level = &self.levels[index];
        let place = (uv * level.size - 0.5).max(Vec2::ZERO);
        let (left, top) = ((place.x as usize).min(level.last[0]), (place.y as usize).min(level.last[1]));
        let (right, bottom) = ((left + 1).min(level.last[0]), (top + 1).min(level.last[1]));
        let (across, down) = (place.x - left as f32, place.y - top as f32);
        let upper = self.texel(index, left, top, cache).lerp(self.texel(index, right, top, cache), across);
        upper.lerp(
            self.texel(index, left, bottom, cache).lerp(self.texel(index, right, bottom, cache), across),
            down,
        )
    }

    #[inline(always)]
    fn texel(&self, index: usize, x: usize, y: usize, cache: &mut BlockCache) -> Vec4 {
        let level = &self.levels[index];
        let block = |x: usize, y: usize| &level.bytes[y * level.row_bytes + x * self.block_bytes..];
        let texel = match self.block_size {
            _ if self.format == Format::Rgba8 => block(x, y).as_chunks().0[0],
            (4, 4) => {
                let slot = &mut cache.slots[(x / 4 % 256) | (y / 4 % 4) << 8 | (index % 2) << 10];
                self.decoded(block(x / 4, y / 4), slot)[y % 4 * 4 + x % 4]
            }
            (across, down) => {
                let slot = &mut cache.odd_slots[(x / across % 32) | (y / down % 2) << 5 | (index % 2) << 6];
                self.decoded(block(x / across, y / down), slot)[y % down * across + x % across]
            }
        };
        let light = |channel: usize| self.light[usize::from(texel[channel])];
        Vec4::new(light(0), light(1), light(2), f32::from(texel[3]) / 255.0)
    }

    #[inline(always)]
    fn decoded<'s, const N: usize>(
        &self,
        block: &[u8],
        (address, texels): &'s mut (usize, [[u8; 4]; N]),
    ) -> &'s [[u8; 4]; N] {
        if *address != block.as_ptr().addr() {
            *address = block.as_ptr().addr();
            decode_block(self.format, block, texels);
        }
        texels
    }
}
