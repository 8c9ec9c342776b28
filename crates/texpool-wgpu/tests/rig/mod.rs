//! A real wgpu device, read back by sampling: that is what a host sees, and it works on GL too.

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
        let backends = Backends::from_bits_truncate(BACKENDS);
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))
            .expect("an adapter: scripts/test installs one");
        let mut descriptor = Wgpu::device_descriptor(&adapter, 64 << 20);
        if !HAS_FEATURES {
            descriptor.required_features = wgpu::Features::empty();
        }
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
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
        let target = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
        });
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
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });

        let mut encoder = device.create_command_encoder(&Default::default());
        let attachment = wgpu::RenderPassColorAttachment {
            view: &target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..Default::default()
        });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);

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
        self.queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let rgba = buffer
            .get_mapped_range(..)
            .chunks(pitch as usize)
            .map(|row| &row[..width as usize * 4])
            .collect::<Vec<_>>()
            .concat();
        Picture { width, height, rgba }
    }
}
