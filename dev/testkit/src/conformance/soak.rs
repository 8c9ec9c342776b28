//! Laps of flight, replacement, budget changes, edits and device loss, for as long as is asked.

use std::time::{Duration, Instant};

use texpool::{Cache, Detail, Format, Handle, LoadOptions};

use super::{MIB, Rig, Trial};
use crate::{Fixture, Folder, Picture, process, txd_of};

const BUDGET: u64 = 8 * MIB;
const CACHE_LIMIT: u64 = 4 * MIB;
const WALLS: u32 = 24;
const FRAMES_A_LEG: u32 = 24;
const LEAST_LAPS: u32 = 4;

/// What is watched, and by how much its most in the last quarter of the laps may pass that in the second.
/// Allocators and drivers take memory and addresses in large steps.
const GAUGES: [(&str, u64); 6] = [
    ("resident memory", 24 * MIB),
    ("address space", 192 * MIB),
    ("threads", 12),
    ("open files", 12),
    ("cache", CACHE_LIMIT / 2),
    ("spill file", 0),
];

struct Course<R: Rig> {
    trial: Trial<R>,
    walls: Vec<(Handle, Fixture)>,
    poster: Handle,
    frame_time: Duration,
}

/// It runs for `TEXPOOL_SOAK_SECONDS` at 60 frames a second, or else for four laps at full speed.
pub fn a_long_run_levels_off<R: Rig>() {
    let seconds = std::env::var("TEXPOOL_SOAK_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let cache_folder = Folder::new();
    let cache = Cache::at(cache_folder.path()).with_limit(CACHE_LIMIT);
    let trial = Trial::<R>::with_config(BUDGET, |config| {
        (config.cache, config.watch_files) = (Some(cache.clone()), true);
    });
    let walls = (0..WALLS).map(wall).map(|fixture| (trial.load(&fixture), fixture)).collect();
    let poster = trial.pool.load(trial.folder.write("poster.png", &poster(0).png())).unwrap();
    let frame_time = Duration::from_millis(if seconds > 0 { 16 } else { 1 });
    let (mut course, started) = (Course { trial, walls, poster, frame_time }, Instant::now());

    let mut readings = Vec::new();
    for lap in (1..).take_while(|&lap| lap <= LEAST_LAPS || started.elapsed().as_secs() < seconds) {
        course.lap(lap);
        readings.push([
            process::memory_bytes(),
            process::address_space_bytes(),
            process::thread_count(),
            process::file_count(),
            cache.info().unwrap().bytes,
            course.trial.pool.stats().spilled_bytes,
        ]);
    }
    let most = |gauge: usize, quarter: usize| {
        let laps = &readings[readings.len() * quarter / 4..readings.len() * (quarter + 1) / 4];
        laps.iter().map(|reading| reading[gauge]).max().unwrap()
    };
    let quarters = [0, 1, 2, 3, 4, 5].map(|gauge| [0, 1, 2, 3].map(|quarter| most(gauge, quarter)));
    println!("The most in each quarter of {} laps:", readings.len());
    GAUGES.iter().zip(quarters).for_each(|((name, _), figures)| println!("{name}: {figures:?}"));
    for ((name, slack), [_, early, _, late]) in GAUGES.into_iter().zip(quarters) {
        assert!(late <= early + slack, "{name} grew from {early} to {late}");
    }
}

fn wall(seed: u32) -> Fixture {
    Fixture::new(seed, 512, 512, [Format::Bc1, Format::Bc3, Format::Rgba8][seed as usize % 3])
}

fn poster(lap: u32) -> Picture {
    let mut picture = Picture::waves(256, 256, lap);
    picture.rgba[..3].copy_from_slice(&lap.to_le_bytes()[..3]);
    picture
}

impl<R: Rig> Course<R> {
    /// Each lap has texels that no other had, so that whatever keeps old ones grows.
    fn lap(&mut self, lap: u32) {
        let [covered, edited] = [lap % WALLS, (lap + 1) % WALLS].map(|index| index as usize);
        let (skin, owner) = (wall(2 * lap * WALLS).levels(1), self.trial.pool.new_owner());
        let script = self.trial.pool.owned_by(owner);
        let pack = script.open_from("skin", txd_of(&[("skin", skin)]), LoadOptions::default()).unwrap();
        script.replace(self.walls[covered].0, script.textures(pack)[0]).unwrap();
        self.fly();

        self.trial.pool.set_budget(BUDGET / u64::from(2 + lap % 3));
        self.walls[edited].1 = wall((2 * lap + 1) * WALLS + edited as u32);
        self.trial.folder.edit(&format!("{edited}.dds"), &self.walls[edited].1.dds());
        self.trial.folder.write("poster.png", &poster(lap).png());
        self.fly();

        self.trial.new_device(R::QUIRKS).unwrap();
        self.trial.pool.set_budget(BUDGET);
        self.fly();

        let ((under, original), (wall, saved)) = (self.walls[covered], self.walls[edited]);
        self.wait_for(&[
            (self.poster, poster(lap)),
            (wall, saved.picture(0, 0)),
            (under, skin.picture(0, 0)),
        ]);
        self.trial.pool.release_owner(owner);
        self.trial.assert_settles_on(&[(under, original), (wall, saved)]);
        self.trial.run_until(&[], |trial| trial.pool.stats().spilled_bytes == 0);
        self.trial.events.clear();
    }

    /// Passes each wall, which is sharpest when it is nearest.
    fn fly(&mut self) {
        for frame in 0..FRAMES_A_LEG {
            let ahead = self.walls.iter().cycle().skip((frame * WALLS / FRAMES_A_LEG) as usize);
            let seen =
                (0..9).zip(ahead).map(|(distance, &(handle, _))| (handle, Detail::Level(distance / 3)));
            self.trial.frame(&seen.chain([(self.poster, Detail::Full)]).collect::<Vec<_>>());
            std::thread::sleep(self.frame_time);
        }
    }

    /// An edit is noticed in real time, so the pool can be quiet before it shows.
    fn wait_for(&mut self, pictures: &[(Handle, Picture)]) {
        let selections: Vec<_> = pictures.iter().map(|&(handle, _)| (handle, Detail::Full)).collect();
        for (handle, picture) in pictures {
            self.trial.run_until(&selections, |trial| {
                trial.settle(&selections);
                trial.read(*handle, 0, 0).is_near(picture, 1)
            });
        }
    }
}
