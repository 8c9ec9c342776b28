//! Pins, priorities and owners' caps. A host sets them for handles and owners, and they add up for each content.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Pool;
use super::slot_lists::NONE;
use crate::detail::Octave;
use crate::planner::{Id, Request};
use crate::{Backend, Detail, Error, Handle, Owner, Priority};

/// By content, with the slot that wishes it.
type Filed<T> = (Id, T, u32);

#[derive(Default)]
pub struct Wishes {
    by_slot: FxHashMap<u32, Wish>,
    pins: BTreeSet<Filed<Octave>>,
    priorities: BTreeSet<Filed<Priority>>,
    /// Contents whose holders have changed.
    uncharged: FxHashSet<Id>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Wish {
    pin: Option<Detail>,
    priority: Priority,
}

impl<B: Backend> Pool<B> {
    /// Streams a texture in and keeps it at `detail`, selected or not, in place of any earlier pin. The pin
    /// stays with the handle when that is replaced.
    ///
    /// A pin that would not fit beside the others is refused. If the budget is later cut below the
    /// pins, the budget wins, and so does an owner's cap.
    pub fn pin(&mut self, handle: Handle, detail: Detail) -> Result<(), Error> {
        let id = self.resolve(handle)?;
        self.planner.check_pin(id, self.octave(id, detail))?;
        self.change_wish(handle.index, |wish| wish.pin = Some(detail));
        Ok(())
    }

    /// Undoes [`pin`](Self::pin).
    pub fn unpin(&mut self, handle: Handle) {
        if self.resolve(handle).is_ok() {
            self.change_wish(handle.index, |wish| wish.pin = None);
        }
    }

    /// Sets who goes first when memory or upload time is short. Handles that share texels get the highest of
    /// their priorities.
    pub fn set_priority(&mut self, handle: Handle, priority: Priority) -> Result<(), Error> {
        self.resolve(handle)?;
        self.change_wish(handle.index, |wish| wish.priority = priority);
        Ok(())
    }

    /// Caps the device memory of what an owner has loaded or laid over other textures.
    ///
    /// What it shares with others counts in full, but keeps the detail that they can afford, so then its own
    /// textures make up for that.
    pub fn set_owner_cap(&mut self, owner: Owner, bytes: Option<u64>) -> Result<(), Error> {
        let handles = self.catalog.registry.lock().owned_textures(owner).ok_or(Error::Stale)?;
        self.ask(Request::Cap(owner, bytes));
        let contents: Vec<Id> =
            handles.into_iter().filter_map(|handle| self.tenant(handle)).map(|tenant| tenant.own).collect();
        self.wishes.uncharged.extend(contents);
        Ok(())
    }

    /// The resident bytes of what an owner has loaded or laid over other textures. This visits each of them.
    pub fn owner_bytes(&self, owner: Owner) -> u64 {
        let handles = self.catalog.registry.lock().owned_textures(owner).unwrap_or_default();
        let contents: FxHashSet<Id> =
            handles.into_iter().filter_map(|handle| self.tenant(handle)).map(|tenant| tenant.own).collect();
        contents.into_iter().filter_map(|id| self.contents.get(id)).map(|content| content.bytes).sum()
    }

    pub(super) fn octave(&self, id: Id, detail: Detail) -> Octave {
        detail.octave(self.planner.ladder(id).plan.shape.longer_side() as f32)
    }

    fn change_wish(&mut self, slot: u32, change: impl FnOnce(&mut Wish)) {
        self.withdraw_wishes(slot);
        let mut wish = self.wishes.by_slot.remove(&slot).unwrap_or_default();
        change(&mut wish);
        self.wishes.by_slot.extend((wish != Wish::default()).then_some((slot, wish)));
        self.lodge_wishes(slot);
    }

    pub(super) fn forget_wishes(&mut self, slot: u32) {
        self.withdraw_wishes(slot);
        self.wishes.by_slot.remove(&slot);
    }

    /// A slot's wishes as they are filed under the content that it wants.
    fn filed(&self, slot: u32) -> Option<(Option<Filed<Octave>>, Filed<Priority>)> {
        let (wish, id) = (self.wishes.by_slot.get(&slot)?, self.tenants[slot].wants);
        (id != NONE)
            .then(|| (wish.pin.map(|detail| (id, self.octave(id, detail), slot)), (id, wish.priority, slot)))
    }

    /// They must be applied afterwards.
    pub(super) fn withdraw_wishes(&mut self, slot: u32) {
        if let Some((pin, priority)) = self.filed(slot) {
            pin.map(|pin| self.wishes.pins.remove(&pin));
            self.wishes.priorities.remove(&priority);
        }
    }

    pub(super) fn lodge_wishes(&mut self, slot: u32) {
        if let Some((pin, priority)) = self.filed(slot) {
            self.wishes.pins.extend(pin);
            self.wishes.priorities.insert(priority);
        }
        self.apply_wishes(self.tenants[slot].wants);
    }

    pub(super) fn apply_wishes(&mut self, id: Id) {
        let pin =
            self.wishes.pins.range((id, 0, 0)..(id + 1, 0, 0)).next_back().map(|&(_, octave, _)| octave);
        let mut priorities = self.wishes.priorities.range((id, Priority::Low, 0)..(id + 1, Priority::Low, 0));
        let priority = match priorities.clone().next_back() {
            Some((_, Priority::High, _)) => Priority::High,
            Some((_, Priority::Low, _))
                if priorities.nth(self.contents[id].seekers as usize - 1).is_some() =>
            {
                Priority::Low
            }
            _ => Priority::Normal,
        };
        if self.planner.wish(id) != (pin, priority) {
            self.ask(Request::Wish(id, pin, priority));
        }
    }

    pub(super) fn recharge(&mut self, id: Id) {
        if self.planner.has_caps() {
            self.wishes.uncharged.insert(id);
        }
    }

    pub(super) fn apply_charges(&mut self) {
        let released = std::mem::take(&mut self.catalog.registry.lock().released_owners);
        released.into_iter().for_each(|owner| self.ask(Request::Cap(owner, None)));
        for id in std::mem::take(&mut self.wishes.uncharged) {
            if let Some(content) = self.contents.get(id) {
                let (members, registry) =
                    (self.members.iter(content.first_member), self.catalog.registry.lock());
                let holders = members.flat_map(|slot| registry.holders(self.tenants[slot].handle)).collect();
                drop(registry);
                self.ask(Request::Charge(id, holders));
            }
        }
    }
}
