//! Feedback against bounds, in rooms with doorways and tiled floors.
//!
//! Bounds are at their best: each quad is clipped to the view, and asks by its nearest depth and the size of one
//! repeat. Pictures are held against the same view with every level resident. Texels are noise, so a missing level shows.

#[path = "../../../crates/texpool-wgpu/tests/stage/mod.rs"]
mod stage;

use std::f32::consts::{FRAC_PI_3, TAU};
use std::time::Instant;

use anyhow::{Result, bail};
use texpool::{Detail, Handle};
use texpool_wgpu::Feedback;

use crate::packs;
use crate::probe::{self, Figures, MIB, figures};
use crate::table::{Goal, Table};
use stage::{Lens, NEAR, Quad, Stage, gpu};

const SIZE: [u32; 2] = [1280, 720];
/// Rooms along each side of the building. Each has six textures of 1024 x 1024.
const ROOMS: usize = 7;
/// In metres, as are all lengths.
const ROOM: f32 = 8.0;
const CEILING: f32 = 3.0;
const DOOR: [f32; 2] = [2.0, 2.2];
const EYE: f32 = 1.7;
/// What one repeat of a texture covers.
const WALL_TILE: f32 = 4.0;
const FLOOR_TILE: f32 = 2.0;
/// At 60 frames a second this is 4.5 m/s, through two doorways.
const WALK_FRAMES: usize = 210;
const STRIDE: f32 = 0.075;
const VIEWS: usize = 8;

pub fn run(table: &mut Table) -> Result<()> {
    for (work, variant, goal) in [
        ("Feedback, settled: resident", "trilinear", Goal::Within(0.5)),
        ("- 8x anisotropic", "anisotropic", Goal::Within(0.5)),
        ("- without an early depth test", "late-depth", Goal::None),
    ] {
        let found = probe::run(&["feedback", variant])?;
        table.add(work, found["feedback"], Some(("bounds", found["bounds"])), "MiB", goal);
        table.add(
            "- - worst view against every level",
            psnr(found["feedback_error"]),
            None,
            "dB",
            Goal::AtLeast(45.0),
        );
        table.add("- - the same for bounds", psnr(found["bounds_error"]), None, "dB", Goal::None);
    }
    let found = probe::run(&["feedback", "walk"])?;
    let [ours, theirs] = ["feedback", "bounds"].map(|name| found[name]);
    // Feedback learns of a surface only once it shows, so here the pictures are not the same and there is no target.
    table.add(
        "Feedback, running through rooms: mean resident",
        ours,
        Some(("bounds", theirs)),
        "MiB",
        Goal::None,
    );
    table.add("- all frames against every level", psnr(found["feedback_error"]), None, "dB", Goal::None);
    table.add("- the same for bounds", psnr(found["bounds_error"]), None, "dB", Goal::None);
    Ok(())
}

/// JSON has no infinity, so probes give the mean squared error, as a share of the most that it can be.
fn psnr(error: f64) -> f64 {
    -10.0 * error.log10()
}

fn error(psnr: f64) -> f64 {
    10_f64.powf(-psnr / 10.0)
}

pub fn probe(arguments: &[&str]) -> Result<Figures> {
    let (anisotropy, features) = match arguments {
        ["trilinear" | "walk"] => (1, Feedback::FEATURES),
        ["anisotropic"] => (8, Feedback::FEATURES),
        ["late-depth"] => (1, wgpu::Features::empty()),
        _ => bail!("there is no variant {arguments:?}"),
    };
    let device = gpu::open(wgpu::Backends::PRIMARY, |descriptor, _| descriptor.required_features |= features);
    let lens = Lens { size: SIZE, focal_length: focal_length(), anisotropy };
    let start = |demand| Visit::new(&device, lens, demand);
    let mut whole = start(Demand::Everything)?;
    let (mut bytes, mut errors) = ([0.0; 2], [0.0_f64; 2]);
    if arguments == ["walk"] {
        for (side, demand) in [Demand::Feedback, Demand::Bounds].into_iter().enumerate() {
            (bytes[side], errors[side]) = walk(start(demand)?, &mut whole);
        }
    } else {
        for view in 0..VIEWS {
            let mut random = fastrand::Rng::with_seed(view as u64);
            let [x, z] =
                [(); 2].map(|()| (random.usize(1..ROOMS - 1) as f32 + 0.15 + 0.7 * random.f32()) * ROOM);
            let camera = Camera { x, z, yaw: view as f32 / VIEWS as f32 * TAU };
            let expected = whole.settle(camera);
            for (side, demand) in [Demand::Feedback, Demand::Bounds].into_iter().enumerate() {
                // A pool of its own, so that it holds nothing from the view before.
                let mut visit = start(demand)?;
                errors[side] = errors[side].max(error(visit.settle(camera).psnr(&expected)));
                bytes[side] += visit.resident() / VIEWS as f64;
            }
        }
    }
    Ok(figures([
        ("feedback", bytes[0]),
        ("bounds", bytes[1]),
        ("feedback_error", errors[0]),
        ("bounds_error", errors[1]),
    ]))
}

/// The mean of resident MiB, and the mean error of every seventh frame. Neither side waits or fades.
fn walk(mut visit: Visit, whole: &mut Visit) -> (f64, f64) {
    let camera = |frame: usize| {
        let along = frame as f32 * STRIDE;
        Camera {
            x: 3.5 * ROOM + 0.5 * (along / 3.0).sin(),
            z: 1.3 * ROOM + along,
            yaw: 0.6 * (along / 4.0).sin(),
        }
    };
    visit.stage.fades.duration = Default::default();
    visit.settle(camera(0));
    let (mut bytes, mut pictures) = (0.0, Vec::new());
    for frame in 0..WALK_FRAMES {
        let (started, quads) = (Instant::now(), visit.quads(camera(frame)));
        let picture = visit.stage.frame(&quads);
        pictures.extend((frame % 7 == 6).then_some((frame, picture)));
        bytes += visit.resident() / WALK_FRAMES as f64;
        probe::pace(started);
    }
    let errors = pictures.iter().map(|(frame, picture)| error(picture.psnr(&whole.settle(camera(*frame)))));
    (bytes, errors.sum::<f64>() / pictures.len() as f64)
}

#[derive(Clone, Copy, PartialEq)]
enum Demand {
    Feedback,
    Bounds,
    Everything,
}

#[derive(Clone, Copy)]
struct Camera {
    x: f32,
    z: f32,
    yaw: f32,
}

struct Visit {
    stage: Stage,
    demand: Demand,
    /// In the world, where y is down from the ceiling, each with the length of one repeat.
    building: Vec<(Quad, f32)>,
}

impl Visit {
    fn new(device: &(wgpu::Device, wgpu::Queue), lens: Lens, demand: Demand) -> Result<Self> {
        let stage = Stage::new(
            device,
            lens,
            if demand == Demand::Feedback { Feedback::new } else { Feedback::hints_only },
        );
        let mut building = Vec::new();
        for (index, file) in packs::files("mods")?.iter().take(ROOMS * ROOMS).enumerate() {
            building.extend(room(index % ROOMS, index / ROOMS, &stage.pool.textures(stage.pool.open(file)?)));
        }
        Ok(Self { stage, demand, building })
    }

    fn resident(&self) -> f64 {
        self.stage.pool.stats().resident_bytes as f64 / MIB
    }

    fn settle(&mut self, camera: Camera) -> texpool_testkit::Picture {
        self.stage.settle(&self.quads(camera))
    }

    /// Those that are in view and face the camera.
    fn quads(&self, camera: Camera) -> Vec<Quad> {
        let (sin, cos) = camera.yaw.sin_cos();
        let turn = |[x, y, z]: [f32; 3]| [x * cos - z * sin, y, x * sin + z * cos];
        let seen = |&(quad, tile): &(Quad, f32)| {
            let origin = turn(step(quad.origin, [camera.x, CEILING - EYE, camera.z], -1.0));
            let quad = Quad { origin, across: turn(quad.across), down: turn(quad.down), ..quad };
            let bounds = Detail::from_bounds(tile, nearest_depth(&quad)?, FRAC_PI_3, SIZE[1] as f32);
            Some(Quad { hint: if self.demand == Demand::Everything { Detail::Full } else { bounds }, ..quad })
        };
        self.building.iter().filter_map(seen).collect()
    }
}

fn focal_length() -> f32 {
    SIZE[1] as f32 / 2.0 / (FRAC_PI_3 / 2.0).tan()
}

fn step(from: [f32; 3], along: [f32; 3], times: f32) -> [f32; 3] {
    std::array::from_fn(|axis| from[axis] + along[axis] * times)
}

fn dot(first: [f32; 3], second: [f32; 3]) -> f32 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

/// A floor, a ceiling and four walls, with a doorway in each wall that has a room behind it.
fn room(column: usize, row: usize, textures: &[Handle]) -> Vec<(Quad, f32)> {
    let quad = |texture, origin, across: [f32; 3], down: [f32; 3], tile: f32| {
        let repeats = [across, down].map(|edge| dot(edge, edge).sqrt() / tile);
        (Quad { origin, across, down, repeats, texture, hint: Detail::Full }, tile)
    };
    let (x, z, east, north) = (column as f32 * ROOM, row as f32 * ROOM, [ROOM, 0.0, 0.0], [0.0, 0.0, ROOM]);
    let mut quads = vec![
        quad(textures[4], [x, CEILING, z], north, east, FLOOR_TILE),
        quad(textures[5], [x, 0.0, z], east, north, WALL_TILE),
    ];
    let walls = [
        ([x, 0.0, z + ROOM], [1.0, 0.0, 0.0], row + 1 < ROOMS),
        ([x + ROOM, 0.0, z + ROOM], [0.0, 0.0, -1.0], column + 1 < ROOMS),
        ([x + ROOM, 0.0, z], [-1.0, 0.0, 0.0], row > 0),
        ([x, 0.0, z], [0.0, 0.0, 1.0], column > 0),
    ];
    let side = (ROOM - DOOR[0]) / 2.0;
    for (&texture, (corner, along, has_door)) in textures.iter().zip(walls) {
        let middle = if has_door { CEILING - DOOR[1] } else { CEILING };
        for (start, width, height) in
            [(0.0, side, CEILING), (side, DOOR[0], middle), (ROOM - side, side, CEILING)]
        {
            let across = along.map(|part| part * width);
            quads.push(quad(texture, step(corner, along, start), across, [0.0, height, 0.0], WALL_TILE));
        }
    }
    quads
}

/// Of the part of a quad that is in view, or `None` if there is none or it faces away.
fn nearest_depth(&Quad { origin, across, down, .. }: &Quad) -> Option<f32> {
    let away = [1, 2, 0].map(|a| across[a] * down[(a + 1) % 3] - across[(a + 1) % 3] * down[a]);
    if dot(away, origin) <= 0.0 {
        return None;
    }
    let [wide, high] = SIZE.map(|side| side as f32 / 2.0 / focal_length());
    let planes = [[1.0, 0.0, wide], [-1.0, 0.0, wide], [0.0, 1.0, high], [0.0, -1.0, high]];
    let mut outline = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)]
        .map(|(u, v)| step(step(origin, across, u), down, v))
        .to_vec();
    for plane in planes {
        let edges = (0..outline.len()).map(|index| (outline[index], outline[(index + 1) % outline.len()]));
        let kept = edges.flat_map(|(from, to)| {
            let [start, end] = [from, to].map(|corner| dot(plane, corner));
            let crossing =
                (start * end < 0.0).then(|| step(from, step(to, from, -1.0), start / (start - end)));
            (start >= 0.0).then_some(from).into_iter().chain(crossing)
        });
        outline = kept.collect();
    }
    outline.iter().map(|corner| corner[2].max(NEAR)).reduce(f32::min)
}
