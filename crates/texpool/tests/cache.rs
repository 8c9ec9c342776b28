//! The cache, the spill file and the warm start. Each run is a new pool, as in a new process.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use texpool::{Cache, Config, Detail, Format, Handle, Heap, LoadOptions, Pool, Source, Stats};
use texpool_testkit::{Fixture, Folder, Picture};

fn pool(cache: Option<Cache>) -> Pool<Heap> {
    let mut config = Config::with_budget(64 << 20);
    config.cache = cache;
    Pool::new(Heap::new(64 << 20).unwrap(), config).unwrap()
}

fn levels(pool: &mut Pool<Heap>, handle: Handle) -> Vec<Vec<u8>> {
    pool.wait(handle, Detail::Full).unwrap();
    (0..pool.view(handle).shape().levels).map(|level| pool.view(handle).level(level, 0).to_vec()).collect()
}

#[track_caller]
fn run_until(pool: &mut Pool<Heap>, is_done: impl Fn(&Pool<Heap>) -> bool) {
    let started = Instant::now();
    while !is_done(pool) {
        assert!(started.elapsed() < Duration::from_secs(60), "it never ended: {:#?}", pool.stats());
        pool.next_frame().unwrap();
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A folder with a cache in it.
struct Home(Folder);

impl Home {
    fn new() -> Self {
        Self(Folder::new())
    }

    fn cache(&self) -> Cache {
        Cache::at(self.0.path().join("cache"))
    }

    fn png(&self, seed: u32) -> (PathBuf, Picture) {
        let picture = Picture::waves(256, 256, seed);
        (self.0.write(&format!("{seed}.png"), &picture.png()), picture)
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.cache().folder().join("cooked")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

fn run(cache: Cache, path: &Path, options: LoadOptions) -> (Vec<Vec<u8>>, Stats) {
    let mut pool = pool(Some(cache));
    let handle = pool.load_with(path, options).unwrap();
    (levels(&mut pool, handle), pool.stats())
}

#[test]
fn each_set_of_options_is_cooked_once() {
    let (home, plain) = (Home::new(), LoadOptions::default());
    let (path, picture) = home.png(1);
    let all = [
        plain,
        plain.linear(),
        plain.compress(),
        plain.format(Format::R5G6B5),
        plain.size_cap(128),
        plain.size(200, 200),
    ];
    let cold = all.map(|options| run(home.cache(), &path, options));
    assert!(cold[0].0[0] == picture.rgba && cold[4].0 == cold[0].0[1..]);
    for (options, (cold, cold_stats)) in all.into_iter().zip(cold) {
        let (warm, stats) = run(home.cache(), &path, options);
        assert!(warm == cold && (cold_stats.textures_cooked, stats.textures_cooked) == (1, 0), "{options:?}");
    }
}

#[test]
#[cfg(unix)]
fn an_edit_that_keeps_the_size_and_the_time_is_noticed() {
    let home = Home::new();
    for seed in [1, 2, 3] {
        let fixture = Fixture::new(seed, 256, 256, Format::Rgba8).levels(1);
        let path = home.0.write("a.dds", &fixture.dds());
        fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let (levels, stats) = run(home.cache(), &path, LoadOptions::default());
        assert!(levels[0] == fixture.picture(0, 0).rgba && stats.textures_cooked == 1);
    }
}

#[test]
fn damage_anywhere_gives_the_right_pixels_and_heals() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(1));
    let paths =
        [home.png(1).0, home.0.edit("bare.dds", &Fixture::new(1, 512, 256, Format::Bc1).levels(1).dds())];
    let run_all = || paths.each_ref().map(|path| run(home.cache(), path, LoadOptions::default()));
    let expected = run_all().map(|(levels, _)| levels);
    for round in 0..150 {
        let (file, other) = (random.choice(home.files()).unwrap(), random.choice(home.files()).unwrap());
        let mut bytes = fs::read(&file).unwrap();
        let place = random.usize(..bytes.len().max(1));
        match round % 5 {
            0 => bytes.truncate(place),
            1 => bytes = fs::read(other).unwrap(),
            2 => bytes.iter_mut().skip(place).take(4096).for_each(|byte| *byte = 0),
            3 => bytes.iter_mut().rev().skip(place % 200).take(1).for_each(|byte| *byte ^= 1),
            _ => bytes.iter_mut().skip(place).take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
        }
        fs::write(&file, bytes).unwrap();
        assert!(run_all().map(|(levels, _)| levels) == expected, "round {round}, {file:?}");
        assert_eq!(run_all().map(|(_, stats)| stats.textures_cooked), [0, 0], "round {round}, {file:?}");
    }
}

#[test]
fn a_cache_that_cannot_be_written_or_is_deleted_fails_no_load() {
    let home = Home::new();
    let (path, picture) = home.png(1);
    for cache in [Cache::at(path.join("below a file")), home.cache().with_limit(1000)] {
        let (levels, stats) = run(cache, &path, LoadOptions::default());
        assert!(levels[0] == picture.rgba && stats.spilled_bytes > 0);
    }
    let mut pool = pool(Some(home.cache()));
    let handle = pool.load(&path).unwrap();
    pool.wait(handle, Detail::Level(1)).unwrap();
    fs::remove_dir_all(home.cache().folder()).unwrap();
    assert!(levels(&mut pool, handle)[0] == picture.rgba);
}

/// It runs itself again under a limit on the size of files, which makes writes fail as a full disk does.
#[test]
#[cfg(unix)]
fn a_full_disk_fails_no_load() {
    let (home, picture) = (Home::new(), Picture::waves(256, 256, 1));
    let Some(path) = std::env::var_os("TEXPOOL_TEST_PICTURE") else {
        let script = r#"trap '' XFSZ; ulimit -f 8; exec "$0" --exact a_full_disk_fails_no_load"#;
        let mut shell = std::process::Command::new("sh");
        shell
            .args(["-c", script])
            .arg(std::env::current_exe().unwrap())
            .env("TEXPOOL_TEST_PICTURE", home.png(1).0);
        let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
        return assert!(printed.contains("ok. 1 passed"), "{printed}");
    };
    let mut pool = pool(Some(home.cache()));
    for handle in [pool.load(path), pool.load_from("buffer", picture.png(), LoadOptions::default().private())]
    {
        assert!(levels(&mut pool, handle.unwrap())[0] == picture.rgba);
    }
    assert_eq!(pool.stats().textures_cooked, 0);
}

#[test]
fn the_least_recently_used_go_when_it_is_full() {
    // Each takes 350 kB.
    let (home, limit) = (Home::new(), 1_400_000);
    let paths: Vec<_> = (0..5).map(|seed| home.png(seed).0).collect();
    let cooked = [0, 1, 2, 0, 3, 4, 0, 1].map(|index| {
        std::thread::sleep(Duration::from_millis(10));
        let (_, stats) = run(home.cache().with_limit(limit), &paths[index], LoadOptions::default());
        assert!(home.cache().info().unwrap().bytes <= limit);
        stats.textures_cooked
    });
    assert_eq!(cooked, [1, 1, 1, 0, 1, 1, 0, 1]);
}

#[test]
#[cfg(unix)]
fn the_folder_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let home = Home::new();
    run(home.cache(), &home.png(1).0, LoadOptions::default());
    for folder in [home.cache().folder().to_owned(), home.cache().folder().join("cooked")] {
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_buffer_is_spilled_unnamed_and_encrypted_and_nothing_of_it_is_cached() {
    use std::os::unix::fs::MetadataExt;
    let (home, options) = (Home::new(), LoadOptions::default());
    let (shape, secret) =
        (Fixture::new(0, 512, 512, Format::Rgba8).levels(1).shape, b"key!".repeat(512 * 512));
    let (mut pool, buffer) = (pool(Some(home.cache())), std::sync::Arc::<[u8]>::from(&secret[..]));
    let handles =
        [(); 2].map(|()| pool.load_texels("secret", shape, buffer.clone(), options.private()).unwrap());
    run_until(&mut pool, |_| std::sync::Arc::strong_count(&buffer) == 1);
    assert!(handles.iter().all(|&handle| levels(&mut pool, handle)[0] == secret));
    pool.select(handles[0], Detail::Full);
    pool.next_frame().unwrap();

    let [spill] = &texpool_testkit::process::open_files(home.cache().folder())[..] else {
        panic!("not one file")
    };
    let bytes = fs::read(spill).unwrap();
    let blocks: std::collections::HashSet<_> =
        bytes.as_chunks::<16>().0.iter().filter(|block| **block != [0; 16]).collect();
    assert!(blocks.len() > 130_000 && !bytes.windows(8).any(|window| window == b"key!key!"));
    let (blocks, spilled) = (spill.metadata().unwrap().blocks(), pool.stats().spilled_bytes);
    assert_eq!(spill.metadata().unwrap().nlink(), 0);

    pool.release(handles[0]);
    run_until(&mut pool, |pool| pool.stats().spilled_bytes == spilled / 2);
    assert!(spill.metadata().unwrap().blocks() < blocks * 2 / 3);
    pool.release(handles[1]);
    run_until(&mut pool, |pool| pool.stats().spilled_bytes == 0);
    assert_eq!(spill.metadata().unwrap().len(), 0);
    drop(pool);
    assert_eq!(home.files(), [] as [PathBuf; 0]);
}

#[test]
fn a_hosts_source_is_cached_under_its_identity() {
    struct Asset(Vec<u8>, &'static str);
    impl Source for Asset {
        fn size(&self) -> u64 {
            self.0.size()
        }
        fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
            self.0.read_exact_at(offset, buffer)
        }
        fn identity(&self) -> Option<&[u8]> {
            Some(self.1.as_bytes())
        }
    }
    let home = Home::new();
    let cooked = [(1, "a@1"), (1, "a@1"), (2, "a@2")].map(|(seed, version)| {
        let (mut pool, fixture) =
            (pool(Some(home.cache())), Fixture::new(seed, 256, 256, Format::Rgba8).levels(1));
        let handle = pool.load_from("a", Asset(fixture.dds(), version), LoadOptions::default()).unwrap();
        assert!(levels(&mut pool, handle)[0] == fixture.picture(0, 0).rgba);
        pool.stats().textures_cooked
    });
    assert_eq!(cooked, [1, 0, 1]);
}

#[test]
fn a_warm_start_fetches_what_was_shown_first_as_far_as_there_is_room() {
    let home = Home::new();
    let write =
        |seed| home.0.edit(&format!("{seed}.dds"), &Fixture::new(seed, 512, 512, Format::Rgba8).dds());
    let paths = [1, 2, 3, 4].map(write);
    let start = |budget| {
        let mut pool = pool(Some(home.cache()));
        pool.set_budget(budget);
        let handles = paths.each_ref().map(|path| pool.load(path).unwrap());
        (pool, handles)
    };
    let (mut pool, handles) = start(64 << 20);
    for (index, level) in [(2, 0), (0, 1), (1, 0)] {
        pool.select(handles[index], Detail::Level(level));
        pool.next_frame().unwrap();
    }
    drop(pool);

    for (budget, expected) in [(64 << 20, [1, 0, 0, 3]), (3 << 20, [1, 3, 0, 3])] {
        let (mut pool, handles) = start(budget);
        run_until(&mut pool, |pool| {
            handles.map(|handle| pool.residency(handle).resident) == expected.map(Some)
        });
    }
}

#[test]
fn a_part_of_a_file_loads_until_the_file_is_edited() {
    use texpool::{FilePart, Source};
    let (folder, fixture) = (texpool_testkit::Folder::new(), Fixture::new(1, 8, 8, Format::Bc1));
    let model = [b"head", &fixture.dds()[..], b"foot"].concat();
    let whole = FilePart::open(&folder.write("model", &model)).unwrap();
    let part = whole.part(4..whole.size() - 4).unwrap();
    assert!(
        part.part(0..part.size() + 1).is_none() && part.read_exact_at(part.size() - 1, &mut [0; 2]).is_err()
    );
    let mut pool = pool(None);
    let handle = pool.load_from("inner", part.clone(), LoadOptions::default()).unwrap();
    assert_eq!(levels(&mut pool, handle)[0], fixture.stored(0, 0));
    folder.edit("model", &model);
    assert!(part.read_exact_at(0, &mut [0; 4]).is_err());
}
