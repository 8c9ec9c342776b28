//! What a host asks of the planner: selections, prefetches, priorities, pins and waits.

use super::entry::{Entry, Selection};
use super::{ABSENT, Id, Level, Planner};
use crate::detail::Octave;
use crate::{Error, Priority};

impl Planner {
    pub fn select(&mut self, id: Id, octave: Octave) {
        let frame = self.clock.frame;
        self.activate(id).select(octave, frame);
    }

    pub fn prefetch(&mut self, id: Id, octave: Octave) {
        let entry = self.activate(id);
        (entry.prefetch, entry.is_hinted) = (entry.prefetch.max(Some(octave)), false);
    }

    pub fn set_priority(&mut self, id: Id, priority: Priority) {
        self.entries[id].priority = priority;
    }

    /// Fails if such a pin would not fit beside the others.
    pub fn check_pin(&self, id: Id, octave: Octave) -> Result<(), Error> {
        let needed =
            self.pinned_bytes - self.pin_bytes(id, self.entries[id].pin) + self.pin_bytes(id, Some(octave));
        let available = self.settings.usable();
        if needed > available { Err(Error::NoRoom { needed, available }) } else { Ok(()) }
    }

    pub fn set_pin(&mut self, id: Id, pin: Option<Octave>) {
        if self.entries[id].pin != pin {
            self.pinned_bytes =
                self.pinned_bytes - self.pin_bytes(id, self.entries[id].pin) + self.pin_bytes(id, pin);
            _ = if pin.is_some() { self.pins.insert(id) } else { self.pins.remove(&id) };
            let now = self.clock.now;
            let entry = self.activate(id);
            (entry.pin, entry.used_at, entry.needed_at) = (pin, now, now);
        }
    }

    /// After what pins cost may have changed.
    pub(super) fn recount_pins(&mut self) {
        let pins: Vec<Id> = self.pins.iter().copied().collect();
        self.pinned_bytes = pins.iter().map(|&id| self.pin_bytes(id, self.entries[id].pin)).sum();
        pins.into_iter().for_each(|id| _ = self.activate(id));
    }

    /// Asks of `heir` all that is asked of `id` for the moment.
    pub fn inherit(&mut self, heir: Id, id: Id) {
        let old = &self.entries[id];
        let (selection, prefetch, used_at) = (old.selection, old.prefetch, old.used_at);
        let awaited = (old.awaited != ABSENT).then(|| old.ladder.octave(old.awaited));
        if selection.is_none() && prefetch.is_none() && awaited.is_none() {
            return;
        }
        let settings = self.settings;
        let entry = self.activate(heir);
        let rank =
            |selection: &Option<Selection>| selection.map(|selection| (selection.frame, selection.held));
        entry.selection = std::cmp::max_by_key(entry.selection, selection, rank);
        (entry.prefetch, entry.used_at) = (entry.prefetch.max(prefetch), entry.used_at.max(used_at));
        if let Some(octave) = awaited {
            self.await_level(heir, self.entries[heir].level_for(octave, 0, &settings));
        }
    }

    /// Nothing asks for it any more.
    pub fn neglect(&mut self, id: Id) {
        let entry = &mut self.entries[id];
        entry.drop_hint();
        (entry.selection, entry.prefetch, entry.awaited) = (None, None, ABSENT);
    }

    /// Nothing shows it, so it gives up its memory and is not read ahead.
    pub fn hide(&mut self, id: Id) {
        self.neglect(id);
        self.activate(id).is_new = false;
        self.discard(id);
    }

    /// Whether, as of the last plan, it has all that it is going to get.
    pub fn has_arrived(&self, id: Id) -> bool {
        self.entries[id].resident <= self.entries[id].target
    }

    pub(super) fn pin_bytes(&self, id: Id, pin: Option<Octave>) -> u64 {
        let entry = &self.entries[id];
        pin.map_or(0, |octave| entry.bytes(entry.level_for(octave, 0, &self.settings)))
    }

    /// The textures that were selected in this frame or, if there are none yet, in the last one.
    pub fn selected(&self) -> Vec<(Id, Octave)> {
        let selections = || self.active.iter().filter_map(|&id| Some((id, self.entries[id].selection?)));
        let frame = selections()
            .map(|(_, selection)| selection.frame)
            .max()
            .filter(|frame| frame + 1 >= self.clock.frame);
        selections()
            .filter(|(_, selection)| Some(selection.frame) == frame)
            .map(|(id, selection)| (id, selection.latest))
            .collect()
    }

    /// Puts these ahead of all but pins, in place of any others, until the frame has ended.
    pub fn set_awaited(&mut self, requests: &[(Id, Octave)]) {
        for id in self.awaited.drain(..) {
            if let Some(entry) = &mut self.entries.0[id as usize] {
                entry.awaited = ABSENT;
            }
        }
        for &(id, octave) in requests {
            self.await_level(
                id,
                self.entries[id].level_for(octave, self.settings.detail_bias, &self.settings),
            );
        }
    }

    fn await_level(&mut self, id: Id, level: Level) {
        let entry = self.activate(id);
        if level < entry.ladder.tail {
            entry.drop_hint();
        }
        let is_new = entry.awaited == ABSENT;
        entry.awaited = entry.awaited.min(level);
        self.awaited.extend(is_new.then_some(id));
    }

    pub fn stop_awaiting(&mut self, id: Id) {
        self.entries[id].awaited = ABSENT;
    }

    fn awaited_entries(&self) -> impl Iterator<Item = (Id, &Entry)> {
        let entries = self.awaited.iter().filter_map(|&id| Some((id, self.entries.0[id as usize].as_ref()?)));
        // A texture that the device cannot take at all is awaited at no level.
        entries.filter(|(_, entry)| entry.awaited != ABSENT || entry.ladder.coarsest == ABSENT)
    }

    /// The awaited textures that lack some of the detail asked of them.
    pub fn unmet(&self) -> impl Iterator<Item = Id> {
        let is_unmet =
            |entry: &Entry| entry.resident == ABSENT || entry.expected().max(entry.resident) > entry.awaited;
        self.awaited_entries().filter(move |(_, entry)| is_unmet(entry)).map(|(id, _)| id)
    }

    /// Whether the awaited textures have all that they are going to get.
    pub fn is_wait_over(&self) -> bool {
        self.awaited_entries()
            .all(|(_, entry)| !entry.is_building() && entry.resident <= entry.target.max(entry.awaited))
    }

    /// Why the awaited textures do not fit.
    pub fn no_room(&self) -> Error {
        let beyond_pin = |entry: &Entry| entry.bytes(entry.awaited).saturating_sub(entry.bytes(entry.pinned));
        let awaited: u64 = self.awaited_entries().map(|(_, entry)| beyond_pin(entry)).sum();
        Error::NoRoom { needed: self.pinned_bytes + awaited, available: self.settings.usable() }
    }
}
