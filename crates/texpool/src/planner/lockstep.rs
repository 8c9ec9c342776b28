//! Keeps the frames of an animation equally sharp.

use super::{ABSENT, Id, Planner};
use crate::detail::Octave;

impl Planner {
    /// Where the budget gives some frames less than they want, none gets more.
    pub(super) fn level_animations(&mut self) {
        let mut animations = std::mem::take(&mut self.animations);
        for frames in &mut animations {
            self.effort += 1 + frames.len() as u64;
            frames.retain(|&id| self.knows(id));
            let short =
                frames.iter().map(|&id| &self.entries[id]).filter(|entry| entry.target > entry.wanted);
            let Some(octave) = short.map(|entry| entry.ladder.octave(entry.target)).min() else { continue };
            for &id in &*frames {
                let entry = &mut self.entries[id];
                if entry.is_wanted() && entry.pin.is_none() {
                    entry.target = entry.target.max(entry.ladder.rung_for(octave, 0));
                    let target = entry.target;
                    self.shrink(id, target);
                }
            }
        }
        self.animations = animations;
    }

    /// Its build is complete, but waits to be swapped in.
    pub fn set_complete(&mut self, id: Id) {
        self.entries[id].is_complete = true;
    }

    /// The frames whose complete builds may be swapped in, as no other frame would then be blurrier.
    pub fn due_frames(&self, frames: &[Id]) -> Vec<Id> {
        let entries = || frames.iter().map(|&id| (id, &self.entries[id]));
        let (mut least, mut is_moving) = (Octave::MAX, self.is_window_full);
        for (_, entry) in entries() {
            let available = if entry.is_complete() { entry.building } else { entry.resident };
            if entry.target < available {
                least = least.min(if available == ABSENT { 0 } else { entry.ladder.octave(available) });
                is_moving |= entry.is_building() && !entry.is_complete();
            }
        }
        // If the others cannot go on, these may be holding the memory that they need.
        entries()
            .filter(|(_, entry)| {
                entry.is_complete() && (!is_moving || entry.ladder.octave(entry.building) <= least)
            })
            .map(|(id, _)| id)
            .collect()
    }
}
