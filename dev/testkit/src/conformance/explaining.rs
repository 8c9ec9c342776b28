//! `explain` names the one thing that keeps a texture from being sharper.

use std::sync::atomic::Ordering::Relaxed;

use texpool::{Detail, Format, Handle, LoadOptions, Reason};

use super::{MIB, Rig, Trial};
use crate::Fixture;

fn reason<R: Rig>(trial: &Trial<R>, handle: Handle) -> Reason {
    trial.pool.explain(handle).unwrap().reason
}

/// All limits are set at once, and each is lifted as it is named.
pub fn each_limit_on_detail_is_named_and_its_remedy_works<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let (owner, path) = (trial.pool.new_owner(), trial.write(&Fixture::new(1, 1024, 1024, Format::Rgba8)));
    let handle = trial.pool.owned_by(owner).load(&path).unwrap();
    assert!(matches!(reason(&trial, handle), Reason::Loading));
    let settled = |trial: &mut Trial<R>, detail| {
        trial.settle(&[(handle, detail)]);
        (trial.resident(handle).unwrap(), reason(trial, handle))
    };
    assert!(matches!(settled(&mut trial, Detail::Pixels(64.0)), (4, Reason::NotAskedFor)));

    trial.pool.set_owner_cap(owner, Some(MIB / 4)).unwrap();
    trial.pool.set_budget(MIB);
    trial.pool.set_size_cap(Some(512));
    let (level, limit) = settled(&mut trial, Detail::Full);
    assert!(matches!(limit, Reason::OwnerCap { owner: named, cap_bytes: 262_144 } if named == owner));
    assert_eq!((level, &*limit.to_string()), (3, "its owner's cap of 256.0 KiB is full"));
    trial.pool.set_owner_cap(owner, None).unwrap();
    let (2, Reason::Budget { wanted_bytes, available_bytes }) = settled(&mut trial, Detail::Full) else {
        panic!("{}", trial.pool.explain(handle).unwrap())
    };
    assert!(wanted_bytes >= 512 * 512 * 4 * 4 / 3 && available_bytes == MIB / 16 * 15);
    trial.pool.set_budget(16 * MIB);
    assert!(matches!(settled(&mut trial, Detail::Full), (1, Reason::SizeCap { side: 512 })));
    trial.pool.set_size_cap(None);
    trial.pool.set_detail_bias(1);
    assert!(matches!(settled(&mut trial, Detail::Full), (1, Reason::DetailBias(1))));
    trial.pool.set_detail_bias(0);
    trial.frame(&[(handle, Detail::Full)]);
    assert!(matches!(reason(&trial, handle), Reason::Loading));
    assert!(matches!(settled(&mut trial, Detail::Pixels(5000.0)), (0, Reason::SourceHasNoMore)));

    let small = trial.pool.load_with(&path, LoadOptions::default().size_cap(128)).unwrap();
    trial.pool.wait(small, Detail::Full).unwrap();
    assert!(matches!(reason(&trial, small), Reason::SizeCap { side: 128 }));
    assert_eq!(trial.pool.handles(), [handle, small]);
    trial.pool.release(small);
    assert!(trial.pool.explain(small).is_none() && trial.pool.handles() == [handle]);
}

/// The name has a letter that would steer a terminal.
pub fn the_layer_and_the_sharers_are_named<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [plain, skin] = [1, 2].map(|seed| Fixture::new(seed, 256, 128, Format::Bc1));
    let car = trial.open("car.txd", &[("bo\x1bdy", plain)]);
    let (body, paint) = (trial.find(car, "bo\x1bdy"), trial.load(&skin));
    let layer = trial.pool.replace(body, paint).unwrap();
    trial.settle(&[(body, Detail::Level(1))]);
    let explanation = trial.pool.explain(body).unwrap();
    assert_eq!((explanation.info.layer, &explanation.shared_with[..]), (Some(layer), &[paint][..]));
    let expected = format!(
        "\"bo\\u{{1b}}dy\", by a layer from {}
  wanted:   level 1 (128x64)
  resident: level 1 (128x64)
  shared:   with 1 other handle
  limit:    no more is asked for
  remedy:   select it with more detail, or pin it",
        trial.folder.path().join("2.dds").display()
    );
    assert_eq!(explanation.to_string(), expected);
}

/// A file that has gone, a device that is full and one that is lost.
pub fn failures_of_files_and_devices_are_named<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [gone, large] = [1, 2].map(|seed| trial.load(&Fixture::new(seed, 1024, 1024, Format::Rgba8)));
    trial.settle(&[]);
    trial.folder.edit("1.dds", b"no longer a texture");
    trial.counts.faults.memory.store(3 * MIB, Relaxed);
    trial.settle(&[(gone, Detail::Full), (large, Detail::Full)]);
    assert!(matches!(reason(&trial, gone), Reason::Failed(error) if error.to_string().contains("1.dds")));
    assert!(matches!(reason(&trial, large), Reason::DeviceFull));
    trial.lose_device();
    assert!(matches!(reason(&trial, large), Reason::DeviceLost));
}
