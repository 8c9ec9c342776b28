//! An endless grid of streets, with one building on each block.

use glam::{Mat3, Vec2, Vec3};
use texpool::{Catalog, Detail, Handle};

use super::HEIGHT;
use super::camera::{Camera, VERTICAL_FOV};
use super::face::{Face, HAZE_RANGE};

/// From one street to the next, in metres.
const BLOCK: f32 = 36.0;
const PAVEMENT_WIDTH: f32 = 27.0;
const REACH: f32 = HAZE_RANGE[1] + BLOCK;
const ROOF: Vec3 = Vec3::new(0.20, 0.19, 0.18);
const ASPHALT: Vec3 = Vec3::new(0.045, 0.047, 0.055);
const PAVEMENT: Vec3 = Vec3::new(0.30, 0.29, 0.27);
const ROAD_PAINT: Vec3 = Vec3::new(0.75, 0.72, 0.55);
/// What shows through transparent texels.
const PLASTER: Vec3 = Vec3::splat(0.45);
/// Each wall's outward direction and its light. Those that face the flight show their texture as it is.
const WALLS: [(Vec3, Vec3); 4] = [
    (Vec3::NEG_Z, Vec3::ONE),
    (Vec3::X, Vec3::new(0.66, 0.64, 0.62)),
    (Vec3::NEG_X, Vec3::new(0.36, 0.40, 0.50)),
    (Vec3::Z, Vec3::new(0.34, 0.38, 0.48)),
];

pub struct City {
    /// Each texture, with its height over its width.
    textures: Vec<(Handle, f32)>,
    /// How far along the textures each row of blocks starts from the one before.
    stride: i64,
}

impl City {
    pub fn new(handles: &[Handle], catalog: &Catalog) -> Self {
        let aspect =
            |info: texpool::TextureInfo| (info.handle, info.shape.height as f32 / info.shape.width as f32);
        let textures: Vec<_> =
            handles.iter().filter_map(|&handle| catalog.info(handle)).map(aspect).collect();
        // A row of this many blocks is in view at once, so each texture is seen. With a prime that does
        // not divide their number, each also comes close.
        let stride = [13, 11, 17, 19, 7, 23].into_iter().find(|&prime| !textures.len().is_multiple_of(prime));
        Self { textures, stride: stride.unwrap_or(1) as i64 }
    }

    /// What the camera sees, from near to far.
    pub fn faces(&self, camera: &Camera) -> Vec<Face> {
        let mut view = View { rotation: camera.axes().transpose(), eye: camera.position, faces: Vec::new() };
        let here = Vec2::new(camera.position.x, camera.position.z);
        let near = |metres: f32| ((metres - REACH) / BLOCK) as i64..=((metres + REACH) / BLOCK) as i64;
        let blocks = near(here.y).flat_map(|row| near(here.x).map(move |column| (column, row)));
        let centre = |(column, row): (i64, i64)| (Vec2::new(column as f32, row as f32) + 0.5) * BLOCK;
        let mut blocks: Vec<_> = blocks.filter(|&block| centre(block).distance(here) < REACH).collect();
        blocks
            .sort_by(|&a, &b| centre(a).distance_squared(here).total_cmp(&centre(b).distance_squared(here)));

        for &(column, row) in &blocks {
            let mut random = fastrand::Rng::with_seed((row as u64) << 32 ^ column as u64);
            // The city rises away from the path, so that much of it shows over the nearest roofs.
            let from_path = column.max(-1 - column);
            let tiers = match from_path {
                // Now and then a tower stands right beside the path.
                0 => 1 + i64::from((row + 2 * column).rem_euclid(5) == 0),
                _ => random.i64(1..=from_path.min(4)) + i64::from(random.u8(..4) == 0),
            };
            let count = self.textures.len() as i64;
            let texture = |tier: i64| {
                self.textures
                    [(row * self.stride + column + tier * (count * 2 / 7)).rem_euclid(count) as usize]
            };
            view.building(centre((column, row)), (0..tiers).map(texture), &mut random);
        }
        for middle in blocks.into_iter().map(centre) {
            view.flat(middle, Vec2::splat(PAVEMENT_WIDTH), 0.2, PAVEMENT);
            // Further off they would only shimmer.
            if middle.distance(here) < 4.0 * BLOCK {
                for (step, axis) in
                    [-9.0, -3.0, 3.0, 9.0].into_iter().flat_map(|step| [(step, Vec2::X), (step, Vec2::Y)])
                {
                    view.flat(
                        middle + axis * step + axis.perp() * BLOCK / 2.0,
                        axis * 2.7 + 0.3,
                        0.1,
                        ROAD_PAINT,
                    );
                }
            }
        }
        view.flat(here, Vec2::splat(2.0 * REACH), 0.0, ASPHALT);
        // The sky is the haze on a backdrop behind it all.
        let (corner, side) = (Vec3::new(-2.0, -2.0, 1.0) * 2.0 * REACH, 8.0 * REACH);
        view.faces.extend(Face::visible(
            corner,
            Vec3::X * side,
            Vec3::Y * side,
            view.rotation.y_axis,
            Vec3::ZERO,
        ));
        view.faces
    }
}

struct View {
    rotation: Mat3,
    eye: Vec3,
    faces: Vec<Face>,
}

impl View {
    fn face(&self, origin: Vec3, across: Vec3, down: Vec3, paint: Vec3) -> Option<Face> {
        Face::visible(
            self.rotation * (origin - self.eye),
            self.rotation * across,
            self.rotation * down,
            self.rotation.y_axis,
            paint,
        )
    }

    fn flat(&mut self, centre: Vec2, size: Vec2, height: f32, paint: Vec3) {
        let corner = centre - size / 2.0;
        self.faces.extend(self.face(
            Vec3::new(corner.x, height, corner.y),
            Vec3::X * size.x,
            Vec3::Z * size.y,
            paint,
        ));
    }

    /// Boxes on top of each other, each narrower than the one below.
    fn building(
        &mut self,
        centre: Vec2,
        textures: impl Iterator<Item = (Handle, f32)>,
        random: &mut fastrand::Rng,
    ) {
        let (mut width, weathering, mut top) = (18.0 + 5.0 * random.f32(), random.f32(), 0.0);
        for (handle, aspect) in textures {
            let height = width * aspect.clamp(0.4, 3.0);
            top += height;
            if self.eye.y > top {
                let roof = ROOF * (0.6 + weathering);
                self.flat(centre, Vec2::splat(width - 1.4), top + 0.05, roof);
                self.flat(centre, Vec2::splat(width), top, roof + 0.22);
            }
            // The length in the world of the texture's longer side, taking the more stretched axis.
            let extent = width.max(height / aspect) * aspect.max(1.0);
            for (outward, light) in WALLS {
                let across = outward.cross(Vec3::Y) * width;
                let origin = Vec3::new(centre.x, top, centre.y) + (outward * width - across) / 2.0;
                if outward.dot(self.eye - origin) > 0.0
                    && let Some(face) = self.face(origin, across, Vec3::NEG_Y * height, PLASTER)
                {
                    let detail = Detail::from_bounds(extent, face.nearest, VERTICAL_FOV, HEIGHT as f32);
                    self.faces.push(Face { light, texture: Some((handle, detail)), ..face });
                }
            }
            width *= 0.85;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use texpool::{Config, Format, Heap, LoadOptions, Pool};
    use texpool_testkit::{Fixture, Folder};

    use super::*;

    #[test]
    fn every_texture_comes_into_view() {
        let (folder, pool) = (Folder::new(), Pool::new(Heap::new(0).unwrap(), Config::default()).unwrap());
        let path = folder.write("a.dds", &Fixture::new(1, 4, 4, Format::Bc1).dds());
        for count in [1, 13, 143, 1000] {
            let handles: Vec<_> = (0..count)
                .map(|_| pool.load_with(&path, LoadOptions::default().private()).unwrap())
                .collect();
            let city = City::new(&handles, &pool);
            let faces = (0..5000).step_by(50).flat_map(|frame| city.faces(&Camera::on_path(frame)));
            let seen: HashSet<_> = faces.filter_map(|face| face.texture).map(|(handle, _)| handle).collect();
            assert_eq!(seen.len(), count);
        }
    }
}
