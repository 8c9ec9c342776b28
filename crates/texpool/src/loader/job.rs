//! The reading for one build, which can be set aside whenever a buffer is full.
//!
//! A texture's first job looks for its twin, and any job may find that it has to cook first.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use texpool_formats::{AverageColour, Error, Piece};

use super::reading::{Fault, Reading};
use super::supply::{Oven, Supply};
use super::{Item, Shared};
use crate::catalog::Origin;
use crate::file::OpenFile;
use crate::{Format, Handle, Shape};

/// In frames. Cooking is slow, so what can simply be read goes ahead of it.
const COOKING_DELAY: i64 = 30;
const BACKGROUND_COOKING_DELAY: i64 = 1 << 40;
/// Enough for a tail.
const SHORT_BYTES: u64 = 32 << 10;

/// Names one build, so that what arrives for an abandoned one is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    pub serial: u64,
    pub id: u32,
}

/// What the pool asks for.
pub struct Order {
    pub ticket: Ticket,
    pub due: i64,
    /// The texture that is read.
    pub handle: Handle,
    pub origin: Origin,
    pub levels: Range<u32>,
    pub format: Format,
    /// The sharpest level that the pool's size cap allows.
    pub cap: u32,
    pub is_background: bool,
    /// The bytes of the texture that is built.
    pub bytes: u64,
    pub seeks_twin: bool,
    pub is_cancelled: Arc<AtomicBool>,
}

pub struct Job {
    pub(super) order: Order,
    /// The memory that it asks for its decoders, and how much it has been given.
    pub(super) wanted_bytes: u64,
    pub(super) granted_bytes: u64,
    has_stood_back: bool,
    work: Option<Box<Work>>,
}

struct Work {
    supply: Supply,
    phase: Phase,
    average: AverageColour,
}

enum Phase {
    Preparing,
    ToCook(u32),
    Cooking(Oven),
    Reading(Reading),
}

pub(super) enum Step {
    /// It has used this much of the buffer, and needs another.
    Paused(usize),
    NeedsMemory,
    Ended(usize, Item),
}

/// Keeps the file that a worker read last open, as the textures of a dictionary tend to come together.
pub type LastFile = Option<Arc<OpenFile>>;

impl Job {
    pub fn new(order: Order) -> Self {
        Self { order, wanted_bytes: 0, granted_bytes: 0, has_stood_back: false, work: None }
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.order.is_cancelled.load(Relaxed)
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.work.is_some()
    }

    /// Whether it is wanted now and should be over in a step or two.
    pub(super) fn is_short(&self) -> bool {
        self.order.bytes <= SHORT_BYTES && !self.order.is_background && !self.has_stood_back
    }

    /// It will start again from the beginning.
    pub(super) fn rewind(&mut self) {
        self.work = None;
    }

    /// Reads on into `buffer`.
    pub(super) fn advance(
        &mut self,
        shared: &Shared,
        buffer: &mut [u8],
        pieces: &mut Vec<Piece>,
        last_file: &mut LastFile,
    ) -> Result<Step, Error> {
        let Order { origin, format, cap, .. } = &self.order;
        let _span = tracing::debug_span!("texpool::read", path = ?origin.contents.path).entered();
        let mut work = match self.work.take() {
            Some(work) => work,
            None => {
                let supply = Supply::open(&shared.catalog.store, origin.clone(), *format, *cap)?;
                *last_file = Some(supply.file.clone());
                Box::new(Work { supply, phase: Phase::Preparing, average: AverageColour::default() })
            }
        };
        let step = loop {
            match self.step(&mut work, shared, buffer, pieces) {
                Ok(None) => {}
                Ok(Some(step)) => break Ok(step),
                Err(Fault::Source(error)) => break Err(error),
                Err(Fault::Damaged) => {
                    // What was sent already is sent again, before the texture is shown.
                    pieces.clear();
                    work.supply.distrust();
                    work.average = AverageColour::default();
                }
                Err(Fault::Uncooked(first)) => {
                    self.wanted_bytes = self.wanted_bytes.max(work.supply.cooking_bytes(first));
                    if !std::mem::replace(&mut self.has_stood_back, true) {
                        let delay =
                            if self.order.is_background { BACKGROUND_COOKING_DELAY } else { COOKING_DELAY };
                        self.order.due = self.order.due.saturating_add(delay);
                        return Ok(Step::NeedsMemory);
                    }
                    work.phase = Phase::ToCook(first);
                    if self.wanted_bytes > self.granted_bytes {
                        break Ok(Step::NeedsMemory);
                    }
                }
            }
        };
        match step {
            Ok(Step::Paused(_) | Step::NeedsMemory) => self.work = Some(work),
            // After the reads, so that an edit during them is caught, and first, as an edit explains any other error.
            _ => work.supply.file.verify()?,
        }
        step
    }

    /// `None` means that it can go straight on. After a fault it is preparing again.
    fn step(
        &mut self,
        work: &mut Work,
        shared: &Shared,
        buffer: &mut [u8],
        pieces: &mut Vec<Piece>,
    ) -> Result<Option<Step>, Fault> {
        let (Work { supply, phase, average }, order, store) = (work, &mut self.order, &*shared.catalog.store);
        match std::mem::replace(phase, Phase::Preparing) {
            Phase::Preparing => {
                if order.seeks_twin && supply.can_cook() {
                    if let Some(digest) =
                        shared.twins.enter(store, order.ticket.id, supply, &order.is_cancelled)?
                    {
                        return Ok(Some(Step::Ended(0, Item::Twin(digest))));
                    }
                    order.seeks_twin = false;
                }
                if order.levels.end == supply.shape.levels {
                    supply.fetch_packed_tail(store)?;
                }
                let reading = supply.reading(store, order.levels.clone(), order.format)?;
                (self.wanted_bytes, *phase) =
                    (self.wanted_bytes.max(reading.working_bytes()), Phase::Reading(reading));
                Ok((self.wanted_bytes > self.granted_bytes).then_some(Step::NeedsMemory))
            }
            Phase::ToCook(first) => {
                *phase = supply.begin_cooking(store, first)?.map_or(Phase::Preparing, Phase::Cooking);
                Ok(None)
            }
            Phase::Cooking(oven) => {
                let Some(oven) = supply.cook(store, oven, buffer)? else { return Ok(None) };
                *phase = Phase::Cooking(oven);
                Ok(Some(Step::Paused(0)))
            }
            Phase::Reading(mut reading) => {
                let (used, shape) =
                    (reading.read(buffer, pieces)?, Shape { format: order.format, ..supply.shape });
                pieces.iter().for_each(|piece| average.add(&shape, piece.band, &buffer[piece.bytes.clone()]));
                if reading.is_done() {
                    return Ok(Some(Step::Ended(
                        used,
                        Item::Done { average: average.get(shape.colour_space) },
                    )));
                }
                *phase = Phase::Reading(reading);
                Ok(Some(Step::Paused(used)))
            }
        }
    }
}
