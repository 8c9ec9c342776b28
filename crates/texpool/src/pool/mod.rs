//! The half of a pool that owns the device.

mod animations;
mod builds;
mod contents;
mod device;
mod explaining;
mod frame;
mod meter;
mod palette;
mod pointers;
mod recording;
mod retirement;
mod slot_lists;
mod start;
mod switching;
mod tenants;
mod wishes;

use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::catalog::Collector;
use crate::chores::{ChoreThread, Chores};
use crate::detail::Octave;
use crate::loader::Loader;
use crate::order::sort_by_number;
use crate::planner::{Planner, Request, Settings};
use crate::trace::Recorder;
use crate::{
    Allowance, Backend, Catalog, Config, Detail, Error, Handle, Residency, Stats, TextureInfo, Update,
};
use animations::Animations;
use builds::Builds;
use contents::{Contents, Ladders};
use device::Pressure;
use meter::CommandCost;
use palette::Palette;
use pointers::Pointers;
use retirement::Retirement;
use slot_lists::SlotLists;
use start::Start;
use tenants::Tenants;
use wishes::Wishes;

const MIN_WORKING_MEMORY: u64 = 2 << 20;

fn working_memory(config: &Config) -> u64 {
    config.working_memory.clamp(MIN_WORKING_MEMORY, u32::MAX.into())
}

fn staging_offer(config: &Config) -> u64 {
    working_memory(config) * 9 / 16
}

/// Streams textures to a device under a budget.
///
/// Each frame, [`select`](Self::select) what you draw and then call [`next_frame`](Self::next_frame).
/// Loading and releasing are methods of the [`Catalog`] that it dereferences to. Dropping the pool
/// stops its workers and frees every texture.
pub struct Pool<B: Backend> {
    catalog: Catalog,
    backend: B,
    /// What each slot shows. Apart from `tenants`, so that `select` touches little memory.
    shown: Vec<Option<B::Texture>>,
    tenants: Tenants,
    contents: Contents<B::Texture>,
    /// For each content, the slots whose own it is and the slots that show it.
    members: SlotLists,
    viewers: SlotLists,
    /// Slots that may not show what they should yet.
    switching: Vec<u32>,
    wishes: Wishes,
    animations: Animations,
    palette: Palette<B>,
    pointers: Pointers,
    collector: Collector,
    asked: Vec<(u32, Octave)>,
    /// Selected textures that the last frame had no time to take in.
    unheard: usize,
    planner: Planner,
    ladders: Ladders,
    loader: Loader,
    builds: Builds<B::Texture>,
    retirement: Retirement<B::Texture>,
    command_cost: CommandCost,
    config: Config,
    update: Update,
    stats: Stats,
    epoch: Instant,
    busy_at: Instant,
    was_waiting: bool,
    has_rested: bool,
    is_lost: bool,
    pressure: Pressure,
    start: Option<Start>,
    recorder: Option<Box<Recorder>>,
    /// Last, so that it does what the others leave for it as they are dropped.
    _chores: ChoreThread,
}

impl<B: Backend> Pool<B> {
    /// Makes a pool on a back end, and starts its workers.
    pub fn new(mut backend: B, mut config: Config) -> Result<Self, Error> {
        config.budget = config.budget.min(backend.capacity());
        // A sixteenth is left for the cache's packs.
        let reading = working_memory(&config) / 16 * 15 - backend.offer_staging(staging_offer(&config))?;
        let (chores, chore_thread) = Chores::start()?;
        let catalog = Catalog::new(&config, chores)?;
        let now = Instant::now();
        Ok(Self {
            loader: Loader::new(&config, reading, catalog.clone())?,
            start: Start::new(&config, &catalog.store),
            palette: Palette::new(&mut backend)?,
            planner: Planner::new(Settings::new(&config)),
            catalog,
            backend,
            shown: Vec::new(),
            tenants: Tenants::default(),
            contents: Contents::new(),
            members: SlotLists::default(),
            viewers: SlotLists::default(),
            switching: Vec::new(),
            wishes: Wishes::default(),
            animations: Animations::default(),
            pointers: Pointers::default(),
            collector: Collector::default(),
            asked: Vec::new(),
            unheard: 0,
            ladders: Ladders::default(),
            builds: Builds::new(),
            retirement: Retirement::new(),
            command_cost: CommandCost::default(),
            config,
            update: Update::default(),
            stats: Stats::default(),
            epoch: now,
            busy_at: now,
            was_waiting: false,
            has_rested: true,
            is_lost: false,
            pressure: Pressure::default(),
            recorder: None,
            _chores: chore_thread,
        })
    }

    /// The half of the pool that loads, releases and requests, for other threads.
    pub fn catalog(&self) -> Catalog {
        self.catalog.clone()
    }

    /// The back end.
    pub fn backend(&self) -> &B {
        &self.backend
    }

    /// Records that a texture is drawn this frame, and returns the best of it that is resident: all
    /// that was asked for, fewer mips, or a placeholder of its kind. A stale handle gives a placeholder.
    ///
    /// It takes constant time, with no lock, allocation or I/O, and may run on several threads at once.
    #[inline]
    pub fn select(&self, handle: Handle, detail: Detail) -> B::View<'_> {
        self.shown_if(self.catalog.demand.ask(handle, detail), handle)
    }

    /// What [`select`](Self::select) would return, without counting as use.
    #[inline]
    pub fn view(&self, handle: Handle) -> B::View<'_> {
        self.shown_if(self.catalog.demand.is_live(handle), handle)
    }

    #[inline]
    fn shown_if(&self, is_live: bool, handle: Handle) -> B::View<'_> {
        match self.shown.get(handle.index()) {
            Some(Some(texture)) if is_live => self.backend.view(texture),
            _ => self.backend.view(self.palette.grey(handle)),
        }
    }

    /// The handles whose view a wait has changed. The next [`Update`] lists them too, so this is for
    /// hosts that hold views and draw between a wait and `next_frame`.
    pub fn changed(&self) -> impl Iterator<Item = Handle> {
        self.update.changed.iter().copied().filter(|&handle| self.catalog.demand.is_live(handle))
    }

    /// Streams a texture in ahead of its use, into memory that nothing selected needs. It then stays
    /// like any idle texture.
    pub fn prefetch(&mut self, handle: Handle, detail: Detail) -> Result<(), Error> {
        let id = self.resolve(handle)?;
        let octave = self.octave(id, detail);
        self.with_frames(handle.index, id).into_iter().for_each(|id| self.ask(Request::Prefetch(id, octave)));
        Ok(())
    }

    /// The settings in force.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Changes [`Config::budget`], up to what the back end can hold. A lower one takes effect within
    /// a few frames, and use never passes the old one meanwhile.
    pub fn set_budget(&mut self, bytes: u64) {
        self.hold_to_met_budget();
        self.config.budget = bytes.min(self.backend.capacity());
        self.reconfigure();
    }

    /// Changes [`Config::idle_limit`].
    pub fn set_idle_limit(&mut self, limit: Option<Duration>) {
        self.config.idle_limit = limit;
        self.reconfigure();
    }

    /// Changes [`Config::detail_bias`]. Detail that is no longer wanted stays until it is idle or in the way.
    pub fn set_detail_bias(&mut self, levels: i32) {
        self.config.detail_bias = levels;
        self.reconfigure();
    }

    /// Changes [`Config::size_cap`]. Larger textures shrink within a few frames.
    pub fn set_size_cap(&mut self, side: Option<u32>) {
        self.config.size_cap = side;
        self.reconfigure();
    }

    /// Changes [`Config::allowance`].
    pub fn set_allowance(&mut self, allowance: Allowance) {
        // A host may change the time in each frame, and a trace has no use for it.
        if std::mem::replace(&mut self.config.allowance, allowance).bytes != allowance.bytes {
            self.reconfigure();
        }
    }

    /// Once use is under a lowered budget, builds that were planned for the old one must not undo that.
    fn hold_to_met_budget(&mut self) {
        for budget in [self.config.budget, self.working_budget()] {
            if self.held_bytes() <= budget {
                self.planner.limit_overdraft(budget);
                if self.planner.ledger.used() > budget {
                    self.cancel_unborn();
                }
            }
        }
    }

    fn reconfigure(&mut self) {
        self.planner.configure(Settings { budget: self.working_budget(), ..Settings::new(&self.config) });
        self.recorder.iter_mut().for_each(|recorder| recorder.settings(&self.config));
    }

    /// How much of a texture is wanted and how much is resident, as of the last `next_frame` or wait.
    pub fn residency(&self, handle: Handle) -> Residency {
        let of = |id| if self.planner.knows(id) { self.planner.residency(id) } else { Residency::default() };
        self.tenant(handle).map_or_else(Residency::default, |tenant| Residency {
            wanted: of(tenant.wants).wanted,
            ..of(tenant.shows)
        })
    }

    /// The pool's figures. This takes constant time.
    pub fn stats(&self) -> Stats {
        let (ledger, outlook, store) = (self.planner.ledger, self.planner.outlook, &self.catalog.store);
        Stats {
            budget_bytes: self.config.budget,
            resident_bytes: ledger.resident,
            building_bytes: ledger.building - self.builds.unborn_bytes,
            retired_bytes: ledger.retired,
            working_budget_bytes: self.working_budget(),
            wanted_bytes: outlook.wanted_bytes,
            streaming: outlook.streaming + self.unheard,
            builds: self.builds.len(),
            short_of_budget: outlook.short_of_budget,
            working_bytes: self.loader.working_bytes() + self.backend.staging_bytes(),
            spilled_bytes: store.spill.bytes(),
            textures_cooked: store.textures_cooked.load(Relaxed),
            bytes_read: store.bytes_read.load(Relaxed),
            evictions: self.planner.evictions,
            ..self.stats
        }
    }

    /// All that the device has reserved, where it can tell: the driver's spare blocks, placeholders,
    /// staging and the host's own resources included. This may be slow.
    pub fn reserved_bytes(&self) -> Option<u64> {
        self.backend.reserved_bytes()
    }

    /// The `count` textures that take the most device memory, largest first, and one for each that share
    /// theirs. This visits every texture.
    pub fn largest(&self, count: usize) -> Vec<(TextureInfo, Residency)> {
        let mut resident = self.contents.ids();
        resident.retain(|&id| self.contents[id].has_pixels());
        sort_by_number(&mut resident, |id| u64::MAX - self.contents[id].bytes);
        let described = resident.into_iter().filter_map(|id| {
            let content = &self.contents[id];
            let tenant = self.tenants.get(content.first_viewer).or(self.tenants.get(content.first_member))?;
            Some((self.info(tenant.handle)?, self.planner.residency(id)))
        });
        described.take(count).collect()
    }
}

impl<B: Backend> Deref for Pool<B> {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.catalog
    }
}

impl<B: Backend> Drop for Pool<B> {
    fn drop(&mut self) {
        _ = self.stop_recording();
        let store = self.catalog.store.clone();
        self.start.take().into_iter().for_each(|start| start.save(&store));
        self.catalog.registry.lock().close();
        self.catalog.chores.add(move || _ = store.rest());
        if !self.is_lost
            && let Ok(last) = self.backend.submit()
        {
            while self.backend.finished(true).is_ok_and(|finished| finished < last) {}
        }
        self.shown.clear();
        let resident = self.contents.ids().into_iter().filter_map(|id| {
            let content = &mut self.contents[id];
            content.texture.take().filter(|_| content.has_pixels() || self.config.by_pointer)
        });
        for texture in
            resident.chain(self.builds.abandon()).chain(self.retirement.drain()).chain(self.palette.drain())
        {
            self.backend.destroy(texture);
        }
    }
}
