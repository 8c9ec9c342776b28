//! A million textures and over 100 GiB of sources, beside a tenth of that.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use texpool::{Config, Detail, Event, Format, Handle, Heap, LoadOptions, Pool, Update};
use texpool_testkit::{Fixture, process, txd};

use crate::packs;
use crate::probe::{self, Figures, figures, interleave, memory, milliseconds, percentile};
use crate::table::{Goal, Table};

const BUDGET: u64 = 256 << 20;
const DICTIONARIES: u32 = 990;
const TEXTURES_EACH: u32 = 1000;
/// Each is 10.7 MiB.
const LARGE_FILES: u32 = 10_000;
const SELECTED: usize = 500;

pub fn run(table: &mut Table) -> Result<()> {
    packs::written("many-small", write_dictionaries)?;
    packs::written("many-large", write_sparse_files)?;
    let [all, tenth] = interleave(3, ["10", "1"], |tenths| probe::run(&["many", tenths]))?;
    for (work, name, unit, times) in [
        ("A million textures, 104 GiB: opening", "open", "ms", 10.0),
        ("- until 500 of them show", "first", "ms", 10.0),
        ("- until each has reported its load", "loaded", "ms", 10.0),
        ("- next_frame p99 meanwhile", "busy", "ms", 1.0),
        ("- next_frame in flight afterwards", "frame", "us", 1.0),
        ("- peak memory beyond the texels", "memory", "MiB", 10.0),
        ("- most open files", "files", "files", 1.0),
    ] {
        let baseline = if times > 1.0 { "ten times a tenth" } else { "a tenth" };
        table.add(work, all[name], Some((baseline, times * tenth[name])), unit, Goal::Within(1.5));
    }
    Ok(())
}

fn write_dictionaries(folder: &Path) -> Result<()> {
    (0..DICTIONARIES).try_for_each(|file| {
        let seeds = file * TEXTURES_EACH..(file + 1) * TEXTURES_EACH;
        let raster = |seed| Fixture::new(seed, 16, 16, Format::Bc1).raster(&format!("texture{seed}"), 9);
        Ok(std::fs::write(folder.join(format!("{file:05}")), txd(&seeds.map(raster).collect::<Vec<_>>()))?)
    })
}

/// Their levels over 64x64 are holes.
fn write_sparse_files(folder: &Path) -> Result<()> {
    (0..LARGE_FILES).try_for_each(|seed| {
        let fixture = Fixture::new(seed, 4096, 4096, Format::Bc1);
        let (header, tail) = (fixture.dds_header(), fixture.levels_from(6).collect::<Vec<_>>().concat());
        let file = File::create(folder.join(format!("{seed:05}")))?;
        file.write_all_at(&header, 0)?;
        Ok(file.write_all_at(&tail, fixture.shape.bytes() + header.len() as u64 - tail.len() as u64)?)
    })
}

pub fn probe(tenths: usize) -> Result<Figures> {
    let mut paths = Vec::new();
    for pack in [packs::files("many-small")?, packs::files("many-large")?] {
        paths.extend_from_slice(&pack[..pack.len() * tenths / 10]);
    }
    let mut pool = Pool::new(Heap::new(BUDGET)?, Config::with_budget(BUDGET))?;
    let (idle, started) = (memory("VmRSS")?, Instant::now());
    let dictionaries: Vec<_> =
        pool.open_all(&paths, LoadOptions::default()).into_iter().collect::<Result<_, _>>()?;
    let open = milliseconds(started.elapsed());
    let handles: Vec<Handle> =
        dictionaries.iter().flat_map(|&dictionary| pool.textures(dictionary)).collect();
    ensure!(handles.len() == tenths * 100_000);
    let (small, large) = handles.split_at(tenths * 99_000);

    // One in ten is large, and one texture leaves the view in each frame.
    let in_view = |frame: usize| {
        (frame..frame + SELECTED).map(|place| {
            let kind = if place % 10 == 0 { large } else { small };
            kind[place / if place % 10 == 0 { 10 } else { 1 } * 7919 % kind.len()]
        })
    };
    let mut files = 0;
    let mut frame = |pool: &mut Pool<Heap>, frame: usize| -> Result<(Update, f64)> {
        in_view(frame).for_each(|handle| _ = pool.select(handle, Detail::Pixels(1024.0)));
        let update = pool.next_frame()?;
        files = files.max(process::file_count());
        ensure!(pool.stats().device_bytes() <= BUDGET);
        Ok((update, milliseconds(pool.stats().next_frame_time)))
    };
    let (mut loaded, mut first, mut busy, mut steady) = (0, None, Vec::new(), Vec::new());
    while loaded < handles.len() {
        let (update, time) = frame(&mut pool, 0)?;
        ensure!(update.events.iter().all(|event| matches!(event, Event::Loaded(_))), "a texture failed");
        loaded += update.events.len();
        busy.push(time);
        if first.is_none() && in_view(0).all(|handle| pool.residency(handle).resident.is_some()) {
            first = Some(milliseconds(started.elapsed()));
        }
        std::thread::yield_now();
    }
    let loaded = milliseconds(started.elapsed());
    for index in 0..240 {
        let began = Instant::now();
        steady.push(1000.0 * frame(&mut pool, index)?.1);
        probe::pace(began);
    }
    Ok(figures([
        ("open", open),
        ("first", first.unwrap_or(loaded)),
        ("loaded", loaded),
        ("busy", percentile(busy, 99)),
        ("frame", percentile(steady, 50)),
        ("memory", memory("VmHWM")? - idle - pool.stats().peak_device_bytes as f64 / probe::MIB),
        ("files", files as f64),
    ]))
}
