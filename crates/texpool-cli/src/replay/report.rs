//! The figures of a replay, for people and as JSON.

use bytesize::ByteSize;
use serde_json::{Value, json};
use texpool::TraceInfo;

use super::curve::{Curve, Run};

pub fn json(info: &TraceInfo, curves: &[Curve]) -> Value {
    let runs = curves.iter().flat_map(|curve| {
        curve.runs.iter().map(|Run { budget, outcome }| {
            json!({
                "budget_bytes": budget,
                "disk_bytes_per_second": curve.disk.disk_speed,
                "satisfied": outcome.satisfied,
                "missing_levels": outcome.missing_levels,
                "peak_device_bytes": outcome.peak_device_bytes,
                "bytes_read": outcome.bytes_read,
                "reloads": outcome.reloads,
            })
        })
    });
    let budget = |run: &Run| run.budget;
    let disks = curves.iter().map(|curve| {
        json!({
            "disk_bytes_per_second": curve.disk.disk_speed,
            "smallest_budget_bytes": curve.smallest_enough().map(budget),
            "satisfied_without_limit": curve.unlimited,
            "plateau_budget_bytes": curve.plateau().map(budget),
        })
    });
    json!({
        "frames": info.frames,
        "seconds": info.duration.as_secs_f64(),
        "textures": info.textures,
        "complete": info.is_complete,
        "recorded_budget_bytes": info.budget_bytes,
        "recorded_peak_device_bytes": info.peak_device_bytes,
        "smallest_budget_bytes": curves.iter().filter_map(Curve::smallest_enough).map(budget).min(),
        "disks": disks.collect::<Vec<_>>(),
        "runs": runs.collect::<Vec<_>>(),
    })
}

pub fn text(info: &TraceInfo, curves: &[Curve]) -> String {
    let (budget, peak) = (ByteSize(info.budget_bytes), ByteSize(info.peak_device_bytes));
    let mut lines =
        vec![format!("{}, recorded with a budget of {budget} and a peak of {peak}", summary(info))];
    for curve in curves {
        lines.push(format!("\nDisk of {}, {:?} a seek", speed(curve), curve.disk.seek_time));
        lines.push(row(
            ["Budget", "At wanted detail", "Levels short", "Peak", "Read", "Reloads"].map(String::from)
        ));
        lines.extend(curve.runs.iter().map(|Run { budget, outcome }| {
            row([
                ByteSize(*budget).to_string(),
                percent(outcome.satisfied),
                format!("{:.3}", outcome.missing_levels),
                ByteSize(outcome.peak_device_bytes).to_string(),
                ByteSize(outcome.bytes_read).to_string(),
                outcome.reloads.to_string(),
            ])
        }));
        lines.push(verdict(curve));
    }
    lines.join("\n")
}

fn row([budget, satisfied, short, peak, read, reloads]: [String; 6]) -> String {
    format!("{budget:>11}{satisfied:>18}{short:>14}{peak:>12}{read:>12}{reloads:>9}")
}

fn verdict(curve: &Curve) -> String {
    match (curve.smallest_enough(), curve.unlimited) {
        (Some(run), Some(_)) => format!("The smallest budget that reaches 99% is {}.", ByteSize(run.budget)),
        (Some(run), None) => format!("The smallest of these that reaches 99% is {}.", ByteSize(run.budget)),
        (None, None) => {
            "None of these reaches 99%. Without --budget, this searches for one that does.".into()
        }
        (None, Some(best)) => {
            let plateau =
                curve.plateau().map(|run| format!(" {} comes within 1% of that.", ByteSize(run.budget)));
            format!(
                "No budget reaches 99%: even with no limit, waiting for reads leaves {}.{}",
                percent(best),
                plateau.unwrap_or_default()
            )
        }
    }
}

pub fn summary(info: &TraceInfo) -> String {
    format!("{} frames in {:.1} s, {} textures", info.frames, info.duration.as_secs_f64(), info.textures)
}

pub fn speed(curve: &Curve) -> String {
    format!("{}/s", ByteSize(curve.disk.disk_speed).display().si())
}

/// Rounded down, so that what falls short of 99% never reads as that.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", (share * 1000.0 + 1e-9).floor() / 10.0)
}
