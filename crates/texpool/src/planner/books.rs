//! The planner's bookkeeping: where each texture is filed, and what state its bytes are in.

use std::collections::BTreeSet;

use super::entry::{Entry, Place};
use super::{ABSENT, Action, Id, Level, Millis, Planner};

/// Device bytes by state.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ledger {
    pub resident: u64,
    pub building: u64,
    pub retired: u64,
}

impl Ledger {
    pub fn used(&self) -> u64 {
        self.resident + self.building + self.retired
    }
}

/// The textures that are not active, in a form that costs nothing per frame.
#[derive(Default)]
pub struct Resting {
    /// Idle textures with more than their tail, longest idle first.
    pub detail: BTreeSet<(Millis, Id)>,
    /// Those of them that should be back, kept apart, the soonest first.
    pub expected: BTreeSet<(Millis, Id)>,
    /// Idle textures with only their tail, by how large they were on screen, as so will their placeholders be.
    pub tails: [BTreeSet<(Millis, Id)>; 4],
    pub idle_bytes: u64,
    pub idle_tail_bytes: u64,
    pub parked_bytes: u64,
}

impl Resting {
    pub fn queues(&self) -> impl Iterator<Item = &BTreeSet<(Millis, Id)>> {
        [&self.detail, &self.expected].into_iter().chain(&self.tails)
    }

    /// The queue of an idle texture, and the time by which it is in that.
    fn queue_for(&mut self, entry: &Entry) -> (&mut BTreeSet<(Millis, Id)>, Millis) {
        match entry.expected_at {
            _ if entry.resident >= entry.ladder.tail => {
                let above_tail = usize::from(entry.ladder.tail.saturating_sub(entry.rhythm.level));
                (&mut self.tails[above_tail.min(self.tails.len() - 1)], entry.used_at)
            }
            Some(time) => (&mut self.expected, time),
            None => (&mut self.detail, entry.used_at),
        }
    }
}

impl Planner {
    /// The texture's build is complete and swapped in.
    pub fn built(&mut self, id: Id) {
        self.retire_resident(id);
        let entry = &mut self.entries[id];
        entry.resident = std::mem::replace(&mut entry.building, ABSENT);
        entry.is_new = false;
        self.ledger.building -= entry.bytes(entry.resident);
        self.ledger.resident += entry.bytes(entry.resident);
    }

    /// Retired bytes have left the device.
    pub fn freed(&mut self, bytes: u64) {
        self.ledger.retired -= bytes;
    }

    #[inline]
    pub(super) fn activate(&mut self, id: Id) -> &mut Entry {
        if matches!(self.entries[id].place, Place::Active(_)) { &mut self.entries[id] } else { self.wake(id) }
    }

    fn wake(&mut self, id: Id) -> &mut Entry {
        let entry = &mut self.entries[id];
        let bytes = || entry.bytes(entry.resident);
        match entry.place {
            Place::Active(_) => return entry,
            Place::Parked => self.resting.parked_bytes -= bytes(),
            Place::Idle if entry.resident == ABSENT => {}
            Place::Idle => {
                self.resting.idle_bytes -= bytes();
                self.resting.idle_tail_bytes -= entry.tail_bytes();
                let (queue, time) = self.resting.queue_for(entry);
                queue.remove(&(time, id));
                if entry.is_charged {
                    self.accounts.file(id, entry.used_at, entry.bytes(entry.resident), false);
                }
            }
        }
        entry.place = Place::Active(self.active.len() as u32);
        entry.served_frame = self.clock.frame;
        self.active.push(id);
        entry
    }

    pub(super) fn deactivate(&mut self, id: Id) {
        let Place::Active(position) = self.entries[id].place else { return };
        self.active.swap_remove(position as usize);
        if let Some(&moved) = self.active.get(position as usize) {
            self.entries[moved].place = Place::Active(position);
        }
    }

    pub(super) fn rest(&mut self, id: Id) {
        let entry = &mut self.entries[id];
        if entry.pin.is_some() {
            entry.place = Place::Parked;
            self.resting.parked_bytes += entry.bytes(entry.resident);
            return;
        }
        (entry.place, entry.target) = (Place::Idle, ABSENT);
        if entry.resident != ABSENT {
            self.resting.idle_bytes += entry.bytes(entry.resident);
            self.resting.idle_tail_bytes += entry.tail_bytes();
            entry.expected_at = entry.rhythm.due(self.clock.now, self.settings.idle_limit);
            let (queue, time) = self.resting.queue_for(entry);
            queue.insert((time, id));
            if entry.is_charged {
                self.accounts.file(id, entry.used_at, entry.bytes(entry.resident), true);
            }
        } else if entry.is_new {
            self.first_loads.push_back(id);
        }
    }

    pub(super) fn start_build(&mut self, id: Id, level: Level, due: i64) {
        let entry = &mut self.entries[id];
        (entry.building, entry.due, entry.is_background, entry.is_complete) = (level, due, false, false);
        self.ledger.building += entry.bytes(level);
        self.actions.push(Action::Build { id, level, due });
    }

    /// Abandons any build. The next plan begins it again if it is still called for.
    pub fn cancel(&mut self, id: Id) {
        let entry = &mut self.entries[id];
        if entry.is_building() {
            self.ledger.building -= entry.bytes(entry.building);
            self.ledger.retired += entry.bytes(entry.building);
            entry.building = ABSENT;
            self.actions.push(Action::Cancel(id));
        }
    }

    /// Gives up all of an active texture's memory.
    pub(super) fn discard(&mut self, id: Id) {
        self.cancel(id);
        if self.entries[id].resident != ABSENT {
            self.retire_resident(id);
            self.actions.push(Action::Drop(id));
        }
    }

    fn retire_resident(&mut self, id: Id) {
        let entry = &mut self.entries[id];
        self.ledger.resident -= entry.bytes(entry.resident);
        self.ledger.retired += entry.bytes(entry.resident);
        entry.resident = ABSENT;
    }
}
