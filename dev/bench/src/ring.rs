//! The least that loading cooked levels can be: `pread` into reused mapped buffers, and a copy from those.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use texpool::Shape;

use crate::loading::descriptor;
use crate::probe::Gpu;

const SLOT_BYTES: usize = 4 << 20;
const SLOTS: usize = 3;

pub struct Ring<'a> {
    gpu: &'a Gpu,
    slots: [(wgpu::Buffer, Option<wgpu::SubmissionIndex>); SLOTS],
    encoder: wgpu::CommandEncoder,
    used: usize,
}

impl<'a> Ring<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        let usage = wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC;
        let slot =
            wgpu::BufferDescriptor { label: None, size: SLOT_BYTES as u64, usage, mapped_at_creation: true };
        let slots = [(); SLOTS].map(|()| (gpu.device.create_buffer(&slot), None));
        Self { gpu, slots, encoder: gpu.device.create_command_encoder(&Default::default()), used: 0 }
    }

    /// The file holds the levels end to end.
    pub fn load(&mut self, file: &File, shape: &Shape, format: wgpu::TextureFormat) -> Result<wgpu::Texture> {
        let texture = self.gpu.device.create_texture(&descriptor((shape.width, shape.height), format));
        let (block, mut offset) = (shape.format.block_size().0, 0);
        for level in 0..shape.levels {
            let (row_bytes, mut row) = (shape.row_bytes(level), 0);
            let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
            while row < shape.rows(level) {
                if self.used + pitch > SLOT_BYTES {
                    self.submit()?;
                }
                let (buffer, rows) = (
                    &self.slots[0].0,
                    (shape.rows(level) - row).min(((SLOT_BYTES - self.used) / pitch) as u32),
                );
                let mut mapped = buffer.get_mapped_range_mut(self.used as u64..);
                #[expect(unsafe_code, reason = "wgpu lends mapped memory only for writing")]
                // SAFETY: wgpu has zeroed the mapping, and `mapped` keeps it alive and to ourselves.
                let bytes = unsafe { mapped.slice(..rows as usize * pitch).as_raw_ptr().as_mut() };
                let (step, length) =
                    if pitch == row_bytes { (bytes.len(), bytes.len()) } else { (pitch, row_bytes) };
                for part in bytes.chunks_mut(step) {
                    file.read_exact_at(&mut part[..length], offset)?;
                    offset += length as u64;
                }
                let layout = wgpu::TexelCopyBufferLayout {
                    offset: self.used as u64,
                    bytes_per_row: Some(pitch as u32),
                    rows_per_image: None,
                };
                let origin = wgpu::Origin3d { x: 0, y: row * block, z: 0 };
                self.encoder.copy_buffer_to_texture(
                    wgpu::TexelCopyBufferInfo { buffer, layout },
                    wgpu::TexelCopyTextureInfo { mip_level: level, origin, ..texture.as_image_copy() },
                    wgpu::Extent3d {
                        width: shape.level_size(level).0.max(block),
                        height: rows * block,
                        depth_or_array_layers: 1,
                    },
                );
                (row, self.used) = (row + rows, self.used + rows as usize * pitch);
            }
        }
        Ok(texture)
    }

    pub fn submit(&mut self) -> Result<()> {
        let (Gpu { device, queue }, (buffer, submission)) = (self.gpu, &mut self.slots[0]);
        let encoder =
            std::mem::replace(&mut self.encoder, device.create_command_encoder(&Default::default()));
        buffer.unmap();
        encoder.map_buffer_on_submit(buffer, wgpu::MapMode::Write, .., drop);
        (*submission, self.used) = (Some(queue.submit([encoder.finish()])), 0);
        self.slots.rotate_left(1);
        if let submission_index @ Some(_) = self.slots[0].1.take() {
            device.poll(wgpu::PollType::Wait { submission_index, timeout: None })?;
        }
        Ok(())
    }
}
