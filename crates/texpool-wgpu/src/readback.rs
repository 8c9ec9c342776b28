//! Brings bytes back from the device without waiting for them.

use std::sync::{Arc, OnceLock};

use texpool::Error;
use wgpu::{Buffer, BufferUsages, CommandEncoder, Device, PollType, Queue, SubmissionIndex};

use crate::faults;

pub struct Readback {
    buffer: Buffer,
    bytes: u64,
    submission: SubmissionIndex,
    is_mapped: Arc<OnceLock<bool>>,
}

impl Readback {
    pub fn buffer(device: &Device, size: u64) -> Buffer {
        let usage = BufferUsages::COPY_DST | BufferUsages::MAP_READ;
        let label = Some("texpool read-back");
        device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false })
    }

    /// Submits `encoder`, which fills the first `bytes` of `buffer`.
    pub fn submit(queue: &Queue, encoder: CommandEncoder, buffer: Buffer, bytes: u64) -> Self {
        let is_mapped = Arc::new(OnceLock::new());
        let sender = is_mapped.clone();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, ..bytes, move |result| {
            _ = sender.set(result.is_ok())
        });
        Self { submission: queue.submit([encoder.finish()]), buffer, bytes, is_mapped }
    }

    /// Whether the device has finished with it. With `block`, first waits for that.
    pub fn has_arrived(&self, device: &Device, block: bool) -> Result<bool, Error> {
        if self.is_mapped.get().is_none() {
            let wait = || PollType::Wait { submission_index: Some(self.submission.clone()), timeout: None };
            let poll = if block { wait() } else { PollType::Poll };
            faults::poll(device, poll)?;
            if block {
                faults::check_alive(device)?;
                // The callback may be running on another thread that polled.
                self.is_mapped.wait();
            }
        }
        Ok(self.is_mapped.get().is_some())
    }

    /// Reads what has arrived, and gives the buffer back for another use.
    pub fn read<T>(self, device: &Device, read: impl FnOnce(&[u8]) -> T) -> Result<(T, Buffer), Error> {
        // Loss frees mapped memory.
        faults::check_alive(device)?;
        if self.is_mapped.get() != Some(&true) {
            return Err(Error::System("a buffer cannot be read back".into()));
        }
        let value = read(&self.buffer.get_mapped_range(..self.bytes));
        self.buffer.unmap();
        Ok((value, self.buffer))
    }
}
