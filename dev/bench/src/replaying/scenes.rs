//! Worlds, and paths through them, that a real pool records as traces.

use std::f32::consts::{FRAC_PI_3, PI, TAU};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use texpool::{Config, Detail, Format, Handle, Heap, LoadOptions, Pool, Shape, Source};

pub const FRAME_RATE: u32 = 60;
const SCREEN_HEIGHT: f32 = 1440.0;
/// The tangent of half the view's width, at 16:9.
const HALF_WIDTH: f32 = 1.026;
/// In metres.
const SIGHT: f32 = 200.0;
const NEAREST: f32 = 3.0;
const WORLD_SIDE: f32 = 560.0;
/// Enough for about 500 textures to be in view.
const OBJECTS: usize = 5600;
const TEXTURES: usize = 4000;
const GALLERY_RADIUS: f32 = 60.0;
const GALLERY_WALLS: usize = 160;

#[derive(Clone, Copy, PartialEq)]
pub enum Course {
    /// A winding line, at so many metres a second.
    Flight(f32),
    /// On the spot, once in so many seconds.
    Turning(f32),
    /// Between six places, after a slow walk of so many seconds.
    Teleports(f32),
    /// Round a ring of large walls, once in so many seconds.
    Loop(f32),
    /// On foot, with quick looks to the sides and behind.
    Walk,
}

#[derive(Clone, Copy)]
pub struct Scene {
    pub name: &'static str,
    pub course: Course,
    pub seed: u64,
}

struct Object {
    place: [f32; 2],
    extent: f32,
    texture: usize,
}

pub struct World {
    scene: Scene,
    objects: Vec<Object>,
    handles: Vec<Handle>,
}

/// Texels that take no memory and no disk.
struct Blank(u64);

impl Source for Blank {
    fn size(&self) -> u64 {
        self.0
    }

    fn read_exact_at(&self, _: u64, buffer: &mut [u8]) -> io::Result<()> {
        buffer.fill(0);
        Ok(())
    }
}

pub fn pool(budget: u64) -> Result<Pool<Heap>> {
    let mut config = Config::with_budget(budget);
    config.cache = None;
    Ok(Pool::new(Heap::new(budget)?, config)?)
}

fn random_shape(random: &mut Rng) -> Shape {
    let side = [256, 256, 512, 512, 512, 1024, 1024, 1024, 1024, 2048][random.usize(..10)];
    let format = match random.u8(..20) {
        ..11 => Format::Bc1,
        11..17 => Format::Bc3,
        _ => Format::Rgba8,
    };
    Shape::flat(side, side >> u32::from(random.u8(..4) == 0), format)
}

impl World {
    pub fn load(scene: Scene, pool: &Pool<Heap>) -> Result<Self> {
        let random = &mut Rng::with_seed(scene.seed);
        let (objects, textures) = match scene.course {
            Course::Loop(_) => ((0..GALLERY_WALLS).map(wall).collect(), GALLERY_WALLS),
            _ => ((0..OBJECTS).map(|index| scattered(index, random)).collect(), TEXTURES),
        };
        let load = |shape: Shape| {
            pool.load_texels("", shape, Blank(shape.bytes()), LoadOptions::default().private())
        };
        let handles = (0..textures).map(|_| random_shape(random)).map(load).collect::<Result<_, _>>()?;
        Ok(Self { scene, objects, handles })
    }

    /// Where the camera is, and the angle that it faces.
    fn camera(&self, time: f32) -> ([f32; 2], f32) {
        let circling =
            |radius: f32, angle: f32| ([radius * angle.cos(), radius * angle.sin()], angle + PI / 2.0);
        let dice = |throw: u64| Rng::with_seed(self.scene.seed << 32 | throw);
        match self.scene.course {
            Course::Flight(speed) => {
                let along = speed * time;
                ([along, 120.0 * (along / 170.0).sin()], (120.0 / 170.0 * (along / 170.0).cos()).atan())
            }
            Course::Turning(period) => ([0.0; 2], TAU * time / period),
            Course::Teleports(stay) => {
                let mut place = dice(100_000 + dice((time / stay) as u64).u64(..6));
                let ([x, y, heading], walked) = ([(); 3].map(|()| place.f32()), 1.5 * (time % stay));
                let (sin, cos) = (heading * TAU).sin_cos();
                ([x * WORLD_SIDE + walked * cos, y * WORLD_SIDE + walked * sin], heading * TAU)
            }
            Course::Loop(period) => circling(GALLERY_RADIUS, TAU * time / period),
            Course::Walk => {
                let (place, ahead) = circling(90.0, 4.0 * time / 90.0);
                let look = |turn: f32| PI * (2.0 * dice(turn as u64).f32() - 1.0).powi(3);
                let (turn, swing) = (time / 1.5, (time % 1.5 / 0.3).min(1.0));
                (place, ahead + look(turn) * (1.0 - swing) + look(turn + 1.0) * swing)
            }
        }
    }

    /// The world repeats in both directions.
    pub fn in_view(&self, frame: u32) -> Vec<(Handle, Detail)> {
        let (eye, heading) = self.camera(frame as f32 / FRAME_RATE as f32);
        let (sin, cos) = heading.sin_cos();
        let sight = if matches!(self.scene.course, Course::Loop(_)) { GALLERY_RADIUS } else { SIGHT };
        let wrap = |way: f32| way - WORLD_SIDE * ((way / WORLD_SIDE + 64.5) as i32 - 64) as f32;
        let mut seen = Vec::new();
        for object in &self.objects {
            let (x, y) = (wrap(object.place[0] - eye[0]), wrap(object.place[1] - eye[1]));
            let (ahead, aside) = (x * cos + y * sin, y * cos - x * sin);
            if x * x + y * y < sight * sight && aside.abs() < ahead * HALF_WIDTH + object.extent / 2.0 {
                let detail =
                    Detail::from_bounds(object.extent, x.hypot(y).max(NEAREST), FRAC_PI_3, SCREEN_HEIGHT);
                seen.push((self.handles[object.texture], detail));
            }
        }
        seen
    }
}

fn scattered(index: usize, random: &mut Rng) -> Object {
    let place = [(); 2].map(|()| random.f32() * WORLD_SIDE);
    Object { place, extent: 2.0 * 8_f32.powf(random.f32()), texture: index % TEXTURES }
}

fn wall(index: usize) -> Object {
    let angle = TAU * index as f32 / GALLERY_WALLS as f32;
    let radius = GALLERY_RADIUS + if index.is_multiple_of(2) { 4.0 } else { -4.0 };
    Object { place: [radius * angle.cos(), radius * angle.sin()], extent: 4.5, texture: index }
}

/// In virtual time, and with no budget, since demand does not depend on what is resident.
pub fn record(scene: Scene, seconds: u32, path: &Path) -> Result<()> {
    let mut pool = pool(0)?;
    pool.set_allowance(texpool::Allowance { time: Duration::from_secs(3600), ..Default::default() });
    pool.record(path)?;
    let (world, start) = (World::load(scene, &pool)?, Instant::now());
    for frame in 0..seconds * FRAME_RATE {
        world.in_view(frame).into_iter().for_each(|(handle, detail)| pool.request(handle, detail));
        pool.next_frame_at(start + Duration::from_secs(frame.into()) / FRAME_RATE)?;
    }
    Ok(pool.stop_recording()?)
}
