//! Reads levels straight into the buffer. Neighbouring levels come in one read.

use std::ops::Range;

use super::Sink;
use crate::layout::Levels;
use crate::{Band, Error};

/// Bytes between two levels, such as a size field, that are cheaper to read than to skip.
const MAX_GAP: u64 = 16;

pub struct Verbatim {
    stored: Levels,
    levels: Range<u32>,
    /// The next rows.
    next: Band,
}

impl Verbatim {
    pub fn new(stored: Levels, levels: Range<u32>) -> Self {
        Self { stored, next: Band { level: levels.start, ..Band::default() }, levels }
    }

    pub fn is_done(&self) -> bool {
        self.next.layer == self.stored.shape.layers
    }

    pub(super) fn read(&mut self, sink: &mut Sink) -> Result<(), Error> {
        loop {
            let base = sink.used;
            let Some(start) = self.claim_run(sink) else { return Ok(()) };
            self.stored.source.read_exact_at(start, &mut sink.buffer[base..sink.used])?;
        }
    }

    /// Sets room aside for the next bands that lie together in the file, and returns where they start.
    fn claim_run(&mut self, sink: &mut Sink) -> Option<u64> {
        let mut run: Option<Range<u64>> = None;
        while !self.is_done() {
            let Band { level, layer, first_row, .. } = self.next;
            let (span, all_rows) =
                (self.stored.span(layer, level), self.stored.encoding.rows(&self.stored.shape, level));
            let offset = span.offset + span.pitch as u64 * u64::from(first_row);
            let end = run.as_ref().map_or(offset, |run| run.end);
            let Some(gap) = offset.checked_sub(end).filter(|&gap| gap <= MAX_GAP) else { break };
            let rows =
                (sink.room().saturating_sub(gap as usize) / span.pitch).min((all_rows - first_row) as usize);
            if rows == 0 {
                break;
            }
            sink.used += gap as usize;
            sink.push(Band { rows: rows as u32, ..self.next }, rows * span.pitch);
            run.get_or_insert(offset..offset).end = offset + (rows * span.pitch) as u64;
            self.next = match (first_row + rows as u32, level + 1) {
                (first_row, _) if first_row < all_rows => Band { first_row, ..self.next },
                (_, level) if level < self.levels.end => Band { level, layer, ..Band::default() },
                _ => Band { level: self.levels.start, layer: layer + 1, ..Band::default() },
            };
        }
        run.map(|run| run.start)
    }
}
