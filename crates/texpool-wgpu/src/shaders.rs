//! The source and the resources that the crate gives to shaders.

use wgpu::{BindGroup, BindGroupLayout, BindingResource, BindingType, Device, ShaderStages};

/// `functions` for a bind group's number, with a footprint function of their own, as a shader may have both sets.
pub fn source(functions: &str, name: &str, group: u32) -> String {
    [include_str!("footprint.wgsl"), functions]
        .concat()
        .replace("FOOTPRINT", &format!("texpool_{name}_footprint"))
        .replace("GROUP", &group.to_string())
}

pub fn layout(device: &Device, visibility: ShaderStages, types: &[BindingType]) -> BindGroupLayout {
    let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
    let entries: Vec<_> = (0..).zip(types).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: Some("texpool"),
        entries: &entries,
    })
}

pub fn bind<const N: usize>(
    device: &Device,
    layout: &BindGroupLayout,
    resources: [BindingResource; N],
) -> BindGroup {
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: Some("texpool"), layout, entries: &entries })
}

/// One level, outside the pool's budget.
pub fn flat_texture(
    device: &Device,
    [width, height]: [u32; 2],
    format: wgpu::TextureFormat,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureView {
    let descriptor = wgpu::TextureDescriptor {
        label: Some("texpool"),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        mip_level_count: 1,
        sample_count: 1,
        view_formats: &[],
    };
    device.create_texture(&descriptor).create_view(&Default::default())
}
