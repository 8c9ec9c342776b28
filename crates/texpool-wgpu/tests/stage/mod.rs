//! A small host with feedback and fades, which draws textured quads after a depth pass. The benchmarks use it too.

pub mod gpu;

use std::time::Duration;

use texpool::{Config, Detail, Handle, Pool};
use texpool_testkit::Picture;
use texpool_wgpu::{Fades, Feedback, Wgpu};
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, Device, Queue, RenderPipeline, TextureFormat, TextureView};

pub const NEAR: f32 = 0.05;
const COLOUR: TextureFormat = TextureFormat::Rgba8UnormSrgb;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;

/// In view space, where x runs right, y down and z away.
#[derive(Clone, Copy)]
pub struct Quad {
    pub origin: [f32; 3],
    pub across: [f32; 3],
    pub down: [f32; 3],
    pub repeats: [f32; 2],
    pub texture: Handle,
    pub hint: Detail,
}

#[derive(Clone, Copy)]
pub struct Lens {
    pub size: [u32; 2],
    /// In pixels.
    pub focal_length: f32,
    pub anisotropy: u16,
}

pub struct Stage {
    pub pool: Pool<Wgpu>,
    pub feedback: Feedback,
    pub fades: Fades,
    pub painter: Painter,
}

impl Stage {
    pub fn new(
        (device, queue): &(Device, Queue),
        lens: Lens,
        feedback: fn(&Device, &Queue) -> Feedback,
    ) -> Self {
        let mut config = Config::with_budget(1 << 30);
        config.warm_start = None;
        let pool = Pool::new(Wgpu::new(device, queue), config).unwrap();
        let (feedback, fades) = (feedback(device, queue), Fades::new(device, queue));
        Self { painter: Painter::new(device, queue, lens, &feedback, &fades), pool, feedback, fades }
    }

    /// A sixtieth of a second, whose drawing is finished when it ends.
    pub fn frame(&mut self, quads: &[Quad]) -> Picture {
        let picture = self.picture(quads);
        self.feedback.next_frame(&self.pool).unwrap();
        let update = self.pool.next_frame().unwrap();
        self.fades.next_frame(&self.pool, &update, Duration::from_secs(1) / 60).unwrap();
        picture
    }

    /// What a host does for a capture.
    pub fn settle(&mut self, quads: &[Quad]) -> Picture {
        for _ in 0..2 {
            self.feedback.record_all_pixels();
            self.draw(quads);
            self.feedback.wait(&self.pool).unwrap();
            self.pool.wait_for_selected().unwrap();
            self.fades.finish(&self.pool).unwrap();
        }
        self.frame(quads)
    }

    pub fn picture(&mut self, quads: &[Quad]) -> Picture {
        self.draw(quads);
        gpu::read_back(&self.painter.device, &self.painter.queue, &self.painter.colour)
    }

    fn draw(&mut self, quads: &[Quad]) {
        let Painter { device, queue, pipelines, layout, sampler, colour, depth } = &self.painter;
        let numbers = quads.iter().flat_map(|quad| {
            [&quad.origin[..], &quad.across, &quad.down, &quad.repeats, &[quad.texture.index() as f32]]
                .concat()
        });
        let instances = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: &numbers.flat_map(f32::to_le_bytes).collect::<Vec<_>>(),
            usage: wgpu::BufferUsages::VERTEX,
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[gpu::attachment(colour)],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: depth,
                depth_ops: Some(Default::default()),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_vertex_buffer(0, instances.slice(..));
        pass.set_bind_group(1, self.feedback.bind_group(), &[]);
        pass.set_bind_group(2, self.fades.bind_group(), &[]);
        let bind = |quad: &Quad| {
            let view = self.feedback.select(&self.pool, quad.texture, quad.hint);
            gpu::bind(device, layout, [BindingResource::TextureView(view), BindingResource::Sampler(sampler)])
        };
        let groups: Vec<_> = quads.iter().map(bind).collect();
        for pipeline in pipelines {
            pass.set_pipeline(pipeline);
            for (instance, group) in (0..).zip(&groups) {
                pass.set_bind_group(0, group, &[]);
                pass.draw(0..4, instance..instance + 1);
            }
        }
        drop(pass);
        queue.submit([encoder.finish()]);
    }
}

/// All that goes with a device.
pub struct Painter {
    device: Device,
    queue: Queue,
    /// For depth, and for colour.
    pipelines: [RenderPipeline; 2],
    layout: wgpu::BindGroupLayout,
    sampler: wgpu::Sampler,
    colour: TextureView,
    depth: TextureView,
}

impl Painter {
    pub fn new(device: &Device, queue: &Queue, lens: Lens, feedback: &Feedback, fades: &Fades) -> Self {
        let [right, down] = lens.size.map(|side| 2.0 * lens.focal_length / side as f32);
        let own = include_str!("stage.wgsl")
            .replace("PROJECTION", &format!("vec2f({right:?}, -{down:?})"))
            .replace("NEAR", &NEAR.to_string())
            .replace("ANISOTROPY", &lens.anisotropy.to_string())
            .replace("EARLY_DEPTH_TEST", feedback.early_depth_test());
        let source = wgpu::ShaderSource::Wgsl((feedback.wgsl(1) + &fades.wgsl(2) + &own).into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::FRAGMENT,
            ty,
            count: None,
        };
        let (sample_type, view_dimension) = Default::default();
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &[
                entry(0, wgpu::BindingType::Texture { sample_type, view_dimension, multisampled: false }),
                entry(1, wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering)),
            ],
        });
        let all_groups = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[&layout, feedback.layout(), fades.layout()].map(Some),
            ..Default::default()
        });
        let buffers = &[wgpu::VertexBufferLayout {
            array_stride: 48,
            step_mode: wgpu::VertexStepMode::Instance,
            attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x3, 3 => Float32x2, 4 => Float32],
        }];
        let targets = &[Some(COLOUR.into())];
        let pipeline = |entry_point| {
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: entry_point,
                layout: Some(&all_groups),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers,
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point,
                    compilation_options: Default::default(),
                    targets,
                }),
                primitive: wgpu::PrimitiveState {
                    topology: wgpu::PrimitiveTopology::TriangleStrip,
                    ..Default::default()
                },
                depth_stencil: Some(wgpu::DepthStencilState {
                    format: DEPTH,
                    depth_compare: Some(wgpu::CompareFunction::GreaterEqual),
                    depth_write_enabled: Some(true),
                    bias: Default::default(),
                    stencil: Default::default(),
                }),
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            })
        };
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            anisotropy_clamp: lens.anisotropy,
            min_filter: wgpu::FilterMode::Linear,
            mag_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        });
        let [colour, depth] = [COLOUR, DEPTH].map(|format| gpu::target(device, lens.size, format));
        let pipelines = [Some("depth_only"), Some("shade")].map(pipeline);
        Self { device: device.clone(), queue: queue.clone(), pipelines, layout, sampler, colour, depth }
    }
}
