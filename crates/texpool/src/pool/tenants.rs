//! Follows the catalog's news, and passes what is asked of each handle on to its content.

use std::ops::{Index, IndexMut};

use super::Pool;
use super::meter::Meter;
use super::slot_lists::NONE;
use crate::catalog::{News, Origin, Report};
use crate::detail::Octave;
use crate::planner::{Id, Request};
use crate::{Backend, Error, Event, Handle, Update};

/// A live handle. Each of its three contents may be [`NONE`].
pub struct Tenant {
    pub handle: Handle,
    /// Its own pixels, unless a layer added it.
    pub origin: Option<Origin>,
    pub own: Id,
    /// The texture whose own content it should show.
    pub supplier: Handle,
    pub wants: Id,
    /// What it shows until that is ready, and the slot of the supplier that this came from.
    pub shows: Id,
    pub shown_from: u32,
    /// Loads that are owed an event.
    pub unreported: u32,
    /// Reading from its source has failed.
    pub cannot_serve: bool,
    pub is_switching: bool,
    pub is_frame: bool,
    /// The host has asked for it, and has not only laid it over others.
    pub is_used: bool,
    /// The most that it was selected at while the start was recorded.
    pub recorded: Octave,
    is_listed_as_changed: bool,
}

impl Tenant {
    pub fn origin(&self) -> &Origin {
        self.origin.as_ref().expect("a member has pixels of its own")
    }

    pub fn list_as_changed(&mut self, update: &mut Update) {
        if !std::mem::replace(&mut self.is_listed_as_changed, true) {
            update.changed.push(self.handle);
        }
    }
}

/// By slot.
#[derive(Default)]
pub struct Tenants(pub Vec<Option<Tenant>>);

impl Tenants {
    pub fn get(&self, slot: u32) -> Option<&Tenant> {
        self.0.get(slot as usize)?.as_ref()
    }
}

impl Index<u32> for Tenants {
    type Output = Tenant;

    fn index(&self, slot: u32) -> &Tenant {
        self.get(slot).expect("the texture is known")
    }
}

impl IndexMut<u32> for Tenants {
    fn index_mut(&mut self, slot: u32) -> &mut Tenant {
        self.0[slot as usize].as_mut().expect("the texture is known")
    }
}

impl<B: Backend> Pool<B> {
    pub(super) fn tenant(&self, handle: Handle) -> Option<&Tenant> {
        self.tenants
            .get(handle.index)
            .filter(|tenant| tenant.handle == handle && self.catalog.demand.is_live(handle))
    }

    /// The content that a live handle should show, even if it was loaded or covered a moment ago.
    pub(super) fn resolve(&mut self, handle: Handle) -> Result<Id, Error> {
        self.hear_of(handle.index);
        self.tenant(handle).ok_or(Error::Stale)?;
        self.tenants[handle.index].is_used = true;
        Some(self.retarget(handle.index)).filter(|&id| id != NONE).ok_or(Error::Stale)
    }

    /// Passes this frame's selections to the planner, and then the catalog's other news. New textures
    /// that there is no time for are taken in later.
    pub(super) fn hear_all(&mut self, meter: &mut Meter) {
        // The clock costs about as much as a slot does, so it is read once for many.
        let (mut slots, batch) = (0_usize, self.news_batch());
        let mut has_time = || {
            let has_time = !slots.is_multiple_of(batch) || meter.step();
            slots += usize::from(has_time);
            has_time
        };
        let mut asked = std::mem::take(&mut self.asked);
        self.collector.collect(&self.catalog.demand, &mut asked);
        self.unheard = 0;
        for (slot, octave) in asked.drain(..) {
            if self.tenants.get(slot).is_none() {
                if self.unheard > 0 || !has_time() {
                    self.catalog.demand.put_back(slot, octave);
                    self.unheard += 1;
                    continue;
                }
                self.hear_of(slot);
            }
            self.pass_on_selection(slot, octave);
        }
        self.asked = asked;
        self.select_frames();
        self.hear_news(has_time);
    }

    /// Slots whose news is taken in however late a frame is.
    fn news_batch(&self) -> usize {
        // There each needs a placeholder to be made.
        if self.config.by_pointer { 4 } else { 128 }
    }

    pub(super) fn pass_on_selection(&mut self, slot: u32, octave: Octave) {
        let Some(Some(tenant)) = self.tenants.0.get_mut(slot as usize) else { return };
        tenant.is_used = true;
        let (mut wants, is_switching, is_frame) = (tenant.wants, tenant.is_switching, tenant.is_frame);
        if octave > tenant.recorded {
            self.record_start(slot, octave);
        }
        if is_frame {
            self.animations.ask(slot, octave);
        }
        if is_switching {
            wants = self.retarget(slot);
            self.keep_old_pixels(slot, octave);
        }
        if wants != NONE {
            self.planner.select(wants, octave);
        }
    }

    pub(super) fn hear_news(&mut self, mut has_time: impl FnMut() -> bool) {
        for count in 0.. {
            let next = (count < self.news_batch() || has_time())
                .then(|| self.catalog.registry.lock().next_changed());
            let Some(slot) = next.flatten() else { break };
            self.hear_of(slot);
        }
    }

    pub(super) fn hear_of(&mut self, slot: u32) {
        let news = self.catalog.registry.lock().take_news(slot);
        match news {
            Some(News::Live(report)) => self.admit(report),
            Some(News::Released) if self.tenants.get(slot).is_some() => self.evict(slot),
            _ => {}
        }
    }

    fn admit(&mut self, Report { handle, origin, supplier, loads, is_private }: Report) {
        let slot = handle.index;
        if self.tenants.get(slot).is_none() {
            self.add_tenant(handle);
        }
        let tenant = &mut self.tenants[slot];
        let old_supplier = std::mem::replace(&mut tenant.supplier, supplier);
        tenant.unreported += loads;
        let (wants, has_given_back) = (tenant.wants, origin.is_none() && tenant.origin.is_some());
        if let Some(origin) = origin.filter(|new| !tenant.origin.as_ref().is_some_and(|old| old.is_same(new)))
        {
            let plan = origin.plan();
            let is_same_file = |old: &Origin| old.contents.path == origin.contents.path;
            let old = tenant.origin.replace(origin.clone()).filter(is_same_file);
            self.update.events.extend(old.map(|_| Event::Reloaded(handle)));
            let id = self.new_content(plan, is_private);
            self.set_own(slot, id);
            self.hint_from_last_run(slot);
            self.check_support(id);
            if supplier != handle {
                self.tidy(id);
            }
        } else if has_given_back {
            self.set_own(slot, NONE);
            self.tenants[slot].origin = None;
        } else if let own = tenant.own
            && own != NONE
        {
            self.recharge(own);
            if loads > 0 && self.contents[own].error.is_some() {
                self.retry(own);
            }
            self.report(slot);
        }
        if old_supplier != supplier
            && old_supplier != handle
            && let Some(error) =
                self.contents.get(wants).filter(|old| !old.has_pixels()).and_then(|old| old.error.as_deref())
        {
            self.update.events.push(Event::FellBack(handle, error.clone()));
            // A wait moves on to what is beneath.
            self.retarget(slot);
            if self.planner.knows(wants) {
                self.ask(Request::StopAwaiting(wants));
            }
        }
        self.begin_switch(slot);
    }

    fn add_tenant(&mut self, handle: Handle) {
        if self.tenants.0.len() <= handle.index() {
            self.tenants.0.resize_with(handle.index() + 1, || None);
            self.shown.resize(handle.index() + 1, None);
        }
        self.tenants.0[handle.index()] = Some(Tenant {
            handle,
            origin: None,
            own: NONE,
            supplier: handle,
            wants: NONE,
            shows: NONE,
            shown_from: NONE,
            unreported: 0,
            cannot_serve: false,
            is_switching: false,
            is_frame: false,
            is_used: false,
            recorded: 0,
            is_listed_as_changed: false,
        });
        self.stats.textures += 1;
        self.tell(handle.index, None);
    }

    fn evict(&mut self, slot: u32) {
        self.forget_wishes(slot);
        self.animations.forget(self.tenants[slot].handle);
        self.tenants[slot].unreported = 0;
        self.set_own(slot, NONE);
        self.set_wants(slot, NONE);
        self.set_shows(slot, NONE);
        self.tenants.0[slot as usize] = None;
        self.stats.textures -= 1;
    }

    pub(super) fn take_update(&mut self) -> Update {
        self.pointers.frame += 1;
        let mut update = std::mem::take(&mut self.update);
        for handle in &update.changed {
            if let Some(tenant) = &mut self.tenants.0[handle.index()] {
                tenant.is_listed_as_changed = false;
            }
        }
        let demand = &self.catalog.demand;
        update.changed.retain(|&handle| demand.is_live(handle));
        update.events.retain(|event| demand.is_live(event.handle()));
        update
    }
}
