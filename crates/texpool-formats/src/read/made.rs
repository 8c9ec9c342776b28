//! Decodes a level strip by strip and passes it down a cascade that makes the levels below.
//! No level is ever in memory whole.

use std::ops::Range;
use std::sync::Arc;

use super::Sink;
use super::stored::StoredLevels;
use crate::container::png;
use crate::image::Storage;
use crate::mips::Filter;
use crate::{Band, Error, Format, Image, ReadAt, Shape};

const STRIP_BYTES: usize = 128 << 10;
/// Bounds one call to a few milliseconds.
const STRIPS_PER_CALL: usize = 8;
/// Rows are held back until there are this many bytes of them, as each band costs the device a command.
const MIN_BAND_BYTES: usize = 32 << 10;

pub struct MadeLevels {
    source: Arc<dyn ReadAt>,
    storage: Storage,
    shape: Shape,
    base: u32,
    wanted: Range<u32>,
    layer: u32,
    /// The state of the current layer, once it is begun.
    cascade: Option<(BaseRows, Vec<Stage>)>,
}

enum BaseRows {
    Stored(StoredLevels),
    Png(Box<png::Rows>),
}

/// The rows of one level that are still to be delivered or reduced.
struct Stage {
    level: u32,
    filter: Filter,
    texels: Vec<u8>,
    first_row: u32,
    /// Rows before this one need no delivering.
    delivered: u32,
}

impl MadeLevels {
    pub fn new(source: Arc<dyn ReadAt>, image: &Image, base: u32, wanted: Range<u32>) -> Self {
        Self {
            source,
            storage: image.storage.clone(),
            shape: image.shape(),
            base,
            wanted,
            layer: 0,
            cascade: None,
        }
    }

    pub fn working_bytes(image: &Image, base: u32) -> u64 {
        let shape = image.shape();
        let strips = (4 * STRIP_BYTES + 12 * shape.row_bytes(base)) as u64;
        let cascade = strips.min(2 * shape.level_bytes(base));
        const INFLATE_BYTES: u64 = 256 << 10;
        match image.storage {
            Storage::Levels(_) => cascade,
            Storage::Png { interlaced: false } => cascade + INFLATE_BYTES,
            Storage::Png { interlaced: true } => cascade + INFLATE_BYTES + shape.level_bytes(0),
        }
    }

    pub fn is_done(&self) -> bool {
        self.layer == self.shape.layers
    }

    pub(super) fn read(&mut self, sink: &mut Sink) -> Result<(), Error> {
        for _ in 0..STRIPS_PER_CALL {
            if self.is_done() {
                break;
            }
            let (mut rows, mut stages) = match self.cascade.take() {
                Some(cascade) => cascade,
                None => self.begin_layer()?,
            };
            let deliver = |stages: &mut [Stage], sink: &mut Sink| {
                stages.iter_mut().all(|stage| stage.deliver(self.layer, sink))
            };
            let mut has_room = deliver(&mut stages, sink);
            if has_room && !stages[0].is_complete() {
                stages[0].append_strip(&mut rows)?;
                reduce(&mut stages);
                has_room = deliver(&mut stages, sink);
            }
            if has_room && stages[0].is_complete() {
                self.layer += 1;
                continue;
            }
            self.cascade = Some((rows, stages));
            if !has_room {
                break;
            }
        }
        Ok(())
    }

    fn begin_layer(&self) -> Result<(BaseRows, Vec<Stage>), Error> {
        let source = self.source.clone();
        let rows = match &self.storage {
            Storage::Levels(storage) => {
                let (layers, levels) = (self.layer..self.layer + 1, self.base..self.base + 1);
                BaseRows::Stored(StoredLevels::new(
                    source,
                    storage,
                    self.shape,
                    layers,
                    levels,
                    Format::Rgba8,
                ))
            }
            Storage::Png { .. } => BaseRows::Png(Box::new(png::Rows::new(source, &self.shape)?)),
        };
        let stages = (self.base..self.wanted.end).map(|level| {
            let (width, height) = self.shape.level_size(level);
            Stage {
                level,
                filter: Filter { width, height, colour_space: self.shape.colour_space },
                texels: Vec::new(),
                first_row: 0,
                delivered: if self.wanted.contains(&level) { 0 } else { height },
            }
        });
        Ok((rows, stages.collect()))
    }
}

/// Makes every row that can be made, and forgets those that are no longer needed.
fn reduce(stages: &mut [Stage]) {
    for index in 0..stages.len() {
        let (above, below) = stages[index..].split_first_mut().expect("the index is in range");
        let mut needed_from = above.end_row();
        if let Some(below) = below.first_mut() {
            while !below.is_complete() {
                let row = below.end_row();
                let source = above.filter.source_rows(row);
                if source.end > above.end_row() {
                    needed_from = needed_from.min(source.start);
                    break;
                }
                above.filter.make_row(row, above.rows_from(source.start), below.append(1));
            }
        }
        above.forget_before(needed_from.min(above.delivered));
    }
}

impl Stage {
    fn pitch(&self) -> usize {
        self.filter.width as usize * 4
    }

    fn end_row(&self) -> u32 {
        self.first_row + (self.texels.len() / self.pitch()) as u32
    }

    fn is_complete(&self) -> bool {
        self.end_row() == self.filter.height
    }

    fn rows_from(&self, row: u32) -> &[u8] {
        &self.texels[(row - self.first_row) as usize * self.pitch()..]
    }

    fn append(&mut self, rows: usize) -> &mut [u8] {
        let start = self.texels.len();
        self.texels.resize(start + rows * self.pitch(), 0);
        &mut self.texels[start..]
    }

    fn forget_before(&mut self, row: u32) {
        self.texels.drain(..(row - self.first_row) as usize * self.pitch());
        self.first_row = row;
    }

    fn append_strip(&mut self, rows: &mut BaseRows) -> Result<(), Error> {
        let left = (self.filter.height - self.end_row()) as usize;
        let buffer = self.append((STRIP_BYTES / self.pitch()).min(left));
        match rows {
            BaseRows::Png(rows) => rows.read(buffer),
            BaseRows::Stored(rows) => rows.read(&mut Sink { buffer, used: 0, pieces: &mut Vec::new() }),
        }
    }

    /// Delivers the rows that are due. Returns false if some of them did not fit.
    fn deliver(&mut self, layer: u32, sink: &mut Sink) -> bool {
        let ready = self.end_row().saturating_sub(self.delivered) as usize;
        if ready == 0 || ready * self.pitch() < MIN_BAND_BYTES && !self.is_complete() {
            return true;
        }
        let rows = ready.min(sink.room() / self.pitch());
        if rows > 0 {
            let band = Band { level: self.level, layer, first_row: self.delivered, rows: rows as u32 };
            let length = rows * self.pitch();
            sink.push(band, length).copy_from_slice(&self.rows_from(self.delivered)[..length]);
            self.delivered += band.rows;
        }
        rows == ready
    }
}
