//! Carries out the planner's actions.
//!
//! A build creates a device texture, fills it with levels that are read and levels that are copied
//! from the old one, and is swapped in when both are complete. Each part can stop at any row and go
//! on in the next frame.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use texpool_formats::Piece;

use super::Pool;
use super::meter::Meter;
use crate::loader::{Item, Job, Parcel, Ticket};
use crate::planner::{ABSENT, Action, Id, Level};
use crate::{Backend, Band, Error, Shape};

/// The most that one step copies between textures.
const COPY_STEP_BYTES: usize = 512 << 10;

struct Build<T> {
    serial: u64,
    level: Level,
    shape: Shape,
    bytes: u64,
    texture: Option<T>,
    /// Set while its levels are being read; storing true stops the reading.
    reading: Option<Arc<AtomicBool>>,
    /// The next rows to copy from the old texture.
    copying: Option<Band>,
}

pub struct Builds<T> {
    by_id: FxHashMap<Id, Build<T>>,
    next_serial: u64,
    to_create: BTreeSet<(i64, Ticket)>,
    to_copy: VecDeque<Ticket>,
    pub parcels: VecDeque<Parcel>,
    /// For the loader, at the end of the round.
    pub jobs: Vec<Job>,
    pub emptied: Vec<Parcel>,
}

impl<T> Builds<T> {
    pub fn new() -> Self {
        Self {
            by_id: FxHashMap::default(),
            next_serial: 0,
            to_create: BTreeSet::new(),
            to_copy: VecDeque::new(),
            parcels: VecDeque::new(),
            jobs: Vec::new(),
            emptied: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.by_id.drain().filter_map(|(_, build)| build.texture)
    }
}

/// The build that `ticket` names, unless it was cancelled.
fn current<T>(builds: &mut FxHashMap<Id, Build<T>>, ticket: Ticket) -> Option<&mut Build<T>> {
    builds.get_mut(&ticket.id).filter(|build| build.serial == ticket.serial)
}

/// Why uploading stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    NothingLeft,
    AllowanceSpent,
    StagingFull,
}

impl<B: Backend> Pool<B> {
    pub(super) fn take_actions(&mut self) {
        for action in self.planner.take_actions() {
            match action {
                Action::Build { id, level, due } => {
                    let ladder = self.planner.ladder(id);
                    let (shape, bytes) = (ladder.shape_at(level), ladder.bytes(level));
                    let serial = self.builds.next_serial;
                    self.builds.next_serial += 1;
                    self.builds.by_id.insert(
                        id,
                        Build { serial, level, shape, bytes, texture: None, reading: None, copying: None },
                    );
                    self.builds.to_create.insert((due, Ticket { serial, id }));
                }
                Action::Cancel(id) => {
                    let build =
                        self.builds.by_id.remove(&id).expect("the planner cancels only what it began");
                    build.reading.inspect(|is_cancelled| is_cancelled.store(true, Relaxed));
                    match build.texture {
                        Some(texture) => self.retirement.push(texture, build.bytes),
                        None => self.planner.freed(build.bytes),
                    }
                }
                Action::Drop(id) => self.show(id, None),
                Action::Defer(id) => self.report_loaded(id),
            }
        }
    }

    /// Creates the textures of new builds, and queues their reads and copies.
    pub(super) fn create(&mut self, meter: &mut Meter) {
        while let Some(&(due, ticket)) = self.builds.to_create.first() {
            let Some(build) = current(&mut self.builds.by_id, ticket) else {
                self.builds.to_create.pop_first();
                continue;
            };
            if !meter.step() {
                return;
            }
            match self.backend.create(&build.shape, meter.deadline()) {
                Ok(None) => return,
                Ok(texture) => {
                    build.texture = texture;
                    self.queue_work(ticket, due);
                }
                Err(error) => {
                    let error = self.tenant_mut(ticket.id).origin.error(io::Error::other(error));
                    self.fail(ticket.id, error);
                }
            }
            self.builds.to_create.pop_first();
        }
    }

    fn queue_work(&mut self, ticket: Ticket, due: i64) {
        let tenant = self.tenants[ticket.id as usize].as_ref().expect("the texture is known");
        let build = current(&mut self.builds.by_id, ticket).expect("the build is current");
        let (ladder, format) = (self.planner.ladder(ticket.id), build.shape.format);
        let can_copy = tenant.shown_level != ABSENT
            && ladder.shape_at(tenant.shown_level).format == format
            && self.backend.can_copy(format);
        let top = u32::from(build.level);
        let first_copied =
            if can_copy { tenant.shown_level.max(build.level).into() } else { ladder.plan.shape.levels };
        if can_copy {
            build.copying = Some(Band { level: first_copied - top, ..Band::default() });
            self.builds.to_copy.push_back(ticket);
        }
        if top < first_copied {
            let is_cancelled = build.reading.insert(Arc::default()).clone();
            self.builds.jobs.push(Job::new(
                ticket,
                due,
                tenant.origin.clone(),
                top..first_copied,
                format,
                is_cancelled,
            ));
        }
    }

    /// Copies the levels that builds share with the textures they replace.
    pub(super) fn copy(&mut self, meter: &mut Meter) {
        while let Some(&ticket) = self.builds.to_copy.front() {
            let id = ticket.id as usize;
            if let Some(Build { level, shape, texture: Some(texture), copying, .. }) =
                current(&mut self.builds.by_id, ticket)
            {
                let (Some(old), Some(tenant)) = (&self.shown[id], &self.tenants[id]) else {
                    unreachable!("a drop cancels the build")
                };
                while let Some(mut band) = *copying {
                    if !meter.step() {
                        return;
                    }
                    let rows_left = shape.rows(band.level) - band.first_row;
                    band.rows = rows_left.min((COPY_STEP_BYTES / shape.row_bytes(band.level)) as u32);
                    let old_level = band.level + u32::from(*level) - u32::from(tenant.shown_level);
                    self.backend.copy(old, old_level, texture, shape, band);
                    meter.commands += 1;
                    *copying = band_after(band, shape);
                }
                self.finish_if_complete(ticket.id);
            }
            self.builds.to_copy.pop_front();
        }
    }

    /// Uploads what the workers have read.
    pub(super) fn upload(&mut self, meter: &mut Meter) -> Result<Stop, Error> {
        while let Some(Parcel { buffer, items }) = self.builds.parcels.front_mut() {
            let Some((ticket, item)) = items.front_mut() else {
                self.builds.emptied.extend(self.builds.parcels.pop_front());
                continue;
            };
            let id = ticket.id;
            let Some(build) = current(&mut self.builds.by_id, *ticket) else {
                items.pop_front();
                continue;
            };
            if let Item::Piece(Piece { band, bytes }) = item {
                let (Some(texture), Some(buffer)) = (&build.texture, buffer) else {
                    unreachable!("both precede a read")
                };
                let level = band.level - u32::from(build.level);
                let row_bytes = build.shape.row_bytes(level);
                let rows = band.rows.min(meter.rows(row_bytes));
                if rows == 0 || !meter.step() {
                    return Ok(Stop::AllowanceSpent);
                }
                let texels = &buffer[bytes.start..][..rows as usize * row_bytes];
                let rows =
                    self.backend.write(texture, &build.shape, Band { level, rows, ..*band }, texels)?;
                if rows == 0 {
                    return Ok(Stop::StagingFull);
                }
                let written = rows as usize * row_bytes;
                meter.uploaded(written);
                self.stats.bytes_uploaded += written as u64;
                (band.first_row, band.rows, bytes.start) =
                    (band.first_row + rows, band.rows - rows, bytes.start + written);
                if band.rows > 0 {
                    continue;
                }
            }
            match items.pop_front() {
                Some((_, Item::Done { average })) => {
                    build.reading = None;
                    let tenant = self.tenant_mut(id);
                    tenant.average = average.or(tenant.average);
                    self.finish_if_complete(id);
                }
                Some((_, Item::Failed(error))) => self.fail(id, error),
                _ => {}
            }
        }
        Ok(Stop::NothingLeft)
    }

    fn finish_if_complete(&mut self, id: Id) {
        let build = &self.builds.by_id[&id];
        if build.reading.is_none() && build.copying.is_none() {
            let built = self
                .builds
                .by_id
                .remove(&id)
                .and_then(|build| Some((build.texture?, build.level, build.bytes)));
            self.planner.built(id);
            self.show(id, built);
            self.report_loaded(id);
        }
    }
}

/// The start of what follows `band`: its level's other rows, then its other layers, then the next level.
fn band_after(band: Band, shape: &Shape) -> Option<Band> {
    let Band { level, layer, first_row, rows } = band;
    let start = |level, layer, first_row| Some(Band { level, layer, first_row, rows: 0 });
    if first_row + rows < shape.rows(level) {
        start(level, layer, first_row + rows)
    } else if layer + 1 < shape.layers {
        start(level, layer + 1, 0)
    } else {
        start(level + 1, 0, 0).filter(|next| next.level < shape.levels)
    }
}
