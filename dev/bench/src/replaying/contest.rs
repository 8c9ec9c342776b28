//! The planner against its rivals, on the same traces, budgets and disks.

use std::time::Duration;

use anyhow::Result;
use texpool::{Outcome, Scenario, Trace};

use super::bound::{Bound, bound};
use super::rivals::{ABSENT, Floor, godot, whole_texture_lru};
use super::scenes::{self, Course, Scene};
use crate::probe::MIB;

const SECONDS: u32 = 40;

/// The planner's constants are chosen on these.
pub const TUNING: [Scene; 4] = [
    Scene { name: "flight", course: Course::Flight(30.0), seed: 1 },
    Scene { name: "turning", course: Course::Turning(5.0), seed: 2 },
    Scene { name: "teleports", course: Course::Teleports(2.0), seed: 3 },
    Scene { name: "loop", course: Course::Loop(8.0), seed: 4 },
];

/// These are only reported: other worlds, other speeds, and a course of another kind.
pub const HELD_OUT: [Scene; 5] = [
    Scene { name: "flight", course: Course::Flight(45.0), seed: 11 },
    Scene { name: "turning", course: Course::Turning(3.0), seed: 12 },
    Scene { name: "teleports", course: Course::Teleports(3.0), seed: 13 },
    Scene { name: "loop", course: Course::Loop(10.0), seed: 14 },
    Scene { name: "walk", course: Course::Walk, seed: 15 },
];

pub struct Contest {
    pub name: String,
    pub budget: u64,
    pub planner: Outcome,
    pub rivals: [(&'static str, Outcome); 3],
    pub bound: Bound,
}

impl Contest {
    /// The one that misses least.
    pub fn better_rival(&self) -> &(&'static str, Outcome) {
        let rivals = self.rivals.iter();
        rivals.min_by(|a, b| a.1.missing_levels.total_cmp(&b.1.missing_levels)).expect("there are rivals")
    }

    /// All of its figures.
    pub fn describe(&self) -> String {
        let line = |name: &str, missing: f64, read: u64| {
            format!("  {name:<20}{missing:>7.4} levels short{:>8.0} MiB read", read as f64 / MIB)
        };
        let mut lines = vec![format!("{}, {:.0} MiB", self.name, self.budget as f64 / MIB)];
        for (name, outcome) in [("texpool", self.planner)].iter().chain(&self.rivals) {
            let peak = 100.0 * outcome.peak_device_bytes as f64 / self.budget as f64;
            let line = line(name, outcome.missing_levels, outcome.bytes_read);
            lines.push(format!(
                "{line}{:>7.1}% satisfied, peak {peak:.0}% of budget",
                100.0 * outcome.satisfied
            ));
        }
        lines.push(line("offline bound", self.bound.missing_levels, self.bound.bytes_read));
        lines.join("\n")
    }
}

/// What a frame wants on average, and what the whole trace does.
fn wanted_bytes(trace: &Trace) -> Result<(u64, u64)> {
    let (mut sum, mut sharpest) = (0, Vec::new());
    trace.replay_with(&Scenario::with_budget(0), |device| {
        sharpest.resize(device.texture_count() as usize, (ABSENT, 0));
        for &(id, octave) in device.selected() {
            let level = device.wanted(id, octave);
            sum += device.ladder(id).bytes(level);
            sharpest[id as usize] = sharpest[id as usize].min((level, device.ladder(id).bytes(level)));
        }
    })?;
    Ok((sum / trace.info().frames, sharpest.iter().map(|&(_, bytes)| bytes).sum()))
}

/// Budgets follow from the demand alone: three quarters of what a frame wants and twice that, or nine tenths of a loop.
pub fn hold(scene: Scene) -> Result<Vec<Contest>> {
    let file = tempfile::NamedTempFile::new()?;
    scenes::record(scene, SECONDS, file.path())?;
    let trace = Trace::open(file.path())?;
    let budgets = match (scene.course, wanted_bytes(&trace)?) {
        (Course::Loop(_), (_, all)) => vec![("", all / 10 * 9)],
        (_, (frame, _)) => vec![(", tight", frame / 4 * 3), (", roomy", frame * 2)],
    };
    let mut cases: Vec<_> =
        budgets.iter().map(|&(name, budget)| (name, Scenario::with_budget(budget))).collect();
    let mut slow = cases[cases.len() - 1].1;
    (slow.disk_speed, slow.seek_time) = (40_000_000, Duration::from_millis(1));
    cases.push((", slow disk", slow));

    let contest = |(case, scenario): (&str, Scenario)| {
        let budget = scenario.budget;
        Ok(Contest {
            name: format!("{}{case}", scene.name),
            budget,
            planner: trace.replay(&scenario)?,
            rivals: [
                ("LRU", trace.replay_with(&scenario, whole_texture_lru(budget))?),
                ("Godot", trace.replay_with(&scenario, godot(budget, Floor::Tail))?),
                ("Godot without tails", trace.replay_with(&scenario, godot(budget, Floor::Nothing))?),
            ],
            bound: bound(&trace, budget)?,
        })
    };
    cases.into_iter().map(contest).collect()
}
