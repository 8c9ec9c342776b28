//! The one pipeline that draws faces, and what it is given for each.

use texpool_wgpu::{Fades, Feedback};
use wgpu::{BindingType, Device, TextureFormat};

use crate::fly::camera::focal_length;
use crate::fly::face::{Face, HAZE, HAZE_RANGE, NEAR};
use crate::fly::{HEIGHT, WIDTH};

pub const COLOUR: TextureFormat = TextureFormat::Rgba8UnormSrgb;
pub const DEPTH: TextureFormat = TextureFormat::Depth32Float;
pub const PICTURE_GROUP: u32 = 0;
pub const FEEDBACK_GROUP: u32 = 1;
pub const FADES_GROUP: u32 = 2;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Instance {
    vectors: [[f32; 3]; 6],
    /// Of its texture's handle, or beyond every table.
    index: u32,
}

impl Instance {
    pub fn new(face: &Face) -> Self {
        Self {
            vectors: [face.origin, face.across, face.down, face.paint, face.light, face.up].map(Into::into),
            index: face.handle().map_or(u32::MAX, |handle| handle.index() as u32),
        }
    }
}

fn layout(device: &Device, feedback: &Feedback, fades: &Fades) -> wgpu::PipelineLayout {
    let texture = BindingType::Texture {
        sample_type: wgpu::TextureSampleType::Float { filterable: true },
        view_dimension: wgpu::TextureViewDimension::D2,
        multisampled: false,
    };
    let entries = &[(0, texture), (1, BindingType::Sampler(wgpu::SamplerBindingType::Filtering))].map(
        |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::FRAGMENT,
            ty,
            count: None,
        },
    );
    let picture = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let bind_group_layouts = &[&picture, feedback.layout(), fades.layout()].map(Some);
    device
        .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() })
}

pub fn new(device: &Device, feedback: &Feedback, fades: &Fades) -> wgpu::RenderPipeline {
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
        {}{}{}",
        feedback.wgsl(FEEDBACK_GROUP),
        fades.wgsl(FADES_GROUP),
        include_str!("city.wgsl").replace("EARLY_DEPTH_TEST", feedback.early_depth_test())
    );
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: Some("city"),
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    let instances = wgpu::VertexBufferLayout {
        array_stride: size_of::<Instance>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x3, 3 => Float32x3, 4 => Float32x3, 5 => Float32x3, 6 => Uint32],
    };
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("city"),
        layout: Some(&layout(device, feedback, fades)),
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
