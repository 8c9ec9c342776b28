//! Blocks of one channel: the alpha of BC2 and BC3, and each half of BC4 and BC5.

use fearless_simd::prelude::*;

use super::lanes::{Channel, Lanes, from_floats, splat, to_floats};

/// Four bits for each texel.
#[inline(always)]
pub fn explicit<S: Simd>(simd: S, values: &Channel<S>) -> [Lanes<S>; 4] {
    let mut words = [splat(simd, 0); 4];
    for (texel, &value) in values.iter().enumerate() {
        // 241 / 4096 is a seventeenth.
        words[texel / 4] |= ((((value + 8) * 241) >> 12) & 15) << (texel as u32 % 4 * 4);
    }
    words
}

/// The least and the most, and for each texel one of eight steps between them.
#[inline(always)]
pub fn interpolated<S: Simd>(simd: S, values: &Channel<S>) -> [Lanes<S>; 4] {
    let (mut least, mut most) = (values[0], values[0]);
    for &value in values {
        (least, most) = (least.min(value), most.max(value));
    }
    let (whole, range) = (S::f32s::splat(simd, 7.0 * 4096.0), to_floats::<S>((most - least).max(1)));
    let scale = from_floats::<S>([whole / range[0] + 0.5, whole / range[1] + 0.5]);
    let mut rows = [splat(simd, 0); 4];
    for (y, row) in rows.iter_mut().enumerate() {
        for x in (0..4).rev() {
            let step = ((values[4 * y + x] - least) * scale + 2048) >> 12;
            // The codes run 1, 7, 6 ... 2, 0.
            let code = -step & 7;
            *row = *row << 3 | code.simd_lt(2).select(code ^ 1, code);
        }
    }
    [most | least << 8, rows[0] | rows[1] << 12, rows[1] >> 4 | rows[2] << 8, rows[2] >> 8 | rows[3] << 4]
}
