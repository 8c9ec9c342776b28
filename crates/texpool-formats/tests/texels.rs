//! Pixel formats, image files and load options.

mod common;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use common::{encode, only, only_with};
use image::ImageFormat;
use texpool_formats::{ColourSpace, Format, Mips, Options, Shape, Source, scan};
use texpool_testkit::{Fixture, Picture, ktx2, png};

fn linear(width: u32, height: u32) -> Shape {
    Shape { colour_space: ColourSpace::Linear, ..Shape::flat(width, height, Format::Rgba8) }
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

#[test]
fn floats_keep_their_range_in_every_level() {
    let as_floats = Options { format: Some(Format::Rgba32Float), ..Default::default() };
    for (vulkan_format, level, expected) in [
        (97, [0x4400_u16, 0xBC00, 0x3800, 0x3C00].map(u16::to_le_bytes).concat(), [4.0, -1.0, 0.5, 1.0]),
        (106, [1e10_f32, 2.0, 3.0].map(f32::to_le_bytes).concat(), [1e10, 2.0, 3.0, 1.0]),
        (122, (17_u32 << 6 | 15 << 17 | (14 << 5 | 16) << 22).to_le_bytes().into(), [4.0, 1.0, 0.75, 1.0]),
        (123, (256_u32 | 64 << 9 | 1 << 18 | 26 << 27).to_le_bytes().into(), [1024.0, 256.0, 4.0, 1.0]),
    ] {
        let file = ktx2(vulkan_format, &linear(2, 1), &[[vec![0; level.len()], level].concat()], false, &[]);
        assert_eq!(floats(&only_with(&file, as_floats).bytes[0][0])[4..], expected, "{vulkan_format}");
        // The level that is made in the file's own format, read back as a file.
        let own = only(&file);
        let made = texpool_formats::Image::from_texels(
            Shape { levels: 1, ..own.shape.starting_at(1) },
            own.bytes[0][1].len() as u64,
        )
        .unwrap();
        let made = common::read(own.bytes[0][1].clone().into(), made, &as_floats).unwrap();
        assert_eq!(floats(&made.bytes[0][0])[..3], expected.map(|value| value / 2.0)[..3], "{vulkan_format}");
    }
}

#[test]
fn ktx2_orientation_swizzle_and_colour_space_are_honoured() {
    for fixture in [Fixture::new(1, 300, 250, Format::Rgba8), Fixture::new(2, 10, 6, Format::Bc3)] {
        let texture = only(&fixture.ktx2(false, &[("KTXorientation", "lu"), ("KTXswizzle", "a0r1")]));
        for (level, found) in (0..).zip(&texture.layers[0]) {
            let stored = fixture.picture(level, 0);
            let rgba =
                stored.texels().iter().rev().flat_map(|&[red, _, _, alpha]| [alpha, 0, red, 255]).collect();
            found.assert_near(&Picture { rgba, ..stored }, 1, "a turned level");
        }
    }
    let spaces = [Shape::flat(1, 1, Format::Rgba8), linear(1, 1)]
        .map(|shape| only(&ktx2(37, &shape, &[vec![0; 4]], false, &[])).shape.colour_space);
    assert_eq!(spaces, [ColourSpace::Srgb, ColourSpace::Linear]);
    // Index 3 of a three-colour block is transparent only in the kind of BC1 that has alpha.
    let blacks = [131, 133].map(|format| {
        only(&ktx2(format, &linear(1, 1), &[vec![0, 0, 1, 0, 3, 0, 0, 0]], false, &[])).layers[0][0].rgba[3]
    });
    assert_eq!(blacks, [255, 0]);
}

#[test]
fn a_damaged_basis_file_is_an_error_and_not_a_panic() {
    let mut file = ktx2(0, &linear(8, 8), &[vec![0; 48]], false, &[]);
    (file[44], file[104 + 12]) = (1, 163);
    for length in [0, 20, 60] {
        file[52] = length;
        assert!(common::decode(&file).unwrap()[0].is_err());
    }
}

#[test]
fn image_files_are_known_by_content() {
    let picture = Picture::from_fn(333, 250, |x, y| {
        [x as u8 / 2 + (x / 256 * 128) as u8, y as u8, 90, 255 - x as u8 / 2]
    });
    for format in [ImageFormat::Png, ImageFormat::Bmp, ImageFormat::Tga] {
        only(&encode(&picture, format)).layers[0][0].assert_near(&picture, 0, &format!("{format:?}"));
    }
    assert!(only(&encode(&picture, ImageFormat::Jpeg)).layers[0][0].psnr(&picture) > 40.0);
}

#[test]
fn a_tga_with_unused_or_miscounted_alpha_is_opaque() {
    let header =
        |bits: u8, alpha_bits: u8| vec![0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, bits, alpha_bits];
    let footer = [&[0; 495][..], &[22, 0, 0, 0, 0, 0, 0, 0], b"TRUEVISION-XFILE.\0"].concat();
    for file in [
        [header(24, 8), vec![1, 2, 3]].concat(),
        [header(32, 8), vec![1, 2, 3, 0]].concat(),
        [header(32, 0), vec![1, 2, 3, 9], footer].concat(),
    ] {
        assert_eq!(only(&file).layers[0][0].rgba, [3, 2, 1, 255]);
    }
}

#[test]
fn sixteen_bit_data_keeps_all_its_bits() {
    let mut file = std::io::Cursor::new(Vec::new());
    image::ImageBuffer::<image::Luma<u16>, _>::from_raw(2, 1, vec![0x1234, 0x1238])
        .unwrap()
        .write_to(&mut file, ImageFormat::Png)
        .unwrap();
    let heights =
        only_with(file.get_ref(), Options { colour_space: Some(ColourSpace::Linear), ..Default::default() });
    assert_eq!(heights.bytes[0][1], [0x1236_u16, 0x1236, 0x1236, 0xFFFF].map(u16::to_le_bytes).concat());
    assert_eq!(only(file.get_ref()).bytes[0][1], [0x12, 0x12, 0x12, 255]);
}

#[test]
fn a_size_is_filtered_in_linear_light_without_bleeding() {
    let stripes = Picture::from_fn(300, 700, |x, y| {
        [[255; 4], [0, 0, 0, 255], [0, 255, 0, 0], [0, 255, 0, 0]][(x % 2 + y % 2 * 2) as usize]
    });
    let texture =
        only_with(&png(300, 700, &stripes.rgba), Options { size: Some((37, 21)), ..Default::default() });
    assert_eq!(texture.shape.levels, 6);
    texture.layers[0][0].assert_near(
        &Picture::from_fn(37, 21, |_, _| [188, 188, 188, 128]),
        5,
        "the resized image",
    );

    let ramp = ktx2(37, &linear(2, 1), &[vec![0, 0, 0, 255, 200, 0, 0, 255]], false, &[]);
    let larger = only_with(&ramp, Options { size: Some((4, 1)), ..Default::default() });
    assert_eq!(
        larger.layers[0][0].texels().iter().map(|texel| texel[0]).collect::<Vec<_>>(),
        [0, 50, 150, 200]
    );
    let cube = only_with(
        &Fixture::new(1, 64, 64, Format::Bc1).cube().dds(),
        Options { size: Some((10, 10)), ..Default::default() },
    );
    assert_eq!((cube.shape.format, cube.layers.len(), cube.layers[5].len()), (Format::Rgba8, 6, 4));
}

#[test]
fn a_colour_key_matches_alpha_too_and_stays_out_of_the_mips() {
    let file = png(2, 2, &[255, 0, 255, 255, 255, 0, 255, 255, 10, 20, 30, 255, 10, 20, 30, 255]);
    let keyed = |colour_key| only_with(&file, Options { colour_key, ..Default::default() }).layers.remove(0);
    assert_eq!(
        (&keyed(0xFFFF_00FF)[0].rgba[..4], &keyed(0xFFFF_00FF)[1].rgba[..]),
        (&[0; 4][..], &[10, 20, 30, 128][..])
    );
    assert_eq!(keyed(0x00FF_00FF), keyed(0));
}

#[test]
fn mips_are_made_as_stored_or_none() {
    let file = Fixture::new(1, 64, 64, Format::Rgba8).levels(3).dds();
    assert_eq!(
        [Mips::Made, Mips::Stored, Mips::None].map(|mips| only_with(
            &file,
            Options { mips, ..Default::default() }
        )
        .shape
        .levels),
        [7, 3, 1]
    );
}

#[test]
fn options_that_cannot_apply_say_why() {
    let image = scan(&Fixture::new(1, 8, 8, Format::Rgba8).cube().dds()).unwrap().remove(0).unwrap();
    for (size, format, cause) in [
        (Some((0, 0)), None, "its size is 0x0"),
        (Some((8, 4)), None, "a cube of 8x4 is not supported"),
        (None, Some(Format::Etc2Rgb), "compressing to Etc2Rgb is not supported"),
        (None, Some(Format::Rgba16), "Rgba16 for an image that is not loaded as linear is not supported"),
    ] {
        assert_eq!(
            image.plan(&Options { size, format, ..Default::default() }).unwrap_err().to_string(),
            cause
        );
    }
}

#[test]
fn decoding_reads_a_file_about_once() {
    struct Counted(Vec<u8>, AtomicUsize);
    impl Source for Counted {
        fn size(&self) -> u64 {
            self.0.size()
        }

        fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
            self.1.fetch_add(buffer.len(), Relaxed);
            self.0.read_exact_at(offset, buffer)
        }
    }
    let noise = Fixture::new(1, 1000, 1000, Format::Rgba8).picture(0, 0);
    for format in [ImageFormat::Png, ImageFormat::Bmp, ImageFormat::Tga, ImageFormat::Jpeg] {
        let file = std::sync::Arc::new(Counted(encode(&noise, format), AtomicUsize::new(0)));
        let image = scan(&*file).unwrap().remove(0).unwrap();
        assert!(file.1.load(Relaxed) < 10_000, "{format:?}");
        texpool_formats::read_level(file.clone(), &image, &Options::default(), 0).unwrap();
        assert!(file.1.load(Relaxed) < file.0.len() * 3 / 2, "{format:?}: {:?} of {}", file.1, file.0.len());
    }
}

/// Half of white's light is 188 in sRGB. Weighted by alpha again, it would stay 255.
#[test]
fn premultiplied_colour_is_not_weighted_again() {
    let (fixture, texels) = (Fixture::new(1, 2, 1, Format::Rgba8).levels(1), [[255; 4], [0; 4]].concat());
    let dds = [common::patched(fixture.array(2).dds_header(), &[(144, 2)]), texels.repeat(2)].concat();
    let mut khronos = ktx2(43, &fixture.shape, &[texels], false, &[]);
    khronos[104 + 15] = 1;
    let expected = Picture::from_fn(1, 1, |_, _| [188, 188, 188, 128]);
    for file in [dds, khronos] {
        only(&file).layers[0][1].assert_near(&expected, 1, "the mip");
        let resized = only_with(&file, Options { size: Some((1, 1)), ..Default::default() });
        resized.layers[0][0].assert_near(&expected, 1, "the resized level");
    }
    let blocks = Fixture::new(1, 4, 4, Format::Bc3);
    let four = u32::from_le_bytes(*b"DXT4");
    let raster = common::patched(blocks.raster("a", 9), &[(76, four)]);
    for file in [common::patched(blocks.dds(), &[(84, four)]), texpool_testkit::txd(&[raster])] {
        assert!(only(&file).image.is_premultiplied());
    }
    assert!(!only(&blocks.dds()).image.is_premultiplied());
}

#[test]
fn a_zstd_level_may_have_several_frames_and_its_checksums_count() {
    let frame = |flags: u8| vec![0x28, 0xB5, 0x2F, 0xFD, flags, 4, 0x21, 0, 0, 1, 2, 3, 4];
    let file = |level| common::patched(ktx2(37, &linear(2, 1), &[level], false, &[]), &[(44, 2), (96, 8)]);
    assert_eq!(only(&file(frame(0x20).repeat(2))).layers[0][0].rgba, [1, 2, 3, 4, 1, 2, 3, 4]);
    assert!(common::message(&file([frame(0x20), frame(0x24), vec![0; 4]].concat())).contains("checksum"));
}

#[test]
fn vulkans_later_formats_are_read() {
    for (format, texel, rgba) in [
        (1_000_340_000, vec![0x00, 0xFF], [255, 0, 0, 255]),
        (1_000_340_001, vec![0x0F, 0xF0], [255, 0, 0, 255]),
        (1_000_470_000, vec![0x1F, 0x80], [255, 0, 0, 255]),
        (1_000_470_001, vec![9], [0, 0, 0, 9]),
    ] {
        assert_eq!(only(&ktx2(format, &linear(1, 1), &[texel], false, &[])).layers[0][0].rgba, rgba);
    }
}
