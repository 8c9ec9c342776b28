//! The sizes at which one shape of texture can be resident, and what each costs.

use texpool_formats::{Error, Image, Options, Plan};

use crate::detail::Octave;
use crate::{Format, Shape};

/// The source's mip level that is the top of a device texture. Lower is sharper.
pub type Level = u8;
/// Coarser than any level: nothing is on the device.
pub const ABSENT: Level = 15;
/// Levels up to this size are a texture's tail.
pub const TAIL_SIDE: u32 = 64;
/// However thin or costly a texture is, that counts for no more than a level of blur.
const MOST_DENSITY: i8 = 2;

#[derive(Debug)]
pub struct Ladder {
    pub plan: Plan,
    /// The cost of each rung, and 0 for levels that are none.
    bytes: [u64; ABSENT as usize + 1],
    /// The bytes that are read for each level by itself.
    work: [u64; ABSENT as usize + 1],
    /// A bit for each rung, and one for [`ABSENT`].
    rungs: u16,
    formats: [Format; ABSENT as usize],
    /// The sharpest rung within the tail, or [`ABSENT`] if the chain stops above it.
    pub tail: Level,
    /// The coarsest rung, or [`ABSENT`] if the device takes none.
    pub coarsest: Level,
    /// The logarithm of its bytes over the square of its longer side.
    pub density: i8,
    top_octave: Octave,
    /// For each level, the cheapest rung that has its detail.
    enough: [Level; ABSENT as usize + 1],
}

impl Ladder {
    /// Picks the format of each level: the first of the plan's that the device takes at that size.
    ///
    /// `padded_bytes` gives a device texture's cost, or `None` if the device cannot make it.
    pub fn new(plan: Plan, padded_bytes: impl Fn(&Shape) -> Option<u64>) -> Self {
        let (shape, bytes, formats, rungs) = (plan.shape, [0; _], [plan.shape.format; _], 1 << ABSENT);
        let work = std::array::from_fn(|level| match level as u32 {
            level if level < shape.levels => shape.level_bytes(level) * u64::from(shape.layers),
            _ => 0,
        });
        let mut ladder = Self {
            plan,
            bytes,
            work,
            formats,
            rungs,
            tail: ABSENT,
            coarsest: ABSENT,
            density: 0,
            top_octave: shape.longer_side().ilog2() as Octave,
            enough: [0; _],
        };
        let mut cheapest = u64::MAX;
        for level in 0..shape.levels as Level {
            let top = shape.starting_at(level.into());
            let taken =
                plan.formats().find_map(|format| Some((format, padded_bytes(&Shape { format, ..top })?)));
            // Decoding or padding can make a level cost as much as a sharper one.
            let Some((format, cost)) = taken.filter(|&(_, cost)| cost < cheapest) else { continue };
            cheapest = cost;
            (ladder.bytes[usize::from(level)], ladder.formats[usize::from(level)]) = (cost, format);
            ladder.rungs |= 1 << level;
            ladder.coarsest = level;
            if top.longer_side() <= TAIL_SIDE {
                ladder.tail = ladder.tail.min(level);
            }
        }
        let sharpest = ladder.at_most(0);
        ladder.enough = std::array::from_fn(|level| {
            ladder.sharper((level as Level).min(ladder.floor()).min(ABSENT - 1) + 1).unwrap_or(sharpest)
        });
        let doublings = ladder.bytes(sharpest).max(1).ilog2() as i8 - 2 * ladder.octave(sharpest) as i8;
        ladder.density = doublings.clamp(-MOST_DENSITY, MOST_DENSITY);
        ladder
    }

    /// From a trace, which has each level's work and its cost as a rung, or 0. Of its plan, only the longer side
    /// and the number of levels are the texture's.
    pub fn recorded(side: u32, levels: &[(u64, u64)]) -> Result<Self, Error> {
        let shape = Shape { levels: levels.len() as u32, ..Shape::flat(side, 1, Format::R8) };
        let length = if levels.len() <= ABSENT.into() { shape.bytes() } else { 0 };
        let plan = Image::from_texels(shape, length)?.plan(&Options::as_stored())?;
        let cost =
            |top: &Shape| Some(levels[(shape.levels - top.levels) as usize].1).filter(|&cost| cost > 0);
        let work = std::array::from_fn(|level| levels.get(level).map_or(0, |&(work, _)| work));
        Ok(Self { work, ..Self::new(plan, cost) })
    }

    #[inline]
    pub fn bytes(&self, level: Level) -> u64 {
        self.bytes[usize::from(level & ABSENT)]
    }

    /// The device texture of a rung.
    pub fn shape_at(&self, level: Level) -> Shape {
        Shape { format: self.formats[usize::from(level)], ..self.plan.shape.starting_at(level.into()) }
    }

    /// About how many bytes must be read to build a rung from nothing.
    pub fn work(&self, level: Level) -> u64 {
        self.work[usize::from(level & ABSENT)]
    }

    /// The least that a texture in use should have.
    pub fn floor(&self) -> Level {
        self.tail.min(self.coarsest)
    }

    #[inline]
    pub fn octave(&self, level: Level) -> Octave {
        self.top_octave.saturating_sub(level)
    }

    /// The next rung that is sharper than `level`.
    #[inline]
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
            (self.plan.shape.longer_side() / cap.saturating_add(1))
                .checked_ilog2()
                .map_or(0, |level| level + 1)
        });
        self.at_most(too_large.min(ABSENT.into()) as Level).min(self.coarsest)
    }

    /// What a request for `octave` asks for.
    #[inline]
    pub fn level_for(&self, octave: Octave, bias: i32, size_cap: Option<u32>) -> Level {
        let level = self.rung_for(octave, bias);
        if size_cap.is_some() { level.max(self.cap(size_cap)) } else { level }
    }

    /// The cheapest rung that has the detail of `octave`, less `bias` levels.
    #[inline]
    pub fn rung_for(&self, octave: Octave, bias: i32) -> Level {
        let level = (i32::from(self.top_octave) - i32::from(octave)).saturating_add(bias);
        self.enough[level.clamp(0, ABSENT.into()) as usize]
    }
}
