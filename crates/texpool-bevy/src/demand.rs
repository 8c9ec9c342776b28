//! How sharp each material's images should be, from the meshes that the cameras see.

use bevy::camera::primitives::{Aabb, Frustum, Sphere};
use bevy::camera::visibility::RenderLayers;
use bevy::math::Affine3A;
use bevy::mesh::UvChannel;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::camera::MipBias;
use texpool::{Detail, Shape};

use crate::Texpool;
use crate::density::{Densities, Stretch, UNKNOWN};
use crate::materials::{StreamedMaterial, Users, UvImage};

/// More meshes than this are looked at in turns, over up to `LONGEST_ROUND` frames.
const MESHES_A_FRAME: usize = 1024;
const LONGEST_ROUND: usize = 8;

type CameraParts<'a> =
    (&'a Camera, &'a GlobalTransform, &'a Frustum, Option<&'a RenderLayers>, Option<&'a MipBias>);
type MeshParts<'a, M> = (
    &'a MeshMaterial3d<M>,
    &'a ViewVisibility,
    &'a GlobalTransform,
    Option<&'a Mesh3d>,
    Option<&'a Aabb>,
    Option<&'a RenderLayers>,
);

/// For each material, the most pixels that a unit of its UVs has spanned in this round and the one before.
pub struct Rounds<M: Asset> {
    spans: HashMap<AssetId<M>, [Option<Stretch>; 2]>,
    turn: usize,
    turns: usize,
}

impl<M: Asset> Default for Rounds<M> {
    fn default() -> Self {
        Self { spans: default(), turn: 0, turns: 0 }
    }
}

pub fn of_meshes<M: StreamedMaterial>(
    cameras: Query<CameraParts, With<Camera3d>>,
    meshes: Query<MeshParts<M>>,
    (densities, users, texpool): (Res<Densities>, Res<Users>, Res<Texpool>),
    mut rounds: Local<Rounds<M>>,
) {
    let Rounds { spans, turn, turns } = &mut *rounds;
    let count = meshes.iter().len();
    if *turn >= *turns {
        (*turn, *turns) = (0, count.div_ceil(MESHES_A_FRAME).clamp(1, LONGEST_ROUND));
        spans.retain(|_, [now, before]| {
            *before = now.take();
            before.is_some()
        });
    }
    let (eyes, share) = (cameras.iter().filter_map(Eye::new).collect::<Vec<_>>(), count.div_ceil(*turns));
    for (material, visibility, transform, mesh, bounds, layers) in
        meshes.iter().skip(*turn * share).take(share)
    {
        if !visibility.get() {
            continue;
        }
        let density = mesh.and_then(|mesh| densities.0.get(&mesh.id()));
        let (layers, place) = (layers.unwrap_or_default(), transform.affine());
        let scales = eyes.iter().filter(|eye| eye.layers.intersects(layers)).filter_map(|eye| match bounds {
            Some(bounds) => eye.scale_if_seen(bounds, &place),
            // It is never culled, and may be drawn anywhere.
            None => {
                Some(density.map_or(f32::MAX, |density| eye.scale(&Placed::new(&density.bounds, &place))))
            }
        });
        if let Some(scale) = scales.reduce(f32::max) {
            let span = density.map_or(UNKNOWN, |density| density.stretch).map(|lengths| lengths * scale);
            let now = &mut spans.entry(material.id()).or_default()[0];
            *now = Some(now.map_or(span, |known| widest(known, span)));
        }
    }
    *turn += 1;

    for (material, rounds) in spans {
        let span = rounds.iter().flatten().copied().fold([Vec2::ZERO; 2], widest);
        for image in users.materials.get(&material.untyped()).into_iter().flat_map(|uses| &uses.through_uvs) {
            if let Some(ticket) = texpool.images.entries.get(&image.id()).map(|entry| &entry.ticket) {
                texpool.request(ticket.handle, detail(span, image, &ticket.shape));
            }
        }
    }
}

fn widest(a: Stretch, b: Stretch) -> Stretch {
    [a[0].max(b[0]), a[1].max(b[1])]
}

fn detail([first, second]: Stretch, image: &UvImage, shape: &Shape) -> Detail {
    let span = match image.channel {
        Some(UvChannel::Uv0) => first,
        Some(UvChannel::Uv1) => second,
        None => first.max(second),
    };
    // One repeat of the image, along each of its sides, as a step in the mesh's UVs.
    let back = image.transform.inverse();
    let reach = |step: Vec2| (step * span).length();
    let repeat = Vec2::new(reach(back.x_axis), reach(back.y_axis));
    let pixels = repeat * shape.longer_side() as f32 / UVec2::new(shape.width, shape.height).as_vec2();
    if pixels.is_finite() { Detail::Pixels(pixels.max_element()) } else { Detail::Full }
}

/// A mesh's bounds in the world.
struct Placed {
    centre: Vec3A,
    /// Each as a direction, and the half of its length.
    sides: [(Vec3A, f32); 3],
    /// The most that the mesh is enlarged in any direction.
    growth: f32,
}

impl Placed {
    fn new(bounds: &Aabb, place: &Affine3A) -> Self {
        let axes = [0, 1, 2].map(|axis| place.matrix3.col(axis).normalize_and_length());
        Self {
            centre: place.transform_point3a(bounds.center),
            sides: [0, 1, 2].map(|axis| (axes[axis].0, axes[axis].1 * bounds.half_extents[axis])),
            growth: axes[0].1.max(axes[1].1).max(axes[2].1),
        }
    }
}

struct Eye<'a> {
    position: Vec3A,
    forward: Vec3A,
    frustum: &'a Frustum,
    layers: &'a RenderLayers,
    /// The pixels that a unit of length spans, at a depth of 1 if there is perspective.
    pixels: f32,
    /// With perspective, the depth of the view's corners for each unit of their distance.
    corner_depth: Option<f32>,
}

impl<'a> Eye<'a> {
    fn new((camera, transform, frustum, layers, bias): CameraParts<'a>) -> Option<Self> {
        let (size, clip) =
            (camera.physical_viewport_size().filter(|_| camera.is_active)?, camera.clip_from_view());
        let focus = Vec2::new(clip.x_axis.x, clip.y_axis.y).abs();
        let corner = (Vec2::ONE + clip.z_axis.xy().abs()) / focus;
        Some(Self {
            position: transform.translation_vec3a(),
            forward: transform.forward().as_vec3().into(),
            frustum,
            layers: layers.unwrap_or_default(),
            pixels: (focus * size.as_vec2() / 2.0).max_element() * bias.map_or(1.0, |bias| (-bias.0).exp2()),
            corner_depth: (clip.w_axis.w == 0.0).then(|| corner.extend(1.0).length_recip()),
        })
    }

    /// A mesh that only casts a shadow is visible too.
    fn scale_if_seen(&self, bounds: &Aabb, place: &Affine3A) -> Option<f32> {
        let placed = Placed::new(bounds, place);
        let radius = Vec3::from(placed.sides.map(|(_, half)| half)).length();
        self.frustum
            .intersects_sphere(&Sphere { center: placed.centre, radius }, false)
            .then(|| self.scale(&placed))
    }

    /// The most pixels that a unit of the mesh's own length spans.
    fn scale(&self, placed: &Placed) -> f32 {
        let depth = self.corner_depth.map_or(1.0, |corner_depth| {
            let offset = placed.centre - self.position;
            let gaps = placed.sides.map(|(axis, half)| (axis.dot(offset).abs() - half).max(0.0));
            let reach: f32 =
                placed.sides.iter().map(|(axis, half)| axis.dot(self.forward).abs() * half).sum();
            // A floor reaches behind the camera, but no part of it that is seen can be nearer than the first.
            (Vec3::from(gaps).length() * corner_depth).max(offset.dot(self.forward) - reach)
        });
        self.pixels * placed.growth / depth.max(1e-6)
    }
}
