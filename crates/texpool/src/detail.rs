/// How sharp a texture should be.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Detail {
    /// Every level.
    Full,
    /// Enough for the texture's longer side to span this many pixels on screen.
    Pixels(f32),
    /// This mip level and those below it.
    Level(u32),
}

impl Detail {
    /// The detail for an object under a perspective camera.
    ///
    /// `extent` is the length in the world that one repeat of the texture covers, `distance` runs
    /// from the camera to the nearest point of the object's bounds, `vertical_fov` is in radians
    /// and `viewport_height` in pixels. Where the view is wide, pass the depth along the view
    /// direction as `distance`, since objects at its edge are drawn larger than they are far.
    ///
    /// ```
    /// # use texpool::Detail;
    /// // A 2 m wall, 4 m away, fills a quarter of the height of a 90 degree view.
    /// let Detail::Pixels(pixels) = Detail::from_bounds(2.0, 4.0, 90_f32.to_radians(), 1080.0) else { panic!() };
    /// assert_eq!(pixels.round(), 270.0);
    /// ```
    pub fn from_bounds(extent: f32, distance: f32, vertical_fov: f32, viewport_height: f32) -> Self {
        let view_height = 2.0 * distance.max(f32::MIN_POSITIVE) * (vertical_fov / 2.0).tan();
        Self::Pixels(extent * viewport_height / view_height)
    }

    /// The octave asked of a texture whose longer side is `side`.
    #[inline]
    pub(crate) fn octave(self, side: f32) -> Octave {
        // A float's bits, shifted by the width of its mantissa, are its exact logarithm.
        const MANTISSA: u32 = f32::MANTISSA_DIGITS - 1;
        let full = (side.to_bits() >> MANTISSA) as i32 - 127;
        let level = match self {
            Self::Full => 0,
            Self::Level(level) => level.min(OCTAVES as u32) as i32,
            Self::Pixels(pixels) => (side.to_bits() as i32 - (pixels.to_bits() as i32).max(0)) >> MANTISSA,
        };
        (full - level).clamp(0, OCTAVES as i32 - 1) as Octave
    }
}

/// A size on screen: log2, rounded down, of the longer side of the level that would suit it. It may
/// be more than the texture has.
pub(crate) type Octave = u8;
pub(crate) const OCTAVES: usize = 15;

/// Who goes first when memory or upload time is short.
///
/// Every selected texture gets its smallest mips before any gets more. Beyond those, a higher
/// priority is served in full before a lower one gets memory. Uploads of a lower priority are
/// delayed, never starved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// Served last.
    Low,
    /// The default.
    #[default]
    Normal,
    /// Served first.
    High,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pixels_ask_for_the_smallest_level_that_covers_them() {
        // 1000 has levels of 1000, 500 and 250, which are octaves 9, 8 and 7.
        for (pixels, octave) in [(1000.0, 9), (500.1, 9), (500.0, 8), (251.0, 8), (250.0, 7), (1001.0, 10)] {
            assert_eq!(Detail::Pixels(pixels).octave(1000.0), octave, "{pixels}");
        }
        assert_eq!(Detail::Full.octave(1000.0), 9);
        assert_eq!(Detail::Level(2).octave(1000.0), 7);
    }

    #[test]
    fn absurd_sizes_stay_in_range() {
        for (pixels, octave) in [(0.0, 0), (-5.0, 0), (f32::NEG_INFINITY, 0), (f32::INFINITY, 14), (1e30, 14)]
        {
            assert_eq!(Detail::Pixels(pixels).octave(512.0), octave, "{pixels}");
        }
        assert!(usize::from(Detail::Pixels(f32::NAN).octave(512.0)) < OCTAVES);
        assert_eq!(Detail::Level(u32::MAX).octave(512.0), 0);
    }
}
