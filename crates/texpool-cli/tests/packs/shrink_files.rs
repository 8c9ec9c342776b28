//! What `texpool shrink` makes of each container.

use std::path::Path;

use texpool::formats::{self, Options};
use texpool::{Format, Shape};
use texpool_testkit::{Fixture, Folder, Picture, corpus, img, txd, txd_of};

use crate::{contents, pack, raster_of, texpool};

/// The raster of a dictionary's first texture starts here.
const FIRST_RASTER: usize = 52;

fn shrunk(name: &str, bytes: Vec<u8>, options: &str) -> Vec<u8> {
    let home = pack(&[(name, bytes)]);
    texpool(&home, &format!("shrink pack --out out {options}")).succeeded();
    std::fs::read(home.path().join("out").join(name)).unwrap()
}

/// The stored shape of a file's first texture, and one of its levels.
fn read(file: &[u8], level: u32) -> (Shape, Picture) {
    let image = formats::scan(&file).unwrap().remove(0).unwrap();
    let (shape, layers) =
        formats::read_level(std::sync::Arc::new(file.to_vec()), &image, &Options::as_stored(), level)
            .unwrap();
    let (width, height) = shape.level_size(level);
    (image.shape(), Picture { width, height, rgba: formats::to_rgba8(&shape, level, &layers[0]).unwrap() })
}

/// Four plain quarters, which look the same at any even size.
fn quarters(width: u32, height: u32) -> Picture {
    let colours = [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [255; 4]];
    Picture::from_fn(width, height, |x, y| colours[(2 * x / width + 2 * y / height * 2) as usize])
}

fn chunk(kind: u32, payload: &[&[u8]]) -> Vec<u8> {
    [[kind, payload.concat().len() as u32, 0x1003_FFFF].map(u32::to_le_bytes).concat(), payload.concat()]
        .concat()
}

/// What is left of a fixture's raster from a level on, with the flag that says that it has mips.
fn raster_from(fixture: Fixture, first: u32, name: &str, platform: u32) -> Vec<u8> {
    let smaller = Fixture { shape: fixture.shape.starting_at(first), ..fixture };
    let mut raster = smaller.raster_around(name, platform, fixture.levels_from(first));
    raster[73] |= 0x80;
    raster
}

#[test]
fn a_dictionary_keeps_its_levels_names_masks_samplers_and_extensions() {
    let textures = [
        (Fixture::new(1, 256, 64, Format::Bc1), 9, 2),
        (Fixture::new(2, 128, 128, Format::Bc3).cube().levels(4), 9, 1),
        (Fixture::new(3, 100, 30, Format::Rgba8), 8, 1),
        (Fixture::new(4, 64, 64, Format::Bc2), 8, 0),
    ];
    let dictionary = |is_shrunk: bool| {
        let texture = |(fixture, platform, dropped): (Fixture, u32, u32)| {
            let mut raster = raster_from(
                fixture,
                if is_shrunk { dropped } else { 0 },
                "a name of thirty-two letters, é",
                platform,
            );
            raster[4..6].copy_from_slice(&[3, 0x32]);
            raster[40..45].copy_from_slice(b"mask\0");
            chunk(0x15, &[&chunk(1, &[&raster]), &chunk(3, &[&chunk(0x110, &[&fixture.seed.to_le_bytes()])])])
        };
        let extension = chunk(3, &[&chunk(0x253_F2FE, &[b"plug-in"])]);
        let chunks = chunk(0x16, &[&chunk(1, &[&[4, 0, 2, 0]]), &textures.map(texture).concat(), &extension]);
        [chunks, b"a signature".into()].concat()
    };
    assert!(shrunk("a.dds", dictionary(false), "--max-size 64") == dictionary(true));
}

#[test]
fn a_sloppy_dictionary_comes_out_as_a_clean_one_does() {
    let fixture = Fixture::new(1, 64, 64, Format::Bc1);
    let rasters = |first| ["a", "b"].map(|name| raster_from(fixture, first, name, 9));
    let dictionary = |rasters: [Vec<u8>; 2], extension: &[u8]| {
        let textures = rasters.map(|raster| chunk(0x15, &[&chunk(1, &[&raster]), extension]));
        chunk(0x16, &[&chunk(1, &[&[2, 0, 0, 0]]), &textures.concat(), extension])
    };
    let (clean, expected) = (dictionary(rasters(0), &chunk(3, &[])), dictionary(rasters(1), &chunk(3, &[])));
    let with_size = |at: usize, change: i32| {
        let mut file = clean.clone();
        let size = i32::from_le_bytes(file[at..at + 4].try_into().unwrap()) + change;
        file[at..at + 4].copy_from_slice(&size.to_le_bytes());
        [file, vec![0; 500]].concat()
    };
    for (fault, file) in [
        ("no extensions", dictionary(rasters(0), &[])),
        ("no mip flag", dictionary(["a", "b"].map(|name| fixture.raster(name, 9)), &chunk(3, &[]))),
        ("dictionary too large", with_size(4, 12)),
        ("dictionary too small", with_size(4, -12)),
        ("texture too large", with_size(32, 40)),
        ("raster too small", with_size(44, -2700)),
    ] {
        assert!(shrunk("A.TXD", file, "--max-size 32") == expected, "{fault}");
    }
}

#[test]
fn levels_that_are_not_stored_are_made_in_the_same_format() {
    for (format, platform) in [(Format::Bc1, 9), (Format::Bc2, 8), (Format::Bc3, 9), (Format::Rgba8, 8)] {
        let dictionary = |width, height| txd(&[raster_of("a", platform, &quarters(width, height), format)]);
        assert!(shrunk("a.txd", dictionary(128, 64), "--max-size 40") == dictionary(32, 16), "{format:?}");
    }
}

#[test]
fn palettes_and_packed_texels_stay_as_they_are() {
    let palette: Vec<u8> = [quarters(2, 2).rgba, vec![0; 1008]].concat();
    let indices: [&[u8]; 4] = [&[0], &[1], &[2], &[3]];
    let rgb565: [&[u8]; 4] = [&[0, 0xF8], &[0xE0, 7], &[0x1F, 0], &[0xFF; 2]];
    let grey: [&[u8]; 4] = [&[0], &[90], &[180], &[255]];
    for (raster_format, palette, texels) in [(0x25, &palette[..], indices), (2, &[], rgb565), (4, &[], grey)]
    {
        let dictionary = |side: u32| {
            let quarter =
                |index: u32| texels[(index % side * 2 / side + index / side * 2 / side * 2) as usize];
            let level: Vec<u8> = (0..side * side).flat_map(quarter).copied().collect();
            let mut raster =
                Fixture::new(0, side, side, Format::Rgba8).levels(1).raster_around("a", 8, [level]);
            (raster[73], raster[84]) = (raster_format, 8 * texels[0].len() as u8);
            raster.splice(88..88, palette.iter().copied());
            txd(&[raster])
        };
        assert!(shrunk("a.txd", dictionary(32), "--max-size 8") == dictionary(8), "{raster_format:#x}");
    }
}

#[test]
fn an_xbox_raster_keeps_its_one_size_for_all_levels() {
    let fixture = Fixture::new(1, 32, 32, Format::Bc1);
    let dictionary = |first| {
        let (mut raster, levels) =
            (raster_from(fixture, first, "a", 8), fixture.levels_from(first).collect::<Vec<_>>());
        (raster[0], raster[87]) = (5, 12);
        txd(&[[&raster[..88], &(levels.concat().len() as u32).to_le_bytes(), &levels.concat()].concat()])
    };
    assert!(shrunk("a.txd", dictionary(0), "--max-size 16") == dictionary(1));
}

#[test]
fn a_compressed_top_level_stays_whole_blocks() {
    for ((width, height), expected) in [((200, 120), (48, 28, 6)), ((256, 4), (64, 4, 7))] {
        let file =
            shrunk("a.txd", txd_of(&[("a", Fixture::new(1, width, height, Format::Bc1))]), "--max-size 64");
        let shape = read(&file, 0).0;
        assert_eq!(
            (shape.width, shape.height, shape.levels, shape.format),
            (expected.0, expected.1, expected.2, Format::Bc1)
        );
    }
}

#[test]
fn mips_are_added_below_the_stored_level() {
    let bare = txd(&[raster_of("a", 9, &quarters(64, 64), Format::Bc1)]);
    let file = shrunk("a.txd", bare.clone(), "--mips");
    let (raster, top) = (&file[FIRST_RASTER..], FIRST_RASTER + 88..FIRST_RASTER + 92 + 2048);
    assert!((raster[73] & 0x80, raster[85]) == (0x80, 7) && file[top.clone()] == bare[top]);
    assert_eq!(read(&file, 3).1, quarters(8, 8));
}

#[test]
fn compression_picks_dxt1_or_dxt5_and_says_so_as_each_platform_does() {
    let (opaque, mut glass) = (quarters(16, 16), quarters(16, 16));
    glass.rgba[3] = 100;
    // From the raster format to the flags.
    for (platform, picture, header) in [
        (9, &opaque, b"\0\x02\0\0DXT1\x10\0\x10\0\x10\x01\x04\x08"),
        (9, &glass, b"\0\x03\0\0DXT5\x10\0\x10\0\x10\x01\x04\x09"),
        (8, &opaque, b"\0\x02\0\0\0\0\0\0\x10\0\x10\0\x10\x01\x04\x01"),
        (8, &glass, b"\0\x03\0\0\x01\0\0\0\x10\0\x10\0\x10\x01\x04\x05"),
    ] {
        let file = shrunk("a.txd", txd(&[raster_of("a", platform, picture, Format::Rgba8)]), "--compress");
        assert_eq!(&file[FIRST_RASTER + 72..][..16], header);
        read(&file, 0).1.assert_near(picture, 1, "the compressed level");
    }
    let odd = txd(&[raster_of("a", 9, &quarters(18, 16), Format::Rgba8)]);
    assert!(shrunk("a.txd", odd.clone(), "--compress") == odd);
}

#[test]
fn both_versions_of_archive_keep_their_entries() {
    let fixture = Fixture::new(1, 256, 256, Format::Bc1);
    let archive = |first| {
        let mut dictionary = txd(&[raster_from(fixture, first, "a", 9)]);
        // New entries end in zeros, where the fixture's end in stale bytes.
        dictionary
            .resize(if first > 0 { dictionary.len().next_multiple_of(2048) } else { dictionary.len() }, 0);
        img(&[
            ("a.dff", vec![1; 3000]),
            ("a.TXD", dictionary),
            ("empty.col", Vec::new()),
            ("z.ifp", vec![2; 9]),
        ])
    };
    assert!(shrunk("a.img", archive(0), "--max-size 64") == archive(2));

    let split = |first| {
        let whole = archive(first);
        let mut directory = whole[8..8 + 4 * 32].to_vec();
        directory.chunks_mut(32).for_each(|entry| entry[0] -= 1);
        [("A.DIR", directory), ("a.img", whole[2048..].to_vec())]
    };
    for input in ["pack", "pack/a.img", "pack/A.DIR", "pack/a.img pack/A.DIR"] {
        let home = pack(&split(0));
        texpool(&home, &format!("shrink {input} --out out --max-size 64")).succeeded();
        assert!(
            contents(&home.path().join("out")).into_values().eq(split(2).map(|(_, bytes)| bytes)),
            "{input}"
        );
    }
}

#[test]
fn dds_and_ktx2_keep_the_levels_of_each_layer() {
    let flat = Fixture::new(1, 64, 64, Format::Bc3);
    for fixture in [flat, flat.cube(), flat.array(3), Fixture::new(2, 50, 30, Format::Rgba8)] {
        let (smaller, levels) =
            (fixture.shape.starting_at(2), fixture.levels_from(2).collect::<Vec<_>>().concat());
        let file = shrunk("a.dds", fixture.dds(), "--max-size 16");
        assert!(read(&file, 0).0 == smaller && file[fixture.dds_header().len()..] == levels);
        for with_zlib in [false, true] {
            let file = shrunk(
                "a.ktx2",
                fixture.ktx2(with_zlib, &[("KTXwriter", "another"), ("author", "someone")]),
                "--max-size 16",
            );
            let has = |word: &[u8]| file.windows(word.len()).any(|bytes| bytes == word);
            assert!(read(&file, 0).0 == smaller && has(b"someone") && has(b"texpool") && !has(b"another"));
            read(&file, 1).1.assert_near(&fixture.picture(3, 0), 1, "a level");
        }
    }
    // It is filtered to whole blocks, all of which must show.
    let thin = shrunk("a.ktx2", Fixture::new(1, 64, 2, Format::Bc1).ktx2(false, &[]), "--max-size 32");
    assert_eq!(read(&thin, 0).0.level_size(0), (32, 4));
    let bare = Fixture::new(1, 8, 8, Format::Rgba8).array(2).levels(1);
    let shape = read(&shrunk("a.dds", bare.dds(), "--mips --compress"), 0).0;
    assert_eq!(shape, Shape { format: Format::Bc3, levels: 4, ..bare.shape });
    let (shape, top) = read(&shrunk("a.ktx2", bare.ktx2(false, &[]), "--mips"), 0);
    assert_eq!((shape.levels, top), (4, bare.picture(0, 0)));
}

#[test]
fn images_stay_in_their_own_format() {
    let home = pack(&[("a.jpg", quarters(100, 60).png())]);
    texpool(&home, "shrink pack --out out --max-size 64 --mips --compress").succeeded();
    assert_eq!(Picture::open(&home.path().join("out/a.jpg")), quarters(50, 30));

    let bottom_up_tga = |side: u8| {
        let picture = quarters(side.into(), side.into());
        let texels = picture.texels().rchunks(side.into()).flatten().flat_map(|&[r, g, b, _]| [b, g, r]);
        [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, side, 0, side, 0, 24, 0]
            .into_iter()
            .chain(texels)
            .collect::<Vec<u8>>()
    };
    assert_eq!(shrunk("a.tga", bottom_up_tga(16), "--max-size 4"), bottom_up_tga(4));
}

#[test]
fn a_height_map_keeps_its_bits_and_its_gamma() {
    let (mut file, gamma) = (Vec::new(), png::ScaledFloat::new(1.0));
    let mut encoder = png::Encoder::new(&mut file, 2, 2);
    encoder.set_depth(png::BitDepth::Sixteen);
    encoder.set_source_gamma(gamma);
    let heights = [1000_u16, 1002, 1004, 1006].map(u16::to_be_bytes);
    encoder.write_header().unwrap().write_image_data(heights.as_flattened()).unwrap();
    let mut reader =
        png::Decoder::new(std::io::Cursor::new(shrunk("a.png", file, "--max-size 1"))).read_info().unwrap();
    assert_eq!(reader.info().gama_chunk, Some(gamma));
    assert_eq!(reader.next_row().unwrap().unwrap().data(), 1003_u16.to_be_bytes());
}

#[test]
fn a_png_keeps_its_exif_and_an_animation_stays_whole() {
    let exif = b"II*\0\x08\0\0\0\0\0\0\0\0\0";
    let png_of = |frames: u32| {
        let (mut file, mut info) = (Vec::new(), png::Info::with_size(16, 16));
        info.exif_metadata = Some(exif.into());
        let mut encoder = png::Encoder::with_info(&mut file, info).unwrap();
        if frames > 1 {
            encoder.set_animated(frames, 0).unwrap();
        }
        let mut writer = encoder.write_header().unwrap();
        (0..frames).for_each(|frame| writer.write_image_data(&[frame as u8; 256]).unwrap());
        writer.finish().unwrap();
        file
    };
    let copy = png::Decoder::new(std::io::Cursor::new(shrunk("a.png", png_of(1), "--max-size 8")))
        .read_info()
        .unwrap();
    assert_eq!((copy.info().width, copy.info().exif_metadata.as_deref()), (8, Some(&exif[..])));

    let home = pack(&[("fire.png", png_of(2))]);
    texpool(&home, "shrink pack --out out --max-size 8").failed(1, "fire.png: shrinking an animated PNG");
    assert_eq!(std::fs::read(home.path().join("out/fire.png")).unwrap(), png_of(2));
}

#[test]
fn textures_that_an_option_cannot_apply_to_are_counted() {
    let dds = |width, format| Fixture::new(1, width, 16, format).levels(1).dds();
    let home = pack(&[
        ("even.dds", dds(16, Format::Rgba8)),
        ("odd.dds", dds(18, Format::Rgba8)),
        ("done.dds", dds(16, Format::Bc1)),
        ("a.png", quarters(16, 16).png()),
    ]);
    for (option, count) in [("--mips", 1), ("--compress", 2), ("--max-size 8", 0)] {
        let shrink =
            |more| texpool(&home, &format!("shrink pack --out out --force {option}{more}")).succeeded();
        assert_eq!(shrink(" --json").json()["passed_over_textures"], count, "{option}");
        assert_eq!(shrink("").stdout.contains("cannot get"), count > 0, "{option}");
    }
}

#[test]
fn what_is_broken_is_named_and_copied_as_it_is() {
    let (fixture, png) =
        (Fixture::new(1, 64, 64, Format::Bc1), Fixture::new(1, 64, 64, Format::Rgba8).picture(0, 0).png());
    let mut alien = fixture.raster("alien", 9);
    alien[0] = 77;
    let mixed = |first| txd(&[alien.clone(), raster_from(fixture, first, "a", 9)]);
    let (two, archive) =
        (txd_of(&[("a", fixture), ("b", fixture)]), img(&[("a.txd", mixed(0)), ("b.dff", vec![1; 9000])]));
    let broken = [
        ("cut.img", archive[..archive.len() - 4096].to_vec()),
        ("cut.png", png[..png.len() / 2].to_vec()),
        ("cut.txd", two[..two.len() - 900].to_vec()),
        ("zipped.ktx2", fixture.levels(1).ktx2(true, &[])),
    ];
    let home = pack(&[&broken[..], &[("mixed.txd", mixed(0))]].concat());
    let outcome = texpool(&home, "shrink pack --out out --max-size 16")
        .failed(1, "mixed.txd: a raster of platform 0x4d");
    let out = contents(&home.path().join("out"));
    assert!(out["mixed.txd"] == mixed(2));
    for (name, bytes) in broken {
        assert!(
            out[name] == bytes && outcome.stderr.contains(&format!("{name}: ")),
            "{name}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn no_damage_to_a_header_stops_the_run_or_loses_a_texture() {
    let fixture = Fixture::new(1, 16, 16, Format::Bc1);
    let dictionary = txd_of(&[("a", fixture), ("b", Fixture::new(2, 8, 8, Format::Rgba8).levels(1))]);
    let mut files = Vec::new();
    for (kind, whole) in [
        ("img", img(&[("a.txd", dictionary.clone()), ("b.txd", dictionary.clone())])),
        ("txd", dictionary),
        ("dds", fixture.array(2).dds()),
        ("ktx2", fixture.ktx2(false, &[])),
    ] {
        for (at, bits) in (4..148).flat_map(|at| [(at, 1), (at, 0x88)]) {
            let mut bytes = whole.clone();
            bytes[at] ^= bits;
            files.push((format!("{at}-{bits}.{kind}"), bytes));
        }
    }
    let home = pack(&files);
    let report = texpool(&home, "shrink pack --out out --max-size 4 --mips --compress --json").json();
    let [before, after] =
        ["pack", "out"].map(|folder| texpool(&home, &format!("audit {folder} --json")).json());
    assert_eq!((&report["files"], &after["textures"]), (&files.len().into(), &before["textures"]));
    assert_eq!(after["device_bytes"], report["device_bytes_after"]);
}

/// Quirks that a rewritten file must not have, as the independent reader names them.
const FAULTS: [&str; 19] = [
    "dictionary-size-too",
    "no-dictionary-extension",
    "no-texture-extension",
    "than-count",
    "slack-after-levels",
    "levels-missing",
    "levels-past-1x1",
    "-level;",
    "zero-size-mip",
    "rows-padded-to-4",
    "header-mips",
    "mip-flag",
    "dxt-without-compressed-flag",
    "dxt-depth-not-16",
    "cut-short",
    "pitch",
    "mips-without-flag",
    "wrong-header-size",
    "undecodable",
];

#[test]
fn an_independent_reader_finds_the_shrunk_corpus_sound() {
    let Some(folder) = corpus::folder() else { return };
    let (home, python) =
        (Folder::new(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("../python/bin/python3"));
    let originals = corpus::files();
    for (out, options) in [("plain", "--max-size 64"), ("packed", "--max-size 64 --mips --compress")] {
        let mut command = crate::command(&home, &format!("shrink --linear --out {out} {options}"));
        command.args(["txd", "img", "dds", "png", "jpeg", "bmp", "tga"].map(|kind| folder.join(kind)));
        let (errors, out) =
            (String::from_utf8(command.output().unwrap().stderr).unwrap(), home.path().join(out));
        let mut changed = 0;
        for (path, rows) in corpus::read_independently(&python, &out) {
            let original = folder.join(path.strip_prefix(&out).unwrap());
            let before = &originals.iter().find(|(path, _)| *path == original).unwrap().1;
            let is_refused = errors.contains(&format!("{}: ", original.display()));
            let is_rewritten = std::fs::read(&path).unwrap() != std::fs::read(&original).unwrap();
            assert!(is_refused || rows.iter().all(|row| row.size.0.max(row.size.1) <= 64), "{path:?}");
            for (old, new) in before.iter().zip(&rows).filter(|(old, _)| is_rewritten && !old.may_refuse) {
                let what = format!("{path:?} {}: {}", new.name, new.note);
                assert!(before.len() == rows.len() && old.name == new.name && !new.may_refuse, "{what}");
                if old.size != new.size {
                    assert!(!FAULTS.iter().any(|fault| format!("{};", new.note).contains(fault)), "{what}");
                    assert!(!new.note.contains("not-multiple-of-4"), "{what}");
                    // Stored mips are whatever their maker drew.
                    let is_comparable = old.mips == 1 && !old.note.contains("alpha-ambiguous");
                    let is_near = old.mean().iter().zip(new.mean()).all(|(old, new)| old.abs_diff(new) <= 16);
                    assert!(is_near || !is_comparable, "{what} {:?} {:?}", old.mean(), new.mean());
                    changed += 1;
                }
            }
        }
        assert!(changed > 400, "{changed}");
    }
}
