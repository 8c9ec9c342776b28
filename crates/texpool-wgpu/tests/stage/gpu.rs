//! Devices, and pictures that are drawn on them.

use texpool_testkit::Picture;
use texpool_wgpu::Wgpu;
use wgpu::{Backends, Device, DeviceDescriptor, Queue, TextureFormat, TextureUsages, TextureView};

/// `adjust` is given a request that suits a pool, and the adapter's features.
pub fn open(
    backends: Backends,
    adjust: impl FnOnce(&mut DeviceDescriptor, wgpu::Features),
) -> (Device, Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))
        .expect("an adapter: scripts/test installs one");
    let mut descriptor = Wgpu::device_descriptor(&adapter, 64 << 20);
    adjust(&mut descriptor, adapter.features());
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}

pub fn target(device: &Device, [width, height]: [u32; 2], format: TextureFormat) -> TextureView {
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
        view_formats: &[],
    });
    texture.create_view(&Default::default())
}

pub fn attachment(view: &TextureView) -> Option<wgpu::RenderPassColorAttachment<'_>> {
    Some(wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    })
}

pub fn bind<const N: usize>(
    device: &Device,
    layout: &wgpu::BindGroupLayout,
    resources: [wgpu::BindingResource; N],
) -> wgpu::BindGroup {
    let entries =
        resources.into_iter().zip(0..).map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource });
    let entries = &entries.collect::<Vec<_>>();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
}

/// A target of four bytes a texel, once all that was submitted has been drawn.
pub fn read_back(device: &Device, queue: &Queue, target: &TextureView) -> Picture {
    let (target, mut encoder) = (target.texture(), device.create_command_encoder(&Default::default()));
    let (width, height) = (target.width(), target.height());
    let pitch = (width * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::from(pitch * height),
        usage,
        mapped_at_creation: false,
    });
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(pitch), ..Default::default() };
    encoder.copy_texture_to_buffer(
        target.as_image_copy(),
        wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
        target.size(),
    );
    encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., Result::unwrap);
    queue.submit([encoder.finish()]);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let rgba = buffer
        .get_mapped_range(..)
        .chunks(pitch as usize)
        .map(|row| &row[..width as usize * 4])
        .collect::<Vec<_>>()
        .concat();
    Picture { width, height, rgba }
}
