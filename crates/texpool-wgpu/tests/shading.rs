//! Feedback, fades and thumbnails on real devices. Expected levels are worked out from each scene's geometry.

mod stage;

use std::task::Poll;
use std::time::Duration;

use stage::{Lens, Painter, Quad, Stage, gpu};
use texpool::{Detail, Format, Handle, LoadOptions, Shape};
use texpool_testkit::{Fixture, Picture, txd};
use texpool_wgpu::{Fades, Feedback, Thumbnailer, Wgpu};
use wgpu::{Backends, Device, Queue};

/// A quad at a depth of 128 has one unit for each pixel.
const LENS: Lens = Lens { size: [128; 2], focal_length: 128.0, anisotropy: 1 };
const APIS: &[Backends] =
    if cfg!(target_os = "linux") { &[Backends::PRIMARY, Backends::GL] } else { &[Backends::PRIMARY] };

fn device(backends: Backends) -> (Device, Queue) {
    gpu::open(backends, |descriptor, features| descriptor.required_features |= features & Feedback::FEATURES)
}

fn noise(stage: &Stage, seed: u32, width: u32, height: u32) -> Handle {
    let file = Fixture::new(seed, width, height, Format::Bc1).dds();
    stage.pool.load_from("noise.dds", file, LoadOptions::default()).unwrap()
}

/// It faces the camera and covers these pixels. Its hint is wrong, so that following that shows.
fn wall(texture: Handle, [left, top, width, height]: [f32; 4], repeats: [f32; 2]) -> Quad {
    let (origin, across, down) = ([left - 64.0, top - 64.0, 128.0], [width, 0.0, 0.0], [0.0, height, 0.0]);
    Quad { origin, across, down, repeats, texture, hint: Detail::Full }
}

/// Fills the picture, at a scale where the whole texture would span `pixels`.
fn backdrop(texture: Handle, pixels: f32) -> Quad {
    wall(texture, [0.0, 0.0, 128.0, 128.0], [128.0 / pixels; 2])
}

fn wanted(stage: &Stage, handle: Handle) -> u32 {
    stage.pool.residency(handle).wanted.expect("it is drawn")
}

fn run(stage: &mut Stage, quads: &[Quad], frames: usize) {
    (0..frames).for_each(|_| _ = stage.frame(quads));
}

#[test]
fn each_texture_gets_the_level_that_its_pixels_sample() {
    for &api in APIS {
        let mut stage = Stage::new(&device(api), LENS, Feedback::new);
        assert!(stage.feedback.is_active());
        // Each has 32 x 32 pixels: the texture's size, its repeats, and the level for that many texels a pixel.
        let cases = [
            ([1024, 1024], [1.0 / 64.0; 2], 0),
            ([1024, 1024], [1.0 / 16.0; 2], 1),
            ([1024, 1024], [0.2; 2], 2),
            ([1024, 1024], [1.0 / 32.0, 0.25], 3),
            ([1024, 128], [1.0 / 16.0, 0.5], 1),
            ([1024, 1024], [0.0623; 2], 0),
            ([800, 800], [0.07; 2], 0),
            ([800, 800], [0.09; 2], 1),
        ];
        let quad = |(place, &([width, height], repeats, _)): (u32, &([u32; 2], _, _))| {
            let [left, top] = [place % 4, place / 4].map(|cell| cell as f32 * 32.0);
            wall(noise(&stage, place, width, height), [left, top, 32.0, 32.0], repeats)
        };
        let quads: Vec<_> = (0..).zip(&cases).map(quad).collect();
        stage.settle(&quads);
        let levels: Vec<_> = quads.iter().map(|quad| stage.pool.residency(quad.texture).resident).collect();
        assert_eq!(levels, cases.map(|(.., level)| Some(level)), "{api:?}");
    }
}

#[test]
fn anisotropy_asks_for_the_level_of_the_shorter_axis_as_far_as_it_reaches() {
    // A pixel spans 1 texel across and 8 down.
    for (anisotropy, level) in [(1, 3), (4, 1), (16, 0)] {
        let mut stage = Stage::new(&device(Backends::PRIMARY), Lens { anisotropy, ..LENS }, Feedback::new);
        let texture = noise(&stage, 1, 1024, 1024);
        stage.settle(&[wall(texture, [0.0, 0.0, 16.0, 16.0], [1.0 / 64.0, 1.0 / 8.0])]);
        assert_eq!(wanted(&stage, texture), level, "{anisotropy}x");
    }
}

#[test]
fn a_tiled_floor_at_a_grazing_angle_looks_as_it_does_with_every_level() {
    for &api in APIS {
        let [(ours, level), (whole, _)] = [Feedback::new, Feedback::hints_only].map(|feedback| {
            let mut stage = Stage::new(&device(api), LENS, feedback);
            let texture = noise(&stage, 1, 1024, 1024);
            let (origin, across, down) = ([0.0, 1.0, -40.0], [50.0, 0.0, 40.0], [-40.0, 0.0, 50.0]);
            let floor = Quad { origin, across, down, repeats: [8.0; 2], texture, hint: Detail::Full };
            (stage.settle(&[floor]), wanted(&stage, texture))
        });
        // At the bottom edge a pixel is 4/128 deep, which is 4 texels, and they run aslant.
        assert!(level == 1 && ours.psnr(&whole) > 50.0, "{api:?}: level {level}, {} dB", ours.psnr(&whole));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn what_is_hidden_keeps_only_its_tail_until_one_pixel_of_it_shows() {
    for &api in APIS {
        let mut stage = Stage::new(&device(api), LENS, Feedback::new);
        let [front, back] = [1, 2].map(|seed| noise(&stage, seed, 512, 512));
        let far = |quad: Quad| Quad {
            origin: quad.origin.map(|x| x * 2.0),
            across: [256.0, 0.0, 0.0],
            down: [0.0, 256.0, 0.0],
            ..quad
        };
        let mut quads = vec![far(backdrop(back, 512.0)), backdrop(front, 512.0)];
        run(&mut stage, &quads, 4);
        assert_eq!([wanted(&stage, front), wanted(&stage, back)], [0, 3], "{api:?}");

        // Only the bottom right pixel is left.
        quads[1].across[0] = 127.0;
        quads.push(wall(front, [127.0, 0.0, 1.0, 127.0], [0.0; 2]));
        run(&mut stage, &quads, 18);
        for frame in 0..50 {
            stage.frame(&quads);
            assert_eq!(wanted(&stage, back), 0, "{api:?}, frame {frame}");
        }
    }
}

#[test]
fn detail_is_let_go_when_a_surface_recedes() {
    let mut stage = Stage::new(&device(Backends::PRIMARY), LENS, Feedback::new);
    let texture = noise(&stage, 1, 512, 512);
    stage.settle(&[backdrop(texture, 512.0)]);
    assert_eq!(wanted(&stage, texture), 0);
    run(&mut stage, &[backdrop(texture, 128.0)], 100);
    assert_eq!(wanted(&stage, texture), 2);
}

#[test]
fn without_storage_in_fragment_shaders_hints_steer_and_levels_still_fade() {
    let device = gpu::open(Backends::PRIMARY, |descriptor, _| {
        descriptor.required_limits.max_storage_buffers_per_shader_stage = 0
    });
    let mut stage = Stage::new(&device, LENS, Feedback::new);
    let texture = noise(&stage, 1, 512, 512);
    let quads = [Quad { hint: Detail::Level(2), ..backdrop(texture, 512.0) }];
    let before = stage.settle(&quads);
    assert!(!stage.feedback.is_active() && wanted(&stage, texture) == 2);
    sharpen(&mut stage, texture);
    assert!(stage.picture(&quads).psnr(&before) > 35.0);
}

/// Brings every level in, as if by streaming.
fn sharpen(stage: &mut Stage, texture: Handle) {
    stage.pool.wait(texture, Detail::Full).unwrap();
    let update = stage.pool.next_frame().unwrap();
    stage.fades.next_frame(&stage.pool, &update, Duration::ZERO).unwrap();
}

/// Level 0 of 256 x 256 is white, and the others are black.
fn white_on_top(stage: &Stage) -> Handle {
    let shape = Shape::flat(256, 256, Format::Rgba8);
    let mut texels = vec![255; shape.level_bytes(0) as usize];
    texels.resize(shape.bytes() as usize, 0);
    stage.pool.load_texels("white on top", shape, texels, LoadOptions::default()).unwrap()
}

/// How much light the middle of each picture has, from the frame in which level 0 arrives.
fn fade_in(stage: &mut Stage, texture: Handle, pixels: f32) -> Vec<f32> {
    let quads = [backdrop(texture, pixels)];
    stage.pool.wait(texture, Detail::Level(1)).unwrap();
    stage.fades.finish(&stage.pool).unwrap();
    sharpen(stage, texture);
    assert_eq!((stage.fades.lod_clamp(texture), stage.fades.fading()), (1.0, 1));
    let light =
        |picture: Picture| texpool::formats::srgb::tables().decode(picture.texels()[64 * 128 + 64][0]);
    (0..18).map(|_| light(stage.frame(&quads))).collect()
}

fn assert_even_over_a_quarter_second(lights: &[f32]) {
    let is_on_time = |(frame, light): (usize, &f32)| (light - (frame as f32 / 15.0).min(1.0)).abs() < 0.1;
    assert!(lights.iter().enumerate().all(is_on_time) && lights[17] == 1.0, "{lights:?}");
}

#[test]
fn a_new_level_fades_in_evenly_however_large_it_is_on_screen() {
    for &api in APIS {
        for pixels in [256.0, 3000.0] {
            let mut stage = Stage::new(&device(api), LENS, Feedback::new);
            let texture = white_on_top(&stage);
            assert_even_over_a_quarter_second(&fade_in(&mut stage, texture, pixels));
            assert_eq!(stage.fades.fading(), 0);
        }
    }
}

#[test]
fn a_wait_or_a_duration_of_zero_shows_levels_at_once() {
    let mut stage = Stage::new(&device(Backends::PRIMARY), LENS, Feedback::new);
    let (waited, streamed) = (white_on_top(&stage), noise(&stage, 1, 256, 256));
    stage.settle(&[backdrop(waited, 64.0), backdrop(streamed, 64.0)]);
    stage.settle(&[backdrop(waited, 256.0)]);
    assert_eq!(stage.frame(&[backdrop(waited, 256.0)]).texels()[0], [255; 4]);
    stage.fades.duration = Duration::ZERO;
    sharpen(&mut stage, streamed);
    assert_eq!(stage.fades.fading(), 0);
}

#[test]
fn both_reach_the_last_of_100_000_textures() {
    let mut stage = Stage::new(&device(Backends::PRIMARY), LENS, Feedback::new);
    let first = noise(&stage, 1, 512, 512);
    let file = txd(&vec![Fixture::new(2, 4, 4, Format::Bc1).raster("filler", 9); 1000]);
    (0..100)
        .for_each(|_| _ = stage.pool.open_from("filler.txd", file.clone(), LoadOptions::default()).unwrap());
    let (fading, last) = (white_on_top(&stage), noise(&stage, 3, 512, 512));
    assert!(last.index() > 100_000);
    run(
        &mut stage,
        &[wall(first, [0.0, 0.0, 32.0, 32.0], [0.25; 2]), wall(last, [32.0, 0.0, 32.0, 32.0], [0.125; 2])],
        5,
    );
    stage.pool.wait_for_selected().unwrap();
    assert_eq!([wanted(&stage, first), wanted(&stage, last)], [2, 1]);
    assert_even_over_a_quarter_second(&fade_in(&mut stage, fading, 256.0));
}

#[test]
fn a_released_texture_passes_nothing_on_to_the_next_at_its_index() {
    let mut stage = Stage::new(&device(Backends::PRIMARY), LENS, Feedback::new);
    let old = noise(&stage, 1, 512, 512);
    stage.settle(&[backdrop(old, 512.0)]);
    stage.pool.release(old);
    // A host may go on drawing it, and may hold any number.
    run(&mut stage, &[backdrop(old, 512.0), backdrop(Handle::from_bits(0x5_FFFF_FFFF), 512.0)], 3);
    let new = noise(&stage, 2, 512, 512);
    assert_eq!(new.index(), old.index());
    run(&mut stage, &[backdrop(new, 128.0)], 4);
    assert_eq!(wanted(&stage, new), 2);
}

#[test]
fn what_was_seen_outlives_the_device() {
    let old = device(Backends::PRIMARY);
    let mut stage = Stage::new(&old, LENS, Feedback::new);
    let (texture, mut thumbnailer) = (noise(&stage, 1, 512, 512), Thumbnailer::default());
    let quads = [backdrop(texture, 256.0)];
    let before = stage.settle(&quads);
    let mut thumbnail = thumbnailer.start(&stage.pool, texture, [8, 8]).unwrap();
    sharpen(&mut stage, texture);
    stage.frame(&quads);

    old.0.destroy();
    old.0.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    stage.feedback.record_all_pixels();
    stage.feedback.next_frame(&stage.pool).unwrap();
    stage.feedback.wait(&stage.pool).unwrap();
    stage.fades.finish(&stage.pool).unwrap();
    assert!(matches!(thumbnail.poll(), Poll::Ready(Err(texpool::Error::DeviceLost))));

    let (device, queue) = device(Backends::PRIMARY);
    stage.pool.replace_device(Wgpu::new(&device, &queue)).unwrap();
    stage.feedback.replace_device(&device, &queue);
    stage.fades = Fades::new(&device, &queue);
    stage.painter = Painter::new(&device, &queue, LENS, &stage.feedback, &stage.fades);
    // Nothing has been drawn on the new device.
    stage.feedback.select(&stage.pool, texture, Detail::Level(9));
    stage.pool.wait_for_selected().unwrap();
    assert_eq!(stage.pool.residency(texture).resident, Some(1));
    assert_eq!(stage.settle(&quads), before);
    thumbnailer.start(&stage.pool, texture, [8, 8]).unwrap();
}

#[test]
fn a_thumbnail_has_the_stored_values_of_colours_and_of_data() {
    for &api in APIS {
        let (device, queue) = device(api);
        let mut stage = Stage::new(&(device.clone(), queue), LENS, Feedback::hints_only);
        let halves = |width, height| {
            Picture::from_fn(width, height, |_, y| {
                [[200, 90, 30, 255], [10, 60, 120, 255]][(2 * y / height) as usize]
            })
        };
        for options in [LoadOptions::default().srgb(), LoadOptions::default().linear()] {
            let texture = stage.pool.load_from("halves.png", halves(160, 80).png(), options).unwrap();
            stage.pool.wait(texture, Detail::Full).unwrap();
            let mut thumbnail = Thumbnailer::default().start(&stage.pool, texture, [20, 10]).unwrap();
            device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
            let Poll::Ready(Ok(rgba)) = thumbnail.poll() else { panic!("the device is idle") };
            Picture { width: 20, height: 10, rgba }.assert_near(&halves(20, 10), 2, "the thumbnail");
        }
    }
}
