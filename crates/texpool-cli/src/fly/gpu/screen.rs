//! Finds a wgpu device, and shows pictures in the window.

use anyhow::{Context, Result};
use texpool_wgpu::Wgpu;
use wgpu::util::TextureBlitter;
use wgpu::{Backends, CurrentSurfaceTexture, Device, Queue, TextureView};

use crate::failures::note;
use crate::fly::window::Surface;

pub struct Screen {
    window: Surface,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    is_configured: bool,
    blitter: TextureBlitter,
}

/// GL is loaded only if nothing better is there.
pub fn connect(window: Option<&Surface>, budget: u64) -> Result<(Device, Queue, Option<Screen>)> {
    connect_to(Backends::PRIMARY, window, budget)
        .or_else(|error| connect_to(Backends::GL, window, budget).map_err(|_| error))
}

fn connect_to(
    backends: Backends,
    window: Option<&Surface>,
    budget: u64,
) -> Result<(Device, Queue, Option<Screen>)> {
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
    let adapter =
        pollster::block_on(instance.request_adapter(&wishes)).context("wgpu has no usable GPU driver")?;
    let (device, queue) =
        pollster::block_on(adapter.request_device(&Wgpu::device_descriptor(&adapter, budget)))?;
    let mut screen = None;
    if let Some((window, surface)) = window.zip(surface) {
        let mut config =
            surface.get_default_config(&adapter, 1, 1).context("the GPU cannot show this window")?;
        let formats = surface.get_capabilities(&adapter).formats;
        config.format = formats
            .into_iter()
            .find(wgpu::TextureFormat::is_srgb)
            .context("the window has no sRGB format")?;
        config.present_mode = wgpu::PresentMode::AutoVsync;
        let blitter = TextureBlitter::new(&device, config.format);
        screen = Some(Screen { window: window.clone(), surface, config, is_configured: false, blitter });
    }
    let info = adapter.get_info();
    note(format_args!("Drawing with wgpu on {} ({}).", info.name, info.backend));
    Ok((device, queue, screen))
}

impl Screen {
    pub fn show(&mut self, device: &Device, queue: &Queue, picture: &TextureView) {
        let size = self.window.inner_size();
        let size = (size.width.max(1), size.height.max(1));
        if !self.is_configured || size != (self.config.width, self.config.height) {
            (self.config.width, self.config.height) = size;
            self.surface.configure(device, &self.config);
        }
        let current = self.surface.get_current_texture();
        self.is_configured =
            !matches!(current, CurrentSurfaceTexture::Outdated | CurrentSurfaceTexture::Lost);
        if let CurrentSurfaceTexture::Success(frame) | CurrentSurfaceTexture::Suboptimal(frame) = current {
            let mut encoder = device.create_command_encoder(&Default::default());
            self.blitter.copy(device, &mut encoder, picture, &frame.texture.create_view(&Default::default()));
            queue.submit([encoder.finish()]);
            frame.present();
        }
    }
}
