//! Device memory and working memory stay within their caps, and go back.

use std::fs::File;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use texpool::{Detail, Error, Format, Handle, Priority};

use super::{MIB, Rig, Trial};
use crate::{Fixture, Picture, txd};

/// The same cost on every device, whether or not it takes BC: 1.33 MiB each.
fn plain_textures(count: u32) -> Vec<Fixture> {
    (0..count).map(|seed| Fixture::new(seed, 512, 512, Format::Rgba8)).collect()
}

/// A dictionary and a PNG cost their texels once, not twice (mtasa-blue 4062).
pub fn nothing_stays_in_memory_but_the_texels<R: Rig>() {
    let mut trial = Trial::<R>::new(1024 * MIB);
    let write = |file: u32| {
        let raster = |index| Fixture::new(8 * file + index, 1024, 1024, Format::Bc3).raster("t", 9);
        let bytes = match file {
            0..4 => txd(&(0..8).map(raster).collect::<Vec<_>>()),
            _ => Picture::from_fn(2048, 2048, |x, y| [x as u8, y as u8, file as u8, 255]).png(),
        };
        trial.folder.write(&file.to_string(), &bytes)
    };
    let paths: Vec<_> = (0..6).map(write).collect();
    trial.assert_kept_once(|trial| {
        trial.all_of(&paths.iter().map(|path| trial.pool.open(path).unwrap()).collect::<Vec<_>>())
    });
}

/// 200 textures of 4 MiB are asked for at once, with 16 MB of working memory (gfx-rs/wgpu 828).
pub fn staging_is_bounded_however_much_is_asked<R: Rig>() {
    let cap = 16_000_000;
    let mut trial = Trial::<R>::with_config(1200 * MIB, |config| config.working_memory = cap);
    let fixture = Fixture::new(0, 1024, 1024, Format::Rgba8);
    let load = |first_blue: u8| {
        let start = [fixture.dds_header(), vec![first_blue, 0, 0, 255]].concat();
        let path = trial.folder.write(&first_blue.to_string(), &start);
        File::options().write(true).open(&path).unwrap().set_len(128 + fixture.shape.bytes()).unwrap();
        (trial.pool.load(path).unwrap(), Detail::Full)
    };
    let selections: Vec<_> = (0..200).map(load).collect();
    trial.run_until(&selections, |trial| {
        assert!(trial.pool.stats().working_bytes <= cap);
        selections.iter().all(|&(handle, _)| trial.resident(handle) == Some(0))
    });
    for index in [0, 77, 199] {
        assert_eq!(trial.read(selections[index].0, 0, 0).rgba[..8], [0, 0, index as u8, 255, 0, 0, 0, 0]);
    }
}

/// The device would take it all, but the pool does not ask it to (gfx-rs/wgpu 7460).
pub fn four_times_the_budget_gets_less_detail<R: Rig>() {
    let mut trial = Trial::<R>::new(8 * MIB);
    let fixtures = plain_textures(24);
    let selections = trial.load_all(&fixtures);
    trial.pool.set_priority(selections[17].0, Priority::High).unwrap();
    trial.settle(&selections);
    let stats = trial.pool.stats();
    assert!(stats.wanted_bytes > 31 * MIB && stats.resident_bytes > 7 * MIB, "{stats:?}");
    assert_eq!(stats.short_of_budget, 23);
    for (fixture, &(handle, _)) in fixtures.iter().zip(&selections) {
        assert!(trial.resident(handle) <= Some(2));
        trial.assert_shows(handle, fixture);
    }
    let largest = trial.pool.largest(2);
    assert_eq!((largest.len(), largest[0].0.name.as_str(), largest[0].1.resident), (2, "17", Some(0)));
}

/// A budget that cannot hold every tail holds less of each.
pub fn even_tails_yield_to_the_budget<R: Rig>() {
    let mut trial = Trial::<R>::new(400_000);
    let fixtures: Vec<_> = (0..40).map(|seed| Fixture::new(seed, 128, 128, Format::Rgba8)).collect();
    let selections = trial.load_all(&fixtures);
    trial.settle(&selections);
    assert_eq!(trial.pool.stats().short_of_budget, 40);
    assert!(selections.iter().any(|&(handle, _)| trial.resident(handle) > Some(1)));
    fixtures.iter().zip(&selections).for_each(|(fixture, &(handle, _))| trial.assert_shows(handle, fixture));
}

/// The budget is halved with the scene resident, and then restored (godot 95254).
pub fn a_halved_budget_settles_and_detail_returns<R: Rig>() {
    let mut trial = Trial::<R>::new(20 * MIB);
    let fixtures = plain_textures(12);
    let selections = trial.load_all(&fixtures);
    trial.settle(&selections);
    assert!(trial.device_bytes() > 15 * MIB);

    trial.pool.set_budget(10 * MIB);
    for _ in 0..16 {
        trial.frame(&selections);
        // It waits for the device, as presenting a frame would.
        trial.read(selections[0].0, 0, 0);
        std::thread::sleep(Duration::from_millis(16));
    }
    assert!(trial.device_bytes() <= 10 * MIB);
    trial.settle(&selections);
    let work = |trial: &Trial<R>| (trial.counts.created.load(Relaxed), trial.pool.stats().bytes_read);
    let settled = work(&trial);
    (0..300).for_each(|_| trial.frame(&selections));
    assert_eq!(work(&trial), settled, "it keeps loading and evicting");
    assert!(trial.device_bytes() > 8 * MIB);

    trial.pool.set_budget(20 * MIB);
    trial.settle(&selections);
    fixtures
        .iter()
        .zip(&selections)
        .for_each(|(fixture, &(handle, _))| trial.assert_shows_from(handle, fixture, 0));
}

/// A pin outlasts pressure and idleness, and one that cannot fit is refused.
pub fn pins_hold_or_are_refused<R: Rig>() {
    let mut trial =
        Trial::<R>::with_config(4 * MIB, |config| config.idle_limit = Some(Duration::from_secs(30)));
    let fixtures = plain_textures(8);
    let selections = trial.load_all(&fixtures);
    let [first, second, third] = [0, 1, 2].map(|index| selections[index].0);
    trial.pool.pin(first, Detail::Full).unwrap();
    trial.pool.pin(second, Detail::Full).unwrap();
    let refusal = trial.pool.pin(third, Detail::Full);
    assert!(
        matches!(refusal, Err(Error::NoRoom { needed, available }) if needed > 3 * 1_398_000 && available < 4 * MIB)
    );

    trial.settle(&selections[2..]);
    trial.now += Duration::from_secs(100);
    trial.settle(&[]);
    trial.assert_shows_from(first, &fixtures[0], 0);
    assert_eq!((trial.resident(second), trial.resident(third)), (Some(0), None));

    trial.pool.unpin(second);
    trial.pool.pin(third, Detail::Full).unwrap();
    trial.settle(&[]);
    trial.assert_shows_from(third, &fixtures[2], 0);
}

/// A texture is used for a second, left past the idle limit, and used again (mtasa-blue 3977).
pub fn idle_textures_give_their_memory_back<R: Rig>() {
    let mut trial =
        Trial::<R>::with_config(64 * MIB, |config| config.idle_limit = texpool::Config::default().idle_limit);
    let fixture = Fixture::new(1, 512, 512, Format::Bc3);
    let selections = trial.load_all(&[fixture]);
    trial.settle(&selections);
    (0..60).for_each(|_| trial.frame(&selections));
    trial.now += Duration::from_secs(28);
    trial.settle(&[]);
    assert_eq!(trial.resident(selections[0].0), Some(0));
    trial.now += Duration::from_secs(3);
    trial.settle(&[]);
    assert_eq!(trial.device_bytes(), 0);
    trial.settle(&selections);
    trial.assert_shows_from(selections[0].0, &fixture, 0);
}

/// Every frame checks the ceiling. On the heap, whose capacity is the budget, this also fragments it.
pub fn random_operations_keep_the_ceiling_and_the_texels<R: Rig>() {
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut trial =
            Trial::<R>::with_config(3 * MIB, |config| config.idle_limit = Some(Duration::from_secs(2)));
        let new_fixture = |seed| {
            let [width, height] = [(); 2].map(|()| random.choice([4, 30, 64, 100, 256, 500, 512]).unwrap());
            let fixture = Fixture::new(
                seed,
                width,
                height,
                random.choice([Format::Bc1, Format::Bc3, Format::Rgba8]).unwrap(),
            );
            let is_short = fixture.shape.format.is_compressed() && random.u8(..5) == 0;
            let fixture = if is_short { fixture.levels(1) } else { fixture };
            (fixture, trial.write(&fixture))
        };
        let files: Vec<_> = (0..30).map(new_fixture).collect();
        let mut loaded: Vec<(Handle, Fixture, Option<Detail>)> = Vec::new();
        for _ in 0..500 {
            let detail = Detail::Pixels(random.f32().powi(2) * 1000.0);
            let chosen = random.usize(..loaded.len().max(1));
            match (random.u8(..20), loaded.get(chosen).copied()) {
                (0..4, _) | (_, None) => {
                    let (fixture, path) = random.choice(&files).unwrap();
                    loaded.push((trial.pool.load(path).unwrap(), *fixture, Some(detail)));
                }
                (4..7, _) => assert!(trial.pool.release(loaded.swap_remove(chosen).0)),
                (7, _) => trial.pool.set_budget(random.u64(..3 * MIB).max(random.u64(..3 * MIB))),
                (8, Some((handle, ..))) => _ = trial.pool.pin(handle, detail),
                (9 | 10, Some((handle, ..))) => trial.pool.unpin(handle),
                (11, Some((handle, ..))) => trial.pool.prefetch(handle, detail).unwrap(),
                (12, Some((handle, ..))) => {
                    assert!(matches!(trial.pool.wait(handle, detail), Ok(()) | Err(Error::NoRoom { .. })))
                }
                (13, Some((handle, fixture, _))) if trial.resident(handle).is_some() => {
                    trial.assert_shows(handle, &fixture)
                }
                _ => loaded[chosen].2 = random.bool().then_some(detail),
            }
            let selections: Vec<_> =
                loaded.iter().filter_map(|&(handle, _, detail)| Some((handle, detail?))).collect();
            trial.frame(&selections);
            std::thread::yield_now();
        }
        loaded
            .iter()
            .filter(|(handle, ..)| trial.resident(*handle).is_some())
            .for_each(|(handle, fixture, _)| trial.assert_shows(*handle, fixture));
        assert!(loaded.iter().all(|&(handle, ..)| trial.reports(handle).1.is_empty()), "{:?}", trial.events);
        loaded.iter().for_each(|&(handle, ..)| assert!(trial.pool.release(handle)));
        trial.settle(&[]);
        assert_eq!(trial.device_bytes(), 0);
    }
}
