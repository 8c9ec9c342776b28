//! The cache, the warm start, byte buffers and equal content.

use std::fs::File;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use texpool::{Cache, Config, Detail, Format, Handle, LoadOptions, Pool, Shape};
use wgpu::TextureFormat;

use crate::loading::last_row;
use crate::probe::{self, AMPLE_BUDGET, Figures, Gpu, MIB, figures, interleave, memory, milliseconds};
use crate::ring::Ring;
use crate::table::{Goal, Table};
use crate::{hard_disk, packs};

pub fn run(table: &mut Table) -> Result<()> {
    let [usual] = interleave(3, [()], |()| probe::run(&["load", "image", "png"]))?;
    for (work, form) in [("20 PNG of 2048x2048, warm", "plain"), ("- with compression on", "compressed")] {
        let cold = probe::run(&["cooked", "pool", form])?;
        let [pool, ring] =
            interleave(9, ["pool", "ring"], |variant| probe::run_again(&["cooked", variant, form]))?;
        ensure!(pool["sum"] == ring["sum"] && pool["sum"] == cold["sum"], "the texels differ");
        table.add(work, pool["ms"], Some(("bare ring", ring["ms"])), "ms", Goal::Within(1.2));
        table.add("", pool["ms"], Some(("image", usual["ms"])), "ms", Goal::None);
    }

    for pause in ["0", "500"] {
        probe::run(&["start", "prefetch", pause])?;
        let [ahead, tails] =
            interleave(3, ["prefetch", "tails"], |variant| probe::run_again(&["start", variant, pause]))?;
        let work = format!("Sharp first frame from a hard disk, {pause} ms after loading");
        table.add(&work, ahead["ms"], Some(("tails alone", tails["ms"])), "ms", Goal::Faster(2.0));
    }

    let [buffers, paths] = interleave(7, ["buffers", "paths"], |variant| probe::run(&["buffers", variant]))?;
    table.add(
        "400 MiB of TXDs from buffers",
        buffers["ms"],
        Some(("from paths", paths["ms"])),
        "ms",
        Goal::Within(1.5),
    );
    table.add("- memory held beyond the texels", buffers["held"], None, "MiB", Goal::AtMost(16.0));

    let [shared, private] = interleave(5, ["shared", "private"], |variant| probe::run(&["copies", variant]))?;
    let one = Some(("one copy", private["bytes"] / 600.0));
    table.add("600 copies of a texture, on the device", shared["bytes"], one, "KiB", Goal::Within(1.0));
    table.add("- time to load", shared["ms"], Some(("private", private["ms"])), "ms", Goal::None);
    Ok(())
}

pub fn probe_cooked(variant: &str, is_compressed: bool) -> Result<Figures> {
    let (gpu, paths) = (Gpu::new(true)?, packs::files("png")?);
    let mut cooked = packs::files("cache/cooked").unwrap_or_default();
    cooked.retain(|path| path.extension().is_some_and(|extension| extension == "levels"));
    let (options, format, device_format) = match is_compressed {
        true => (LoadOptions::default().compress(), Format::Bc1, TextureFormat::Bc1RgbaUnormSrgb),
        false => (LoadOptions::default(), Format::Rgba8, TextureFormat::Rgba8UnormSrgb),
    };
    let (started, mut kept) = (Instant::now(), None);
    let textures: Vec<wgpu::Texture> = if variant == "ring" {
        let (mut ring, shape) = (Ring::new(&gpu), Shape::flat(2048, 2048, format));
        let textures = cooked
            .iter()
            .map(|path| ring.load(&File::open(path)?, &shape, device_format))
            .collect::<Result<_>>()?;
        ring.submit()?;
        textures
    } else {
        let pool = kept.insert(gpu.pool()?);
        let handles: Vec<Handle> = pool.load_all(&paths, options).into_iter().collect::<Result<_, _>>()?;
        probe::load_fully(pool, &handles)?;
        handles.iter().map(|&handle| pool.view(handle).texture().clone()).collect()
    };
    gpu.finish()?;
    let time = milliseconds(started.elapsed());
    let rows: Vec<_> = textures.iter().map(|texture| last_row(&gpu, texture)).collect::<Result<_>>()?;
    Ok(figures([("ms", time), ("sum", rows.concat().into_iter().map(f64::from).sum())]))
}

/// A program loads 100 textures, shows a loading screen for `pause`, and then a scene with 30 of them.
pub fn probe_start(prefetches: bool, pause: Duration) -> Result<Figures> {
    let (gpu, mut config) = (Gpu::new(true)?, Config::with_budget(AMPLE_BUDGET));
    config.warm_start.take_if(|_| !prefetches);
    hard_disk::turn_on();
    let mut pool = Pool::new(gpu.backend(), config)?;
    let handles: Vec<Handle> = pool
        .load_all(&packs::files("large")?, LoadOptions::default())
        .into_iter()
        .collect::<Result<_, _>>()?;
    let (loaded, mut scene_began) = (Instant::now(), None);
    loop {
        let started = Instant::now();
        if loaded.elapsed() >= pause {
            scene_began.get_or_insert(started);
            handles
                .iter()
                .step_by(3)
                .take(30)
                .zip([1, 2, 2].repeat(10))
                .for_each(|(&handle, level)| pool.request(handle, Detail::Level(level)));
        }
        pool.next_frame()?;
        if let Some(began) = scene_began.filter(|_| pool.stats().streaming == 0) {
            return Ok(figures([("ms", milliseconds(began.elapsed()))]));
        }
        probe::pace(started);
    }
}

/// The host has its buffers already, as one that has decrypted them does.
pub fn probe_buffers(are_buffers: bool) -> Result<Figures> {
    let (gpu, paths) = (Gpu::new(true)?, packs::files("mods")?);
    let idle = memory("VmRSS")?;
    let buffers: Vec<_> =
        paths.iter().filter(|_| are_buffers).map(std::fs::read).collect::<Result<_, _>>()?;
    let (started, mut pool, options) = (Instant::now(), gpu.pool()?, LoadOptions::default());
    let opened = match are_buffers {
        true => buffers.into_iter().map(|buffer| pool.open_from("pack", buffer, options)).collect(),
        false => pool.open_all(&paths, options),
    };
    let dictionaries: Vec<_> = opened.into_iter().collect::<Result<_, _>>()?;
    let handles: Vec<_> = dictionaries.into_iter().flat_map(|dictionary| pool.textures(dictionary)).collect();
    probe::load_fully(&mut pool, &handles)?;
    gpu.finish()?;
    let time = milliseconds(started.elapsed());
    probe::rest(&mut pool)?;
    ensure!(!are_buffers || Cache::standard().context("no cache")?.info()?.files == 0, "a buffer was cached");
    let texels = (handles.len() as u64 * Shape::flat(1024, 1024, Format::Bc1).bytes()) as f64 / MIB;
    Ok(figures([("ms", time), ("held", memory("VmRSS")? - idle - texels)]))
}

pub fn probe_copies(options: LoadOptions) -> Result<Figures> {
    let (gpu, paths) = (Gpu::new(true)?, packs::files("copies")?);
    let (started, mut pool) = (Instant::now(), gpu.pool()?);
    let handles: Vec<Handle> = pool.load_all(&paths, options).into_iter().collect::<Result<_, _>>()?;
    probe::load_fully(&mut pool, &handles)?;
    gpu.finish()?;
    Ok(figures([
        ("ms", milliseconds(started.elapsed())),
        ("bytes", pool.stats().peak_device_bytes as f64 / 1024.0),
    ]))
}
