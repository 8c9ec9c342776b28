//! Turns rows of texels into vectors with a block in each 16-bit lane, and such vectors into blocks.
//!
//! The encoders use loops and never closures, which would be compiled without the vector instructions.

use fearless_simd::prelude::*;

use super::Strip;

pub const MAX_LANES: usize = 32;

pub type Lanes<S> = <S as Simd>::i16s;
/// One channel of a block's sixteen texels.
pub type Channel<S> = [Lanes<S>; 16];

/// Red, green, blue and alpha.
pub struct Texels<S: Simd>(pub [Channel<S>; 4]);

impl<S: Simd> Texels<S> {
    #[inline(always)]
    pub fn load(simd: S, rows: Strip) -> Self {
        let mut channels = [[splat(simd, 0); 16]; 4];
        for (y, row) in rows.into_iter().enumerate() {
            let row = &row[..8 * S::u8s::LEN];
            let mut columns = [S::u32s::splat(simd, 0); 8];
            for (index, column) in columns.iter_mut().enumerate() {
                *column = S::u8s::from_slice(simd, &row[index * S::u8s::LEN..][..S::u8s::LEN]).bitcast();
            }
            let columns = unzip::<S>(unzip::<S>(columns));
            for x in 0..4 {
                let (red_green, blue_alpha) =
                    columns[2 * x].bitcast::<S::u16s>().deinterleave(columns[2 * x + 1].bitcast::<S::u16s>());
                channels[0][4 * y + x] = (red_green & 255).bitcast();
                channels[1][4 * y + x] = (red_green >> 8).bitcast();
                channels[2][4 * y + x] = (blue_alpha & 255).bitcast();
                channels[3][4 * y + x] = (blue_alpha >> 8).bitcast();
            }
        }
        Self(channels)
    }
}

/// The even elements of all the vectors, and then the odd.
#[inline(always)]
fn unzip<S: Simd>(vectors: [S::u32s; 8]) -> [S::u32s; 8] {
    let mut out = vectors;
    for index in 0..4 {
        (out[index], out[index + 4]) = vectors[2 * index].deinterleave(vectors[2 * index + 1]);
    }
    out
}

/// Writes each lane's `N` words in a row.
#[inline(always)]
pub fn store<S: Simd, const N: usize>(mut words: [Lanes<S>; N], out: &mut [u8]) {
    for _ in 0..N.ilog2() {
        let before = words;
        for index in 0..N / 2 {
            (words[2 * index], words[2 * index + 1]) = before[index].interleave(before[index + N / 2]);
        }
    }
    for (word, out) in words.into_iter().zip(out.chunks_exact_mut(S::u8s::LEN)) {
        word.bitcast::<S::u8s>().store_slice(out);
    }
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: i16) -> Lanes<S> {
    S::i16s::splat(simd, value)
}

/// The lower and the upper half of the lanes.
#[inline(always)]
pub fn to_floats<S: Simd>(lanes: Lanes<S>) -> [S::f32s; 2] {
    let (low, high) = lanes.widen();
    [low.to_float(), high.to_float()]
}

/// Rounds towards zero.
#[inline(always)]
pub fn from_floats<S: Simd>([low, high]: [S::f32s; 2]) -> Lanes<S> {
    low.to_int::<S::i32s>().relaxed_narrow(high.to_int::<S::i32s>())
}
