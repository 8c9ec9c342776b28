//! Every source streams, and equal content is stored once.

use texpool::{Detail, Format, LoadOptions};

use super::{MIB, Rig, Trial};
use crate::{Fixture, Picture, img, txd, txd_of};

/// Across names, dictionaries, archives, containers and buffers.
pub fn equal_content_is_stored_once<R: Rig>() {
    let mut trial = Trial::<R>::new(64 * MIB);
    let (fixture, options) = (Fixture::new(1, 256, 256, Format::Bc3), LoadOptions::default());
    let first = trial.load(&fixture);
    trial.assert_settles_on(&[(first, fixture)]);
    let one_copy = trial.device_bytes();

    let names: Vec<_> =
        (0..596).map(|index| fixture.raster(&format!("copy{index}"), 8 + index % 2)).collect();
    let archive = img(&[("car.txd", txd_of(&[("body", fixture)]))]);
    let dictionaries = [
        trial.pool.open(trial.folder.write("many.txd", &txd(&names))),
        trial.pool.open(trial.folder.write("game.img", &archive)),
        trial.pool.open(trial.folder.write("packed.ktx2", &fixture.ktx2(true, &[]))),
        trial.pool.open_from("buffer", fixture.dds(), options),
    ];
    let selections = trial.all_of(&dictionaries.map(Result::unwrap));
    trial.settle(&selections);
    assert_eq!((trial.device_bytes(), trial.pool.stats().deduplicated_bytes), (one_copy, 599 * one_copy));
    assert!(selections.iter().all(|&(handle, _)| trial.pool.view(handle).1 == trial.pool.view(first).1));
    assert!(selections.iter().all(|&(handle, _)| trial.reports(handle) == (1, vec![])));

    // Decoded images too, whatever their container.
    let picture = Picture::waves(300, 200, 1);
    let shape = texpool::Shape { levels: 1, ..texpool::Shape::flat(300, 200, Format::Rgba8) };
    let images = [
        trial.pool.load(trial.folder.write("a.png", &picture.png())).unwrap(),
        trial.pool.load_texels("texels", shape, picture.rgba.clone(), options).unwrap(),
    ];
    trial.settle(&images.map(|handle| (handle, Detail::Full)));
    assert_eq!(trial.pool.view(images[0]).1, trial.pool.view(images[1]).1);
    trial.read(images[1], 0, 0).assert_near(&picture, 0, "the shared image");
}

/// Wherever the one texel is, even where the search does not look first.
pub fn textures_that_differ_in_one_texel_are_never_merged<R: Rig>() {
    let mut trial = Trial::<R>::new(64 * MIB);
    let fixture = Fixture::new(1, 512, 512, Format::Rgba8);
    let (whole, header) = (fixture.dds(), fixture.dds_header().len());
    let places = [header, header + 4 * (512 * 300 + 7), header + 4 * (512 * 512 + 5), whole.len() - 4];
    let mut selections = trial.load_all(&[fixture]);
    for place in places {
        let mut file = whole.clone();
        file[place] ^= 0x80;
        selections
            .push((trial.pool.load(trial.folder.write(&place.to_string(), &file)).unwrap(), Detail::Full));
    }
    trial.settle(&selections);
    assert_eq!(trial.pool.stats().deduplicated_bytes, 0);
    let blue = |index: usize| trial.read(selections[index].0, 0, 0).texels()[512 * 300 + 7][2];
    assert_eq!(blue(2), blue(0) ^ 0x80);
}

/// The others go on streaming from their own files.
pub fn a_sharer_that_goes_or_changes_disturbs_no_other<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [shared, other] = [1, 2].map(|seed| Fixture::new(seed, 512, 512, Format::Bc1));
    let paths = ["released", "deleted", "edited", "kept"].map(|name| trial.folder.write(name, &shared.dds()));
    let handles = paths.each_ref().map(|path| {
        let handle = trial.pool.load(path).unwrap();
        trial.pool.wait(handle, Detail::Level(3)).unwrap();
        handle
    });
    let [released, deleted, edited, kept] = handles;
    assert_eq!(trial.pool.view(released).1, trial.pool.view(kept).1);
    trial.pool.release(released);
    std::fs::remove_file(&paths[1]).unwrap();
    trial.folder.edit("edited", &other.dds());
    trial.assert_settles_on(&[(kept, shared), (deleted, shared), (edited, other)]);
    assert_eq!(trial.reports(kept), (1, vec![]));
}

/// Level 0 stays as it is, and what is made below it keeps the cut-outs.
pub fn compressed_textures_without_mips_stream<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let fixture = Fixture::new(1, 512, 512, Format::Bc1).levels(1);
    // Red, or with the first colour not the greater, every texel at index 3: transparent.
    let block = |index: usize| {
        if index % 128 < 64 { [0, 0xF8, 0, 0, 0, 0, 0, 0] } else { [0, 0, 0, 0, 255, 255, 255, 255] }
    };
    let file = [fixture.dds_header(), (0..128 * 128).flat_map(block).collect()].concat();
    let halves =
        |side: u32| Picture::from_fn(side, side, |x, _| if x < side / 2 { [255, 0, 0, 255] } else { [0; 4] });
    let handle = trial.pool.load(trial.folder.write("fence.dds", &file)).unwrap();
    for level in [3, 1, 0] {
        trial.settle(&[(handle, Detail::Level(level))]);
        trial.read(handle, 0, 0).assert_near(&halves(512 >> level), 0, "the top level");
    }
    trial.read(handle, 7, 0).assert_near(&halves(4), 0, "the last whole block");
    assert_eq!(trial.pool.stats().textures_cooked, 1);
}

/// Their tails are smaller than one row of what they are made from.
pub fn thin_textures_without_mips_load<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let sizes = [(512, 4), (4096, 4), (4, 2048), (500, 30), (128, 128)];
    let formats = |(width, height)| {
        [Format::Bc1, Format::Rgba8].map(|format| Fixture::new(1, width, height, format).levels(1))
    };
    let load = |fixture: Fixture| {
        (trial.pool.load_from("thin", fixture.dds(), LoadOptions::default()).unwrap(), fixture)
    };
    trial.assert_settles_on(&sizes.into_iter().flat_map(formats).map(load).collect::<Vec<_>>());
}

/// A PNG is decoded once, and then read a level at a time, with the cache or without.
pub fn decoded_images_stream_level_by_level<R: Rig>() {
    for has_cache in [true, false] {
        let mut trial = Trial::<R>::with_config(64 * MIB, |config| _ = config.cache.take_if(|_| !has_cache));
        let picture = Picture::waves(1024, 1024, 1);
        let handle = trial.pool.load(trial.folder.write("a.png", &picture.png())).unwrap();
        trial.settle(&[(handle, Detail::Level(4))]);
        let before = trial.pool.stats().bytes_read;
        trial.settle(&[(handle, Detail::Level(3))]);
        // The level is 65,536 bytes, and those below it a third of that.
        assert!(trial.pool.stats().bytes_read - before < 100_000);
        trial.settle(&[(handle, Detail::Full)]);
        trial.read(handle, 0, 0).assert_near(&picture, 0, "level 0");
        let stats = trial.pool.stats();
        assert_eq!((stats.textures_cooked, stats.spilled_bytes > 5 * MIB), (1, !has_cache));
    }
}

/// It is lossy, so it is only done when asked.
pub fn an_image_is_compressed_when_asked<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let picture = Picture::waves(512, 256, 1);
    let path = trial.folder.write("a.png", &picture.png());
    for (options, format) in [
        (LoadOptions::default().compress(), Format::Bc3),
        (LoadOptions::default().format(Format::Bc7), Format::Bc7),
    ] {
        let handle = trial.pool.load_with(&path, options).unwrap();
        trial.pool.wait(handle, Detail::Full).unwrap();
        let psnr = trial.read(handle, 0, 0).psnr(&picture);
        assert!((38.0..70.0).contains(&psnr), "{psnr} dB");
        assert_eq!((trial.pool.info(handle).unwrap().shape.format, trial.levels(handle)), (format, 10));
    }
}

/// Selecting one frame brings all, and in no frame is one blurrier than another.
pub fn the_frames_of_an_animation_are_equally_sharp<R: Rig>() {
    let mut trial = Trial::<R>::with_config(16 * MIB, |config| config.allowance.bytes = 100_000);
    let fixtures: Vec<_> = (0..6).map(|seed| Fixture::new(seed, 512, 512, Format::Rgba8)).collect();
    let frames: Vec<_> = fixtures.iter().map(|fixture| trial.load(fixture)).collect();
    let animation = trial.pool.add_animation(&frames).unwrap();
    trial.settle(&[(frames[0], Detail::Level(3))]);
    trial.run_until(&[(frames[2], Detail::Full)], |trial| {
        assert!(frames.iter().all(|&frame| trial.resident(frame) == trial.resident(frames[0])));
        trial.resident(frames[0]) == Some(0)
    });
    // Four would fit at full detail.
    trial.pool.set_budget(7 * MIB);
    trial.settle(&[(frames[5], Detail::Full)]);
    frames.iter().zip(&fixtures).for_each(|(&frame, fixture)| trial.assert_shows_from(frame, fixture, 1));

    assert!(trial.pool.remove_animation(animation) && !trial.pool.remove_animation(animation));
    trial.assert_settles_on(&[(frames[5], fixtures[5])]);
    assert_eq!(trial.pool.residency(frames[0]).wanted, None);
}
