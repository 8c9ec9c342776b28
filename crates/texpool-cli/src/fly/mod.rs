//! `texpool fly`: chooses a window and a back end, and runs the flight.

mod camera;
mod city;
#[cfg(windows)]
mod d3d9;
mod face;
mod flight;
mod gpu;
pub mod pack;
mod panel;
mod report;
mod software;
mod window;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use texpool::{Backend, Config, Heap, Pool, Trace, Update};

use crate::failures::Failures;
use crate::output::{note, printable};
use crate::saving::{self, check_replaceable};
use camera::Camera;
use face::Face;
use flight::Flight;
use panel::Overlay;
use window::Window;

const WIDTH: u32 = 1280;
const HEIGHT: u32 = 720;
const FRAME_TIME: Duration = Duration::from_nanos(1_000_000_000 / 60 + 1);
const HEADLESS_FRAMES: u64 = 600;
const DEFAULT_SCREENSHOT: &str = "texpool-fly.png";
/// In a window, the keys can raise the budget to this many times what it began as.
const HEAP_HEADROOM: u64 = 8;

#[derive(clap::Args)]
#[command(after_help = window::KEYS)]
pub struct Options {
    /// Texture files, archives or folders [default: a generated pack]
    paths: Vec<PathBuf>,
    /// The most device memory for textures, such as 64MiB, 64mb or 1.5G
    #[arg(long, value_name = "SIZE", default_value = "64MiB")]
    budget: ByteSize,
    /// What draws the scene; auto is wgpu if there is a driver for it
    #[arg(long, value_enum, default_value_t = BackendChoice::Auto)]
    backend: BackendChoice,
    /// Run without a window, at most 60 frames a second
    #[arg(long)]
    headless: bool,
    /// Stop after this many frames [default: 600 without a window]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Write the last frame as a PNG, after streaming has settled
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// Destroy the device before this frame, and go on with a new one
    #[arg(long, value_name = "N")]
    lose_device_at: Option<u64>,
    /// Ask for the detail that the GPU samples, and not for what each wall's bounds suggest
    #[arg(long)]
    feedback: bool,
    /// Record the flight's demand, for `texpool replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Tint textures by how much detail they lack
    #[arg(long)]
    tint: bool,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum BackendChoice {
    Auto,
    Wgpu,
    Software,
    #[cfg(windows)]
    D3d9,
}

/// Draws faces with the textures of a pool.
trait Renderer {
    type Backend: Backend + 'static;
    const NAME: &str;
    const PAINTS_OVERLAY: bool = true;

    /// Draws the faces, which are in order from near to far, and returns when the picture is done.
    fn draw(&mut self, pool: &Pool<Self::Backend>, faces: &[Face]) -> Result<()>;
    /// Whether demand comes from what was drawn, and not from each face's detail.
    fn has_feedback(&self) -> bool {
        false
    }
    /// Ends a frame of the pool, and lets go of anything that holds an old view.
    fn next_frame(&mut self, pool: &mut Pool<Self::Backend>) -> Result<Update> {
        Ok(pool.next_frame()?)
    }
    /// Waits until the faces are as sharp as they will get.
    fn settle(&mut self, pool: &mut Pool<Self::Backend>, faces: &[Face]) -> Result<()> {
        faces
            .iter()
            .filter_map(|face| face.texture)
            .for_each(|(handle, detail)| pool.request(handle, detail));
        flight::wait_for_selected(pool)
    }
    /// Destroys the device, with all that is on it.
    fn lose_device(&mut self) -> Result<()>;
    /// Goes on with a new device, and returns a back end like that of `pool` on it.
    fn new_device(&mut self, pool: &Pool<Self::Backend>) -> Result<Self::Backend>;
    /// Shows the picture in the window.
    fn present(&mut self, overlay: &Overlay) -> Result<()>;
    /// The picture, as RGBA.
    fn pixels(&mut self) -> Result<Vec<u8>>;
}

pub fn run(options: &Options, failures: &mut Failures) -> Result<()> {
    let paths = if options.paths.is_empty() { pack::generate()? } else { options.paths.clone() };
    let mut screenshot = options.screenshot.as_deref();
    let mut window = None;
    if !options.headless {
        window = Window::open();
        if window.is_none() {
            note("No display, so this runs headless.");
            screenshot = screenshot.or(Some(Path::new(DEFAULT_SCREENSHOT)));
        }
    }
    if let Some(path) = screenshot {
        check_replaceable("--screenshot", path, saving::is_marked)?;
        ensure!(options.record.as_deref() != Some(path), "--screenshot and --record name the same file");
    }
    if let Some(path) = &options.record {
        check_replaceable("--record", path, |start| start.starts_with(Trace::MAGIC))?;
    }
    let (budget, surface) = (options.budget.as_u64(), window.as_ref().map(Window::surface));
    let plan = Plan { options, paths, screenshot, window };
    #[cfg(windows)]
    if options.backend == BackendChoice::D3d9 {
        let (renderer, backend) = d3d9::Direct3d9::new(surface)?;
        return plan.fly(renderer, backend, failures);
    }
    if options.backend != BackendChoice::Software {
        match gpu::Gpu::new(surface.clone(), budget, options.feedback) {
            Ok((renderer, backend)) => return plan.fly(renderer, backend, failures),
            Err(error) if options.backend == BackendChoice::Wgpu => return Err(error),
            Err(_) => note("No usable GPU driver, so this uses the software back end."),
        }
    }
    if budget > software::MAX_HEAP_BYTES {
        note(format_args!("The software back end holds at most {}.", ByteSize(software::MAX_HEAP_BYTES)));
    }
    let capacity = if surface.is_some() { budget.saturating_mul(HEAP_HEADROOM) } else { budget };
    let heap = Heap::new(capacity.min(software::MAX_HEAP_BYTES))?;
    plan.fly(software::Software::new(surface)?, heap, failures)
}

struct Plan<'a> {
    options: &'a Options,
    paths: Vec<PathBuf>,
    screenshot: Option<&'a Path>,
    window: Option<Window>,
}

impl Plan<'_> {
    fn fly<R: Renderer>(mut self, renderer: R, backend: R::Backend, failures: &mut Failures) -> Result<()> {
        if self.options.feedback && !renderer.has_feedback() {
            note("This back end or device cannot give feedback, so detail comes from bounds.");
        }
        let mut config = Config::with_budget(self.options.budget.as_u64());
        // So that saving a file shows, whether it was dropped on the window or named at the start.
        config.watch_files = self.window.is_some();
        let mut flight = Flight::new(renderer, backend, config, &self.paths, failures)?;
        flight.is_tinted = self.options.tint;
        self.options.record.iter().try_for_each(|trace| flight.pool.record(trace))?;
        let frames =
            self.options.frames.unwrap_or(if self.window.is_some() { u64::MAX } else { HEADLESS_FRAMES });
        if self.options.lose_device_at.is_some_and(|frame| frame >= frames) {
            note("The flight ends before the frame of --lose-device-at, so the device is never lost.");
        }
        let mut camera = Camera::on_path(0);
        for frame in 0..frames {
            let started = Instant::now();
            if let Some(window) = &mut self.window {
                if !window.steer(&mut camera, &mut flight) {
                    break;
                }
            } else {
                camera = Camera::on_path(frame);
            }
            if self.options.lose_device_at == Some(frame) || flight.pool.is_device_lost() {
                flight.replace_device(&camera)?;
                self.window.iter_mut().for_each(|window| window.panel.resend_fonts());
            }
            flight.frame(&camera, self.window.as_mut().map(|window| &mut window.panel), failures)?;
            std::thread::sleep(FRAME_TIME.saturating_sub(started.elapsed()));
        }
        flight.settle(&camera, failures)?;
        flight.pool.stop_recording().unwrap_or_else(|error| failures.report(error));
        if let Some(path) = self.screenshot {
            let rgb: Vec<u8> =
                flight.picture(&camera)?.chunks(4).flat_map(|pixel| &pixel[..3]).copied().collect();
            match saving::write_png(path, WIDTH, HEIGHT, &rgb) {
                Ok(()) => note(format_args!("Wrote {}.", printable(path))),
                Err(error) => failures.report(format_args!("{error:#}")),
            }
        }
        flight.report().print(self.options.json)
    }
}
