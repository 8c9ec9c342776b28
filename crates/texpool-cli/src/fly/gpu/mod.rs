//! Draws the city with wgpu.

mod screen;

use std::collections::HashMap;

use anyhow::Result;
use texpool::{Handle, Pool};
use texpool_wgpu::Wgpu;
use wgpu::{BindGroup, BufferUsages, Device, TextureFormat, TextureUsages, TextureView};

use super::camera::focal_length;
use super::face::{Face, HAZE, HAZE_RANGE, NEAR};
use super::window::Surface;
use super::{HEIGHT, Renderer, WIDTH};
use crate::device;
use crate::output::note;
use screen::Screen;

const COLOUR: TextureFormat = TextureFormat::Rgba8UnormSrgb;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;
/// More than all the blocks within reach have.
const MAX_FACES: u64 = 8192;

type Instance = [[f32; 3]; 6];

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
}

impl Gpu {
    pub fn new(window: Option<Surface>, budget: u64) -> Result<(Self, Wgpu)> {
        let (adapter, surface) = device::find_adapter(window.as_ref())?;
        let (device, queue) =
            pollster::block_on(adapter.request_device(&Wgpu::device_descriptor(&adapter, budget)))?;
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
        let renderer = Self {
            pipeline: pipeline(&device),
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
            device,
            queue,
            window,
            screen,
        };
        Ok((renderer, backend))
    }

    fn bind_group(&self, view: &TextureView) -> BindGroup {
        // A wall shows the first layer of a cube or an array.
        let flat = view.texture().create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(wgpu::TextureViewDimension::D2),
            array_layer_count: Some(1),
            ..Default::default()
        });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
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
        let instance = |face: &Face| {
            [face.origin, face.across, face.down, face.paint, face.light, face.up]
                .map(|vector| vector.to_array())
        };
        let instances: Vec<Instance> = faces.iter().map(instance).collect();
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
        let handle = |face: &Face| face.texture.map(|(handle, _)| handle);
        let mut first = 0;
        for run in faces.chunk_by(|a, b| a.texture.is_none() && b.texture.is_none()) {
            let view = run[0].texture.map_or(&self.blank, |(handle, detail)| pool.select(handle, detail));
            if !self.groups.contains_key(&handle(&run[0])) {
                self.groups.insert(handle(&run[0]), self.bind_group(view));
            }
            pass.set_bind_group(0, &self.groups[&handle(&run[0])], &[]);
            pass.draw(0..4, first..first + run.len() as u32);
            first += run.len() as u32;
        }
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    fn forget(&mut self, handle: Handle) {
        self.groups.remove(&Some(handle));
    }

    fn lose_device(&mut self) -> Result<()> {
        // A window takes one surface at a time.
        self.screen = None;
        self.device.destroy();
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    fn new_device(&mut self, pool: &Pool<Wgpu>) -> Result<Wgpu> {
        let (renderer, backend) = Self::new(self.window.clone(), pool.config().budget)?;
        *self = renderer;
        Ok(backend)
    }

    fn present(&mut self) -> Result<()> {
        if let Some(screen) = &mut self.screen {
            screen.show(&self.device, &self.queue, &self.colour);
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

fn pipeline(device: &Device) -> wgpu::RenderPipeline {
    let [right, up] = [2.0 / WIDTH as f32, -2.0 / HEIGHT as f32].map(|scale| scale * focal_length());
    let [horizon, zenith] =
        HAZE.map(|colour| format!("vec3f({:?}, {:?}, {:?})", colour.x, colour.y, colour.z));
    let [start, end] = HAZE_RANGE;
    let source = format!(
        "const PROJECTION = vec2f({right:?}, {up:?});
        const NEAR = {NEAR:?};
        const HORIZON = {horizon};
        const ZENITH = {zenith};
        const HAZE_RANGE = vec2f({start:?}, {end:?});
        {}",
        include_str!("city.wgsl")
    );
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: Some("city"),
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    let instances = wgpu::VertexBufferLayout {
        array_stride: size_of::<Instance>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x3, 3 => Float32x3, 4 => Float32x3, 5 => Float32x3],
    };
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("city"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: Some("corner"),
            compilation_options: Default::default(),
            buffers: &[instances],
        },
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..Default::default()
        },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some("shade"),
            compilation_options: Default::default(),
            targets: &[Some(COLOUR.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}
