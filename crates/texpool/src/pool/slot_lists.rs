//! Lists of slots that cost no allocation, and that a slot leaves in constant time.

/// No slot, or no content.
pub const NONE: u32 = u32::MAX;

/// For each slot, the one before it and the one after. A list is known by its first slot.
#[derive(Default)]
pub struct SlotLists(Vec<[u32; 2]>);

impl SlotLists {
    pub fn push(&mut self, first: &mut u32, slot: u32) {
        self.0.resize(self.0.len().max(slot as usize + 1), [NONE; 2]);
        if *first == NONE {
            (*first, self.0[slot as usize][0]) = (slot, slot);
        }
        let last = self.0[*first as usize][0];
        self.0[slot as usize] = [last, *first];
        (self.0[last as usize][1], self.0[*first as usize][0]) = (slot, slot);
    }

    pub fn remove(&mut self, first: &mut u32, slot: u32) {
        let [before, after] = self.0[slot as usize];
        (self.0[before as usize][1], self.0[after as usize][0]) = (after, before);
        if *first == slot {
            *first = if after == slot { NONE } else { after };
        }
    }

    pub fn after(&self, first: u32, slot: u32) -> Option<u32> {
        Some(self.0[slot as usize][1]).filter(|&next| next != first)
    }

    pub fn iter(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first).filter(|&first| first != NONE), move |&slot| {
            self.after(first, slot)
        })
    }
}
