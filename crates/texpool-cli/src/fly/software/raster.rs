//! Fills the outlines of faces, row by row, with a depth test.

use std::ops::Range;

use glam::{Vec2, Vec3, Vec3A};
use texpool::formats::srgb;

use super::sampler::{BlockCache, Sampler};
use crate::fly::camera::focal_length;
use crate::fly::face::{Face, HAZE, HAZE_RANGE};
use crate::fly::{HEIGHT, WIDTH};

/// A face, with the terms that are linear on screen.
pub struct Projected<'a> {
    face: &'a Face,
    sampler: Option<Sampler<'a>>,
    rows: Range<usize>,
    /// Its product with a pixel's ray is (u, v, 1) over the depth there.
    terms: glam::Mat3A,
}

impl<'a> Projected<'a> {
    pub fn new(face: &'a Face, sampler: Option<Sampler<'a>>) -> Self {
        let terms = glam::DMat3::from_cols(face.across.into(), face.down.into(), face.origin.into())
            .inverse()
            .as_mat3()
            .into();
        Self { face, sampler, rows: covered(face.outline.iter().map(|corner| corner.y), HEIGHT), terms }
    }

    fn columns(&self, y: f32) -> Range<usize> {
        let outline = &self.face.outline;
        let edges = outline.iter().zip(outline.iter().cycle().skip(1));
        let crossing = edges.filter(|(from, to)| (from.y <= y) != (to.y <= y));
        covered(crossing.map(|(from, to)| from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y)), WIDTH)
    }
}

/// The pixels whose centres lie between the least and the most of `places`.
fn covered(places: impl Iterator<Item = f32>, limit: u32) -> Range<usize> {
    let (least, most) =
        places.fold((f32::MAX, f32::MIN), |(least, most), place| (least.min(place), most.max(place)));
    // A little over, so that rounding leaves no crack between two walls.
    let pixel = |place: f32| (place.ceil() as usize).min(limit as usize);
    pixel(least - 0.51)..pixel(most - 0.49)
}

/// Some whole rows of the picture.
pub struct Band<'a> {
    rows: Range<usize>,
    pixels: &'a mut [[u8; 4]],
    /// One over the depth of each pixel.
    nearness: Vec<f32>,
}

impl<'a> Band<'a> {
    pub fn new(first_row: usize, pixels: &'a mut [[u8; 4]]) -> Self {
        Self {
            rows: first_row..first_row + pixels.len() / WIDTH as usize,
            nearness: vec![0.0; pixels.len()],
            pixels,
        }
    }

    pub fn draw(&mut self, projected: &Projected, cache: &mut BlockCache) {
        let (face, tables, pixel_size) = (projected.face, srgb::tables(), 1.0 / focal_length());
        let (step_x, step_y) = (projected.terms.x_axis * pixel_size, projected.terms.y_axis * pixel_size);
        let (paint, light) = (Vec3A::from(face.paint), Vec3A::from(face.light));
        for y in self.rows.start.max(projected.rows.start)..self.rows.end.min(projected.rows.end) {
            let first = (y - self.rows.start) * WIDTH as usize;
            let left_ray = (Vec2::new(0.5 - WIDTH as f32 / 2.0, y as f32 + 0.5 - HEIGHT as f32 / 2.0)
                * pixel_size)
                .extend(1.0);
            let left_terms = projected.terms * Vec3A::from(left_ray);
            for x in projected.columns(y as f32 + 0.5) {
                let terms = left_terms + step_x * x as f32;
                if terms.z <= self.nearness[first + x] || !terms.z.is_finite() {
                    continue;
                }
                self.nearness[first + x] = terms.z;
                let depth = 1.0 / terms.z;
                let mut colour = paint;
                if let Some(sampler) = &projected.sampler {
                    let uv = terms.truncate() * depth;
                    let slope = |step: Vec3A| (step.truncate() - uv * step.z) * depth;
                    let texel = sampler.trilinear(uv, slope(step_x), slope(step_y), cache);
                    colour = paint.lerp(Vec3A::from_vec4(texel), texel.w);
                }
                let ray = left_ray + Vec3::X * (x as f32 * pixel_size);
                let sky = Vec3A::from(HAZE[0])
                    .lerp(HAZE[1].into(), (1.7 * ray.dot(face.up) / ray.length()).clamp(0.0, 1.0));
                let haze = ((ray.length() * depth - HAZE_RANGE[0]) / (HAZE_RANGE[1] - HAZE_RANGE[0]))
                    .clamp(0.0, 1.0);
                self.pixels[first + x] = encode((colour * light).lerp(sky, haze * haze), tables);
            }
        }
    }
}

#[inline]
fn encode(light: Vec3A, tables: &srgb::Tables) -> [u8; 4] {
    [tables.encode(light.x), tables.encode(light.y), tables.encode(light.z), 255]
}
