//! Moves a host's byte buffer to the spill file. It can be read all the while.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use texpool_formats::Source;

use super::Store;
use super::spill::{Extent, Spill};
use crate::file::read_whole;

/// Past this, a thread that loads buffers spills them itself, and so cannot get ahead of the disk.
const MAX_BACKLOG: u64 = 8 << 20;
const STEP_BYTES: u64 = 256 << 10;

pub struct Buffer {
    bytes: Mutex<Arc<dyn Source>>,
    identity: Option<Box<[u8]>>,
}

impl Buffer {
    pub fn new(source: Arc<dyn Source>) -> Self {
        Self { identity: source.identity().map(Box::from), bytes: Mutex::new(source) }
    }

    pub fn spill(self: &Arc<Self>, spill: &Arc<Spill>) {
        let size = self.size();
        let backlog = spill.backlog.try_update(Relaxed, Relaxed, |backlog| {
            (backlog == 0 || backlog + size <= MAX_BACKLOG).then_some(backlog + size)
        });
        if backlog.is_err() {
            return self.move_to(spill);
        }
        let (buffer, own) = (Arc::downgrade(self), spill.clone());
        spill.chores.add(move || {
            buffer.upgrade().inspect(|buffer| buffer.move_to(&own));
            own.backlog.fetch_sub(size, Relaxed);
        });
    }

    /// One that no longer needs `source`. It is in memory only if it cannot be spilled.
    pub fn copy_of(source: &dyn Source, store: &Store) -> io::Result<Self> {
        let bytes: Arc<dyn Source> = match copy(source, &store.spill) {
            Ok(extent) => Arc::new(extent),
            Err(error) => {
                warn_unspilled(&error);
                Arc::new(read_whole(source)?)
            }
        };
        Ok(Self::new(bytes))
    }

    fn move_to(&self, spill: &Arc<Spill>) {
        match copy(self, spill) {
            Ok(extent) => {
                let memory = std::mem::replace(&mut *self.bytes.lock(), Arc::new(extent));
                drop(memory);
            }
            Err(error) => warn_unspilled(&error),
        }
    }
}

fn warn_unspilled(error: &io::Error) {
    tracing::warn!(%error, "a buffer cannot be spilled, so it stays in memory");
}

fn copy(source: &dyn Source, spill: &Arc<Spill>) -> io::Result<Extent> {
    let size = source.size();
    let (extent, mut step) = (spill.allocate(size)?, vec![0; size.min(STEP_BYTES) as usize]);
    for offset in (0..size).step_by(STEP_BYTES as usize) {
        let step = &mut step[..(size - offset).min(STEP_BYTES) as usize];
        source.read_exact_at(offset, step)?;
        extent.write_at(offset, step)?;
    }
    Ok(extent)
}

impl Source for Buffer {
    fn size(&self) -> u64 {
        self.bytes.lock().size()
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let bytes = self.bytes.lock().clone();
        bytes.read_exact_at(offset, buffer)
    }

    fn identity(&self) -> Option<&[u8]> {
        self.identity.as_deref()
    }
}
