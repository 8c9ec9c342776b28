//! The mapped buffers that uploads pass through.
//!
//! `Queue::write_texture` would allocate staging for each call, without bound, and lose the device
//! if that failed.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use texpool::Error;
use wgpu::{
    Buffer, BufferAsyncError, BufferUsages, BufferViewMut, CommandEncoder, Device, TexelCopyBufferInfo,
    TexelCopyBufferLayout,
};

use crate::faults;

const SLOT_BYTES: usize = 512 << 10;
pub const ROW_ALIGNMENT: usize = wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize;
/// What Direct3D 12 needs to copy without a detour. Other APIs need less.
const OFFSET_ALIGNMENT: usize = 512;

type MapResult = Arc<OnceLock<Result<(), BufferAsyncError>>>;

pub struct Ring {
    max_slots: usize,
    /// Mapped and empty.
    ready: Vec<Buffer>,
    /// Written since the last submission. Only the last has room, from `used` on.
    open: Vec<Buffer>,
    used: usize,
    /// The last open slot's memory. Asking wgpu for it costs more than a small level's copy.
    mapped: Option<BufferViewMut>,
    /// Submitted, oldest first, and mapped again once the device has read them.
    in_flight: VecDeque<(Buffer, MapResult)>,
}

impl Ring {
    pub fn new(bytes: u64) -> Self {
        let max_slots = (bytes as usize / SLOT_BYTES).max(1);
        Self {
            max_slots,
            ready: Vec::new(),
            open: Vec::new(),
            used: 0,
            mapped: None,
            in_flight: VecDeque::new(),
        }
    }

    fn slots(&self) -> usize {
        self.ready.len() + self.open.len() + self.in_flight.len()
    }

    pub fn bytes(&self) -> u64 {
        (self.slots() * SLOT_BYTES) as u64
    }

    /// Allocates every slot.
    pub fn fill(&mut self, device: &Device) -> Result<(), Error> {
        while self.slots() < self.max_slots {
            self.ready.push(new_slot(device)?);
        }
        Ok(())
    }

    /// Frees the slots that are not in use. They come back one by one as they are needed.
    pub fn release(&mut self) {
        self.in_flight.retain(|(_, result)| result.get().is_none());
        self.ready.clear();
    }

    /// Copies in as many rows as one slot has room for. Returns their place and their number, or
    /// `None` if every slot is full.
    pub fn stage(
        &mut self,
        device: &Device,
        bytes: &[u8],
        row_bytes: usize,
    ) -> Result<Option<(TexelCopyBufferInfo<'_>, u32)>, Error> {
        let pitch = row_bytes.next_multiple_of(ROW_ALIGNMENT);
        let wanted = bytes.len() / row_bytes;
        // A small level is not split: wgpu clears a level before a write that covers only part of it.
        let needed = if wanted * pitch <= SLOT_BYTES / 8 { wanted * pitch } else { pitch };
        if (self.open.is_empty() || self.used + needed > SLOT_BYTES) && !self.open_slot(device)? {
            return Ok(None);
        }
        let buffer = self.open.last().expect("a slot is open");
        let (offset, rows) = (self.used, wanted.min((SLOT_BYTES - self.used) / pitch));
        let end = offset + rows * pitch;
        let mut mapped =
            self.mapped.get_or_insert_with(|| buffer.get_mapped_range_mut(..)).slice(offset..end);
        if pitch == row_bytes {
            mapped.copy_from_slice(&bytes[..rows * pitch]);
        } else {
            for (row, texels) in bytes.chunks(row_bytes).take(rows).enumerate() {
                mapped.slice(row * pitch..row * pitch + row_bytes).copy_from_slice(texels);
            }
        }
        self.used = end.next_multiple_of(OFFSET_ALIGNMENT);
        let layout = TexelCopyBufferLayout {
            offset: offset as u64,
            bytes_per_row: Some(pitch as u32),
            rows_per_image: None,
        };
        Ok(Some((TexelCopyBufferInfo { buffer, layout }, rows as u32)))
    }

    fn open_slot(&mut self, device: &Device) -> Result<bool, Error> {
        while let Some((buffer, result)) = self.in_flight.pop_front_if(|(_, result)| result.get().is_some()) {
            if let Some(Err(_)) = result.get() {
                return Err(Error::DeviceLost);
            }
            self.ready.push(buffer);
        }
        if self.ready.is_empty() && self.slots() < self.max_slots {
            match new_slot(device) {
                Err(Error::OutOfMemory) if self.slots() > 0 => {}
                slot => self.ready.push(slot?),
            }
        }
        let Some(buffer) = self.ready.pop() else { return Ok(false) };
        self.open.push(buffer);
        (self.used, self.mapped) = (0, None);
        Ok(true)
    }

    /// Hands the written slots to the device, for the submission of `encoder`.
    pub fn close(&mut self, encoder: &CommandEncoder) {
        self.mapped = None;
        for buffer in self.open.drain(..) {
            buffer.unmap();
            let result = MapResult::default();
            let sender = result.clone();
            encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Write, .., move |result| {
                _ = sender.set(result)
            });
            self.in_flight.push_back((buffer, result));
        }
    }
}

fn new_slot(device: &Device) -> Result<Buffer, Error> {
    faults::allocate(device, || {
        device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("texpool staging"),
            size: SLOT_BYTES as u64,
            usage: BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
            mapped_at_creation: true,
        })
    })
    .and_then(|slot| faults::check_alive(device).map(|()| slot))
}
