//! Where `texpool shrink` writes, and where it does not.

use serde_json::json;
use texpool::Format;
use texpool_testkit::{Fixture, Folder, img, txd_of};

use crate::{contents, pack, texpool};

fn dictionary() -> Vec<u8> {
    txd_of(&[("a", Fixture::new(1, 64, 64, Format::Bc1).levels(3))])
}

#[test]
fn all_that_needs_no_change_is_copied_byte_for_byte() {
    let padded = [txd_of(&[("a", Fixture::new(1, 16, 16, Format::Bc1))]), vec![0; 99]].concat();
    let home = pack(&[
        ("big.txd", dictionary()),
        ("deep/er/small.txd", padded.clone()),
        ("deep/small.img", img(&[("a.txd", padded)])),
        (".hidden", Vec::new()),
        ("BMW.txt", b"BMW, and nothing to do with bitmaps".into()),
        ("lone.dir", vec![7; 32]),
    ]);
    std::fs::create_dir(home.path().join("pack/empty")).unwrap();
    let mut before = contents(&home.path().join("pack"));
    let report = texpool(&home, "shrink pack --out out --max-size 32 --json").succeeded().json();
    assert_eq!(contents(&home.path().join("pack")), before);

    let (bytes, small) = (before.values().map(Vec::len).sum::<usize>(), 2 * (128 + 32 + 8 + 8 + 8));
    let expected = json!({
        "files": 6, "textures": 3, "changed_textures": 1, "bytes_before": bytes, "bytes_after": bytes - 2048 - 4,
        "device_bytes_before": small + 2048 + 512 + 128, "device_bytes_after": small + 512 + 128,
        "passed_over_textures": 0,
    });
    let mut after = contents(&home.path().join("out"));
    assert_ne!(after.remove("big.txd"), before.remove("big.txd"));
    assert!(report == expected && after == before && home.path().join("out/empty").is_dir(), "{report}");
}

#[test]
fn several_paths_keep_their_names_and_never_replace_each_other() {
    let home = pack(&[("cars/a.txd", dictionary()), ("peds/a.txd", dictionary()), ("b.txd", dictionary())]);
    let text =
        texpool(&home, "shrink pack/cars pack/peds/ pack/b.txd --out out --max-size 32").succeeded().stdout;
    assert!(contents(&home.path().join("out")).keys().eq(["b.txd", "cars/a.txd", "peds/a.txd"]));
    assert!(text.trim_end().ends_with("On a device      7.9 KiB     1.9 KiB    -76%"), "{text}");
    texpool(&home, "shrink pack/cars/a.txd pack/peds/a.txd --out flat --mips --force")
        .failed(1, "would replace that of");
}

#[test]
fn an_output_that_overlaps_the_input_is_refused_before_anything_is_written() {
    let home = pack(&[("a.txd", dictionary()), ("sub/b.txd", dictionary())]);
    let before = contents(home.path());
    for (input, out) in [
        ("pack", "pack"),
        ("pack", "pack/new/deeper"),
        ("pack", "new/../pack/sub"),
        ("pack/sub", "pack"),
        ("pack", "."),
        ("pack/a.txd", "pack"),
    ] {
        texpool(&home, &format!("shrink {input} --out {out} --max-size 8 --force"))
            .failed(2, "overlaps the input");
    }
    assert_eq!(contents(home.path()), before);
    texpool(&home, "shrink pack --out pack/new/../../pack2 --max-size 8").succeeded();
    assert!(!home.path().join("pack/new").exists() && !home.path().join("new").exists());
}

#[test]
#[cfg(unix)]
fn no_link_leads_a_copy_onto_the_input() {
    use std::os::unix::fs::symlink;
    let home = pack(&[("a.txd", dictionary()), ("sub/b.txd", dictionary())]);
    let (at, before) = (|path: &str| home.path().join(path), contents(&home.path().join("pack")));
    let shrink_to = |out: &str| texpool(&home, &format!("shrink pack --out {out} --max-size 8 --force"));
    ["folder", "soft", "hard", "held"].iter().for_each(|name| std::fs::create_dir(at(name)).unwrap());
    symlink(at("pack"), at("alias")).unwrap();
    shrink_to("alias/new").failed(2, "overlaps");
    symlink(at("pack/sub"), at("folder/sub")).unwrap();
    shrink_to("folder").failed(2, "links to a place outside --out");
    symlink(at("pack/a.txd"), at("soft/a.txd")).unwrap();
    std::fs::hard_link(at("pack/a.txd"), at("hard/a.txd")).unwrap();
    shrink_to("soft").succeeded();
    shrink_to("hard").succeeded();
    symlink(home.write("held/c.txd", &dictionary()), at("pack/c.txd")).unwrap();
    shrink_to("held").failed(2, "overlaps");
    assert_eq!((contents(&at("pack")), &contents(&at("held"))["c.txd"]), (before, &dictionary()));
}

#[test]
#[cfg(unix)]
fn links_out_of_the_pack_are_copied_only_when_asked() {
    let home = pack(&[("a.txt", b"mine".to_vec()), ("../private/key", b"secret".to_vec())]);
    for (target, link) in [("a.txt", "b.txt"), ("../private/key", "readme"), ("../private", "more")] {
        std::os::unix::fs::symlink(target, home.path().join("pack").join(link)).unwrap();
    }
    let names = |out: &str| contents(&home.path().join(out)).into_keys().collect::<Vec<_>>();
    let outcome =
        texpool(&home, "shrink pack --out out --mips").failed(1, "readme: it links to a place outside");
    assert!(names("out") == ["a.txt", "b.txt"] && outcome.stderr.lines().count() == 2);
    texpool(&home, "shrink pack --out all --mips --follow-links").succeeded();
    assert_eq!(names("all"), ["a.txt", "b.txt", "more/key", "readme"]);
}

#[test]
fn nothing_is_overwritten_unasked() {
    let home = pack(&[("a.txd", dictionary()), ("b.txd", dictionary())]);
    std::fs::create_dir(home.path().join("out")).unwrap();
    home.write("out/a.txd", b"mine");
    texpool(&home, "shrink pack --out out --max-size 8").failed(1, "a.txd: it exists already");
    let first = contents(&home.path().join("out"));
    assert!(first["a.txd"] == b"mine" && first["b.txd"].len() < dictionary().len());
    texpool(&home, "shrink pack --out out --max-size 8 --force").succeeded();
    assert!(contents(&home.path().join("out")).values().eq([&first["b.txd"]; 2]));
}

#[test]
fn wrong_usage_and_missing_inputs_make_no_folder() {
    let home = Folder::new();
    texpool(&home, "shrink pack --out out").failed(2, "--max-size");
    texpool(&home, "shrink pack --out out --max-size 0").failed(2, "--max-size");
    texpool(&home, "shrink pack --out out --max-size 8").failed(1, "pack: ");
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_is_killed_leaves_no_partial_file() {
    let huge = Fixture::new(1, 16_384, 16_384, Format::Rgba8).levels(1);
    let home = pack(&[("huge.dds", huge.dds_header())]);
    let file = std::fs::File::options().write(true).open(home.path().join("pack/huge.dds")).unwrap();
    file.set_len(128 + huge.shape.bytes()).unwrap();
    let mut child = crate::command(&home, "shrink pack --out out --max-size 16384").spawn().unwrap();
    let out = home.path().canonicalize().unwrap().join("out");
    let is_under_way = |link: &std::path::Path| {
        link.read_link().is_ok_and(|target| target.starts_with(&out))
            && link.metadata().is_ok_and(|file| file.len() > 0)
    };
    let open_files = std::path::PathBuf::from(format!("/proc/{}/fd", child.id()));
    while !open_files.read_dir().unwrap().flatten().any(|link| is_under_way(&link.path())) {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it could be killed");
    }
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success() && out.read_dir().unwrap().count() == 0);
}
