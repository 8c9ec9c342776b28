//! The bookkeeping of one fixed range of bytes: best-fit allocation, and compaction on demand.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A block that has to slide down.
#[derive(Debug, PartialEq, Eq)]
pub struct Move {
    pub owner: u32,
    pub from: Range<usize>,
    pub to: usize,
}

#[derive(Default)]
pub struct Space {
    /// Length and owner by offset.
    blocks: BTreeMap<usize, (usize, u32)>,
    /// Length by offset. Holes never touch.
    holes: BTreeMap<usize, usize>,
    holes_by_length: BTreeSet<(usize, usize)>,
}

impl Space {
    pub fn new(length: usize) -> Self {
        let mut space = Self::default();
        space.add_hole(0, length);
        space
    }

    pub fn allocate(&mut self, length: usize, owner: u32) -> Option<usize> {
        let &(_, offset) = self.holes_by_length.range((length, 0)..).next()?;
        let hole = self.remove_hole(offset)?;
        self.add_hole(offset + length, hole - length);
        self.blocks.insert(offset, (length, owner));
        Some(offset)
    }

    pub fn free(&mut self, offset: usize) {
        if let Some((length, _)) = self.blocks.remove(&offset) {
            self.add_hole(offset, length);
        }
    }

    /// The first of the run of holes that add up to `length` with the fewest bytes between them.
    pub fn cheapest_run(&self, length: usize) -> Option<usize> {
        let mut first = self.holes.iter().peekable();
        let (mut free, mut best) = (0, None::<(usize, usize)>);
        for (&offset, &hole) in &self.holes {
            free += hole;
            while let Some((&start, &dropped)) = first.next_if(|_| free >= length) {
                let candidate = (offset + hole - start - free, start);
                best = Some(best.map_or(candidate, |best| best.min(candidate)));
                free -= dropped;
            }
        }
        best.map(|(_, start)| start)
    }

    /// Slides the block after the hole at `offset` into it. The hole then follows that block.
    pub fn slide(&mut self, offset: usize) -> Option<Move> {
        let start = offset + self.holes.get(&offset)?;
        let (length, owner) = self.blocks.remove(&start)?;
        let hole = self.remove_hole(offset)?;
        self.blocks.insert(offset, (length, owner));
        self.add_hole(offset + length, hole);
        Some(Move { owner, from: start..start + length, to: offset })
    }

    fn add_hole(&mut self, mut offset: usize, mut length: usize) {
        if length == 0 {
            return;
        }
        length += self.remove_hole(offset + length).unwrap_or(0);
        if let Some((&before, _)) =
            self.holes.range(..offset).next_back().filter(|&(start, hole)| start + hole == offset)
        {
            length += self.remove_hole(before).unwrap_or(0);
            offset = before;
        }
        self.holes.insert(offset, length);
        self.holes_by_length.insert((length, offset));
    }

    fn remove_hole(&mut self, offset: usize) -> Option<usize> {
        let length = self.holes.remove(&offset)?;
        self.holes_by_length.remove(&(length, offset));
        Some(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compaction_picks_the_run_with_the_least_to_move() {
        let mut space = Space::new(100);
        let offsets = [10, 50, 10, 5, 10, 15].map(|length| space.allocate(length, length as u32).unwrap());
        [0, 2, 4].into_iter().for_each(|block| space.free(offsets[block]));
        assert_eq!(space.allocate(20, 0), None);
        assert_eq!(space.cheapest_run(31), None);
        assert_eq!(space.cheapest_run(20), Some(60));
        assert_eq!(space.slide(60), Some(Move { owner: 5, from: 70..75, to: 60 }));
        assert_eq!(space.allocate(20, 0), Some(65));
    }
}
