//! The common conversions to RGBA, written so that the compiler vectorises them, and built again
//! for AVX2 to be chosen at run time.

use fearless_simd::{Level, dispatch, prelude::*, u8x16};
use multiversion::multiversion;

use super::Encoding;

const OPAQUE: u32 = 0xFF00_0000;

/// Returns false if `encoding` is not one of them.
#[multiversion(targets("x86_64+avx2", "x86+avx2"))]
pub fn decode_row(encoding: Encoding, row: &[u8], out: &mut [u8]) -> bool {
    let word = u32::from_le_bytes;
    match encoding {
        Encoding::RGBA8 => out.copy_from_slice(&row[..out.len()]),
        Encoding::BGRA8 => each_texel(row, out, |texel| swap_red_and_blue(word(texel))),
        Encoding::BGRX8 => each_texel(row, out, |texel| swap_red_and_blue(word(texel)) | OPAQUE),
        Encoding::RGBX8 => each_texel(row, out, |texel| word(texel) | OPAQUE),
        Encoding::RGB8 => each_triple(row, out, [0, 1, 2]),
        Encoding::BGR8 => each_triple(row, out, [2, 1, 0]),
        Encoding::L8 => each_texel(row, out, |[grey]| (u32::from(grey) * 0x01_0101) | OPAQUE),
        Encoding::LA8 => {
            each_texel(row, out, |[grey, alpha]| (u32::from(grey) * 0x01_0101) | u32::from(alpha) << 24)
        }
        Encoding::R5G6B5 => each_short(row, out, |v| [five(v >> 11), six(v >> 5), five(v), 255]),
        Encoding::X1R5G5B5 => each_short(row, out, |v| [five(v >> 10), five(v >> 5), five(v), 255]),
        Encoding::A1R5G5B5 => {
            each_short(row, out, |v| [five(v >> 10), five(v >> 5), five(v), (v >> 15) * 255])
        }
        Encoding::A4R4G4B4 => {
            each_short(row, out, |v| [v >> 8, v >> 4, v, v >> 12].map(|nibble| (nibble & 15) * 17))
        }
        _ => return false,
    }
    true
}

pub fn look_up(row: &[u8], palette: &[[u8; 4]; 256], out: &mut [u8]) {
    let (blocks, rest) = out.as_chunks_mut::<32>();
    for (indices, out) in row.as_chunks::<8>().0.iter().zip(blocks.iter_mut()) {
        out.copy_from_slice(indices.map(|index| palette[usize::from(index)]).as_flattened());
    }
    each_texel(&row[blocks.len() * 8..], rest, |[index]| u32::from_le_bytes(palette[usize::from(index)]));
}

#[inline(always)]
fn swap_red_and_blue(texel: u32) -> u32 {
    texel & 0xFF00_FF00 | (texel & 0x00FF_00FF).rotate_left(16)
}

/// The low five bits, times 255/31 and rounded.
#[inline(always)]
fn five(bits: u16) -> u16 {
    ((bits & 31) * 527 + 23) >> 6
}

#[inline(always)]
fn six(bits: u16) -> u16 {
    ((bits & 63) * 259 + 33) >> 6
}

#[inline(always)]
fn each_texel<const N: usize>(row: &[u8], out: &mut [u8], convert: impl Fn([u8; N]) -> u32) {
    for (texel, out) in row.as_chunks().0.iter().zip(out.as_chunks_mut().0) {
        *out = convert(*texel).to_le_bytes();
    }
}

/// `order` is where red, green and blue are. The compiler's own shuffles take twice as long as these.
fn each_triple(row: &[u8], out: &mut [u8], order: [u8; 3]) {
    let (runs, rest) = out.as_chunks_mut();
    dispatch!(Level::new(), simd => shuffle_triples(simd, row.as_chunks().0, runs, order));
    each_texel::<3>(&row[runs.len() * 48..], rest, |texel| {
        let [red, green, blue] = order.map(|at| texel[usize::from(at)]);
        u32::from_le_bytes([red, green, blue, 255])
    });
}

#[inline(always)]
fn shuffle_triples<S: Simd>(simd: S, runs: &[[u8; 48]], out: &mut [[u8; 64]], [red, green, blue]: [u8; 3]) {
    let vector = |texels: [[u8; 4]; 4]| u8x16::from_slice(simd, texels.as_flattened());
    let order = vector([0, 3, 6, 9].map(|at| [at + red, at + green, at + blue, 0]));
    let opaque = vector([OPAQUE.to_le_bytes(); 4]);
    // The last load starts early, to stay within the run.
    let loads = [(0, order), (12, order), (24, order), (32, order + 4)];
    for (run, out) in runs.iter().zip(out) {
        for ((at, order), out) in loads.into_iter().zip(out.chunks_exact_mut(16)) {
            (u8x16::from_slice(simd, &run[at..at + 16]).swizzle_dyn(order) | opaque).store_slice(out);
        }
    }
}

/// It stays in 16-bit lanes, of which a vector has twice as many.
#[inline(always)]
fn each_short(row: &[u8], out: &mut [u8], channels: impl Fn(u16) -> [u16; 4]) {
    for (texel, out) in row.as_chunks().0.iter().zip(out.as_chunks_mut::<2>().0.as_chunks_mut().0) {
        let [red, green, blue, alpha] = channels(u16::from_le_bytes(*texel));
        *out = [(red | green << 8).to_le_bytes(), (blue | alpha << 8).to_le_bytes()];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_24_bits_convert_at_every_width_and_with_padding() {
        for (width, padding) in (1..70).flat_map(|width| [(width, 0), (width, 3)]) {
            let row: Vec<u8> = (0..3 * width + padding).map(|at| at as u8).collect();
            for (encoding, [red, blue]) in [(Encoding::RGB8, [0, 2]), (Encoding::BGR8, [2, 0])] {
                let mut out = vec![[0; 4]; width];
                assert!(decode_row(encoding, &row, out.as_flattened_mut()));
                let expected = (0..).step_by(3).take(width).map(|at: u8| [at + red, at + 1, at + blue, 255]);
                assert_eq!(out, expected.collect::<Vec<_>>());
            }
        }
    }
}
