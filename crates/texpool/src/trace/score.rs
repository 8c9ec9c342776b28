//! How much of what is selected is resident.

use std::ops::{AddAssign, SubAssign};

use crate::detail::Octave;
use crate::planner::{Ladder, Level};

/// A texture can be nearer than this, but then it covers no more of a screen.
const SCREEN_OCTAVE: Octave = 11;

/// Of one selection, or the sum of those of a frame.
#[derive(Clone, Copy, Default)]
pub struct Score {
    pub selections: u64,
    pub satisfied: u64,
    /// In pixels.
    pub area: u64,
    /// Area times levels short.
    pub missing: u64,
}

impl Score {
    /// A placeholder counts as the level of one texel, and as at least one level short.
    pub fn of(ladder: &Ladder, octave: Octave, wanted: Level, resident: Level) -> Self {
        let area = 1 << (2 * octave.min(SCREEN_OCTAVE));
        let short = resident.min(ladder.octave(0).max(wanted + 1)).saturating_sub(wanted);
        Self { selections: 1, satisfied: (short == 0).into(), area, missing: area * u64::from(short) }
    }
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.selections += other.selections;
        self.satisfied += other.satisfied;
        self.area += other.area;
        self.missing += other.missing;
    }
}

impl SubAssign for Score {
    fn sub_assign(&mut self, other: Self) {
        self.selections -= other.selections;
        self.satisfied -= other.satisfied;
        self.area -= other.area;
        self.missing -= other.missing;
    }
}
