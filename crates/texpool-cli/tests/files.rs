//! `texpool inspect` and `texpool extract`, run as a user would.

mod common;

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};
use texpool::Format;
use texpool_testkit::{Fixture, Folder, Picture, corpus, img, png, txd};

const WAYS: [&[&str]; 3] = [&[], &["--via", "software"], &["--via", "wgpu"]];

/// The exit status, the list in the JSON, and all that was printed.
fn texpool(home: &Path, arguments: &[&[&str]]) -> (Option<i32>, Vec<Value>, String) {
    let output = common::command_in(home).args(arguments.concat()).output().unwrap();
    let document: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let list = document.as_object().and_then(|document| document.values().next()?.as_array().cloned());
    (
        output.status.code(),
        list.unwrap_or_default(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn picture(home: &Path, image: &Value) -> Picture {
    Picture::open(&home.join("out").join(image["png"].as_str().unwrap()))
}

#[test]
fn inspect_lists_textures_as_stored_and_names_what_is_cut_short() {
    let (home, fixture) = (Folder::new(), Fixture::new(1, 64, 32, Format::Bc3));
    home.write("a.img", &img(&[("car.txd", txd(&[fixture.levels(3).raster("body", 9)]))]));
    let whole = png(64, 32, &fixture.picture(0, 0).rgba);
    home.write("b.dds", &whole);
    home.write("c.png", &whole[..whole.len() / 2]);
    let (status, textures, printed) =
        texpool(home.path(), &[&["inspect", "--json", "a.img", "b.dds", "c.png"]]);
    assert!(status == Some(1) && printed.contains("c.png: the file is cut short"));
    let row = |file, name, mips, format| json!({ "file": file, "name": name, "width": 64, "height": 32, "mips": mips, "layers": 1, "format": format });
    assert_eq!(textures, [row("a.img", "car.txd/body", 3, "BC3"), row("b.dds", "", 1, "PNG")]);
}

#[test]
fn extract_writes_each_layer_of_the_level_that_is_asked_for() {
    let (home, fixture) = (Folder::new(), Fixture::new(1, 200, 200, Format::Bc1).cube());
    home.write("sky.ktx2", &fixture.ktx2(true, &[]));
    for way in WAYS {
        let (status, images, _) =
            texpool(home.path(), &[&["extract", "sky.ktx2", "--out", "out", "--level", "2", "--json"], way]);
        assert_eq!((status, images.len()), (Some(0), 6));
        for (layer, image) in (0..).zip(&images) {
            assert_eq!(image["layer"], layer);
            picture(home.path(), image).assert_near(&fixture.picture(2, layer), 1, "a face");
        }
        let (status, _, printed) =
            texpool(home.path(), &[&["extract", "sky.ktx2", "--out", "out", "--level", "8"], way]);
        assert!(status == Some(1) && printed.contains("sky.ktx2: it has no level 8"), "{printed}");
    }
}

#[test]
fn odd_and_repeated_names_stay_apart_inside_the_folder_and_off_the_terminal() {
    let names = [
        "../x",
        "/etc/x",
        "..",
        "..\\x",
        "CON",
        "nul.txt",
        "",
        "a",
        "A",
        "a",
        "a-2",
        "\x1b[2J\x07",
        "\u{9b}",
        "-rf",
    ];
    let (home, fixture) = (Folder::new(), |seed| Fixture::new(seed, 4, 4, Format::Rgba8));
    home.write(
        "\x1b[1m\u{9b}.txd",
        &txd(&(0..).zip(names).map(|(seed, name)| fixture(seed).raster(name, 9)).collect::<Vec<_>>()),
    );
    let (_, _, listed) = texpool(home.path(), &[&["inspect", "."]]);
    let (status, images, printed) = texpool(home.path(), &[&["extract", ".", "--out", "out", "--json"]]);
    assert_eq!((status, images.len(), &images[11]["name"]), (Some(0), names.len(), &json!(r"\x1b[2J\x07")));
    assert!(!(listed + &printed).chars().any(|letter| letter.is_control() && letter != '\n'));
    let mut seen = HashSet::new();
    for (seed, image) in (0..).zip(&images) {
        let png = image["png"].as_str().unwrap().to_lowercase();
        assert!(
            png.matches(['/', '.']).count() == 2 && !png.ends_with("/con.png") && seen.insert(png.clone()),
            "{png}"
        );
        assert_eq!(picture(home.path(), image), fixture(seed).picture(0, 0));
    }
    assert_eq!(home.path().read_dir().unwrap().count(), 2);
}

#[test]
fn extract_never_overwrites_an_input() {
    let (home, precious) = (Folder::new(), png(1, 1, &[1, 2, 3, 4]));
    home.write("a.dds", &Fixture::new(1, 4, 4, Format::Bc1).dds());
    let path = home.write("a_dds.png", &precious);
    assert_eq!(texpool(home.path(), &[&["extract", ".", "--out", ".", "--json"]]).1.len(), 2);
    assert_eq!(std::fs::read(path).unwrap(), precious);
}

#[test]
fn extract_replaces_its_own_pictures_and_spares_one_that_was_painted_on() {
    let (home, painted) = (Folder::new(), png(1, 1, &[1, 2, 3, 4]));
    home.write("a.dds", &Fixture::new(1, 4, 4, Format::Bc1).dds());
    let extract =
        |level| texpool(home.path(), &[&["extract", "a.dds", "--out", "out", "--json", "--level", level]]).1;
    let [first, second] = ["0", "1"].map(|level| extract(level).remove(0));
    assert!(first["png"] == "a_dds.png" && second == first && picture(home.path(), &second).width == 2);
    let path = home.write("out/a_dds.png", &painted);
    assert!(extract("0")[0]["png"] == "a_dds-2.png" && std::fs::read(path).unwrap() == painted);
}

#[test]
fn the_corpus_comes_out_right_every_way() {
    let (home, files) = (Folder::new(), corpus::files());
    let paths: Vec<&str> = files.iter().map(|(path, _)| path.to_str().unwrap()).collect();
    for way in WAYS.into_iter().filter(|_| !files.is_empty()) {
        let (_, images, printed) =
            texpool(home.path(), &[&["extract", "--out", "out", "--json"], way, &paths]);
        for (path, (_, rows)) in paths.iter().zip(&files) {
            let mut images = images.iter().filter(|image| image["file"] == *path).peekable();
            for row in rows.iter().filter(|row| row.has_pixels()) {
                let image = images.next().unwrap_or_else(|| panic!("{path} {} is missing", row.name));
                assert_eq!((&image["name"], &image["layer"]), (&json!(row.name), &json!(row.layer)));
                row.assert_matches(
                    &picture(home.path(), image),
                    true,
                    &format!("{path} {} {way:?}", row.name),
                );
            }
            assert!(
                images.peek().is_some()
                    || rows.iter().all(|row| !row.may_refuse || row.has_pixels())
                    || printed.contains(&format!("error: {path}: "))
            );
        }
    }
}

/// As in a 32-bit host, a texture that is lawful but too large fails by itself.
#[test]
#[cfg(target_os = "linux")]
fn a_texture_too_large_for_the_address_space_takes_down_only_itself() {
    let (home, huge) = (Folder::new(), Fixture::new(1, 16_384, 16_384, Format::Rgba8).levels(1));
    let file = std::fs::File::options().write(true).open(home.write("huge.dds", &huge.dds_header())).unwrap();
    file.set_len(128 + huge.shape.bytes()).unwrap();
    home.write("small.dds", &Fixture::new(1, 4, 4, Format::Bc1).dds());
    for way in ["", "--via software"] {
        let script = format!("ulimit -v 1048576; exec \"$0\" extract huge.dds small.dds --out out {way}");
        let output = std::process::Command::new("sh")
            .current_dir(home.path())
            .args(["-c", &script, env!("CARGO_BIN_EXE_texpool")])
            .output()
            .unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(
            output.status.code() == Some(1) && stderr.contains("huge.dds: ") && stdout.contains("Wrote 1 "),
            "{stderr}"
        );
    }
}
