//! Files that are saved, spoilt or deleted while they are in use.

use std::io::Write;

use texpool::{Detail, Event, Format};

use super::{MIB, Rig, Trial};
use crate::{Fixture, txd_of};

/// The next read finds the edit, and the handle then shows the new file whole.
pub fn an_edited_file_is_never_mixed_with_the_old<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [old, new] = [1, 2].map(|seed| Fixture::new(seed, 512, 512, Format::Bc1));
    let handle = trial.load(&old);
    trial.settle(&[(handle, Detail::Level(2))]);
    let (view, path) = (trial.pool.view(handle).1, trial.folder.edit("1.dds", &new.dds()));
    trial.run_until(&[(handle, Detail::Full)], |trial| trial.pool.view(handle).1 != view);
    trial.assert_shows_from(handle, &new, 0);
    assert!(matches!(trial.events[..], [Event::Loaded(_), Event::Reloaded(_)]), "{:?}", trial.events);
    assert_eq!(trial.pool.load(path).unwrap(), handle);
}

/// In place, by rename, and in parts with a pause between them. Nothing else asks for a read.
pub fn a_watched_file_shows_each_save<R: Rig>() {
    let mut trial = Trial::<R>::with_config(16 * MIB, |config| config.watch_files = true);
    let versions = [1, 2, 3, 4].map(|seed| Fixture::new(seed, 128 * seed, 128, Format::Rgba8));
    let (handle, path) = (trial.load(&versions[0]), trial.folder.path().join("1.dds"));
    trial.assert_settles_on(&[(handle, versions[0])]);
    let selections = [(handle, Detail::Full)];
    for version in &versions[1..] {
        let (view, bytes) = (trial.pool.view(handle).1, version.dds());
        match version.seed {
            2 => _ = trial.folder.edit("1.dds", &bytes),
            3 => std::fs::rename(trial.folder.write("1.dds~", &bytes), &path).unwrap(),
            _ => {
                let mut file = std::fs::File::create(&path).unwrap();
                file.write_all(&bytes[..bytes.len() / 2]).unwrap();
                let paused = std::time::Instant::now();
                trial.run_until(&selections, |_| paused.elapsed().as_millis() > 400);
                trial.assert_shows_from(handle, &versions[2], 0);
                file.write_all(&bytes[bytes.len() / 2..]).unwrap();
            }
        }
        trial.run_until(&selections, |trial| trial.pool.view(handle).1 != view);
        trial.assert_shows_from(handle, version, 0);
    }
}

/// Handles go by name and not by place, and a layer gains what its file gains.
pub fn an_edited_dictionary_keeps_its_handles<R: Rig>() {
    let mut trial = Trial::<R>::with_config(16 * MIB, |config| config.watch_files = true);
    let [body, wheel, skin, new_skin, new_wheel] =
        [1, 2, 3, 4, 5].map(|seed| Fixture::new(seed, 64, 64, Format::Bc1));
    let car = trial.open("car.txd", &[("body", body), ("wheel", wheel)]);
    trial.pool.replace(car, trial.open("skin.txd", &[("body", skin)])).unwrap();
    let handles = ["body", "wheel"].map(|name| trial.find(car, name));
    trial.assert_settles_on(&[(handles[0], skin), (handles[1], wheel)]);
    trial.folder.edit("skin.txd", &txd_of(&[("wheel", new_wheel), ("BODY", new_skin)]));
    trial.run_until(&[], |trial| trial.pool.info(handles[1]).unwrap().layer.is_some());
    trial.assert_settles_on(&[(handles[0], new_skin), (handles[1], new_wheel)]);
}
