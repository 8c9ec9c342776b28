//! What arrives on the device is what the file holds.

use texpool::{Detail, Format, Kind, LoadOptions};

use super::{MIB, Rig, Trial};
use crate::{Fixture, Picture, corpus, png, txd};

/// Each format, kind and container, at sizes that are no power of two, streamed and waited for.
pub fn every_format_and_kind_reads_back<R: Rig>() {
    let mut trial = Trial::<R>::new(64 * MIB);
    let fixtures = [
        Fixture::new(1, 1024, 512, Format::Bc1),
        Fixture::new(2, 64, 256, Format::Bc2),
        Fixture::new(3, 512, 384, Format::Bc3),
        Fixture::new(4, 120, 120, Format::Rgba8),
        Fixture::new(5, 37, 21, Format::Rgba8),
        Fixture::new(6, 1, 1, Format::Bc1),
        Fixture::new(7, 256, 256, Format::Bc3).levels(1),
        Fixture::new(8, 256, 128, Format::Bc1).levels(3),
        Fixture::new(9, 128, 128, Format::Bc1).cube(),
        Fixture::new(10, 8, 8, Format::Rgba8).cube(),
        Fixture::new(11, 96, 160, Format::Bc3).array(3),
        Fixture::new(12, 4096, 2, Format::Rgba8),
        Fixture::new(13, 128, 128, Format::Rgba8).array(6),
    ];
    let selections = trial.load_all(&fixtures);
    trial.settle(&selections);
    for (fixture, &(handle, _)) in fixtures.iter().zip(&selections) {
        assert_eq!(handle.kind(), fixture.shape.kind);
        trial.assert_shows_from(handle, fixture, 0);
    }

    for (platform, count) in [(8, 8), (9, 10)] {
        let rasters: Vec<_> =
            fixtures[..count].iter().map(|fixture| fixture.raster("name", platform)).collect();
        let dictionary =
            trial.pool.open(trial.folder.write(&format!("{platform}.txd"), &txd(&rasters))).unwrap();
        let handles = trial.pool.textures(dictionary);
        assert_eq!(handles.len(), count);
        for (fixture, handle) in fixtures.iter().zip(handles) {
            trial.pool.wait(handle, Detail::Full).unwrap();
            trial.assert_shows_from(handle, fixture, 0);
        }
    }
}

/// Levels are copied or read again as a texture is rebuilt, and each ends up in its place.
pub fn growing_and_shrinking_keep_every_level<R: Rig>() {
    let mut trial = Trial::<R>::new(64 * MIB);
    let fixtures = [
        Fixture::new(1, 2048, 2048, Format::Bc3),
        Fixture::new(2, 600, 200, Format::Rgba8),
        Fixture::new(3, 512, 512, Format::Bc1).cube(),
        Fixture::new(4, 512, 512, Format::Rgba8).cube(),
    ];
    for fixture in &fixtures {
        let handle = trial.load(fixture);
        trial.pool.set_size_cap(None);
        for level in [3, 2, 0] {
            trial.settle(&[(handle, Detail::Level(level))]);
            trial.assert_shows_from(handle, fixture, level);
        }
        for level in [1, 3] {
            trial.pool.set_size_cap(Some(fixture.shape.width >> level));
            trial.settle(&[(handle, Detail::Full)]);
            trial.assert_shows_from(handle, fixture, level);
        }
    }
}

/// wgpu refuses a BC top level that is no multiple of 4 (gfx-rs/wgpu 2885).
pub fn blocks_that_overhang_draw_right_at_every_budget<R: Rig>() {
    let mut trial = Trial::<R>::new(MIB);
    for fixture in [
        Fixture::new(1, 250, 250, Format::Bc1),
        Fixture::new(2, 200, 200, Format::Bc1),
        Fixture::new(3, 129, 66, Format::Bc3),
    ] {
        let handle = trial.load(&fixture);
        let mut levels = Vec::new();
        for budget in [MIB, 120_000, 30_000, 12_000, 6_000, 3_000, MIB] {
            trial.pool.set_budget(budget);
            trial.settle(&[(handle, Detail::Full)]);
            if let Some(level) = trial.resident(handle) {
                trial.assert_shows(handle, &fixture);
                levels.push(level);
            }
            assert_eq!(trial.device_bytes(), trial.pool.residency(handle).bytes);
        }
        assert!(
            levels[0] == 0 && levels.last() == Some(&0) && levels.iter().any(|&level| level >= 2),
            "{levels:?}"
        );
        trial.pool.release(handle);
    }
}

/// Half of white is 188 in sRGB, and 128 for data.
pub fn missing_mips_are_made_in_linear_light<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let checks = Picture::from_fn(512, 256, |x, y| if (x + y) % 2 == 0 { [255; 4] } else { [0, 0, 0, 255] });
    let path = trial.folder.write("checks.png", &png(512, 256, &checks.rgba));
    for (options, grey) in [(LoadOptions::default(), 188), (LoadOptions::default().linear(), 128)] {
        let handle = trial.pool.load_with(&path, options).unwrap();
        trial.settle(&[(handle, Detail::Pixels(100.0))]);
        assert_eq!(trial.resident(handle), Some(2));
        trial.settle(&[(handle, Detail::Full)]);
        trial.read(handle, 0, 0).assert_near(&checks, 0, "level 0");
        assert_eq!(trial.levels(handle), 10);
        for level in 1..10 {
            let expected =
                Picture::from_fn(512 >> level, (256 >> level).max(1), |_, _| [grey, grey, grey, 255]);
            trial.read(handle, level, 0).assert_near(&expected, 1, "a made level");
        }
    }
}

/// A path and the same bytes give the same texels, at their own size (mtasa-blue 2881).
pub fn bytes_texels_and_paths_agree<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let (fixture, options) = (Fixture::new(1, 37, 21, Format::Rgba8).levels(1), LoadOptions::default());
    let picture = fixture.picture(0, 0);
    let file = png(37, 21, &picture.rgba);
    let handles = [
        trial.pool.load(trial.folder.write("a.png", &file)).unwrap(),
        trial.pool.load_from("a.png", file, options).unwrap(),
        trial.pool.load_texels("a", fixture.shape, picture.rgba.clone(), options).unwrap(),
    ];
    trial.settle(&handles.map(|handle| (handle, Detail::Full)));
    for handle in handles {
        trial.read(handle, 0, 0).assert_near(&picture, 1, "level 0");
        assert_eq!((trial.levels(handle), trial.read(handle, 2, 0)), (6, trial.read(handles[0], 2, 0)));
    }
    let short = trial.pool.load_texels("short", fixture.shape, [0; 10], options).unwrap_err();
    assert_eq!(short.to_string(), "short: its shape takes 3108 bytes, not 10");
}

/// Options are part of a texture's identity, and mean the same whatever formats a device has.
pub fn options_give_the_same_values_on_any_device<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let halves =
        Picture::from_fn(100, 60, |x, _| if x < 50 { [255, 0, 255, 255] } else { [100, 150, 203, 255] });
    let (path, plain) = (trial.folder.write("a.png", &png(100, 60, &halves.rgba)), LoadOptions::default());
    let cases = [
        (plain.size(64, 64).format(Format::X1R5G5B5), 7, [[255, 0, 255, 255], [99, 148, 206, 255]]),
        (
            plain.format(Format::A4R4G4B4).mips(texpool::Mips::None),
            1,
            [[255, 0, 255, 255], [102, 153, 204, 255]],
        ),
        (plain.colour_key(0xFFFF_00FF), 7, [[0; 4], [100, 150, 203, 255]]),
        (plain.linear().format(Format::Rg8), 7, [[255, 0, 0, 255], [100, 150, 0, 255]]),
        (plain.linear().format(Format::Rgba32Float), 7, [[255, 0, 255, 255], [100, 150, 203, 255]]),
        (plain.linear().format(Format::R16), 7, [[255, 0, 0, 255], [100, 0, 0, 255]]),
    ];
    let mut handles = std::collections::HashSet::new();
    for (options, levels, ends) in cases {
        let handle = trial.pool.load_with(&path, options).unwrap();
        assert!(handles.insert(handle) && trial.pool.load_with(&path, options).unwrap() == handle);
        trial.pool.wait(handle, Detail::Full).unwrap();
        let picture = trial.read(handle, 0, 0);
        let found = Picture::from_fn(2, 1, |x, _| picture.texels()[(x * (picture.width - 1)) as usize]);
        found.assert_near(&Picture::from_fn(2, 1, |x, _| ends[x as usize]), 0, &format!("{options:?}"));
        assert_eq!(trial.levels(handle), levels);
    }
}

/// A 50x50 BC7 KTX2 with a full chain (bevy 11099), and a cube and an array that stream from zlib.
pub fn ktx2_levels_have_their_true_sizes<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    // Mode 6, with every end point at its most: opaque white.
    let white = (u128::MAX >> 63 & !0x3F).to_le_bytes();
    let shape = texpool::Shape::flat(50, 50, Format::Bc7);
    let levels: Vec<_> = (0..6).map(|level| white.repeat(shape.level_bytes(level) as usize / 16)).collect();
    let handle = trial
        .pool
        .load_from("white", crate::ktx2(146, &shape, &levels, false, &[]), LoadOptions::default())
        .unwrap();
    trial.pool.wait(handle, Detail::Full).unwrap();
    for (level, side) in (0..).zip([50, 25, 12, 6, 3, 1]) {
        trial.read(handle, level, 0).assert_near(&Picture::from_fn(side, side, |_, _| [255; 4]), 0, "white");
    }
    for fixture in
        [Fixture::new(1, 256, 256, Format::Bc3).cube(), Fixture::new(2, 250, 130, Format::Bc3).array(3)]
    {
        let handle = trial.pool.load_from("layers", fixture.ktx2(true, &[]), LoadOptions::default()).unwrap();
        for level in [2, 0] {
            trial.settle(&[(handle, Detail::Level(level))]);
            trial.assert_shows_from(handle, &fixture, level);
        }
    }
}

/// Before any pixels, and after they are evicted, there is something of the right kind to bind.
pub fn placeholders_have_the_kind_and_then_the_colour<R: Rig>() {
    let mut trial = Trial::<R>::new(MIB);
    let plain = Fixture::new(1, 16, 16, Format::Bc1);
    for (fixture, kind, layer) in [
        (plain, Kind::Flat, 0),
        (Fixture { seed: 2, ..plain.cube() }, Kind::Cube, 5),
        (Fixture { seed: 3, ..plain.array(4) }, Kind::Array, 1),
    ] {
        let handle = trial.load(&fixture);
        assert_eq!(handle.kind(), kind);
        assert_eq!(trial.read(handle, 0, layer).rgba, [128, 128, 128, 255]);
        trial.pool.release(handle);
        assert_eq!(trial.read(handle, 0, layer).rgba, [128, 128, 128, 255]);
    }

    let orange = [240, 120, 20, 255];
    let handle =
        trial.pool.load(trial.folder.write("orange.png", &png(200, 200, &orange.repeat(40_000)))).unwrap();
    trial.settle(&[(handle, Detail::Full)]);
    trial.pool.set_budget(0);
    trial.settle(&[(handle, Detail::Full)]);
    assert_eq!((trial.resident(handle), trial.device_bytes()), (None, 0));
    trial.read(handle, 0, 0).assert_near(&Picture::from_fn(1, 1, |_, _| orange), 26, "the placeholder");
}

/// Every public file that must be read matches an independent reader.
pub fn the_corpus_reads_back<R: Rig>() {
    let mut trial = Trial::<R>::new(64 * MIB);
    for (path, rows) in corpus::files() {
        let rows: Vec<_> = rows.into_iter().filter(|row| row.has_pixels() && !row.may_refuse).collect();
        if rows.is_empty() {
            continue;
        }
        let dictionary = trial.pool.open(&path).unwrap();
        let mut rows = rows.iter();
        for handle in trial.pool.textures(dictionary) {
            trial.pool.wait(handle, Detail::Full).unwrap();
            for layer in 0..trial.pool.info(handle).unwrap().shape.layers {
                let row = rows.next().expect("no more textures than rows");
                row.assert_matches(
                    &trial.read(handle, 0, layer),
                    false,
                    &format!("{} {}", path.display(), row.name),
                );
            }
        }
        assert_eq!(rows.len(), 0, "textures are missing from {}", path.display());
        trial.pool.close(dictionary);
    }
}
