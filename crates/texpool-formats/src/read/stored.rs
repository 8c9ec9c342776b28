//! Reads levels from their own offsets. Neighbouring levels come in one read.

use std::ops::Range;
use std::sync::Arc;

use super::Sink;
use crate::convert::Encoding;
use crate::image::{Levels, Span};
use crate::{Band, Error, Format, ReadAt, Shape};

/// Bytes between two levels, such as a size field, that are cheaper to read than to skip.
const MAX_GAP: u64 = 16;

pub struct StoredLevels {
    source: Arc<dyn ReadAt>,
    storage: Levels,
    shape: Shape,
    delivered: Shape,
    layers: Range<u32>,
    levels: Range<u32>,
    level: u32,
    row: u32,
}

/// Stored rows of one level that are about to be read.
struct Part {
    band: Band,
    span: Span,
    stored_bytes: usize,
}

impl StoredLevels {
    pub fn new(
        source: Arc<dyn ReadAt>,
        storage: &Levels,
        shape: Shape,
        layers: Range<u32>,
        levels: Range<u32>,
        format: Format,
    ) -> Self {
        let delivered = Shape { format, ..shape };
        Self {
            source,
            storage: storage.clone(),
            shape,
            delivered,
            layers,
            level: levels.start,
            levels,
            row: 0,
        }
    }

    pub fn is_done(&self) -> bool {
        self.layers.is_empty() || self.levels.is_empty()
    }

    pub(super) fn read(&mut self, sink: &mut Sink) -> Result<(), Error> {
        loop {
            let run = self.next_run(sink.room());
            let (Some(first), Some(last)) = (run.first(), run.last()) else { return Ok(()) };
            let start = first.span.offset;
            let place = |part: &Part| (part.span.offset - start) as usize;
            let length = place(last) + last.stored_bytes;
            if self.is_verbatim() {
                let base = sink.used;
                self.source.read_exact_at(start, &mut sink.buffer[base..base + length])?;
                for part in &run {
                    sink.used = base + place(part);
                    sink.push(part.band, part.stored_bytes);
                }
            } else {
                let mut stored = vec![0; length];
                self.source.read_exact_at(start, &mut stored)?;
                for part in &run {
                    self.convert(part, &stored[place(part)..][..part.stored_bytes], sink);
                }
            }
        }
    }

    fn is_verbatim(&self) -> bool {
        self.storage.encoding == Encoding::Native(self.delivered.format)
    }

    /// Delivered rows for each stored row: 4 where blocks are decoded.
    fn expansion(&self) -> u32 {
        self.shape.format.block_side() / self.delivered.format.block_side()
    }

    /// Takes the next parts that lie together in the file and fit into `room` bytes when delivered.
    fn next_run(&mut self, mut room: usize) -> Vec<Part> {
        let mut run: Vec<Part> = Vec::with_capacity(self.levels.len());
        while !self.is_done() {
            let (layer, level) = (self.layers.start, self.level);
            let mut span = self.storage.span(&self.shape, layer, level);
            span.offset += span.pitch as u64 * u64::from(self.row);
            let end = run.last().map_or(span.offset, |last| last.span.offset + last.stored_bytes as u64);
            let Some(gap) = span.offset.checked_sub(end).filter(|&gap| gap <= MAX_GAP) else { break };
            room = room.saturating_sub(gap as usize);

            let row_bytes = self.delivered.row_bytes(level) * self.expansion() as usize;
            let rows = (room / row_bytes).min((self.shape.rows(level) - self.row) as usize);
            if rows == 0 {
                break;
            }
            room -= rows * row_bytes;
            let band = Band { level, layer, first_row: self.row, rows: rows as u32 };
            run.push(Part { band, span, stored_bytes: rows * span.pitch });
            self.advance(band.rows);
        }
        run
    }

    fn advance(&mut self, rows: u32) {
        self.row += rows;
        if self.row == self.shape.rows(self.level) {
            (self.level, self.row) = (self.level + 1, 0);
        }
        if self.level == self.levels.end {
            self.level = self.levels.start;
            self.layers.start += 1;
        }
    }

    fn convert(&self, part: &Part, stored: &[u8], sink: &mut Sink) {
        let level = part.band.level;
        let first_row = part.band.first_row * self.expansion();
        let rows = (part.band.rows * self.expansion()).min(self.delivered.rows(level) - first_row);
        let row_bytes = self.delivered.row_bytes(level);
        let out = sink.push(Band { first_row, rows, ..part.band }, rows as usize * row_bytes);
        for (row, out) in
            stored.chunks(part.span.pitch).zip(out.chunks_mut(row_bytes * self.expansion() as usize))
        {
            self.storage.encoding.row_to_rgba(row, self.shape.level_size(level).0, out);
        }
    }
}
