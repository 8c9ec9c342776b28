//! From files in the page cache to textures on a wgpu device, timed until its queue is idle.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use texpool::{Detail, Format, Handle, LoadOptions, Pool, Shape};
use texpool_wgpu::Wgpu;
use wgpu::util::{DeviceExt, TextureDataOrder};

use crate::packs;
use crate::probe::{self, Figures, Gpu, MIB, figures, interleave, memory, milliseconds};
use crate::table::{Goal, Table};

const ROUNDS: usize = 9;

pub fn run(table: &mut Table) -> Result<()> {
    let large = measure("large", ["usual", "careful", "limit", "wait", "frames", "first", "private"])?;
    let small = measure("small", ["usual", "careful", "limit", "wait", "frames", "singly", "private"])?;
    let rows = [
        (&large, "100 DDS, 400 MiB, to full detail", "wait", "usual", Goal::Faster(2.0)),
        (&large, "", "wait", "careful", Goal::None),
        (&large, "", "wait", "limit", Goal::Within(1.3)),
        (&large, "- streamed, frames back to back", "frames", "usual", Goal::None),
        (&large, "- until each shows its own pixels", "first", "usual", Goal::Faster(50.0)),
        (&large, "- with the search for equal content", "wait", "private", Goal::Within(1.05)),
        (&small, "10,000 small DDS to full detail", "wait", "usual", Goal::Faster(3.0)),
        (&small, "", "wait", "careful", Goal::Faster(2.0)),
        (&small, "", "wait", "limit", Goal::None),
        (&small, "- with load on each file, not load_all", "singly", "careful", Goal::None),
        (&small, "- streamed, frames back to back", "frames", "usual", Goal::None),
        (&small, "- with the search for equal content", "wait", "private", Goal::Within(1.05)),
    ];
    for (figures, work, ours, baseline, goal) in rows {
        table.add(work, figures[ours]["ms"], Some((baseline, figures[baseline]["ms"])), "ms", goal);
    }
    let usual = Some(("usual", large["usual"]["extra"]));
    table.add(
        "Peak memory beyond the 400 MiB of texels",
        large["wait"]["extra"],
        usual,
        "MiB",
        Goal::AtMost(16.0),
    );
    Ok(())
}

fn measure<const N: usize>(
    pack: &str,
    variants: [&'static str; N],
) -> Result<HashMap<&'static str, Figures>> {
    let medians = interleave(ROUNDS, variants, |variant| probe::run(&["load", variant, pack]))?;
    Ok(variants.into_iter().zip(medians).collect())
}

/// Inputs that nothing was tuned to.
pub fn run_awkward(table: &mut Table) -> Result<()> {
    for (work, pack, is_cold) in [
        ("3 DDS of 16,384 a side, 512 MiB", "huge", false),
        ("100 cubes, 400 MiB", "cubes", false),
        ("100 DDS, 400 MiB, cold page cache", "large", true),
        ("10,000 small DDS, cold page cache", "small", true),
    ] {
        let [ours, usual, limit] = interleave(5, ["wait", "usual", "limit"], |variant| {
            if is_cold {
                packs::drop_from_page_cache(pack)?;
            }
            probe::run(&["load", variant, pack])
        })?;
        table.add(work, ours["ms"], Some(("usual", usual["ms"])), "ms", Goal::Faster(2.0));
        table.add("", ours["ms"], Some(("limit", limit["ms"])), "ms", Goal::None);
    }
    Ok(())
}

pub fn run_images(table: &mut Table) -> Result<()> {
    for (pack, times) in [("png", 3.0), ("jpeg", 5.0)] {
        let [image, wait] = interleave(5, ["image", "wait"], |variant| probe::run(&["load", variant, pack]))?;
        let work = format!("20 {} of 2048x2048, with mips, cold", pack.to_uppercase());
        table.add(&work, wait["ms"], Some(("image", image["ms"])), "ms", Goal::Faster(times));
        table.add(
            "- peak memory beyond the texels",
            wait["extra"],
            Some(("image", image["extra"])),
            "MiB",
            Goal::None,
        );
    }
    Ok(())
}

pub fn probe(variant: &str, pack: &str) -> Result<Figures> {
    let paths = packs::files(pack)?;
    let gpu = Gpu::new(matches!(variant, "wait" | "singly" | "frames" | "first" | "private"))?;
    // This resets the peak.
    std::fs::write("/proc/self/clear_refs", "5")?;
    let idle = memory("VmRSS")?;
    let started = Instant::now();
    let (mut textures, mut kept, mut pooled) = (Vec::new(), Vec::new(), None);
    match variant {
        "limit" => kept = paths.iter().map(std::fs::read).collect::<Result<_, _>>()?,
        "usual" | "careful" | "image" => {
            for path in &paths {
                let (texture, bytes) =
                    if variant == "image" { load_image(&gpu, path)? } else { load_whole(&gpu, path)? };
                textures.push(texture);
                if variant != "careful" {
                    kept.push(bytes);
                } else {
                    gpu.queue.submit([]);
                }
            }
        }
        _ => pooled = Some(load_pooled(&gpu, &paths, variant)?),
    }
    gpu.finish()?;
    let time = milliseconds(started.elapsed());
    let is_dds = !matches!(pack, "png" | "jpeg");
    let bytes = |index| {
        if is_dds { packs::fixture(pack, index).shape } else { Shape::flat(2048, 2048, Format::Rgba8) }
            .bytes()
    };
    let extra = memory("VmHWM")? - idle - (0..paths.len() as u32).map(bytes).sum::<u64>() as f64 / MIB;
    std::hint::black_box(&kept);

    for index in [0, paths.len() / 2 + 1, paths.len() - 1] {
        let Some(view) =
            pooled.as_ref().map(|(pool, handles)| pool.view(handles[index])).or(textures.get(index))
        else {
            continue;
        };
        let (texture, fixture) = (view.texture(), packs::fixture(pack, index as u32));
        let level = if variant == "first" { (fixture.shape.width / texture.width()).ilog2() } else { 0 };
        let expected = if is_dds { fixture.stored(level, 0) } else { decode(&paths[index])?.into_raw() };
        ensure!(
            expected.ends_with(&last_row(&gpu, texture)?)
                && texture.mip_level_count() == texture.width().ilog2() + 1,
            "file {index} is wrong"
        );
    }
    Ok(figures([("ms", time), ("extra", extra)]))
}

fn decode(path: &PathBuf) -> Result<image::RgbaImage> {
    Ok(image::load_from_memory(&std::fs::read(path)?)?.into_rgba8())
}

/// Decodes with the `image` crate, and makes each mip from the last with its triangle filter.
fn load_image(gpu: &Gpu, path: &PathBuf) -> Result<(wgpu::TextureView, Vec<u8>)> {
    let mut level = decode(path)?;
    let (size, mut bytes) = (level.dimensions(), level.to_vec());
    while level.width() > 1 {
        level =
            image::imageops::resize(&level, level.width() / 2, level.height() / 2, image::imageops::Triangle);
        bytes.extend(level.as_raw());
    }
    Ok((upload(gpu, &descriptor(size, wgpu::TextureFormat::Rgba8UnormSrgb), &bytes), bytes))
}

/// What Bevy does, less a clone that it also makes.
fn load_whole(gpu: &Gpu, path: &PathBuf) -> Result<(wgpu::TextureView, Vec<u8>)> {
    let dds = ddsfile::Dds::read(&std::fs::read(path)?[..])?;
    let format = match dds.get_d3d_format() {
        Some(ddsfile::D3DFormat::DXT1) => wgpu::TextureFormat::Bc1RgbaUnormSrgb,
        Some(ddsfile::D3DFormat::DXT5) => wgpu::TextureFormat::Bc3RgbaUnormSrgb,
        other => bail!("unexpected format {other:?}"),
    };
    let mut descriptor = descriptor((dds.get_width(), dds.get_height()), format);
    descriptor.size.depth_or_array_layers = dds.get_num_array_layers();
    Ok((upload(gpu, &descriptor, &dds.data), dds.data))
}

fn upload(gpu: &Gpu, descriptor: &wgpu::TextureDescriptor, levels: &[u8]) -> wgpu::TextureView {
    let texture =
        gpu.device.create_texture_with_data(&gpu.queue, descriptor, TextureDataOrder::LayerMajor, levels);
    texture.create_view(&Default::default())
}

pub fn descriptor(
    (width, height): (u32, u32),
    format: wgpu::TextureFormat,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: width.ilog2() + 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING
            | wgpu::TextureUsages::COPY_SRC
            | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
    }
}

fn load_pooled(gpu: &Gpu, paths: &[PathBuf], variant: &str) -> Result<(Pool<Wgpu>, Vec<Handle>)> {
    let mut pool = gpu.pool()?;
    let loads = match variant {
        "singly" => paths.iter().map(|path| pool.load(path)).collect(),
        "private" => pool.load_all(paths, LoadOptions::default().private()),
        _ => pool.load_all(paths, LoadOptions::default()),
    };
    let handles: Vec<Handle> = loads.into_iter().collect::<Result<_, _>>()?;
    loop {
        handles.iter().for_each(|&handle| _ = pool.select(handle, Detail::Full));
        if matches!(variant, "wait" | "singly" | "private") {
            pool.wait_for_selected()?;
        }
        pool.next_frame()?;
        if pool.stats().streaming == 0
            || variant == "first" && handles.iter().all(|&handle| pool.residency(handle).resident.is_some())
        {
            return Ok((pool, handles));
        }
        // A frame loop blocks somewhere, and so leaves the workers a core.
        std::thread::yield_now();
    }
}

/// Reads the last row of blocks of the top level back.
pub fn last_row(gpu: &Gpu, texture: &wgpu::Texture) -> Result<Vec<u8>> {
    let (block, _) = texture.format().block_dimensions();
    let size =
        (texture.width() / block * texture.format().block_copy_size(None).context("no block size")?).into();
    let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
    let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    });
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    let source = wgpu::TexelCopyTextureInfo {
        origin: wgpu::Origin3d { x: 0, y: texture.height() - block, z: 0 },
        ..texture.as_image_copy()
    };
    let target = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout: Default::default() };
    encoder.copy_texture_to_buffer(
        source,
        target,
        wgpu::Extent3d { width: texture.width(), height: block, depth_or_array_layers: 1 },
    );
    encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., Result::unwrap);
    gpu.queue.submit([encoder.finish()]);
    gpu.finish()?;
    Ok(buffer.get_mapped_range(..).to_vec())
}
