//! Finds whether a level is opaque, and whether it is one colour.

use crate::{Band, Format, MAX_BLOCK_TEXELS, Shape, decode_block};

pub struct Uniformity {
    shape: Shape,
    pub is_opaque: bool,
    pub is_one_colour: bool,
    /// The first block, and its first texel.
    first: Option<([u8; 16], [u8; 4])>,
}

impl Uniformity {
    /// Without `tests_alpha` it is never taken for opaque.
    pub fn new(shape: &Shape, tests_alpha: bool) -> Self {
        Self { shape: *shape, is_opaque: tests_alpha, is_one_colour: true, first: None }
    }

    pub fn add(&mut self, band: Band, bytes: &[u8]) {
        for (row, bytes) in (band.first_row..).zip(bytes.chunks(self.shape.row_bytes(0))) {
            if self.is_one_colour {
                self.is_one_colour = self.is_row_one_colour(row, bytes);
            }
            if self.is_opaque {
                self.is_opaque = self.is_row_opaque(row, bytes);
            } else if !self.is_one_colour {
                return;
            }
        }
    }

    fn is_row_one_colour(&mut self, row: u32, bytes: &[u8]) -> bool {
        let (format, size) = (self.shape.format, self.shape.format.block_bytes());
        let (first, colour) = *self.first.get_or_insert_with(|| {
            let (mut block, mut texels) = ([0; 16], [[0; 4]; MAX_BLOCK_TEXELS]);
            block[..size].copy_from_slice(&bytes[..size]);
            decode_block(format, bytes, &mut texels);
            (block, texels[0])
        });
        let is_one_block = bytes[..size] == first[..size] && bytes[size..] == bytes[..bytes.len() - size];
        // Blocks of other bytes may yet be the same colour, unless decoding would round them to it.
        let may_differ = format.is_compressed() && !format.is_wide();
        let checked = if is_one_block { &bytes[..size] } else { bytes };
        (is_one_block || may_differ) && self.all_texels(row, checked, |texel| texel == colour)
    }

    fn is_row_opaque(&self, row: u32, bytes: &[u8]) -> bool {
        let is_plainly_so = match self.shape.format {
            Format::Rgba8 => {
                return bytes.as_chunks().0.iter().fold(!0, |all, &texel| all & u32::from_le_bytes(texel))
                    >> 24
                    == 255;
            }
            Format::Bc2 => all_blocks(bytes, |alpha| alpha == u64::MAX),
            Format::Bc3 => all_blocks(bytes, is_opaque_bc3),
            _ => false,
        };
        is_plainly_so || self.all_texels(row, bytes, |[.., alpha]| alpha == 255)
    }

    /// Tests the texels of a row's first blocks, but for those that overhang the level's edge.
    fn all_texels(&self, row: u32, blocks: &[u8], test: impl Fn([u8; 4]) -> bool) -> bool {
        let Shape { width, height, format, .. } = self.shape;
        let ((across, down), mut texels) = (format.block_size(), [[0; 4]; MAX_BLOCK_TEXELS]);
        (0..).zip(blocks.chunks(format.block_bytes())).all(|(column, block)| {
            decode_block(format, block, &mut texels);
            let (columns, rows) = (across.min(width - column * across), down.min(height - row * down));
            (0..rows).all(|y| (0..columns).all(|x| test(texels[(y * across + x) as usize])))
        })
    }
}

/// Tests the alpha half of each block. It does not stop early, so that it is vectorised.
fn all_blocks(bytes: &[u8], test: impl Fn(u64) -> bool) -> bool {
    let start = |block: &[u8; 16]| u64::from_le_bytes(std::array::from_fn(|index| block[index]));
    bytes.as_chunks().0.iter().fold(true, |all, block| all & test(start(block)))
}

/// The two ways in which encoders say so: every index picks an end that is 255, or the fixed 255.
fn is_opaque_bc3(block: u64) -> bool {
    const LOWEST_BITS: u64 = 0o1111_1111_1111_1111;
    let (first, second, indices) = (block as u8, (block >> 8) as u8, block >> 16);
    let picks_zero = !indices & indices >> 1 & indices >> 2 & LOWEST_BITS != 0;
    (first == 255) & ((indices == 0) | (second == 255) & !picks_zero)
        | (first <= second) & (indices == 7 * LOWEST_BITS)
}
