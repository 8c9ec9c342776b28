//! Containers as people really save them, and as attackers do.

mod common;

use common::{Decoded, decode, message, only, patched};
use image::ImageFormat;
use texpool_formats::{Format, Kind};
use texpool_testkit::{Fixture, corpus, png, txd};

#[track_caller]
fn assert_holds(texture: &Decoded, fixture: &Fixture, levels: u32) {
    assert_eq!(texture.image.shape().levels, levels);
    for (layer, level) in
        (0..fixture.shape.layers).flat_map(|layer| (0..levels).map(move |level| (layer, level)))
    {
        texture.layers[layer as usize][level as usize].assert_near(
            &fixture.picture(level, layer),
            1,
            &format!("level {level}"),
        );
    }
}

#[test]
fn the_corpus_is_read_exactly_or_refused() {
    for (path, rows) in corpus::files() {
        let source = std::sync::Arc::new(std::fs::read(&path).unwrap());
        let images = texpool_formats::scan_file(&*source, &path).unwrap_or_default().into_iter().flatten();
        let mut rows = rows.iter().filter(|row| row.has_pixels()).peekable();
        // Those that the independent reader gave up on are tested with generated files.
        for image in images.filter(|_| rows.peek().is_some()).collect::<Vec<_>>() {
            let texture = common::read(source.clone(), image, &Default::default()).unwrap();
            for levels in &texture.layers {
                let row = rows.next().unwrap();
                let what = format!("{} {}", path.display(), row.name);
                assert!(row.name.contains('\\') || row.name == texture.image.name(), "name of {what}");
                assert_eq!(texture.image.shape().levels, row.mips, "levels of {what}");
                row.assert_matches(&levels[0], true, &what);
            }
        }
        assert!(rows.all(|row| row.may_refuse), "{} was not read", path.display());
    }
}

/// godot 105136
#[test]
fn block_counts_round_up_on_each_axis() {
    let fixture = Fixture::new(1, 512, 384, Format::Bc3);
    assert_eq!(fixture.dds().len(), 128 + 262_192);
    assert_holds(&only(&fixture.dds()), &fixture, 10);
}

/// bevy 10049
#[test]
fn a_cube_has_six_faces_or_says_that_one_is_missing() {
    let fixture = Fixture::new(1, 8, 8, Format::Rgba8).cube();
    let cube = only(&fixture.dds());
    assert_eq!(cube.image.shape().kind, Kind::Cube);
    assert_holds(&cube, &fixture, 4);
    let six_as_array_size = patched(fixture.array(6).dds(), &[(136, 4)]);
    assert_eq!(only(&six_as_array_size).image.shape(), cube.image.shape());
    assert_eq!(message(&patched(fixture.dds(), &[(112, 0x7E00)])), "a cube face is missing: it has 5 of 6");
}

#[test]
fn sloppy_dds_headers_give_the_same_texels() {
    let fixture = Fixture::new(1, 64, 32, Format::Bc1);
    for fault in [&[(4, 0), (76, 0)][..], &[(8, 0), (108, 0)], &[(20, 12_345)], &[(28, 40)], &[(80, 0)]] {
        assert_holds(&only(&patched(fixture.dds(), fault)), &fixture, 7);
    }
    assert_holds(&only(&[fixture.dds(), vec![7; 100]].concat()), &fixture, 7);
    assert_holds(&only(&patched(fixture.dds(), &[(28, 0)])), &fixture, 1);
    assert_holds(&only(&fixture.dds()[..128 + 1024 + 256 + 10]), &fixture, 2);
    let array = fixture.array(2);
    assert_holds(&only(&patched(array.dds(), &[(132, 0)])), &array, 7);
}

#[test]
fn an_unused_fourth_byte_is_not_alpha() {
    let fixture = Fixture::new(1, 5, 3, Format::Rgba8).levels(1);
    let mut opaque = fixture.picture(0, 0);
    opaque.rgba.chunks_mut(4).for_each(|texel| texel[3] = 255);
    let files = [
        patched(fixture.dds(), &[(80, 0x40)]),
        txd(&[patched(fixture.raster("a", 9), &[(72, 0x600), (76, 22)])]),
        txd(&[patched(fixture.raster("a", 8), &[(72, 0x600)])]),
    ];
    files.iter().for_each(|file| only(file).layers[0][0].assert_near(&opaque, 0, "888"));
}

#[test]
fn rows_of_24_bits_may_be_padded_to_four_bytes() {
    let header =
        patched(Fixture::new(1, 1, 2, Format::Rgba8).levels(1).raster("a", 9), &[(76, 20), (84, 0x04_0118)]);
    for level in [&[1, 2, 3, 4, 5, 6][..], &[1, 2, 3, 0, 4, 5, 6, 0]] {
        let raster = [&header[..88], &(level.len() as u32).to_le_bytes(), level].concat();
        assert_eq!(only(&txd(&[raster])).layers[0][0].rgba, [3, 2, 1, 255, 6, 5, 4, 255]);
    }
}

/// gta_gameworld_renderer 14
#[test]
fn wrong_chunk_sizes_do_not_hide_sound_textures() {
    let fixtures = [1, 2].map(|seed| Fixture::new(seed, 16, 16, Format::Bc2));
    let file = txd(&fixtures.map(|fixture| fixture.raster("a", 9)));
    for fault in
        [&[(4, 0)][..], &[(32, 7)], &[(32, u32::MAX), (44, 3)], &[(4, u32::MAX), (32, 0), (44, u32::MAX)]]
    {
        let textures = decode(&patched(file.clone(), fault)).unwrap();
        assert_eq!(textures.len(), 2);
        textures
            .iter()
            .zip(&fixtures)
            .for_each(|(texture, fixture)| assert_holds(texture.as_ref().unwrap(), fixture, 5));
    }
}

#[test]
fn refusals_name_the_cause() {
    let fixture = Fixture::new(1, 16, 16, Format::Bc1);
    let raster = fixture.raster("a", 9);
    let mut huge_png = png(1, 1, &[0; 4]);
    huge_png[16..33].copy_from_slice(&png(8192, 1024, &vec![0; 32 << 20])[16..33]);
    for (file, cause) in [
        (vec![], "the file is empty"),
        (patched(fixture.ktx2(false, &[]), &[(28, 4)]), "a volume texture is not supported"),
        (patched(fixture.ktx2(true, &[]), &[(96, u32::MAX)]), "level 0 holds 4294967295 bytes, not 128"),
        (
            patched(fixture.array(2048).dds(), &[(12, 16_384), (16, 16_384)]),
            "274877906944 bytes in level 0 is past the limit of 4294967296",
        ),
        (
            patched(texpool_testkit::img(&[]), &[(4, u32::MAX)]),
            "137438953440 bytes of directory is past the limit of 67108864",
        ),
        (vec![0x5A; 4000], "not a texture file of a known kind (it may be encrypted or damaged)"),
        (vec![0xFF, 0xD8, 0xFF, 0xE0], "the file is cut short"),
        (fixture.dds()[..200].to_vec(), "the file is cut short"),
        (huge_png, "the file is cut short"),
        (patched(fixture.dds(), &[(16, 20_000)]), "20000 texels a side is past the limit of 16384"),
        (patched(fixture.dds(), &[(12, 0)]), "its size is 16x0"),
        (patched(fixture.dds(), &[(112, 0x20_0000)]), "a volume texture is not supported"),
        (patched(fixture.array(2).dds(), &[(140, 5000)]), "5000 layers is past the limit of 2048"),
        (
            patched(fixture.dds(), &[(84, u32::from_le_bytes(*b"BC5S"))]),
            "DDS pixel format BC5_SNORM is not supported",
        ),
        (txd(&[patched(raster.clone(), &[(0, 6 << 24)])]), "a GameCube raster is not supported"),
        (txd(&[patched(fixture.levels(1).raster("a", 9), &[(76, 21)])]), "the file is cut short"),
        (patched(txd(&[raster]), &[(24, 3)]), "only 1 of 3 textures are there: the file is cut short"),
    ] {
        assert_eq!(message(&file), cause);
    }
}

fn small_files() -> Vec<Vec<u8>> {
    let (blocks, plain) = (Fixture::new(1, 12, 8, Format::Bc3), Fixture::new(2, 5, 3, Format::Rgba8));
    let dictionary = txd(&[
        blocks.raster("a", 8),
        plain.raster("b", 9),
        Fixture::new(3, 4, 4, Format::Bc1).cube().raster("c", 9),
    ]);
    let archive = texpool_testkit::img(&[("a.txd", dictionary.clone())]);
    let images = [ImageFormat::Png, ImageFormat::Bmp, ImageFormat::Tga, ImageFormat::Jpeg]
        .map(|format| common::encode(&plain.picture(0, 0), format));
    [
        vec![
            blocks.dds(),
            plain.array(2).dds(),
            dictionary,
            archive,
            blocks.ktx2(false, &[]),
            plain.ktx2(true, &[]),
        ],
        images.into(),
    ]
    .concat()
}

/// mtasa-blue 1795
#[test]
fn every_prefix_gives_right_texels_or_an_error() {
    for file in small_files() {
        let whole: Vec<Decoded> = decode(&file).unwrap().into_iter().map(Result::unwrap).collect();
        for length in 0..file.len() {
            for (texture, whole) in decode(&file[..length]).unwrap_or_default().iter().zip(&whole) {
                // A DDS cut at just the size of one without mips cannot be told from that.
                let Some(texture) =
                    texture.as_ref().ok().filter(|texture| texture.layers.len() == 1 || file[0] != b'D')
                else {
                    continue;
                };
                let stored = texture.image.shape().levels as usize;
                texture
                    .layers
                    .iter()
                    .zip(&whole.layers)
                    .for_each(|(cut, whole)| assert_eq!(cut[..stored], whole[..stored]));
            }
        }
    }
}

#[test]
fn damaged_files_give_an_error_or_no_more_texels_than_they_could_hold() {
    let mut random = fastrand::Rng::with_seed(1);
    for file in small_files() {
        for _ in 0..1500 {
            let mut damaged = file.clone();
            for _ in 0..random.u8(1..4) {
                let byte = random.u8(..);
                damaged[random.usize(..file.len().min(150))] = random.choice([0, 1, 255, byte]).unwrap();
            }
            for texture in decode(&damaged).unwrap_or_default().into_iter().flatten() {
                assert!(texture.image.shape().level_bytes(0) <= 2048 * file.len() as u64);
            }
        }
    }
}

#[test]
fn grey_keeps_its_alpha_however_it_is_declared() {
    let header = Fixture::new(1, 2, 1, Format::Rgba8).levels(1).dds_header();
    let texels = |words: [u32; 4], bytes: &[u8]| {
        let words: Vec<_> = [80, 88, 92, 104].into_iter().zip(words).collect();
        only(&[&patched(header.clone(), &words), bytes].concat()).layers[0][0].rgba.clone()
    };
    for words in [[0x2_0000, 16, 0xFF, 0xFF00], [0x2_0001, 8, 0xFF, 0xFF00], [0x2_0001, 16, 0xFF, 0xFF << 24]]
    {
        assert_eq!(texels(words, &[1, 2, 3, 4]), [1, 1, 1, 2, 3, 3, 3, 4]);
    }
    assert_eq!(texels([0x2_0000, 8, 0xF, 0xF0], &[0x21, 0x43]), [17, 17, 17, 34, 51, 51, 51, 68]);
    assert_eq!(texels([0x2_0000, 8, 0xFF << 24, 0], &[1, 2]), [1, 1, 1, 255, 2, 2, 2, 255]);
}

#[test]
fn ten_bit_masks_are_read_as_d3dx_writes_them() {
    let masks = [(92, 0x3FF0_0000), (96, 0xF_FC00), (100, 0x3FF), (104, 0xC000_0000), (128, 0xC000_03FF)];
    let file = patched(Fixture::new(1, 1, 1, Format::Rgba8).dds(), &masks);
    assert_eq!(only(&file).layers[0][0].rgba, [255, 0, 0, 255]);
}
