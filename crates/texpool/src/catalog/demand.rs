//! Records what is asked of each texture, from any thread, without locks.
//!
//! Asking is one plain store: each slot has a flag for every octave, so threads need not agree on a
//! maximum. A slot that nobody is watching also puts itself on a lock-free list, which is how the
//! cost of collecting follows what was asked for and not what exists.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::MAX_TEXTURES;
use crate::detail::{OCTAVES, Octave};
use crate::{Detail, Handle};

const PAGE: usize = 1024;
const END: u32 = u32::MAX;

#[derive(Default)]
#[repr(align(32))]
struct Slot {
    /// The live handle's stamp, or 0.
    stamp: AtomicU32,
    /// The texture's longer side, as the bits of an `f32`.
    side: AtomicU32,
    next_new: AtomicU32,
    is_watched: AtomicBool,
    asked: [AtomicBool; OCTAVES],
}

impl Slot {
    /// The highest octave asked for since the last call.
    fn take(&self) -> Option<Octave> {
        let mut highest = None;
        for (octave, asked) in (0..).zip(&self.asked) {
            if asked.load(Relaxed) {
                asked.store(false, Relaxed);
                highest = Some(octave);
            }
        }
        highest
    }
}

pub struct Demand {
    pages: Box<[OnceLock<Box<[Slot; PAGE]>>]>,
    first_new: AtomicU32,
}

impl Demand {
    pub fn new() -> Self {
        Self {
            pages: (0..MAX_TEXTURES / PAGE).map(|_| OnceLock::new()).collect(),
            first_new: AtomicU32::new(END),
        }
    }

    fn slot(&self, index: u32) -> &Slot {
        let page = &self.pages[index as usize / PAGE];
        &page.get_or_init(|| Box::new(std::array::from_fn(|_| Slot::default())))[index as usize % PAGE]
    }

    #[inline]
    fn live_slot(&self, handle: Handle) -> Option<&Slot> {
        let slot = &self.pages.get(handle.index() / PAGE)?.get()?[handle.index() % PAGE];
        (slot.stamp.load(Acquire) == handle.stamp.get()).then_some(slot)
    }

    pub fn occupy(&self, handle: Handle, longer_side: u32) {
        let slot = self.slot(handle.index);
        slot.take();
        slot.side.store((longer_side as f32).to_bits(), Relaxed);
        slot.stamp.store(handle.stamp.get(), Release);
    }

    pub fn vacate(&self, handle: Handle) {
        self.slot(handle.index).stamp.store(0, Relaxed);
    }

    #[inline]
    pub fn is_live(&self, handle: Handle) -> bool {
        self.live_slot(handle).is_some()
    }

    /// Returns whether the handle is live.
    #[inline]
    pub fn ask(&self, handle: Handle, detail: Detail) -> bool {
        let Some(slot) = self.live_slot(handle) else { return false };
        self.raise(slot, handle.index, detail.octave(f32::from_bits(slot.side.load(Relaxed))));
        true
    }

    /// Asks again for what was collected, so that it is collected next time too.
    pub fn put_back(&self, index: u32, octave: Octave) {
        self.raise(self.slot(index), index, octave);
    }

    #[inline]
    fn raise(&self, slot: &Slot, index: u32, octave: Octave) {
        slot.asked[usize::from(octave)].store(true, Relaxed);
        if !slot.is_watched.load(Relaxed) {
            self.announce(slot, index);
        }
    }

    #[cold]
    fn announce(&self, slot: &Slot, index: u32) {
        if !slot.is_watched.swap(true, Acquire) {
            self.first_new.update(Release, Relaxed, |first| {
                slot.next_new.store(first, Relaxed);
                index
            });
        }
    }
}

/// The reading end of [`Demand`].
#[derive(Default)]
pub struct Collector {
    watched: Vec<u32>,
    /// Slots that were let go last time. A thread may have asked just as that happened.
    let_go: Vec<u32>,
}

impl Collector {
    /// Appends each slot that was asked for since the last call, with the highest octave.
    pub fn collect(&mut self, demand: &Demand, asked: &mut Vec<(u32, Octave)>) {
        let known = self.watched.len();
        let mut index = demand.first_new.swap(END, Acquire);
        while index != END {
            self.watched.push(index);
            index = demand.slot(index).next_new.load(Relaxed);
        }
        self.watched[known..].reverse();

        let take = |index: u32| demand.slot(index).take().map(|octave| (index, octave));
        let is_let_go = |index: &u32| !demand.slot(*index).is_watched.load(Relaxed);
        asked.extend(self.let_go.drain(..).filter(is_let_go).filter_map(take));
        self.watched.retain(|&index| {
            let taken = take(index);
            if taken.is_none() {
                demand.slot(index).is_watched.store(false, Release);
                self.let_go.push(index);
            }
            asked.extend(taken);
            taken.is_some()
        });
    }
}
