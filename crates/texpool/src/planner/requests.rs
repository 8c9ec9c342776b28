//! What a host asks of the planner: selections, prefetches, priorities, pins and waits.

use super::entry::Entry;
use super::{ABSENT, Id, Planner};
use crate::detail::Octave;
use crate::{Error, Priority};

impl Planner {
    pub fn select(&mut self, id: Id, octave: Octave) {
        let frame = self.clock.frame;
        self.activate(id).select(octave, frame);
    }

    pub fn prefetch(&mut self, id: Id, octave: Octave) {
        let entry = self.activate(id);
        entry.prefetch = entry.prefetch.max(Some(octave));
    }

    pub fn set_priority(&mut self, id: Id, priority: Priority) {
        self.entries[id].priority = priority;
    }

    pub fn pin(&mut self, id: Id, octave: Octave) -> Result<(), Error> {
        let needed =
            self.pinned_bytes - self.pin_bytes(id, self.entries[id].pin) + self.pin_bytes(id, Some(octave));
        if needed > self.settings.usable() {
            return Err(Error::NoRoom { needed, available: self.settings.usable() });
        }
        self.pinned_bytes = needed;
        self.pins.insert(id);
        self.activate(id).pin = Some(octave);
        Ok(())
    }

    pub fn unpin(&mut self, id: Id) {
        if self.pins.remove(&id) {
            self.pinned_bytes -= self.pin_bytes(id, self.entries[id].pin);
            let now = self.clock.now;
            let entry = self.activate(id);
            (entry.pin, entry.used_at, entry.needed_at) = (None, now, now);
        }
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
        let settings = self.settings;
        for &(id, octave) in requests {
            let entry = self.activate(id);
            entry.awaited = entry.level_for(octave, settings.detail_bias, &settings);
            self.awaited.push(id);
        }
    }

    /// The awaited textures that lack some of the detail asked of them.
    pub fn unmet(&self) -> impl Iterator<Item = Id> {
        let is_unmet =
            |entry: &Entry| entry.resident == ABSENT || entry.expected().max(entry.resident) > entry.awaited;
        self.awaited.iter().copied().filter(move |&id| is_unmet(&self.entries[id]))
    }

    /// Whether the awaited textures have all that they are going to get.
    pub fn is_wait_over(&self) -> bool {
        self.awaited
            .iter()
            .map(|&id| &self.entries[id])
            .all(|entry| !entry.is_building() && entry.resident <= entry.target.max(entry.awaited))
    }

    /// Why the awaited textures do not fit.
    pub fn no_room(&self) -> Error {
        let beyond_pin = |entry: &Entry| entry.bytes(entry.awaited).saturating_sub(entry.bytes(entry.pinned));
        let awaited: u64 = self.awaited.iter().map(|&id| beyond_pin(&self.entries[id])).sum();
        Error::NoRoom { needed: self.pinned_bytes + awaited, available: self.settings.usable() }
    }
}
