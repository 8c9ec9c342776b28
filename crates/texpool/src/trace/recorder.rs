//! Turns what a pool tells its planner into records.

use std::path::Path;

use rustc_hash::FxHashMap;
use texpool_formats::Plan;

use super::file::TraceFile;
use super::format::{OCTAVE_BITS, tag};
use crate::planner::{Id, Ladder, Level, Millis, Planner, Request};
use crate::{Backend, Config, Error, Fence, Owner};

pub struct Recorder {
    file: TraceFile,
    /// Those that the file has not been given yet.
    records: Vec<u8>,
    shapes: FxHashMap<Plan, u64>,
    next_shape: u64,
    /// What the trace has as selected, and for each texture one more than its octave there, or 0.
    selected: Vec<Id>,
    sizes: Vec<u8>,
    last_frame: Option<Millis>,
    peak_bytes: u64,
    recorded_peak: u64,
    /// A submission that is being timed, with the frames that have ended since.
    timed: Option<(Fence, u64)>,
    latency: u64,
}

/// Marks the textures that are still selected, while those that are not are looked for.
const SEEN: u8 = 1 << 7;

fn optional(number: Option<impl Into<u64>>) -> u64 {
    number.map_or(0, |number| number.into().saturating_add(1))
}

impl Recorder {
    pub fn create(path: &Path) -> Result<Self, Error> {
        Ok(Self {
            file: TraceFile::create(path)?,
            records: Vec::new(),
            shapes: FxHashMap::default(),
            next_shape: 0,
            selected: Vec::new(),
            sizes: Vec::new(),
            last_frame: None,
            peak_bytes: 0,
            recorded_peak: 0,
            timed: None,
            latency: 1,
        })
    }

    pub fn finish(mut self) -> Result<(), Error> {
        self.send(tag::END, &[]);
        self.file.close()
    }

    /// Hands the records to the file, with this one last.
    fn send(&mut self, tag: u64, numbers: &[u64]) {
        if std::mem::replace(&mut self.recorded_peak, self.peak_bytes) != self.peak_bytes {
            self.put(tag::PEAK, &[self.peak_bytes]);
        }
        self.put(tag, numbers);
        self.file.append(&mut self.records);
    }

    fn put(&mut self, tag: u64, numbers: &[u64]) {
        for &number in [tag, numbers.len() as u64].iter().chain(numbers) {
            // Writing to memory cannot fail.
            _ = leb128::write::unsigned(&mut self.records, number);
        }
    }

    pub fn settings(&mut self, config: &Config) {
        let idle_limit = optional(crate::planner::Settings::new(config).idle_limit);
        let bias = u64::from(config.detail_bias.cast_unsigned());
        let numbers = [config.budget, config.allowance.bytes, idle_limit, bias, optional(config.size_cap)];
        self.put(tag::SETTINGS, &numbers);
    }

    pub fn load(&mut self, id: Id, ladder: &Ladder, backend: &impl Backend) {
        let shape = self.shape(ladder, backend);
        self.put(tag::LOAD, &[id.into(), shape]);
        self.sizes.resize(self.sizes.len().max(id as usize + 1), 0);
    }

    fn shape(&mut self, ladder: &Ladder, backend: &impl Backend) -> u64 {
        if let Some(&known) = self.shapes.get(&ladder.plan) {
            return known;
        }
        let mut numbers = vec![ladder.plan.shape.longer_side().into()];
        for level in 0..ladder.plan.shape.levels as Level {
            let format = ladder.shape_at(level).format;
            let family = ladder.plan.formats().position(|known| known == format);
            let family = optional(family.filter(|_| backend.can_copy(format)).map(|place| place as u64));
            numbers.extend_from_slice(&[ladder.work(level), ladder.bytes(level), family]);
        }
        self.put(tag::SHAPE, &numbers);
        self.shapes.insert(ladder.plan, self.next_shape);
        self.next_shape += 1;
        self.next_shape - 1
    }

    pub fn duplicate(&mut self, id: Id) {
        self.put(tag::DUPLICATE, &[id.into()]);
    }

    pub fn release(&mut self, id: Id) {
        self.sizes[id as usize] = 0;
        self.put(tag::RELEASE, &[id.into()]);
    }

    pub fn request(&mut self, request: &Request) {
        let mut list = Vec::new();
        match *request {
            Request::Wish(id, pin, priority) => {
                self.put(tag::WISH, &[id.into(), optional(pin), priority as u64]);
            }
            Request::Prefetch(id, octave) => self.put(tag::PREFETCH, &[id.into(), octave.into()]),
            Request::Hint(id, octave, rank) => self.put(tag::HINT, &[id.into(), octave.into(), rank]),
            Request::Inherit { heir, from } => self.put(tag::INHERIT, &[heir.into(), from.into()]),
            Request::Neglect(id) => self.put(tag::NEGLECT, &[id.into()]),
            Request::Hide(id) => self.put(tag::HIDE, &[id.into()]),
            Request::Fail(id) => self.put(tag::FAIL, &[id.into()]),
            Request::Retry(id) => self.put(tag::RETRY, &[id.into()]),
            Request::StopAwaiting(id) => self.put(tag::STOP_AWAITING, &[id.into()]),
            Request::Cap(owner, cap) => self.put(tag::CAP, &[owner.to_bits(), optional(cap)]),
            Request::Await(ref requests) => {
                list.extend(
                    requests.iter().map(|&(id, octave)| u64::from(id << OCTAVE_BITS | Id::from(octave))),
                );
                self.put(tag::AWAIT, &list);
            }
            Request::Charge(id, ref holders) => {
                list.push(id.into());
                holders.iter().for_each(|holder| list.push(holder.map_or(0, Owner::to_bits)));
                self.put(tag::CHARGE, &list);
            }
            Request::Animate(ref animations) => {
                for frames in animations {
                    frames.iter().for_each(|&id| list.push(u64::from(id) + 1));
                    list.push(0);
                }
                self.put(tag::ANIMATIONS, &list);
            }
        }
    }

    /// Records only how the selections differ from the last ones, which is what keeps a trace small.
    fn selections(&mut self, planner: &Planner) {
        let (before, mut changes) = (std::mem::take(&mut self.selected), Vec::new());
        self.selected.reserve(before.len());
        for (id, octave) in planner.selected_ago(0) {
            self.selected.push(id);
            if std::mem::replace(&mut self.sizes[id as usize], (octave + 1) | SEEN) != octave + 1 {
                changes.push(id << OCTAVE_BITS | Id::from(octave + 1));
            }
        }
        for id in before {
            if matches!(self.sizes[id as usize], 1..SEEN) {
                self.sizes[id as usize] = 0;
                changes.push(id << OCTAVE_BITS);
            }
        }
        self.selected.iter().for_each(|&id| self.sizes[id as usize] &= !SEEN);
        changes.sort_unstable();
        let (mut numbers, mut last_id) = (Vec::new(), 0);
        for change in changes {
            numbers.push((change - (last_id << OCTAVE_BITS)).into());
            last_id = change >> OCTAVE_BITS;
        }
        if !numbers.is_empty() {
            self.put(tag::SELECT, &numbers);
        }
    }

    pub fn frame(&mut self, planner: &Planner, now: Millis) {
        self.selections(planner);
        let last = self.last_frame.unwrap_or(now);
        self.last_frame = Some(last.max(now));
        self.timed = self.timed.map(|(fence, frames)| (fence, frames + 1));
        self.send(tag::FRAME, &[now.saturating_sub(last)]);
    }

    pub fn wait(&mut self, planner: &Planner) {
        self.selections(planner);
        self.timed = None;
        self.send(tag::WAIT, &[]);
    }

    pub fn throttled(&mut self, uploaded_bytes: u64) {
        self.put(tag::THROTTLE, &[uploaded_bytes]);
    }

    pub fn holds(&mut self, bytes: u64) {
        self.peak_bytes = self.peak_bytes.max(bytes);
    }

    pub fn submitted(&mut self, fence: Fence) {
        self.timed.get_or_insert((fence, 0));
    }

    /// Finds how many frames the device is behind, as old textures stay for that long.
    pub fn finished(&mut self, finished: Fence) {
        if let Some((_, frames)) = self.timed.take_if(|(fence, _)| *fence <= finished)
            && std::mem::replace(&mut self.latency, frames + 1) != frames + 1
        {
            self.put(tag::LATENCY, &[frames + 1]);
        }
    }

    pub fn lose_device(&mut self) {
        self.timed = None;
        self.put(tag::LOSE_DEVICE, &[]);
    }

    /// `ids` are all textures, whose shapes may have other costs on the new device.
    pub fn regain_device(&mut self, ids: Vec<Id>, planner: &Planner, backend: &impl Backend) {
        self.shapes.clear();
        for id in ids {
            let shape = self.shape(planner.ladder(id), backend);
            self.put(tag::RESHAPE, &[id.into(), shape]);
        }
        self.put(tag::REGAIN_DEVICE, &[]);
    }
}
