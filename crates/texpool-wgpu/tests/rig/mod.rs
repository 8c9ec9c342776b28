//! A real wgpu device, read back by sampling: that is what a host sees, and it works on GL too.

#[path = "../stage/gpu.rs"]
pub mod gpu;

use texpool::Kind;
use texpool_testkit::Picture;
use texpool_testkit::conformance::Rig;
use texpool_wgpu::Wgpu;
use wgpu::util::DeviceExt;
use wgpu::{Backends, TextureFormat, TextureView};

/// The platform's first choice of API.
pub const PRIMARY: u32 = Backends::PRIMARY.bits();

pub struct WgpuRig<const BACKENDS: u32, const HAS_FEATURES: bool> {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    /// By kind, and then linear or sRGB.
    pipelines: [[std::cell::OnceCell<wgpu::RenderPipeline>; 2]; 3],
}

impl<const BACKENDS: u32, const HAS_FEATURES: bool> Default for WgpuRig<BACKENDS, HAS_FEATURES> {
    fn default() -> Self {
        let (device, queue) = gpu::open(Backends::from_bits_truncate(BACKENDS), |descriptor, _| {
            if !HAS_FEATURES {
                descriptor.required_features = wgpu::Features::empty();
            }
        });
        Self { device, queue, pipelines: Default::default() }
    }
}

impl<const BACKENDS: u32, const HAS_FEATURES: bool> WgpuRig<BACKENDS, HAS_FEATURES> {
    fn pipeline(&self, kind: Kind, format: TextureFormat) -> &wgpu::RenderPipeline {
        let (index, texture, coordinates) = match kind {
            Kind::Cube => (0, "texture_cube", "direction(uv, request.layer)"),
            Kind::Array => (1, "texture_2d_array", "uv, u32(request.layer)"),
            _ => (2, "texture_2d", "uv"),
        };
        self.pipelines[index][usize::from(format.is_srgb())].get_or_init(|| {
            let source =
                include_str!("read.wgsl").replace("TEXTURE", texture).replace("COORDINATES", coordinates);
            let module = &self.device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source: wgpu::ShaderSource::Wgsl(source.into()),
            });
            self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: None,
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    targets: &[Some(format.into())],
                }),
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            })
        })
    }
}

impl<const BACKENDS: u32, const HAS_FEATURES: bool> Rig for WgpuRig<BACKENDS, HAS_FEATURES> {
    type Backend = Wgpu;

    fn backend(&self, _: u64) -> Wgpu {
        Wgpu::new(&self.device, &self.queue)
    }

    fn destroy_device(&self) {
        self.device.destroy();
        // This is when wgpu frees the device's memory, mapped or not.
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }

    fn levels(view: &TextureView) -> u32 {
        view.texture().mip_level_count()
    }

    fn read(&self, view: &TextureView, kind: Kind, level: u32, layer: u32) -> Picture {
        let (device, source) = (&self.device, view.texture());
        let (width, height) = ((source.width() >> level).max(1), (source.height() >> level).max(1));
        let format =
            if source.format().is_srgb() { TextureFormat::Rgba8UnormSrgb } else { TextureFormat::Rgba8Unorm };
        let target = gpu::target(device, [width, height], format);
        let contents = &[width, height, level, layer].map(|value| (value as f32).to_le_bytes()).concat();
        let request = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage: wgpu::BufferUsages::UNIFORM,
        });
        let (pipeline, sampler) = (self.pipeline(kind, format), device.create_sampler(&Default::default()));
        let resources = [
            wgpu::BindingResource::TextureView(view),
            wgpu::BindingResource::Sampler(&sampler),
            request.as_entire_binding(),
        ];
        let group = gpu::bind(device, &pipeline.get_bind_group_layout(0), resources);

        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[gpu::attachment(&target)],
            ..Default::default()
        });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        gpu::read_back(device, &self.queue, &target)
    }
}
