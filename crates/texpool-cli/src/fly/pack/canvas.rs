//! A square tile to paint on, in sRGB from 0 to 255.

use std::ops::Range;

use glam::Vec3;

pub const TILE: u32 = 256;

#[derive(Clone)]
pub struct Canvas(Vec<Vec3>);

/// Columns and rows. It may reach past the tile.
pub type Area = (Range<i32>, Range<i32>);

pub const WHOLE: Area = (0..TILE as i32, 0..TILE as i32);

/// From -1 to 1, fixed for a place.
pub fn noise(x: i32, y: i32) -> f32 {
    fastrand::Rng::with_seed((x as u64) << 32 ^ y as u64).f32() * 2.0 - 1.0
}

impl Canvas {
    pub fn new(colour: Vec3) -> Self {
        Self(vec![colour; (TILE * TILE) as usize])
    }

    /// Replaces each texel with what `brush` makes of its place and its colour.
    pub fn paint(&mut self, (columns, rows): Area, brush: impl Fn(i32, i32, Vec3) -> Vec3) {
        let inside = |range: &Range<i32>| range.start.max(0)..range.end.min(TILE as i32);
        for y in inside(&rows) {
            for x in inside(&columns) {
                let texel = &mut self.0[(y * TILE as i32 + x) as usize];
                *texel = brush(x, y, *texel);
            }
        }
    }

    pub fn fill(&mut self, area: Area, colour: Vec3) {
        self.paint(area, |_, _, _| colour);
    }

    /// Darkens an area from its top edge down.
    pub fn shadow(&mut self, area: Area, strength: f32) {
        let rows = area.1.clone();
        self.paint(area, |_, y, colour| {
            colour * (1.0 - strength * (rows.end - y) as f32 / rows.len() as f32)
        });
    }

    /// Something that juts out: lit on top, with a shadow below.
    pub fn ledge(&mut self, (columns, rows): Area, colour: Vec3) {
        self.shadow((columns.clone(), rows.end..rows.end + 14), 0.5);
        self.paint((columns, rows.clone()), |x, y, _| {
            colour * (if y < rows.start + 2 { 1.12 } else { 0.97 } + 0.03 * noise(x, y))
        });
    }

    pub fn into_rgba(self) -> Vec<u8> {
        self.0.iter().flat_map(|colour| [colour.x as u8, colour.y as u8, colour.z as u8, 255]).collect()
    }
}
