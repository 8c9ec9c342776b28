//! Trilinear filtering of sRGB texels in the heap, clamped at the edges.

use glam::{Vec2, Vec4};
use texpool::formats::{decode_block, srgb};
use texpool::{Format, Texels};

/// Blocks that were decoded lately, since neighbouring pixels sample the same ones.
pub struct BlockCache {
    /// The address of the block, and its texels.
    slots: Box<[(usize, [[u8; 4]; 16]); 2048]>,
}

impl BlockCache {
    /// It is valid for one frame, after which blocks may move.
    pub fn new() -> Self {
        Self { slots: Box::new([(0, [[0; 4]; 16]); 2048]) }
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
    levels: Vec<Level<'a>>,
    tables: &'static srgb::Tables,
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
        Self { format: shape.format, levels: (0..shape.levels).map(level).collect(), tables: srgb::tables() }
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
        let [red, green, blue, alpha] = if self.format.is_compressed() {
            let block = &level.bytes[y / 4 * level.row_bytes + x / 4 * self.format.block_bytes()..];
            let (address, texels) = &mut cache.slots[(x / 4 % 256) | (y / 4 % 4) << 8 | (index % 2) << 10];
            if *address != block.as_ptr().addr() {
                (*address, *texels) = (block.as_ptr().addr(), decode_block(self.format, block));
            }
            texels[y % 4 * 4 + x % 4]
        } else {
            level.bytes[y * level.row_bytes..].as_chunks().0[x]
        };
        Vec4::new(
            self.tables.decode(red),
            self.tables.decode(green),
            self.tables.decode(blue),
            f32::from(alpha) / 255.0,
        )
    }
}
