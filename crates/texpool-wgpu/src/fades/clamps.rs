//! Each texture's LOD clamp as time passes. It has no device and no clock.

use std::collections::BTreeMap;

use texpool::Handle;

/// `fade.wgsl` divides by this.
const STEPS_A_LEVEL: f32 = 16.0;

#[derive(Default)]
pub struct Clamps {
    /// By index: the texture, and log2 of the longer side of its view, unless that is a placeholder.
    shown: Vec<Option<(Handle, u8)>>,
    /// By index.
    fading: BTreeMap<usize, Fade>,
}

struct Fade {
    /// The clamp that it began at, and the part of its time that is left.
    levels: f32,
    left: f32,
}

impl Fade {
    fn clamp(&self) -> f32 {
        self.levels * self.left
    }
}

impl Clamps {
    pub fn get(&self, handle: Handle) -> f32 {
        let is_shown = self.octave(handle).is_some();
        self.fading.get(&handle.index()).filter(|_| is_shown).map_or(0.0, Fade::clamp)
    }

    fn octave(&self, handle: Handle) -> Option<u8> {
        let (shown, octave) = (*self.shown.get(handle.index())?)?;
        (shown == handle).then_some(octave)
    }

    /// Moves every fade on by a part of its time.
    pub fn advance(&mut self, part: f32) {
        self.fading.values_mut().for_each(|fade| fade.left = (fade.left - part).max(0.0));
    }

    /// A live texture has another view. Its clamp moves so that it looks as it did, as far as it can.
    pub fn show(&mut self, handle: Handle, longer_side: Option<u32>) {
        let octave = longer_side.map(|side| side.ilog2() as u8);
        let levels = self
            .octave(handle)
            .zip(octave)
            .map_or(0.0, |(old, new)| (self.get(handle) + f32::from(new) - f32::from(old)).max(0.0));
        if levels > 0.0 || self.fading.contains_key(&handle.index()) {
            self.fading.insert(handle.index(), Fade { levels, left: 1.0 });
        }
        if self.shown.len() <= handle.index() {
            self.shown.resize(handle.index() + 1, None);
        }
        self.shown[handle.index()] = octave.map(|octave| (handle, octave));
    }

    /// The index and steps of each clamp that may have moved, in order. A fade that has ended is listed once.
    pub fn take_moved(&mut self) -> Vec<(usize, u8)> {
        let steps = |(&index, fade): (&usize, &Fade)| (index, (fade.clamp() * STEPS_A_LEVEL).round() as u8);
        let moved = self.fading.iter().map(steps).collect();
        self.fading.retain(|_, fade| fade.clamp() > 0.0);
        moved
    }

    pub fn fading(&self) -> usize {
        self.fading.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_that_changes_in_the_middle_of_a_fade_keeps_its_sharpness() {
        let (mut clamps, handle) = (Clamps::default(), Handle::from_bits(5 << 32 | 3));
        let mut step = |part, side| {
            clamps.advance(part);
            clamps.show(handle, side);
            clamps.get(handle)
        };
        assert_eq!(step(0.0, Some(64)), 0.0);
        assert_eq!(step(0.0, Some(256)), 2.0);
        // It looks like 128 by now, whatever its view has.
        assert_eq!(step(0.5, Some(1024)), 3.0);
        assert_eq!(step(0.0, Some(256)), 1.0);
        assert_eq!(step(0.0, Some(64)), 0.0);
        assert_eq!(step(0.0, Some(512)), 3.0);
        assert_eq!(step(0.0, None), 0.0);
        assert_eq!((clamps.take_moved(), clamps.take_moved()), (vec![(3, 0)], vec![]));
    }

    #[test]
    fn the_next_texture_at_an_index_inherits_no_fade() {
        let (mut clamps, [old, new]) =
            (Clamps::default(), [5, 9].map(|stamp| Handle::from_bits(stamp << 32)));
        [64, 256].into_iter().for_each(|side| clamps.show(old, Some(side)));
        assert_eq!((clamps.get(old), clamps.get(new)), (2.0, 0.0));
        clamps.show(new, Some(1024));
        assert_eq!(clamps.take_moved(), [(0, 0)]);
    }
}
