//! Shows pictures in the window.

use anyhow::{Context, Result};
use wgpu::util::TextureBlitter;
use wgpu::{CurrentSurfaceTexture, Device, Queue, TextureView};

use crate::fly::window::Surface;

pub struct Screen {
    window: Surface,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    is_configured: bool,
    blitter: TextureBlitter,
}

impl Screen {
    pub fn new(
        window: Surface,
        surface: wgpu::Surface<'static>,
        adapter: &wgpu::Adapter,
        device: &Device,
    ) -> Result<Self> {
        let mut config =
            surface.get_default_config(adapter, 1, 1).context("the GPU cannot show this window")?;
        let formats = surface.get_capabilities(adapter).formats;
        config.format = formats
            .into_iter()
            .find(wgpu::TextureFormat::is_srgb)
            .context("the window has no sRGB format")?;
        config.present_mode = wgpu::PresentMode::AutoVsync;
        Ok(Self {
            window,
            surface,
            blitter: TextureBlitter::new(device, config.format),
            config,
            is_configured: false,
        })
    }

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
