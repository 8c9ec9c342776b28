//! Shows pictures in the window.

use anyhow::{Context, Result};
use wgpu::util::TextureBlitter;
use wgpu::{CurrentSurfaceTexture, Device, Queue, TextureView};

use crate::fly::panel::Overlay;
use crate::fly::window::Surface;

pub struct Screen {
    window: Surface,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    is_configured: bool,
    blitter: TextureBlitter,
    painter: egui_wgpu::Renderer,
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
            painter: egui_wgpu::Renderer::new(device, config.format, Default::default()),
            config,
            is_configured: false,
        })
    }

    pub fn show(&mut self, device: &Device, queue: &Queue, picture: &TextureView, overlay: &Overlay) {
        overlay
            .textures
            .set
            .iter()
            .for_each(|(id, delta)| self.painter.update_texture(device, queue, *id, delta));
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
            let target = frame.texture.create_view(&Default::default());
            self.blitter.copy(device, &mut encoder, picture, &target);
            self.paint(device, queue, &mut encoder, &target, overlay);
            queue.submit([encoder.finish()]);
            frame.present();
        }
        overlay.textures.free.iter().for_each(|id| self.painter.free_texture(id));
    }

    fn paint(
        &mut self,
        device: &Device,
        queue: &Queue,
        encoder: &mut wgpu::CommandEncoder,
        view: &TextureView,
        overlay: &Overlay,
    ) {
        let size_in_pixels = [self.config.width, self.config.height];
        let screen =
            egui_wgpu::ScreenDescriptor { size_in_pixels, pixels_per_point: overlay.pixels_per_point };
        // It returns only the commands of paint callbacks, and the panel has none.
        self.painter.update_buffers(device, queue, encoder, &overlay.primitives, &screen);
        let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops,
            })],
            ..Default::default()
        });
        self.painter.render(&mut pass.forget_lifetime(), &overlay.primitives, &screen);
    }
}
