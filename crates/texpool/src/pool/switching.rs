//! Moves a handle from one content to another, after a layer, an edit or a merge. Its demand moves at once,
//! and its view when the new content is ready.

use super::Pool;
use super::slot_lists::NONE;
use crate::Backend;
use crate::detail::Octave;
use crate::planner::{Id, Request};

impl<B: Backend> Pool<B> {
    pub(super) fn begin_switch(&mut self, slot: u32) {
        let tenant = &mut self.tenants[slot];
        if tenant.wants == NONE && tenant.supplier == tenant.handle {
            let own = tenant.own;
            self.set_wants(slot, own);
            self.set_shows(slot, own);
        } else if !std::mem::replace(&mut tenant.is_switching, true) {
            self.switching.push(slot);
        }
    }

    pub(super) fn unsettle_viewers(&mut self, id: Id) {
        let viewers: Vec<u32> = self.viewers.iter(self.contents[id].first_viewer).collect();
        viewers.into_iter().for_each(|slot| self.begin_switch(slot));
    }

    /// Points a slot's demand at its supplier's content, and returns that.
    pub(super) fn retarget(&mut self, slot: u32) -> Id {
        let supplier = self.tenants[slot].supplier;
        let own_of_supplier = |pool: &Self| {
            pool.tenants
                .get(supplier.index)
                .filter(|tenant| tenant.handle == supplier)
                .map(|tenant| tenant.own)
        };
        if own_of_supplier(self).is_none_or(|own| own == NONE) {
            self.hear_of(supplier.index);
        }
        // If the supplier has gone, news of this slot is on its way.
        if let Some(id) = own_of_supplier(self).filter(|&id| id != NONE && id != self.tenants[slot].wants) {
            self.set_wants(slot, id);
            if self.contents.get(self.tenants[slot].shows).is_some_and(|old| old.has_pixels()) {
                self.ask(Request::Prefetch(id, 0));
            }
        }
        self.tenants[slot].wants
    }

    pub(super) fn set_wants(&mut self, slot: u32, id: Id) {
        self.withdraw_wishes(slot);
        let old = std::mem::replace(&mut self.tenants[slot].wants, id);
        if id != NONE {
            self.contents[id].seekers += 1;
            self.lodge_wishes(slot);
        }
        if old != NONE {
            if id != NONE {
                self.ask(Request::Inherit { heir: id, from: old });
            }
            self.contents[old].seekers -= 1;
            self.apply_wishes(old);
            if self.contents[old].seekers == 0 {
                self.ask(Request::Neglect(old));
                self.tidy(old);
            }
        }
    }

    pub(super) fn set_shows(&mut self, slot: u32, id: Id) {
        let tenant = &mut self.tenants[slot];
        let old_supplier = std::mem::replace(&mut tenant.shown_from, tenant.supplier.index);
        let old = std::mem::replace(&mut tenant.shows, id);
        if old == id {
            return;
        }
        if id == NONE {
            self.tell(slot, Some(0));
            self.shown[slot as usize] = None;
        } else {
            self.set_view(slot, self.contents[id].texture.clone());
        }
        if old != NONE {
            self.viewers.remove(&mut self.contents[old].first_viewer, slot);
        }
        if id != NONE {
            self.viewers.push(&mut self.contents[id].first_viewer, slot);
        }
        if old != NONE && self.is_only_kept_for_a_layer(old, old_supplier) {
            self.hide(old);
        } else if old != NONE {
            self.tidy(old);
        }
    }

    fn is_only_kept_for_a_layer(&self, id: Id, supplier: u32) -> bool {
        let content = &self.contents[id];
        content.seekers == 1
            && self.viewers.iter(content.first_viewer).eq([supplier])
            && self.tenants[supplier].wants == id
            && !self.tenants[supplier].is_used
    }

    /// While a selected handle waits, its old content keeps its tail, and its detail unless that is in the way.
    pub(super) fn keep_old_pixels(&mut self, slot: u32, octave: Octave) {
        let tenant = &self.tenants[slot];
        if self.contents.get(tenant.shows).is_some_and(|old| old.has_pixels()) {
            let is_for_good = self.contents.get(tenant.wants).is_some_and(|new| new.error.is_some());
            self.planner.select(tenant.shows, if is_for_good { octave } else { 0 });
        }
    }

    /// Before a plan.
    pub(super) fn retarget_all(&mut self) {
        let mut position = 0;
        while let Some(&slot) = self.switching.get(position) {
            if self.tenants.get(slot).is_some() {
                self.retarget(slot);
            }
            position += 1;
        }
        self.apply_charges();
        self.pass_on_animations();
    }

    /// After a plan, which says how much each new content is going to get.
    pub(super) fn finish_switches(&mut self) {
        let mut switching = std::mem::take(&mut self.switching);
        switching.retain(|&slot| {
            let Some(tenant) = self.tenants.get(slot).filter(|tenant| tenant.is_switching) else {
                return false;
            };
            let Some(new) = self.contents.get(tenant.wants) else { return true };
            let is_ready = match self.contents.get(tenant.shows) {
                Some(old) if old.has_pixels() && tenant.shows != tenant.wants => match new.error {
                    // The last good version of a file is better than nothing, but another texture is not.
                    Some(_) if !new.has_pixels() => {
                        tenant.shown_from != tenant.supplier.index && tenant.supplier == tenant.handle
                    }
                    _ => self.planner.has_arrived(tenant.wants),
                },
                _ => true,
            };
            let is_current =
                self.tenants.get(tenant.supplier.index).is_some_and(|supplier| supplier.own == tenant.wants);
            if is_ready && is_current {
                self.set_shows(slot, tenant.wants);
                self.tenants[slot].is_switching = false;
            }
            self.tenants[slot].is_switching
        });
        self.switching.append(&mut switching);
    }
}
