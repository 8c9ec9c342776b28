//! The free parts of a range of bytes, for best-fit allocation.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub struct Holes {
    /// Length by offset. Holes never touch.
    by_offset: BTreeMap<u64, u64>,
    by_length: BTreeSet<(u64, u64)>,
}

impl Holes {
    pub fn new(length: u64) -> Self {
        let mut holes = Self::default();
        holes.add(0, length);
        holes
    }

    /// Length by offset.
    pub fn all(&self) -> &BTreeMap<u64, u64> {
        &self.by_offset
    }

    pub fn allocate(&mut self, length: u64) -> Option<u64> {
        let &(_, offset) = self.by_length.range((length, 0)..).next()?;
        let hole = self.remove(offset)?;
        self.add(offset + length, hole - length);
        Some(offset)
    }

    /// Returns the hole that it has become part of.
    pub fn add(&mut self, mut offset: u64, mut length: u64) -> Range<u64> {
        if length > 0 {
            length += self.remove(offset + length).unwrap_or(0);
            if let Some((&before, _)) =
                self.by_offset.range(..offset).next_back().filter(|&(start, hole)| start + hole == offset)
            {
                length += self.remove(before).unwrap_or(0);
                offset = before;
            }
            self.by_offset.insert(offset, length);
            self.by_length.insert((length, offset));
        }
        offset..offset + length
    }

    /// Returns its length.
    pub fn remove(&mut self, offset: u64) -> Option<u64> {
        let length = self.by_offset.remove(&offset)?;
        self.by_length.remove(&(length, offset));
        Some(length)
    }
}
