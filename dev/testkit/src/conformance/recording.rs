//! A replay of what a pool has recorded finds what that pool did.

use std::time::Duration;

use texpool::{Detail, Format, Priority, Scenario, Trace};

use super::{MIB, Quirks, Rig, Trial};
use crate::Fixture;

/// With a duplicate, a pin from before the recording, a layer, a wait and the loss of the device.
pub fn a_replay_has_the_peak_of_the_recorded_run<R: Rig>() {
    // A frame that runs out of time is recorded so, and would make the replay depend on the machine.
    let mut trial =
        Trial::<R>::with_config(64 * MIB, |config| config.allowance.time = Duration::from_secs(1));
    let fixtures = [1, 2, 3, 4, 5].map(|seed| Fixture::new(seed, 1024, 512, Format::Rgba8));
    let [pinned, first, covered, cover, awaited] = fixtures.map(|fixture| trial.load(&fixture));
    trial.pool.pin(pinned, Detail::Full).unwrap();
    trial.pool.set_priority(first, Priority::High).unwrap();
    let path = trial.folder.path().join("run.trace");
    trial.pool.record(&path).unwrap();
    trial.settle(&[(first, Detail::Full)]);
    let twin = trial.pool.load(trial.folder.write("twin.dds", &fixtures[1].dds())).unwrap();
    trial.pool.replace(covered, cover).unwrap();
    let selections = [first, twin, covered].map(|handle| (handle, Detail::Full));
    trial.settle(&selections);
    trial.new_device(R::QUIRKS).unwrap();
    trial.settle(&selections);
    trial.pool.wait(awaited, Detail::Full).unwrap();
    trial.pool.stop_recording().unwrap();

    let (trace, peak) = (Trace::open(&path).unwrap(), trial.pool.stats().peak_device_bytes);
    let info = trace.info();
    assert_eq!((info.textures, info.budget_bytes, info.peak_device_bytes), (5, 64 * MIB, peak));
    assert!(info.is_complete && info.duration.as_millis().abs_diff(u128::from(info.frames - 1) * 16) <= 1);
    let ample = trace.replay(&Scenario::with_budget(64 * MIB)).unwrap();
    assert!(ample.peak_device_bytes.abs_diff(peak) <= peak / 50, "{ample:?} against {peak}");
    // Three textures were lost, and a fourth was waited for.
    let texels = fixtures[0].shape.bytes();
    assert!((7 * texels..8 * texels).contains(&ample.bytes_read) && ample.satisfied > 0.6, "{ample:?}");
    let tight = trace.replay(&Scenario::with_budget(4 * MIB)).unwrap();
    assert!(tight.peak_device_bytes <= 4 * MIB && tight.satisfied == 0.0, "{tight:?}");
}

/// The pool is left as a host that hangs would leave it, with no call after its last frame.
pub fn a_recording_that_is_never_finished_has_every_frame<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let path = trial.folder.path().join("run.trace");
    trial.pool.record(&path).unwrap();
    let handle = trial.load(&Fixture::new(1, 256, 256, Format::Bc1));
    (0..10).for_each(|_| trial.frame(&[(handle, Detail::Full)]));
    trial.new_device(Quirks { lacks_blocks: true, ..R::QUIRKS }).unwrap();
    (0..20).for_each(|_| trial.frame(&[(handle, Detail::Full)]));
    let mut looks = (0..6000).map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        Trace::open(&path).unwrap()
    });
    let trace = looks.find(|trace| trace.info().frames == 30).expect("the frames reach the file");
    let outcome = trace.replay(&Scenario::with_budget(16 * MIB)).unwrap();
    assert!(!trace.info().is_complete && outcome.selections == 30);
    assert!(outcome.peak_device_bytes > 256 * 256 * 4, "the second device has it decoded: {outcome:?}");
}
