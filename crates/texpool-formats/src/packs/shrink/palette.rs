//! Fits new levels to a raster's own palette, which its stored levels go on using.

use std::collections::HashMap;

use crate::container::Storage;
use crate::encoding::Encoding;
use crate::{Error, Image, Source};

/// PAL4 has room for 32 colours, and uses the first 16.
const PAL4_COLOURS: usize = 16;
/// Bounds the memory of a large level in which few colours repeat.
const MAX_REMEMBERED: usize = 1 << 16;

pub struct Palette {
    colours: Vec<[i32; 4]>,
    nearest: HashMap<[u8; 4], u8>,
}

impl Palette {
    /// `None` unless the copy's `encoding` has one.
    pub fn of(source: &dyn Source, image: &Image, encoding: Encoding) -> Result<Option<Self>, Error> {
        let (Encoding::Palette { colours, has_alpha }, Storage::Plain(layout)) = (encoding, &image.storage)
        else {
            return Ok(None);
        };
        let mut stored = layout.palette(source, &image.shape, colours)?;
        if colours < 256 {
            stored.truncate(PAL4_COLOURS);
        }
        let seen = |[red, green, blue, alpha]: [u8; 4]| {
            as_seen([red, green, blue, if has_alpha { alpha } else { 255 }])
        };
        Ok(Some(Self { colours: stored.into_iter().map(seen).collect(), nearest: HashMap::new() }))
    }

    pub fn index(&mut self, rgba: &[u8], out: &mut [u8]) {
        if self.nearest.len() > MAX_REMEMBERED {
            self.nearest.clear();
        }
        for (&texel, out) in rgba.as_chunks().0.iter().zip(out) {
            *out = *self.nearest.entry(texel).or_insert_with(|| {
                let wanted = as_seen(texel);
                let distance =
                    |colour: &[i32; 4]| colour.iter().zip(wanted).map(|(a, b)| (a - b).pow(2)).sum::<i32>();
                (0..=u8::MAX)
                    .zip(&self.colours)
                    .min_by_key(|(_, colour)| distance(colour))
                    .map_or(0, |(index, _)| index)
            });
        }
    }
}

/// Colour counts as far as alpha lets it show.
fn as_seen(texel: [u8; 4]) -> [i32; 4] {
    let [red, green, blue, alpha] = texel.map(i32::from);
    [red * alpha / 255, green * alpha / 255, blue * alpha / 255, alpha]
}
