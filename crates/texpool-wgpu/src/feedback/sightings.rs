//! What has lately been seen of each texture. A round is the drawing between two read-backs, as a rule one frame.

use texpool::{Detail, Handle};

/// One pixel in a square of this side records in each round.
pub const CELL: u32 = 4;
/// Every pixel has had its turn after this many rounds.
const SWEEP: u64 = (CELL * CELL) as u64;

/// The upper half of a float: how many pixels a texture's longer side spans. It is 0 where it was not seen.
pub type Span = u16;

#[derive(Clone, Copy)]
pub struct Round {
    number: u64,
    pub has_all_pixels: bool,
}

impl Round {
    /// The pixel of each cell that records. Any four rounds in a row visit each column, and at least three rows.
    pub fn pixel(self) -> [u32; 2] {
        let turn = turn(self.number) as u32;
        [turn % CELL, (turn + turn / CELL) % CELL]
    }
}

fn turn(round: u64) -> usize {
    (round % SWEEP) as usize
}

#[derive(Clone, Copy)]
struct Sighting {
    handle: Handle,
    drawn_in: u64,
    /// By turn. The most of a whole sweep counts, or what few pixels show would come and go.
    spans: [Span; SWEEP as usize],
}

impl Sighting {
    fn detail(&self) -> Detail {
        Detail::Pixels(f32::from_bits(u32::from(self.spans.into_iter().fold(0, Span::max)) << Span::BITS))
    }
}

pub struct Sightings {
    pub round: Round,
    by_index: Vec<Option<Sighting>>,
    drawn: Vec<Handle>,
}

impl Sightings {
    pub fn new() -> Self {
        Self { round: Round { number: 1, has_all_pixels: true }, by_index: Vec::new(), drawn: Vec::new() }
    }

    /// Notes that a live texture is drawn in this round, and returns what has been seen of it.
    pub fn draw(&mut self, handle: Handle) -> Detail {
        if self.by_index.len() <= handle.index() {
            self.by_index.resize(handle.index() + 1, None);
        }
        let (slot, now) = (&mut self.by_index[handle.index()], self.round.number);
        slot.take_if(|sighting| sighting.handle != handle);
        let sighting = slot.get_or_insert(Sighting { handle, drawn_in: now - 1, spans: [0; _] });
        if sighting.drawn_in != now {
            // No report comes for the rounds that it missed.
            (sighting.drawn_in + 1..now)
                .take(SWEEP as usize)
                .for_each(|round| sighting.spans[turn(round)] = 0);
            sighting.drawn_in = now;
            self.drawn.push(handle);
        }
        sighting.detail()
    }

    /// What it records must be cleared too, or the next texture at its index would get it.
    pub fn draw_stale(&mut self, handle: Handle) {
        self.drawn.extend((handle.index() < self.by_index.len()).then_some(handle));
    }

    /// Begins the next round. Returns the last, with what was drawn in it by index.
    pub fn end_round(&mut self) -> (Round, Vec<Handle>) {
        let next = Round { number: self.round.number + 1, has_all_pixels: false };
        let mut drawn = std::mem::take(&mut self.drawn);
        drawn.sort_unstable_by_key(|handle| handle.index());
        (std::mem::replace(&mut self.round, next), drawn)
    }

    /// Takes in what a round saw of a texture. Returns its detail, unless another has taken its index.
    pub fn report(&mut self, round: Round, handle: Handle, span: Span) -> Option<Detail> {
        let sighting = self.by_index[handle.index()].as_mut().filter(|sighting| sighting.handle == handle)?;
        if round.has_all_pixels {
            sighting.spans.fill(span);
        } else {
            sighting.spans[turn(round.number)] = span;
        }
        Some(sighting.detail())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// The upper half of 256.0.
    const SPAN_256: Span = 0x4380;

    fn handle(generation: u64) -> Handle {
        Handle::from_bits((generation << 2 | 1) << 32 | 7)
    }

    #[test]
    fn sixteen_rounds_visit_sixteen_pixels() {
        let mut sightings = Sightings::new();
        let pixels: HashSet<_> = (0..16).map(|_| sightings.end_round().0.pixel()).collect();
        assert!(pixels.len() == 16 && pixels.iter().flatten().all(|&place| place < 4));
    }

    #[test]
    fn a_sighting_lapses_even_if_the_texture_is_never_drawn_in_that_turn_again() {
        let mut sightings = Sightings::new();
        let mut details = Vec::new();
        for frame in 0..40 {
            details.extend((frame % 2 == 0).then(|| sightings.draw(handle(1))));
            let (round, drawn) = sightings.end_round();
            for handle in drawn {
                sightings.report(round, handle, if frame == 0 { SPAN_256 } else { 0 });
            }
        }
        assert_eq!([details[1], details[7], details[9]], [256.0, 256.0, 0.0].map(Detail::Pixels));
    }

    #[test]
    fn a_late_report_does_not_reach_the_next_texture_at_its_index() {
        let mut sightings = Sightings::new();
        sightings.draw(handle(1));
        let (round, _) = sightings.end_round();
        sightings.draw(handle(2));
        assert_eq!(sightings.report(round, handle(1), SPAN_256), None);
        assert_eq!(sightings.draw(handle(2)), Detail::Pixels(0.0));
    }
}
