//! A device that is lost or out of memory, and a worker that panics.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use texpool::{Detail, Error, Format, LoadOptions};

use super::{MIB, Rig, Trial};
use crate::{Fixture, Unsteady};

/// 100 textures, of which half were seen last (bevy 23463).
pub fn after_loss_tails_return_first_and_then_what_was_seen_last<R: Rig>() {
    let mut trial = Trial::<R>::with_config(256 * MIB, |config| config.allowance.bytes = MIB);
    let fixtures: Vec<_> = (0..100).map(|seed| Fixture::new(seed, 512, 256, Format::Rgba8)).collect();
    let selections = trial.load_all(&fixtures);
    trial.settle(&selections);
    trial.now += Duration::from_secs(5);
    trial.settle(&selections[50..]);
    trial.now += Duration::from_secs(5);
    trial.settle(&[]);

    trial.new_device(R::QUIRKS).unwrap();
    let count = |trial: &Trial<R>, range: std::ops::Range<usize>, level: u32| {
        selections[range]
            .iter()
            .filter(|&&(handle, _)| trial.resident(handle).is_some_and(|top| top <= level))
            .count()
    };
    trial.run_until(&[], |trial| {
        assert!(count(trial, 0..100, 2) == 0 || count(trial, 0..100, 3) == 100, "detail came before a tail");
        assert!(count(trial, 0..50, 0) == 0 || count(trial, 50..100, 0) > 25, "the older ones came first");
        count(trial, 0..100, 0) == 100
    });
    (0..100).step_by(9).for_each(|index| trial.assert_shows_from(selections[index].0, &fixtures[index], 0));
}

/// The host has not heard of it yet, and the pool is in the middle of uploading.
pub fn a_loss_that_nobody_has_reported_is_no_error<R: Rig>() {
    let mut trial = Trial::<R>::with_config(64 * MIB, |config| config.allowance.bytes = 100_000);
    let fixtures = [1, 2, 3].map(|seed| Fixture::new(seed, 512, 512, Format::Rgba8));
    let selections = trial.load_all(&fixtures);
    for frames in [0, 1, 2, 5, 20] {
        (0..frames).for_each(|_| {
            _ = trial.run_until(&selections, |trial| {
                trial.pool.stats().building_bytes > 0 || trial.pool.stats().streaming == 0
            })
        });
        trial.destroy_device();
        trial.run_until(&selections, |trial| trial.pool.is_device_lost());
        trial.new_device(R::QUIRKS).unwrap();
    }
    trial.assert_settles_on(&[0, 1, 2].map(|index| (selections[index].0, fixtures[index])));
    assert!(selections.iter().all(|&(handle, _)| trial.reports(handle) == (1, vec![])));
}

/// And what was asked for meanwhile happens afterwards.
pub fn every_call_is_legal_without_a_device<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [first, pinned, fetched, skin] = [1, 2, 3, 4].map(|seed| Fixture::new(seed, 256, 256, Format::Bc1));
    let early = trial.load(&first);
    trial.assert_settles_on(&[(early, first)]);
    trial.lose_device();
    assert_eq!((trial.device_bytes(), trial.resident(early), trial.levels(early)), (0, None, 1));

    let late = [pinned, fetched].map(|fixture| trial.load(&fixture));
    trial.pool.pin(late[0], Detail::Full).unwrap();
    trial.pool.prefetch(late[1], Detail::Full).unwrap();
    trial.pool.replace(early, trial.load(&skin)).unwrap();
    trial.pool.set_budget(8 * MIB);
    trial.pool.device_lost();
    (0..50).for_each(|_| trial.frame(&[(early, Detail::Full)]));
    assert!(matches!(trial.pool.wait(early, Detail::Full), Err(Error::DeviceLost)));
    assert!(matches!(trial.pool.wait_for_selected(), Err(Error::DeviceLost)));

    trial.new_device(R::QUIRKS).unwrap();
    trial.assert_settles_on(&[(early, skin)]);
    trial.assert_shows_from(late[0], &pinned, 0);
    trial.assert_shows_from(late[1], &fetched, 0);
}

/// Nothing of the old version comes back, not even its tail.
pub fn a_file_that_changed_during_loss_is_rebuilt_whole<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [old, new] = [1, 2].map(|seed| Fixture::new(seed, 256, 256, Format::Bc1));
    let handle = trial.load(&old);
    trial.assert_settles_on(&[(handle, old)]);
    trial.lose_device();
    trial.folder.edit("1.dds", &new.dds());
    trial.new_device(R::QUIRKS).unwrap();
    trial.run_until(&[(handle, Detail::Full)], |trial| trial.resident(handle).is_some());
    trial.assert_shows(handle, &new);
}

/// It settles without trying each frame, and finds the memory when that is free again.
pub fn a_full_device_gives_less_detail_and_is_tried_again<R: Rig>() {
    let mut trial = Trial::<R>::new(64 * MIB);
    trial.counts.faults.memory.store(6 * MIB, Relaxed);
    let fixtures: Vec<_> = (0..12).map(|seed| Fixture::new(seed, 512, 512, Format::Rgba8)).collect();
    let selections = trial.load_all(&fixtures);
    trial.settle(&selections);
    let stats = trial.pool.stats();
    assert!(stats.working_budget_bytes < 8 * MIB && stats.short_of_budget > 0, "{stats:?}");
    for (fixture, &(handle, _)) in fixtures.iter().zip(&selections) {
        assert!(trial.resident(handle) <= Some(2) && trial.reports(handle) == (1, vec![]));
        trial.assert_shows(handle, fixture);
    }
    (0..2000).for_each(|_| trial.frame(&selections));
    assert!(trial.pool.stats().refusals - stats.refusals < 30, "{:?}", trial.pool.stats());

    trial.counts.faults.memory.store(0, Relaxed);
    trial.run_until(&selections, |trial| trial.pool.stats().working_budget_bytes == 64 * MIB);
    trial.assert_settles_on(&selections.iter().map(|&(handle, _)| handle).zip(fixtures).collect::<Vec<_>>());
}

/// The worker goes on with the others.
pub fn a_panic_on_a_worker_fails_one_texture<R: Rig>() {
    let mut trial = Trial::<R>::with_config(16 * MIB, |config| config.workers = 1);
    let [bad, good] = [1, 2].map(|seed| Fixture::new(seed, 256, 256, Format::Bc1));
    let source = Unsteady::new(bad.dds());
    let handle = trial.pool.load_from("bad", source.clone(), LoadOptions::default()).unwrap();
    source.panics.store(true, Relaxed);
    assert_eq!(trial.pool.wait(handle, Detail::Full).unwrap_err().to_string(), "bad: reading it panicked");
    trial.assert_settles_on(&[(trial.load(&good), good)]);
}
