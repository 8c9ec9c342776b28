//! Starts builds, in order of when they are due.
//!
//! A build is due when it began to wait, less a head start for how much it matters. So what is
//! urgent goes first, and whatever has waited long enough is ahead of anything new.

use super::entry::{Claim, Entry, Place};
use super::reclaim::{PRESSURE_START, Room};
use super::{ABSENT, Action, Id, Level, Planner};
use crate::Priority;

/// Work in flight is kept to about this many bytes, so that the order can follow the camera.
const WINDOW: u64 = 16 << 20;
const MIN_LOAD: u64 = WINDOW / 1024;
const MAX_LOAD: u64 = WINDOW / 8;
/// Loads that nobody has asked for yet have a small window of their own, and are due late.
const BACKGROUND_WINDOW: u64 = WINDOW / 8;
const BACKGROUND_DELAY: i64 = 30;
/// First loads visited in one plan.
const BACKGROUND_BATCH: usize = 1024;
/// Anything less is built in one go rather than tail first.
const TAIL_FIRST_WORK: u64 = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Everything,
    Awaited,
}

/// A build that is waiting or in flight, by when it is due. Of two that are due together, the one in flight is
/// first.
type Turn = (u64, Id);

/// Makes every build's due frame positive.
const EARLIEST: i64 = -(1 << 32);

fn turn(due: i64, is_waiting: bool, id: Id) -> Turn {
    (due.abs_diff(EARLIEST) << 1 | u64::from(is_waiting), id)
}

impl Planner {
    pub(super) fn grow(&mut self, scope: Scope, room: Room) {
        let mut turns = Vec::new();
        // What textures will hold once the builds in flight are done.
        let mut settled = self.resting.idle_bytes + self.resting.parked_bytes;
        let (mut background, mut is_prefetching) = (0, false);
        let mut has_prefetches = false;
        for position in 0..self.active.len() {
            let id = self.active[position];
            let entry = &mut self.entries[id];
            has_prefetches |= entry.prefetch.is_some();
            // Nearly all are like this, and one test that is seldom wrong is much faster than several.
            if !entry.is_building() & !entry.is_new & (entry.resident <= entry.target) {
                (entry.served_frame, settled) = (self.clock.frame, settled + entry.bytes(entry.resident));
                continue;
            } else if entry.is_background && entry.is_wanted() {
                // It would be read late, and perhaps twice.
                self.cancel(id);
            }
            let entry = &mut self.entries[id];
            settled += entry.bytes(entry.expected());
            let is_short = entry.target < entry.resident;
            self.outlook.streaming += usize::from(is_short);
            is_prefetching |= is_short && entry.prefetch.is_some();
            if !is_short || entry.is_building() {
                entry.served_frame = self.clock.frame;
            }
            if entry.is_building() && entry.is_background {
                background += load(entry, entry.building);
            } else if entry.is_complete() {
            } else if entry.building < entry.resident {
                turns.push(turn(entry.due, false, id));
            } else if is_short
                && !entry.is_building()
                && !entry.is_held_back
                && (self.recovering.is_empty() || entry.resident == ABSENT || scope == Scope::Awaited)
                && (scope == Scope::Everything || entry.awaited < entry.resident)
            {
                turns.push(turn(entry.served_frame as i64 - head_start(entry), true, id));
            } else if entry.is_new && entry.is_wanted() && entry.target == ABSENT {
                entry.is_new = false;
                self.actions.push(Action::Defer(id));
            }
        }
        let is_held_up = self.take_turns(turns, settled, room.is_contended, scope);
        if scope == Scope::Everything {
            if has_prefetches && !is_prefetching {
                for &id in &self.active {
                    (self.entries[id].prefetch, self.entries[id].is_hinted) = (None, false);
                }
            }
            if !is_held_up {
                let mut committed = room.committed;
                self.follow_hints(&mut committed);
                self.start_first_loads(background, committed);
            }
        }
    }

    /// Returns whether a build is waiting for room.
    fn take_turns(
        &mut self,
        mut turns: Vec<Turn>,
        mut settled: u64,
        is_contended: bool,
        scope: Scope,
    ) -> bool {
        let most = (WINDOW / MIN_LOAD) as usize;
        if turns.len() > most {
            turns.select_nth_unstable(most);
            turns.truncate(most);
        }
        turns.sort_unstable();
        let budget = self.settings.budget;
        let (mut window, mut is_held_up) = (0, is_contended);
        self.is_window_full = false;
        for (order, id) in turns {
            let (due, is_waiting) = ((order >> 1) as i64 + EARLIEST, order & 1 == 1);
            let entry = &self.entries[id];
            if window >= WINDOW {
                self.is_window_full = true;
                break;
            } else if !is_waiting {
                window += load(entry, entry.building);
                continue;
            }
            let ladder = &entry.ladder;
            let is_tail_first = (scope == Scope::Everything || !self.recovering.is_empty())
                && entry.resident == ABSENT
                && ladder.tail != ABSENT
                && entry.target < ladder.tail
                && (ladder.work(entry.target) > TAIL_FIRST_WORK || !self.recovering.is_empty())
                && (is_held_up || settled + entry.bytes(ladder.tail) + entry.bytes(entry.target) <= budget);
            let level = if is_tail_first { ladder.tail } else { entry.target };
            let (old, new) = (entry.bytes(entry.resident), entry.bytes(level));
            // Only tails may pass a build that is waiting for room.
            if is_held_up && level < ladder.tail {
                continue;
            }
            if self.ledger.used() + new <= budget {
                window += load(entry, level);
                settled = settled + new - old;
                self.start_build(id, level, due);
            } else {
                if settled + new > budget && !is_held_up && settled - old + new <= budget {
                    // Its own old copy is in the way, so it steps down before it can go up.
                    self.shrink(id, ladder.best_within(entry.resident, budget - (settled - old + new)));
                }
                is_held_up = true;
            }
        }
        is_held_up
    }

    /// Reads the tails of textures that were loaded but not yet asked for, into spare memory.
    fn start_first_loads(&mut self, mut window: u64, mut committed: u64) {
        let spare = (self.settings.usable() as f64 * PRESSURE_START) as u64;
        for _ in 0..BACKGROUND_BATCH {
            let Some(&id) = self.first_loads.front().filter(|_| window < BACKGROUND_WINDOW) else { break };
            if let Some(entry) = self.entries.0[id as usize]
                .as_mut()
                .filter(|entry| entry.is_new && entry.place == Place::Idle)
            {
                let level = entry.ladder.floor().max(entry.ladder.cap(self.settings.size_cap));
                let bytes = entry.bytes(level);
                // An owner's cap is left to what is asked for.
                if committed + bytes > spare || entry.is_charged {
                    entry.is_new = false;
                    self.actions.push(Action::Defer(id));
                } else if self.ledger.used() + bytes > self.settings.budget {
                    break;
                } else {
                    (entry.used_at, entry.needed_at) = (self.clock.now, self.clock.now);
                    window += load(entry, level);
                    committed += bytes;
                    self.activate(id);
                    self.start_build(id, level, self.clock.frame as i64 + BACKGROUND_DELAY);
                    self.entries[id].is_background = true;
                }
            }
            self.first_loads.pop_front();
        }
    }
}

/// A build's part of the window. Each costs something, and no large one can fill it.
fn load(entry: &Entry, level: Level) -> u64 {
    entry.ladder.work(level).clamp(MIN_LOAD, MAX_LOAD)
}

/// In frames.
fn head_start(entry: &Entry) -> i64 {
    let claim = match entry.claim(entry.resident) {
        Claim::Awaited | Claim::AwaitedTail => 1 << 20,
        Claim::Prefetch => -240,
        _ => 0,
    };
    let priority = match entry.priority {
        Priority::High => 120,
        Priority::Normal => 0,
        Priority::Low => -120,
    };
    let first_pixels = if entry.resident == ABSENT { 15 } else { 0 };
    // These stay below a step in priority.
    let blur = 4 * i64::from(entry.blur(entry.resident).max(0));
    let size = 6 * i64::from(entry.visibility().clamp(6, 11) - 6);
    claim + priority + first_pixels + blur + size
}
