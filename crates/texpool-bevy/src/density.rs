//! How far each mesh stretches its UVs.

use bevy::camera::primitives::Aabb;
use bevy::mesh::{MeshVertexAttribute, PrimitiveTopology, VertexAttributeValues};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;

use crate::Step;

/// Larger meshes are judged by this many, spread over them.
const SAMPLED_TRIANGLES: usize = 512;
/// The share of a mesh's area that may be stretched further than its figure says. Without one, a seam or a
/// bevel would keep the whole texture at full size.
const IGNORED_AREA: f32 = 0.03;

/// For each set of UVs, the length on the mesh of one unit of U and of V. It is infinite where that is not
/// known, and where triangles take one texel each from a palette, which needs the largest level.
pub type Stretch = [Vec2; 2];

pub const UNKNOWN: Stretch = [Vec2::INFINITY; 2];

#[derive(Resource, Default)]
pub struct Densities(pub HashMap<AssetId<Mesh>, Density>);

pub struct Density {
    pub stretch: Stretch,
    /// For entities that have none of their own.
    pub bounds: Aabb,
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Densities>().add_systems(Last, measure.in_set(Step::Index));
}

/// It runs before the renderer takes the vertices of meshes that are only for it.
fn measure(
    mut events: MessageReader<AssetEvent<Mesh>>,
    meshes: Res<Assets<Mesh>>,
    mut densities: ResMut<Densities>,
) {
    for event in events.read() {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => {
                match meshes.get(id).and_then(Density::of) {
                    Some(density) => _ = densities.0.insert(id, density),
                    None => _ = densities.0.remove(&id),
                }
            }
            AssetEvent::Unused { id } => _ = densities.0.remove(&id),
            _ => {}
        }
    }
}

impl Density {
    fn of(mesh: &Mesh) -> Option<Self> {
        let positions = mesh.try_attribute(Mesh::ATTRIBUTE_POSITION).ok()?.as_float3()?;
        let indices = mesh.try_indices_option().ok()?;
        let step = match mesh.primitive_topology() {
            PrimitiveTopology::TriangleList => 3,
            PrimitiveTopology::TriangleStrip => 1,
            _ => return None,
        };
        let count = indices.map_or(positions.len(), |indices| indices.len()).checked_sub(3)? / step + 1;
        let vertex = |at: usize| match indices {
            Some(bevy::mesh::Indices::U16(indices)) => indices[at].into(),
            Some(bevy::mesh::Indices::U32(indices)) => indices[at] as usize,
            None => at,
        };
        // Steps of the golden ratio spread evenly, and do not fall in step with a grid.
        let pick = |sample: usize| match count {
            ..=SAMPLED_TRIANGLES => sample,
            _ => ((sample as f64 * std::f64::consts::GOLDEN_RATIO).fract() * count as f64) as usize,
        };
        let triangles: Vec<[usize; 3]> = (0..count.min(SAMPLED_TRIANGLES))
            .map(|sample| [0, 1, 2].map(|corner| vertex(pick(sample) * step + corner)))
            .filter(|corners| corners.iter().all(|&corner| corner < positions.len()))
            .collect();
        let stretch_of = |channel: MeshVertexAttribute| match mesh.try_attribute_option(channel) {
            Ok(Some(VertexAttributeValues::Float32x2(uvs))) if uvs.len() >= positions.len() => stretch(
                triangles.iter().map(|corners| corners.map(|at| (positions[at].into(), uvs[at].into()))),
            ),
            Ok(None) => Vec2::ZERO,
            _ => Vec2::INFINITY,
        };
        Some(Self {
            stretch: [Mesh::ATTRIBUTE_UV_0, Mesh::ATTRIBUTE_UV_1].map(stretch_of),
            bounds: Aabb::enclosing(positions.iter().map(|&position| Vec3::from(position)))?,
        })
    }
}

fn stretch(triangles: impl Iterator<Item = [(Vec3, Vec2); 3]>) -> Vec2 {
    let mut lengths: Vec<(Vec2, f32)> = triangles
        .map(|[(origin, at), (first, first_uv), (second, second_uv)]| {
            let (edges, [a, b]) = ([first - origin, second - origin], [first_uv - at, second_uv - at]);
            let along = |a: f32, b: f32| (edges[0] * b - edges[1] * a).length();
            let lengths = Vec2::new(along(a.y, b.y), along(a.x, b.x)) / a.perp_dot(b).abs();
            (if lengths.is_finite() { lengths } else { Vec2::INFINITY }, edges[0].cross(edges[1]).length())
        })
        .filter(|(_, area)| area.is_normal())
        .collect();
    let ignored = lengths.iter().map(|(_, area)| area).sum::<f32>() * IGNORED_AREA;
    Vec2::from([0, 1].map(|axis| {
        lengths.sort_unstable_by(|(a, _), (b, _)| b[axis].total_cmp(&a[axis]));
        let mut passed = 0.0;
        let longest = lengths.iter().find(|(_, area)| {
            passed += area;
            passed > ignored
        });
        longest.map_or(f32::INFINITY, |(lengths, _)| lengths[axis])
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rectangle_stretches_its_uvs_over_its_sides() {
        let density = Density::of(&Rectangle::new(8.0, 2.0).into()).unwrap();
        assert_eq!(density.stretch, [Vec2::new(8.0, 2.0), Vec2::ZERO]);
        assert_eq!(density.bounds.half_extents, Vec3A::new(4.0, 1.0, 0.0));
    }

    #[test]
    fn a_large_sphere_has_its_equator_and_half_a_meridian() {
        let [lengths, _] = Density::of(&Sphere::new(1.0).mesh().uv(200, 100)).unwrap().stretch;
        assert!(lengths.abs_diff_eq(Vec2::new(2.0, 1.0) * std::f32::consts::PI, 0.1), "{lengths}");
    }

    #[test]
    fn a_palette_needs_every_texel() {
        let mesh = Mesh::from(Rectangle::default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, vec![[0.3, 0.3]; 4]);
        assert_eq!(Density::of(&mesh).unwrap().stretch[0], Vec2::INFINITY);
    }
}
