//! Runs the pool after each frame, and gives the renderer its views before the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bevy::pbr::MeshExtractionSystems;
use bevy::prelude::*;
use bevy::render::camera::DirtySpecializationSystems;
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bevy::render::{
    MainWorld, Render, RenderApp, RenderStartup, RenderSystems, erased_render_asset, render_asset,
};
use parking_lot::Mutex;
use texpool::{Allowance, Pool};
use texpool_wgpu::Wgpu;

use crate::figures::LastStats;
use crate::rebinding::{Changes, Rebinder};
use crate::{Texpool, TextureBudget, roles, views};

/// How often an image that is awaited is asked why, in case no more will come.
const FRAMES_BETWEEN_ASKING: u32 = 8;
/// A request takes this many frames to show in the pool's figures.
const QUIET_FRAMES: u32 = 3;
/// The allowance's time is for each of these in a frame, so that a slow app streams as much in a second.
const USUAL_FRAME: Duration = Duration::from_millis(16);
const MOST_STRETCH: f32 = 8.0;

#[derive(Resource)]
struct Driver {
    pool: Arc<Mutex<Pool<Wgpu>>>,
    update: texpool::Update,
    frame_ends: [Option<Instant>; 2],
    frames: u32,
    quiet_frames: u32,
    has_new_device: bool,
}

/// Code that the plugin cannot see may keep a bind group, and a destroyed texture in one would end the app.
pub fn backend(device: &RenderDevice, queue: &RenderQueue) -> Wgpu {
    Wgpu::new(device.wgpu_device(), queue).sparing_held_views()
}

pub fn plugin(app: &mut App) {
    let render = app.sub_app_mut(RenderApp);
    let mut extract = render.take_extract().expect("the renderer extracts");
    render.set_extract(move |main, render| {
        if !render.contains_resource::<Driver>() {
            let rebinder = Rebinder::new(main, render);
            let pool = main.resource::<Texpool>().pool.clone();
            render.insert_resource(rebinder);
            render.insert_resource(Driver {
                pool,
                update: default(),
                frame_ends: [None; 2],
                frames: 0,
                quiet_frames: 0,
                has_new_device: false,
            });
        }
        extract(main, render);
    });
    let exchange = exchange
        .in_set(DirtySpecializationSystems::CheckForChanges)
        .before(render_asset::AssetExtractionSystems)
        .before(erased_render_asset::AssetExtractionSystems)
        .before(MeshExtractionSystems);
    render
        .add_systems(RenderStartup, recover)
        .add_systems(ExtractSchedule, exchange)
        .add_systems(Render, next_frame.in_set(RenderSystems::Cleanup));
}

fn next_frame(mut driver: ResMut<Driver>) {
    let now = Instant::now();
    let [before, last] = driver.frame_ends;
    driver.frame_ends = [last, Some(now)];
    // The shorter of two, so that one hitch does not cause the next.
    let frame_time =
        before.zip(last).map_or(Duration::ZERO, |(before, last)| (last - before).min(now - last));
    let stretch = frame_time.div_duration_f32(USUAL_FRAME).clamp(1.0, MOST_STRETCH) as u32;
    let update = {
        let mut pool = driver.pool.lock();
        let allowance = pool.config().allowance;
        pool.set_allowance(Allowance { time: allowance.time.saturating_mul(stretch), ..allowance });
        let update = pool.next_frame();
        pool.set_allowance(allowance);
        update
    };
    driver.update = update.inspect_err(|error| error!("{error}")).unwrap_or_default();
}

/// Bevy starts its renderer again on each new device.
fn recover(
    mut driver: ResMut<Driver>,
    device: Res<RenderDevice>,
    queue: Res<RenderQueue>,
    mut has_run: Local<bool>,
) {
    if std::mem::replace(&mut has_run, true) {
        driver.has_new_device = true;
        _ = driver
            .pool
            .lock()
            .replace_device(backend(&device, &queue))
            .inspect_err(|error| error!("{error}"));
    }
}

fn exchange(render: &mut World) {
    render.resource_scope(|render, mut main: Mut<MainWorld>| {
        let mut changes = Changes::default();
        main.resource_scope(|main, mut texpool: Mut<Texpool>| {
            render.resource_scope(|render, mut driver: Mut<Driver>| {
                changes = driver.exchange(main, render, &mut texpool);
            });
        });
        render.resource_scope(|render, mut rebinder: Mut<Rebinder>| {
            rebinder.rebind(&mut main, render, &changes);
        });
    });
}

impl Driver {
    fn exchange(&mut self, main: &mut World, render: &mut World, texpool: &mut Texpool) -> Changes {
        let (mut pool, images) = (self.pool.lock(), &mut texpool.images);
        let (update, budget) = (std::mem::take(&mut self.update), main.resource::<TextureBudget>().0);
        texpool.intake.report(update.events);
        let has_new_budget = budget != pool.config().budget;
        if has_new_budget {
            pool.set_budget(budget);
        }
        images.due.extend(update.changed.iter().filter_map(|handle| images.by_handle.get(handle)).flatten());
        if std::mem::take(&mut self.has_new_device) {
            images.due.extend(images.entries.keys());
        }
        self.frames = self.frames.wrapping_add(1);
        let is_asking = self.frames.is_multiple_of(FRAMES_BETWEEN_ASKING);
        roles::assign(main, render, images, &mut pool, has_new_budget);

        let changes = views::publish(main, render, images, &pool, is_asking);

        let stats = pool.stats();
        let is_quiet = stats.streaming + stats.builds == 0
            && images.due.is_empty()
            && changes.images.is_empty()
            && !has_new_budget
            && stats.device_bytes() <= budget
            && !texpool.intake.is_busy();
        self.quiet_frames = if is_quiet { self.quiet_frames.saturating_add(1) } else { 0 };
        texpool.is_settled = self.quiet_frames >= QUIET_FRAMES;
        main.resource_mut::<LastStats>().0 = stats;
        changes
    }
}
