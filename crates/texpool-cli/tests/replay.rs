//! `texpool replay`, run as a user would.

mod common;

use std::time::{Duration, Instant};

use serde_json::Value;
use texpool::{Config, Detail, Format, Heap, Pool};
use texpool_testkit::{Fixture, Folder};

/// Each of the four textures, with its mips.
const TEXTURE_BYTES: u64 = 349_524;
const FRAMES: u32 = 1000;

/// Records `run.trace` with no budget at all. The frames look at `in_view` of four textures, and every
/// `stay` frames move on by one.
fn record(in_view: usize, stay: u32) -> Folder {
    let (home, mut config) = (Folder::new(), Config::with_budget(0));
    config.cache = None;
    let mut pool = Pool::new(Heap::new(0).unwrap(), config).unwrap();
    let write = |seed| home.write(&format!("{seed}.dds"), &Fixture::new(seed, 256, 256, Format::Rgba8).dds());
    let (handles, start) = ([1, 2, 3, 4].map(|seed| pool.load(write(seed)).unwrap()), Instant::now());
    pool.record(home.path().join("run.trace")).unwrap();
    for frame in 0..FRAMES {
        let seen = handles.iter().cycle().skip((frame / stay) as usize).take(in_view);
        seen.for_each(|&handle| pool.request(handle, Detail::Full));
        pool.next_frame_at(start + Duration::from_millis(10) * frame).unwrap();
    }
    home
}

/// The exit status, stdout and stderr.
fn replay(home: &Folder, arguments: &str) -> (i32, String, String) {
    let outcome = common::texpool(home, &format!("replay {arguments}"));
    (outcome.status.unwrap(), outcome.stdout, outcome.stderr)
}

fn json(home: &Folder, arguments: &str) -> Value {
    let (status, stdout, stderr) = replay(home, &format!("run.trace --json {arguments}"));
    assert_eq!((status, &*stderr), (0, ""));
    serde_json::from_str(&stdout).unwrap()
}

#[test]
fn each_budget_and_disk_gets_a_run() {
    let home = record(4, FRAMES);
    let document = json(&home, "--budget 512KiB 4MiB --budget 2MiB --disk 500MB 1MB/s");
    let runs = document["runs"].as_array().unwrap();
    let budgets: Vec<_> = runs.iter().map(|run| run["budget_bytes"].as_u64().unwrap() >> 10).collect();
    assert_eq!(budgets, [512, 4096, 2048, 512, 4096, 2048]);
    assert!(runs.iter().all(|run| run["peak_device_bytes"].as_u64() <= run["budget_bytes"].as_u64()));
    let satisfied = |run: usize| runs[run]["satisfied"].as_f64().unwrap();
    assert!(satisfied(0) == 0.0 && satisfied(1) > 0.99 && satisfied(1) < 1.0);
    assert!(runs[1]["bytes_read"] == 4 * TEXTURE_BYTES && runs[1]["reloads"] == 0);
    // The four arrive one after another in 1.4 s, so on average each lacks 0.87 of the 10 s.
    assert!((0.90..0.92).contains(&satisfied(4)), "{}", satisfied(4));
    assert!(
        document["smallest_budget_bytes"] == 2 << 20
            && document["disks"][1]["smallest_budget_bytes"].is_null()
    );
    assert!(document["frames"] == FRAMES && document["textures"] == 4);
}

#[test]
fn the_smallest_budget_is_found_named_and_drawn() {
    let home = record(4, FRAMES);
    let smallest = json(&home, "--svg curve.svg")["smallest_budget_bytes"].as_u64().unwrap();
    // A sixteenth of a budget is kept free.
    let needed = 4 * TEXTURE_BYTES * 16 / 15;
    assert!((needed..needed + needed / 20).contains(&smallest), "{smallest}");
    let size = format!("{:.1} MiB", smallest as f64 / 1_048_576.0);
    assert!(
        replay(&home, "run.trace").1.ends_with(&format!("The smallest budget that reaches 99% is {size}.\n"))
    );
    let svg = std::fs::read_to_string(home.path().join("curve.svg")).unwrap();
    assert!(
        svg.starts_with("<svg") && svg.contains(&format!("reaches 99% with {size}")) && !svg.contains("NaN")
    );
    assert!(replay(&home, "run.trace --budget 1MiB").1.contains("None of these reaches 99%"));
    assert!(replay(&home, "run.trace --disk 1MB").1.contains("No budget reaches 99%"));
}

#[test]
fn a_budget_that_holds_only_the_view_reloads() {
    let document = json(&record(1, 50), "--budget 500kB 4MiB");
    // There are 20 stays, of which the first four are first loads.
    assert!(document["runs"][0]["reloads"] == 16 && document["runs"][1]["reloads"] == 0, "{document}");
}

#[test]
fn a_cut_trace_is_replayed_and_other_bad_input_is_named() {
    let home = record(1, 50);
    let whole = std::fs::read(home.path().join("run.trace")).unwrap();
    let mut old = include_bytes!("../../texpool/tests/version1.trace").to_vec();
    home.write("cut.trace", &old[..old.len() - 1]);
    let (status, stdout, stderr) = replay(&home, "cut.trace --budget 8MiB");
    assert!(status == 0 && stdout.contains("8.0 MiB") && stderr.contains("was cut off"), "{stderr}");

    home.write("empty.trace", &whole[..16]);
    old[30] ^= 1;
    home.write("damaged.trace", &old);
    old[12] = 2;
    home.write("later.trace", &old);
    for (file, cause) in [
        ("empty.trace", "no frames"),
        ("damaged.trace", "checksum"),
        ("later.trace", "version 2"),
        ("1.dds", "not a texpool trace"),
        ("missing.trace", "os error 2"),
    ] {
        let (status, stdout, stderr) = replay(&home, file);
        assert!(
            status == 1 && stdout.is_empty() && stderr.contains(file) && stderr.contains(cause),
            "{stderr}"
        );
    }
    for wrong in ["--budget lots", "--budget 1,5G", "--disk 1,024MB", "--disk 0", "--seek=-1"] {
        assert_eq!(replay(&home, &format!("run.trace {wrong}")).0, 2);
    }
    assert_eq!(replay(&home, "run.trace --budget 1MiB --svg run.trace").0, 1);
    assert_eq!(std::fs::read(home.path().join("run.trace")).unwrap(), whole);
}
