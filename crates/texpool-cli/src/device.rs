//! Finds a wgpu adapter, and reads textures back from its device.

use std::sync::Arc;

use anyhow::{Context, Result};
use wgpu::{Adapter, Backends, Device, Queue, Surface};
use winit::window::Window;

/// With the window's surface, if there is a window. GL is loaded only if nothing better is there.
pub fn find_adapter(window: Option<&Arc<Window>>) -> Result<(Adapter, Option<Surface<'static>>)> {
    find_among(Backends::PRIMARY, window).or_else(|error| find_among(Backends::GL, window).map_err(|_| error))
}

fn find_among(
    backends: Backends,
    window: Option<&Arc<Window>>,
) -> Result<(Adapter, Option<Surface<'static>>)> {
    let mut descriptor =
        wgpu::InstanceDescriptor { backends, ..wgpu::InstanceDescriptor::new_without_display_handle() }
            .with_env();
    if let Some(window) = window {
        descriptor = descriptor.with_display_handle(Box::new(window.clone()));
    }
    let instance = wgpu::Instance::new(descriptor);
    let surface = window.map(|window| instance.create_surface(window.clone())).transpose()?;
    let wishes = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        compatible_surface: surface.as_ref(),
        ..Default::default()
    };
    Ok((
        pollster::block_on(instance.request_adapter(&wishes)).context("wgpu has no usable GPU driver")?,
        surface,
    ))
}

/// One layer of one level, as tightly packed rows of blocks.
pub fn read_back(
    device: &Device,
    queue: &Queue,
    texture: &wgpu::Texture,
    level: u32,
    layer: u32,
) -> Result<Vec<u8>> {
    /// A device may not allow a buffer as large as its largest level.
    const STRIP_BYTES: u32 = 16 << 20;
    let format = texture.format();
    let size = texture.size().mip_level_size(level, texture.dimension()).physical_size(format);
    let (across, down) = format.block_dimensions();
    let row_bytes =
        size.width / across * format.block_copy_size(None).context("this format cannot be read back")?;
    let (pitch, all_rows) =
        (row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT), size.height / down);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(row_bytes as usize * all_rows as usize)?;
    for first_row in (0..all_rows).step_by((STRIP_BYTES / pitch) as usize) {
        let rows = (all_rows - first_row).min(STRIP_BYTES / pitch);
        let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (pitch * rows).into(),
            usage,
            mapped_at_creation: false,
        });
        let origin = wgpu::Origin3d { x: 0, y: first_row * down, z: layer };
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            wgpu::TexelCopyTextureInfo { mip_level: level, origin, ..texture.as_image_copy() },
            wgpu::TexelCopyBufferInfo {
                buffer: &buffer,
                layout: wgpu::TexelCopyBufferLayout { bytes_per_row: Some(pitch), ..Default::default() },
            },
            wgpu::Extent3d { width: size.width, height: rows * down, depth_or_array_layers: 1 },
        );
        let (sender, mapped) = std::sync::mpsc::channel();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
        queue.submit([encoder.finish()]);
        texpool_wgpu::poll(device, wgpu::PollType::wait_indefinitely())?;
        mapped.recv()??;
        buffer
            .get_mapped_range(..)
            .chunks(pitch as usize)
            .for_each(|row| bytes.extend(&row[..row_bytes as usize]));
    }
    Ok(bytes)
}
