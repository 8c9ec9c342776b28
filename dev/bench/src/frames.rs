//! What each frame costs the calling thread: `select` and `next_frame`.

use std::collections::HashMap;
use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use texpool::{Backend, Config, Detail, Handle, Heap, Pool};
use texpool_wgpu::Wgpu;

use crate::packs;
use crate::probe::{self, AMPLE_BUDGET, Figures, Gpu, figures, interleave, milliseconds, percentile};
use crate::table::{Goal, Table};

const SELECTED: usize = 500;

pub fn run(table: &mut Table) -> Result<()> {
    let [select, layered, scale] = interleave(7, ["select", "layered", "scale"], |name| probe::run(&[name]))?;
    table.add(
        "select, 100,000 handles, random order",
        select["select"],
        Some(("std HashMap", select["std"])),
        "ns",
        Goal::Faster(2.0),
    );
    table.add("", select["select"], Some(("hashbrown", select["hashbrown"])), "ns", Goal::None);
    table.add(
        "- of textures that were idle",
        select["idle"],
        Some(("std HashMap", select["std"])),
        "ns",
        Goal::None,
    );
    let unlayered = Some(("without", select["select"]));
    table.add("- with a layer over half of them", layered["select"], unlayered, "ns", Goal::Within(1.1));
    for (work, name) in
        [("next_frame, 500 of 100,000 selected", "still"), ("- with 5 of them new each frame", "moving")]
    {
        table.add(
            work,
            scale[&format!("{name} many")],
            Some(("of 1,000", scale[&format!("{name} few")])),
            "us",
            Goal::Within(2.0),
        );
    }
    let variants = [("wgpu", "large"), ("wgpu", "small"), ("software", "large"), ("software", "small")];
    let streams = interleave(3, variants, |(backend, pack)| probe::run(&["stream", backend, pack]))?;
    for ((backend, pack), stream) in variants.into_iter().zip(streams) {
        table.add(
            &format!("next_frame p99, streaming all {pack} DDS, {backend}"),
            stream["p99"],
            None,
            "ms",
            Goal::AtMost(2.0),
        );
    }
    Ok(())
}

/// A pool with a thousand resident textures from each of `files` dictionaries, all idle, in random order.
pub fn filled_pool(gpu: &Gpu, files: usize) -> Result<(Pool<Wgpu>, Vec<Handle>)> {
    let mut pool = gpu.pool()?;
    let mut handles = Vec::new();
    for path in &packs::files("dictionaries")?[..files] {
        handles.extend(pool.textures(pool.open(path)?));
    }
    probe::load_fully(&mut pool, &handles)?;
    gpu.finish()?;
    (0..30).try_for_each(|_| pool.next_frame().map(drop))?;
    fastrand::Rng::with_seed(1).shuffle(&mut handles);
    Ok((pool, handles))
}

pub fn probe_select(is_layered: bool) -> Result<Figures> {
    let gpu = Gpu::new(true)?;
    let (mut pool, handles) = filled_pool(&gpu, 100)?;
    for pair in handles.chunks(2).filter(|_| is_layered) {
        pool.replace(pair[0], pair[1])?;
    }
    probe::load_fully(&mut pool, &handles)?;
    (0..30).try_for_each(|_| pool.next_frame().map(drop))?;
    // Boxed, so that the maps are as dense as the pool's own table.
    let entries =
        || handles.iter().map(|&handle| (handle.index() as u64, Box::new(pool.view(handle).clone())));
    let (std_map, fast_map): (HashMap<_, _>, hashbrown::HashMap<_, _>) =
        (entries().collect(), entries().collect());
    let mut random = fastrand::Rng::with_seed(2);
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..21 {
        for (variant, times) in times.iter_mut().enumerate() {
            // Sizes change every frame, and each variant finds the caches as a frame's end left them.
            let requests: Vec<(Handle, f32)> =
                handles.iter().map(|&handle| (handle, random.f32() * 1000.0)).collect();
            pool.next_frame()?;
            let started = Instant::now();
            match variant {
                0 => requests
                    .iter()
                    .for_each(|&(handle, pixels)| _ = black_box(pool.select(handle, Detail::Pixels(pixels)))),
                1 => {
                    requests.iter().for_each(|(handle, _)| _ = black_box(&*std_map[&(handle.index() as u64)]))
                }
                _ => requests
                    .iter()
                    .for_each(|(handle, _)| _ = black_box(&*fast_map[&(handle.index() as u64)])),
            }
            times.push(started.elapsed().as_nanos() as f64 / requests.len() as f64);
            requests.iter().for_each(|&(handle, pixels)| pool.request(handle, Detail::Pixels(pixels)));
        }
    }
    let idle = times[0][0];
    let [select, std, hashbrown] = times.map(|times| percentile(times, 50));
    Ok(figures([("select", select), ("idle", idle), ("std", std), ("hashbrown", hashbrown)]))
}

pub fn probe_scale() -> Result<Figures> {
    let gpu = Gpu::new(true)?;
    let mut figures = Figures::new();
    for (count, files) in [("few", 1), ("many", 100)] {
        let (mut pool, handles) = filled_pool(&gpu, files)?;
        for (name, new_each_frame) in [("still", 0), ("moving", 5)] {
            let frame = |frame: usize| {
                let selected =
                    (0..SELECTED).map(|place| handles[(frame * new_each_frame + place) % handles.len()]);
                selected.for_each(|handle| _ = pool.select(handle, Detail::Full));
                pool.next_frame().map(|_| milliseconds(pool.stats().next_frame_time) * 1000.0)
            };
            figures.insert(
                format!("{name} {count}"),
                percentile((0..2000).map(frame).collect::<Result<_, _>>()?, 50),
            );
        }
    }
    Ok(figures)
}

pub fn probe_stream(backend: &str, pack: &str) -> Result<Figures> {
    match backend {
        "wgpu" => stream(Gpu::new(true)?.pool()?, pack),
        _ => stream(Pool::new(Heap::new(AMPLE_BUDGET)?, Config::with_budget(AMPLE_BUDGET))?, pack),
    }
}

/// Asks for a whole pack at once, and streams it in at 60 frames a second.
fn stream<B: Backend>(mut pool: Pool<B>, pack: &str) -> Result<Figures> {
    let handles: Vec<Handle> =
        packs::files(pack)?.iter().map(|path| pool.load(path)).collect::<Result<_, _>>()?;
    let mut times = Vec::new();
    while times.is_empty() || pool.stats().streaming > 0 {
        handles.iter().for_each(|&handle| _ = pool.select(handle, Detail::Full));
        let started = Instant::now();
        pool.next_frame()?;
        times.push(milliseconds(started.elapsed()));
        probe::pace(started);
    }
    let (frames, first) = (times.len() as f64, times[0]);
    Ok(figures([
        ("p50", percentile(times.clone(), 50)),
        ("p99", percentile(times, 99)),
        ("first", first),
        ("frames", frames),
    ]))
}
