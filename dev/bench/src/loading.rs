//! From files in the page cache to textures on a wgpu device, timed until its queue is idle.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use texpool::{Detail, Handle, LoadOptions, Pool};
use texpool_wgpu::Wgpu;
use wgpu::util::{DeviceExt, TextureDataOrder};

use crate::packs;
use crate::probe::{self, Figures, Gpu, MIB, figures, interleave, memory, milliseconds};
use crate::table::{Goal, Table};

const ROUNDS: usize = 9;

pub fn run(table: &mut Table) -> Result<()> {
    let variants = ["usual", "careful", "limit", "wait", "frames", "first"];
    let [usual, careful, limit, wait, frames, first] =
        interleave(ROUNDS, variants, |variant| probe::run(&["load", variant, "large"]))?;
    let work = "100 DDS, 400 MiB, to full detail";
    table.add(work, wait["ms"], Some(("usual", usual["ms"])), "ms", Goal::Faster(2.0));
    table.add("", wait["ms"], Some(("careful", careful["ms"])), "ms", Goal::None);
    table.add("", wait["ms"], Some(("limit", limit["ms"])), "ms", Goal::Within(1.3));
    table.add(
        "- streamed, frames back to back",
        frames["ms"],
        Some(("usual", usual["ms"])),
        "ms",
        Goal::None,
    );
    table.add(
        "- peak memory beyond the texels",
        wait["extra"],
        Some(("usual", usual["extra"])),
        "MiB",
        Goal::AtMost(16.0),
    );
    table.add(
        "- until each shows its own pixels",
        first["ms"],
        Some(("usual", usual["ms"])),
        "ms",
        Goal::Faster(50.0),
    );

    let variants = ["usual", "careful", "limit", "wait", "frames", "singly"];
    let [usual, careful, limit, wait, frames, singly] =
        interleave(ROUNDS, variants, |variant| probe::run(&["load", variant, "small"]))?;
    table.add(
        "10,000 small DDS to full detail",
        wait["ms"],
        Some(("usual", usual["ms"])),
        "ms",
        Goal::Faster(3.0),
    );
    table.add("", wait["ms"], Some(("careful", careful["ms"])), "ms", Goal::Faster(2.0));
    table.add("", wait["ms"], Some(("limit", limit["ms"])), "ms", Goal::None);
    table.add(
        "- with load on each file, not load_all",
        singly["ms"],
        Some(("careful", careful["ms"])),
        "ms",
        Goal::None,
    );
    table.add(
        "- streamed, frames back to back",
        frames["ms"],
        Some(("usual", usual["ms"])),
        "ms",
        Goal::None,
    );
    Ok(())
}

pub fn probe(variant: &str, pack: &str) -> Result<Figures> {
    let paths = packs::files(pack)?;
    let gpu = Gpu::new(matches!(variant, "wait" | "singly" | "frames" | "first"))?;
    // This resets the peak.
    std::fs::write("/proc/self/clear_refs", "5")?;
    let idle = memory("VmRSS")?;
    let started = Instant::now();
    let (mut textures, mut kept, mut pooled) = (Vec::new(), Vec::new(), None);
    match variant {
        "limit" => kept = paths.iter().map(std::fs::read).collect::<Result<_, _>>()?,
        "usual" | "careful" => {
            for path in &paths {
                let (texture, bytes) = load_whole(&gpu, path)?;
                textures.push(texture);
                if variant == "usual" {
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
    let texels: u64 = (0..paths.len() as u32).map(|index| packs::fixture(pack, index).shape.bytes()).sum();
    let extra = memory("VmHWM")? - idle - texels as f64 / MIB;
    std::hint::black_box(&kept);

    for index in [0, paths.len() / 2 + 1, paths.len() - 1] {
        let view = pooled.as_ref().map(|(pool, handles)| pool.view(handles[index])).or(textures.get(index));
        view.map(|view| spot_check(&gpu, view.texture(), pack, index as u32, variant != "first"))
            .transpose()?;
    }
    Ok(figures([("ms", time), ("extra", extra)]))
}

/// What Bevy does, less a clone that it also makes.
fn load_whole(gpu: &Gpu, path: &PathBuf) -> Result<(wgpu::TextureView, Vec<u8>)> {
    let dds = ddsfile::Dds::read(&std::fs::read(path)?[..])?;
    let format = match dds.get_d3d_format() {
        Some(ddsfile::D3DFormat::DXT1) => wgpu::TextureFormat::Bc1RgbaUnormSrgb,
        Some(ddsfile::D3DFormat::DXT5) => wgpu::TextureFormat::Bc3RgbaUnormSrgb,
        other => bail!("unexpected format {other:?}"),
    };
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: dds.get_width(), height: dds.get_height(), depth_or_array_layers: 1 },
        mip_level_count: dds.get_num_mipmap_levels(),
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    };
    let texture =
        gpu.device.create_texture_with_data(&gpu.queue, &descriptor, TextureDataOrder::LayerMajor, &dds.data);
    Ok((texture.create_view(&Default::default()), dds.data))
}

fn load_pooled(gpu: &Gpu, paths: &[PathBuf], variant: &str) -> Result<(Pool<Wgpu>, Vec<Handle>)> {
    let mut pool = gpu.pool()?;
    let loads = match variant {
        "singly" => paths.iter().map(|path| pool.load(path)).collect(),
        _ => pool.load_all(paths, LoadOptions::default()),
    };
    let handles: Vec<Handle> = loads.into_iter().collect::<Result<_, _>>()?;
    loop {
        handles.iter().for_each(|&handle| _ = pool.select(handle, Detail::Full));
        if matches!(variant, "wait" | "singly") {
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
fn spot_check(gpu: &Gpu, texture: &wgpu::Texture, pack: &str, index: u32, must_be_full: bool) -> Result<()> {
    let fixture = packs::fixture(pack, index);
    let level = (fixture.shape.width / texture.width()).ilog2();
    ensure!(level == 0 || !must_be_full, "file {index} is not at full detail");
    let size = fixture.shape.row_bytes(level) as u64;
    let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
    let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    });
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    let source = wgpu::TexelCopyTextureInfo {
        origin: wgpu::Origin3d { x: 0, y: texture.height() - 4, z: 0 },
        ..texture.as_image_copy()
    };
    let target = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout: Default::default() };
    encoder.copy_texture_to_buffer(source, target, wgpu::Extent3d { height: 4, ..texture.size() });
    encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., Result::unwrap);
    gpu.queue.submit([encoder.finish()]);
    gpu.finish()?;
    fixture
        .stored(level, 0)
        .ends_with(&buffer.get_mapped_range(..))
        .then_some(())
        .with_context(|| format!("file {index} has wrong texels"))
}
