//! Decodes each stored level strip by strip, and passes the last one down a cascade that makes the
//! levels below it. No level need be in memory whole.

use std::ops::Range;

use super::output::Output;
use super::rows::Rows;
use super::{Request, Sink, resize};
use crate::encoding::working_format;
use crate::image::Arrangement;
use crate::layout::Levels;
use crate::mips::{Filter, count_passing, keep_coverage, renormalise};
use crate::{Band, Error, Options, Shape};

const STRIP_BYTES: usize = 128 << 10;
/// Bounds one call to a few milliseconds.
const STRIPS_PER_CALL: usize = 16;
/// Rows are held back until there are this many bytes of them, as each band costs the device a command.
const MIN_BAND_BYTES: usize = 32 << 10;

pub struct Cascades {
    rows: Rows,
    output: Output,
    options: Options,
    is_premultiplied: bool,
    stored: Range<u32>,
    wanted: Range<u32>,
    layer: u32,
    /// The stored level in hand, and any that are made from it.
    stages: Vec<Stage>,
    /// Texels of the stored level that pass the alpha test.
    passing: u64,
}

/// The rows of one level that are still to be delivered or reduced.
struct Stage {
    level: u32,
    filter: Filter,
    pitch: usize,
    texels: Vec<u8>,
    first_row: u32,
    /// Rows before this one need no delivering.
    delivered: u32,
    /// It waits until it is whole, to have its coverage corrected.
    is_held: bool,
}

impl Cascades {
    pub(super) fn new(levels: Levels, request: &Request) -> Result<Self, Error> {
        let (mut options, shape, arrangement) =
            (*request.options, request.plan.shape, request.image.arrangement);
        let (is_wide, is_premultiplied) = (shape.format.is_wide(), request.image.is_premultiplied);
        options.alpha_cutoff = alpha_cutoff(request);
        let mut rows = Rows::new(levels, is_wide, arrangement.swizzle, options.colour_key)?;
        if options.resizes(request.image) {
            rows = Rows::new(
                resize::resize(&mut rows, &shape, is_premultiplied)?,
                is_wide,
                Arrangement::NONE.swizzle,
                0,
            )?;
        }
        let mut cascades = Self {
            rows,
            output: Output::new(request),
            options,
            is_premultiplied,
            stored: request.cascaded(),
            wanted: request.verbatim().end..request.levels.end,
            layer: 0,
            stages: Vec::new(),
            passing: 0,
        };
        cascades.begin(cascades.stored.start);
        Ok(cascades)
    }

    pub(super) fn working_bytes(request: &Request) -> u64 {
        let shape =
            Shape { format: working_format(request.plan.shape.format.is_wide()), ..request.plan.shape };
        let top = request.cascaded().start;
        let strips = ((4 * STRIP_BYTES + 24 * shape.row_bytes(top)) as u64).min(3 * shape.level_bytes(top));
        let held = alpha_cutoff(request).map_or(0, |_| shape.level_bytes(top) / 3);
        strips
            + held
            + if request.options.resizes(request.image) {
                resize::working_bytes(&request.image.shape, &shape)
            } else {
                0
            }
    }

    pub fn is_done(&self) -> bool {
        self.layer == self.output.shape.layers
    }

    fn begin(&mut self, first: u32) {
        let Output { shape, is_wide, .. } = self.output;
        let end = if first + 1 == self.stored.end { self.wanted.end } else { first + 1 };
        let stage = |level| {
            let (width, height) = shape.level_size(level);
            Stage {
                level,
                filter: Filter {
                    width,
                    height,
                    colour_space: shape.colour_space,
                    is_wide,
                    is_premultiplied: self.is_premultiplied,
                },
                pitch: self.rows.pitch(level),
                texels: Vec::new(),
                first_row: 0,
                delivered: if self.wanted.contains(&level) { 0 } else { height },
                is_held: level > first && self.options.alpha_cutoff.is_some(),
            }
        };
        (self.stages, self.passing) = ((first..end).map(stage).collect(), 0);
    }

    pub(super) fn read(&mut self, sink: &mut Sink) -> Result<(), Error> {
        let mut strips = 0;
        while !self.is_done()
            && self.stages.iter_mut().all(|stage| stage.deliver(self.layer, &self.output, sink))
        {
            let top = &self.stages[0];
            if !top.is_complete() {
                if strips == STRIPS_PER_CALL || sink.room() < top.pitch {
                    break;
                }
                strips += 1;
                if !self.pass_strip(sink)? {
                    self.add_strip()?;
                }
            } else if top.level + 1 < self.stored.end {
                self.begin(top.level + 1);
            } else {
                self.layer += 1;
                self.begin(self.stored.start);
            }
        }
        Ok(())
    }

    /// Decodes a strip straight into the buffer, if it is needed for nothing else and fits.
    fn pass_strip(&mut self, sink: &mut Sink) -> Result<bool, Error> {
        let [stage] = &mut self.stages[..] else { return Ok(false) };
        let (level, first_row) = (stage.level, stage.end_row());
        let rows = self.rows.strip(level, first_row, STRIP_BYTES.min(sink.room()));
        let length = rows as usize * stage.pitch;
        if !self.output.is_as_worked(level) || stage.delivered != first_row || length > sink.room() {
            return Ok(false);
        }
        self.rows.read(
            self.layer,
            level,
            first_row,
            sink.push(Band { level, layer: self.layer, first_row, rows }, length),
        )?;
        stage.texels.clear();
        (stage.first_row, stage.delivered) = (first_row + rows, first_row + rows);
        Ok(true)
    }

    fn add_strip(&mut self) -> Result<(), Error> {
        let top = &mut self.stages[0];
        let (level, first_row) = (top.level, top.end_row());
        let strip = top.append(self.rows.strip(level, first_row, STRIP_BYTES));
        self.rows.read(self.layer, level, first_row, strip)?;
        if let Some(cutoff) = self.options.alpha_cutoff {
            self.passing += count_passing(strip, cutoff);
        }
        self.reduce();
        if let (Some(cutoff), [top, made @ ..]) = (self.options.alpha_cutoff, &mut self.stages[..])
            && top.is_complete()
        {
            let coverage = self.passing as f64 / (f64::from(top.filter.width) * f64::from(top.filter.height));
            for stage in made {
                keep_coverage(&mut stage.texels, cutoff, coverage);
                stage.is_held = false;
            }
        }
        Ok(())
    }

    /// Makes every row that can be made, and forgets those that are no longer needed.
    fn reduce(&mut self) {
        for index in 0..self.stages.len() {
            let (above, below) = self.stages[index..].split_first_mut().expect("the index is in range");
            let mut needed_from = above.end_row();
            while let Some(below) = below.first_mut().filter(|below| !below.is_complete()) {
                let row = below.end_row();
                let source = above.filter.source_rows(row);
                if source.end > above.end_row() {
                    needed_from = needed_from.min(source.start);
                    break;
                }
                let made = below.append(1);
                above.filter.make_row(row, above.rows_from(source.start), made);
                if self.options.normals {
                    renormalise(made, self.output.is_wide);
                }
            }
            above.forget_before(needed_from.min(above.delivered));
        }
    }
}

/// BC1 has no partial alpha, so thin cut-outs would vanish from its mips unless coverage is kept.
fn alpha_cutoff(request: &Request) -> Option<u8> {
    let format = request.plan.shape.format;
    let has_cut_outs =
        format == crate::Format::Bc1 && (request.image.may_blend() || request.options.colour_key != 0);
    let cutoff = if has_cut_outs { Some(128) } else { request.options.alpha_cutoff };
    cutoff.filter(|&cutoff| cutoff > 0 && !format.is_wide() && request.makes_mips())
}

impl Stage {
    fn end_row(&self) -> u32 {
        self.first_row + (self.texels.len() / self.pitch) as u32
    }

    fn is_complete(&self) -> bool {
        self.end_row() == self.filter.height
    }

    fn rows_from(&self, row: u32) -> &[u8] {
        &self.texels[(row - self.first_row) as usize * self.pitch..]
    }

    fn append(&mut self, rows: u32) -> &mut [u8] {
        let start = self.texels.len();
        self.texels.resize(start + rows as usize * self.pitch, 0);
        &mut self.texels[start..]
    }

    fn forget_before(&mut self, row: u32) {
        self.texels.drain(..(row - self.first_row) as usize * self.pitch);
        self.first_row = row;
    }

    /// Delivers the rows that are due. Returns false if some of them did not fit.
    fn deliver(&mut self, layer: u32, output: &Output, sink: &mut Sink) -> bool {
        let ready = self.end_row().saturating_sub(self.delivered);
        if ready == 0 || self.is_held || ready as usize * self.pitch < MIN_BAND_BYTES && !self.is_complete() {
            return true;
        }
        let (group, height) = (output.rows_together(self.level), self.filter.height);
        let is_bottom_up = output.arrangement.is_bottom_up;
        // Groups start at the top of what is delivered, which may be the end of what is stored.
        let skew = if is_bottom_up { height.next_multiple_of(group) - height } else { 0 };
        let whole_groups =
            |end: u32| if end == height { end } else { ((end + skew) / group * group).saturating_sub(skew) };
        let (row_bytes, block_rows) =
            (output.shape.row_bytes(self.level), output.shape.format.block_size().1);
        let fitting = (sink.room() / row_bytes) as u32 * block_rows / group * group;
        let due = whole_groups(self.end_row());
        let end = whole_groups(due.min(self.delivered + fitting));
        if end > self.delivered {
            // The filter is symmetrical, so an image is turned round only here.
            let rows = &self.rows_from(self.delivered)[..(end - self.delivered) as usize * self.pitch];
            let first_row = if is_bottom_up { height - end } else { self.delivered } / block_rows;
            let band = Band {
                level: self.level,
                layer,
                first_row,
                rows: (end - self.delivered).div_ceil(block_rows),
            };
            output.write(self.level, rows, sink.push(band, band.rows as usize * row_bytes));
            self.delivered = end;
        }
        self.delivered >= due
    }
}
