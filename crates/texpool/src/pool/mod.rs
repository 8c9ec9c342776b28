//! The half of a pool that owns the device.

mod builds;
mod frame;
mod meter;
mod palette;
mod retirement;
mod tenants;

use std::cmp::Reverse;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use texpool_formats::Plan;

use crate::catalog::Collector;
use crate::detail::Octave;
use crate::loader::Loader;
use crate::planner::{ABSENT, Id, Ladder, Planner, Settings};
use crate::{
    Allowance, Backend, Catalog, Config, Detail, Error, Handle, Priority, Residency, Stats, TextureInfo,
    Update,
};
use builds::Builds;
use meter::CommandCost;
use palette::Palette;
use retirement::Retirement;
use tenants::Tenant;

const MIN_WORKING_MEMORY: u64 = 2 << 20;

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
    tenants: Vec<Option<Tenant>>,
    palette: Palette<B>,
    collector: Collector,
    asked: Vec<(Id, Octave)>,
    /// Selected textures that the last frame had no time to take in.
    unheard: usize,
    planner: Planner,
    ladders: FxHashMap<Plan, Arc<Ladder>>,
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
}

impl<B: Backend> Pool<B> {
    /// Makes a pool on a back end, and starts its workers.
    pub fn new(mut backend: B, mut config: Config) -> Result<Self, Error> {
        config.budget = config.budget.min(backend.capacity());
        let working_memory = config.working_memory.clamp(MIN_WORKING_MEMORY, u32::MAX.into());
        let staging = backend.offer_staging(working_memory * 3 / 8)?;
        let catalog = Catalog::new(config.workers);
        let now = Instant::now();
        Ok(Self {
            loader: Loader::new(config.workers, working_memory - staging, catalog.bytes_read.clone())?,
            palette: Palette::new(&mut backend)?,
            planner: Planner::new(Settings::new(&config)),
            catalog,
            backend,
            shown: Vec::new(),
            tenants: Vec::new(),
            collector: Collector::default(),
            asked: Vec::new(),
            unheard: 0,
            ladders: FxHashMap::default(),
            builds: Builds::new(),
            retirement: Retirement::new(),
            command_cost: CommandCost::default(),
            config,
            update: Update::default(),
            stats: Stats::default(),
            epoch: now,
            busy_at: now,
            was_waiting: false,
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
        let octave = self.octave(handle, detail)?;
        self.planner.prefetch(handle.index, octave);
        Ok(())
    }

    /// Streams a texture in and keeps it at `detail`, selected or not, in place of any earlier pin.
    ///
    /// A pin that would not fit beside the others is refused. If the budget is later cut below the
    /// pins, the budget wins.
    pub fn pin(&mut self, handle: Handle, detail: Detail) -> Result<(), Error> {
        let octave = self.octave(handle, detail)?;
        self.planner.pin(handle.index, octave)
    }

    /// Undoes [`pin`](Self::pin).
    pub fn unpin(&mut self, handle: Handle) {
        if self.resolve(handle).is_ok() {
            self.planner.unpin(handle.index);
        }
    }

    /// Sets who goes first when memory or upload time is short.
    pub fn set_priority(&mut self, handle: Handle, priority: Priority) -> Result<(), Error> {
        self.resolve(handle)?;
        self.planner.set_priority(handle.index, priority);
        Ok(())
    }

    fn octave(&mut self, handle: Handle, detail: Detail) -> Result<Octave, Error> {
        Ok(detail.octave(self.resolve(handle)?.origin.plan().shape.longer_side() as f32))
    }

    /// The settings in force.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Changes [`Config::budget`], up to what the back end can hold. A lower one takes effect within
    /// a few frames, and use never passes the old one meanwhile.
    pub fn set_budget(&mut self, bytes: u64) {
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
        self.config.allowance = allowance;
    }

    fn reconfigure(&mut self) {
        self.planner.configure(Settings::new(&self.config));
    }

    /// How much of a texture is wanted and how much is resident, as of the last `next_frame` or wait.
    pub fn residency(&self, handle: Handle) -> Residency {
        self.tenant(handle).map_or_else(Residency::default, |_| self.planner.residency(handle.index))
    }

    /// The pool's figures. This takes constant time.
    pub fn stats(&self) -> Stats {
        let (ledger, outlook) = (self.planner.ledger, self.planner.outlook);
        Stats {
            budget_bytes: self.config.budget,
            resident_bytes: ledger.resident,
            building_bytes: ledger.building,
            retired_bytes: ledger.retired,
            peak_device_bytes: ledger.peak,
            wanted_bytes: outlook.wanted_bytes,
            streaming: outlook.streaming + self.unheard,
            short_of_budget: outlook.short_of_budget,
            working_bytes: self.loader.working_bytes() + self.backend.staging_bytes(),
            bytes_read: self.catalog.bytes_read.load(Relaxed),
            evictions: self.planner.evictions,
            ..self.stats
        }
    }

    /// All that the device has reserved, where it can tell: the driver's spare blocks, placeholders,
    /// staging and the host's own resources included. This may be slow.
    pub fn reserved_bytes(&self) -> Option<u64> {
        self.backend.reserved_bytes()
    }

    /// The `count` textures that take the most device memory, largest first. This visits every texture.
    pub fn largest(&self, count: usize) -> Vec<(TextureInfo, Residency)> {
        let mut resident: Vec<&Tenant> =
            self.tenants.iter().flatten().filter(|tenant| tenant.shown_level != ABSENT).collect();
        resident.sort_by_key(|tenant| Reverse(tenant.shown_bytes));
        let described = resident
            .into_iter()
            .filter_map(|tenant| Some((self.info(tenant.handle)?, self.residency(tenant.handle))));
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
        self.catalog.registry.lock().close(&self.catalog.demand);
        if let Ok(last) = self.backend.submit() {
            while self.backend.finished(true).is_ok_and(|finished| finished < last) {}
        }
        let is_resident =
            |tenant: &Option<Tenant>| tenant.as_ref().is_some_and(|tenant| tenant.shown_level != ABSENT);
        let resident = self
            .shown
            .drain(..)
            .zip(&self.tenants)
            .filter_map(|(texture, tenant)| texture.filter(|_| is_resident(tenant)));
        for texture in
            resident.chain(self.builds.drain()).chain(self.retirement.drain()).chain(self.palette.drain())
        {
            self.backend.destroy(texture);
        }
    }
}
