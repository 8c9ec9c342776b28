//! Detail that will probably be wanted, because it was in the last run or before the device was lost. It is
//! prefetched in order, a little at a time, as far as there is room without taking any.

use super::{ABSENT, Id, Ladder, Planner};
use crate::detail::Octave;
use crate::order::sort_by_number;

/// Hints are followed while fewer bytes than this are on their way, so that the order holds.
const WINDOW: u64 = 16 << 20;
const BATCH: usize = 256;
/// After a loss, this many of the latest textures get their tails before any gets more. The others follow as
/// first loads do.
const FIRST_TAILS: usize = 1024;

impl Planner {
    /// A lower `rank` goes first. The hint is dropped once the texture is selected.
    pub fn hint(&mut self, id: Id, octave: Octave, rank: u64) {
        self.entries[id].has_hint = true;
        self.hints.insert((rank, id), octave);
    }

    pub(super) fn follow_hints(&mut self, committed: &mut u64) {
        if self.hints.is_empty() || !self.recovering.is_empty() {
            return;
        }
        let coming =
            self.active_entries().filter(|(_, entry)| entry.is_hinted && entry.target < entry.resident);
        let mut window: u64 = coming.map(|(_, entry)| entry.bytes(entry.target).min(WINDOW / 8)).sum();
        for _ in 0..BATCH {
            let Some(((_, id), octave)) = (window < WINDOW).then(|| self.hints.pop_first()).flatten() else {
                break;
            };
            let Some(entry) = self.entries.0[id as usize]
                .as_ref()
                .filter(|entry| entry.has_hint && entry.prefetch.is_none())
            else {
                continue;
            };
            let bytes = entry.bytes(entry.level_for(octave, self.settings.detail_bias, &self.settings));
            let more = bytes.saturating_sub(entry.bytes(entry.expected()));
            if more > 0 && *committed + more <= self.settings.usable() - self.settings.budget / 16 {
                *committed += more;
                window += bytes.min(WINDOW / 8);
                let entry = self.activate(id);
                (entry.prefetch, entry.is_hinted) = (Some(octave), true);
            }
        }
    }

    /// Nothing is on the device any more. What was there will come back, the latest first.
    pub fn lose_device(&mut self) {
        let mut lost = Vec::new();
        for id in 0..self.entries.0.len() as Id {
            if self.entries.0[id as usize].as_ref().is_some_and(|entry| entry.expected() != ABSENT) {
                let bias = self.settings.detail_bias;
                let entry = self.activate(id);
                let octave =
                    i32::from(entry.ladder.octave(entry.resident.min(entry.building))).saturating_add(bias);
                (entry.resident, entry.building, entry.is_new) = (ABSENT, ABSENT, true);
                let rank = u64::MAX - entry.used_at;
                self.hint(id, octave.clamp(0, Octave::MAX.into()) as Octave, rank);
                lost.push(id);
            }
        }
        sort_by_number(&mut lost, |id| u64::MAX - self.entries[id].used_at);
        self.recovering = lost.iter().chain(&self.recovering).copied().take(FIRST_TAILS).collect();
        lost.into_iter().rev().for_each(|id| self.first_loads.push_front(id));
        (self.ledger, self.overdraft) = Default::default();
        self.actions.clear();
        self.refresh();
    }

    /// There is a device again, whose ladder for each texture `ladder_for` gives.
    pub fn regain_device(&mut self, mut ladder_for: impl FnMut(Id, &Ladder) -> std::sync::Arc<Ladder>) {
        for (id, entry) in (0..).zip(&mut self.entries.0) {
            entry.iter_mut().for_each(|entry| entry.ladder = ladder_for(id, &entry.ladder));
        }
        self.recount_pins();
        let mut recovering = std::mem::take(&mut self.recovering);
        recovering.retain(|&id| self.knows(id) && self.entries[id].is_new);
        recovering.iter().for_each(|&id| self.prefetch(id, 0));
        self.recovering = recovering;
    }

    pub fn lost_tails(&self) -> Vec<(Id, Octave)> {
        self.recovering.iter().filter(|&&id| self.knows(id)).map(|&id| (id, 0)).collect()
    }

    /// Ends the wait for tails once each is there or has no room.
    pub(super) fn check_recovery(&mut self) {
        let entries = &self.entries.0;
        self.recovering.retain(|&id| {
            entries[id as usize]
                .as_ref()
                .is_some_and(|entry| entry.resident == ABSENT && entry.target != ABSENT)
        });
    }
}
