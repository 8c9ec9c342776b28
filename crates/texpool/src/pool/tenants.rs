//! Follows the catalog's loads and releases, and keeps what each handle shows and is owed.

use std::sync::Arc;

use texpool_formats::Plan;

use super::Pool;
use super::meter::Meter;
use crate::catalog::{News, Origin};
use crate::planner::{ABSENT, Id, Ladder, Level};
use crate::{Backend, Error, Event, Handle, Update};

/// Slots whose news is taken in however late a frame is.
const NEWS_BATCH: usize = 128;

/// A loaded texture.
pub struct Tenant {
    pub handle: Handle,
    pub origin: Origin,
    /// The level of the texture that it shows, or [`ABSENT`] for a placeholder.
    pub shown_level: Level,
    pub shown_bytes: u64,
    pub average: Option<[u8; 4]>,
    pub outcome: Outcome,
    /// Loads that are owed an event.
    unreported: u32,
    is_listed_as_changed: bool,
}

pub enum Outcome {
    Pending,
    Loaded,
    Failed(Box<Error>),
}

impl<B: Backend> Pool<B> {
    pub(super) fn tenant(&self, handle: Handle) -> Option<&Tenant> {
        self.tenants
            .get(handle.index())?
            .as_ref()
            .filter(|tenant| tenant.handle == handle && self.catalog.demand.is_live(handle))
    }

    pub(super) fn tenant_mut(&mut self, id: Id) -> &mut Tenant {
        self.tenants[id as usize].as_mut().expect("the texture is known")
    }

    /// The planner's name for a live handle, which may have been loaded a moment ago.
    pub(super) fn resolve(&mut self, handle: Handle) -> Result<&Tenant, Error> {
        self.hear_of(handle.index);
        self.tenant(handle).ok_or(Error::Stale)
    }

    /// Passes this frame's selections to the planner, and then the catalog's other news. New textures
    /// that there is no time for are taken in later.
    pub(super) fn hear_all(&mut self, meter: &mut Meter) {
        // The clock costs about as much as a slot does, so it is read once for many.
        let mut slots = 0_usize;
        let mut has_time = || {
            let has_time = !slots.is_multiple_of(NEWS_BATCH) || meter.step();
            slots += usize::from(has_time);
            has_time
        };
        let mut asked = std::mem::take(&mut self.asked);
        self.collector.collect(&self.catalog.demand, &mut asked);
        self.unheard = 0;
        for (id, octave) in asked.drain(..) {
            if !self.planner.knows(id) {
                if self.unheard > 0 || !has_time() {
                    self.catalog.demand.put_back(id, octave);
                    self.unheard += 1;
                    continue;
                }
                self.hear_of(id);
            }
            if self.planner.knows(id) {
                self.planner.select(id, octave);
            }
        }
        self.asked = asked;

        for slot in 0.. {
            let next = (slot < NEWS_BATCH || has_time()).then(|| self.catalog.registry.lock().next_changed());
            let Some(id) = next.flatten() else { break };
            self.hear_of(id);
        }
    }

    fn hear_of(&mut self, id: Id) {
        let news = self.catalog.registry.lock().take_news(id);
        match news {
            Some(News::Loaded { handle, origin, loads }) => self.admit(handle, origin, loads),
            Some(News::Released) if self.planner.knows(id) => self.evict(id),
            _ => {}
        }
    }

    fn admit(&mut self, handle: Handle, origin: Origin, loads: u32) {
        let id = handle.index;
        if !self.planner.knows(id) {
            let new_ladder =
                |&plan: &Plan| Arc::new(Ladder::new(plan, |shape| self.backend.padded_bytes(shape)));
            let ladder = self.ladders.entry(origin.plan()).or_insert_with_key(new_ladder);
            self.planner.insert(id, ladder.clone());
            if self.tenants.len() <= handle.index() {
                self.tenants.resize_with(handle.index() + 1, || None);
                self.shown.resize(handle.index() + 1, None);
            }
            self.tenants[handle.index()] = Some(Tenant {
                handle,
                origin,
                shown_level: ABSENT,
                shown_bytes: 0,
                average: None,
                outcome: Outcome::Pending,
                unreported: 0,
                is_listed_as_changed: false,
            });
            self.stats.textures += 1;
        }
        self.tenant_mut(id).unreported += loads;
        let ladder = self.planner.ladder(id);
        if ladder.coarsest == ABSENT {
            let shape = ladder.plan.shape;
            let what = format!(
                "on this device, {}x{} with {} layers and {} levels",
                shape.width, shape.height, shape.layers, shape.levels
            );
            let error = self.tenant_mut(id).origin.error(texpool_formats::Error::Unsupported(what));
            return self.fail(id, error);
        }
        let tenant = self.tenant_mut(id);
        match tenant.outcome {
            Outcome::Pending => {}
            Outcome::Loaded => self.report_loaded(id),
            Outcome::Failed(_) => {
                tenant.outcome = Outcome::Pending;
                let has_pixels = tenant.shown_level != ABSENT;
                self.planner.retry(id);
                if has_pixels {
                    self.report_loaded(id);
                }
            }
        }
    }

    fn evict(&mut self, id: Id) {
        self.tenant_mut(id).average = None;
        let ladder = self.planner.remove(id);
        self.take_actions();
        // The other reference is the table's.
        if Arc::strong_count(&ladder) == 2 {
            self.ladders.remove(&ladder.plan);
        }
        self.tenants[id as usize] = None;
        self.shown[id as usize] = None;
        self.stats.textures -= 1;
    }

    /// Swaps in a built texture with its level and bytes, or else a placeholder.
    pub(super) fn show(&mut self, id: Id, built: Option<(B::Texture, Level, u64)>) {
        let tenant = self.tenants[id as usize].as_mut().expect("the texture is known");
        let (texture, level, bytes) = match built {
            Some((texture, level, bytes)) => (Some(texture), level, bytes),
            None => {
                let shape = tenant.origin.plan().shape;
                (
                    tenant
                        .average
                        .and_then(|average| self.palette.nearest(&mut self.backend, &shape, average)),
                    ABSENT,
                    0,
                )
            }
        };
        let old = std::mem::replace(&mut self.shown[id as usize], texture);
        if let Some(old) = old.filter(|_| tenant.shown_level != ABSENT) {
            self.retirement.push(old, tenant.shown_bytes);
        }
        (tenant.shown_level, tenant.shown_bytes) = (level, bytes);
        if !std::mem::replace(&mut tenant.is_listed_as_changed, true) {
            self.update.changed.push(tenant.handle);
        }
    }

    pub(super) fn report_loaded(&mut self, id: Id) {
        let tenant = self.tenant_mut(id);
        if !matches!(tenant.outcome, Outcome::Failed(_)) {
            tenant.outcome = Outcome::Loaded;
            let events = std::iter::repeat_n(
                Event::Loaded(tenant.handle),
                std::mem::take(&mut tenant.unreported) as usize,
            );
            self.update.events.extend(events);
        }
    }

    pub(super) fn fail(&mut self, id: Id, error: Error) {
        tracing::warn!(%error, "a texture failed");
        let tenant = self.tenant_mut(id);
        let is_news = !matches!(tenant.outcome, Outcome::Failed(_));
        let count = std::mem::take(&mut tenant.unreported).max(is_news.into());
        let events = std::iter::repeat_n(Event::Failed(tenant.handle, error.clone()), count as usize);
        tenant.outcome = Outcome::Failed(Box::new(error));
        self.update.events.extend(events);
        self.planner.failed(id);
        self.take_actions();
    }

    pub(super) fn take_update(&mut self) -> Update {
        let mut update = std::mem::take(&mut self.update);
        for handle in &update.changed {
            if let Some(tenant) = &mut self.tenants[handle.index()] {
                tenant.is_listed_as_changed = false;
            }
        }
        let demand = &self.catalog.demand;
        update.changed.retain(|&handle| demand.is_live(handle));
        update.events.retain(|&(Event::Loaded(handle) | Event::Failed(handle, _))| demand.is_live(handle));
        update
    }
}
