//! Divides the budget among the wanted textures.
//!
//! When they do not all fit, each climbs its ladder one step at a time: the strongest claim first,
//! and among equal claims the one that sharpens most of the screen for each byte. That is the blurriest,
//! unless its texels cost more than the others'. A step that is resident already has a lead, so little
//! is read for a small gain, and a tie goes to the larger on screen.

use super::entry::{Claim, Entry};
use super::{ABSENT, Id, Planner};
use crate::order::sort_by_number;

/// Idle tails outrank visible detail, up to this part of the budget.
const IDLE_TAIL_SHARE: u64 = 8;
const RANKS_PER_CLAIM: usize = 64;
/// There are four ranks to a level of blur. This is that of a step beyond what the screen shows.
const SHARP_RANK: i32 = 12;
/// A resident step yields only to one that is worth over four times as much, which is more than a level blurrier.
const RESIDENT_BONUS: i32 = 5;

/// The textures whose next step has each rank. Kept between plans for its memory.
pub struct Queues(Vec<Vec<Id>>);

impl Default for Queues {
    fn default() -> Self {
        Self(vec![Vec::new(); (Claim::Pinned as usize + 1) * RANKS_PER_CLAIM])
    }
}

impl Queues {
    fn push(&mut self, id: Id, entry: &Entry) {
        let Some(next) = entry.ladder.sharper(entry.target).filter(|_| entry.target > entry.goal) else {
            return;
        };
        // In doublings of the screen area that each byte sharpens.
        let worth = 2 * entry.blur(entry.target) - i32::from(entry.ladder.density);
        let bonus = if next >= entry.expected() { RESIDENT_BONUS } else { 0 };
        let rank = (2 * worth + bonus + SHARP_RANK).clamp(0, RANKS_PER_CLAIM as i32 - 1);
        self.0[entry.claim(entry.target) as usize * RANKS_PER_CLAIM + rank as usize].push(id);
    }
}

impl Planner {
    /// Sets each active texture's target, and returns the bytes that idle tails may keep.
    pub(super) fn allot(&mut self) -> u64 {
        let usable = self.settings.usable();
        let (mut wanted, mut goals, mut idle_tails) = (0, 0, self.resting.idle_tail_bytes);
        for &id in &self.active {
            let entry = &mut self.entries[id];
            entry.target = entry.goal;
            goals += entry.bytes(entry.goal);
            wanted += entry.bytes(entry.wanted);
            idle_tails += if entry.is_wanted() { 0 } else { entry.tail_bytes() };
        }
        self.outlook.wanted_bytes = wanted + self.resting.parked_bytes;
        let room = usable.saturating_sub(self.resting.parked_bytes);
        let idle_tails = idle_tails.min(usable / IDLE_TAIL_SHARE);
        if goals + idle_tails <= room {
            return idle_tails;
        }
        let active = std::mem::take(&mut self.active);
        let kept_tails = self.ration(&active, room, idle_tails);
        self.active = active;
        kept_tails
    }

    /// Sets the targets of `ids` to share `room`, and returns how much of `idle_tails` fits too.
    pub(super) fn ration(&mut self, ids: &[Id], mut room: u64, mut idle_tails: u64) -> u64 {
        self.effort += (ids.len() + RANKS_PER_CLAIM) as u64;
        // Nearly always the tails fit, which saves climbing most of the steps.
        let essential: u64 = ids.iter().map(|&id| self.entries[id].bytes(self.entries[id].essential())).sum();
        let essentials_fit = essential <= room;
        room -= if essentials_fit { essential } else { 0 };
        for &id in ids {
            let entry = &mut self.entries[id];
            entry.target = if essentials_fit { entry.essential() } else { ABSENT };
            self.queues.push(id, entry);
        }

        let mut queue = Vec::new();
        for rank in (0..self.queues.0.len()).rev() {
            if rank + 1 == Claim::Tail as usize * RANKS_PER_CLAIM {
                idle_tails = idle_tails.min(room);
                room -= idle_tails;
            }
            while !self.queues.0[rank].is_empty() {
                queue.append(&mut self.queues.0[rank]);
                if queue.iter().map(|&id| step_bytes(&self.entries[id])).sum::<u64>() > room {
                    sort_by_number(&mut queue, |id| !u64::from(self.entries[id].visibility()));
                }
                for id in queue.drain(..) {
                    let entry = &mut self.entries[id];
                    let Some(left) = room.checked_sub(step_bytes(entry)) else {
                        self.outlook.short_of_budget += 1;
                        continue;
                    };
                    room = left;
                    entry.target = entry.ladder.sharper(entry.target).unwrap_or(entry.target);
                    self.queues.push(id, entry);
                }
            }
        }
        idle_tails
    }
}

fn step_bytes(entry: &Entry) -> u64 {
    entry.ladder.sharper(entry.target).map_or(0, |next| entry.bytes(next) - entry.bytes(entry.target))
}
