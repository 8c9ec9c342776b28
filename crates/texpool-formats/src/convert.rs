//! Turns texels as files store them into RGBA.

use crate::Format;

/// How a file stores texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// As a device takes them.
    Native(Format),
    Bgra8,
    Rgbx8,
    Bgrx8,
    Rgb8,
    Bgr8,
    Grey8,
    GreyAlpha8,
}

impl Encoding {
    /// The nearest device format that loses nothing.
    pub fn format(self) -> Format {
        match self {
            Self::Native(format) => format,
            _ => Format::Rgba8,
        }
    }

    /// Bytes in one row of blocks, `width` texels wide.
    pub fn row_bytes(self, width: u32) -> usize {
        let block_bytes = match self {
            Self::Native(format) => format.block_bytes(),
            Self::Bgra8 | Self::Rgbx8 | Self::Bgrx8 => 4,
            Self::Rgb8 | Self::Bgr8 => 3,
            Self::GreyAlpha8 => 2,
            Self::Grey8 => 1,
        };
        width.div_ceil(self.format().block_side()) as usize * block_bytes
    }

    /// Converts one row of blocks into the rows of `width` RGBA texels that `out` has room for.
    pub fn row_to_rgba(self, row: &[u8], width: u32, out: &mut [u8]) {
        const OPAQUE: u32 = 0xFF00_0000;
        let word = u32::from_le_bytes;
        let swap_red_and_blue = |texel: u32| texel & 0xFF00_FF00 | (texel & 0x00FF_00FF).rotate_left(16);
        match self {
            Self::Native(Format::Rgba8) => out.copy_from_slice(&row[..out.len()]),
            Self::Native(format) => decode_block_row(format, row, width, out),
            Self::Bgra8 => each_texel(row, out, |texel| swap_red_and_blue(word(texel))),
            Self::Bgrx8 => each_texel(row, out, |texel| swap_red_and_blue(word(texel)) | OPAQUE),
            Self::Rgbx8 => each_texel(row, out, |texel| word(texel) | OPAQUE),
            Self::Rgb8 => each_texel(row, out, |[r, g, b]| word([r, g, b, 255])),
            Self::Bgr8 => each_texel(row, out, |[b, g, r]| word([r, g, b, 255])),
            Self::Grey8 => each_texel(row, out, |[grey]| word([grey, grey, grey, 255])),
            Self::GreyAlpha8 => each_texel(row, out, |[grey, alpha]| word([grey, grey, grey, alpha])),
        }
    }
}

fn each_texel<const N: usize>(row: &[u8], out: &mut [u8], convert: impl Fn([u8; N]) -> u32) {
    for (texel, out) in row.as_chunks().0.iter().zip(out.as_chunks_mut().0) {
        *out = convert(*texel).to_le_bytes();
    }
}

fn decode_block_row(format: Format, row: &[u8], width: u32, out: &mut [u8]) {
    let pitch = width as usize * 4;
    for (block, start) in row.chunks_exact(format.block_bytes()).zip((0..pitch).step_by(16)) {
        if start + 16 <= pitch && out.len() == 4 * pitch {
            decode_into(format, block, &mut out[start..], pitch);
            continue;
        }
        // The block overhangs the right or bottom edge.
        let texels = decode_block(format, block);
        let kept = (pitch - start).min(16);
        for (from, to) in texels.as_flattened().chunks(16).zip(out.chunks_mut(pitch)) {
            to[start..start + kept].copy_from_slice(&from[..kept]);
        }
    }
}

/// Decodes the block that `block` starts with into RGBA texels, row by row. An uncompressed block
/// is one texel, which comes first.
///
/// # Panics
/// If `block` is shorter than [`Format::block_bytes`].
#[inline]
pub fn decode_block(format: Format, block: &[u8]) -> [[u8; 4]; 16] {
    let mut texels = [[0; 4]; 16];
    decode_into(format, block, texels.as_flattened_mut(), 16);
    texels
}

#[inline]
fn decode_into(format: Format, block: &[u8], out: &mut [u8], pitch: usize) {
    match format {
        Format::Rgba8 => out[..4].copy_from_slice(&block[..4]),
        Format::Bc1 => bcdec_rs::bc1(block, out, pitch),
        Format::Bc2 => bcdec_rs::bc2(block, out, pitch),
        Format::Bc3 => bcdec_rs::bc3(block, out, pitch),
    }
}
