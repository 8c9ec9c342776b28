//! Takes memory back: when it has been idle for long, and when the targets need it.

use std::collections::BTreeSet;

use super::entry::{Entry, Health};
use super::{ABSENT, Id, Level, Millis, Planner};
use crate::order::sort_by_number;

/// The share of the budget above which idle detail goes sooner.
pub const PRESSURE_START: f64 = 0.7;
/// The share of the idle limit that is left when the budget is full.
const SHORTEST_GRACE: f64 = 1.0 / 30.0;
/// Idle textures visited in one plan, unless the budget was lowered.
const IDLE_BATCH: usize = 256;
/// After a cut in the budget, shrinks that take longer than both of these become drops.
const OVERDRAFT_FRAMES: u64 = 8;
const OVERDRAFT_TIME: Millis = 100;
/// Shrinks run before all other builds.
const SHRINK_DUE: i64 = i64::MIN;

/// What is left for growing.
pub struct Room {
    /// Bytes that textures will have once each is at least at its target.
    pub committed: u64,
    /// Some memory could not be reclaimed yet, and growing must not take the room that this needs.
    pub is_contended: bool,
}

impl Planner {
    pub(super) fn reclaim(&mut self, kept_tails: u64) -> Room {
        let mut room =
            Room { committed: self.resting.idle_bytes + self.resting.parked_bytes, is_contended: false };
        let (mut largest_swap, mut idle_tails) = (0, self.resting.idle_tail_bytes);
        let (mut surplus, mut over_target) = (Vec::new(), Vec::new());
        for (id, entry) in self.active_entries() {
            room.committed += entry.bytes(entry.target.min(entry.expected()));
            if entry.is_wanted() && entry.expected() == entry.target {
                continue;
            }
            idle_tails += if entry.is_wanted() { 0 } else { entry.tail_bytes() };
            if entry.target < entry.expected() {
                largest_swap = largest_swap.max(entry.bytes(entry.resident));
            } else if entry.expected() < self.without_surplus(entry) {
                surplus.push((entry.needed_at, id));
            } else if entry.is_wanted() && entry.expected() < entry.target {
                over_target.push(id);
            }
        }
        let limit = self.settings.usable().min(self.settings.budget.saturating_sub(largest_swap));
        let (now, grace) = (self.clock.now, self.grace());
        let has_expired =
            |since: Millis, grace: Option<Millis>| grace.is_some_and(|grace| now - since >= grace);

        if room.committed > limit {
            surplus.sort_unstable();
        }
        let mut expected_surplus = Vec::new();
        for (since, id) in surplus {
            let entry = &self.entries[id];
            let is_over_cap = entry.expected() < entry.ladder.cap(self.settings.size_cap);
            if let Some(due) = entry.rhythm.due(now, self.settings.idle_limit).filter(|_| !is_over_cap) {
                expected_surplus.push((due, id));
            } else if room.committed > limit || has_expired(since, grace) || is_over_cap {
                self.give_up_surplus(id, &mut room);
            }
        }

        while let Some(&(_, id)) = self.resting.expected.first().filter(|&&(due, _)| due <= now) {
            // It has not come, so it joins those that are merely idle.
            self.activate(id);
            self.deactivate(id);
            self.rest(id);
        }

        let batch = if self.overdraft.is_some() { usize::MAX } else { IDLE_BATCH };
        let mut after = None;
        for visited in 0.. {
            let start = after.map_or((0, 0), |(since, id)| (since, id + 1));
            let Some(&(since, id)) = self.resting.detail.range(start..).next() else { break };
            if room.committed <= limit && !has_expired(since, grace) {
                break;
            } else if visited == batch {
                // What is visible must not pay for what the next plan will find here.
                room.is_contended |= room.committed > limit;
                return room;
            }
            after = Some((since, id));
            let goal = if has_expired(since, self.settings.idle_limit) {
                ABSENT
            } else {
                self.entries[id].ladder.tail
            };
            idle_tails -= if goal == ABSENT { self.entries[id].tail_bytes() } else { 0 };
            self.give_up(id, goal, &mut room);
        }

        if room.committed > limit {
            // Of what should be back, the last to be needed goes first.
            expected_surplus.extend(self.resting.expected.iter().rev().take(batch));
            expected_surplus.sort_unstable();
            while let Some((_, id)) = expected_surplus.pop().filter(|_| room.committed > limit) {
                self.give_up_surplus(id, &mut room);
            }
            if room.committed > limit && !self.resting.expected.is_empty() {
                room.is_contended = true;
                return room;
            }
        }

        for visited in 0.. {
            let is_needed = room.committed > self.settings.usable() && idle_tails > kept_tails;
            let mut oldest = self.resting.tails.iter().filter_map(BTreeSet::first);
            let Some(&(_, id)) =
                oldest.find(|&&(since, _)| is_needed || has_expired(since, self.settings.idle_limit))
            else {
                break;
            };
            if visited == batch {
                room.is_contended |= is_needed;
                return room;
            }
            idle_tails -= self.entries[id].tail_bytes();
            self.give_up(id, ABSENT, &mut room);
        }

        if room.committed > self.settings.usable() {
            for id in self.least_visible_first(over_target) {
                if room.committed > self.settings.usable() {
                    self.give_up(id, self.entries[id].target, &mut room);
                }
            }
        }
        self.end_overdraft();
        room
    }

    /// Gives up about `bytes` of what is idle and has more than its tail. It goes whole, as the device has
    /// no room for a smaller copy.
    pub fn spare(&mut self, bytes: u64) {
        let enough = self.ledger.retired + bytes;
        while let Some(&(_, id)) = self.resting.detail.first().or(self.resting.expected.last())
            && self.ledger.retired < enough
        {
            self.shrink(id, ABSENT);
        }
    }

    fn give_up_surplus(&mut self, id: Id, room: &mut Room) {
        let entry = &self.entries[id];
        let goal = if entry.is_wanted() { entry.target } else { self.without_surplus(entry) };
        self.give_up(id, goal, room);
    }

    fn without_surplus(&self, entry: &Entry) -> Level {
        entry.enough().max(entry.ladder.cap(self.settings.size_cap))
    }

    /// How long unused detail stays.
    fn grace(&self) -> Option<Millis> {
        let fullness = self.ledger.used() as f64 / self.settings.usable().max(1) as f64;
        let pressure = ((fullness - PRESSURE_START) / (1.0 - PRESSURE_START)).clamp(0.0, 1.0);
        self.settings
            .idle_limit
            .map(|limit| (limit as f64 * (1.0 - pressure * (1.0 - SHORTEST_GRACE))) as Millis)
    }

    fn least_visible_first(&self, mut ids: Vec<Id>) -> Vec<Id> {
        sort_by_number(&mut ids, |id| {
            let entry = &self.entries[id];
            // The weakest claim, then the smallest on screen, then the most bytes.
            (entry.claim(entry.target) as u64) << 56
                | u64::from(entry.visibility()) << 48
                | !(entry.bytes(entry.resident) << 16) >> 16
        });
        ids
    }

    /// Counts the bytes as saved even if the shrink has to wait, so that no other texture pays for them too.
    fn give_up(&mut self, id: Id, goal: Level, room: &mut Room) {
        let entry = &mut self.entries[id];
        entry.selection.iter_mut().for_each(|selection| selection.has_yielded = true);
        room.committed -= entry.bytes(entry.expected()) - entry.bytes(goal);
        room.is_contended |= !self.shrink(id, goal);
    }

    /// Leaves a texture with no more than `goal`. Returns false if that has to wait for room.
    pub(super) fn shrink(&mut self, id: Id, goal: Level) -> bool {
        let entry = &self.entries[id];
        if entry.resident < entry.building && entry.building < goal && goal != ABSENT {
            // It is shrinking already. Beginning again each time could go on for ever.
            return false;
        } else if entry.building < goal {
            self.cancel(id);
        }
        let entry = &self.entries[id];
        if entry.resident >= goal || entry.is_building() {
            return true;
        }
        let ceiling = self.overdraft.map_or(0, |(old_budget, _)| old_budget).max(self.settings.budget);
        let level = match entry.health {
            Health::CannotShrink => ABSENT,
            _ => entry.ladder.best_within(goal, ceiling.saturating_sub(self.ledger.used())),
        };
        let is_room_coming = self.ledger.retired + self.ledger.building > 0 && !self.is_overdraft_due();
        if level != goal && is_room_coming && entry.health != Health::CannotShrink {
            return false;
        }
        self.evictions += 1;
        self.activate(id);
        match level {
            ABSENT => self.discard(id),
            _ => self.start_build(id, level, SHRINK_DUE),
        }
        true
    }

    /// Shrinking after a cut in the budget must make do with `bytes`.
    pub fn limit_overdraft(&mut self, bytes: u64) {
        self.overdraft = self.overdraft.map(|(old_budget, since)| (old_budget.min(bytes), since));
    }

    fn is_overdraft_due(&self) -> bool {
        self.overdraft.is_some_and(|(_, since)| {
            self.clock.frame >= since.frame + OVERDRAFT_FRAMES && self.clock.now >= since.now + OVERDRAFT_TIME
        })
    }

    /// Makes a lowered budget hold even where builds are slow.
    fn end_overdraft(&mut self) {
        if !self.is_overdraft_due() {
            return;
        }
        let building = self.active_entries().filter(|(_, entry)| entry.is_building()).map(|(id, _)| id);
        for id in self.least_visible_first(building.collect()) {
            let entry = &self.entries[id];
            if self.ledger.resident + self.ledger.building <= self.settings.budget {
                break;
            } else if entry.building < entry.resident {
                self.cancel(id);
            } else {
                self.discard(id);
            }
        }
    }
}
