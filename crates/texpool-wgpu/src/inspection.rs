//! What tools ask of the back end: small pictures of textures, and where the driver has put things.

use std::sync::Arc;
use std::task::Poll;

use texpool::{Error, Handle, Kind, Pool};
use wgpu::util::{TextureBlitter, TextureBlitterBuilder};
use wgpu::{Device, TextureFormat, TextureUsages};

use crate::readback::Readback;
use crate::{Wgpu, faults, shaders};

/// For linear and for sRGB textures, so that a thumbnail has the values that are stored.
const FORMATS: [TextureFormat; 2] = [TextureFormat::Rgba8Unorm, TextureFormat::Rgba8UnormSrgb];

impl Wgpu {
    /// The device's blocks of memory and all that is in them, the host's own resources too. Only Vulkan and
    /// Direct3D 12 tell. This visits every allocation.
    pub fn allocator_report(&self) -> Option<wgpu::AllocatorReport> {
        self.device.generate_allocator_report()
    }
}

/// Draws small pictures of what is resident. It follows a pool from one device to the next.
#[derive(Default)]
pub struct Thumbnailer {
    /// With the identity of the back end that they were made for.
    blitters: Option<(Arc<dyn Send + Sync>, [TextureBlitter; 2])>,
}

/// A picture that is on its way back from the device.
pub struct Thumbnail {
    device: Device,
    size: [u32; 2],
    readback: Option<Readback>,
}

impl Thumbnailer {
    /// Begins a picture of a texture's first layer, of this width and height. It does not count as use.
    ///
    /// It fails for a cube or an array on GL, which cannot view one layer of them.
    pub fn start(&mut self, pool: &Pool<Wgpu>, handle: Handle, size: [u32; 2]) -> Result<Thumbnail, Error> {
        let Wgpu { device, queue, is_gl, submissions, .. } = pool.backend();
        if *is_gl && handle.kind() != Kind::Flat {
            return Err(Error::System("GL cannot view one layer of a texture".into()));
        } else if size.iter().any(|side| !(1..=device.limits().max_texture_dimension_2d).contains(side)) {
            return Err(Error::System(format!("a thumbnail cannot be {}x{}", size[0], size[1])));
        }
        faults::check_alive(device)?;
        self.blitters.take_if(|(known, _)| !Arc::ptr_eq(known, &submissions.identity()));
        let readback = faults::allocate(device, || {
            let blitter = |format| {
                TextureBlitterBuilder::new(device, format).sample_type(wgpu::FilterMode::Linear).build()
            };
            let (_, blitters) =
                self.blitters.get_or_insert_with(|| (submissions.identity(), FORMATS.map(blitter)));
            let source = pool.view(handle).texture();
            let first_layer = source.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(wgpu::TextureViewDimension::D2),
                array_layer_count: Some(1),
                ..Default::default()
            });
            let choice = usize::from(source.format().is_srgb());
            let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
            let target = shaders::flat_texture(device, size, FORMATS[choice], usage);
            let mut encoder = device.create_command_encoder(&Default::default());
            blitters[choice].copy(device, &mut encoder, &first_layer, &target);

            let (target, bytes) = (target.texture(), u64::from(pitch(size)) * u64::from(size[1]));
            let buffer = Readback::buffer(device, bytes);
            let layout =
                wgpu::TexelCopyBufferLayout { bytes_per_row: Some(pitch(size)), ..Default::default() };
            let copy = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
            encoder.copy_texture_to_buffer(target.as_image_copy(), copy, target.size());
            Readback::submit(queue, encoder, buffer, bytes)
        })?;
        Ok(Thumbnail { device: device.clone(), size, readback: Some(readback) })
    }
}

fn pitch([width, _]: [u32; 2]) -> u32 {
    (width * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}

impl Thumbnail {
    /// Gives its RGBA texels once they have arrived, and [`Error::Stale`] after that. It never waits.
    pub fn poll(&mut self) -> Poll<Result<Vec<u8>, Error>> {
        if !self.readback.as_ref().ok_or(Error::Stale)?.has_arrived(&self.device, false)? {
            return Poll::Pending;
        }
        let unpad = |bytes: &[u8]| {
            let rows = bytes.chunks(pitch(self.size) as usize);
            rows.flat_map(|row| &row[..self.size[0] as usize * 4]).copied().collect()
        };
        Poll::Ready(Ok(self.readback.take().ok_or(Error::Stale)?.read(&self.device, unpad)?.0))
    }
}
