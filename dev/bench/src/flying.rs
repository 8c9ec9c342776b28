//! `texpool fly` over the 400 MiB pack: its picture, its memory and its frames.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use texpool_testkit::Picture;
use wait4::Wait4;

use crate::packs;
use crate::probe::{self, Figures, MIB, figures, interleave};
use crate::table::{Goal, Table};

pub fn run(table: &mut Table) -> Result<()> {
    for (backend, most_extra) in [("wgpu", 36.0), ("software", 24.0)] {
        let [tiny, tight] = interleave(3, ["tiny", "large"], |pack| fly_cold(backend, pack, "48MiB", 600))?;
        let psnr = against_no_limit(backend, "large", 600)?;
        table.add(&format!("fly, {backend}: 50 MiB against no limit"), psnr, None, "dB", Goal::AtLeast(45.0));
        let extra = tight["rss"] - tiny["rss"] - 48.0;
        table.add("- peak RSS over a 48 MiB budget", extra, None, "MiB", Goal::AtMost(most_extra));
        table.add("- next_frame, p99", tight["next_frame_p99_ms"], None, "ms", Goal::AtMost(2.0));
    }
    Ok(())
}

pub fn run_cooked(table: &mut Table) -> Result<()> {
    for backend in ["wgpu", "software"] {
        let measure = |&is_warm: &bool| {
            if is_warm { fly(backend, "png", "64MiB", 60) } else { fly_cold(backend, "png", "64MiB", 60) }
        };
        let [cold, warm] = interleave(5, [false, true], measure)?.map(|figures| figures["first_textured_ms"]);
        let work = format!("fly, {backend}: 20 PNG until textured, warm");
        table.add(&work, warm, Some(("cold", cold)), "ms", Goal::Faster(10.0));
        let psnr = against_no_limit(backend, "bare", 200)?;
        table.add("- 400 MiB without mips, 50 MiB against no limit", psnr, None, "dB", Goal::AtLeast(45.0));
    }
    Ok(())
}

fn screenshot(budget: &str) -> Result<String> {
    Ok(packs::folder(&format!("{budget}.png"))?.to_string_lossy().into())
}

fn against_no_limit(backend: &str, pack: &str, frames: u32) -> Result<f64> {
    interleave(1, ["50MiB", "1GiB"], |budget| fly_cold(backend, pack, budget, frames))?;
    let psnr = probe::run(&["psnr", &screenshot("50MiB")?, &screenshot("1GiB")?])?["psnr"];
    Ok(if psnr == f64::MAX { f64::INFINITY } else { psnr })
}

fn fly_cold(backend: &str, pack: &str, budget: &str, frames: u32) -> Result<Figures> {
    probe::clear_cache()?;
    fly(backend, pack, budget, frames)
}

/// From a process of its own, since a child's peak RSS starts from its parent's.
fn fly(backend: &str, pack: &str, budget: &str, frames: u32) -> Result<Figures> {
    probe::run_again(&["fly", backend, pack, budget, &frames.to_string()])
}

pub fn probe_fly(backend: &str, pack: &str, budget: &str, frames: &str) -> Result<Figures> {
    let mut command = probe::command(std::env::current_exe()?.with_file_name("texpool"))?;
    command.arg("fly").arg(packs::folder(pack)?).args(["--headless", "--json", "--backend", backend]);
    command.args(["--budget", budget, "--frames", frames, "--screenshot", &screenshot(budget)?]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let report: serde_json::Value = serde_json::from_reader(child.stdout.take().context("no output")?)?;
    let usage = child.wait4()?;
    ensure!(usage.status.success(), "{command:?} failed");
    let numbers = report
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| Some((name.clone(), value.as_f64()?)));
    Ok(numbers.chain(figures([("rss", usage.rusage.maxrss as f64 / MIB)])).collect())
}

/// JSON has no infinity, so equal pictures give the largest number.
pub fn probe_psnr(first: &str, second: &str) -> Figures {
    figures([("psnr", Picture::open(Path::new(first)).psnr(&Picture::open(Path::new(second))).min(f64::MAX))])
}
