//! Estimates whether a level holds more detail than the level below it would.
//!
//! An image that was scaled up has contrast, but next to nothing at the finest scale. In each strip of 16
//! rows the busiest square tile is tested, so that a few sharp letters on a plain ground are not missed.

use crate::encoding::Decoder;
use crate::{Band, Format, Shape};

const SIDE: usize = 16;
/// A shorter side has too few tiles to go by.
const MIN_SIDE: u32 = 64;
/// The contrast that rounding to 8 bits stands for.
const LEAST_CONTRAST: f32 = 100.0;

/// The most fine detail for each unit of contrast: in any one tile, and in all of them together. They lie between
/// what photographs have and what their copies have after scaling by 2 with a linear, cubic or Lanczos filter.
const LIMITS: [f32; 2] = [0.6, 0.35];
/// Compression adds noise at the finest scale.
const LIMITS_IN_BLOCKS: [f32; 2] = [1.5, 0.7];

type Tile = [[u8; 4 * SIDE]; SIDE];

pub struct Detail<'a> {
    shape: Shape,
    strip: &'a mut Vec<u8>,
    limits: [f32; 2],
    /// Each tile so far is made of squares of 2x2, as after scaling without a filter.
    is_doubled: bool,
    is_smooth: bool,
    fine: f32,
    contrast: f32,
}

impl<'a> Detail<'a> {
    pub fn new(shape: &Shape, strip: &'a mut Vec<u8>) -> Self {
        let format = shape.format;
        let can_tell = shape.width.min(shape.height) >= MIN_SIDE
            && !format.is_wide()
            && matches!(format.block_size(), (1, 1) | (4, 4));
        let limits = if format.is_compressed() && format != Format::Bc7 { LIMITS_IN_BLOCKS } else { LIMITS };
        Self {
            shape: *shape,
            strip,
            limits,
            is_doubled: can_tell,
            is_smooth: can_tell,
            fine: 0.0,
            contrast: 0.0,
        }
    }

    pub fn is_lacking(&self) -> bool {
        self.is_doubled || self.is_smooth && self.fine <= self.limits[1] * self.contrast
    }

    pub fn add(&mut self, band: Band, mut bytes: &[u8]) {
        let strip_bytes = self.shape.row_bytes(0) * SIDE / self.shape.format.block_size().1 as usize;
        if band.first_row == 0 {
            self.strip.clear();
        }
        while (self.is_doubled || self.is_smooth) && !bytes.is_empty() {
            let (taken, rest) = bytes.split_at(bytes.len().min(strip_bytes.saturating_sub(self.strip.len())));
            self.strip.extend_from_slice(taken);
            if self.strip.len() >= strip_bytes {
                self.test(&self.busiest_tile());
                self.strip.clear();
            }
            bytes = rest;
        }
    }

    fn busiest_tile(&self) -> Tile {
        let (format, row_bytes) = (self.shape.format, self.shape.row_bytes(0));
        let block_side = format.block_size().0 as usize;
        let tile_bytes = SIDE / block_side * format.block_bytes();
        let rows = |column: usize| {
            self.strip.chunks_exact(row_bytes).map(move |row| &row[column * tile_bytes..][..tile_bytes])
        };
        let decode = |column| {
            let (decoder, mut tile) = (Decoder::new(format.encoding()), [[0; 4 * SIDE]; SIDE]);
            for (row, out) in rows(column).zip(tile.chunks_mut(block_side)) {
                decoder.decode_row(row, SIDE as u32, out.as_flattened_mut(), false);
            }
            tile
        };
        let busyness = |&column: &usize| match format {
            Format::Bc1 | Format::Bc2 | Format::Bc3 => rows(column)
                .flat_map(|row| row.chunks_exact(format.block_bytes()))
                .map(|block| spread(format, block))
                .max(),
            Format::Rgba8 => Some(steepest(rows(column))),
            _ => Some(steepest(decode(column).iter().map(|row| &row[..]))),
        };
        decode((0..self.shape.width as usize / SIDE).max_by_key(busyness).unwrap_or(0))
    }

    fn test(&mut self, tile: &Tile) {
        let is_doubled = |[upper, lower]: &[[u8; 4 * SIDE]; 2]| {
            upper == lower && upper.as_chunks::<8>().0.iter().all(|pair| pair[..4] == pair[4..])
        };
        self.is_doubled = self.is_doubled && tile.as_chunks().0.iter().all(is_doubled);
        if self.is_smooth {
            let tile = as_seen(tile);
            let (fine, contrast) = (fine_detail(&tile), contrast(&tile) + LEAST_CONTRAST);
            self.is_smooth = fine <= self.limits[0] * contrast;
            (self.fine, self.contrast) = (self.fine + fine, self.contrast + contrast);
        }
    }
}

/// How far apart a block's ends are, which needs no decoding. A block with one index throughout is flat.
fn spread(format: Format, block: &[u8]) -> u32 {
    let (alpha, colour) = block.split_at(block.len() - 8);
    let [first, second] = [0, 2].map(|at| u16::from_le_bytes([colour[at], colour[at + 1]]));
    let apart = |shift: u32, mask: u16| u32::from((first >> shift & mask).abs_diff(second >> shift & mask));
    let is_flat = matches!(
        colour[4..],
        [0, 0, 0, 0] | [0x55, 0x55, 0x55, 0x55] | [0xAA, 0xAA, 0xAA, 0xAA] | [0xFF, 0xFF, 0xFF, 0xFF]
    );
    let alpha_spread = match format {
        Format::Bc2 => alpha.iter().map(|pair| pair.abs_diff(alpha[0].rotate_left(4))).max().unwrap_or(0),
        Format::Bc3 if alpha[2..] != [0; 6] => alpha[0].abs_diff(alpha[1]),
        _ => 0,
    };
    u32::from(alpha_spread)
        + if is_flat { 0 } else { 8 * apart(11, 31) + 4 * apart(5, 63) + 8 * apart(0, 31) }
}

/// The greatest step between neighbours, across or down, in rows of RGBA.
fn steepest<'a>(rows: impl Iterator<Item = &'a [u8]>) -> u32 {
    let step = |a: &[u8], b: &[u8]| a.iter().zip(b).fold(0, |most, (a, b)| a.abs_diff(*b).max(most));
    let (mut above, mut most) = (&[][..], 0);
    for row in rows {
        (most, above) = (most.max(step(row, &row[4..])).max(step(row, above)), row);
    }
    most.into()
}

/// Colour counts as far as alpha lets it show.
fn as_seen(tile: &Tile) -> Tile {
    let mut seen = *tile;
    for texel in seen.as_flattened_mut().as_chunks_mut::<4>().0.iter_mut().filter(|texel| texel[3] < 255) {
        let alpha = u16::from(texel[3]);
        texel[..3].iter_mut().for_each(|value| *value = (u16::from(*value) * alpha / 255) as u8);
    }
    seen
}

/// The mean square of the fourth difference, across and down, summed over the channels.
fn fine_detail(tile: &Tile) -> f32 {
    const PLACES: usize = SIDE - 4;
    fn energy<const N: usize>([a, b, c, d, e]: [&[u8]; 5]) -> u32 {
        let square = |index: usize| {
            let [a, b, c, d, e] = [a[index], b[index], c[index], d[index], e[index]].map(i16::from);
            i32::from(a + e - 4 * (b + d) + 6 * c).pow(2) as u32
        };
        (0..N).map(square).sum()
    }
    let across =
        tile.iter().map(|row| energy::<{ 4 * PLACES }>([0, 4, 8, 12, 16].map(|at| &row[at..][..4 * PLACES])));
    let down = tile.windows(5).map(|rows| energy::<{ 4 * SIDE }>([0, 1, 2, 3, 4].map(|row| &rows[row][..])));
    across.chain(down).map(|energy| energy as f32).sum::<f32>() / (2 * SIDE * PLACES) as f32
}

/// The mean square of the range within each 4x4 block, summed over the channels.
fn contrast(tile: &Tile) -> f32 {
    let mut total = 0;
    for [a, b, c, d] in tile.as_chunks().0 {
        let low: [u8; 4 * SIDE] = std::array::from_fn(|at| a[at].min(b[at]).min(c[at]).min(d[at]));
        let high: [u8; 4 * SIDE] = std::array::from_fn(|at| a[at].max(b[at]).max(c[at]).max(d[at]));
        for (low, high) in low.as_chunks::<16>().0.iter().zip(high.as_chunks::<16>().0) {
            for at in 0..4 {
                let least = low[at].min(low[at + 4]).min(low[at + 8]).min(low[at + 12]);
                let most = high[at].max(high[at + 4]).max(high[at + 8]).max(high[at + 12]);
                total += u32::from(most - least).pow(2);
            }
        }
    }
    total as f32 / (SIDE * SIDE / 16) as f32
}
