//! A worker thread: fills one buffer at a time from whichever jobs are due first.

use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use memmap2::MmapMut;
use parking_lot::MutexGuard;
use texpool_formats::{Piece, READ_BUFFER_BYTES};

use super::job::LastFile;
use super::{Item, Job, Parcel, Shared, State};

/// A parcel is sent after this long even if it has room, so that a slow disk delays nothing twice.
const MAX_PACKING_TIME: Duration = Duration::from_millis(4);
/// A parcel with less room than this is full: another job would probably have to be split.
const MIN_ROOM: usize = 24 << 10;

pub(super) fn run(shared: &Shared) {
    defer_to_other_threads();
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

/// Linux lets a thread that wakes take the waker's core, which here would be in the middle of
/// `next_frame`. A batch thread has the same share of time, but waits its turn.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "a system call")]
fn defer_to_other_threads() {
    // SAFETY: all zeros is a valid `sched_param`, and it outlives the call, which only reads it.
    unsafe { libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_BATCH, &std::mem::zeroed()) };
}

#[cfg(not(target_os = "linux"))]
fn defer_to_other_threads() {}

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
        let has_ended = MutexGuard::unlocked(state, || {
            if has_more_work {
                shared.has_work.notify_one();
            }
            packer.pack(&mut job, last_file, shared)
        });
        if !has_ended {
            // Under the same lock as the parcel is sent, so that a job's pieces arrive in order.
            state.queue.push(job);
            break;
        }
        state.queue.end(&job);
        let is_full = packer.used + MIN_ROOM > READ_BUFFER_BYTES || started.elapsed() > MAX_PACKING_TIME;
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
    /// Returns whether the job has ended.
    fn pack(&mut self, job: &mut Job, last_file: &mut LastFile, shared: &Shared) -> bool {
        let read = catch_unwind(AssertUnwindSafe(|| self.read(job, last_file, shared)));
        let end = match read.unwrap_or_else(|_| Err(io::Error::other("its decoder panicked").into())) {
            Ok(()) => job.result().map(|average| Item::Done { average }),
            Err(cause) => Some(Item::Failed(job.origin.error(cause))),
        };
        let Some(end) = end else { return false };
        job.close();
        self.parcel.items.push_back((job.ticket, end));
        true
    }

    fn read(
        &mut self,
        job: &mut Job,
        last_file: &mut LastFile,
        shared: &Shared,
    ) -> Result<(), texpool_formats::Error> {
        let buffer = match &mut self.parcel.buffer {
            Some(buffer) => buffer,
            None => self.parcel.buffer.insert(MmapMut::map_anon(READ_BUFFER_BYTES)?),
        };
        let start = self.used;
        self.pieces.clear();
        self.used += job.advance(&mut buffer[start..], &mut self.pieces, last_file, &shared.bytes_read)?;
        let placed = self
            .pieces
            .drain(..)
            .map(|Piece { band, bytes }| Piece { band, bytes: start + bytes.start..start + bytes.end });
        self.parcel.items.extend(placed.map(|piece| (job.ticket, Item::Piece(piece))));
        Ok(())
    }
}
