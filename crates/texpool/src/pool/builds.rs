//! Carries out the planner's actions.
//!
//! A build fills a new device texture with levels that are read and levels that are copied from the old
//! one, and is swapped in when both are complete. Each part can stop at any row and go on in the next frame.
//! The texture is created when there is something to put into it, so a duplicate never gets one.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use texpool_formats::Piece;

use super::Pool;
use super::contents::Search;
use super::meter::Meter;
use crate::loader::{Item, Job, Order, Parcel, Ticket};
use crate::planner::{Action, Id, Level, Request};
use crate::{Backend, Band, Error, Handle, Shape};

/// The most that one step copies between textures.
const COPY_STEP_BYTES: usize = 512 << 10;

struct Build<T> {
    serial: u64,
    level: Level,
    shape: Shape,
    bytes: u64,
    texture: Option<T>,
    /// Set while its levels are being read: from which texture, and a flag that stops the reading.
    reading: Option<(Handle, Arc<AtomicBool>)>,
    /// The next rows to copy from the old texture.
    copying: Option<Band>,
}

impl<T> Build<T> {
    /// Returns its texture, if it has one yet.
    fn stop(self) -> Option<T> {
        self.reading.inspect(|(_, is_cancelled)| is_cancelled.store(true, Relaxed));
        self.texture
    }
}

pub struct Builds<T> {
    by_id: FxHashMap<Id, Build<T>>,
    next_serial: u64,
    /// Bytes that the planner has set aside, and the device not yet been asked for.
    pub unborn_bytes: u64,
    /// Those that wait for the other frames of an animation.
    pub complete: BTreeSet<Id>,
    to_start: BTreeSet<(i64, Ticket)>,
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
            unborn_bytes: 0,
            complete: BTreeSet::new(),
            to_start: BTreeSet::new(),
            to_copy: VecDeque::new(),
            parcels: VecDeque::new(),
            jobs: Vec::new(),
            emptied: Vec::new(),
        }
    }

    /// How many are being worked on.
    pub fn len(&self) -> usize {
        self.by_id.len() - self.complete.len()
    }

    pub fn is_reading_from(&self, id: Id, slot: u32) -> bool {
        self.by_id
            .get(&id)
            .and_then(|build| build.reading.as_ref())
            .is_some_and(|(server, _)| server.index == slot)
    }

    /// Stops them all, and returns their textures.
    pub fn abandon(&mut self) -> impl Iterator<Item = T> {
        (self.unborn_bytes, self.complete) = Default::default();
        self.by_id.drain().filter_map(|(_, build)| build.stop())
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
    /// Staging is full, or memory that is needed has still to leave the device.
    DeviceBusy,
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
                    self.builds.unborn_bytes += bytes;
                    self.builds.to_start.insert((due, Ticket { serial, id }));
                }
                Action::Cancel(id) => {
                    let build =
                        self.builds.by_id.remove(&id).expect("the planner cancels only what it began");
                    self.builds.complete.remove(&id);
                    let bytes = build.bytes;
                    match build.stop() {
                        Some(texture) => self.retirement.push(texture, bytes),
                        None => {
                            self.builds.unborn_bytes -= bytes;
                            self.planner.freed(bytes);
                        }
                    }
                }
                Action::Drop(id) => self.show(id, None),
                Action::Defer(id) => self.report_loaded(id),
            }
        }
    }

    /// What the device has really allocated.
    pub(super) fn held_bytes(&self) -> u64 {
        self.planner.ledger.used() - self.builds.unborn_bytes
    }

    pub(super) fn cancel_unborn(&mut self) {
        let unborn = self.builds.by_id.iter().filter(|(_, build)| build.texture.is_none());
        unborn.for_each(|(&id, _)| self.planner.cancel(id));
        self.take_actions();
    }

    /// Queues the reads and copies of new builds.
    pub(super) fn start_builds(&mut self, meter: &mut Meter) {
        while let Some(&(due, ticket)) = self.builds.to_start.first() {
            if current(&mut self.builds.by_id, ticket).is_some() {
                if !meter.step() {
                    return;
                }
                self.start_build(ticket, due);
            }
            self.builds.to_start.remove(&(due, ticket));
        }
    }

    fn start_build(&mut self, ticket: Ticket, due: i64) {
        let (id, server) = (ticket.id, self.server(ticket.id));
        let (content, ladder) = (&self.contents[id], self.planner.ladder(id));
        let build = current(&mut self.builds.by_id, ticket).expect("the build is current");
        let (format, top) = (build.shape.format, u32::from(build.level));
        let can_copy = content.has_pixels()
            && ladder.shape_at(content.level).format == format
            && self.backend.can_copy(format);
        let first_copied =
            if can_copy { content.level.max(build.level).into() } else { ladder.plan.shape.levels };
        if can_copy {
            build.copying = Some(Band { level: first_copied - top, ..Band::default() });
            self.builds.to_copy.push_back(ticket);
        }
        if top == first_copied {
            return;
        }
        let Some(tenant) = server.map(|slot| &self.tenants[slot]) else {
            // It is only shown until another is ready.
            self.ask(Request::Fail(id));
            return self.take_actions();
        };
        self.builds.jobs.push(Job::new(Order {
            ticket,
            due,
            handle: tenant.handle,
            origin: tenant.origin().clone(),
            levels: top..first_copied,
            format,
            cap: ladder.cap(self.config.size_cap).into(),
            is_background: self.planner.is_background(id),
            bytes: build.shape.bytes(),
            seeks_twin: content.search == Search::Due,
            is_cancelled: build.reading.insert((tenant.handle, Arc::default())).1.clone(),
        }));
    }

    /// Tries to give a build its texture. Unless it says to stop, the build may have one or have been cancelled.
    fn create(&mut self, id: Id, meter: &Meter) -> Option<Stop> {
        self.pressure.is_draining &= !self.retirement.is_empty();
        if self.pressure.is_draining {
            return Some(Stop::DeviceBusy);
        }
        let build = self.builds.by_id.get_mut(&id).expect("the build is current");
        let bytes = build.bytes;
        match self.backend.create(&build.shape, meter.deadline()) {
            Ok(None) => return Some(Stop::AllowanceSpent),
            Ok(texture) => {
                (build.texture, self.pressure.has_spared) = (texture, false);
                self.builds.unborn_bytes -= bytes;
                let held = self.held_bytes();
                self.stats.peak_device_bytes = self.stats.peak_device_bytes.max(held);
                self.recorder.iter_mut().for_each(|recorder| recorder.holds(held));
            }
            Err(Error::OutOfMemory) => self.refused(id, bytes),
            // The host has not said so yet, and the texture is not at fault.
            Err(Error::DeviceLost) => self.device_lost(),
            Err(error) => match self.server(id) {
                Some(slot) => self.fail(id, self.tenants[slot].origin().error(io::Error::other(error))),
                None => self.fail(id, error),
            },
        }
        None
    }

    /// Copies the levels that builds share with the textures they replace.
    pub(super) fn copy(&mut self, meter: &mut Meter) {
        let mut has_step = false;
        while let Some(&ticket) = self.builds.to_copy.front() {
            let Some(Build { level, shape, texture, copying: Some(band), .. }) =
                current(&mut self.builds.by_id, ticket)
            else {
                self.builds.to_copy.pop_front();
                continue;
            };
            if !std::mem::take(&mut has_step) && !meter.step() {
                return;
            }
            let Some(texture) = texture else {
                has_step = true;
                match self.create(ticket.id, meter) {
                    Some(_) => return,
                    None => continue,
                }
            };
            let content = &self.contents[ticket.id];
            let old = content.texture.as_ref().expect("a drop cancels the build");
            let rows_left = shape.rows(band.level) - band.first_row;
            band.rows = rows_left.min((COPY_STEP_BYTES / shape.row_bytes(band.level)) as u32);
            self.backend.copy(
                old,
                band.level + u32::from(*level) - u32::from(content.level),
                texture,
                shape,
                *band,
            );
            meter.commands += 1;
            match band_after(*band, shape) {
                Some(next) => *band = next,
                None => self.finish_part(ticket.id, |build| build.copying = None),
            }
        }
    }

    /// Uploads what the workers have read.
    pub(super) fn upload(&mut self, meter: &mut Meter) -> Result<Stop, Error> {
        let mut has_step = false;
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
                let level = band.level - u32::from(build.level);
                let row_bytes = build.shape.row_bytes(level);
                let rows = band.rows.min(meter.rows(row_bytes));
                if rows == 0 || !std::mem::take(&mut has_step) && !meter.step() {
                    return Ok(Stop::AllowanceSpent);
                }
                let Some(texture) = &build.texture else {
                    has_step = true;
                    match self.create(id, meter) {
                        Some(stop) => return Ok(stop),
                        None => continue,
                    }
                };
                let texels = &buffer.as_ref().expect("a piece lies in one")[bytes.start..]
                    [..rows as usize * row_bytes];
                let rows =
                    match self.backend.write(texture, &build.shape, Band { level, rows, ..*band }, texels) {
                        Ok(0) => return Ok(Stop::DeviceBusy),
                        Err(Error::OutOfMemory) => {
                            let bytes = build.bytes;
                            self.refused(id, bytes);
                            return Ok(Stop::DeviceBusy);
                        }
                        result => result?,
                    };
                let written = rows as usize * row_bytes;
                meter.uploaded(written);
                self.stats.bytes_uploaded += written as u64;
                (band.first_row, band.rows, bytes.start) =
                    (band.first_row + rows, band.rows - rows, bytes.start + written);
                if band.rows > 0 {
                    continue;
                }
            } else if !matches!(item, Item::Done { .. }) && !meter.step() {
                return Ok(Stop::AllowanceSpent);
            }
            match items
                .pop_front()
                .zip(build.reading.as_ref())
                .map(|((_, item), &(server, _))| (item, server))
            {
                Some((Item::Done { average }, _)) => {
                    build.texture.iter().try_for_each(|texture| self.backend.finish(texture))?;
                    // Whatever that has sent needs a fence.
                    meter.commands = meter.commands.max(1);
                    let content = &mut self.contents[id];
                    content.average = average.or(content.average);
                    if content.search == Search::Due {
                        content.search = Search::Done;
                    }
                    self.finish_part(id, |build| build.reading = None);
                }
                Some((Item::Twin(digest), _)) => self.merge(id, &digest),
                Some((Item::Failed(error), server)) => self.read_failed(id, server, error),
                _ => {}
            }
        }
        Ok(Stop::NothingLeft)
    }

    fn finish_part(&mut self, id: Id, finish: impl FnOnce(&mut Build<B::Texture>)) {
        let build = self.builds.by_id.get_mut(&id).expect("the build is current");
        finish(build);
        if build.reading.is_some() || build.copying.is_some() {
        } else if build.level < self.contents[id].level && self.animations.is_playing(id) {
            self.builds.complete.insert(id);
            self.planner.set_complete(id);
        } else {
            self.swap_in(id);
        }
    }

    pub(super) fn swap_in(&mut self, id: Id) {
        self.builds.complete.remove(&id);
        let built =
            self.builds.by_id.remove(&id).and_then(|build| Some((build.texture?, build.level, build.bytes)));
        self.planner.built(id);
        self.show(id, built);
        self.report_loaded(id);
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
