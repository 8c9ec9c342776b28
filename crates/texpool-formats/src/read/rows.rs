//! Reads stored rows in the form in which they are worked on, with the swizzle and colour key applied.

use crate::Error;
use crate::encoding::{Decoder, Encoding, from_wide, narrow, to_wide, working_format};
use crate::image::Arrangement;
use crate::layout::Levels;

pub struct Rows {
    pub stored: Levels,
    pub is_wide: bool,
    decoder: Decoder,
    swizzle: [u8; 4],
    /// As RGBA.
    key: Option<[u8; 4]>,
    scratch: Vec<u8>,
}

impl Rows {
    pub fn new(stored: Levels, is_wide: bool, swizzle: [u8; 4], colour_key: u32) -> Result<Self, Error> {
        let decoder = match stored.encoding {
            Encoding::Palette { colours, has_alpha } => {
                let palette = stored.layout.palette(&*stored.source, &stored.shape, colours)?;
                Decoder::with_palette(&palette, has_alpha)
            }
            encoding => Decoder::new(encoding),
        };
        let key = (colour_key != 0).then(|| colour_key.rotate_left(8).to_be_bytes());
        Ok(Self { stored, is_wide, decoder, swizzle, key, scratch: Vec::new() })
    }

    pub fn pitch(&self, level: u32) -> usize {
        self.stored.shape.level_size(level).0 as usize * working_format(self.is_wide).block_bytes()
    }

    /// How many rows from `first_row` on to read at once: whole blocks, and about `bytes` of them.
    pub fn strip(&self, level: u32, first_row: u32, bytes: usize) -> u32 {
        let rows =
            ((bytes / self.pitch(level)).max(1) as u32).next_multiple_of(self.stored.encoding.block_size().1);
        rows.min(self.stored.shape.level_size(level).1 - first_row)
    }

    /// Fills `out` with a strip. Some sources can only give them in order.
    pub fn read(&mut self, layer: u32, level: u32, first_row: u32, out: &mut [u8]) -> Result<(), Error> {
        let (span, block_rows) = (self.stored.span(layer, level), self.stored.encoding.block_size().1);
        let offset = span.offset + span.pitch as u64 * u64::from(first_row / block_rows);
        let (width, decoded_pitch) =
            (self.stored.shape.level_size(level).0, self.pitch(level) * block_rows as usize);
        if self.stored.encoding == working_format(self.is_wide).encoding() {
            self.stored.source.read_exact_at(offset, out)?;
        } else {
            self.scratch.resize(out.len().div_ceil(decoded_pitch) * span.pitch, 0);
            self.stored.source.read_exact_at(offset, &mut self.scratch)?;
            for (row, out) in self.scratch.chunks(span.pitch).zip(out.chunks_mut(decoded_pitch)) {
                self.decoder.decode_row(row, width, out, self.is_wide);
            }
        }
        if self.swizzle == Arrangement::NONE.swizzle && self.key.is_none() {
            return Ok(());
        }
        if self.is_wide {
            out.as_chunks_mut()
                .0
                .iter_mut()
                .for_each(|texel| *texel = to_wide(self.adjust(from_wide(*texel), 1.0, narrow)));
        } else {
            out.as_chunks_mut()
                .0
                .iter_mut()
                .for_each(|texel| *texel = self.adjust(*texel, 255, |texel| texel));
        }
        Ok(())
    }

    fn adjust<T: Copy + Default>(
        &self,
        [red, green, blue, alpha]: [T; 4],
        one: T,
        as_bytes: impl Fn([T; 4]) -> [u8; 4],
    ) -> [T; 4] {
        let texel = self.swizzle.map(|from| [red, green, blue, alpha, T::default(), one][usize::from(from)]);
        if self.key == Some(as_bytes(texel)) { [T::default(); 4] } else { texel }
    }
}
