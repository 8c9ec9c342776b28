//! Loading, sharing, reporting and releasing.

use std::sync::atomic::Ordering::Relaxed;

use texpool::{Detail, Error, Format, LoadOptions};

use super::{MIB, Rig, Trial};
use crate::{Fixture, png, txd};

/// The same file and options give one handle and one texture, until the last release.
pub fn equal_loads_share_a_counted_handle<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let fixture = Fixture::new(1, 256, 256, Format::Rgba8);
    let path = trial.write(&fixture);
    std::fs::create_dir(trial.folder.path().join("sub")).unwrap();
    let handle = trial.pool.load(&path).unwrap();
    assert_eq!(trial.pool.load(trial.folder.path().join("sub/../1.dds")).unwrap(), handle);
    trial.settle(&[(handle, Detail::Full)]);
    let one_copy = trial.device_bytes();

    let mut paths = vec![trial.write(&Fixture { seed: 2, ..fixture }); 300];
    paths[250] = trial.folder.path().join("missing");
    let mut loads = trial.pool.load_all(&paths, LoadOptions::default());
    assert!(loads.remove(250).is_err());
    let racers: Vec<_> = loads.into_iter().map(Result::unwrap).collect();
    assert!(racers.iter().all(|&racer| racer == racers[0] && trial.pool.release(racer)));
    assert!(trial.pool.info(racers[0]).is_none());

    let private = trial.pool.load_with(&path, LoadOptions::default().private()).unwrap();
    let linear = trial.pool.load_with(&path, LoadOptions::default().linear()).unwrap();
    assert!(private != handle && linear != handle && linear != private);
    trial.settle(&[handle, private, linear].map(|handle| (handle, Detail::Full)));
    assert_eq!(trial.device_bytes(), 3 * one_copy);

    assert!(trial.pool.release(private) && trial.pool.release(linear) && trial.pool.release(handle));
    trial.settle(&[]);
    trial.assert_shows_from(handle, &fixture, 0);
    assert!(trial.pool.release(handle) && !trial.pool.release(handle));
    trial.settle(&[]);
    assert_eq!((trial.device_bytes(), trial.pool.stats().textures), (0, 0));
}

/// Slots are used again, and old handles to them are harmless.
pub fn a_stale_handle_never_shows_another_texture<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let mut stale = Vec::new();
    for seed in 0..10 {
        let fixture = Fixture::new(seed, 128, 128, Format::Bc1);
        let handle = trial.load(&fixture);
        assert_eq!((handle.index(), trial.read(handle, 0, 0).width), (0, 1));
        trial.pool.wait(handle, Detail::Level(1)).unwrap();
        trial.settle(&stale);
        for &(old, _) in &stale {
            assert_eq!(trial.read(old, 0, 0).width, 1);
            assert!(
                !trial.pool.release(old) && trial.pool.info(old).is_none() && trial.resident(old).is_none()
            );
            assert!(matches!(trial.pool.wait(old, Detail::Full), Err(Error::Stale)));
            assert!(matches!(trial.pool.pin(old, Detail::Full), Err(Error::Stale)));
        }
        trial.assert_shows_from(handle, &fixture, 1);
        trial.pool.release(handle);
        stale.push((handle, Detail::Full));
        trial.frame(&[]);
    }
}

/// Two dictionaries each hold a texture named `body` (mtasa-blue 4597).
pub fn equal_names_in_two_dictionaries_stay_apart<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let wheel = Fixture::new(9, 8, 8, Format::Bc1).raster("wheel", 9);
    let cars = [1, 2].map(|seed| {
        let body = Fixture::new(seed, 32, 32, Format::Bc1);
        (body, trial.folder.write(&format!("{seed}.txd"), &txd(&[wheel.clone(), body.raster("Body", 9)])))
    });
    for order in [[0, 1], [1, 0]] {
        for (car, dictionary) in order.map(|car| (car, trial.pool.open(&cars[car].1).unwrap())) {
            let body = trial.pool.find(dictionary, "BODY").unwrap();
            assert!(!trial.pool.release(body), "the dictionary holds it");
            trial.pool.wait(body, Detail::Full).unwrap();
            trial.assert_shows(body, &cars[car].0);
            assert!(trial.pool.close(dictionary) && trial.pool.find(dictionary, "body").is_none());
        }
    }
    assert!(matches!(trial.pool.load(&cars[0].1), Err(Error::NotOneTexture { count: 2, .. })));
}

/// Whether or not it is ever selected, and whether or not there is room for it.
pub fn each_load_is_reported_once<R: Rig>() {
    let mut trial = Trial::<R>::new(2 * MIB);
    let fixture = Fixture::new(1, 512, 512, Format::Bc1);
    let path = trial.write(&fixture);
    let unselected = trial.pool.load(&path).unwrap();
    let selected = trial.load(&Fixture { seed: 2, ..fixture });
    let too_large = [3, 4].map(|seed| {
        let path = trial.write(&Fixture::new(seed, 2048, 2048, Format::Bc3).levels(1));
        trial.pool.load_with(path, LoadOptions::default().mips(texpool::Mips::Stored)).unwrap()
    });
    let released = trial.load(&Fixture { seed: 5, ..fixture });
    trial.pool.release(released);
    trial.settle(&[(selected, Detail::Level(2)), (too_large[0], Detail::Full)]);
    trial.settle(&[(selected, Detail::Full)]);
    for handle in [unselected, selected, too_large[0], too_large[1]] {
        assert_eq!(trial.reports(handle), (1, vec![]));
    }
    assert_eq!(trial.events.len(), 4);
    trial.assert_shows_from(unselected, &fixture, 3);

    trial.pool.load(&path).unwrap();
    trial.settle(&[]);
    assert_eq!(trial.reports(unselected), (2, vec![]));
}

/// A failure names its file and cause, is reported once, and frees what was being built.
pub fn a_bad_file_takes_down_only_itself<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let sound = Fixture::new(1, 256, 256, Format::Rgba8);
    let whole = png(256, 256, &sound.picture(0, 0).rgba);
    let cut = trial.pool.load(trial.folder.write("cut.png", &whole[..whole.len() / 2])).unwrap();
    let gone_path = trial.folder.write("gone.png", &whole);
    let gone = trial.pool.load(&gone_path).unwrap();
    std::fs::remove_file(gone_path).unwrap();
    let mut unknown = sound.raster("evil\x1b[2J", 9);
    unknown[76] = 99;
    let dictionary =
        trial.pool.open(trial.folder.write("mixed.txd", &txd(&[unknown, sound.raster("sound", 9)]))).unwrap();
    let refused: Vec<String> = trial.pool.refused(dictionary).iter().map(Error::to_string).collect();
    assert!(
        refused.len() == 1
            && refused[0]
                .ends_with(r#"mixed.txd: texture "evil\u{1b}[2J": Direct3D format 99 is not supported"#),
        "{refused:?}"
    );

    let good = trial.pool.find(dictionary, "sound").unwrap();
    trial.settle(&[cut, gone, good].map(|handle| (handle, Detail::Full)));
    trial.assert_shows_from(good, &sound, 0);
    assert_eq!(trial.device_bytes(), trial.pool.residency(good).bytes);
    for (handle, message) in [(cut, "cut.png: the file is cut short"), (gone, "gone.png: ")] {
        let (loaded, failures) = trial.reports(handle);
        assert!(loaded == 0 && failures.len() == 1 && failures[0].contains(message), "{failures:?}");
        assert!(trial.pool.wait(handle, Detail::Full).unwrap_err().to_string().contains(message));
    }
}

/// `select` allocates and reads nothing, and no thread's demand is lost.
pub fn select_is_thin_and_shared_between_threads<R: Rig>() {
    let mut trial = Trial::<R>::new(256 * MIB);
    let path = trial.write(&Fixture::new(1, 256, 256, Format::Bc1));
    let catalog = trial.pool.catalog();
    let load = move || {
        (0..200)
            .map(|_| catalog.load_with(&path, LoadOptions::default().private()).unwrap())
            .collect::<Vec<_>>()
    };
    let handles = std::thread::spawn(load).join().unwrap();
    let bytes_read = trial.pool.stats().bytes_read;
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let (pool, handles) = (&trial.pool, &handles);
            scope.spawn(move || {
                let detail =
                    |index: usize| if index % 4 == thread { Detail::Full } else { Detail::Pixels(20.0) };
                let select_all = || {
                    handles
                        .iter()
                        .enumerate()
                        .for_each(|(index, &handle)| _ = pool.select(handle, detail(index)))
                };
                assert_eq!(allocation_counter::measure(select_all).count_total, 0);
            });
        }
    });
    assert_eq!(trial.pool.stats().bytes_read, bytes_read);
    trial.pool.wait_for_selected().unwrap();
    assert!(handles.iter().all(|&handle| trial.resident(handle) == Some(0)));
}

/// 200 dictionaries of small textures leave nothing behind (mtasa-blue 1275).
pub fn releasing_gives_everything_back<R: Rig>() {
    let mut trial = Trial::<R>::new(64 * MIB);
    let textures_at_start = trial.counts.textures.load(Relaxed);
    let open = |file: u32| {
        let rasters = [32, 64, 128].map(|side| Fixture::new(file, side, side, Format::Bc1).raster("t", 9));
        trial.pool.open(trial.folder.write(&format!("{file}.txd"), &txd(&rasters))).unwrap()
    };
    let dictionaries: Vec<_> = (0..200).map(open).collect();
    let handles = dictionaries.iter().flat_map(|&dictionary| trial.pool.textures(dictionary));
    let selections: Vec<_> = handles.map(|handle| (handle, Detail::Full)).collect();
    // Half go while they are still being built.
    trial.frame(&selections);
    dictionaries[..100].iter().for_each(|&dictionary| assert!(trial.pool.close(dictionary)));
    trial.settle(&selections);
    assert_eq!(trial.counts.textures.load(Relaxed), textures_at_start + 300);
    dictionaries[100..].iter().for_each(|&dictionary| assert!(trial.pool.close(dictionary)));
    trial.settle(&[]);
    assert_eq!((trial.device_bytes(), trial.counts.textures.load(Relaxed)), (0, textures_at_start));
    assert_eq!((trial.pool.stats().device_bytes(), trial.pool.stats().textures), (0, 0));
}

/// Resident, half-built and retired textures and placeholders all go, and the catalog is closed.
pub fn dropping_the_pool_frees_everything<R: Rig>() {
    let mut trial = Trial::<R>::with_config(64 * MIB, |config| config.allowance.bytes = 64 << 10);
    let fixtures = [1, 2, 3].map(|seed| Fixture::new(seed, 1024, 1024, Format::Bc1));
    let selections = trial.load_all(&fixtures);
    trial.run_until(&selections, |trial| {
        let stats = trial.pool.stats();
        stats.resident_bytes > 500_000 && stats.building_bytes > 0
    });
    let (catalog, path) = (trial.pool.catalog(), trial.write(&fixtures[0]));
    drop(trial.pool);
    assert_eq!((trial.counts.textures.load(Relaxed), trial.counts.bytes.load(Relaxed)), (0, 0));
    assert!(catalog.info(selections[0].0).is_none() && matches!(catalog.load(path), Err(Error::Stale)));
}
