//! Draws the city with wgpu.

mod pipeline;
mod screen;

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;
use texpool::{Handle, Pool, Update};
use texpool_wgpu::{Fades, Feedback, Wgpu};
use wgpu::{BindGroup, BufferUsages, Device, TextureFormat, TextureUsages, TextureView};

use super::face::Face;
use super::flight::wait_for_selected;
use super::panel::Overlay;
use super::window::Surface;
use super::{HEIGHT, Renderer, WIDTH};
use crate::device;
use crate::output::note;
use pipeline::{COLOUR, DEPTH, FADES_GROUP, FEEDBACK_GROUP, Instance, PICTURE_GROUP};
use screen::Screen;

/// More than all the blocks within reach have.
const MAX_FACES: u64 = 8192;

pub struct Gpu {
    device: Device,
    queue: wgpu::Queue,
    window: Option<Surface>,
    screen: Option<Screen>,
    pipeline: wgpu::RenderPipeline,
    sampler: wgpu::Sampler,
    colour: TextureView,
    depth: TextureView,
    instances: wgpu::Buffer,
    /// One transparent texel, for faces that have only paint.
    blank: TextureView,
    groups: HashMap<Option<Handle>, BindGroup>,
    feedback: Feedback,
    fades: Fades,
    faded_at: Instant,
}

impl Gpu {
    pub fn new(window: Option<Surface>, budget: u64, wants_feedback: bool) -> Result<(Self, Wgpu)> {
        Self::with(window, budget, if wants_feedback { Feedback::new } else { Feedback::hints_only })
    }

    fn with(
        window: Option<Surface>,
        budget: u64,
        feedback: impl FnOnce(&Device, &wgpu::Queue) -> Feedback,
    ) -> Result<(Self, Wgpu)> {
        let (adapter, surface) = device::find_adapter(window.as_ref())?;
        let mut descriptor = Wgpu::device_descriptor(&adapter, budget);
        descriptor.required_features |= adapter.features() & Feedback::FEATURES;
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        let screen = window
            .clone()
            .zip(surface)
            .map(|(window, surface)| Screen::new(window, surface, &adapter, &device))
            .transpose()?;
        note(format_args!(
            "Drawing with wgpu on {} ({}).",
            adapter.get_info().name,
            adapter.get_info().backend
        ));
        let backend = Wgpu::new(&device, &queue);
        let sampled = TextureUsages::TEXTURE_BINDING;
        let (feedback, fades) = (feedback(&device, &queue), Fades::new(&device, &queue));
        let renderer = Self {
            pipeline: pipeline::new(&device, &feedback, &fades),
            sampler: device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                mipmap_filter: wgpu::MipmapFilterMode::Linear,
                ..Default::default()
            }),
            colour: texture(
                &device,
                WIDTH,
                HEIGHT,
                COLOUR,
                TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC | sampled,
            ),
            depth: texture(&device, WIDTH, HEIGHT, DEPTH, TextureUsages::RENDER_ATTACHMENT),
            instances: device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: MAX_FACES * size_of::<Instance>() as u64,
                usage: BufferUsages::VERTEX | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
            blank: texture(&device, 1, 1, COLOUR, sampled),
            groups: HashMap::new(),
            feedback,
            fades,
            faded_at: Instant::now(),
            device,
            queue,
            window,
            screen,
        };
        Ok((renderer, backend))
    }

    fn forget(&mut self, changed: impl Iterator<Item = Handle>) {
        changed.for_each(|handle| _ = self.groups.remove(&Some(handle)));
    }

    /// The pool tells of a lost device.
    fn wait(&self) -> Result<()> {
        match texpool_wgpu::poll(&self.device, wgpu::PollType::wait_indefinitely()) {
            Ok(()) | Err(texpool::Error::DeviceLost) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn bind_group(&self, view: &TextureView) -> BindGroup {
        // A wall shows the first layer of a cube or an array. GL has no such view.
        let is_gl = self.device.adapter_info().backend == wgpu::Backend::Gl;
        let view = if is_gl && view.texture().depth_or_array_layers() > 1 { &self.blank } else { view };
        let flat = view.texture().create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(wgpu::TextureViewDimension::D2),
            array_layer_count: Some(1),
            ..Default::default()
        });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(PICTURE_GROUP),
            entries: &[
                wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(&flat) },
                wgpu::BindGroupEntry { binding: 1, resource: wgpu::BindingResource::Sampler(&self.sampler) },
            ],
        })
    }
}

impl Renderer for Gpu {
    type Backend = Wgpu;
    const NAME: &str = "wgpu";

    fn draw(&mut self, pool: &Pool<Wgpu>, faces: &[Face]) -> Result<()> {
        let instances: Vec<_> = faces.iter().map(Instance::new).collect();
        self.queue.write_buffer(&self.instances, 0, bytemuck::cast_slice(&instances));

        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.colour,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &self.depth,
                depth_ops: Some(wgpu::Operations {
                    load: wgpu::LoadOp::Clear(0.0),
                    store: wgpu::StoreOp::Discard,
                }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, self.instances.slice(..));
        pass.set_bind_group(FEEDBACK_GROUP, self.feedback.bind_group(), &[]);
        pass.set_bind_group(FADES_GROUP, self.fades.bind_group(), &[]);
        let mut first = 0;
        for run in faces.chunk_by(|a, b| a.texture.is_none() && b.texture.is_none()) {
            let view = run[0]
                .texture
                .map_or(&self.blank, |(handle, detail)| self.feedback.select(pool, handle, detail));
            if !self.groups.contains_key(&run[0].handle()) {
                self.groups.insert(run[0].handle(), self.bind_group(view));
            }
            pass.set_bind_group(PICTURE_GROUP, &self.groups[&run[0].handle()], &[]);
            pass.draw(0..4, first..first + run.len() as u32);
            first += run.len() as u32;
        }
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.wait()
    }

    fn has_feedback(&self) -> bool {
        self.feedback.is_active()
    }

    fn next_frame(&mut self, pool: &mut Pool<Wgpu>) -> Result<Update> {
        self.feedback.next_frame(pool)?;
        let update = pool.next_frame()?;
        self.forget(update.changed.iter().copied());
        self.fades.next_frame(
            pool,
            &update,
            std::mem::replace(&mut self.faded_at, Instant::now()).elapsed(),
        )?;
        Ok(update)
    }

    fn settle(&mut self, pool: &mut Pool<Wgpu>, faces: &[Face]) -> Result<()> {
        // A placeholder does not have its texture's proportions, so feedback takes a second look.
        for _ in 0..1 + usize::from(self.has_feedback()) {
            self.feedback.record_all_pixels();
            self.draw(pool, faces)?;
            self.feedback.wait(pool)?;
            wait_for_selected(pool)?;
            self.forget(pool.changed());
        }
        Ok(self.fades.finish(pool)?)
    }

    fn lose_device(&mut self) -> Result<()> {
        // A window takes one surface at a time.
        self.screen = None;
        self.device.destroy();
        self.wait()
    }

    fn new_device(&mut self, pool: &Pool<Wgpu>) -> Result<Wgpu> {
        let (renderer, backend) = Self::with(self.window.clone(), pool.config().budget, |device, queue| {
            self.feedback.replace_device(device, queue);
            std::mem::replace(&mut self.feedback, Feedback::hints_only(device, queue))
        })?;
        *self = renderer;
        Ok(backend)
    }

    fn present(&mut self, overlay: &Overlay) -> Result<()> {
        if let Some(screen) = &mut self.screen {
            screen.show(&self.device, &self.queue, &self.colour, overlay);
        }
        Ok(())
    }

    fn pixels(&mut self) -> Result<Vec<u8>> {
        device::read_back(&self.device, &self.queue, self.colour.texture(), 0, 0)
    }
}

fn texture(
    device: &Device,
    width: u32,
    height: u32,
    format: TextureFormat,
    usage: TextureUsages,
) -> TextureView {
    let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
    let dimension = wgpu::TextureDimension::D2;
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension,
        format,
        usage,
        view_formats: &[],
    };
    device.create_texture(&descriptor).create_view(&Default::default())
}
