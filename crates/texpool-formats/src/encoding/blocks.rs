//! Compressed blocks, each decoded by a library.

use super::to_wide;
use crate::Format;

/// The texels in the largest block of any format.
pub const MAX_BLOCK_TEXELS: usize = 12 * 12;

/// Decodes one block into rows that start `pitch` bytes apart: wide for BC6H, and otherwise narrow.
#[inline]
pub fn decode(format: Format, block: &[u8], out: &mut [u8], pitch: usize) {
    match format {
        Format::Bc1 => bcdec_rs::bc1(block, out, pitch),
        Format::Bc2 => bcdec_rs::bc2(block, out, pitch),
        Format::Bc3 => bcdec_rs::bc3(block, out, pitch),
        Format::Bc7 => bcdec_rs::bc7(block, out, pitch),
        _ => decode_rare(format, block, out, pitch),
    }
}

fn decode_rare(format: Format, block: &[u8], out: &mut [u8], pitch: usize) {
    let mut put = |x: usize, y: usize, texel: &[u8]| {
        out[y * pitch + x * texel.len()..][..texel.len()].copy_from_slice(texel)
    };
    let places = (0..16).map(|index| (index, index % 4, index / 4));
    match format {
        Format::Bc4 | Format::Bc5 => {
            let mut channels = [[0; 16]; 2];
            for (half, channel) in block[..format.block_bytes()].chunks(8).zip(&mut channels) {
                bcdec_rs::bc4(half, channel, 4, false);
            }
            places.for_each(|(index, x, y)| put(x, y, &[channels[0][index], channels[1][index], 0, 255]));
        }
        Format::Bc6h { signed } => {
            let mut texels = [[0.0; 3]; 16];
            bcdec_rs::bc6h_float(block, texels.as_flattened_mut(), 12, signed);
            places
                .zip(texels)
                .for_each(|((_, x, y), [red, green, blue])| put(x, y, &to_wide([red, green, blue, 1.0])));
        }
        Format::Astc(width, height) => {
            let footprint = astc_decode::Footprint::new(width.into(), height.into());
            // An invalid block comes out magenta, as it does on a device.
            let block = block.first_chunk().expect("a whole block");
            astc_decode::astc_decode_block(block, footprint, |x, y, texel| {
                put(x as usize, y as usize, &texel)
            });
        }
        _ => {
            let mut texels = [0; 16];
            match format {
                Format::Etc2Rgb => texture2ddecoder::decode_etc2_rgb_block(block, &mut texels),
                Format::Etc2RgbA1 => texture2ddecoder::decode_etc2_rgba1_block(block, &mut texels),
                _ => texture2ddecoder::decode_etc2_rgba8_block(block, &mut texels),
            }
            for ((_, x, y), [blue, green, red, alpha]) in places.zip(texels.map(u32::to_le_bytes)) {
                // The format makes a cut-out texel black, which the library leaves undone.
                put(
                    x,
                    y,
                    &if alpha == 0 && format == Format::Etc2RgbA1 {
                        [0; 4]
                    } else {
                        [red, green, blue, alpha]
                    },
                );
            }
        }
    }
}
