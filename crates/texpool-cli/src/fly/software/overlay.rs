//! Paints egui's triangles on the CPU.

use std::collections::HashMap;
use std::sync::Arc;

use egui::epaint::{ImageData, ImageDelta, Primitive, Vertex};
use egui::{Color32, ColorImage, Rect, TextureId};
use glam::{Vec2, Vec3, Vec4};

use crate::fly::panel::Overlay;

#[derive(Default)]
pub struct OverlayPainter {
    textures: HashMap<TextureId, Arc<ColorImage>>,
}

impl OverlayPainter {
    /// `pixels` are rows of `width`, as `0x00RRGGBB`. It may be empty, and still takes in the textures.
    pub fn paint(&mut self, overlay: &Overlay, pixels: &mut [u32], width: usize) {
        overlay.textures.set.iter().for_each(|(id, delta)| self.update(*id, delta));
        let window = Rect::from_min_size(
            egui::Pos2::ZERO,
            egui::vec2(width as f32, (pixels.len() / width.max(1)) as f32),
        );
        for clipped in &overlay.primitives {
            let Primitive::Mesh(mesh) = &clipped.primitive else { continue };
            let Some(texture) = self.textures.get(&mesh.texture_id) else { continue };
            let clip = (clipped.clip_rect * overlay.pixels_per_point).intersect(window);
            for indices in mesh.indices.as_chunks().0 {
                let corner = |index: u32| mesh.vertices[index as usize];
                let scaled = |corner: Vertex| Vertex { pos: corner.pos * overlay.pixels_per_point, ..corner };
                fill(indices.map(corner).map(scaled), texture, clip, pixels, width);
            }
        }
        overlay.textures.free.iter().for_each(|id| _ = self.textures.remove(id));
    }

    fn update(&mut self, id: TextureId, ImageDelta { image: ImageData::Color(image), pos, .. }: &ImageDelta) {
        match pos.zip(self.textures.get_mut(&id)) {
            Some(([left, top], whole)) => {
                let whole = Arc::make_mut(whole);
                for (y, row) in (top..).zip(image.pixels.chunks(image.width().max(1))) {
                    whole.pixels[y * whole.size[0] + left..][..row.len()].copy_from_slice(row);
                }
            }
            None => _ = self.textures.insert(id, image.clone()),
        }
    }
}

fn channels(colour: Color32) -> Vec4 {
    Vec4::from(colour.to_array().map(f32::from)) / 255.0
}

fn fill(mut corners: [Vertex; 3], texture: &ColorImage, clip: Rect, pixels: &mut [u32], width: usize) {
    let place = |corner: Vertex| Vec2::new(corner.pos.x, corner.pos.y);
    let area = (place(corners[1]) - place(corners[0])).perp_dot(place(corners[2]) - place(corners[0]));
    if area < 0.0 {
        corners.swap(1, 2);
    }
    // Each is opposite the corner that it gives the weight of.
    let edges =
        [1, 2, 0].map(|from| (place(corners[from]), place(corners[(from + 1) % 3]) - place(corners[from])));
    // A pixel's centre that is on an edge belongs to one of the two triangles there.
    let owns = edges.map(|(_, along)| (along.y, along.x) > (0.0, 0.0));
    let colours = corners.map(|corner| channels(corner.color));
    let [us, vs] =
        [0, 1].map(|axis| Vec3::from(corners.map(|corner| corner.uv[axis] * texture.size[axis] as f32)));
    let bounds = Rect::from_points(&corners.map(|corner| corner.pos)).intersect(clip);
    let covered = |range: egui::Rangef| (range.min - 0.5).ceil() as usize..(range.max + 0.5) as usize;
    for (x, y) in covered(bounds.y_range()).flat_map(|y| covered(bounds.x_range()).map(move |x| (x, y))) {
        let sides = edges.map(|(from, along)| along.perp_dot(Vec2::new(x as f32, y as f32) + 0.5 - from));
        if (0..3).all(|edge| sides[edge] > 0.0 || sides[edge] == 0.0 && owns[edge]) && area != 0.0 {
            let weights = Vec3::from(sides) / area.abs();
            let (u, v) = (weights.dot(us) as usize, weights.dot(vs) as usize);
            let texel = channels(texture[(u.min(texture.width() - 1), v.min(texture.height() - 1))]);
            // egui's colours are premultiplied, and blend as they are stored.
            let over = texel * (colours[0] * weights.x + colours[1] * weights.y + colours[2] * weights.z);
            let pixel = &mut pixels[y * width + x];
            let under = Vec4::from((*pixel << 8).to_be_bytes().map(f32::from));
            *pixel = u32::from_be_bytes(
                (over * 255.0 + under * (1.0 - over.w) + 0.5).to_array().map(|value| value as u8),
            ) >> 8;
        }
    }
}
