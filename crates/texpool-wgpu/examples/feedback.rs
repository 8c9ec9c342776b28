//! Sinks towards a tiled floor, whose shader says what detail it needs and fades that in:
//! `cargo run -p texpool-wgpu --example feedback -- brick.png`

use std::time::Duration;

use texpool::{Config, Detail, Pool};
use texpool_wgpu::{Fades, Feedback, Wgpu};
use wgpu::{BindingResource, BindingType, Device, FilterMode, RenderPipeline, TextureFormat};

const FRAME_TIME: Duration = Duration::from_millis(16);
const FORMAT: TextureFormat = TextureFormat::Rgba8UnormSrgb;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a texture file")?;
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let descriptor = Wgpu::device_descriptor(&adapter, 256 << 20);
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;

    let mut pool = Pool::new(Wgpu::new(&device, &queue), Config::with_budget(256 << 20))?;
    let (mut feedback, mut fades) = (Feedback::new(&device, &queue), Fades::new(&device, &queue));
    let (pipeline, (sampler, target)) = (pipeline(&device, &feedback, &fades), sampler_and_target(&device));
    let floor = pool.load(path)?;

    for frame in 0..120 {
        let centimetres = (600.0 * 0.96_f32.powi(frame)) as u32;
        let view = feedback.select(&pool, floor, Detail::Full); // the detail is for devices without feedback
        let material = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("floor"),
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[(0, BindingResource::TextureView(view)), (1, BindingResource::Sampler(&sampler))]
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        let (view, ops) = (&target, Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops,
            })],
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &material, &[]);
        pass.set_bind_group(1, feedback.bind_group(), &[]);
        pass.set_bind_group(2, fades.bind_group(), &[]);
        let first = 4 * floor.index() as u32;
        pass.draw(first..first + 4, centimetres..centimetres + 1);
        drop(pass);
        queue.submit([encoder.finish()]);

        feedback.next_frame(&pool)?; // asks for what earlier frames sampled
        let update = pool.next_frame()?;
        fades.next_frame(&pool, &update, FRAME_TIME)?;
        if let Some(shape) = pool.residency(floor).shape.filter(|_| update.changed.contains(&floor)) {
            let clamp = fades.lod_clamp(floor);
            println!(
                "{centimetres:3} cm up: {}x{} is resident, clamped to level {clamp:.1}",
                shape.width, shape.height
            );
        }
        std::thread::sleep(FRAME_TIME);
    }
    Ok(())
}

fn pipeline(device: &Device, feedback: &Feedback, fades: &Fades) -> RenderPipeline {
    let source = feedback.wgsl(1) + &fades.wgsl(2) + include_str!("feedback.wgsl");
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("floor"), source });
    let (sample_type, view_dimension, visibility) =
        (Default::default(), Default::default(), wgpu::ShaderStages::FRAGMENT);
    let entries = &[
        (0, BindingType::Texture { sample_type, view_dimension, multisampled: false }),
        (1, BindingType::Sampler(wgpu::SamplerBindingType::Filtering)),
    ]
    .map(|(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None });
    let material = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(&material), Some(feedback.layout()), Some(fades.layout())],
        ..Default::default()
    });
    let (entry_point, targets) = (None, &[Some(FORMAT.into())]);
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("floor"),
        layout: Some(&layout),
        vertex: wgpu::VertexState {
            module,
            entry_point,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..Default::default()
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point,
            compilation_options: Default::default(),
            targets,
        }),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn sampler_and_target(device: &Device) -> (wgpu::Sampler, wgpu::TextureView) {
    let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: wgpu::AddressMode::Repeat,
        address_mode_v: wgpu::AddressMode::Repeat,
        mag_filter: FilterMode::Linear,
        min_filter: FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        ..Default::default()
    });
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: Some("stands in for a window"),
        size: wgpu::Extent3d { width: 640, height: 320, depth_or_array_layers: 1 },
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        dimension: wgpu::TextureDimension::D2,
        mip_level_count: 1,
        sample_count: 1,
        view_formats: &[],
    });
    (sampler, target.create_view(&Default::default()))
}
