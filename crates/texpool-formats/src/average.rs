use crate::mips::WeightedMean;
use crate::{Band, ColourSpace, MAX_BLOCK_TEXELS, Shape, decode_block, srgb};

/// Estimates a texture's average colour from a sparse grid of texels in its smallest level.
#[derive(Clone, Debug, Default)]
pub struct AverageColour(WeightedMean);

/// Samples along each side. It is prime, so that regular patterns are seldom hit in step.
const GRID: u32 = 11;

impl AverageColour {
    /// Takes in a band of `shape`. Bands of other levels and layers are passed over.
    pub fn add(&mut self, shape: &Shape, band: Band, bytes: &[u8]) {
        if band.level + 1 != shape.levels || band.layer != 0 {
            return;
        }
        let (width, height) = shape.level_size(band.level);
        let (across, down) = shape.format.block_size();
        let spread = |length: u32| {
            let count = length.min(GRID);
            (0..count).map(move |step| (2 * step + 1) * length / (2 * count))
        };
        let mut texels = [[0; 4]; MAX_BLOCK_TEXELS];
        let rows = band.first_row..band.first_row + band.rows;
        for y in spread(height).filter(|y| rows.contains(&(y / down))) {
            let row = &bytes[(y / down - rows.start) as usize * shape.row_bytes(band.level)..];
            for x in spread(width) {
                let block = &row[(x / across) as usize * shape.format.block_bytes()..];
                decode_block(shape.format, block, &mut texels);
                let texel = texels[(y % down * across + x % across) as usize];
                self.0.add(texel, 1.0, shape.colour_space, srgb::tables());
            }
        }
    }

    /// The average as RGBA, or `None` if the smallest level was not seen.
    pub fn get(&self, colour_space: ColourSpace) -> Option<[u8; 4]> {
        (!self.0.is_empty()).then(|| self.0.get(colour_space, srgb::tables()))
    }
}
