//! Turns worked rows into the format that is delivered, the right way round.

use super::{READ_BUFFER_BYTES, Request};
use crate::compress::encode_strip;
use crate::encoding::{Decoder, encode_row, working_format};
use crate::image::Arrangement;
use crate::{Format, Shape};

pub struct Output {
    pub shape: Shape,
    pub is_wide: bool,
    pub arrangement: Arrangement,
    /// The texture's own format where the device gets another, and the first level not yet in it.
    rounding: Option<(Format, u32)>,
}

impl Output {
    pub(super) fn new(request: &Request) -> Self {
        let Request { image, options, plan, format, .. } = *request;
        let own = plan.shape.format;
        let is_lossy = own.is_compressed() || options.format.is_some();
        let first_level = if options.alters(image) { 0 } else { plan.read_levels };
        Self {
            shape: Shape { format, ..plan.shape },
            is_wide: own.is_wide(),
            arrangement: image.arrangement,
            rounding: (is_lossy && own != format).then_some((own, first_level)),
        }
    }

    fn rounding(&self, level: u32) -> Option<Format> {
        let (format, first_level) = self.rounding?;
        // The widest float rows do not fit a buffer four at a time, and stay more exact instead.
        let fits = format.block_size().1 as usize * self.shape.row_bytes(level) <= READ_BUFFER_BYTES;
        (level >= first_level && fits).then_some(format)
    }

    /// How many rows of texels are encoded together.
    pub fn rows_together(&self, level: u32) -> u32 {
        self.rounding(level).unwrap_or(self.shape.format).block_size().1
    }

    pub fn is_as_worked(&self, level: u32) -> bool {
        let is_turned = self.arrangement.is_bottom_up || self.arrangement.is_right_to_left;
        self.shape.format == working_format(self.is_wide) && self.rounding(level).is_none() && !is_turned
    }

    /// Writes rows that are whole groups, but for those at the bottom of the level.
    pub fn write(&self, level: u32, texels: &[u8], out: &mut [u8]) {
        let (width, texel_bytes) =
            (self.shape.level_size(level).0, working_format(self.is_wide).block_bytes());
        let (pitch, group) = (width as usize * texel_bytes, self.rows_together(level) as usize);
        let mirrored: Vec<u8>;
        let mut rows: Vec<&[u8]> = if self.arrangement.is_right_to_left {
            mirrored =
                texels.chunks(pitch).flat_map(|row| row.rchunks(texel_bytes)).flatten().copied().collect();
            mirrored.chunks(pitch).collect()
        } else {
            texels.chunks(pitch).collect()
        };
        if self.arrangement.is_bottom_up {
            rows.reverse();
        }
        let (format, row_bytes) = (self.shape.format, self.shape.row_bytes(level));
        let Some(own) = self.rounding(level) else {
            return rows
                .chunks(group)
                .zip(out.chunks_mut(row_bytes))
                .for_each(|(rows, out)| self.encode(format, rows, out));
        };
        let mut packed = vec![0; Shape { format: own, ..self.shape }.row_bytes(level)];
        let mut rounded = vec![0; group * pitch];
        for (rows, out) in rows.chunks(group).zip(out.chunks_mut(group * row_bytes)) {
            let rounded = &mut rounded[..rows.len() * pitch];
            self.encode(own, rows, &mut packed);
            Decoder::new(own.encoding()).decode_row(&packed, width, rounded, self.is_wide);
            encode_row(rounded, self.is_wide, format, out);
        }
    }

    fn encode(&self, format: Format, rows: &[&[u8]], out: &mut [u8]) {
        if format.is_compressed() {
            encode_strip(format, std::array::from_fn(|row| rows[row.min(rows.len() - 1)]), out);
        } else {
            encode_row(rows[0], self.is_wide, format, out);
        }
    }
}
