//! The 32-bit Windows command on Direct3D 9, run through `scripts/wine`.
#![cfg(target_os = "linux")]

use std::process::Command;

use serde_json::Value;
use texpool::Format;
use texpool_testkit::{Fixture, Folder, Picture};

const WINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/wine");

fn run(program: &str, home: &Folder, arguments: &[&str]) -> Value {
    let mut command = Command::new(program);
    command.args(arguments).arg("--json").current_dir(home.path()).env("TEXPOOL_CACHE_DIR", "cache");
    let output = command.env("TEXPOOL_PROFILE", "dev").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn home_with_pack() -> Folder {
    let home = Folder::new();
    std::fs::create_dir(home.path().join("pack")).unwrap();
    home
}

#[test]
fn fly_draws_what_wgpu_does_and_survives_a_new_device() {
    let home = home_with_pack();
    (0..12)
        .for_each(|seed| _ = home.write(&format!("pack/{seed}.png"), &Picture::waves(512, 512, seed).png()));
    home.write("pack/cube.dds", &Fixture::new(1, 8, 8, Format::Bc1).cube().dds());
    let fly = |program, backend, more: &[&str]| {
        let arguments = [
            "fly",
            "pack",
            "--frames",
            "20",
            "--lose-device-at",
            "9",
            "--screenshot",
            "shot.png",
            "--backend",
            backend,
        ];
        let report = run(program, &home, &[&arguments, more].concat());
        assert!(report["backend"] == backend && report["recovery_ms"].as_f64() > Some(0.0));
        Picture::open(&home.path().join("shot.png"))
    };
    let expected = fly(env!("CARGO_BIN_EXE_texpool"), "wgpu", &["--headless"]);
    for window in [&["--headless"][..], &[]] {
        let psnr = fly(WINE, "d3d9", window).psnr(&expected);
        assert!(psnr > 38.0, "{psnr} dB");
    }
}

#[test]
fn extract_gives_each_layer_back_from_the_device() {
    let (home, fixture) = (home_with_pack(), Fixture::new(1, 200, 200, Format::Bc3));
    for (index, fixture) in [fixture, fixture.cube(), fixture.array(3)].into_iter().enumerate() {
        home.write(&format!("pack/{index}.dds"), &fixture.dds());
    }
    let report = run(WINE, &home, &["extract", "pack", "--out", "out", "--via", "d3d9", "--level", "2"]);
    let images = report["images"].as_array().unwrap();
    assert_eq!(images.len(), 10);
    for image in images {
        let found = Picture::open(&home.path().join("out").join(image["png"].as_str().unwrap()));
        found.assert_near(
            &fixture.picture(2, image["layer"].as_u64().unwrap() as u32),
            1,
            &image.to_string(),
        );
    }
}
