//! Groups scattered places in a table, so that copying them takes few commands.

use std::ops::Range;

/// Ranges that cover `sorted` places. One goes on across at most `gap` places that are not among them.
pub fn covering(sorted: impl IntoIterator<Item = usize>, gap: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for place in sorted {
        match runs.last_mut() {
            Some(run) if place <= run.end + gap => run.end = place + 1,
            _ => runs.push(place..place + 1),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    #[test]
    fn runs_bridge_small_gaps_only() {
        assert_eq!(super::covering([3, 3, 4, 7, 11, 99_999], 2), [3..8, 11..12, 99_999..100_000]);
    }
}
