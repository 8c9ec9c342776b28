//! `texpool fly` over the 400 MiB pack: its picture, its memory and its frames.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use texpool_testkit::Picture;
use wait4::Wait4;

use crate::packs;
use crate::probe::{self, Figures, MIB, figures, interleave};
use crate::table::{Goal, Table};

pub fn run(table: &mut Table) -> Result<()> {
    let screenshot = |budget: &str| {
        packs::folder(&format!("{budget}.png")).map(|path| path.to_string_lossy().into_owned())
    };
    for (backend, most_extra) in [("wgpu", 36.0), ("software", 24.0)] {
        let fly = |&(pack, budget): &(&str, &str)| fly(backend, pack, budget, &screenshot(budget)?);
        let [tiny, tight] = interleave(3, [("tiny", "48MiB"), ("large", "48MiB")], fly)?;
        interleave(1, [("large", "50MiB"), ("large", "1GiB")], fly)?;
        let psnr = probe::run(&["psnr", &screenshot("50MiB")?, &screenshot("1GiB")?])?["psnr"];
        let psnr = if psnr == f64::MAX { f64::INFINITY } else { psnr };
        table.add(&format!("fly, {backend}: 50 MiB against no limit"), psnr, None, "dB", Goal::AtLeast(45.0));
        table.add(
            "- peak RSS over a 48 MiB budget",
            tight["rss"] - tiny["rss"] - 48.0,
            None,
            "MiB",
            Goal::AtMost(most_extra),
        );
        table.add("- next_frame, p99", tight["p99"], None, "ms", Goal::AtMost(2.0));
    }
    Ok(())
}

fn fly(backend: &str, pack: &str, budget: &str, screenshot: &str) -> Result<Figures> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("texpool"));
    command.arg("fly").arg(packs::folder(pack)?);
    command.args([
        "--headless",
        "--json",
        "--backend",
        backend,
        "--budget",
        budget,
        "--screenshot",
        screenshot,
    ]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let report: serde_json::Value = serde_json::from_reader(child.stdout.take().context("no output")?)?;
    let usage = child.wait4()?;
    ensure!(usage.status.success(), "{command:?} failed");
    let p99 = report["next_frame_p99_ms"].as_f64().context("no p99")?;
    Ok(figures([("rss", usage.rusage.maxrss as f64 / MIB), ("p99", p99)]))
}

/// JSON has no infinity, so equal pictures give the largest number.
pub fn probe_psnr(first: &str, second: &str) -> Figures {
    figures([("psnr", Picture::open(Path::new(first)).psnr(&Picture::open(Path::new(second))).min(f64::MAX))])
}
