//! The wgpu back end of [`texpool`].
//!
//! ```no_run
//! # use texpool::{Config, Pool};
//! # use texpool_wgpu::Wgpu;
//! # async fn start(adapter: wgpu::Adapter) -> Result<(), Box<dyn std::error::Error>> {
//! let budget = 256 << 20;
//! let (device, queue) = adapter.request_device(&Wgpu::device_descriptor(&adapter, budget)).await?;
//! let pool = Pool::new(Wgpu::new(&device, &queue), Config::with_budget(budget))?;
//! # Ok(()) }
//! ```
//!
//! A view is a [`wgpu::TextureView`]. The texture behind a view that `next_frame` lists as changed
//! is destroyed as soon as the frames submitted before it are done, so bind groups that hold it
//! must be made again.
//!
//! When the device's lost callback has run, call [`Pool::device_lost`](texpool::Pool::device_lost), and
//! later [`replace_device`](texpool::Pool::replace_device) with a `Wgpu` on the new device.

mod fades;
mod faults;
mod feedback;
mod inspection;
mod readback;
mod ring;
mod runs;
mod shaders;
mod submissions;
mod texture;

use std::sync::Arc;
use std::time::Instant;

use texpool::{Backend, Band, Error, Fence, Format, Kind, Shape};
use wgpu::{CommandEncoder, Device, Features, Queue, TextureView};

pub use fades::Fades;
pub use faults::poll;
pub use feedback::Feedback;
pub use inspection::{Thumbnail, Thumbnailer};
use ring::Ring;
use submissions::Submissions;
pub use texture::format as texture_format;

/// Keeps a pool's textures on a wgpu device.
///
/// The driver owns the memory and wgpu cannot say what a texture takes, so sizes are estimated from
/// how drivers pad them. A texture whose format the device lacks is converted or decoded.
pub struct Wgpu {
    device: Device,
    queue: Queue,
    limits: texture::Limits,
    is_gl: bool,
    destroys: bool,
    ring: Ring,
    encoder: Option<CommandEncoder>,
    submissions: Submissions,
}

impl Wgpu {
    /// A back end on the host's device.
    pub fn new(device: &Device, queue: &Queue) -> Self {
        Self {
            device: device.clone(),
            queue: queue.clone(),
            limits: texture::Limits::new(device),
            is_gl: device.adapter_info().backend == wgpu::Backend::Gl,
            destroys: true,
            ring: Ring::new(0),
            encoder: None,
            submissions: Submissions::default(),
        }
    }

    /// Leaves an old texture alive for as long as a bind group holds it, outside the budget, where it would
    /// otherwise be destroyed. This is for hosts that cannot find every bind group that has a view.
    #[must_use]
    pub fn sparing_held_views(self) -> Self {
        Self { destroys: false, ..self }
    }

    /// A device request that suits a pool with this budget: every texture format that the adapter has, the
    /// adapter's own limits, and memory blocks small enough that the driver reserves little beyond
    /// the budget. Add the features that your renderer needs.
    pub fn device_descriptor(adapter: &wgpu::Adapter, budget: u64) -> wgpu::DeviceDescriptor<'static> {
        // A block goes back only when it is empty, but Vulkan may allow no more than 4,096 of them.
        let block = (budget / 32).clamp(4 << 20, 64 << 20);
        let formats = Features::TEXTURE_COMPRESSION_BC
            | Features::TEXTURE_COMPRESSION_ETC2
            | Features::TEXTURE_COMPRESSION_ASTC
            | Features::TEXTURE_FORMAT_16BIT_NORM
            | Features::FLOAT32_FILTERABLE;
        wgpu::DeviceDescriptor {
            required_features: adapter.features() & formats,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::Manual { suballocated_device_memory_block_size: block..block },
            ..Default::default()
        }
    }

    /// On GL, wgpu takes one layer for a flat texture and square layers in sixes for cubes, so those get a spare.
    fn stored(&self, shape: &Shape) -> Shape {
        let is_mistaken = shape.layers == 1 || shape.layers.is_multiple_of(6) && shape.width == shape.height;
        let has_spare = self.is_gl && shape.kind == Kind::Array && is_mistaken;
        Shape { layers: shape.layers + u32::from(has_spare), ..*shape }
    }
}

fn encoder<'a>(encoder: &'a mut Option<CommandEncoder>, device: &Device) -> &'a mut CommandEncoder {
    encoder.get_or_insert_with(|| {
        device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("texpool") })
    })
}

impl Backend for Wgpu {
    // A view is a large struct, and `select` is faster through a dense table of pointers.
    type Texture = Arc<TextureView>;
    type View<'a> = &'a TextureView;

    fn padded_bytes(&self, shape: &Shape) -> Option<u64> {
        self.limits.padded_bytes(&self.stored(shape))
    }

    fn can_copy(&self, _: Format) -> bool {
        // GL copies through a framebuffer, which silently fails for cubes and for formats that cannot be drawn to.
        !self.is_gl
    }

    fn offer_staging(&mut self, bytes: u64) -> Result<u64, Error> {
        // More gains nothing.
        self.ring = Ring::new(bytes / 3 * 2);
        self.ring.fill(&self.device)?;
        Ok(self.ring.bytes())
    }

    fn staging_bytes(&self) -> u64 {
        self.ring.bytes()
    }

    fn release_staging(&mut self) {
        self.ring.release();
    }

    fn reserved_bytes(&self) -> Option<u64> {
        self.device.generate_allocator_report().map(|report| report.total_reserved_bytes)
    }

    fn placeholder(&mut self, shape: &Shape, colour: [u8; 4]) -> Result<Self::Texture, Error> {
        let view = texture::create(&self.device, shape)?;
        let layout =
            wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(4), rows_per_image: Some(1) };
        let texture = view.texture();
        let texels = colour.repeat(shape.layers as usize);
        faults::queued(&self.device, || {
            self.queue.write_texture(texture.as_image_copy(), &texels, layout, texture.size())
        })?;
        Ok(Arc::new(view))
    }

    fn create(&mut self, shape: &Shape, _: Option<Instant>) -> Result<Option<Self::Texture>, Error> {
        Ok(Some(Arc::new(texture::create(&self.device, &self.stored(shape))?)))
    }

    fn write(&mut self, view: &Self::Texture, shape: &Shape, band: Band, bytes: &[u8]) -> Result<u32, Error> {
        if self.encoder.is_none() {
            // Loss frees the ring's memory.
            faults::check_alive(&self.device)?;
        }
        let row_bytes = shape.row_bytes(band.level);
        if self.is_gl && shape.format.is_compressed() && !row_bytes.is_multiple_of(ring::ROW_ALIGNMENT) {
            // GL silently drops compressed rows that are padded, as those in a buffer must be.
            let layout =
                wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes as u32), ..Default::default() };
            let (target, extent) = (texture::corner(view, shape, band), texture::extent(shape, band));
            faults::queued(&self.device, || self.queue.write_texture(target, bytes, layout, extent))?;
            return Ok(band.rows);
        }
        let Some((source, rows)) = self.ring.stage(&self.device, bytes, row_bytes)? else { return Ok(0) };
        let band = Band { rows, ..band };
        let (target, extent) = (texture::corner(view, shape, band), texture::extent(shape, band));
        encoder(&mut self.encoder, &self.device).copy_buffer_to_texture(source, target, extent);
        Ok(rows)
    }

    fn copy(&mut self, from: &Self::Texture, from_level: u32, to: &Self::Texture, shape: &Shape, band: Band) {
        let source = texture::corner(from, shape, Band { level: from_level, ..band });
        let (target, extent) = (texture::corner(to, shape, band), texture::extent(shape, band));
        encoder(&mut self.encoder, &self.device).copy_texture_to_texture(source, target, extent);
    }

    fn submit(&mut self) -> Result<Fence, Error> {
        if let Some(encoder) = &self.encoder {
            faults::check_alive(&self.device)?;
            self.ring.close(encoder);
        }
        faults::queued(&self.device, || {
            self.submissions.submit(&self.queue, self.encoder.take().map(CommandEncoder::finish))
        })
    }

    fn finished(&mut self, block: bool) -> Result<Fence, Error> {
        self.submissions.finished(&self.device, block)
    }

    fn destroy(&mut self, view: Self::Texture) {
        // Dropping is not enough: a host's stale bind group would keep the memory.
        if self.destroys {
            view.texture().destroy();
        }
    }

    fn abandon(&mut self) {
        (self.encoder, self.ring) = (None, Ring::new(0));
        self.submissions.abandon();
    }

    fn address(&self, view: &Self::Texture) -> usize {
        Arc::as_ptr(view).addr()
    }

    #[inline]
    fn view<'a>(&'a self, view: &'a Self::Texture) -> &'a TextureView {
        view
    }
}
