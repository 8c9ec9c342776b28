//! The kinds of TXD raster, written here from their layouts, and archives of them.

mod common;

use common::{decode, only, patched};
use texpool_formats::{Addressing, Format, scan_file};
use texpool_testkit::{Fixture, Folder, img, txd};

/// A raster of one level.
fn raster(
    platform: u32,
    (width, height): (u32, u32),
    raster_format: u32,
    d3d_format: u32,
    palette: &[u8],
    level: &[u8],
) -> Vec<u8> {
    let header = Fixture::new(0, width, height, Format::Rgba8).levels(1).raster("a", 8);
    let header = patched(header[..88].to_vec(), &[(0, platform), (72, raster_format), (76, d3d_format)]);
    let size = (level.len() as u32).to_le_bytes();
    if platform == 5 {
        [&header, &size[..], palette, level].concat()
    } else {
        [&header, palette, &size, level].concat()
    }
}

fn texels(raster: Vec<u8>) -> Vec<[u8; 4]> {
    only(&txd(&[raster])).layers[0][0].texels().to_vec()
}

#[test]
fn every_value_of_each_16_bit_format_is_scaled_and_rounded() {
    let all: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    for (raster_format, d3d_format, masks) in [
        (0x100, 25, [0x7C00, 0x3E0, 0x1F, 0x8000]),
        (0x200, 23, [0xF800, 0x7E0, 0x1F, 0]),
        (0x300, 26, [0xF00, 0xF0, 0xF, 0xF000]),
        (0xA00, 24, [0x7C00, 0x3E0, 0x1F, 0]),
    ] {
        let channel = |value: u16, mask: u16| {
            if mask == 0 { 255 } else { (f64::from(value & mask) / f64::from(mask) * 255.0).round() as u8 }
        };
        let expected: Vec<_> = (0..=u16::MAX).map(|value| masks.map(|mask| channel(value, mask))).collect();
        assert!(texels(raster(8, (256, 256), raster_format, 1, &[], &all)) == expected, "{raster_format:#x}");
        assert!(texels(raster(9, (256, 256), 0x500, d3d_format, &[], &all)) == expected, "{d3d_format}");
    }
}

#[test]
fn grey_is_grey() {
    assert_eq!(texels(raster(8, (2, 1), 0x400, 0, &[], &[7, 200])), [[7, 7, 7, 255], [200, 200, 200, 255]]);
    assert_eq!(texels(raster(9, (1, 1), 0, 51, &[], &[7, 200])), [[7, 7, 7, 200]]);
}

#[test]
fn palettes_are_expanded() {
    let palette = |colours: usize| (0..colours).flat_map(|index| [index as u8, 1, 2, 3]).collect::<Vec<u8>>();
    let indices: Vec<u8> = (0..11).map(|index| index * 25).collect();
    let expected: Vec<_> = indices.iter().map(|&index| [index, 1, 2, 3]).collect();
    assert_eq!(texels(raster(9, (11, 1), 0x2500, 41, &palette(256), &indices)), expected);
    assert_eq!(
        texels(raster(8, (1, 2), 0x4600, 0, &palette(32), &[5, 0, 0, 0, 15, 0, 0, 0])),
        [[5, 1, 2, 255], [15, 1, 2, 255]]
    );
}

#[test]
fn auto_mips_are_made_and_sampling_is_kept() {
    let fixture = Fixture::new(1, 8, 8, Format::Rgba8).levels(1).cube();
    // It counts four levels, holds one, and wants clamping across and mirroring down.
    let mut raster =
        patched(fixture.raster("sky", 9), &[(4, 0x2302), (40, u32::from_le_bytes(*b"skym")), (72, 0x9500)]);
    (raster[85], raster[87]) = (4, 7);
    let texture = only(&txd(&[raster]));
    assert_eq!((texture.image.shape().levels, texture.shape.levels), (1, 4));
    assert_eq!(texture.layers[5][0], fixture.picture(0, 5));
    let sampling = texture.image.sampling().unwrap();
    assert_eq!((texture.image.name(), &*sampling.mask, sampling.filter), ("sky", "skym", 2));
    assert_eq!(sampling.addressing, [Addressing::Clamp, Addressing::Mirror]);
}

#[test]
fn xbox_texels_come_out_of_morton_order() {
    let greys = |raster| texels(raster).iter().map(|texel| texel[0]).collect::<Vec<_>>();
    let stored: Vec<u8> = (0..16).collect();
    assert_eq!(
        greys(raster(5, (4, 4), 0x400, 0, &[], &stored)),
        [0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15]
    );
    assert_eq!(
        greys(raster(5, (8, 2), 0x400, 0, &[], &stored)),
        [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15]
    );
    assert_eq!(texels(raster(5, (1, 1), 0x2500, 0, &[1, 2, 3, 4].repeat(256), &[9])), [[3, 2, 1, 4]]);

    let fixture = Fixture::new(1, 8, 8, Format::Bc2);
    let mut compressed =
        raster(5, (8, 8), 0x300, 0, &[], &[fixture.stored(0, 0), fixture.stored(1, 0)].concat());
    (compressed[85], compressed[87]) = (2, 14);
    only(&txd(&[compressed])).layers[0][1].assert_near(&fixture.picture(1, 0), 1, "level 1");
}

#[test]
fn ps2_indices_are_packed_and_alpha_is_doubled() {
    let chunk = |kind: u32, payload: &[u8]| {
        [&[kind, payload.len() as u32, 0].map(u32::to_le_bytes).concat(), payload].concat()
    };
    let header = patched(vec![0; 64], &[(0, 4), (4, 1), (8, 4), (12, 0x4500), (48, 2), (52, 64)]);
    let palette = (0..16).flat_map(|index| [index, 0, 0, index * 16]);
    let data: Vec<u8> = [0x10, 0x84].into_iter().chain(palette).collect();
    let raster = [
        chunk(1, b"PS2\0\x02\x11\0\0"),
        chunk(2, b"name\0\0\0\0"),
        chunk(2, b"\0\0\0\0"),
        chunk(1, &[chunk(1, &header), chunk(1, &data)].concat()),
    ];
    let texture = only(&chunk(0x16, &[chunk(1, &[1, 0, 6, 0]), chunk(0x15, &raster.concat())].concat()));
    assert_eq!(texture.image.name(), "name");
    assert_eq!(texture.layers[0][0].texels(), [[0, 0, 0, 0], [1, 0, 0, 32], [4, 0, 0, 128], [8, 0, 0, 255]]);
}

#[test]
fn archives_of_both_versions_list_their_dictionaries_and_survive_a_bad_one() {
    let fixture = Fixture::new(1, 64, 64, Format::Bc1);
    let dictionary = txd(&[fixture.raster("body", 9)]);
    let archive =
        img(&[("car.dff", vec![1; 3000]), ("bad.txd", vec![2; 10]), ("CAR.TXD", dictionary.clone())]);
    let textures = decode(&archive).unwrap();
    let [Err(_), Ok(texture)] = &textures[..] else { panic!("not one refusal and one texture") };
    assert_eq!(texture.image.name(), "CAR.TXD/body");
    texture.layers[0][3].assert_near(&fixture.picture(3, 0), 1, "level 3");

    // Version 1 has no header, and this one starts with a dictionary.
    let mut split = archive.clone();
    split[..100].copy_from_slice(&dictionary[..100]);
    let folder = Folder::new();
    let path = folder.write("gta.IMG", &split);
    assert_eq!(
        scan_file(&split, &path).unwrap_err().to_string(),
        "a version 1 IMG archive needs its .dir file beside it"
    );
    let directory = folder.write("GTA.dir", &archive[8..8 + 3 * 32]);
    assert_eq!(scan_file(&split, &path).unwrap().pop().unwrap().unwrap().name(), "CAR.TXD/body");
    assert!(texpool_formats::archive_of(&directory).is_some());
    assert_eq!(scan_file(&dictionary, &folder.write("misnamed.img", &dictionary)).unwrap().len(), 1);
}

#[test]
fn entries_that_share_their_bytes_cannot_multiply_textures() {
    let dictionary = txd(&vec![Fixture::new(1, 1, 1, Format::Bc1).raster("t", 9); 200]);
    let mut archive = img(&[vec![("a.txd", dictionary)], vec![("", vec![]); 50]].concat());
    (1..=50).for_each(|entry| archive.copy_within(8..40, 8 + 32 * entry));
    assert_eq!(common::message(&archive), "its entries overlap");
}
