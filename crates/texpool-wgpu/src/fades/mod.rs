//! Fades new mip levels in.

mod clamps;

use std::time::Duration;

use texpool::{Error, Handle, Pool, Update};
use wgpu::{BindGroup, BindGroupLayout, Device, Extent3d, Queue, ShaderStages, Texture, TextureUsages};

use crate::{Wgpu, faults, runs, shaders};
use clamps::Clamps;

/// Every device takes a texture of this side, and its square is as many textures as a pool holds.
const ROW: usize = 2048;
const _: () = assert!(ROW * ROW >= texpool::MAX_TEXTURES);

/// A LOD clamp for each texture, which hides new mip levels as they arrive and then lets them in.
///
/// Put [`wgsl`](Self::wgsl) before your shader, sample as below, and call [`next_frame`](Self::next_frame)
/// after the pool's. After device loss, make a new one.
///
/// ```wgsl
/// let bias = texpool_fade_bias(texpool_lod_clamp(handle_index), uv, textureDimensions(picture), max_anisotropy);
/// let colour = textureSampleBias(picture, trilinear, uv, bias);
/// ```
pub struct Fades {
    /// How long new levels take to show in full, however many they are. Default: 250 ms.
    pub duration: Duration,
    device: Device,
    queue: Queue,
    layout: BindGroupLayout,
    /// A texture and not a buffer, so that shaders without storage can read it.
    table: Texture,
    group: BindGroup,
    /// What the table holds.
    steps: Vec<u8>,
    clamps: Clamps,
}

impl Fades {
    /// One in which nothing fades yet.
    pub fn new(device: &Device, queue: &Queue) -> Self {
        let table = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Uint,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        };
        let layout = shaders::layout(device, ShaderStages::VERTEX_FRAGMENT, &[table]);
        let (table, group) = new_table(device, &layout, 1);
        Self {
            duration: Duration::from_millis(250),
            device: device.clone(),
            queue: queue.clone(),
            layout,
            table,
            group,
            steps: vec![0; ROW],
            clamps: Clamps::default(),
        }
    }

    /// These functions, with their binding in `group`:
    ///
    /// ```wgsl
    /// fn texpool_lod_clamp(index: u32) -> f32
    /// fn texpool_fade_bias(lod_clamp: f32, uv: vec2f, size: vec2u, anisotropy: f32) -> f32
    /// ```
    ///
    /// The first gives [`lod_clamp`](Self::lod_clamp) for a [`Handle::index`], to a sixteenth of a level, in a
    /// vertex or fragment shader. The second gives the bias that holds a sample to it, and uses no binding.
    pub fn wgsl(&self, group: u32) -> String {
        shaders::source(include_str!("fade.wgsl"), "fade", group)
    }

    /// For the pipeline's layout.
    pub fn layout(&self) -> &BindGroupLayout {
        &self.layout
    }

    /// Take it anew in each frame, as it changes when the table behind it grows.
    pub fn bind_group(&self) -> &BindGroup {
        &self.group
    }

    /// The sharpest level of a texture's view that should show now. It is 0 unless the texture is fading.
    pub fn lod_clamp(&self, handle: Handle) -> f32 {
        self.clamps.get(handle)
    }

    /// How many textures are fading. A host that draws on demand goes on until there are none.
    pub fn fading(&self) -> usize {
        self.clamps.fading()
    }

    /// Moves fades on by `elapsed`, and begins those of the views that have gained levels.
    ///
    /// Call it with each `Update`, before you draw again. On a lost device it writes nothing.
    pub fn next_frame(&mut self, pool: &Pool<Wgpu>, update: &Update, elapsed: Duration) -> Result<(), Error> {
        if self.duration.is_zero() {
            self.show(pool, update.changed.iter().copied());
            return self.finish(pool);
        }
        self.clamps.advance(elapsed.div_duration_f32(self.duration));
        self.show(pool, update.changed.iter().copied());
        self.upload()
    }

    /// Shows all that is resident at once. Call it after a wait, whose levels would otherwise fade in.
    pub fn finish(&mut self, pool: &Pool<Wgpu>) -> Result<(), Error> {
        self.show(pool, pool.changed());
        self.clamps.advance(1.0);
        self.upload()
    }

    fn show(&mut self, pool: &Pool<Wgpu>, changed: impl Iterator<Item = Handle>) {
        for handle in changed {
            self.clamps.show(handle, pool.residency(handle).shape.map(|shape| shape.longer_side()));
        }
    }

    fn upload(&mut self) -> Result<(), Error> {
        let Self { device, queue, layout, table, group, steps, clamps, .. } = self;
        let moved = clamps.take_moved();
        let Some(&(last, _)) = moved.last() else { return Ok(()) };
        steps.resize(steps.len().max((last + 1).next_power_of_two()), 0);
        moved.iter().for_each(|&(index, value)| steps[index] = value);
        faults::unless_lost(device, || {
            if steps.len() / ROW > table.height() as usize {
                // Nothing need be copied: every clamp but those that have moved is 0.
                (*table, *group) = faults::allocate(device, || new_table(device, layout, steps.len() / ROW))?;
            }
            for rows in runs::covering(moved.iter().map(|(index, _)| index / ROW), 1) {
                let origin = wgpu::Origin3d { x: 0, y: rows.start as u32, z: 0 };
                queue.write_texture(
                    wgpu::TexelCopyTextureInfo { origin, ..table.as_image_copy() },
                    &steps[rows.start * ROW..rows.end * ROW],
                    wgpu::TexelCopyBufferLayout { bytes_per_row: Some(ROW as u32), ..Default::default() },
                    Extent3d { height: rows.len() as u32, ..table.size() },
                );
            }
            Ok(())
        })
    }
}

fn new_table(device: &Device, layout: &BindGroupLayout, rows: usize) -> (Texture, BindGroup) {
    let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
    let view = shaders::flat_texture(device, [ROW as u32, rows as u32], wgpu::TextureFormat::R8Uint, usage);
    (view.texture().clone(), shaders::bind(device, layout, [wgpu::BindingResource::TextureView(&view)]))
}
