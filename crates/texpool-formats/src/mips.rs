//! Makes each mip level from the one above it, with a box filter.
//!
//! sRGB colours are averaged in linear light and weighted by alpha, so that the colour hidden under
//! transparent texels does not bleed. Along an odd side a texel covers parts of three above it.

use std::ops::Range;

use crate::ColourSpace;
use crate::encoding::{from_wide, narrow, to_wide, widen};
use crate::srgb::{self, Tables};

/// The level below an RGBA image of `width` by `height` texels.
///
/// # Panics
/// If `rgba` is shorter than that.
pub fn halve(rgba: &[u8], width: u32, height: u32, colour_space: ColourSpace) -> Vec<u8> {
    let filter = Filter { width, height, colour_space, is_wide: false, is_premultiplied: false };
    let pitch = (width / 2).max(1) as usize * 4;
    let mut out = vec![0; pitch * (height / 2).max(1) as usize];
    for (row, out) in (0..).zip(out.chunks_exact_mut(pitch)) {
        filter.make_row(row, &rgba[filter.source_rows(row).start as usize * width as usize * 4..], out);
    }
    out
}

/// Reduces one RGBA level of `width` by `height` texels.
#[derive(Clone, Copy)]
pub(crate) struct Filter {
    pub width: u32,
    pub height: u32,
    pub colour_space: ColourSpace,
    /// Texels are four floats of data, not four bytes.
    pub is_wide: bool,
    pub is_premultiplied: bool,
}

impl Filter {
    /// The rows of this level that `row` of the next one covers.
    pub fn source_rows(&self, row: u32) -> Range<u32> {
        2 * row..2 * row + tap_count(self.height) as u32
    }

    /// Makes `row` of the next level. `source` starts with the first of its source rows.
    pub fn make_row(&self, row: u32, source: &[u8], out: &mut [u8]) {
        let (tables, width) = (srgb::tables(), self.width as usize);
        if self.is_wide {
            for (x, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
                let mut sum = [0.0; 4];
                self.each_tap(x, row, source.as_chunks().0, |texel, weight| {
                    sum.iter_mut().zip(from_wide(texel)).for_each(|(sum, value)| *sum += value * weight);
                });
                *out = to_wide(sum);
            }
            return;
        }
        let (source, out) = (source.as_chunks().0, out.as_chunks_mut().0);
        if self.width.is_multiple_of(2) && self.height.is_multiple_of(2) && !self.is_premultiplied {
            let (upper, lower) = (source[..width].as_chunks().0, source[width..2 * width].as_chunks().0);
            let quads = upper.iter().zip(lower).map(|(&[a, b], &[c, d])| [a, b, c, d]).zip(out);
            match self.colour_space {
                ColourSpace::Srgb => quads.for_each(|(quad, out)| *out = average_colours(quad, tables)),
                ColourSpace::Linear => quads.for_each(|(quad, out)| *out = average_data(quad)),
            }
            return;
        }
        for (x, out) in out.iter_mut().enumerate() {
            let mut mean = WeightedMean { is_premultiplied: self.is_premultiplied, ..Default::default() };
            self.each_tap(x, row, source, |texel, weight| mean.add(texel, weight, self.colour_space, tables));
            *out = mean.get(self.colour_space, tables);
        }
    }

    #[inline]
    fn each_tap<T: Copy>(&self, x: usize, row: u32, source: &[T], mut visit: impl FnMut(T, f32)) {
        let across = &tap_weights(self.width, x as u32)[..tap_count(self.width)];
        for (y, down) in tap_weights(self.height, row)[..tap_count(self.height)].iter().enumerate() {
            for (texel, across) in source[y * self.width as usize + 2 * x..].iter().zip(across) {
                visit(*texel, down * across);
            }
        }
    }
}

/// Gives each normal, stored from 0 to 1, a length of 1 again.
pub(crate) fn renormalise(row: &mut [u8], is_wide: bool) {
    let unit = |[x, y, z, alpha]: [f32; 4]| {
        let vector = [x, y, z].map(|value| value * 2.0 - 1.0);
        let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        // Normals that cancel out leave a flat surface.
        let [x, y, z] =
            if length < 0.01 { [0.5, 0.5, 1.0] } else { vector.map(|value| value / length / 2.0 + 0.5) };
        [x, y, z, alpha]
    };
    if is_wide {
        row.as_chunks_mut().0.iter_mut().for_each(|texel| *texel = to_wide(unit(from_wide(*texel))));
    } else {
        row.as_chunks_mut().0.iter_mut().for_each(|texel| *texel = narrow(unit(widen(*texel))));
    }
}

/// How many texels have an alpha of `cutoff` or more.
pub(crate) fn count_passing(rgba: &[u8], cutoff: u8) -> u64 {
    let passes = |texel: &[u8; 4]| u32::from(u32::from_le_bytes(*texel) >> 24 >= cutoff.into());
    rgba.as_chunks().0.iter().map(passes).sum::<u32>().into()
}

/// Scales the alpha of a level so that about `coverage` of its texels are at or over `cutoff`.
pub(crate) fn keep_coverage(rgba: &mut [u8], cutoff: u8, coverage: f64) {
    let wanted = (coverage * (rgba.len() / 4) as f64).round() as u64;
    if count_passing(rgba, cutoff) == wanted {
        return;
    }
    let mut histogram = [0_u64; 256];
    rgba.iter().skip(3).step_by(4).for_each(|&alpha| histogram[usize::from(alpha)] += 1);
    let passing = |threshold: u8| histogram[usize::from(threshold)..].iter().sum::<u64>();
    let threshold = (1..=255).rev().find(|&threshold| passing(threshold) >= wanted).unwrap_or(1);
    // Cut-outs leave few values of alpha, so of the texels just at the threshold an even share fails.
    let (ties, surplus) = (histogram[usize::from(threshold)], passing(threshold).saturating_sub(wanted));
    let mut debt = 0;
    for alpha in rgba.iter_mut().skip(3).step_by(4) {
        debt += if *alpha == threshold { surplus } else { 0 };
        let fails = *alpha == threshold && debt >= ties;
        debt -= if fails { ties } else { 0 };
        *alpha =
            (u32::from(*alpha) * u32::from(cutoff) / u32::from(threshold)).min(255) as u8 - u8::from(fails);
    }
}

fn tap_count(length: u32) -> usize {
    if length == 1 { 1 } else { 2 + length as usize % 2 }
}

/// How much of texel `index` of the next level each texel above it makes up.
fn tap_weights(length: u32, index: u32) -> [f32; 3] {
    match tap_count(length) {
        1 => [1.0, 0.0, 0.0],
        2 => [0.5, 0.5, 0.0],
        _ => [length / 2 - index, length / 2, index + 1].map(|part| part as f32 / length as f32),
    }
}

#[inline]
fn average_data(quad: [[u8; 4]; 4]) -> [u8; 4] {
    std::array::from_fn(|channel| {
        ((quad.iter().map(|texel| u16::from(texel[channel])).sum::<u16>() + 2) / 4) as u8
    })
}

#[inline]
fn average_colours(quad: [[u8; 4]; 4], tables: &Tables) -> [u8; 4] {
    let alpha = quad[0][3];
    if quad.iter().any(|texel| texel[3] != alpha) {
        let mut mean = WeightedMean::default();
        quad.into_iter().for_each(|texel| mean.add(texel, 0.25, ColourSpace::Srgb, tables));
        return mean.get(ColourSpace::Srgb, tables);
    }
    let average = |channel: usize| {
        let sum: u32 = quad.iter().map(|texel| u32::from(tables.to_steps[usize::from(texel[channel])])).sum();
        tables.encode_steps((sum + 2) / 4)
    };
    [average(0), average(1), average(2), alpha]
}

/// The mean of RGBA texels, with sRGB colours taken in linear light and weighted by alpha.
#[derive(Clone, Debug, Default)]
pub(crate) struct WeightedMean {
    is_premultiplied: bool,
    colour: [f32; 3],
    colour_weight: f32,
    alpha: f32,
    weight: f32,
}

impl WeightedMean {
    #[inline]
    pub fn add(
        &mut self,
        [red, green, blue, alpha]: [u8; 4],
        weight: f32,
        colour_space: ColourSpace,
        tables: &Tables,
    ) {
        let (colour, colour_weight) = match colour_space {
            ColourSpace::Srgb => {
                // Never quite zero, so that a wholly transparent area keeps its colour.
                let cover = if self.is_premultiplied { 1.0 } else { f32::from(alpha) + 1e-6 };
                ([red, green, blue].map(|value| tables.decode(value)), weight * cover)
            }
            ColourSpace::Linear => ([red, green, blue].map(f32::from), weight),
        };
        for (sum, value) in self.colour.iter_mut().zip(colour) {
            *sum += value * colour_weight;
        }
        self.colour_weight += colour_weight;
        self.alpha += weight * f32::from(alpha);
        self.weight += weight;
    }

    pub fn is_empty(&self) -> bool {
        self.weight == 0.0
    }

    #[inline]
    pub fn get(&self, colour_space: ColourSpace, tables: &Tables) -> [u8; 4] {
        let [red, green, blue] = self.colour.map(|sum| match colour_space {
            ColourSpace::Srgb => tables.encode(sum / self.colour_weight),
            ColourSpace::Linear => (sum / self.colour_weight + 0.5) as u8,
        });
        [red, green, blue, (self.alpha / self.weight + 0.5) as u8]
    }
}
