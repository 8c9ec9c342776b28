//! Compressing, mips for compressed textures, and size caps. Blocks are judged by a library's decoder.

mod common;

use common::{encode, only, only_with};
use image::ImageFormat;
use texpool_formats::{ColourSpace, Format, Mips, Options, Shape, compress, halve, to_rgba8};
use texpool_testkit::{Fixture, Picture};

fn round_trip(format: Format, picture: &Picture) -> Picture {
    let shape = Shape::flat(picture.width, picture.height, format);
    let mut blocks = vec![0; shape.level_bytes(0) as usize];
    compress(format, &picture.rgba, picture.width, &mut blocks);
    Picture { rgba: to_rgba8(&shape, 0, &blocks).unwrap(), ..*picture }
}

/// A DDS file without mips.
fn dds(format: Format, picture: &Picture) -> Vec<u8> {
    let fixture = Fixture::new(0, picture.width, picture.height, format).levels(1);
    let mut blocks = vec![0; fixture.shape.bytes() as usize];
    compress(format, &picture.rgba, picture.width, &mut blocks);
    [fixture.dds_header(), blocks].concat()
}

#[test]
fn smooth_pictures_of_any_size_come_back_close() {
    for (width, height) in [(1, 1), (3, 5), (64, 64), (130, 7), (517, 33)] {
        let picture = Picture::waves(width, height, 1);
        for (format, least) in
            [(Format::Bc1, 37.0), (Format::Bc2, 37.0), (Format::Bc3, 37.0), (Format::Bc7, 42.0)]
        {
            let psnr = round_trip(format, &picture).psnr(&picture);
            assert!(psnr > least, "{format:?} at {width}x{height} has {psnr} dB");
        }
    }
}

#[test]
fn any_two_end_colours_are_kept_exactly() {
    for format in [Format::Bc1, Format::Bc2, Format::Bc3] {
        let picture = Fixture::new(7, 256, 256, format).picture(0, 0);
        round_trip(format, &picture).assert_near(&picture, 1, &format!("{format:?}"));
    }
}

#[test]
fn flat_colours_are_within_a_third_of_a_step() {
    let picture =
        Picture::from_fn(1024, 4, |x, _| [x / 4, 255 - x / 4, x / 4 * 7 % 256, 255].map(|value| value as u8));
    round_trip(Format::Bc1, &picture).assert_near(&picture, 2, "flat blocks");
}

#[test]
fn single_channels_are_within_half_a_step_of_their_range() {
    let mut random = fastrand::Rng::with_seed(3);
    let rgba: Vec<u8> = (0..64 * 64 * 4).map(|_| random.u8(100..=170)).collect();
    let picture = Picture { width: 64, height: 64, rgba };
    for (format, channels, most) in
        [(Format::Bc4, 0..1, 6), (Format::Bc5, 0..2, 6), (Format::Bc3, 3..4, 6), (Format::Bc2, 3..4, 8)]
    {
        for (found, expected) in round_trip(format, &picture).texels().iter().zip(picture.texels()) {
            assert!(
                channels.clone().all(|channel| found[channel].abs_diff(expected[channel]) <= most),
                "{format:?}"
            );
        }
    }
}

#[test]
fn cut_outs_stay_and_hidden_colour_does_not_bleed() {
    let (waves, mut random) = (Picture::waves(96, 64, 2), fastrand::Rng::with_seed(2));
    let mut picture = waves.clone();
    for (index, texel) in picture.rgba.as_chunks_mut().0.iter_mut().enumerate() {
        if random.usize(..96) < index % 96 {
            *texel = [255, 0, 255, random.u8(..128)];
        }
    }
    let expected = picture.texels().iter().map(|&texel| if texel[3] < 128 { [0; 4] } else { texel });
    let expected = Picture { rgba: expected.flatten().collect(), ..picture };
    round_trip(Format::Bc1, &picture).assert_near(&expected, 12, "cut-outs");
}

#[test]
fn compressed_textures_get_mips_and_keep_their_blocks() {
    for (format, width, height) in [(Format::Bc1, 256, 128), (Format::Bc2, 100, 60), (Format::Bc3, 1030, 514)]
    {
        let file = dds(format, &Picture::waves(width, height, 3));
        let decoded = only(&file);
        assert_eq!(decoded.shape, Shape::flat(width, height, format));
        assert!(file.ends_with(&decoded.bytes[0][0]));
        let mut expected = decoded.layers[0][0].clone();
        for made in &decoded.layers[0][1..3] {
            let rgba = halve(&expected.rgba, expected.width, expected.height, ColourSpace::Srgb);
            expected = Picture { rgba, ..*made };
            assert!(made.psnr(&expected) > 32.0, "{format:?} at {}: {}", made.width, made.psnr(&expected));
        }
    }
}

#[test]
fn a_thin_fence_neither_vanishes_nor_darkens_in_its_mips() {
    let fence = Picture::from_fn(256, 256, |x, _| if x % 8 < 2 { [255, 255, 0, 255] } else { [0; 4] });
    for level in &only(&dds(Format::Bc1, &fence)).layers[0][..7] {
        let solid: Vec<_> = level.texels().iter().filter(|texel| texel[3] == 255).collect();
        assert_eq!(solid.len(), level.texels().len() / 4, "at {}", level.width);
        assert!(solid.iter().all(|texel| **texel == [255, 255, 0, 255]));
    }
}

#[test]
fn high_dynamic_range_blocks_get_mips_too() {
    let shape =
        Shape { levels: 1, colour_space: ColourSpace::Linear, ..Shape::flat(8, 8, Format::Rgba32Float) };
    let read = |shape: Shape, texels: Vec<u8>, options| {
        let image = texpool_formats::Image::from_texels(shape, texels.len() as u64).unwrap();
        common::read(texels.into(), image, &options).unwrap()
    };
    let floats = [0.25_f32, 0.5, 3.0, 1.0].map(f32::to_le_bytes).concat().repeat(64);
    let format = Format::Bc6h { signed: false };
    let blocks =
        read(shape, floats, Options { format: Some(format), ..Options::default() }).bytes.remove(0).remove(0);
    let levels = &read(Shape { format, ..shape }, blocks, Options::default()).layers[0];
    levels[3].assert_near(&Picture::from_fn(1, 1, |_, _| [64, 128, 255, 255]), 2, "the last level");
}

#[test]
fn compressing_picks_by_alpha_and_is_the_same_whichever_way_up_a_file_is() {
    let options = Options { compress: true, ..Options::default() };
    let picture = Picture::waves(40, 24, 4);
    let png = only_with(&encode(&picture, ImageFormat::Png), options);
    assert_eq!(png.shape.format, Format::Bc3);
    assert!(png.layers[0][0].psnr(&picture) > 37.0);
    let mut jpeg = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(8, 8).write_to(&mut jpeg, ImageFormat::Jpeg).unwrap();
    assert_eq!(only_with(jpeg.get_ref(), options).shape.format, Format::Bc1);
    assert_eq!(
        only_with(&encode(&Picture::waves(41, 24, 4), ImageFormat::Png), options).shape.format,
        Format::Rgba8
    );

    // Bottom row first, with levels of 6 and 3 rows that are not whole blocks.
    let mut tga = vec![0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 40, 0, 24, 0, 32, 8];
    tga.extend(
        picture
            .texels()
            .rchunks(40)
            .flatten()
            .flat_map(|&[red, green, blue, alpha]| [blue, green, red, alpha]),
    );
    assert!(only_with(&tga, options).bytes[0][..4] == png.bytes[0][..4]);
}

#[test]
fn a_size_cap_drops_stored_levels_and_makes_the_rest() {
    let capped = |cap, mips| Options { size_cap: Some(cap), mips, ..Options::default() };
    let stored = Fixture::new(1, 512, 128, Format::Bc3);
    let decoded = only_with(&stored.dds(), capped(200, Mips::Made));
    assert_eq!(decoded.shape, Shape::flat(128, 32, Format::Bc3));
    assert!((0..8).all(|level| decoded.bytes[0][level as usize] == stored.stored(level + 2, 0)));

    let picture = Picture::waves(512, 128, 5);
    for file in [dds(Format::Bc1, &picture), encode(&picture, ImageFormat::Png)] {
        let whole = only(&file).bytes.remove(0);
        assert!(only_with(&file, capped(128, Mips::Made)).bytes[0] == whole[2..]);
        assert!(only_with(&file, capped(255, Mips::None)).bytes[0] == whole[2..3]);
        assert!(only_with(&file, capped(0, Mips::Stored)).bytes[0] == whole[9..]);
        assert!(only_with(&file, capped(512, Mips::Made)).bytes[0] == whole);
    }
}
