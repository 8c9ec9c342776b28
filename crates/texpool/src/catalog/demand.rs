//! Records what is asked of each texture, from any thread, without locks.
//!
//! Asking is one plain store: each slot has a flag for every octave, so threads need not agree on a
//! maximum. A slot that nobody is watching also puts itself on a lock-free list, which is how the
//! cost of collecting follows what was asked for and not what exists.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

// The model checker supplies its own of these.
use super::atomic::{AtomicBool, AtomicU16, AtomicU32};
use super::{MAX_TEXTURES, SLOTS_A_PAGE as PAGE};
use crate::detail::{OCTAVES, Octave};
use crate::{Detail, Handle};

const END: u32 = u32::MAX;

/// Smaller sizes on screen count as this one, which is within every texture's tail.
const LEAST_OCTAVE: Octave = 5;
const WATCHED: u16 = 1 << 15;

/// As small as it can be, since `select` is mostly a wait for this to come from memory.
#[derive(Default)]
#[repr(align(16))]
struct Slot {
    /// The live handle's stamp, or 0.
    stamp: AtomicU32,
    /// The texture's longer side, and [`WATCHED`] while the slot is on a list.
    state: AtomicU16,
    asked: [AtomicBool; OCTAVES - LEAST_OCTAVE as usize],
}

struct Page {
    slots: [Slot; PAGE],
    /// The links of the list of newly asked slots.
    next_new: [AtomicU32; PAGE],
}

impl Slot {
    #[inline]
    fn is_watched(&self) -> bool {
        self.state.load(Relaxed) & WATCHED != 0
    }

    /// The highest octave asked for since the last call.
    fn take(&self) -> Option<Octave> {
        let mut highest = None;
        for (octave, asked) in (LEAST_OCTAVE..).zip(&self.asked) {
            if asked.load(Relaxed) {
                asked.store(false, Relaxed);
                highest = Some(octave);
            }
        }
        highest
    }
}

pub struct Demand {
    pages: Box<[OnceLock<Box<Page>>]>,
    first_new: AtomicU32,
}

impl Demand {
    pub fn new() -> Self {
        Self {
            pages: (0..MAX_TEXTURES / PAGE).map(|_| OnceLock::new()).collect(),
            first_new: AtomicU32::new(END),
        }
    }

    fn page(&self, index: u32) -> &Page {
        let new = || Page {
            slots: std::array::from_fn(|_| Slot::default()),
            next_new: std::array::from_fn(|_| AtomicU32::new(END)),
        };
        self.pages[index as usize / PAGE].get_or_init(|| Box::new(new()))
    }

    fn slot(&self, index: u32) -> &Slot {
        &self.page(index).slots[index as usize % PAGE]
    }

    fn next_new(&self, index: u32) -> &AtomicU32 {
        &self.page(index).next_new[index as usize % PAGE]
    }

    #[inline]
    fn live_slot(&self, handle: Handle) -> Option<&Slot> {
        let slot = &self.pages.get(handle.index() / PAGE)?.get()?.slots[handle.index() % PAGE];
        (slot.stamp.load(Acquire) == handle.stamp.get()).then_some(slot)
    }

    pub fn occupy(&self, handle: Handle, longer_side: u32) {
        let slot = self.slot(handle.index);
        slot.take();
        self.resize(handle, longer_side);
        slot.stamp.store(handle.stamp.get(), Release);
    }

    /// Sets the size that requests are measured against.
    pub fn resize(&self, handle: Handle, longer_side: u32) {
        self.slot(handle.index).state.update(Relaxed, Relaxed, |state| state & WATCHED | longer_side as u16);
    }

    /// The handle of a slot that is known to be live.
    pub fn handle_at(&self, index: u32) -> Handle {
        Handle { index, stamp: self.slot(index).stamp.load(Relaxed).try_into().expect("the slot is live") }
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
        self.raise(slot, handle.index, detail.octave((slot.state.load(Relaxed) & !WATCHED).into()));
        true
    }

    /// Asks again for what was collected, so that it is collected next time too.
    pub fn put_back(&self, index: u32, octave: Octave) {
        self.raise(self.slot(index), index, octave);
    }

    #[inline]
    fn raise(&self, slot: &Slot, index: u32, octave: Octave) {
        slot.asked[usize::from(octave.saturating_sub(LEAST_OCTAVE))].store(true, Relaxed);
        if !slot.is_watched() {
            self.announce(slot, index);
        }
    }

    #[cold]
    #[inline(never)]
    fn announce(&self, slot: &Slot, index: u32) {
        if slot.state.fetch_or(WATCHED, Acquire) & WATCHED == 0 {
            self.first_new.update(Release, Relaxed, |first| {
                self.next_new(index).store(first, Relaxed);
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
            index = demand.next_new(index).load(Relaxed);
        }
        self.watched[known..].reverse();

        let take = |index: u32| demand.slot(index).take().map(|octave| (index, octave));
        let is_let_go = |index: &u32| !demand.slot(*index).is_watched();
        asked.extend(self.let_go.drain(..).filter(is_let_go).filter_map(take));
        self.watched.retain(|&index| {
            let taken = take(index);
            if taken.is_none() {
                demand.slot(index).state.fetch_and(!WATCHED, Release);
                self.let_go.push(index);
            }
            asked.extend(taken);
            taken.is_some()
        });
    }
}
