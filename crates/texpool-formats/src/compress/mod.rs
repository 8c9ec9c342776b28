//! Encodes BC blocks. BC1 to BC5 are done here, one block to each lane of a vector, and give the same
//! bytes on every processor. BC6H and BC7 come from libraries.

mod channel;
mod colour;
mod lanes;

use basisu::fastenc::bc7f;
use block_compression::{BC6HSettings, CompressionVariant};
use fearless_simd::{Level, dispatch, prelude::*};
use half::f16;

use crate::Format;
use crate::encoding::from_wide;
use lanes::{MAX_LANES, Texels};

/// The four rows of texels under one row of blocks.
pub(crate) type Strip<'a> = [&'a [u8]; 4];

impl Format {
    /// Whether texels can be converted to it, which making mips needs too.
    pub fn can_encode(self) -> bool {
        use Format::*;
        !matches!(self, Bc6h { signed: true } | Etc2Rgb | Etc2RgbA1 | Etc2Rgba | Astc(..))
    }
}

/// Compresses an RGBA image of `width` texels across into `blocks`. In BC1, alpha under 128 is cut out.
///
/// # Panics
/// Unless `format` is BC1 to BC5 or BC7, and `blocks` has just the room that is needed.
pub fn compress(format: Format, rgba: &[u8], width: u32, blocks: &mut [u8]) {
    let (pitch, row_bytes) = (width as usize * 4, width.div_ceil(4) as usize * format.block_bytes());
    assert!(!format.is_wide() && blocks.len() == rgba.len().div_ceil(4 * pitch) * row_bytes);
    for (rows, out) in rgba.chunks(4 * pitch).zip(blocks.chunks_mut(row_bytes)) {
        let row = |index: usize| &rows[(index * pitch).min(rows.len() - pitch)..][..pitch];
        encode_strip(format, [0, 1, 2, 3].map(row), out);
    }
}

/// Texels are wide for BC6H, and otherwise narrow. The last of a row fills out its block.
pub(crate) fn encode_strip(format: Format, strip: Strip, out: &mut [u8]) {
    match format {
        Format::Bc7 => {
            for (index, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
                bc7f::fast_pack_bc7_auto_rgba(out, &block(strip, index), bc7f::flags::DEFAULT);
            }
        }
        Format::Bc6h { .. } => {
            let variant = CompressionVariant::BC6H(BC6HSettings::very_fast());
            let halves = |texel| from_wide(texel).map(|value| f16::from_f32(value.clamp(0.0, 65_504.0)));
            for (index, out) in out.chunks_mut(16).enumerate() {
                let texels = block(strip, index).map(halves);
                block_compression::encode::compress_rgba16(variant, texels.as_flattened(), out, 4, 4, 16);
            }
        }
        _ => dispatch!(Level::new(), simd => encode_with(simd, format, strip, out)),
    }
}

fn block<const N: usize>(strip: Strip, index: usize) -> [[u8; N]; 16] {
    std::array::from_fn(|texel| {
        let row = strip[texel / 4].as_chunks().0;
        row[(4 * index + texel % 4).min(row.len() - 1)]
    })
}

#[inline(always)]
fn encode_with<S: Simd>(simd: S, format: Format, strip: Strip, out: &mut [u8]) {
    let (run, out_run) = (S::i16s::LEN * 16, S::i16s::LEN * format.block_bytes());
    let (mut padded, mut spare) = ([[0; MAX_LANES * 16]; 4], [0; MAX_LANES * 16]);
    for (index, out) in out.chunks_mut(out_run).enumerate() {
        let mut rows = strip;
        for (row, padded) in rows.iter_mut().zip(&mut padded) {
            *row = &row[index * run..];
            if row.len() < run {
                let (texels, rest) = padded.split_at_mut(row.len());
                texels.copy_from_slice(row);
                rest.as_chunks_mut().0.fill(*row.last_chunk::<4>().expect("a row has a texel"));
                *row = padded;
            }
        }
        let is_whole = out.len() == out_run;
        encode_run(simd, format, rows, if is_whole { out } else { &mut spare });
        if !is_whole {
            out.copy_from_slice(&spare[..out.len()]);
        }
    }
}

#[inline(always)]
fn encode_run<S: Simd>(simd: S, format: Format, rows: Strip, out: &mut [u8]) {
    let texels = Texels::load(simd, rows);
    let [red, green, _, alpha] = &texels.0;
    let last = match format {
        Format::Bc1 if colour::has_holes::<S>(alpha) => colour::encode::<S, true>(simd, &texels),
        Format::Bc1 | Format::Bc2 | Format::Bc3 => colour::encode::<S, false>(simd, &texels),
        Format::Bc4 | Format::Bc5 => {
            channel::interpolated(simd, if format == Format::Bc4 { red } else { green })
        }
        _ => panic!("{format:?} cannot be encoded"),
    };
    let first = match format {
        Format::Bc1 | Format::Bc4 => return lanes::store::<S, 4>(last, out),
        Format::Bc2 => channel::explicit(simd, alpha),
        _ => channel::interpolated(simd, if format == Format::Bc3 { alpha } else { red }),
    };
    lanes::store::<S, 8>([first[0], first[1], first[2], first[3], last[0], last[1], last[2], last[3]], out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_of_vector_gives_the_same_blocks() {
        let mut random = fastrand::Rng::with_seed(1);
        let rows =
            [3, 20, 90, 255].map(|most| (0..4 * 333).map(|_| 255 - random.u8(..=most)).collect::<Vec<u8>>());
        for format in [Format::Bc1, Format::Bc2, Format::Bc3, Format::Bc4, Format::Bc5] {
            for picks in [[0, 0, 0, 0], [0, 1, 0, 1], [0, 1, 2, 3]] {
                let strip = picks.map(|pick| &rows[pick][..]);
                let [mut best, mut baseline] = [0; 2].map(|_| vec![0; 84 * format.block_bytes()]);
                encode_strip(format, strip, &mut best);
                dispatch!(Level::baseline(), simd => encode_with(simd, format, strip, &mut baseline));
                assert!(best == baseline, "{format:?}");
            }
        }
    }
}
