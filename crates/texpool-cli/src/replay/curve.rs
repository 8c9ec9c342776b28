//! The replays of one disk at several budgets, and the search for the smallest that is enough.

use anyhow::Result;
use rayon::prelude::*;
use texpool::{Outcome, Scenario, Trace};

/// The share of selections that a budget must satisfy to be enough.
pub const ENOUGH: f64 = 0.99;
/// Budgets that a search begins with, two to each doubling.
const SWEEP: usize = 12;
/// It ends at a multiple of this part of a power of two.
const FINEST_STEP: u64 = 32;

#[derive(Clone, Copy)]
pub struct Run {
    pub budget: u64,
    pub outcome: Outcome,
}

pub struct Curve {
    pub disk: Scenario,
    pub runs: Vec<Run>,
    /// After a search: the share that is satisfied with no limit at all.
    pub unlimited: Option<f64>,
}

impl Curve {
    pub fn at(trace: &Trace, disk: Scenario, budgets: &[u64]) -> Result<Self> {
        let runs = budgets.par_iter().map(|&budget| run(trace, disk, budget)).collect::<Result<_>>()?;
        Ok(Self { disk, runs, unlimited: None })
    }

    /// Sweeps down from more than the trace can use, and then halves the gap in which it becomes enough.
    pub fn search(trace: &Trace, disk: Scenario) -> Result<Self> {
        let unlimited = run(trace, disk, u64::MAX)?.outcome;
        let round_sizes = (12..62).flat_map(|power| [2_u64 << power, 3 << power]);
        let ample = unlimited.peak_device_bytes.saturating_add(unlimited.peak_device_bytes / 2);
        let count = round_sizes.clone().take_while(|&size| size < ample).count() + 1;
        let budgets: Vec<u64> = round_sizes.take(count).skip(count.saturating_sub(SWEEP)).collect();
        let mut curve = Self { unlimited: Some(unlimited.satisfied), ..Self::at(trace, disk, &budgets)? };

        let goal = curve.goal();
        let Some(place) = curve.runs.iter().position(|run| run.outcome.satisfied >= goal) else {
            return Ok(curve);
        };
        let (mut too_little, mut enough) =
            (curve.runs[..place].last().map_or(0, |run| run.budget), curve.runs[place]);
        while enough.budget - too_little > (enough.budget / FINEST_STEP).max(1 << 10) {
            match run(trace, disk, too_little.midpoint(enough.budget))? {
                middle if middle.outcome.satisfied >= goal => enough = middle,
                middle => too_little = middle.budget,
            }
        }
        curve.runs.insert(place, enough);
        curve.runs.dedup_by_key(|run| run.budget);
        Ok(curve)
    }

    /// Where even no limit is not enough, a search is for nearly all that no limit gives.
    fn goal(&self) -> f64 {
        ENOUGH * self.unlimited.filter(|&best| best < ENOUGH).unwrap_or(1.0)
    }

    fn smallest_with(&self, share: f64) -> Option<&Run> {
        self.runs.iter().filter(|run| run.outcome.satisfied >= share).min_by_key(|run| run.budget)
    }

    pub fn smallest_enough(&self) -> Option<&Run> {
        self.smallest_with(ENOUGH)
    }

    /// After a search, the smallest budget beyond which more gains next to nothing.
    pub fn plateau(&self) -> Option<&Run> {
        self.unlimited.and(self.smallest_with(self.goal()))
    }
}

fn run(trace: &Trace, mut scenario: Scenario, budget: u64) -> Result<Run> {
    scenario.budget = budget;
    Ok(Run { budget, outcome: trace.replay(&scenario)? })
}
