//! A worker thread: fills one buffer at a time from whichever jobs are due first.

use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use memmap2::MmapMut;
use parking_lot::MutexGuard;
use texpool_formats::{Piece, READ_BUFFER_BYTES};

use super::job::{LastFile, Step};
use super::{Item, Job, Parcel, Shared, State};

/// A parcel is sent after this long even if it has room, so that a slow disk delays nothing twice.
const MAX_PACKING_TIME: Duration = Duration::from_millis(4);
/// A parcel with less room than this is full: another job would probably have to be split.
const MIN_ROOM: usize = 24 << 10;

pub(super) fn run(shared: &Shared) {
    let mut last_file = None;
    let mut state = shared.state.lock();
    while !state.is_stopping {
        let job = if state.lent < state.max_buffers { state.queue.pop() } else { None };
        match job {
            Some(job) => fill_parcel(shared, &mut state, job, &mut last_file),
            None if last_file.is_some() => MutexGuard::unlocked(&mut state, || last_file = None),
            None => shared.has_work.wait(&mut state),
        }
    }
}

fn fill_parcel(shared: &Shared, state: &mut MutexGuard<State>, mut job: Job, last_file: &mut LastFile) {
    state.lent += 1;
    let mut packer = Packer {
        parcel: Parcel { buffer: state.spare.pop(), items: VecDeque::new() },
        used: 0,
        pieces: Vec::new(),
    };
    let started = Instant::now();
    loop {
        let has_more_work = !state.queue.is_empty() && state.lent < state.max_buffers;
        let granted_bytes = job.granted_bytes;
        let (unfinished, needs_buffer) = MutexGuard::unlocked(state, || {
            if has_more_work {
                shared.has_work.notify_one();
            }
            packer.pack(job, last_file, shared)
        });
        match unfinished {
            // Under the same lock as the parcel is sent, so that a job's pieces arrive in order.
            Some(job) => state.queue.push(job),
            None => state.queue.end(granted_bytes),
        }
        let is_full = needs_buffer
            || packer.used + MIN_ROOM > READ_BUFFER_BYTES
            || started.elapsed() > MAX_PACKING_TIME;
        let Some(next) = (if is_full { None } else { state.queue.pop() }) else { break };
        job = next;
    }
    if packer.parcel.items.is_empty() {
        state.take_back(packer.parcel.buffer);
    } else {
        state.parcels.push_back(packer.parcel);
        shared.has_parcel.notify_one();
    }
}

struct Packer {
    parcel: Parcel,
    used: usize,
    pieces: Vec<Piece>,
}

impl Packer {
    /// Returns the job unless it has ended, and whether it stopped for lack of room.
    fn pack(&mut self, mut job: Job, last_file: &mut LastFile, shared: &Shared) -> (Option<Job>, bool) {
        if job.is_cancelled() {
            return (None, false);
        }
        self.pieces.clear();
        let step = catch_unwind(AssertUnwindSafe(|| self.read(&mut job, last_file, shared)));
        let (used, end) = match step.unwrap_or_else(|_| Err(io::Error::other("reading it panicked").into())) {
            Ok(Step::NeedsMemory) => return (Some(job), false),
            Ok(Step::Paused(used)) => (used, None),
            Ok(Step::Ended(used, item)) => (used, Some(item)),
            Err(cause) => {
                self.pieces.clear();
                // If the file was edited, the pool hears of the new version before it hears of this.
                shared.catalog.refresh_source_of(job.order.handle);
                (0, Some(Item::Failed(job.order.origin.error(cause))))
            }
        };
        let (ticket, start, has_ended) = (job.order.ticket, self.used, end.is_some());
        self.used += used;
        let place = |Piece { band, bytes }| {
            Item::Piece(Piece { band, bytes: start + bytes.start..start + bytes.end })
        };
        self.parcel.items.extend(self.pieces.drain(..).map(place).chain(end).map(|item| (ticket, item)));
        ((!has_ended).then_some(job), !has_ended)
    }

    fn read(
        &mut self,
        job: &mut Job,
        last_file: &mut LastFile,
        shared: &Shared,
    ) -> Result<Step, texpool_formats::Error> {
        let buffer = match &mut self.parcel.buffer {
            Some(buffer) => buffer,
            None => self.parcel.buffer.insert(MmapMut::map_anon(READ_BUFFER_BYTES)?),
        };
        job.advance(shared, &mut buffer[self.used..], &mut self.pieces, last_file)
    }
}
