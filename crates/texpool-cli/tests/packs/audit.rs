//! `texpool audit`, on a terminal and as JSON.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use texpool::Format;
use texpool_testkit::{Fixture, Picture, corpus, img, txd, txd_of};

use crate::{pack, raster_of, texpool};

fn rows<'a>(document: &'a Value, list: &str) -> &'a [Value] {
    document[list].as_array().unwrap()
}

/// The names of the textures that have a kind of waste.
fn wasteful<'a>(document: &'a Value, kind: &str) -> BTreeSet<&'a str> {
    rows(document, "waste")
        .iter()
        .filter(|row| row["kind"] == kind)
        .map(|row| row["name"].as_str().unwrap())
        .collect()
}

fn opaque_noise(width: u32, height: u32) -> Picture {
    let mut picture = Fixture::new(7, width, height, Format::Rgba8).picture(0, 0);
    picture.rgba.chunks_mut(4).for_each(|texel| texel[3] = 255);
    picture
}

/// Twice the size, with each texel a blend of the four nearest.
fn scaled_up(small: &Picture) -> Picture {
    let taps = |at: u32, side: u32| [(at / 2, 3), ((at / 2 + at % 2 * 2).clamp(1, side) - 1, 1)];
    Picture::from_fn(2 * small.width, 2 * small.height, |x, y| {
        std::array::from_fn(|channel| {
            let row = |(y, down): (u32, u32)| -> u32 {
                let value = |x| u32::from(small.texels()[(y * small.width + x) as usize][channel]);
                taps(x, small.width).map(|(x, across)| value(x) * across * down).iter().sum()
            };
            ((taps(y, small.height).map(row).iter().sum::<u32>() + 8) / 16) as u8
        })
    })
}

#[test]
fn bytes_are_counted_as_stored_and_copies_are_found_in_any_container() {
    let (brick, sign) =
        (Fixture::new(1, 64, 64, Format::Bc1), Fixture::new(2, 32, 16, Format::Rgba8).levels(1));
    let mut nearly = brick.dds();
    *nearly.last_mut().unwrap() ^= 1;
    let home = pack(&[
        ("a.TXD", txd_of(&[("brick", brick), ("sign", sign), ("bare", brick.levels(1))])),
        ("b.img", img(&[("x.txd", txd(&[brick.raster("wall", 8)])), ("x.dff", vec![1; 99])])),
        ("c.png", brick.dds()),
        ("d.dds", nearly),
        ("e.png", sign.picture(0, 0).png()),
        ("f.ktx2", Fixture::new(3, 8, 8, Format::Bc3).cube().levels(2).ktx2(true, &[])),
        ("notes/BMX.txt", b"BMX handling, and nothing to do with bitmaps".into()),
    ]);
    let document = texpool(&home, "audit pack ./pack/a.TXD --json").succeeded().json();
    let chain = 2048 + 512 + 128 + 32 + 8 + 8 + 8;
    assert_eq!(document["device_bytes"], 4 * chain + 3 * 2048 + 6 * (64 + 16));
    assert_eq!(document["duplicate_bytes"], 2 * chain + 2048);
    assert_eq!((&document["textures"], &document["other_files"]), (&json!(8), &json!(1)));
    assert_eq!(
        document["formats"][0],
        json!({ "format": "BC1", "textures": 5, "device_bytes": 4 * chain + 2048 })
    );
    assert_eq!(document["files"][0]["device_bytes"], chain + 2 * 2048);
    let names = |group: &Value| rows(group, "copies").iter().map(|copy| copy["name"].clone()).collect();
    let groups: Vec<Value> = rows(&document, "duplicates").iter().map(names).collect();
    assert_eq!(groups, [json!(["brick", "x.txd/wall", ""]), json!(["sign", ""])]);
}

#[test]
fn waste_is_ranked_by_the_bytes_at_stake() {
    let (noise, flat) = (opaque_noise(64, 64), Picture::from_fn(256, 256, |_, _| [9, 99, 199, 255]));
    let rasters = [
        Fixture::new(1, 512, 512, Format::Bc1).raster("sound", 9),
        raster_of("solid", 9, &noise, Format::Bc3),
        raster_of("flat", 9, &flat, Format::Bc1),
        Fixture::new(1, 128, 128, Format::Rgba8).levels(2).raster("raw", 9),
    ];
    let home = pack(&[("a.txd", txd(&rasters))]);
    let document = texpool(&home, "audit pack --json").succeeded().json();
    let found: Vec<_> =
        rows(&document, "waste").iter().map(|row| json!([row["name"], row["kind"], row["bytes"]])).collect();
    let expected = [
        json!(["raw", "uncompressed", (128 * 128 + 64 * 64) * (4 - 1)]),
        json!(["flat", "single_colour", 32_768 - 8]),
        json!(["solid", "no_mips", 4096 - 1024]),
        json!(["solid", "opaque_alpha", 4096 - 2048]),
    ];
    assert_eq!(found, expected);
    let text = texpool(&home, "audit pack --top 1").succeeded().stdout;
    assert!(
        text.contains("60.0 KiB  uncompressed   128x128 B8G8R8A8") && text.contains("and 3 more"),
        "{text}"
    );
}

#[test]
fn one_odd_texel_is_enough_to_clear_a_texture() {
    let formats = [Format::Rgba8, Format::Bc2, Format::Bc3];
    let mut rasters = Vec::new();
    for format in formats {
        for (name, last) in [("plain", [0, 0, 255, 255]), ("spot", [255; 4]), ("hole", [0, 0, 255, 100])] {
            // Its blocks overhang, and it takes more than one buffer.
            let picture =
                Picture::from_fn(602, 450, |x, y| if (x, y) == (601, 449) { last } else { [0, 0, 255, 255] });
            rasters.push(raster_of(&format!("{name} {format:?}"), 9, &picture, format));
        }
    }
    let document = texpool(&pack(&[("a.txd", txd(&rasters))]), "audit pack --json").succeeded().json();
    assert_eq!(wasteful(&document, "single_colour"), ["plain Bc2", "plain Bc3", "plain Rgba8"].into());
    assert_eq!(wasteful(&document, "opaque_alpha"), ["spot Bc2", "spot Bc3", "spot Rgba8"].into());
}

#[test]
fn upscaled_images_are_told_from_sharp_ones() {
    let (small, sharp) = (opaque_noise(128, 128), opaque_noise(256, 256));
    let (blended, at) =
        (scaled_up(&small), |picture: &Picture, x, y| picture.texels()[(y * picture.width + x) as usize]);
    let doubled = Picture::from_fn(256, 256, |x, y| at(&small, x / 2, y / 2));
    let is_letter = |x, y| (200..206).contains(&x) && (150..158).contains(&y) && (x + y / 2) % 2 == 0;
    let sign = Picture::from_fn(256, 256, |x, y| if is_letter(x, y) { [0, 0, 0, 255] } else { [255; 4] });
    let grey = |picture: &Picture| {
        Picture::from_fn(256, 256, |x, y| at(picture, x, y).map(|_| at(picture, x, y)[0]))
    };
    let rasters = [
        raster_of("blended", 9, &blended, Format::Rgba8),
        raster_of("blended BC3", 9, &grey(&blended), Format::Bc3),
        raster_of("doubled", 9, &doubled, Format::Rgba8),
        raster_of("doubled BC1", 9, &doubled, Format::Bc1),
        raster_of("sharp", 9, &sharp, Format::Rgba8),
        raster_of("sharp BC1", 9, &sharp, Format::Bc1),
        raster_of("sign", 9, &sign, Format::Rgba8),
        raster_of("sign BC1", 9, &sign, Format::Bc1),
    ];
    let document = texpool(&pack(&[("a.txd", txd(&rasters))]), "audit pack --json").succeeded().json();
    assert_eq!(wasteful(&document, "upscaled"), ["blended", "blended BC3", "doubled", "doubled BC1"].into());
}

#[test]
fn broken_files_are_named_and_the_rest_is_counted() {
    let fixture = Fixture::new(1, 16, 16, Format::Bc1).levels(1);
    let (whole, png) = (txd_of(&[("kept", fixture), ("lost", fixture)]), opaque_noise(64, 64).png());
    let home = pack(&[
        ("cut.txd", whole[..whole.len() - 60].into()),
        ("empty.DDS", Vec::new()),
        ("half.dat", png[..png.len() / 2].into()),
        ("model.dff", vec![0x10; 500]),
    ]);
    let document = texpool(&home, "audit pack --json").failed(1, "empty.DDS: the file is empty").json();
    let broken: Vec<_> =
        rows(&document, "broken").iter().map(|row| json!([row["name"], row["error"]])).collect();
    let cut = "the file is cut short";
    assert_eq!(broken, [json!(["lost", cut]), json!(["", "the file is empty"]), json!(["", cut])]);
    assert_eq!(document["device_bytes"], 128);
    texpool(&home, "audit pack/model.dff").failed(1, "model.dff: not a texture file");
    texpool(&home, "audit nowhere").failed(1, "nowhere: ");
}

#[test]
fn max_bytes_fails_only_a_pack_that_is_over_it() {
    let home = pack(&[("a.dds", Fixture::new(1, 64, 32, Format::Bc1).levels(1).dds())]);
    texpool(&home, "audit pack --max-bytes 1KiB").succeeded();
    let over =
        texpool(&home, "audit pack --max-bytes 1023 --json --html a.html").failed(1, "1 B over the limit");
    assert!(over.json()["device_bytes"] == 1024 && home.path().join("a.html").exists());
    texpool(&home, "audit pack --max-bytes lots").failed(2, "--max-bytes");
}

#[test]
fn the_page_never_replaces_a_texture_file() {
    let bytes = txd_of(&[("a", Fixture::new(1, 4, 4, Format::Bc1))]);
    let home = pack(&[("a.txd", bytes.clone()), ("b.txd", bytes.clone())]);
    texpool(&home, "audit --html pack/a.txd pack/b.txd").failed(1, "would replace the texture file");
    texpool(&home, "audit pack --html pack").failed(1, "needs the name of a file");
    assert_eq!(std::fs::read(home.path().join("pack/a.txd")).unwrap(), bytes);
}

#[test]
fn names_cannot_steer_a_terminal() {
    let bare = Fixture::new(1, 16, 16, Format::Bc1).levels(1);
    let file = if cfg!(windows) { "\u{9b}.txd" } else { "\x1b[1m\u{9b}\r.txd" };
    let home = pack(&[(file, txd_of(&[("\x1b[2J\x07", bare), ("\n\x7f", bare)]))]);
    for arguments in ["audit pack", "audit pack --json"] {
        let text = texpool(&home, arguments).succeeded().stdout;
        assert!(text.contains("x1b[2J") && text.contains("x0a"), "{text}");
        assert!(!text.chars().any(|letter| letter.is_control() && letter != '\n'), "{text:?}");
    }
}

/// The survey that came with it counts 178 textures there, of which 92 are distinct.
#[test]
fn the_duplicates_of_the_corpus_are_those_that_were_counted_independently() {
    let Some(folder) = corpus::folder() else { return };
    let mut files = crate::contents(&folder.join("txd"));
    files.retain(|name, _| name.starts_with("shared_"));
    let files: Vec<_> = files.into_iter().collect();
    let document = texpool(&pack(&files), "audit pack --json").succeeded().json();
    let copies: usize =
        rows(&document, "duplicates").iter().map(|group| rows(group, "copies").len() - 1).sum();
    assert_eq!((&document["textures"], copies), (&json!(178), 178 - 92));
}
