//! The one kind of thing that is drawn, and how it is shaded.

use glam::{Mat3, Vec2, Vec3};
use texpool::{Detail, Handle};

use super::camera::focal_length;
use super::{HEIGHT, WIDTH};

pub const NEAR: f32 = 0.2;
/// Haze begins and is complete at these distances. It hides where the city ends.
pub const HAZE_RANGE: [f32; 2] = [210.0, 430.0];
/// Its colour at the horizon and high above it.
pub const HAZE: [Vec3; 2] = [Vec3::new(0.74, 0.80, 0.87), Vec3::new(0.13, 0.33, 0.80)];

/// A rectangle in view space, covered once by a texture.
///
/// Its colour is the texture laid over `paint`, times `light`, fading to [`HAZE`].
pub struct Face {
    /// The top left corner, and the edges from there.
    pub origin: Vec3,
    pub across: Vec3,
    pub down: Vec3,
    pub paint: Vec3,
    pub light: Vec3,
    /// The world's up, for the colour of the haze.
    pub up: Vec3,
    pub texture: Option<(Handle, Detail)>,
    /// The corners of its visible part, in pixels.
    pub outline: Vec<Vec2>,
    /// The depth of the nearest visible point.
    pub nearest: f32,
}

impl Face {
    /// A plain face, or `None` if it is out of view.
    pub fn visible(origin: Vec3, across: Vec3, down: Vec3, up: Vec3, paint: Vec3) -> Option<Self> {
        let (half, focal) = (Vec2::new(WIDTH as f32, HEIGHT as f32) / 2.0, focal_length());
        let mut corners = vec![origin, origin + across, origin + across + down, origin + down];
        let sides = [Vec2::X, -Vec2::X, Vec2::Y, -Vec2::Y]
            .map(|side| (side.extend(side.abs().dot(half) / focal), 0.0));
        for (normal, least) in [(Vec3::Z, NEAR)].into_iter().chain(sides) {
            corners = clip(&corners, |corner| normal.dot(corner) - least);
        }
        let nearest = corners.iter().map(|corner| corner.z).reduce(f32::min)?;
        let outline = corners.iter().map(|corner| corner.truncate() / corner.z * focal + half).collect();
        Some(Self { origin, across, down, paint, light: Vec3::ONE, up, texture: None, outline, nearest })
    }

    pub fn handle(&self) -> Option<Handle> {
        self.texture.map(|(handle, _)| handle)
    }

    /// Whether the others leave it uncovered in its middle or near one of its corners.
    pub fn shows_among(&self, faces: &[Self]) -> bool {
        let middle = self.outline.iter().sum::<Vec2>() / self.outline.len() as f32;
        let shows_at = |pixel| Self::at(faces, pixel).is_some_and(|found| std::ptr::eq(found, self));
        shows_at(middle) || self.outline.iter().any(|corner| shows_at(corner.lerp(middle, 0.1)))
    }

    /// The one that shows at a pixel.
    pub fn at(faces: &[Self], pixel: Vec2) -> Option<&Self> {
        let ray = ((pixel - Vec2::new(WIDTH as f32, HEIGHT as f32) / 2.0) / focal_length()).extend(1.0);
        let hits = faces.iter().filter_map(|face| {
            // (u, v, 1) over the depth.
            let terms = Mat3::from_cols(face.across, face.down, face.origin).inverse() * ray;
            (terms.min_element() >= 0.0 && terms.x.max(terms.y) < terms.z).then_some((terms.z, face))
        });
        hits.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, face)| face)
    }
}

/// The part of a convex polygon where `height` is not negative.
fn clip(corners: &[Vec3], height: impl Fn(Vec3) -> f32) -> Vec<Vec3> {
    let mut kept = Vec::new();
    for (&from, &to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
        let (start, end) = (height(from), height(to));
        if start >= 0.0 {
            kept.push(from);
        }
        if (start >= 0.0) != (end >= 0.0) {
            kept.push(from.lerp(to, start / (start - end)));
        }
    }
    kept
}
