//! The mips that are made where a file has none.

mod common;

use common::{decode, only_with};
use texpool_formats::{ColourSpace, Format, Options, halve};
use texpool_testkit::{Fixture, Picture, png};

/// The area-weighted mean under each texel of the next level, straight from the definition.
fn reference(above: &Picture) -> Picture {
    let (width, height) = ((above.width / 2).max(1), (above.height / 2).max(1));
    let overlap = |texel: u32, cell: u32, texels: u32, cells: u32| {
        let edge = |cell: u32| f64::from(cell * texels) / f64::from(cells);
        (edge(cell + 1).min(f64::from(texel + 1)) - edge(cell).max(f64::from(texel))).max(0.0)
    };
    let to_light =
        |value: f64| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    let to_srgb =
        |light: f64| if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    Picture::from_fn(width, height, |column, row| {
        let (mut light, mut cover, mut area) = ([0.0; 3], 0.0, 0.0);
        for (x, y) in (2 * row..above.height.min(2 * row + 3))
            .flat_map(|y| (2 * column..above.width.min(2 * column + 3)).map(move |x| (x, y)))
        {
            let texel = above.texels()[(y * above.width + x) as usize].map(|value| f64::from(value) / 255.0);
            let weight = overlap(x, column, above.width, width) * overlap(y, row, above.height, height);
            (0..3).for_each(|channel| light[channel] += weight * texel[3] * to_light(texel[channel]));
            (cover, area) = (cover + weight * texel[3], area + weight);
        }
        let [red, green, blue] = light.map(|light| to_srgb(light / cover));
        [red, green, blue, cover / area].map(|value| (value * 255.0).round() as u8)
    })
}

#[test]
fn each_made_level_is_the_mean_of_the_one_above_in_linear_light() {
    for (width, height) in [(64, 64), (37, 21), (1, 9), (6, 1), (3, 3), (1023, 511), (700, 400), (16_384, 6)]
    {
        let fixture = Fixture::new(1, width, height, Format::Rgba8);
        let top = fixture.picture(0, 0);
        for (file, stored) in [
            (png(width, height, &top.rgba), 1),
            (fixture.levels(1).dds(), 1),
            (fixture.levels(2).array(2).dds(), 2),
        ] {
            let texture = decode(&file).unwrap().remove(0).unwrap();
            assert_eq!((texture.image.shape().levels, &texture.layers[0][0]), (stored, &top));
            for levels in &texture.layers {
                assert_eq!(levels.last().map(|last| (last.width, last.height)), Some((1, 1)));
                for pair in levels[stored as usize - 1..].windows(2) {
                    pair[1].assert_near(&reference(&pair[0]), 1, &format!("a level of {width}x{height}"));
                }
            }
        }
    }
}

#[test]
fn colour_under_zero_alpha_does_not_bleed() {
    let texels = [[255, 0, 0, 255], [0, 255, 0, 0], [0, 255, 0, 0], [0, 255, 0, 0]];
    assert_eq!(halve(texels.as_flattened(), 2, 2, ColourSpace::Srgb), [255, 0, 0, 64]);
}

#[test]
fn data_is_averaged_channel_by_channel() {
    let texels = [[200, 0, 0, 255], [0, 200, 0, 0], [0, 200, 0, 0], [0, 200, 0, 0]];
    assert_eq!(halve(texels.as_flattened(), 2, 2, ColourSpace::Linear), [50, 150, 0, 64]);
    assert_eq!(halve(texels[..3].as_flattened(), 3, 1, ColourSpace::Linear), [67, 133, 0, 85]);
}

/// godot-proposals 9152
#[test]
fn foliage_keeps_its_coverage_on_request() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut leaves = Picture::from_fn(256, 256, |_, _| [0; 4]);
    for _ in 0..260 {
        let (x, y, lean) = (random.usize(..256), random.usize(..256), random.usize(..3));
        (0..50).for_each(|step| {
            leaves.rgba[((y + step) % 256 * 256 + (x + step * lean / 2) % 256) * 4..][..4]
                .copy_from_slice(&[0, 200, 0, 255])
        });
    }
    let coverage = |level: &Picture| {
        level.texels().iter().filter(|texel| texel[3] >= 128).count() as f64 / level.texels().len() as f64
    };
    let file = png(256, 256, &leaves.rgba);
    let [plain, kept] = [None, Some(128)].map(|alpha_cutoff| {
        only_with(&file, Options { alpha_cutoff, ..Default::default() }).layers.remove(0)
    });
    assert!(coverage(&leaves) > 0.15 && coverage(&plain[4]) < 0.02 && kept[0] == leaves);
    for level in &kept[1..=5] {
        assert!((coverage(level) - coverage(&leaves)).abs() < 0.04, "{} at {}", coverage(level), level.width);
    }
}

#[test]
fn normals_keep_their_length_on_request() {
    // They lean 45 degrees to the left and to the right, so their mean points straight out and is short.
    let file = png(2, 1, &[37, 128, 218, 255, 218, 128, 218, 255]);
    let made = |options| only_with(&file, options).layers[0][1].rgba.clone();
    assert_eq!(
        made(Options { colour_space: Some(ColourSpace::Linear), ..Default::default() }),
        [128, 128, 218, 255]
    );
    assert_eq!(made(Options { normals: true, ..Default::default() }), [128, 128, 255, 255]);
}
