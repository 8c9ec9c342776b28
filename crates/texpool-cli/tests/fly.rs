//! `texpool fly`, run as a user would.

mod common;

use std::path::Path;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;
use texpool::Format;
use texpool_testkit::{Fixture, Folder, Picture, corpus, png, txd};

const BACKENDS: [&str; 2] = ["wgpu", "software"];

/// With no display, and with its working and cache folders in `home`.
fn fly(home: &Folder) -> Command {
    let mut command = common::command(home, "fly");
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
    command
}

struct Run {
    status: Option<i32>,
    report: Value,
    stderr: String,
    picture: Picture,
}

fn headless(paths: &[&Path], arguments: &[&str]) -> Run {
    let home = Folder::new();
    let output = fly(&home)
        .args(paths)
        .args(["--headless", "--json", "--screenshot", "shot.png"])
        .args(arguments)
        .output();
    let Output { status, stdout, stderr } = output.unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    let report: Value = serde_json::from_slice(&stdout).expect(&stderr);
    assert!(report["peak_device_bytes"].as_u64() <= report["budget_bytes"].as_u64());
    Run { status: status.code(), report, stderr, picture: Picture::open(&home.path().join("shot.png")) }
}

#[test]
fn the_last_frame_shows_many_textures_in_their_own_colours_and_the_right_way_up() {
    let pack = Folder::new();
    let colour = |index: u8| [40 + index % 4 * 60, 40 + index / 4 % 4 * 60, 40 + index / 16 * 60, 255];
    for index in 0..64 {
        // A white band along the top, and a black one along the bottom.
        let picture = Picture::from_fn(64, 64, |_, y| {
            [[255; 4], colour(index), [0, 0, 0, 255]][usize::from(y >= 8) + usize::from(y >= 56)]
        });
        pack.write(&format!("{index}.PNG"), &png(64, 64, &picture.rgba));
    }
    for backend in BACKENDS {
        let run = headless(&[pack.path()], &["--backend", backend, "--frames", "30"]);
        assert_eq!((run.status, run.picture.width, run.picture.height), (Some(0), 1280, 720));
        assert_eq!((&run.report["backend"], &run.report["textures"]), (&backend.into(), &64.into()));
        for figure in
            ["source_bytes", "bytes_read", "first_textured_ms", "next_frame_p99_ms", "next_frame_max_ms"]
        {
            assert!(run.report[figure].as_f64() > Some(0.0), "{figure}");
        }
        let texels = run.picture.texels();
        let is_near =
            |texel: &[u8; 4], colour: [u8; 4]| texel.iter().zip(colour).all(|(a, b)| a.abs_diff(b) <= 1);
        let areas: Vec<usize> = (0..64)
            .map(|index| texels.iter().filter(|texel| is_near(texel, colour(index))).count())
            .collect();
        let seen = |sizes: std::ops::Range<usize>| areas.iter().filter(|area| sizes.contains(area)).count();
        assert!(
            seen(20..usize::MAX) >= 16 && seen(20..2000) >= 3 && seen(20_000..usize::MAX) >= 1,
            "{areas:?}"
        );

        let is_sky =
            |texel: &[u8; 4]| texel[2] > 225 && texel[0] < 215 && texel[1] > 150 && texel[0] < texel[1];
        let under_sky = |colour| {
            texels
                .iter()
                .zip(&texels[4 * 1280..])
                .filter(|(above, below)| is_sky(above) && is_near(below, colour))
                .count()
        };
        assert!(under_sky([255; 4]) > 300 && under_sky([0, 0, 0, 255]) < 30);
    }
}

#[test]
fn a_small_budget_gives_the_same_picture_as_none() {
    let pack = Folder::new();
    for seed in 0..60 {
        pack.write(
            &format!("{seed}.dds"),
            &Fixture::new(seed, 1024, 1024, [Format::Bc1, Format::Bc3][seed as usize % 2]).dds(),
        );
    }
    for backend in BACKENDS {
        let [tight, ample] = ["7MiB", "1.5G"].map(|budget| {
            headless(&[pack.path()], &["--backend", backend, "--frames", "120", "--budget", budget])
        });
        assert_eq!(
            (&tight.report["budget_bytes"], &ample.report["budget_bytes"]),
            (&(7 << 20).into(), &1_500_000_000.into())
        );
        assert!(tight.report["evictions"].as_u64() > Some(0) && ample.report["evictions"] == 0);
        assert!(tight.picture.psnr(&ample.picture) > 45.0);
        assert!(
            ample.report["bytes_read"].as_u64()
                < ample.report["source_bytes"].as_u64().map(|bytes| bytes / 2)
        );

        let starved =
            headless(&[pack.path()], &["--backend", backend, "--frames", "120", "--budget", "300kb"]);
        assert!(
            starved.report["short_of_budget"].as_u64() > Some(0)
                && starved.picture.psnr(&ample.picture) < 30.0
        );
    }
}

#[test]
fn feedback_gives_the_same_picture_for_fewer_bytes_even_through_a_loss() {
    let pack = Folder::new();
    (0..60).for_each(|seed| {
        _ = pack.write(&format!("{seed}.dds"), &Fixture::new(seed, 1024, 512, Format::Bc1).dds())
    });
    let run = |more: &[&str]| headless(&[pack.path()], &[&["--frames", "6"], more].concat());
    let (bounds, feedback) = (run(&[]), run(&["--feedback", "--lose-device-at", "3"]));
    assert!(bounds.report["feedback"] == false && feedback.report["feedback"] == true);
    assert!(feedback.picture.psnr(&bounds.picture) > 45.0, "{}", feedback.picture.psnr(&bounds.picture));
    assert!(feedback.report["wanted_bytes"].as_u64() < bounds.report["wanted_bytes"].as_u64());

    let software = run(&["--feedback", "--backend", "software"]);
    assert!(software.report["feedback"] == false && software.stderr.contains("detail comes from bounds"));
}

#[test]
fn bad_files_are_named_and_the_others_go_on() {
    let pack = Folder::new();
    let fixture = Fixture::new(1, 64, 64, Format::Bc1);
    pack.write("good.txd", &txd(&[fixture.raster("a", 9), fixture.cube().raster("b", 9)]));
    pack.write("really a dds.png", &fixture.array(2).dds());
    pack.write("notes\x1b[0m.dds", b"hello");
    pack.write("cut.png", &png(64, 64, &fixture.picture(0, 0).rgba)[..300]);
    for backend in BACKENDS {
        let run = headless(
            &[pack.path(), &pack.path().join("good.txd"), Path::new("absent")],
            &["--backend", backend, "--frames", "2"],
        );
        assert_eq!((run.status, &run.report["textures"]), (Some(1), &4.into()));
        for message in [r"notes\u{1b}[0m.dds: not a ", "cut.png: the file is cut short", "absent: "] {
            assert_eq!(run.stderr.matches(message).count(), 1, "{message} in {}", run.stderr);
        }
    }
    let nothing = fly(&pack).args(["--headless", "absent"]).output().unwrap();
    assert!(
        nothing.status.code() == Some(1)
            && String::from_utf8_lossy(&nothing.stderr).contains("no texture to show")
    );
}

#[test]
fn a_recorded_flight_replays_with_its_peak() {
    let pack = Folder::new();
    for seed in 0..12 {
        pack.write(&format!("{seed}.dds"), &Fixture::new(seed, 512, 512, Format::Bc1).dds());
    }
    let trace = pack.path().join("flight.trace");
    let arguments = ["--frames", "40", "--backend", "software", "--record", trace.to_str().unwrap()];
    let flown = headless(&[pack.path()], &arguments).report["peak_device_bytes"].as_f64().unwrap();
    let document = common::texpool(&pack, "replay flight.trace --budget 64MiB --json").succeeded().json();
    let replayed = document["runs"][0]["peak_device_bytes"].as_f64().unwrap();
    assert!(flown > 100_000.0 && (replayed / flown - 1.0).abs() < 0.25, "{replayed} against {flown}");
}

#[test]
fn wrong_usage_has_status_2() {
    for arguments in [["--budget", "lots"], ["--backend", "glide"], ["--frames", "0"]] {
        assert_eq!(fly(&Folder::new()).args(arguments).output().unwrap().status.code(), Some(2));
    }
}

#[test]
fn headless_frames_come_at_most_60_a_second() {
    let pack = Folder::new();
    pack.write("a.dds", &Fixture::new(1, 4, 4, Format::Bc1).dds());
    let started = Instant::now();
    assert_eq!(headless(&[pack.path()], &["--frames", "60"]).report["frames"], 60);
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
fn both_back_ends_draw_the_corpus_alike() {
    let pack = Folder::new();
    pack.write("a.png", &png(300, 200, &Picture::from_fn(300, 200, |x, y| [x as u8, y as u8, 90, 255]).rgba));
    let folders: Vec<_> =
        corpus::folder().iter().flat_map(|corpus| ["txd", "photos"].map(|name| corpus.join(name))).collect();
    let paths: Vec<&Path> = folders.iter().map(AsRef::as_ref).chain([pack.path()]).collect();
    let [gpu, software] = BACKENDS
        .map(|backend| headless(&paths, &["--backend", backend, "--frames", "20", "--budget", "8MiB"]));
    assert!(gpu.picture.psnr(&software.picture) > 35.0, "{}", gpu.picture.psnr(&software.picture));
    assert_eq!(gpu.report["textures"], software.report["textures"]);
    if !folders.is_empty() {
        assert!(gpu.report["textures"].as_u64() > Some(500) && gpu.stderr.contains("title_wii.txd"));
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;

    #[test]
    fn with_no_files_display_or_driver_it_still_makes_a_picture() {
        let home = Folder::new();
        let no_drivers = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"]
            .map(|name| (name, "/nonexistent"));
        let output = fly(&home).envs(no_drivers).args(["--frames", "5", "--json"]).output().unwrap();
        let (report, stderr): (Value, _) =
            (serde_json::from_slice(&output.stdout).unwrap(), String::from_utf8_lossy(&output.stderr));
        assert!(
            output.status.success()
                && stderr.contains("software back end")
                && report["backend"] == "software",
            "{stderr}"
        );
        assert!(report["source_bytes"].as_u64() > report["budget_bytes"].as_u64().map(|budget| 4 * budget));
        let colours: std::collections::HashSet<_> =
            Picture::open(&home.path().join("texpool-fly.png")).texels().iter().copied().collect();
        assert!(colours.len() > 20_000);
        let forced = fly(&home).envs(no_drivers).args(["--backend", "wgpu"]).output().unwrap();
        assert!(
            forced.status.code() == Some(1)
                && String::from_utf8_lossy(&forced.stderr).contains("no usable GPU driver")
        );
    }
}

#[test]
fn the_picture_is_the_same_after_the_device_is_destroyed() {
    let pack = Folder::new();
    (0..20).for_each(|seed| _ = pack.write(&format!("{seed}.png"), &Picture::waves(256, 256, seed).png()));
    for backend in BACKENDS {
        let run = |more: &[&str]| {
            headless(&[pack.path()], &[&["--backend", backend, "--frames", "12"], more].concat())
        };
        let (calm, lost) = (run(&[]), run(&["--lose-device-at", "8"]));
        assert!(calm.report["recovery_ms"].is_null() && lost.report["recovery_ms"].as_f64() > Some(0.0));
        assert!(lost.status == Some(0) && lost.picture.psnr(&calm.picture) > 45.0, "{}", lost.stderr);
    }
}
