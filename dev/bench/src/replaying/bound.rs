//! What no policy can beat: one that knows the future, so that all is read in time, and needs no room to swap.

use std::collections::{BinaryHeap, HashMap};

use anyhow::Result;
use texpool::{Scenario, Trace};

use super::rivals::ABSENT;

/// One level of one texture.
type Step = u32;

pub struct Bound {
    /// The least that can be missing.
    pub missing_levels: f64,
    /// The least that must be read to miss only that.
    pub bytes_read: u64,
}

/// Each frame is a knapsack of levels, filled by detail for each byte. Taking a part of the last makes that
/// exact, and a bound for whole levels.
pub fn bound(trace: &Trace, budget: u64) -> Result<Bound> {
    let (mut missing, mut area, mut frames, mut sizes) = (0.0, 0.0, Vec::new(), Vec::new());
    trace.replay_with(&Scenario::with_budget(budget), |device| {
        sizes.resize(device.texture_count() as usize * 16, 0);
        let mut steps = Vec::new();
        for &(id, octave) in device.selected() {
            let (ladder, mut level) = (device.ladder(id), ABSENT);
            let (wanted, mut short) = (device.wanted(id, octave), device.missing(id, octave, level));
            while let Some(next) = ladder.sharper(level).filter(|_| level > wanted) {
                let (step, left) = (id * 16 + Step::from(next), device.missing(id, octave, next));
                sizes[step as usize] = ladder.bytes(next) - ladder.bytes(level);
                steps.push((((short - left) as f32 / sizes[step as usize] as f32).to_bits(), step));
                (level, short) = (next, left);
            }
        }
        let mut excess =
            steps.iter().map(|&(_, step)| sizes[step as usize]).sum::<u64>().saturating_sub(budget);
        let mut steps: BinaryHeap<_> = steps.into_iter().map(std::cmp::Reverse).collect();
        while excess > 0
            && let Some(std::cmp::Reverse((worth, step))) = steps.pop()
        {
            let lost = sizes[step as usize].min(excess);
            (missing, excess) = (missing + f64::from(f32::from_bits(worth)) * lost as f64, excess - lost);
        }
        area += device.selected_area() as f64;
        frames.push(steps.into_iter().map(|kept| kept.0.1).collect::<Vec<_>>());
    })?;
    Ok(Bound { missing_levels: missing / area, bytes_read: least_read(&frames, &sizes, budget) })
}

/// Belady's rule, byte by byte: what goes is what is needed furthest in the future.
fn least_read(frames: &[Vec<Step>], sizes: &[u64], budget: u64) -> u64 {
    // For each frame, the steps that the next does not need, with when they are needed again.
    let (mut next_use, mut leaving) = (vec![usize::MAX; sizes.len()], HashMap::<usize, Vec<_>>::new());
    for (frame, steps) in frames.iter().enumerate().rev() {
        for &step in steps {
            let next = std::mem::replace(&mut next_use[step as usize], frame);
            if next > frame + 1 {
                leaving.entry(frame).or_default().push((next, step as usize));
            }
        }
    }
    let (mut held, mut total, mut read, mut idle) = (vec![0; sizes.len()], 0, 0, BinaryHeap::new());
    for (frame, steps) in frames.iter().enumerate() {
        for &step in steps {
            let lacking =
                sizes[step as usize] - std::mem::replace(&mut held[step as usize], sizes[step as usize]);
            (total, read) = (total + lacking, read + lacking);
        }
        // Entries whose frame has come are the lowest, and there is room before they are reached.
        while total > budget
            && let Some((next, step)) = idle.pop()
        {
            let given: u64 = (total - budget).min(held[step]);
            (total, held[step]) = (total - given, held[step] - given);
            idle.extend((held[step] > 0).then_some((next, step)));
        }
        idle.extend(leaving.remove(&frame).unwrap_or_default());
    }
    read
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The textbook reference string, which takes 9 faults with room for 3 pages.
    #[test]
    fn the_fewest_reads_are_beladys() {
        let pages = [7, 0, 1, 2, 0, 3, 0, 4, 2, 3, 0, 3, 2, 1, 2, 0, 1, 7, 0, 1];
        assert_eq!(least_read(&pages.map(|page| vec![page]), &[1; 8], 3), 9);
    }
}
