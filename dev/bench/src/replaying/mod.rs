//! Recording, replay, and the planner against its rivals.

mod bound;
mod contest;
mod rivals;
mod scenes;

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, bail};
use texpool::{Scenario, Trace};

use crate::probe::{self, Figures, MIB, figures, interleave, milliseconds, percentile};
use crate::table::{Goal, Table};
use contest::{HELD_OUT, TUNING};
use scenes::{FRAME_RATE, World};

const LIVE_SECONDS: u32 = 4;
/// In MiB. The flight wants about 25 in each frame.
const BUDGETS: [&str; 3] = ["24", "96", "1024"];
/// A pool that is not recording finds that out four times a frame, and once for each texture that it creates
/// or request that it gets. This is several times as many as a frame of the flight has.
const CHECKS_WHEN_OFF: u32 = 64;

pub fn run(table: &mut Table) -> Result<()> {
    for scene in HELD_OUT {
        for contest in contest::hold(scene)? {
            eprintln!("{}", contest.describe());
            let (ours, &(name, theirs)) = (contest.planner, contest.better_rival());
            let work = format!("Missing detail, held-out {}", contest.name);
            let rival = Some((name, 100.0 * theirs.missing_levels));
            table.add(&work, 100.0 * ours.missing_levels, rival, "% of a level", Goal::Within(0.5));
            let rival = Some((name, theirs.bytes_read as f64 / MIB));
            table.add("- read", ours.bytes_read as f64 / MIB, rival, "MiB", Goal::Within(1.0));
        }
    }

    let [speed] = interleave(1, ["speed"], |name| probe::run(&["replay", name]))?;
    for budget in BUDGETS {
        let work = format!("replay, {:.0} selected a frame, {budget} MiB", speed["selected"]);
        table.add(&work, speed[budget], None, "x real time", Goal::AtLeast(1000.0));
        let live = probe::run(&["replay", "live", budget, "on"])?;
        let error = 100.0 * (live["replayed"] / live["peak"] - 1.0).abs();
        table.add("- its peak, off that of a live run by", error, None, "%", Goal::AtMost(2.0));
    }

    let [off, on] = interleave(1, ["off", "on"], |state| probe::run(&["replay", "live", BUDGETS[1], state]))?;
    let work = format!("Recording off: {CHECKS_WHEN_OFF} checks, of a frame's pool time");
    table.add(&work, 100.0 * off["checks"] / off["frame"], None, "%", Goal::AtMost(2.0));
    table.add(
        "Recording on: a frame's pool time",
        on["frame"],
        Some(("off", off["frame"])),
        "us",
        Goal::None,
    );
    for name in ["flight", "turning"] {
        table.add(&format!("- a minute of {name}"), speed[name], None, "MiB", Goal::AtMost(1.0));
    }
    Ok(())
}

pub fn probe(arguments: &[&str]) -> Result<Figures> {
    match arguments {
        ["speed"] => probe_speed(),
        ["live", budget, state] => probe_live(budget.parse::<u64>()? << 20, *state == "on"),
        ["tuning"] => {
            for scene in TUNING {
                contest::hold(scene)?.iter().for_each(|contest| eprintln!("{}", contest.describe()));
            }
            Ok(Figures::default())
        }
        _ => bail!("there is no probe replay {arguments:?}"),
    }
}

/// The size of a minute's trace, and how fast that of the flight is opened and replayed.
fn probe_speed() -> Result<Figures> {
    let (file, mut figures) = (tempfile::NamedTempFile::new()?, Figures::new());
    for scene in [HELD_OUT[1], HELD_OUT[0]] {
        scenes::record(scene, 60, file.path())?;
        figures.insert(scene.name.into(), file.as_file().metadata()?.len() as f64 / MIB);
    }
    for budget in BUDGETS {
        let mut speeds = Vec::new();
        for _ in 0..7 {
            let (started, trace) = (Instant::now(), Trace::open(file.path())?);
            let outcome = trace.replay(&Scenario::with_budget(budget.parse::<u64>()? << 20))?;
            speeds.push(trace.info().duration.div_duration_f64(started.elapsed()));
            figures.insert("selected".into(), outcome.selections as f64 / trace.info().frames as f64);
        }
        figures.insert(budget.into(), percentile(speeds, 50));
    }
    Ok(figures)
}

/// The flight in real time, with workers and uploads to a heap.
fn probe_live(budget: u64, is_recorded: bool) -> Result<Figures> {
    let (file, mut pool) = (tempfile::NamedTempFile::new()?, scenes::pool(budget)?);
    if is_recorded {
        pool.record(file.path())?;
    }
    let (world, mut times) = (World::load(HELD_OUT[0], &pool)?, Vec::new());
    for frame in 0..LIVE_SECONDS * FRAME_RATE {
        let (began, in_view) = (Instant::now(), world.in_view(frame));
        let started = Instant::now();
        in_view.into_iter().for_each(|(handle, detail)| _ = black_box(pool.select(handle, detail)));
        pool.next_frame()?;
        times.push(milliseconds(started.elapsed()) * 1000.0);
        probe::pace(began);
    }
    pool.stop_recording()?;
    let mut figures =
        figures([("frame", percentile(times, 50)), ("peak", pool.stats().peak_device_bytes as f64)]);
    if is_recorded {
        let replayed = Trace::open(file.path())?.replay(&Scenario::with_budget(budget))?;
        figures.insert("replayed".into(), replayed.peak_device_bytes as f64);
    } else {
        // With nothing to stop, this is that check and no more.
        let started = Instant::now();
        (0..1000 * CHECKS_WHEN_OFF).try_for_each(|_| black_box(&mut pool).stop_recording())?;
        figures.insert("checks".into(), milliseconds(started.elapsed()));
    }
    Ok(figures)
}
