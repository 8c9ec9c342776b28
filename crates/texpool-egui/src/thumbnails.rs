//! Small pictures of the textures that the panel shows now, made from what is resident.

use std::any::Any;
use std::collections::BTreeMap;
use std::task::Poll;

use egui::{Color32, ColorImage, Context, Painter, Rect, TextureHandle, pos2, vec2};
use texpool::formats::{MAX_BLOCK_TEXELS, decode_block};
use texpool::{Backend, Detail, Handle, Heap, Pool, Texels};
use texpool_wgpu::{Thumbnail, Thumbnailer, Wgpu};

const SIDE: u32 = 64;
const STARTS_A_FRAME: usize = 4;

#[derive(Default)]
pub struct Thumbnails {
    entries: BTreeMap<Handle, Entry>,
    thumbnailer: Thumbnailer,
}

#[derive(Default)]
struct Entry {
    is_shown: bool,
    is_current: bool,
    was_fetched: bool,
    pending: Option<(Thumbnail, [u32; 2])>,
    texture: Option<TextureHandle>,
}

impl Thumbnails {
    pub fn outdate(&mut self, changed: &[Handle]) {
        for handle in changed {
            if let Some(entry) = self.entries.get_mut(handle) {
                entry.is_current = false;
            }
        }
    }

    /// Paints it in the middle of a square, or asks for it if there is none yet.
    pub fn paint(&mut self, painter: &Painter, square: Rect, handle: Handle) {
        let entry = self.entries.entry(handle).or_default();
        entry.is_shown = true;
        if let Some(texture) = &entry.texture {
            let size = texture.size_vec2() / texture.size_vec2().max_elem() * square.width();
            let place = Rect::from_center_size(square.center(), size.max(vec2(1.0, 1.0)));
            painter.image(
                texture.id(),
                place,
                Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0)),
                Color32::WHITE,
            );
        }
    }

    /// Forgets those that were not painted, and works on the others.
    pub fn end_frame<B: Backend + 'static>(&mut self, context: &Context, pool: &mut Pool<B>) {
        self.entries.retain(|_, entry| std::mem::take(&mut entry.is_shown));
        let is_due = |(_, entry): &(&Handle, &mut Entry)| !entry.is_current && entry.pending.is_none();
        for (&handle, entry) in self.entries.iter_mut().filter(is_due).take(STARTS_A_FRAME) {
            entry.is_current = true;
            entry.start(context, pool, handle, &mut self.thumbnailer);
            context.request_repaint();
        }
        for entry in self.entries.values_mut() {
            let Some((thumbnail, size)) = &mut entry.pending else { continue };
            if let (Poll::Ready(result), size) = (thumbnail.poll(), *size) {
                entry.pending = None;
                // After a loss every view changes, which has it made again.
                result.iter().for_each(|rgba| entry.finish(context, size, rgba));
            }
            context.request_repaint();
        }
    }
}

impl Entry {
    fn start<B: Backend + 'static>(
        &mut self,
        context: &Context,
        pool: &mut Pool<B>,
        handle: Handle,
        thumbnailer: &mut Thumbnailer,
    ) {
        let Some(shape) = pool.residency(handle).shape else {
            // Its smallest mips are enough, and looking must not take memory from the scene.
            let stats = pool.stats();
            if stats.device_bytes() < stats.working_budget_bytes / 4 * 3 && !self.was_fetched {
                self.was_fetched = pool.prefetch(handle, Detail::Pixels(SIDE as f32)).is_ok();
            }
            return;
        };
        let size = [shape.width, shape.height].map(|side| (side * SIDE / shape.longer_side()).max(1));
        let pool: &dyn Any = pool;
        if let Some(pool) = pool.downcast_ref::<Pool<Wgpu>>() {
            self.pending = thumbnailer.start(pool, handle, size).ok().map(|thumbnail| (thumbnail, size));
        } else if let Some(pool) = pool.downcast_ref::<Pool<Heap>>() {
            self.finish(context, size, pick_texels(pool.view(handle), size).as_flattened());
        }
    }

    fn finish(&mut self, context: &Context, size: [u32; 2], rgba: &[u8]) {
        let image = ColorImage::from_rgba_unmultiplied(size.map(|side| side as usize), rgba);
        self.texture = Some(context.load_texture("texpool thumbnail", image, Default::default()));
    }
}

/// The nearest texels of the smallest level that has enough. A texture without mips costs no more than another.
fn pick_texels(texels: Texels, [width, height]: [u32; 2]) -> Vec<[u8; 4]> {
    let shape = texels.shape();
    let level = (shape.longer_side() / SIDE).max(1).ilog2().min(shape.levels - 1);
    let (bytes, (level_width, level_height)) = (texels.level(level, 0), shape.level_size(level));
    let ((across, down), mut block) = (shape.format.block_size(), [[0; 4]; MAX_BLOCK_TEXELS]);
    let pick = |index: u32| {
        let (x, y) = (index % width * level_width / width, index / width * level_height / height);
        let offset =
            (y / down) as usize * shape.row_bytes(level) + (x / across) as usize * shape.format.block_bytes();
        decode_block(shape.format, &bytes[offset..], &mut block);
        block[(y % down * across + x % across) as usize]
    };
    (0..width * height).map(pick).collect()
}
