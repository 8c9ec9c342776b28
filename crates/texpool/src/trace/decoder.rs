//! Turns records into events, and refuses any that no pool could have written.
//!
//! Textures are numbered anew in order of loading, so that memory follows the size of the file and not the
//! numbers in it.

use std::collections::HashMap;
use std::sync::Arc;

use texpool_formats::{Error, MAX_SIDE};

use super::format::{OCTAVE_BITS, tag};
use crate::detail::{OCTAVES, Octave};
use crate::planner::{ABSENT, Id, Ladder, Millis, Request, Settings};
use crate::{MAX_TEXTURES, Owner, Priority};

const MAX_SHAPES: u64 = 1 << 17;
const MAX_NUMBERS: u64 = 1 << 23;
/// With this, sums over all textures cannot overflow.
const MAX_TEXTURE_BYTES: u64 = 1 << 38;
const MAX_FRAME_TIME: Millis = u32::MAX as Millis;

/// What one shape of texture costs.
pub struct Costs {
    pub ladder: Arc<Ladder>,
    /// For each level. The device copies between levels that have the same number, unless that is 0.
    pub families: [u64; ABSENT as usize + 1],
}

pub enum Event {
    End,
    /// With the time since the last one.
    Frame(Millis),
    /// What is selected from now on, and what no longer is.
    Select(Vec<(Id, Option<Octave>)>),
    Load(Id, Arc<Costs>),
    Release(Id),
    Duplicate(Id),
    Settings {
        planner: Settings,
        allowance: u64,
    },
    Latency(u64),
    /// The next frame had time to upload only so many bytes.
    Throttle(u64),
    Peak(u64),
    Request(Request),
    Wait,
    LoseDevice,
    Reshape(Id, Arc<Costs>),
    RegainDevice,
}

pub struct Decoder<'a> {
    records: &'a [u8],
    numbers: Vec<u64>,
    shapes: Vec<Arc<Costs>>,
    ids: HashMap<u64, Id>,
    loads: u64,
    is_lost: bool,
}

pub fn malformed(what: &str) -> Error {
    Error::Malformed(format!("the trace is damaged: {what}"))
}

pub fn within(found: u64, limit: u64, unit: &'static str) -> Result<u64, Error> {
    if found > limit { Err(Error::PastLimit { found, limit, unit }) } else { Ok(found) }
}

fn octave(number: u64) -> Result<Octave, Error> {
    within(number, OCTAVES as u64 - 1, "octaves").map(|octave| octave as Octave)
}

fn optional_octave(number: u64) -> Result<Option<Octave>, Error> {
    number.checked_sub(1).map(octave).transpose()
}

fn split(number: u64) -> (u64, u64) {
    (number >> OCTAVE_BITS, number % (1 << OCTAVE_BITS))
}

impl<'a> Decoder<'a> {
    pub fn new(records: &'a [u8]) -> Self {
        Self {
            records,
            numbers: Vec::new(),
            shapes: Vec::new(),
            ids: HashMap::new(),
            loads: 0,
            is_lost: false,
        }
    }

    pub fn next(&mut self) -> Result<Option<Event>, Error> {
        while !self.records.is_empty() {
            let (tag, mut numbers) = (self.number()?, std::mem::take(&mut self.numbers));
            numbers.clear();
            for _ in 0..within(self.number()?, MAX_NUMBERS, "numbers in a record")? {
                numbers.push(self.number()?);
            }
            let event = self.event(tag, &numbers)?;
            self.numbers = numbers;
            if event.is_some() {
                return Ok(event);
            }
        }
        Ok(None)
    }

    fn number(&mut self) -> Result<u64, Error> {
        leb128::read::unsigned(&mut self.records).map_err(|_| malformed("a number is cut short or too long"))
    }

    fn id(&self, number: u64) -> Result<Id, Error> {
        self.ids.get(&number).copied().ok_or_else(|| malformed("it uses a texture that is not loaded"))
    }

    fn shape(&self, number: u64) -> Result<Arc<Costs>, Error> {
        let known = usize::try_from(number).ok().and_then(|number| self.shapes.get(number));
        known.cloned().ok_or_else(|| malformed("it uses a shape that it has not given"))
    }

    fn event(&mut self, tag: u64, numbers: &[u64]) -> Result<Option<Event>, Error> {
        Ok(Some(match (tag, numbers) {
            (tag::END, []) => Event::End,
            (tag::FRAME, &[time]) => Event::Frame(time.min(MAX_FRAME_TIME)),
            (tag::SELECT, _) => Event::Select(self.selections(numbers)?),
            (tag::SHAPE, &[side, ref levels @ ..]) => return self.add_shape(side, levels).map(|()| None),
            (tag::LOAD, &[number, shape]) if !self.ids.contains_key(&number) => {
                let id = self.loads as Id;
                self.loads = within(self.loads + 1, MAX_TEXTURES as u64, "loads")?;
                self.ids.insert(number, id);
                Event::Load(id, self.shape(shape)?)
            }
            (tag::RELEASE, &[number]) => {
                let id = self.id(number)?;
                self.ids.remove(&number);
                Event::Release(id)
            }
            (tag::DUPLICATE, &[id]) => Event::Duplicate(self.id(id)?),
            (tag::SETTINGS, &[budget, allowance, idle_limit, bias, size_cap]) => Event::Settings {
                planner: Settings {
                    budget,
                    idle_limit: idle_limit.checked_sub(1),
                    detail_bias: (bias as u32).cast_signed(),
                    size_cap: size_cap.checked_sub(1).map(|side| side as u32),
                },
                allowance,
            },
            (tag::LATENCY, &[frames]) => Event::Latency(frames),
            (tag::THROTTLE, &[bytes]) => Event::Throttle(bytes),
            (tag::PEAK, &[bytes]) => Event::Peak(bytes),
            (tag::WAIT, []) => Event::Wait,
            (tag::LOSE_DEVICE, []) if !self.is_lost => {
                self.is_lost = true;
                Event::LoseDevice
            }
            (tag::RESHAPE, &[id, shape]) if self.is_lost => Event::Reshape(self.id(id)?, self.shape(shape)?),
            (tag::REGAIN_DEVICE, []) if self.is_lost => {
                self.is_lost = false;
                Event::RegainDevice
            }
            _ => Event::Request(self.request(tag, numbers)?),
        }))
    }

    fn request(&self, tag: u64, numbers: &[u64]) -> Result<Request, Error> {
        Ok(match (tag, numbers) {
            (tag::WISH, &[id, pin, priority @ 0..3]) => {
                let priority = [Priority::Low, Priority::Normal, Priority::High][priority as usize];
                Request::Wish(self.id(id)?, optional_octave(pin)?, priority)
            }
            (tag::PREFETCH, &[id, size]) => Request::Prefetch(self.id(id)?, octave(size)?),
            (tag::HINT, &[id, size, rank]) => Request::Hint(self.id(id)?, octave(size)?, rank),
            (tag::INHERIT, &[heir, from]) => Request::Inherit { heir: self.id(heir)?, from: self.id(from)? },
            (tag::NEGLECT, &[id]) => Request::Neglect(self.id(id)?),
            (tag::HIDE, &[id]) => Request::Hide(self.id(id)?),
            (tag::FAIL, &[id]) => Request::Fail(self.id(id)?),
            (tag::RETRY, &[id]) => Request::Retry(self.id(id)?),
            (tag::STOP_AWAITING, &[id]) => Request::StopAwaiting(self.id(id)?),
            (tag::AWAIT, _) => {
                let request = |(id, size)| Ok((self.id(id)?, octave(size)?));
                Request::Await(numbers.iter().copied().map(split).map(request).collect::<Result<_, Error>>()?)
            }
            (tag::CAP, &[owner, cap]) => Request::Cap(Owner::from_bits(owner), cap.checked_sub(1)),
            (tag::CHARGE, &[id, ref holders @ ..]) => {
                let holder = |&bits: &u64| (bits != 0).then_some(Owner::from_bits(bits));
                Request::Charge(self.id(id)?, holders.iter().map(holder).collect())
            }
            (tag::ANIMATIONS, _) => {
                let frames = |frames: &[u64]| frames.iter().map(|number| self.id(number - 1)).collect();
                let animations = numbers.split(|&number| number == 0).filter(|frames| !frames.is_empty());
                Request::Animate(animations.map(frames).collect::<Result<_, _>>()?)
            }
            _ => return Err(malformed(&format!("a record of kind {tag} makes no sense there"))),
        })
    }

    fn selections(&self, numbers: &[u64]) -> Result<Vec<(Id, Option<Octave>)>, Error> {
        let mut number = 0_u64;
        let selection = |(gap, size)| {
            number = number.saturating_add(gap);
            Ok((self.id(number)?, optional_octave(size)?))
        };
        numbers.iter().copied().map(split).map(selection).collect()
    }

    fn add_shape(&mut self, side: u64, levels: &[u64]) -> Result<(), Error> {
        within(self.shapes.len() as u64 + 1, MAX_SHAPES, "shapes")?;
        within(levels.iter().copied().max().unwrap_or(0), MAX_TEXTURE_BYTES, "bytes in a texture")?;
        let (side, (levels, rest)) = (within(side, MAX_SIDE.into(), "texels a side")?, levels.as_chunks());
        if !rest.is_empty() {
            return Err(malformed("a shape is cut short"));
        }
        let sizes: Vec<_> = levels.iter().map(|&[work, bytes, _]| (work, bytes)).collect();
        let ladder = Arc::new(Ladder::recorded(side as u32, &sizes)?);
        let families = std::array::from_fn(|level| levels.get(level).map_or(0, |&[.., family]| family));
        self.shapes.push(Arc::new(Costs { ladder, families }));
        Ok(())
    }
}
