//! Where in the device's memory things lie.

use std::any::Any;
use std::ops::Range;

use egui::{Color32, Mesh, Rect, Sense, Ui, vec2};
use texpool::{Backend, Heap};
use texpool_wgpu::Wgpu;

use crate::history::RESIDENT;
use crate::refresh::Refresh;
use crate::words;

const COLUMNS: usize = 80;
const CELLS: usize = COLUMNS * 8;
const ROW_HEIGHT: f32 = 6.0;
/// Blocks take these in turn.
const COLOURS: [Color32; 2] = [RESIDENT, Color32::from_rgb(60, 185, 195)];

#[derive(Default)]
pub struct MapView {
    pub refresh: Refresh,
    map: Option<Map>,
}

/// One piece of memory that a device has reserved, with what is allocated in it.
struct Block {
    bytes: u64,
    allocations: Vec<Range<u64>>,
}

/// Blocks end to end, cut into cells of equal size.
struct Map {
    cell_bytes: u64,
    /// The bytes in use, and the block that it starts in.
    cells: Vec<(u64, usize)>,
    blocks: usize,
    reserved: u64,
    largest_hole: u64,
}

fn blocks(backend: &dyn Any) -> Option<Vec<Block>> {
    if let Some(heap) = backend.downcast_ref::<Heap>() {
        return Some(vec![Block { bytes: heap.capacity(), allocations: heap.allocations().collect() }]);
    }
    let report = backend.downcast_ref::<Wgpu>()?.allocator_report()?;
    let blocks = report.blocks.iter().map(|block| {
        let allocations = report.allocations[block.allocations.clone()].iter();
        Block {
            bytes: block.size,
            allocations: allocations.map(|taken| taken.offset..taken.offset + taken.size).collect(),
        }
    });
    Some(blocks.collect())
}

impl Map {
    fn new(blocks: Vec<Block>) -> Self {
        let reserved: u64 = blocks.iter().map(|block| block.bytes).sum();
        let cell_bytes = reserved.div_ceil(CELLS as u64).max(1);
        let mut map = Self { cell_bytes, cells: Vec::new(), blocks: blocks.len(), reserved, largest_hole: 0 };
        let mut base = 0;
        for (index, Block { bytes, mut allocations }) in blocks.into_iter().enumerate() {
            map.cells.resize((base + bytes).div_ceil(cell_bytes) as usize, (0, index));
            allocations.sort_unstable_by_key(|taken| taken.start);
            let mut free_from = 0;
            for taken in allocations.into_iter().chain(std::iter::once(bytes..bytes)) {
                map.largest_hole = map.largest_hole.max(taken.start.saturating_sub(free_from));
                free_from = taken.end;
                map.fill(base + taken.start..base + taken.end);
            }
            base += bytes;
        }
        map
    }

    fn fill(&mut self, Range { start, end }: Range<u64>) {
        for cell in start / self.cell_bytes..end.div_ceil(self.cell_bytes) {
            self.cells[cell as usize].0 +=
                end.min((cell + 1) * self.cell_bytes) - start.max(cell * self.cell_bytes);
        }
    }
}

impl MapView {
    pub fn ui(&mut self, ui: &mut Ui, backend: &dyn Any) {
        if self.refresh.is_due(ui.ctx()) {
            self.map = blocks(backend).map(Map::new);
        }
        let Some(map) = &self.map else {
            ui.weak("This device does not tell where its memory lies.");
            return;
        };
        let size = vec2(ui.available_width(), (CELLS / COLUMNS) as f32 * ROW_HEIGHT);
        let (response, painter) = ui.allocate_painter(size, Sense::hover());
        let (step, mut mesh, mut pointed) =
            (vec2(size.x / COLUMNS as f32, ROW_HEIGHT), Mesh::default(), None);
        for (index, &(used, block)) in map.cells.iter().enumerate() {
            let corner = response.rect.min + step * vec2((index % COLUMNS) as f32, (index / COLUMNS) as f32);
            // An empty cell still shows which block it is in, and one that holds anything looks different.
            let strength = if used == 0 { 0.12 } else { 0.35 + 0.65 * used as f32 / map.cell_bytes as f32 };
            let colour = ui.visuals().extreme_bg_color.lerp_to_gamma(COLOURS[block % 2], strength);
            mesh.add_colored_rect(Rect::from_min_size(corner, step - vec2(1.0, 1.0)), colour);
            if response.hover_pos().is_some_and(|at| Rect::from_min_size(corner, step).contains(at)) {
                pointed = Some((used, block));
            }
        }
        painter.add(mesh);
        if let Some((used, block)) = pointed {
            let [used, all] = [used, map.cell_bytes].map(words::bytes);
            response.on_hover_text_at_pointer(format!("Block {}: {used} of this {all} is taken", block + 1));
        }
        let taken = map.cells.iter().map(|(used, _)| used).sum();
        let [taken, reserved, hole] = [taken, map.reserved, map.largest_hole].map(words::bytes);
        ui.label(format!(
            "{taken} taken of {reserved} in {}, largest hole {hole}",
            words::count(map.blocks, "block")
        ));
        if backend.is::<Wgpu>() {
            ui.weak("That includes staging, render targets and the host's other resources.");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allocations_are_shared_out_among_the_cells_that_they_cross() {
        // Cells of 10 bytes. The second block begins in the middle of cell 400.
        let map = Map::new(vec![
            Block { bytes: 4005, allocations: vec![4000..4002, 5..32] },
            Block { bytes: 2395, allocations: vec![0..8, 2394..2395] },
        ]);
        assert_eq!(map.cells[..5], [(5, 0), (10, 0), (10, 0), (2, 0), (0, 0)]);
        assert_eq!([map.cells[400], map.cells[401], map.cells[639]], [(7, 0), (3, 1), (1, 1)]);
        assert_eq!((map.cells.len(), map.largest_hole), (640, 3968));
    }
}
