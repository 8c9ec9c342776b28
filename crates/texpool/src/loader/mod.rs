//! Reads and decodes on worker threads, into a few reused buffers. Workers never touch the device.

mod job;
mod queue;
mod reading;
mod supply;
mod twins;
mod worker;

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use memmap2::MmapMut;
use parking_lot::{Condvar, Mutex};
use texpool_formats::{Piece, READ_BUFFER_BYTES};

use crate::threads::start_thread;
use crate::{Catalog, Config, Error};
pub use job::{Job, Order, Ticket};
use queue::Queue;
pub use supply::{Digest, Supply};
use twins::Twins;

/// One filled buffer, and what is in it.
pub struct Parcel {
    /// Mapped from the system, so that dropping it really gives the memory back. `None` if that failed.
    pub buffer: Option<MmapMut>,
    pub items: VecDeque<(Ticket, Item)>,
}

pub enum Item {
    Piece(Piece),
    /// The job's last item.
    Done {
        average: Option<[u8; 4]>,
    },
    /// Another content has this digest, so nothing was read.
    Twin(Digest),
    Failed(Error),
}

struct State {
    queue: Queue,
    spare: Vec<MmapMut>,
    /// Buffers that are with a worker or in a parcel.
    lent: usize,
    max_buffers: usize,
    parcels: VecDeque<Parcel>,
    is_stopping: bool,
}

impl State {
    fn take_back(&mut self, buffer: Option<MmapMut>) {
        self.lent -= 1;
        self.spare.extend(buffer);
    }
}

struct Shared {
    state: Mutex<State>,
    has_work: Condvar,
    has_parcel: Condvar,
    catalog: Catalog,
    twins: Twins,
}

pub struct Loader {
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
}

impl Loader {
    pub fn new(config: &Config, memory: u64, catalog: Catalog) -> Result<Self, Error> {
        let decoding = memory * 2 / 5;
        let max_buffers =
            usize::try_from((memory - decoding) / READ_BUFFER_BYTES as u64).unwrap_or(usize::MAX).max(1);
        let queue = Queue::new(decoding);
        let state = State {
            queue,
            spare: Vec::new(),
            lent: 0,
            max_buffers,
            parcels: VecDeque::new(),
            is_stopping: false,
        };
        let shared = Shared {
            state: Mutex::new(state),
            has_work: Condvar::new(),
            has_parcel: Condvar::new(),
            catalog,
            twins: Twins::new(config.by_pointer),
        };
        let mut loader = Self { shared: Arc::new(shared), workers: Vec::new() };
        for _ in 0..config.workers.max(1) {
            let shared = loader.shared.clone();
            loader.workers.push(start_thread(move || worker::run(&shared))?);
        }
        Ok(loader)
    }

    pub fn twins(&self) -> &Twins {
        &self.shared.twins
    }

    /// Moves the filled parcels, oldest first, to `parcels`.
    pub fn receive(&self, parcels: &mut VecDeque<Parcel>) {
        parcels.append(&mut self.shared.state.lock().parcels);
    }

    pub fn wait_for_parcel(&self, deadline: Option<Instant>) {
        let (state, has_none) = (&mut self.shared.state.lock(), |state: &mut State| state.parcels.is_empty());
        match deadline {
            Some(deadline) => _ = self.shared.has_parcel.wait_while_until(state, has_none, deadline),
            None => self.shared.has_parcel.wait_while(state, has_none),
        }
    }

    /// Hands over new jobs and emptied parcels.
    pub fn dispatch(&self, jobs: &mut Vec<Job>, emptied: &mut Vec<Parcel>) {
        if jobs.is_empty() && emptied.is_empty() {
            return;
        }
        let mut state = self.shared.state.lock();
        jobs.drain(..).for_each(|job| state.queue.push(job));
        emptied.drain(..).for_each(|parcel| state.take_back(parcel.buffer));
        let has_work = !state.queue.is_empty();
        drop(state);
        // One is enough, as each worker wakes the next. Waking more here would take the host's core.
        if has_work {
            self.shared.has_work.notify_one();
        }
    }

    pub fn working_bytes(&self) -> u64 {
        let state = self.shared.state.lock();
        ((state.spare.len() + state.lent) * READ_BUFFER_BYTES) as u64 + state.queue.decoding_bytes()
    }

    /// Gives the spare buffers back to the system.
    pub fn release_buffers(&self) {
        let spare = std::mem::take(&mut self.shared.state.lock().spare);
        drop(spare);
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        self.shared.state.lock().is_stopping = true;
        self.shared.has_work.notify_all();
        self.workers.drain(..).for_each(|worker| _ = worker.join());
    }
}
