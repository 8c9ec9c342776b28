//! `texpool replay`: what a recorded run would have got from other budgets and disks.

mod chart;
mod curve;
mod report;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use texpool::{Scenario, Trace};

use crate::output::{self, note, printable};
use crate::saving;
use curve::Curve;

// The trace comes first, or a list of sizes would take it in.
#[derive(clap::Args)]
#[command(override_usage = "texpool replay <TRACE> [OPTIONS]")]
pub struct Options {
    /// A file that a pool has recorded
    trace: PathBuf,
    /// Budgets to try, such as 64MiB, 64mb or 1.5G [default: search for the smallest that is enough]
    #[arg(long, value_name = "SIZE", num_args = 1..)]
    budget: Vec<ByteSize>,
    /// Disk speeds to try, in bytes a second
    #[arg(long, value_name = "SPEED", num_args = 1.., value_parser = speed)]
    #[arg(default_value = "500MB")]
    disk: Vec<u64>,
    /// What each read takes before its first byte, in milliseconds
    #[arg(long, value_name = "MS", default_value = "0.1", value_parser = milliseconds)]
    seek: Duration,
    /// Draw the share at wanted detail against the budget
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

fn speed(text: &str) -> Result<u64> {
    let size: ByteSize = text.trim_end_matches("/s").parse().map_err(anyhow::Error::msg)?;
    ensure!(size.as_u64() > 0, "a disk must read something");
    Ok(size.as_u64())
}

fn milliseconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse::<f64>()? / 1000.0)?)
}

pub fn run(options: &Options) -> Result<()> {
    options
        .svg
        .iter()
        .try_for_each(|svg| saving::check_replaceable("--svg", svg, |start| start.starts_with(b"<svg")))?;
    let (path, trace) = (printable(&options.trace), Trace::open(&options.trace)?);
    ensure!(trace.info().frames > 0, "{path}: the trace has no frames");
    if !trace.info().is_complete {
        note(format_args!("{path} was cut off, so this replays the {} frames it has.", trace.info().frames));
    }
    let budgets: Vec<u64> = options.budget.iter().map(ByteSize::as_u64).collect();
    let curve = |&speed: &u64| {
        let mut disk = Scenario::with_budget(0);
        (disk.disk_speed, disk.seek_time) = (speed, options.seek);
        if budgets.is_empty() { Curve::search(&trace, disk) } else { Curve::at(&trace, disk, &budgets) }
    };
    let curves = options.disk.iter().map(curve).collect::<Result<Vec<_>>>()?;
    if options.json {
        output::print_json(&report::json(&trace.info(), &curves))?;
    } else {
        output::print(&report::text(&trace.info(), &curves))?;
    }
    if let Some(svg) = &options.svg {
        std::fs::write(svg, chart::draw(&trace.info(), &curves))
            .with_context(|| saving::cannot("write", svg))?;
    }
    Ok(())
}
