//! When texels are read and uploaded, and in what order.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use texpool::{Detail, Error, Format, LoadOptions, Priority};

use super::{MIB, Rig, Trial};
use crate::{Fixture, Picture, png};

/// Opening reads no texels, and a level is read from its own offset.
pub fn only_headers_and_wanted_levels_are_read<R: Rig>() {
    let mut trial = Trial::<R>::new(64 * MIB);
    let fixtures = [1, 2, 3, 4, 5].map(|seed| Fixture::new(seed, 1024, 1024, Format::Bc3));
    let dictionary = trial.open("pack.txd", &[0, 1, 2, 3].map(|index| ("t", fixtures[index])));
    let mut handles = trial.pool.textures(dictionary);
    handles.push(trial.load(&fixtures[4]));
    assert!(trial.pool.stats().bytes_read < 1000);
    trial.settle(&handles.iter().map(|&handle| (handle, Detail::Pixels(256.0))).collect::<Vec<_>>());
    handles.iter().zip(&fixtures).for_each(|(&handle, fixture)| trial.assert_shows_from(handle, fixture, 2));
    // Levels 2 and below are 87,408 bytes.
    assert!(trial.pool.stats().bytes_read < 5 * 95_000, "{:?}", trial.pool.stats());
}

/// A 4096x4096 PNG with 1 MB of uploads a frame (mtasa-blue 4713).
pub fn a_large_png_is_spread_over_frames<R: Rig>() {
    let mut trial = Trial::<R>::with_config(128 * MIB, |config| {
        // With a second worker, the small one could pass by luck.
        (config.allowance.bytes, config.workers) = (1_000_000, 1)
    });
    let picture =
        Picture::from_fn(4096, 4096, |x, y| [(x / 16) as u8, (y / 16) as u8, (x ^ y) as u8 & 0xF0, 255]);
    let handle = trial.pool.load(trial.folder.write("large.png", &png(4096, 4096, &picture.rgba))).unwrap();
    assert!(trial.pool.stats().bytes_read < 1000);
    assert_eq!(trial.read(handle, 0, 0).width, 1);

    let small = trial.load(&Fixture::new(1, 64, 64, Format::Bc1));
    let mut frames = 0;
    let on_this_thread = allocation_counter::measure(|| {
        frames = trial
            .run_until(&[(handle, Detail::Full)], |trial| trial.pool.stats().bytes_uploaded > 10_000_000);
        frames += trial.run_until(&[(handle, Detail::Full), (small, Detail::Full)], |trial| {
            trial.resident(small).is_some()
        });
        assert_ne!(trial.resident(handle), Some(0), "the small one had to wait for the large");
        frames += trial.run_until(&[(handle, Detail::Full)], |trial| {
            assert!(trial.pool.stats().working_bytes <= trial.pool.config().working_memory);
            trial.resident(handle) == Some(0)
        });
    });
    assert!(frames >= 89, "89 MB went up in {frames} frames");
    assert!(on_this_thread.bytes_max < MIB, "it was decoded on the calling thread");
    trial.read(handle, 0, 0).assert_near(&picture, 0, "the large PNG");
    assert_eq!(trial.reports(handle), (1, vec![]));
}

/// More new textures come each frame than can be uploaded, beside an ordinary and an urgent one (bevy 22557).
pub fn a_flood_of_uploads_starves_nothing<R: Rig>() {
    let flood = Fixture::new(1, 128, 128, Format::Rgba8);
    let mut trial = Trial::<R>::with_config(512 * MIB, |config| {
        config.allowance.bytes = 2 * flood.shape.bytes();
        config.allowance.time = Duration::from_secs(1);
        config.working_memory = 2 * MIB;
    });
    let path = trial.write(&flood);
    let [ordinary, urgent] = [2, 3].map(|seed| trial.load(&Fixture::new(seed, 256, 256, Format::Rgba8)));
    trial.pool.set_priority(urgent, Priority::High).unwrap();
    let mut selections = Vec::new();
    let mut arrived = [None; 2];
    for frame in 0..300 {
        // They are larger on screen than the ordinary one, so each would go before it.
        let new = (0..3).map(|_| {
            (trial.pool.load_with(&path, LoadOptions::default().private()).unwrap(), Detail::Pixels(4000.0))
        });
        selections.extend(new);
        if frame == 60 {
            selections.extend([(ordinary, Detail::Full), (urgent, Detail::Full)]);
        }
        // A frame that uploads less than it may was only faster than the workers or the device.
        let due = (frame + 1) * trial.pool.config().allowance.bytes;
        trial.run_until(&selections, |trial| trial.counts.written.load(Relaxed) >= due);
        for (arrived, handle) in arrived.iter_mut().zip([ordinary, urgent]) {
            *arrived = arrived.or((trial.resident(handle) == Some(0)).then_some(frame));
        }
    }
    assert!(trial.pool.stats().streaming > 200, "the flood was not more than could be served");
    let [Some(ordinary), Some(urgent)] = arrived else { panic!("one starved: {arrived:?}") };
    assert!(urgent < 100 && urgent < ordinary, "{arrived:?}");
}

/// A capture switches to a new 2048x2048 texture each frame (NVIDIA/Dataset_Synthesizer 103).
pub fn a_wait_ends_with_the_detail_or_the_reason<R: Rig>() {
    let mut trial = Trial::<R>::new(24 * MIB);
    let fixtures = [1, 2, 3].map(|seed| Fixture::new(seed, 2048, 2048, Format::Rgba8));
    let selections = trial.load_all(&fixtures);
    // One fits, and not beside its own level 1. The fourth round starts from there.
    for index in [0, 1, 2, 0] {
        let handle = selections[index].0;
        trial.pool.wait(handle, Detail::Level(1)).unwrap();
        trial.pool.select(handle, Detail::Full);
        trial.pool.wait_for_selected().unwrap();
        assert!(trial.pool.changed().any(|changed| changed == handle));
        trial.frame(&[]);
        trial.assert_shows_from(handle, &fixtures[index], 0);
    }

    trial.pool.set_budget(8 * MIB);
    let handle = selections[1].0;
    let refusal = trial.pool.wait(handle, Detail::Full);
    assert!(
        matches!(refusal, Err(Error::NoRoom { needed, available }) if needed > 21 * MIB && available <= 8 * MIB),
        "{refusal:?}"
    );
    trial.assert_shows_from(handle, &fixtures[1], 1);
    trial.frame(&selections);
    assert!(matches!(trial.pool.wait_for_selected(), Err(Error::NoRoom { .. })));
    trial.pool.set_budget(0);
    assert!(matches!(trial.pool.wait(handle, Detail::Full), Err(Error::NoRoom { .. })));
}

/// The settings that change how much of a texture is wanted.
pub fn prefetch_bias_and_cap_steer_the_detail<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let fixtures = [1, 2, 3].map(|seed| Fixture::new(seed, 512, 512, Format::Bc1));
    let [ahead, biased, capped] = fixtures.map(|fixture| trial.load(&fixture));
    trial.pool.prefetch(ahead, Detail::Full).unwrap();
    trial.settle(&[]);
    trial.assert_shows_from(ahead, &fixtures[0], 0);

    for (bias, level) in [(1, 2), (0, 1), (-1, 0)] {
        trial.pool.set_detail_bias(bias);
        trial.settle(&[(biased, Detail::Pixels(200.0))]);
        assert_eq!((trial.resident(biased), trial.pool.residency(biased).wanted), (Some(level), Some(level)));
    }

    trial.pool.set_size_cap(Some(200));
    trial.settle(&[(capped, Detail::Full)]);
    trial.assert_shows_from(capped, &fixtures[2], 2);
    assert!(trial.resident(ahead) >= Some(2) && trial.resident(biased) >= Some(2));
}
