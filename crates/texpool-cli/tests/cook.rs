//! `texpool cook` and `texpool cache`, run as a user would.

mod common;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use texpool::{Cache, Config, Detail, Format, Heap, LoadOptions, Pool};
use texpool_testkit::{Fixture, Folder, Picture};

fn texpool(home: &Folder, arguments: &[&str]) -> Command {
    let mut command = common::command_in(home.path());
    command.args(arguments).arg("--json").stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn report(home: &Folder, arguments: &[&str]) -> Value {
    let output = texpool(home, arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn pack(home: &Folder, count: u32) -> Vec<(PathBuf, Picture)> {
    std::fs::create_dir(home.path().join("pack")).unwrap();
    let pictures = (0..count).map(|seed| (seed, Picture::waves(512, 512, seed)));
    pictures
        .map(|(seed, picture)| (home.write(&format!("pack/{seed}.png"), &picture.png()), picture))
        .collect()
}

/// Returns how many a program that uses the same cache had to cook.
fn load(home: &Folder, pack: &[(PathBuf, Picture)], options: LoadOptions) -> u64 {
    let mut config = Config::default();
    config.cache = Some(Cache::at(home.path().join("cache")));
    let mut pool = Pool::new(Heap::new(64 << 20).unwrap(), config).unwrap();
    for (path, picture) in pack {
        let handle = pool.load_with(path, options).unwrap();
        pool.wait(handle, Detail::Full).unwrap();
        assert!(options != LoadOptions::default() || pool.view(handle).level(0, 0) == picture.rgba);
    }
    pool.stats().textures_cooked
}

#[test]
fn what_is_cooked_is_found_by_a_program_and_cleared_without_other_files() {
    let home = Folder::new();
    let pack = pack(&home, 3);
    home.write("pack/ready.dds", &Fixture::new(1, 512, 512, Format::Bc1).dds());
    assert_eq!(report(&home, &["cache", "info"])["files"], 0);
    let [first, second] = [(); 2].map(|()| report(&home, &["cook", "pack"]));
    assert_eq!([&first["textures"], &first["cooked"], &second["cooked"]], [4, 3, 0]);
    // Three chains of 1,398,100 bytes, and of the DDS only its tail.
    let bytes = report(&home, &["cache", "info"])["bytes"].as_u64().unwrap();
    assert!((3 * 1_398_100..3 * 1_398_100 + 80_000).contains(&bytes), "{bytes}");
    report(&home, &["cook", "pack", "--compress", "--max-size", "256"]);
    assert_eq!(load(&home, &pack, LoadOptions::default()), 0);
    assert_eq!(load(&home, &pack, LoadOptions::default().compress().size_cap(256)), 0);

    let others = ["cache/notes.txt", "cache/cooked/mine.levels"].map(|name| home.write(name, b"mine"));
    assert!(report(&home, &["cache", "clear"])["bytes"].as_u64() > Some(bytes));
    assert_eq!(report(&home, &["cache", "info"])["bytes"], 0);
    assert!(others.iter().all(|path| path.exists()));
}

#[test]
fn a_bad_file_or_an_unwritable_cache_is_named_and_fails_the_command() {
    let home = Folder::new();
    let whole = pack(&home, 2)[0].1.png();
    home.write("pack/cut.png", &whole[..whole.len() / 2]);
    let output = texpool(&home, &["cook", "pack"]).output().unwrap();
    assert_eq!(
        (output.status.code(), &serde_json::from_slice::<Value>(&output.stdout).unwrap()["cooked"]),
        (Some(1), &2.into())
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("cut.png: the file is cut short"));

    let output = texpool(&home, &["cook", "pack/0.png"])
        .env("TEXPOOL_CACHE_DIR", "pack/1.png/cache")
        .output()
        .unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("cannot write to the cache")
    );
}

#[test]
fn processes_that_share_the_cache_and_are_killed_leave_right_pixels() {
    let home = Folder::new();
    let pack = pack(&home, 12);
    for round in 0..10 {
        report(&home, &["cache", "clear"]);
        let mut cooks = [(); 3].map(|()| texpool(&home, &["cook", "pack"]).spawn().unwrap());
        std::thread::sleep(Duration::from_millis(5 + 15 * round));
        cooks[1..].iter_mut().for_each(|cook| cook.kill().unwrap());
        load(&home, &pack, LoadOptions::default());
        assert!(cooks.map(|mut cook| cook.wait().unwrap())[0].success());
        assert_eq!(load(&home, &pack, LoadOptions::default()), 0);
    }
}
