//! Hosts whose engines keep raw pointers. Each frame of a trial checks that they are told of every change.

use texpool::{Format, Handle};

use super::{MIB, Rig, Trial};
use crate::Fixture;

fn trial<R: Rig>() -> Trial<R> {
    Trial::with_config(16 * MIB, |config| config.by_pointer = true)
}

fn end<R: Rig>(trial: Trial<R>) {
    trial.counts.held.lock().unwrap().clear();
}

fn found_at<R: Rig>(trial: &Trial<R>, handle: Handle) -> Vec<Handle> {
    let mut found: Vec<_> = trial.pool.handles_at(trial.address(handle)).collect();
    found.sort();
    found
}

/// Not through equal content, a layer or a placeholder. Equal names still share.
pub fn two_names_never_share_a_pointer<R: Rig>() {
    let mut trial = trial::<R>();
    let [fixture, skin] = [1, 2].map(|seed| Fixture::new(seed, 128, 128, Format::Bc1));
    let car = trial.open("car.txd", &[("body", fixture), ("door", fixture)]);
    let van = trial.open("van.txd", &[("BODY", fixture)]);
    let [body, door, other_body] =
        [(car, "body"), (car, "door"), (van, "body")].map(|(file, name)| trial.find(file, name));
    trial.pool.set_budget(0);
    trial.settle(&[]);
    assert!([body, door, other_body].iter().all(|&handle| found_at(&trial, handle) == [handle]));

    trial.pool.set_budget(16 * MIB);
    trial.assert_settles_on(&[(body, fixture), (door, fixture), (other_body, fixture)]);
    assert_eq!((found_at(&trial, body), found_at(&trial, door)), (vec![body, other_body], vec![door]));

    let layer = trial.pool.replace_all(&[body, door], trial.load(&skin)).unwrap();
    let over_van = trial.pool.replace(other_body, body).unwrap();
    trial.assert_settles_on(&[(body, skin), (door, skin), (other_body, fixture)]);
    assert!([body, door].iter().all(|&handle| found_at(&trial, handle) == [handle]));

    std::fs::remove_file(trial.folder.path().join("2.dds")).unwrap();
    trial.new_device(R::QUIRKS).unwrap();
    trial.assert_settles_on(&[(body, fixture), (door, fixture)]);
    assert!(trial.pool.remove_layer(layer) && trial.pool.remove_layer(over_van));
    end(trial);
}

/// From a placeholder to full detail, and then to a replacement, with no handle in the engine's hands.
pub fn binding_a_pointer_asks_for_full_detail<R: Rig>() {
    let mut trial = trial::<R>();
    let [fixture, skin] = [1, 2].map(|seed| Fixture::new(seed, 512, 512, Format::Bc1));
    let (handle, unbound) = (trial.load(&fixture), trial.load(&skin));
    for expected in [fixture, skin] {
        trial.run_until(&[], |trial| {
            let pointer = trial.counts.held.lock().unwrap()[&handle];
            assert!(trial.pool.request_at(pointer));
            trial.resident(handle) == Some(0) && trial.pool.stats().streaming == 0
        });
        trial.assert_shows(handle, &expected);
        assert_ne!(trial.resident(unbound), Some(0));
        trial.pool.replace(handle, unbound).unwrap();
    }
    assert!(!trial.pool.request_at(usize::MAX - 7));
    end(trial);
}
