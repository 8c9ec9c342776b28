//! The sizes at which one shape of texture can be resident, and what each costs.

use crate::detail::Octave;
use crate::{Format, Shape};

/// The source's mip level that is the top of a device texture. Lower is sharper.
pub type Level = u8;
/// Coarser than any level: nothing is on the device.
pub const ABSENT: Level = 15;
/// Levels up to this size are a texture's tail.
const TAIL_SIDE: u32 = 64;

#[derive(Debug)]
pub struct Ladder {
    pub shape: Shape,
    pub stored_levels: u32,
    /// The cost of each rung, and 0 for levels that are none.
    bytes: [u64; ABSENT as usize + 1],
    /// A bit for each rung, and one for [`ABSENT`].
    rungs: u16,
    /// A bit for each rung that the device only takes decoded.
    decoded: u16,
    /// The sharpest rung within the tail, or [`ABSENT`] if the chain stops above it.
    pub tail: Level,
    /// The coarsest rung, or [`ABSENT`] if the device takes none.
    pub coarsest: Level,
}

impl Ladder {
    /// `padded_bytes` gives a device texture's cost, or `None` if the device cannot make it.
    pub fn new(shape: Shape, stored_levels: u32, padded_bytes: impl Fn(&Shape) -> Option<u64>) -> Self {
        let (bytes, rungs) = ([0; _], 1 << ABSENT);
        let mut ladder =
            Self { shape, stored_levels, bytes, rungs, decoded: 0, tail: ABSENT, coarsest: ABSENT };
        let mut cheapest = u64::MAX;
        for level in 0..shape.levels as Level {
            let stored = shape.starting_at(level.into());
            let as_stored = padded_bytes(&stored);
            let cost = as_stored.or_else(|| padded_bytes(&Shape { format: Format::Rgba8, ..stored }));
            // Decoding or padding can make a level cost as much as a sharper one.
            let Some(cost) = cost.filter(|&cost| cost < cheapest) else { continue };
            cheapest = cost;
            ladder.bytes[usize::from(level)] = cost;
            ladder.rungs |= 1 << level;
            ladder.decoded |= u16::from(as_stored.is_none()) << level;
            ladder.coarsest = level;
            if stored.longer_side() <= TAIL_SIDE {
                ladder.tail = ladder.tail.min(level);
            }
        }
        ladder
    }

    #[inline]
    pub fn bytes(&self, level: Level) -> u64 {
        self.bytes[usize::from(level & ABSENT)]
    }

    /// The device texture of a rung.
    pub fn shape_at(&self, level: Level) -> Shape {
        let format = if self.decoded & 1 << level != 0 { Format::Rgba8 } else { self.shape.format };
        Shape { format, ..self.shape.starting_at(level.into()) }
    }

    /// About how many bytes must be read or decoded to build a rung from nothing.
    pub fn work(&self, level: Level) -> u64 {
        self.shape.level_bytes(u32::from(level).min(self.stored_levels - 1)) * u64::from(self.shape.layers)
    }

    /// The least that a texture in use should have.
    pub fn floor(&self) -> Level {
        self.tail.min(self.coarsest)
    }

    pub fn octave(&self, level: Level) -> Octave {
        (self.shape.longer_side().ilog2() as Octave).saturating_sub(level)
    }

    /// The next rung that is sharper than `level`.
    pub fn sharper(&self, level: Level) -> Option<Level> {
        (self.rungs & ((1 << level) - 1)).checked_ilog2().map(|level| level as Level)
    }

    /// `level` if it is a rung, or else the next coarser one.
    fn at_most(&self, level: Level) -> Level {
        level + (self.rungs >> level).trailing_zeros() as Level
    }

    /// The sharpest rung, from `level` down, that costs at most `room`.
    pub fn best_within(&self, level: Level, room: u64) -> Level {
        let fits = |&level: &Level| self.rungs & 1 << level != 0 && self.bytes(level) <= room;
        (level..ABSENT).find(fits).unwrap_or(ABSENT)
    }

    /// The sharpest rung that a size cap allows. A texture with none that small has its coarsest.
    pub fn cap(&self, size_cap: Option<u32>) -> Level {
        let too_large = size_cap.map_or(0, |cap| {
            (self.shape.longer_side() / cap.saturating_add(1)).checked_ilog2().map_or(0, |level| level + 1)
        });
        self.at_most(too_large.min(ABSENT.into()) as Level).min(self.coarsest)
    }

    /// The cheapest rung that has the detail of `octave`, less `bias` levels.
    pub fn rung_for(&self, octave: Octave, bias: i32) -> Level {
        let level = (i32::from(self.octave(0)) - i32::from(octave))
            .saturating_add(bias)
            .clamp(0, self.floor().into());
        self.sharper(level.min(i32::from(ABSENT) - 1) as Level + 1).unwrap_or_else(|| self.at_most(0))
    }
}
