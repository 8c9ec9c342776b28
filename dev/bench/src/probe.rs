//! What measurements share: running one in its own process, the device, and the figures.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use texpool::{Cache, Config, Detail, Handle, Pool};
use texpool_wgpu::Wgpu;

use crate::packs;

pub const MIB: f64 = (1 << 20) as f64;
/// More than any pack needs.
pub const AMPLE_BUDGET: u64 = 1 << 30;

pub type Figures = BTreeMap<String, f64>;

pub fn figures<const N: usize>(named: [(&str, f64); N]) -> Figures {
    named.map(|(name, value)| (name.into(), value)).into()
}

/// A command that uses the benchmarks' own cache.
pub fn command(program: impl AsRef<OsStr>) -> Result<Command> {
    let mut command = Command::new(program);
    command.env("TEXPOOL_CACHE_DIR", packs::folder("cache")?);
    Ok(command)
}

pub fn clear_cache() -> Result<()> {
    Cache::at(packs::folder("cache")?).clear()?;
    Ok(())
}

/// With an empty cache.
pub fn run(arguments: &[&str]) -> Result<Figures> {
    clear_cache()?;
    run_again(arguments)
}

/// With the cache as the last run left it.
pub fn run_again(arguments: &[&str]) -> Result<Figures> {
    let output = command(std::env::current_exe()?)?.arg("probe").args(arguments).output()?;
    ensure!(output.status.success(), "{arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Measures each variant in turn, `rounds` times over, and gives the median of each of its figures.
pub fn interleave<T, const N: usize>(
    rounds: usize,
    variants: [T; N],
    measure: impl Fn(&T) -> Result<Figures>,
) -> Result<[Figures; N]> {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (variant, samples) in variants.iter().zip(&mut samples) {
            samples.push(measure(variant)?);
        }
    }
    Ok(samples.map(|samples| {
        let median = |name: &String| {
            (name.clone(), percentile(samples.iter().map(|figures| figures[name]).collect(), 50))
        };
        samples[0].keys().map(median).collect()
    }))
}

pub fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100) - 1]
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn memory(field: &str) -> Result<f64> {
    texpool_testkit::process::status_mib(field).context("no such field")
}

/// Ends a frame that began at `started`, at 60 frames a second.
pub fn pace(started: Instant) {
    std::thread::sleep(Duration::from_micros(16_667).saturating_sub(started.elapsed()));
}

pub fn load_fully(pool: &mut Pool<Wgpu>, handles: &[Handle]) -> Result<()> {
    handles.iter().for_each(|&handle| pool.request(handle, Detail::Full));
    Ok(pool.wait_for_selected()?)
}

/// Runs frames until the pool has given its working memory back.
pub fn rest(pool: &mut Pool<Wgpu>) -> Result<()> {
    for frame in 0.. {
        let started = Instant::now();
        pool.next_frame()?;
        pace(started);
        if frame > 20 && pool.stats().working_bytes == 0 {
            break;
        }
    }
    Ok(())
}

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    /// An idle device. Baselines have wgpu's default memory hints, as Bevy does.
    pub fn new(is_for_pool: bool) -> Result<Self> {
        let backends = wgpu::Backends::PRIMARY;
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        let mut descriptor = Wgpu::device_descriptor(&adapter, AMPLE_BUDGET);
        if !is_for_pool {
            descriptor.memory_hints = Default::default();
        }
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        let gpu = Self { device, queue };
        gpu.finish()?;
        Ok(gpu)
    }

    /// A pool with the default settings.
    pub fn pool(&self) -> Result<Pool<Wgpu>> {
        Ok(Pool::new(self.backend(), Config::with_budget(AMPLE_BUDGET))?)
    }

    pub fn backend(&self) -> Wgpu {
        Wgpu::new(&self.device, &self.queue)
    }

    /// Waits until the queue is idle.
    pub fn finish(&self) -> Result<()> {
        self.queue.submit([]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }
}
