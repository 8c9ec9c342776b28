//! From narrow or wide texels to any uncompressed format.

use half::f16;

use super::{Encoding, Fields, from_wide, widen, working_format};
use crate::Format;

pub fn encode_row(texels: &[u8], is_wide: bool, format: Format, out: &mut [u8]) {
    let (encoding, size) = (format.encoding(), format.block_bytes());
    if format == working_format(is_wide) {
        out.copy_from_slice(texels);
    } else if is_wide {
        texels
            .as_chunks()
            .0
            .iter()
            .zip(out.chunks_exact_mut(size))
            .for_each(|(texel, out)| encode(from_wide(*texel), encoding, out));
    } else {
        texels
            .as_chunks()
            .0
            .iter()
            .zip(out.chunks_exact_mut(size))
            .for_each(|(texel, out)| encode(widen(*texel), encoding, out));
    }
}

#[inline]
pub fn encode(texel: [f32; 4], encoding: Encoding, out: &mut [u8]) {
    match encoding {
        Encoding::Fields(Fields { runs, .. }) => {
            let field = |(value, (shift, bits)): (f32, (u8, u8))| {
                ((value.clamp(0.0, 1.0) * ((1 << bits) - 1) as f32 + 0.5) as u64) << shift
            };
            // Not a sum, since the three colours of grey share their bits.
            let number = texel.into_iter().zip(runs).map(field).fold(0, |number, field| number | field);
            out.copy_from_slice(&number.to_le_bytes()[..out.len()]);
        }
        Encoding::Halves(_) => {
            // A large float that became infinite would spread through every filter.
            let half = |value: f32| {
                f16::from_f32(if value.is_finite() { value.clamp(-65_504.0, 65_504.0) } else { value })
            };
            out.as_chunks_mut()
                .0
                .iter_mut()
                .zip(texel)
                .for_each(|(out, value)| *out = half(value).to_le_bytes());
        }
        Encoding::Floats(_) => {
            out.as_chunks_mut().0.iter_mut().zip(texel).for_each(|(out, value)| *out = value.to_le_bytes())
        }
        Encoding::SharedExponent => {
            let colour = [texel[0], texel[1], texel[2]].map(|value| value.clamp(0.0, 65_408.0));
            let mantissas =
                |exponent: u32| colour.map(|value| (value * 2_f32.powi(24 - exponent as i32) + 0.5) as u32);
            let least = (colour.into_iter().fold(0.0, f32::max).to_bits() >> 23).saturating_sub(111);
            let exponent = least + u32::from(mantissas(least).contains(&512));
            let [red, green, blue] = mantissas(exponent);
            out.copy_from_slice(&(red | green << 9 | blue << 18 | exponent << 27).to_le_bytes());
        }
        Encoding::Blocks(_) | Encoding::Palette { .. } | Encoding::SmallFloats => {
            unreachable!("nothing is delivered as these")
        }
    }
}
