//! What happens when the device is lost, or refuses memory.

use std::time::{Duration, Instant};

use super::contents::Ladders;
use super::palette::Palette;
use super::{Pool, staging_offer};
use crate::planner::Id;
use crate::{Backend, Error};

const TAIL_TIME: Duration = Duration::from_millis(50);
/// After the device has refused memory, more is tried this soon, and twice as late after each refusal.
const FIRST_PROBE: Duration = Duration::from_secs(1);
const LAST_PROBE: Duration = Duration::from_secs(32);
const LEAST_STEP: u64 = 1 << 20;

#[derive(Default)]
pub struct Pressure {
    /// The working budget, while that is below the host's.
    pub ceiling: Option<u64>,
    /// Room has been made since the last allocation that succeeded.
    pub has_spared: bool,
    /// What was given up has not left the device yet, so there is no point in trying again.
    pub is_draining: bool,
    probe_delay: Duration,
    /// On the pool's clock.
    probe_at: Option<Duration>,
    hook: Option<Box<dyn FnMut(u64) + Send + Sync>>,
}

impl<B: Backend> Pool<B> {
    /// Says that the device is lost, and lets go of every texture on it. Each view is then a placeholder.
    ///
    /// Every call stays legal, and a wait returns [`Error::DeviceLost`]. Follow it with
    /// [`replace_device`](Self::replace_device) or [`device_reset`](Self::device_reset).
    pub fn device_lost(&mut self) {
        if std::mem::replace(&mut self.is_lost, true) {
            return;
        }
        self.backend.abandon();
        self.planner.lose_device();
        self.recorder.iter_mut().for_each(|recorder| recorder.lose_device());
        for id in self.contents.ids() {
            if self.contents[id].texture.is_some() {
                self.show(id, None);
            }
        }
        for texture in
            self.builds.abandon().chain(self.retirement.drain()).chain(self.palette.drain_colours())
        {
            self.backend.destroy(texture);
        }
        if let Some(nothing) = self.backend.nothing() {
            self.swap_palette(Palette::blank(nothing))
                .drain()
                .for_each(|texture| self.backend.destroy(texture));
        }
        self.pressure = Pressure { hook: self.pressure.hook.take(), ..Pressure::default() };
    }

    /// Whether it is waiting for a device.
    pub fn is_device_lost(&self) -> bool {
        self.is_lost
    }

    /// Moves to a new device, which may have other formats and limits. Every handle is listed as changed.
    ///
    /// It blocks for up to 50 ms to bring the smallest mips back, so that the next frame is textured. The
    /// rest follows in later frames, starting with what was seen last.
    ///
    /// If it fails, the pool is still waiting for a device.
    pub fn replace_device(&mut self, mut backend: B) -> Result<(), Error> {
        self.device_lost();
        backend.offer_staging(staging_offer(&self.config))?;
        let palette = Palette::new(&mut backend)?;
        std::mem::swap(&mut self.backend, &mut backend);
        self.swap_palette(palette).drain().for_each(|texture| backend.destroy(texture));
        self.recover()
    }

    /// Like [`replace_device`](Self::replace_device), where the same device has been reset.
    pub fn device_reset(&mut self) -> Result<(), Error> {
        self.device_lost();
        self.backend.offer_staging(staging_offer(&self.config))?;
        let palette = Palette::new(&mut self.backend)?;
        self.swap_palette(palette).drain().for_each(|texture| self.backend.destroy(texture));
        self.recover()
    }

    fn swap_palette(&mut self, palette: Palette<B>) -> Palette<B> {
        // A host may hold the old placeholder for a handle that has only just been loaded.
        self.hear_news(|| true);
        let old = std::mem::replace(&mut self.palette, palette);
        for slot in 0..self.shown.len() as u32 {
            if self.tenants.get(slot).is_some() {
                self.tenants[slot].list_as_changed(&mut self.update);
                self.tell(slot, None);
            }
        }
        old
    }

    fn recover(&mut self) -> Result<(), Error> {
        let deadline = Instant::now() + TAIL_TIME;
        (self.is_lost, self.ladders) = (false, Ladders::default());
        self.planner.regain_device(|_, old| self.ladders.of(old.plan, &self.backend));
        if let Some(recorder) = &mut self.recorder {
            recorder.regain_device(self.contents.ids(), &self.planner, &self.backend);
        }
        self.reconfigure();
        for id in self.contents.ids() {
            self.show(id, None);
            self.check_support(id);
        }
        // A texture that shares its texels is not read from its own file, and so would miss an edit.
        self.catalog.refresh_all();
        match self.wait_for(&self.planner.lost_tails(), Some(deadline)) {
            Err(Error::DeviceLost) => Err(Error::DeviceLost),
            // Events and statistics tell of the others.
            _ => Ok(()),
        }
    }

    /// Has `free` called with the size of an allocation that the device has refused, before that is tried
    /// again, so that the host can give up memory of its own. It runs inside `next_frame` or a wait.
    pub fn on_out_of_memory(&mut self, free: impl FnMut(u64) + Send + Sync + 'static) {
        self.pressure.hook = Some(Box::new(free));
    }

    /// The device had no `bytes` for the build of `id`, which is either cancelled or to be tried again.
    pub(super) fn refused(&mut self, id: Id, bytes: u64) {
        self.stats.refusals += 1;
        if !std::mem::replace(&mut self.pressure.has_spared, true) {
            self.planner.spare(2 * bytes + LEAST_STEP);
            self.take_actions();
            self.backend.make_room();
            self.pressure.hook.iter_mut().for_each(|free| free(bytes));
            self.pressure.is_draining = true;
            return;
        }
        let held = self.held_bytes();
        tracing::warn!(held, bytes, "the device is out of memory, so textures get less detail");
        self.restart(id);
        self.cancel_unborn();
        let budget = self.working_budget();
        let pressure = &mut self.pressure;
        pressure.ceiling = Some((held + bytes / 2).min(budget.saturating_sub(bytes / 2)));
        if pressure.probe_at.take().is_some() || pressure.probe_delay.is_zero() {
            pressure.probe_delay = (pressure.probe_delay * 2).clamp(FIRST_PROBE, LAST_PROBE);
        }
        pressure.has_spared = false;
        self.reconfigure();
        self.planner.limit_overdraft(held + bytes / 2);
    }

    pub(super) fn working_budget(&self) -> u64 {
        self.config.budget.min(self.backend.capacity()).min(self.pressure.ceiling.unwrap_or(u64::MAX))
    }

    /// Raises a lowered working budget, step by step, until it is refused again.
    pub(super) fn probe(&mut self, now: Duration) {
        let pressure = &mut self.pressure;
        let Some(ceiling) = pressure.ceiling else { return };
        if now >= *pressure.probe_at.get_or_insert(now + pressure.probe_delay) {
            pressure.ceiling = Some(ceiling.saturating_add((ceiling / 4).max(LEAST_STEP)))
                .filter(|&raised| raised < self.config.budget);
            pressure.probe_at = pressure.ceiling.map(|_| now + FIRST_PROBE);
            if pressure.ceiling.is_none() {
                pressure.probe_delay = Duration::ZERO;
            }
            self.reconfigure();
        }
    }
}
