//! What the planner knows of one texture.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::ladder::{ABSENT, Ladder, Level};
use super::rhythm::Rhythm;
use super::{Clock, Millis, Settings};
use crate::Priority;
use crate::detail::Octave;

/// A selection counts for this many frames, so that flicker in what is visible, or in how large it
/// is, moves no memory. Until a texture has flickered, though, it only keeps what no other needs.
const HOLD_FRAMES: u64 = 20;
const HOLD_TIME: Millis = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Planned each frame; this is its position in the list.
    Active(u32),
    /// Not asked for, and not being built.
    Idle,
    /// Pinned, complete, and not otherwise asked for.
    Parked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Sound,
    /// A build failed, so it keeps what it has.
    CannotGrow,
    /// Even a smaller build failed, so its memory can only be given up whole.
    CannotShrink,
}

/// Who has a claim on a step up a texture's ladder, from the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    Prefetch,
    Low,
    Normal,
    High,
    Tail,
    Awaited,
    AwaitedTail,
    Pinned,
}

#[derive(Clone, Copy, Debug)]
pub struct Selection {
    pub frame: u64,
    /// The most that was asked for in `frame`.
    pub latest: Octave,
    /// The most that was asked for lately, and when.
    pub held: Octave,
    held_frame: u64,
    /// It has gone or shrunk for a moment, and come back.
    is_flickering: bool,
    /// It has given up what it only held, and must not read that again.
    pub has_yielded: bool,
}

impl Selection {
    /// Only what is known to flicker holds its size against other textures.
    fn claimed(&self, frame: u64) -> Octave {
        match self.is_flickering {
            true => self.held,
            false if frame == self.frame => self.latest,
            false => 0,
        }
    }
}

#[derive(Debug)]
pub struct Entry {
    pub ladder: Arc<Ladder>,
    pub place: Place,
    pub health: Health,
    pub priority: Priority,
    /// The end of its load has not been reported.
    pub is_new: bool,
    /// Its build is a first load that nobody asked for.
    pub is_background: bool,
    /// Its build has all its texels, and waits for the other frames of an animation.
    pub is_complete: bool,
    /// It counts towards some owner's cap, and whether that keeps it from growing for now.
    pub is_charged: bool,
    pub is_held_back: bool,
    /// It has a hint that no selection has overtaken, and whether its prefetch comes from that.
    pub has_hint: bool,
    pub is_hinted: bool,

    pub selection: Option<Selection>,
    pub pin: Option<Octave>,
    pub prefetch: Option<Octave>,

    pub resident: Level,
    pub building: Level,
    pub pinned: Level,
    pub awaited: Level,
    /// As much of what is selected as has a claim against other textures.
    selected: Level,
    /// The sharpest of all that is asked for.
    pub wanted: Level,
    /// As much of `wanted` as its owners' caps allow.
    pub goal: Level,
    /// As much of `goal` as the budget allows.
    pub target: Level,

    /// When it was last asked for.
    pub used_at: Millis,
    /// When all of its detail was last asked for.
    pub needed_at: Millis,
    pub rhythm: Rhythm,
    /// While it is idle, by when it should be back.
    pub expected_at: Option<Millis>,
    /// The frame in which it was last not waiting for a build to start.
    pub served_frame: u64,
    /// When its build is due, in frames. Builds run in this order.
    pub due: i64,
}

impl Entry {
    pub fn new(ladder: Arc<Ladder>, clock: Clock) -> Self {
        Self {
            ladder,
            place: Place::Idle,
            health: Health::Sound,
            priority: Priority::Normal,
            is_new: true,
            is_background: false,
            is_complete: false,
            is_charged: false,
            is_held_back: false,
            has_hint: false,
            is_hinted: false,
            selection: None,
            pin: None,
            prefetch: None,
            resident: ABSENT,
            building: ABSENT,
            pinned: ABSENT,
            awaited: ABSENT,
            selected: ABSENT,
            wanted: ABSENT,
            goal: ABSENT,
            target: ABSENT,
            used_at: clock.now,
            needed_at: clock.now,
            rhythm: Rhythm::UNKNOWN,
            expected_at: None,
            served_frame: clock.frame,
            due: 0,
        }
    }

    #[inline]
    pub fn bytes(&self, level: Level) -> u64 {
        self.ladder.bytes(level)
    }

    pub fn is_building(&self) -> bool {
        self.building != ABSENT
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete && self.is_building()
    }

    pub fn is_wanted(&self) -> bool {
        self.wanted != ABSENT
    }

    /// What it will have once any build is done.
    pub fn expected(&self) -> Level {
        if self.is_building() { self.building } else { self.resident }
    }

    /// The part of what it will have that is its tail.
    pub fn tail_bytes(&self) -> u64 {
        self.bytes(self.expected().max(self.ladder.tail))
    }

    /// The level above which its detail is surplus.
    pub fn enough(&self) -> Level {
        if self.is_wanted() { self.wanted } else { self.ladder.tail }
    }

    #[inline]
    pub fn select(&mut self, octave: Octave, frame: u64) {
        self.drop_hint();
        let fresh = Selection {
            frame,
            latest: octave,
            held: octave,
            held_frame: frame,
            is_flickering: false,
            has_yielded: false,
        };
        let selection = self.selection.get_or_insert(fresh);
        if selection.frame == frame {
            selection.latest = selection.latest.max(octave);
        } else {
            let has_regrown = selection.latest < octave && octave <= selection.held;
            selection.is_flickering |= has_regrown || selection.frame + 1 < frame;
            (selection.frame, selection.latest) = (frame, octave);
        }
        if octave >= selection.held || frame >= selection.held_frame + HOLD_FRAMES {
            (selection.held, selection.held_frame, selection.has_yielded) = (octave, frame, false);
        }
    }

    pub fn drop_hint(&mut self) {
        self.has_hint = false;
        if std::mem::take(&mut self.is_hinted) {
            self.prefetch = None;
        }
    }

    pub fn level_for(&self, octave: Octave, bias: i32, settings: &Settings) -> Level {
        self.ladder.level_for(octave, bias, settings.size_cap)
    }

    /// Works out `wanted` from all that is asked of it now.
    #[inline]
    pub fn refresh(&mut self, clock: Clock, settings: &Settings) {
        let is_selected_now = self.selection.as_ref().is_some_and(|selection| selection.frame == clock.frame);
        let is_requested = self.pin.is_some() || self.prefetch.is_some() || self.awaited != ABSENT;
        if is_selected_now || is_requested {
            self.used_at = clock.now;
        }
        let is_recent = clock.now - self.used_at < HOLD_TIME;
        self.selection.take_if(|selection| !is_recent || clock.frame >= selection.frame + HOLD_FRAMES);

        let level = |octave, bias| self.ladder.level_for(octave, bias, settings.size_cap);
        let (mut claimed, mut wanted, mut pinned) = (ABSENT, ABSENT, ABSENT);
        if let Some(selection) = &self.selection {
            claimed = level(selection.claimed(clock.frame), settings.detail_bias);
            wanted =
                if selection.has_yielded { claimed } else { level(selection.held, settings.detail_bias) };
        }
        if is_requested {
            pinned = self.pin.map_or(ABSENT, |octave| level(octave, 0));
            let prefetched = self.prefetch.map_or(ABSENT, |octave| level(octave, settings.detail_bias));
            wanted = wanted.min(pinned).min(prefetched).min(self.awaited);
        }
        (self.selected, self.pinned, self.wanted) = (claimed, pinned, wanted);
        if is_selected_now {
            self.rhythm.observe(claimed, clock.now);
        }
        if self.health != Health::Sound {
            self.wanted = self.wanted.max(self.resident);
        }
        (self.goal, self.is_held_back) = (self.wanted, false);
        self.needed_at = select_unpredictable(self.wanted <= self.expected(), self.used_at, self.needed_at);
    }

    /// The level that only a pin or a wait may take from it.
    pub fn essential(&self) -> Level {
        let tail = if self.selected == ABSENT { ABSENT } else { self.ladder.tail };
        tail.min(self.pinned).min(self.awaited).max(self.goal)
    }

    /// The strongest claim on the step up from `level`.
    pub fn claim(&self, level: Level) -> Claim {
        let is_tail = level > self.ladder.tail;
        match self.priority {
            _ if level > self.pinned => Claim::Pinned,
            _ if level > self.awaited && is_tail => Claim::AwaitedTail,
            _ if level > self.awaited => Claim::Awaited,
            _ if level <= self.selected => Claim::Prefetch,
            _ if is_tail => Claim::Tail,
            Priority::High => Claim::High,
            Priority::Normal => Claim::Normal,
            Priority::Low => Claim::Low,
        }
    }

    /// How large it is on screen.
    pub fn visibility(&self) -> Octave {
        self.selection.as_ref().map_or_else(|| self.ladder.octave(self.wanted), |selection| selection.held)
    }

    /// How many octaves a texel of `level` is larger than a pixel.
    pub fn blur(&self, level: Level) -> i32 {
        i32::from(self.visibility()) - i32::from(self.ladder.octave(level))
    }
}
