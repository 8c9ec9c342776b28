//! Device loss, scripts that come and go, layers, rules and watched files.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use texpool::{Config, Detail, Format, Handle, Heap, LoadOptions, Pool, RuleOptions};
use texpool_testkit::{Fixture, Folder, process, txd};

use crate::frames::filled_pool;
use crate::packs::{self, WORDS};
use crate::probe::{self, Figures, Gpu, MIB, figures, interleave, memory, milliseconds, percentile};
use crate::table::{Goal, Table};

pub fn run(table: &mut Table) -> Result<()> {
    let variants = [&["loss", "paced"][..], &["loss", "unpaced"], &["load", "careful", "large"]];
    let [paced, unpaced, reload] = interleave(5, variants, |arguments| probe::run(arguments))?;
    let reload = Some(("reloading", reload["ms"]));
    table.add("Loss with 400 MiB, until all 100 are textured", paced["ms"], None, "ms", Goal::AtMost(100.0));
    table.add("", paced["ms"], reload, "ms", Goal::Faster(20.0));
    table.add("- frames back to back", unpaced["ms"], reload, "ms", Goal::Faster(20.0));
    table.add("- longest next_frame until all is back", paced["longest"], None, "ms", Goal::AtMost(2.0));

    let rounds = probe::run(&["rounds"])?;
    table.add(
        "1,000 rounds of load, replace, release: RSS gained",
        rounds["rss"],
        None,
        "MiB",
        Goal::AtMost(1.0),
    );
    table.add(
        "- device bytes, spill bytes and open files gained",
        rounds["others"],
        None,
        "",
        Goal::AtMost(0.0),
    );

    let [many, few] = interleave(3, ["100", "1"], |files| probe::run(&["layers", files]))?;
    table.add(
        "A layer of 10 on and off, among 100,000",
        many["layer"],
        Some(("among 1,000", few["layer"])),
        "us",
        Goal::Within(2.0),
    );
    table.add(
        "1,000 rules over 100,000 names: adding one, median",
        many["median"],
        None,
        "ms",
        Goal::AtMost(10.0),
    );
    table.add("- the slowest", many["slowest"], None, "ms", Goal::AtMost(10.0));
    table.add(
        "- opening 1,000 names",
        many["open"],
        Some(("among 1,000", few["open"])),
        "ms",
        Goal::Within(2.0),
    );
    table.add(
        "- reading a texture's matches",
        many["read"],
        Some(("among 1,000", few["read"])),
        "ns",
        Goal::None,
    );
    table.add(
        "A watched PNG of 2048x2048, from saved to shown",
        probe::run(&["watch"])?["ms"],
        None,
        "ms",
        Goal::AtMost(1000.0),
    );
    Ok(())
}

pub fn probe_loss(is_paced: bool) -> Result<Figures> {
    let old = Gpu::new(true)?;
    let mut pool = old.pool()?;
    let handles: Vec<Handle> = pool
        .load_all(&packs::files("large")?, LoadOptions::default())
        .into_iter()
        .collect::<Result<_, _>>()?;
    probe::load_fully(&mut pool, &handles)?;
    probe::rest(&mut pool)?;
    old.device.destroy();
    old.device.poll(wgpu::PollType::wait_indefinitely())?;
    pool.device_lost();

    let gpu = Gpu::new(true)?;
    let (began, mut textured, mut longest) = (Instant::now(), None, 0.0_f64);
    pool.replace_device(gpu.backend())?;
    while textured.is_none() || pool.stats().streaming > 0 {
        let started = Instant::now();
        handles.iter().for_each(|&handle| _ = pool.select(handle, Detail::Full));
        pool.next_frame()?;
        longest = longest.max(milliseconds(pool.stats().next_frame_time));
        if textured.is_none() && handles.iter().all(|&handle| pool.residency(handle).resident.is_some()) {
            gpu.finish()?;
            textured = Some(milliseconds(began.elapsed()));
        }
        if is_paced { probe::pace(started) } else { std::thread::yield_now() }
    }
    Ok(figures([("ms", textured.unwrap_or_default()), ("longest", longest)]))
}

/// A script lays a file and a buffer of 4 MiB over a model, and is stopped.
pub fn probe_rounds() -> Result<Figures> {
    let (gpu, paths) = (Gpu::new(true)?, packs::files("mods")?);
    let mut pool = gpu.pool()?;
    let model = pool.open(&paths[0])?;
    let mut states = Vec::new();
    // The first hundred let allocators and the driver reach their size.
    for round in 1..=1100 {
        let owner = pool.new_owner();
        let (script, path) = (pool.owned_by(owner), |shift: usize| &paths[1 + (round + shift) % 99]);
        script.replace(model, script.open(path(0))?)?;
        script.replace(model, script.open_from("pack", std::fs::read(path(50))?, LoadOptions::default())?)?;
        let handles = pool.textures(model);
        probe::load_fully(&mut pool, &handles)?;
        pool.release_owner(owner);
        pool.next_frame()?;
        if round % 1000 == 100 {
            probe::rest(&mut pool)?;
            #[expect(unsafe_code, reason = "a C function")]
            // SAFETY: it has no preconditions.
            let _ = unsafe { libc::malloc_trim(0) };
            let stats = pool.stats();
            let others =
                stats.device_bytes() + stats.spilled_bytes + process::open_files(Path::new("/")).len() as u64;
            states.push((memory("VmRSS")?, others as f64));
        }
    }
    Ok(figures([("rss", states[1].0 - states[0].0), ("others", states[1].1 - states[0].1)]))
}

pub fn probe_layers(files: usize) -> Result<Figures> {
    let gpu = Gpu::new(true)?;
    let (mut pool, handles) = filled_pool(&gpu, files)?;
    let target = pool.open(&packs::files("dictionaries")?[0])?;
    let covered = pool.textures(target)[..10].to_vec();
    let raster = |handle: &Handle| {
        let name = pool.info(*handle).map(|info| info.name).unwrap_or_default();
        Fixture::new(1 << 20 | handle.index() as u32, 4, 4, Format::Bc1).raster(&name, 9)
    };
    let source = pool.open_from(
        "layer",
        txd(&covered.iter().map(raster).collect::<Vec<_>>()),
        LoadOptions::default(),
    )?;
    let layer = median_ms(201, || {
        let layer = pool.replace(target, source)?;
        probe::load_fully(&mut pool, &covered)?;
        pool.remove_layer(layer);
        probe::load_fully(&mut pool, &covered)?;
        Ok(pool.next_frame().map(drop)?)
    })?;

    let (mut random, mut times) = (fastrand::Rng::with_seed(1), Vec::new());
    for value in 0..1000 {
        let ([a, b], digit) = ([(); 2].map(|()| WORDS[random.usize(..WORDS.len())]), random.u8(..10));
        let patterns = [
            format!("{a}_{b}*"),
            format!("*{a}*"),
            format!("{a}*{digit}"),
            format!("*_{b}{digit}??"),
            "*".into(),
        ];
        let (pattern, options) = (&patterns[value % 41 / 10], RuleOptions::default().priority(random.f32()));
        let started = Instant::now();
        pool.include(pool.add_rule(value as u64, options)?, pattern, None)?;
        times.push(milliseconds(started.elapsed()));
    }
    let path = &packs::files("dictionaries")?[99];
    let open = median_ms(21, || Ok(_ = pool.close(pool.open_with(path, LoadOptions::default().private())?)))?;
    let read = median_ms(9, || {
        ensure!(handles.iter().all(|&handle| pool.matches(handle, None, 0).base.is_some()));
        Ok(())
    })?;
    let (median, slowest, read) =
        (percentile(times.clone(), 50), percentile(times, 100), read * 1e6 / handles.len() as f64);
    Ok(figures([
        ("layer", layer * 1000.0),
        ("median", median),
        ("slowest", slowest),
        ("open", open),
        ("read", read),
    ]))
}

fn median_ms(rounds: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let time = |_| {
        let started = Instant::now();
        work().map(|()| milliseconds(started.elapsed()))
    };
    Ok(percentile((0..rounds).map(time).collect::<Result<_>>()?, 50))
}

pub fn probe_watch() -> Result<Figures> {
    let (folder, mut config) = (Folder::new(), Config::with_budget(64 * MIB as u64));
    config.watch_files = true;
    let mut pool = Pool::new(Heap::new(config.budget)?, config)?;
    let mut versions = packs::files("png")?
        .into_iter()
        .map(|path| std::fs::read(path).map(|bytes| folder.write("a.png", &bytes)));
    let handle = pool.load(versions.next().transpose()?.unwrap_or_default())?;
    pool.wait(handle, Detail::Full)?;
    pool.next_frame()?;
    let time = median_ms(5, || {
        versions.next().transpose()?;
        loop {
            let started = Instant::now();
            pool.select(handle, Detail::Full);
            if pool.next_frame()?.changed.contains(&handle) {
                return Ok(());
            }
            probe::pace(started);
        }
    })?;
    Ok(figures([("ms", time)]))
}
