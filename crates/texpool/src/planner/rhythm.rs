//! Learns how long a texture's sharpest detail stays away before it is wanted again.
//!
//! A camera that circles or turns wants next what it has left longest ago, so giving up the longest idle would
//! give up everything just before its use.

use super::{ABSENT, Level, Millis};

/// A shorter absence is no return, and a longer one is forgotten.
const SHORTEST_ABSENCE: Millis = 500;
const LONGEST_ABSENCE: Millis = 24_000;

#[derive(Clone, Copy, Debug)]
pub struct Rhythm {
    /// The sharpest that was wanted lately, and when it last was.
    pub level: Level,
    wanted_at: Millis,
    /// How long it was away the last time, or 0.
    absence: u16,
}

impl Rhythm {
    pub const UNKNOWN: Self = Self { level: ABSENT, wanted_at: 0, absence: 0 };

    #[inline]
    pub fn observe(&mut self, wanted: Level, now: Millis) {
        let absence = now - self.wanted_at;
        if absence > LONGEST_ABSENCE {
            *self = Self::UNKNOWN;
        }
        if wanted <= self.level {
            if absence >= SHORTEST_ABSENCE && self.level != ABSENT {
                self.absence = absence as u16;
            }
            (self.level, self.wanted_at) = (wanted, now);
        }
    }

    /// By when it should be back, if it has come back before and would again within the idle limit.
    pub fn due(&self, now: Millis, idle_limit: Option<Millis>) -> Option<Millis> {
        let patience = Millis::from(self.absence + self.absence / 4);
        Some(self.wanted_at + patience)
            .filter(|&due| due > now && idle_limit.is_none_or(|limit| patience < limit))
    }
}
