//! The bookkeeping of one fixed range of bytes: best-fit allocation, and compaction on demand.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::holes::Holes;

/// A block that has to slide down.
#[derive(Debug, PartialEq, Eq)]
pub struct Move {
    pub owner: u32,
    pub from: Range<usize>,
    pub to: usize,
}

pub struct Space {
    /// Length and owner by offset.
    blocks: BTreeMap<usize, (usize, u32)>,
    holes: Holes,
}

impl Space {
    pub fn new(length: usize) -> Self {
        Self { blocks: BTreeMap::new(), holes: Holes::new(length as u64) }
    }

    pub fn allocate(&mut self, length: usize, owner: u32) -> Option<usize> {
        let offset = self.holes.allocate(length as u64)? as usize;
        self.blocks.insert(offset, (length, owner));
        Some(offset)
    }

    pub fn free(&mut self, offset: usize) {
        if let Some((length, _)) = self.blocks.remove(&offset) {
            self.holes.add(offset as u64, length as u64);
        }
    }

    pub fn allocations(&self) -> impl Iterator<Item = Range<usize>> {
        self.blocks.iter().map(|(&offset, &(length, _))| offset..offset + length)
    }

    /// The first of the run of holes that add up to `length` with the fewest bytes between them.
    pub fn cheapest_run(&self, length: usize) -> Option<usize> {
        let holes = self.holes.all().iter().map(|(&offset, &hole)| (offset as usize, hole as usize));
        let mut first = holes.clone().peekable();
        let (mut free, mut best) = (0, None::<(usize, usize)>);
        for (offset, hole) in holes {
            free += hole;
            while let Some((start, dropped)) = first.next_if(|_| free >= length) {
                let candidate = (offset + hole - start - free, start);
                best = Some(best.map_or(candidate, |best| best.min(candidate)));
                free -= dropped;
            }
        }
        best.map(|(_, start)| start)
    }

    /// Slides the block after the hole at `offset` into it. The hole then follows that block.
    pub fn slide(&mut self, offset: usize) -> Option<Move> {
        let start = offset + *self.holes.all().get(&(offset as u64))? as usize;
        let (length, owner) = self.blocks.remove(&start)?;
        let hole = self.holes.remove(offset as u64)?;
        self.blocks.insert(offset, (length, owner));
        self.holes.add((offset + length) as u64, hole);
        Some(Move { owner, from: start..start + length, to: offset })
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
