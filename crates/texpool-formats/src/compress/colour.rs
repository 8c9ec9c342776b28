//! The colour block of BC1, BC2 and BC3.
//!
//! Texels are first ranked by their widest channel. Fitting two end colours to those ranks by least
//! squares finds the block's axis too, so there is no covariance to work out, and every sum fits in
//! 16 bits. The texels are then ranked along that axis and fitted again.
//!
//! With `HOLES`, a block that has a transparent texel gets three colours, and such texels have no say.

use fearless_simd::prelude::*;

use super::lanes::{Channel, Lanes, Texels, from_floats, splat, to_floats};

const CUTOFF: i16 = 128;
/// The largest value of red, green and blue in an end colour.
const FIELD_MAX: [i16; 3] = [31, 63, 31];

type Colour<S> = [Lanes<S>; 3];

#[inline(always)]
pub fn has_holes<S: Simd>(alpha: &Channel<S>) -> bool {
    let mut least = alpha[0];
    for &alpha in alpha {
        least = least.min(alpha);
    }
    least.simd_lt(CUTOFF).any_true()
}

struct Blocks<'a, S: Simd, const HOLES: bool> {
    simd: S,
    texels: &'a Texels<S>,
    /// Of the opaque texels.
    count: Lanes<S>,
    sums: Colour<S>,
    has_three_colours: S::mask16s,
}

#[inline(always)]
pub fn encode<S: Simd, const HOLES: bool>(simd: S, texels: &Texels<S>) -> [Lanes<S>; 4] {
    let zero = splat(simd, 0);
    let mut blocks =
        Blocks::<S, HOLES> { simd, texels, count: zero, sums: [zero; 3], has_three_colours: zero.simd_ne(0) };
    let (mut least, mut most) = ([splat(simd, 255); 3], [zero; 3]);
    for texel in 0..16 {
        blocks.count += blocks.if_opaque(texel, splat(simd, 1), 0);
        for channel in 0..3 {
            let value = texels.0[channel][texel];
            least[channel] = least[channel].min(blocks.if_opaque(texel, value, 255));
            most[channel] = most[channel].max(blocks.if_opaque(texel, value, 0));
            blocks.sums[channel] += blocks.if_opaque(texel, value, 0);
        }
    }
    blocks.has_three_colours = blocks.count.simd_lt(16);

    let ranges = [most[0] - least[0], most[1] - least[1], most[2] - least[2]];
    let is_red = ranges[0].simd_gt(ranges[1]);
    let is_blue = ranges[2].simd_gt(ranges[0].max(ranges[1]));
    let mut places = [zero; 16];
    for (texel, place) in places.iter_mut().enumerate() {
        *place = pick::<S>(is_red, is_blue, blocks.colour(texel)) << 6;
    }
    let bounds = blocks.bounds(pick::<S>(is_red, is_blue, least) << 6, pick::<S>(is_red, is_blue, most) << 6);
    let rough = blocks.fit(&places, bounds);

    let bounds = blocks.project(rough, &mut places);
    let mut ends = blocks.fit(&places, bounds);
    blocks.split_if_equal(&mut ends);

    // The order of the ends says whether the block has three colours or four.
    let is_falling = pack::<S>(ends[0]).cast_unsigned().simd_gt(pack::<S>(ends[1]).cast_unsigned());
    let is_in_order = is_falling ^ blocks.has_three_colours;
    #[expect(clippy::needless_range_loop, reason = "it indexes each of the ends")]
    for channel in 0..3 {
        let (first, second) = (ends[0][channel], ends[1][channel]);
        (ends[0][channel], ends[1][channel]) =
            (is_in_order.select(first, second), is_in_order.select(second, first));
    }
    let bounds = blocks.project(ends, &mut places);
    let mut codes = [zero; 2];
    for (half, codes) in codes.iter_mut().enumerate() {
        for texel in (8 * half..8 * half + 8).rev() {
            // From the first end to the second, the codes run 0, 2, 3, 1.
            let place = places[texel];
            let is_between = place.simd_gt(bounds[0]) ^ place.simd_gt(bounds[2]);
            let code = (is_between.to_vector() & 2) - place.simd_gt(bounds[1]).to_vector();
            *codes = *codes << 2 | blocks.if_opaque(texel, code, 3);
        }
    }
    [pack::<S>(ends[0]), pack::<S>(ends[1]), codes[0], codes[1]]
}

impl<S: Simd, const HOLES: bool> Blocks<'_, S, HOLES> {
    #[inline(always)]
    fn if_opaque(&self, texel: usize, value: Lanes<S>, otherwise: i16) -> Lanes<S> {
        if HOLES {
            self.texels.0[3][texel].simd_lt(CUTOFF).select(splat(self.simd, otherwise), value)
        } else {
            value
        }
    }

    #[inline(always)]
    fn colour(&self, texel: usize) -> Colour<S> {
        [self.texels.0[0][texel], self.texels.0[1][texel], self.texels.0[2][texel]]
    }

    /// The places half way between each colour and the next. With three colours the last comes twice.
    #[inline(always)]
    fn bounds(&self, start: Lanes<S>, end: Lanes<S>) -> [Lanes<S>; 3] {
        let span = end - start;
        let (sixth, quarter) = ((span + (span >> 2) + (span >> 4) + (span >> 6) + 4) >> 3, span >> 2);
        let margin = if HOLES { self.has_three_colours.select(quarter, sixth) } else { sixth };
        let middle = start + (span >> 1);
        [
            start + margin,
            if HOLES { self.has_three_colours.select(end - margin, middle) } else { middle },
            end - margin,
        ]
    }

    /// Places each texel on the line through `ends`, and returns the bounds on it.
    #[inline(always)]
    fn project(&self, ends: [Colour<S>; 2], places: &mut Channel<S>) -> [Lanes<S>; 3] {
        let (start, end) = (expand::<S>(ends[0]), expand::<S>(ends[1]));
        let mut axis = [end[0] - start[0], end[1] - start[1], end[2] - start[2]];
        // Shortened until neither a place nor four thirds of the span can overflow.
        let length = axis[0].abs() + axis[1].abs() + axis[2].abs();
        for most in [88, 176, 352, 704] {
            for part in &mut axis {
                *part = length.simd_gt(most).select(*part >> 1, *part);
            }
        }
        for (texel, place) in places.iter_mut().enumerate() {
            *place = dot::<S>(self.colour(texel), axis);
        }
        self.bounds(dot::<S>(start, axis), dot::<S>(end, axis))
    }

    /// The end colours with the least squared error, given each texel's rank among `bounds`.
    #[inline(always)]
    fn fit(&self, places: &Channel<S>, bounds: [Lanes<S>; 3]) -> [Colour<S>; 2] {
        let zero = splat(self.simd, 0);
        let last = if HOLES {
            self.has_three_colours.select(splat(self.simd, i16::MAX), bounds[2])
        } else {
            bounds[2]
        };
        let (mut ranks, mut squares, mut products) = (zero, zero, [zero; 3]);
        for (texel, place) in places.iter().enumerate() {
            // A true comparison is -1, so this is minus the rank.
            let rank = place.simd_gt(bounds[0]).to_vector()
                + place.simd_gt(bounds[1]).to_vector()
                + place.simd_gt(last).to_vector();
            let rank = self.if_opaque(texel, rank, 0);
            ranks -= rank;
            squares += rank * rank;
            for (product, value) in products.iter_mut().zip(self.colour(texel)) {
                *product -= rank * value;
            }
        }

        let count = self.count.max(1);
        let spread = to_floats::<S>((count * squares - ranks * ranks).max(1));
        let steps = to_floats::<S>(self.has_three_colours.to_vector() + 3);
        let (count, ranks) = (to_floats::<S>(count), to_floats::<S>(ranks));
        let mut ends = [[zero; 3]; 2];
        for channel in 0..3 {
            let (sums, products) = (to_floats::<S>(self.sums[channel]), to_floats::<S>(products[channel]));
            let scale = S::f32s::splat(self.simd, f32::from(FIELD_MAX[channel]) / 255.0);
            let (mut start, mut end) = (sums, sums);
            for half in 0..2 {
                let slope = (count[half] * products[half] - ranks[half] * sums[half]) * spread[half].recip();
                let first = (sums[half] - slope * ranks[half]) * count[half].recip();
                (start[half], end[half]) = (first * scale + 0.5, (first + slope * steps[half]) * scale + 0.5);
            }
            ends[0][channel] = from_floats::<S>(start).max(0).min(FIELD_MAX[channel]);
            ends[1][channel] = from_floats::<S>(end).max(0).min(FIELD_MAX[channel]);
        }
        ends
    }

    /// Gives a flat block ends whose second colour is its mean, which is three times as exact as one end.
    #[inline(always)]
    fn split_if_equal(&self, ends: &mut [Colour<S>; 2]) {
        let is_flat = pack::<S>(ends[0]).simd_eq(pack::<S>(ends[1])) & !self.has_three_colours;
        for (channel, most) in FIELD_MAX.into_iter().enumerate() {
            let (scale, sums) = (f32::from(3 * most) / (255.0 * 16.0), to_floats::<S>(self.sums[channel]));
            let thirds = from_floats::<S>([sums[0] * scale + 0.5, sums[1] * scale + 0.5]);
            let near = (((thirds + 1) * 171) >> 9) & 127;
            ends[0][channel] = is_flat.select(near, ends[0][channel]);
            ends[1][channel] = is_flat.select(thirds - near - near, ends[1][channel]);
        }
    }
}

#[inline(always)]
fn pick<S: Simd>(is_red: S::mask16s, is_blue: S::mask16s, [red, green, blue]: Colour<S>) -> Lanes<S> {
    is_blue.select(blue, is_red.select(red, green))
}

#[inline(always)]
fn dot<S: Simd>(colour: Colour<S>, axis: Colour<S>) -> Lanes<S> {
    colour[0] * axis[0] + colour[1] * axis[1] + colour[2] * axis[2]
}

#[inline(always)]
fn pack<S: Simd>([red, green, blue]: Colour<S>) -> Lanes<S> {
    red << 11 | green << 5 | blue
}

#[inline(always)]
fn expand<S: Simd>([red, green, blue]: Colour<S>) -> Colour<S> {
    [red << 3 | red >> 2, green << 2 | green >> 4, blue << 3 | blue >> 2]
}
