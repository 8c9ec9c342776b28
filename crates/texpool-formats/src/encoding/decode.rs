//! From any encoding to narrow or wide texels.

use half::f16;

use super::{
    Encoding, Fields, MAX_BLOCK_TEXELS, blocks, encode_row, narrow, to_wide, vector, working_format,
};

pub struct Decoder {
    encoding: Encoding,
    palette: Option<Box<[[u8; 4]; 256]>>,
}

impl Decoder {
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, palette: None }
    }

    /// For indices into `colours`. Those past its end wrap round.
    pub fn with_palette(colours: &[[u8; 4]], has_alpha: bool) -> Self {
        let colour = |index: usize| {
            let [red, green, blue, alpha] = colours[index % colours.len()];
            [red, green, blue, if has_alpha { alpha } else { 255 }]
        };
        Self {
            encoding: Encoding::Palette { colours: colours.len() as u16, has_alpha },
            palette: Some(Box::new(std::array::from_fn(colour))),
        }
    }

    /// Decodes one row of blocks into as many rows of `width` texels as `out` has room for.
    pub fn decode_row(&self, row: &[u8], width: u32, out: &mut [u8], is_wide: bool) {
        let own = working_format(self.encoding.is_wide());
        if let Encoding::Blocks(_) | Encoding::Palette { .. } = self.encoding
            && is_wide != self.encoding.is_wide()
        {
            let mut decoded = vec![0; out.len() / working_format(is_wide).block_bytes() * own.block_bytes()];
            self.decode_row(row, width, &mut decoded, !is_wide);
            return encode_row(&decoded, !is_wide, working_format(is_wide), out);
        }
        match (self.encoding, &self.palette) {
            (Encoding::Blocks(format), _) => {
                let texel_bytes = own.block_bytes();
                let (block_pitch, block_rows) =
                    (format.block_size().0 as usize * texel_bytes, format.block_size().1 as usize);
                let pitch = width as usize * texel_bytes;
                for (block, start) in
                    row.chunks_exact(format.block_bytes()).zip((0..pitch).step_by(block_pitch))
                {
                    if start + block_pitch <= pitch && out.len() == block_rows * pitch {
                        blocks::decode(format, block, &mut out[start..], pitch);
                        continue;
                    }
                    // The block overhangs the right or bottom edge.
                    let (mut texels, kept) = ([0; MAX_BLOCK_TEXELS * 4], (pitch - start).min(block_pitch));
                    blocks::decode(format, block, &mut texels, block_pitch);
                    for (from, to) in texels.chunks(block_pitch).zip(out.chunks_mut(pitch)) {
                        to[start..start + kept].copy_from_slice(&from[..kept]);
                    }
                }
            }
            (_, Some(palette)) => vector::look_up(row, palette, out),
            _ if !is_wide && vector::decode_row(self.encoding, row, out) => {}
            _ => {
                let texels =
                    row.chunks_exact(self.encoding.block_bytes()).map(|bytes| texel(self.encoding, bytes));
                if is_wide {
                    texels.zip(out.as_chunks_mut().0).for_each(|(texel, out)| *out = to_wide(texel));
                } else {
                    texels.zip(out.as_chunks_mut().0).for_each(|(texel, out)| *out = narrow(texel));
                }
            }
        }
    }
}

fn texel(encoding: Encoding, bytes: &[u8]) -> [f32; 4] {
    let mut texel = [0.0, 0.0, 0.0, 1.0];
    let number = || bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
    match encoding {
        Encoding::Fields(Fields { runs, .. }) => {
            let number = number();
            for (value, (shift, bits)) in texel.iter_mut().zip(runs).filter(|(_, (_, bits))| *bits > 0) {
                let most = (1 << bits) - 1;
                *value = (number >> shift & most) as f32 / most as f32;
            }
        }
        Encoding::Halves(_) => texel
            .iter_mut()
            .zip(bytes.as_chunks().0)
            .for_each(|(value, bytes)| *value = f16::from_le_bytes(*bytes).to_f32()),
        Encoding::Floats(_) => texel
            .iter_mut()
            .zip(bytes.as_chunks().0)
            .for_each(|(value, bytes)| *value = f32::from_le_bytes(*bytes)),
        Encoding::SharedExponent => {
            let unit = 2_f32.powi((number() >> 27) as i32 - 24);
            texel[..3].copy_from_slice(&[0, 9, 18].map(|shift| (number() >> shift & 511) as f32 * unit));
        }
        Encoding::SmallFloats => {
            // Each is a half float without its sign and the low bits of its mantissa.
            let halves = [number() << 4 & 0x7FF0, number() >> 7 & 0x7FF0, number() >> 17 & 0x7FE0];
            texel[..3].copy_from_slice(&halves.map(|bits| f16::from_bits(bits as u16).to_f32()));
        }
        Encoding::Blocks(_) | Encoding::Palette { .. } => unreachable!("these are decoded by the row"),
    }
    texel
}
