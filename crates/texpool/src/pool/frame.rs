//! The two ways in which device work happens: within an allowance each frame, or in a wait.

use std::time::{Duration, Instant};

use super::Pool;
use super::builds::Stop;
use super::meter::Meter;
use crate::detail::Octave;
use crate::planner::{Id, Millis, Request};
use crate::{Backend, Detail, Error, Handle, Update};

/// Working memory goes back after this long without a build.
const IDLE_DELAY: Duration = Duration::from_millis(250);
/// A wait submits after this many bytes, so that the device works while more is read.
const WAIT_ROUND_BYTES: u64 = 2 << 20;

impl<B: Backend> Pool<B> {
    /// Ends a frame: uploads what the workers have read, swaps finished textures in, and starts the
    /// reads that this frame's selections call for, all within the [`Allowance`](crate::Allowance).
    ///
    /// Call it after submitting the frame's drawing. It fails only if the device does; a texture's
    /// own failure is an event in the [`Update`]. If the back end finds that the device is lost, that is no
    /// error, but as if the host had called [`device_lost`](Self::device_lost).
    pub fn next_frame(&mut self) -> Result<Update, Error> {
        self.next_frame_at(Instant::now())
    }

    /// Like [`next_frame`](Self::next_frame), with the host's own clock for the idle limit.
    pub fn next_frame_at(&mut self, now: Instant) -> Result<Update, Error> {
        let _span = tracing::info_span!("texpool::next_frame").entered();
        let (started, clock) = (Instant::now(), now.saturating_duration_since(self.epoch));
        self.catalog.refresh_saved();
        self.save_start_if_due(clock);
        self.probe(clock);
        let is_busy = match self.work_within_allowance(started, clock.as_millis() as u64) {
            Err(Error::DeviceLost) => {
                self.device_lost();
                true
            }
            result => result?,
        };
        if is_busy || std::mem::take(&mut self.was_waiting) {
            (self.busy_at, self.has_rested) = (now, false);
        } else if now.saturating_duration_since(self.busy_at) >= IDLE_DELAY {
            self.loader.release_buffers();
            self.backend.release_staging();
            if !std::mem::replace(&mut self.has_rested, true) {
                let store = self.catalog.store.clone();
                self.catalog.chores.add(move || _ = store.rest());
            }
        }
        let update = self.take_update();
        self.stats.next_frame_time = started.elapsed();
        self.stats.next_frame_max = self.stats.next_frame_max.max(self.stats.next_frame_time);
        Ok(update)
    }

    /// Returns whether anything is being built.
    fn work_within_allowance(&mut self, started: Instant, now: Millis) -> Result<bool, Error> {
        let allowance = self.config.allowance;
        let by = |percent: u32| started.checked_add(allowance.time / 100 * percent);
        let mut meter = Meter::new(allowance.bytes, self.command_cost);

        // A lowered budget takes effect whatever time that takes.
        meter.begin(by(25).filter(|_| self.planner.ledger.used() <= self.working_budget()));
        let freed = self.free_retired(&mut meter, false);
        meter.begin(by(40));
        self.hear_all(&mut meter);
        freed?;
        meter.begin(by(75));
        self.loader.receive(&mut self.builds.parcels);
        let uploaded = self.stats.bytes_uploaded;
        let stop = tracing::debug_span!("texpool::upload").in_scope(|| self.upload(&mut meter))?;
        if let Some(recorder) = self.recorder.as_mut().filter(|_| stop != Stop::NothingLeft) {
            recorder.throttled(self.stats.bytes_uploaded - uploaded);
        }
        self.plan(Some(now));
        self.end_round(&mut meter, [by(90), by(100)])?;
        Ok(self.builds.len() > 0 || meter.commands > 0)
    }

    /// Plans the end of a frame, or else a round of a wait. Returns whether it has changed anything.
    fn plan(&mut self, frame_end: Option<Millis>) -> bool {
        let _span = tracing::debug_span!("texpool::plan").entered();
        self.retarget_all();
        if let Some((recorder, now)) = self.recorder.as_mut().zip(frame_end) {
            recorder.frame(&self.planner, now);
        }
        match frame_end {
            Some(now) if self.is_lost => self.planner.skip_frame(now),
            Some(now) => self.planner.plan_frame(now),
            None => self.planner.plan_wait(),
        }
        let (has_acted, waiting) = (self.planner.has_actions(), self.builds.complete.len());
        self.take_actions();
        self.swap_in_frames();
        self.finish_switches();
        has_acted || self.builds.complete.len() < waiting
    }

    /// Blocks until a texture has `detail`, taking memory from any texture that is not pinned.
    ///
    /// If that cannot be, the texture gets as much as it can and the error says why. Views change
    /// during a wait: see [`changed`](Self::changed). So it cannot run in the middle of a frame:
    ///
    /// ```compile_fail,E0502
    /// # use texpool::*;
    /// # fn frame(pool: &mut Pool<Heap>, brick: Handle) {
    /// let view = pool.select(brick, Detail::Full);
    /// pool.wait(brick, Detail::Full);
    /// view.shape();
    /// # }
    /// ```
    pub fn wait(&mut self, handle: Handle, detail: Detail) -> Result<(), Error> {
        self.catch_up();
        loop {
            let id = self.resolve(handle)?;
            let octave = self.octave(id, detail);
            let requests: Vec<_> =
                self.with_frames(handle.index, id).into_iter().map(|id| (id, octave)).collect();
            let shape = self.planner.ladder(id).plan.shape;
            let result = self.wait_for(&requests, None);
            // What `detail` means has changed if the texture has turned out to be another size.
            let now = self.resolve(handle)?;
            if self.planner.ladder(now).plan.shape == shape {
                return result;
            }
        }
    }

    /// Like [`wait`](Self::wait), for all that has been selected since the last `next_frame` or, if
    /// nothing has, in the frame before it. Use it for loading screens and captures.
    pub fn wait_for_selected(&mut self) -> Result<(), Error> {
        self.catch_up();
        self.wait_for(&self.planner.selected(), None)
    }

    fn catch_up(&mut self) {
        self.hear_all(&mut Meter::new(0, self.command_cost));
        self.retarget_all();
    }

    pub(super) fn wait_for(
        &mut self,
        requests: &[(Id, Octave)],
        deadline: Option<Instant>,
    ) -> Result<(), Error> {
        let result = self.work_until_done(requests, deadline);
        self.recorder.iter_mut().for_each(|recorder| recorder.wait(&self.planner));
        if let Err(Error::DeviceLost) = result {
            self.device_lost();
        }
        result
    }

    fn work_until_done(&mut self, requests: &[(Id, Octave)], deadline: Option<Instant>) -> Result<(), Error> {
        let _span = tracing::info_span!("texpool::wait", textures = requests.len()).entered();
        self.was_waiting = true;
        self.ask(Request::Await(requests.to_vec()));
        let (mut plan_below, mut must_block) = (usize::MAX, false);
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            let mut meter = Meter::new(WAIT_ROUND_BYTES, self.command_cost);
            let has_freed = self.free_retired(&mut meter, must_block)?;
            self.loader.receive(&mut self.builds.parcels);
            let stop = self.upload(&mut meter)?;
            if self.is_lost {
                return Err(Error::DeviceLost);
            }
            // A plan visits every active texture, so it is not made for each one that is finished.
            let is_planning = self.builds.len() < plan_below || has_freed || requests.len() == 1;
            let mut has_acted = false;
            if is_planning {
                self.hear_news(|| true);
                has_acted = self.plan(None);
                plan_below = self.builds.len() / 2 + 1;
            }
            let refusals = self.stats.refusals;
            self.end_round(&mut meter, [None; 2])?;
            has_acted |= self.stats.refusals > refusals || self.is_lost;

            let is_stalled =
                !has_acted && meter.commands == 0 && self.builds.len() == 0 && self.retirement.is_empty();
            if is_planning && !has_acted && (self.planner.is_wait_over() || is_stalled) {
                break;
            }
            let is_idle = stop == Stop::NothingLeft && meter.commands == 0 && !has_acted;
            must_block = stop == Stop::DeviceBusy || is_idle && !self.retirement.is_empty();
            if is_idle && !must_block && self.builds.len() > 0 {
                self.loader.wait_for_parcel(deadline);
            }
        }
        let failure = |id: Id| self.contents[id].error.as_deref().cloned();
        match self.planner.unmet().find_map(failure) {
            Some(error) => Err(error),
            None if self.planner.unmet().next().is_some() => Err(self.planner.no_room()),
            None => Ok(()),
        }
    }

    /// Returns whether any memory was freed.
    fn free_retired(&mut self, meter: &mut Meter, block: bool) -> Result<bool, Error> {
        if self.is_lost {
            return Ok(false);
        }
        let finished = self.backend.finished(block)?;
        self.recorder.iter_mut().for_each(|recorder| recorder.finished(finished));
        let before = self.planner.ledger.retired;
        while meter.step()
            && let Some((texture, bytes)) = self.retirement.pop_finished(finished)
        {
            self.backend.destroy(texture);
            self.planner.freed(bytes);
        }
        let has_freed = self.planner.ledger.retired < before;
        self.hold_to_met_budget();
        Ok(has_freed)
    }

    /// Begins the planned builds, and sets the device and the workers going.
    fn end_round(
        &mut self,
        meter: &mut Meter,
        [start_by, copy_by]: [Option<Instant>; 2],
    ) -> Result<(), Error> {
        let _span = tracing::debug_span!("texpool::submit").entered();
        meter.begin(start_by);
        self.start_builds(meter);
        meter.begin(copy_by);
        self.copy(meter);
        if !self.is_lost && (meter.commands > 0 || self.retirement.needs_fence()) {
            let started = Instant::now();
            let fence = self.backend.submit()?;
            self.command_cost.observe(started.elapsed(), meter.commands);
            self.retirement.fence(fence);
            self.recorder.iter_mut().for_each(|recorder| recorder.submitted(fence));
        }
        self.loader.dispatch(&mut self.builds.jobs, &mut self.builds.emptied);
        Ok(())
    }
}
