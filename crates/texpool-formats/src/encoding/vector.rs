//! The common conversions to RGBA, written so that the compiler vectorises them, and built again
//! for AVX2 to be chosen at run time.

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
        Encoding::RGB8 => each_triple::<0, 2>(row, out),
        Encoding::BGR8 => each_triple::<2, 0>(row, out),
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

#[inline(always)]
fn each_triple<const RED: usize, const BLUE: usize>(row: &[u8], out: &mut [u8]) {
    for (texel, out) in row.as_chunks::<3>().0.iter().zip(out.as_chunks_mut::<4>().0) {
        (out[0], out[1], out[2], out[3]) = (texel[RED], texel[1], texel[BLUE], 255);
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
