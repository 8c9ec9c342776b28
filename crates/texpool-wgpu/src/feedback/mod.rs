//! Demand from what fragment shaders really sample.

mod sightings;
mod table;

use texpool::{Catalog, Detail, Error, Handle, Pool};
use wgpu::{BindGroup, BindGroupLayout, Device, Features, Queue, TextureView};

use crate::{Wgpu, faults, shaders};
use sightings::Sightings;
use table::Table;

/// Asks a pool for the finest mip that shaders sample of each texture, which takes in tiling, grazing
/// angles, anisotropy and occlusion.
///
/// Put [`wgsl`](Self::wgsl) before your shader, and call this beside each sample:
///
/// ```wgsl
/// texpool_record(handle_index, position, uv, textureDimensions(picture), max_anisotropy);
/// ```
///
/// ```no_run
/// # use texpool::{Detail, Handle, Pool};
/// # use texpool_wgpu::{Feedback, Wgpu};
/// # fn frame(pool: &mut Pool<Wgpu>, feedback: &mut Feedback, pass: &mut wgpu::RenderPass, brick: Handle)
/// # -> Result<(), texpool::Error> {
/// pass.set_bind_group(1, feedback.bind_group(), &[]);
/// let view = feedback.select(pool, brick, Detail::Pixels(300.0)); // the detail is for devices without feedback
/// // Draw with the view, and submit.
/// feedback.next_frame(pool)?;
/// pool.next_frame()?;
/// # Ok(()) }
/// ```
pub struct Feedback {
    device: Device,
    queue: Queue,
    source: Source,
    is_hints_only: bool,
    sightings: Sightings,
}

enum Source {
    Shaders(Table),
    /// With an empty bind group, so that a host has one way to draw.
    Hints(BindGroupLayout, BindGroup),
}

impl Feedback {
    /// What [`early_depth_test`](Self::early_depth_test) needs. Ask for those that the adapter has.
    pub const FEATURES: Features = Features::SHADER_EARLY_DEPTH_TEST;

    /// Where fragment shaders cannot write storage, this acts as [`hints_only`](Self::hints_only) does.
    pub fn new(device: &Device, queue: &Queue) -> Self {
        let mut feedback = Self { is_hints_only: false, ..Self::hints_only(device, queue) };
        if let Ok(table) = Table::new(device) {
            feedback.source = Source::Shaders(table);
        }
        feedback
    }

    /// One that passes each hint on to the pool, and whose shader functions do nothing.
    pub fn hints_only(device: &Device, queue: &Queue) -> Self {
        let layout = shaders::layout(device, wgpu::ShaderStages::FRAGMENT, &[]);
        let group = shaders::bind(device, &layout, []);
        let source = Source::Hints(layout, group);
        Self {
            device: device.clone(),
            queue: queue.clone(),
            source,
            is_hints_only: true,
            sightings: Sightings::new(),
        }
    }

    /// Moves to a new device, and goes on asking for what was seen on the old one. Make pipelines afterwards.
    pub fn replace_device(&mut self, device: &Device, queue: &Queue) {
        let make = if self.is_hints_only { Self::hints_only } else { Self::new };
        self.sightings = std::mem::replace(self, make(device, queue)).sightings;
        self.record_all_pixels();
    }

    /// Whether demand comes from shaders, and not from hints.
    pub fn is_active(&self) -> bool {
        matches!(self.source, Source::Shaders(_))
    }

    /// These functions for fragment shaders, with their bindings in `group`:
    ///
    /// ```wgsl
    /// fn texpool_record(index: u32, position: vec4f, uv: vec2f, size: vec2u, anisotropy: f32)
    /// fn texpool_record_gradients(index: u32, position: vec4f, across: vec2f, down: vec2f, size: vec2u, anisotropy: f32)
    /// ```
    ///
    /// `index` is [`Handle::index`], `position` the built-in, `size` the bound view's `textureDimensions` and
    /// `anisotropy` the sampler's clamp. The second takes `dpdx(uv)` and `dpdy(uv)`, so it may be called in a branch.
    pub fn wgsl(&self, group: u32) -> String {
        match self.source {
            Source::Shaders(_) => shaders::source(include_str!("record.wgsl"), "feedback", group),
            Source::Hints(..) => include_str!("ignore.wgsl").into(),
        }
    }

    /// An attribute to put before `@fragment`, or nothing if the device lacks [`FEATURES`](Self::FEATURES).
    ///
    /// A shader that writes storage runs before the depth test unless it has this, so hidden surfaces record
    /// too. With it, depth is written even where the shader discards.
    pub fn early_depth_test(&self) -> &'static str {
        if self.is_active() && self.device.features().contains(Self::FEATURES) {
            "@early_depth_test(force)"
        } else {
            ""
        }
    }

    /// For the pipeline's layout.
    pub fn layout(&self) -> &BindGroupLayout {
        match &self.source {
            Source::Shaders(Table { layout, .. }) | Source::Hints(layout, _) => layout,
        }
    }

    /// Take it anew in each frame, as it changes when the table behind it grows.
    pub fn bind_group(&self) -> &BindGroup {
        match &self.source {
            Source::Shaders(Table { group, .. }) | Source::Hints(_, group) => group,
        }
    }

    /// Like [`Pool::select`], with the detail that shaders have lately recorded. A texture that is hidden,
    /// or not reported yet, gets its smallest mips. `hint` counts only where feedback is not active.
    pub fn select<'a>(&mut self, pool: &'a Pool<Wgpu>, handle: Handle, hint: Detail) -> &'a TextureView {
        if self.is_active() && pool.is_loaded(handle) {
            return pool.select(handle, self.sightings.draw(handle));
        } else if self.is_active() {
            self.sightings.draw_stale(handle);
        }
        pool.select(handle, hint)
    }

    /// Ends a frame: sends its records on their way back, and asks for what has arrived. It never waits.
    ///
    /// Call it after submitting the frame, and before [`Pool::next_frame`]. On a lost device it does nothing.
    pub fn next_frame(&mut self, catalog: &Catalog) -> Result<(), Error> {
        self.end_frame(catalog, false)
    }

    /// Has every pixel of the coming frame record, not one in 16. Use it at a camera cut and for captures.
    pub fn record_all_pixels(&mut self) {
        self.sightings.round.has_all_pixels = true;
        if let Source::Shaders(table) = &self.source {
            table.begin(&self.queue, self.sightings.round);
        }
    }

    /// Like [`next_frame`](Self::next_frame), but blocks until this frame's records have been asked for, so
    /// that [`Pool::wait_for_selected`] waits for them.
    pub fn wait(&mut self, catalog: &Catalog) -> Result<(), Error> {
        self.end_frame(catalog, true)
    }

    fn end_frame(&mut self, catalog: &Catalog, block: bool) -> Result<(), Error> {
        let Self { device, queue, source: Source::Shaders(table), sightings, .. } = self else {
            return Ok(());
        };
        faults::unless_lost(device, || {
            if block || table.can_send() {
                let (round, drawn) = sightings.end_round();
                table.send(device, queue, round, &drawn)?;
                table.begin(queue, sightings.round);
            }
            table.receive(device, block, |round, handle, span| {
                sightings.report(round, handle, span).inspect(|&detail| catalog.request(handle, detail));
            })
        })
    }
}
