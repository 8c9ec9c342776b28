//! Copies rows into scratch surfaces, and from those into the default pool.
//!
//! Rows go up in strips, but a compressed level is gathered and goes up whole where there is room. To update a
//! part of one, Wine first makes a zeroed copy in memory, and then keeps that.

use texpool::{Band, Format, Shape};
use windows::Win32::Foundation::{POINT, RECT};
use windows::Win32::Graphics::Direct3D9::*;
use windows::core::Result;

use crate::caps::Caps;
use crate::fences::Fences;
use crate::scratch::{Scratch, Surface, cost};
use crate::texture::Texture;

/// The most that one strip takes, unless a single row is more.
const STRIP_BYTES: usize = 256 << 10;

const SHEET_WIDTH: u32 = 128;

/// Small enough that several fit in the least staging, or a frame would wait for the one in flight.
const SHEET_BYTES: u64 = 128 << 10;

#[derive(Default)]
pub struct Uploads {
    pub scratch: Scratch,
    pub fences: Fences,
    gathering: Vec<(Strip, Surface)>,
    sheets: Vec<Sheet>,
}

/// A surface that stays locked while small levels are put into it one below the other, as each lock is slow.
struct Sheet {
    surface: Surface,
    locked: D3DLOCKED_RECT,
    /// With the row that each starts at.
    strips: Vec<(Strip, u32)>,
    rows: u32,
}

/// Rows of one level.
#[derive(Clone, Copy)]
struct Strip {
    texture: Texture,
    shape: Shape,
    band: Band,
}

impl Uploads {
    /// Returns how many rows it took, which is none while the surfaces are in flight.
    pub fn write(
        &mut self,
        (device, caps): (&IDirect3DDevice9, &Caps),
        texture: Texture,
        shape: &Shape,
        band: Band,
        bytes: &[u8],
    ) -> Result<u32> {
        let (mut strip, all_rows) = (Strip { texture, shape: *shape, band }, shape.rows(band.level));
        let (width, height) = shape.level_size(band.level);
        if strip.is_aligned() && band.rows == all_rows && width.max(height) <= SHEET_WIDTH {
            return self.put_on_sheet(device, sheet_shape(caps, shape.format), strip, bytes);
        }
        let is_continued = |(known, _): &(Strip, Surface)| {
            known.texture == texture
                && (known.band.level, known.band.layer, known.band.rows)
                    == (band.level, band.layer, band.first_row)
        };
        let (surface, is_gathered) = match self.gathering.iter().position(is_continued) {
            Some(place) => (self.gathering.swap_remove(place).1, true),
            None => {
                // They may be rows that are being sent again.
                self.send_gathered(device, |known| {
                    known.texture == texture && known.band.level == band.level
                })?;
                let whole = Strip { band: Band { rows: all_rows, ..band }, ..strip }.holder();
                let gathered: u64 = self.gathering.iter().map(|(_, surface)| cost(&surface.holder)).sum();
                let has_room = gathered + cost(&whole) + STRIP_BYTES as u64 <= self.scratch.cap;
                let is_gathered =
                    shape.format.is_compressed() && strip.is_aligned() && band.first_row == 0 && has_room;
                if !is_gathered {
                    strip.band.rows = band.rows.min(strip.most_rows());
                }
                let holder = if is_gathered { whole } else { strip.holder() };
                let Some(surface) = self.scratch.take(device, holder, self.fences.finished)? else {
                    return Ok(0);
                };
                (surface, is_gathered)
            }
        };
        let (taken, top) = (strip.band.rows, if is_gathered { band.first_row } else { 0 });
        let filled = strip.lock_and_fill(&surface, top, bytes);
        (strip.band.first_row, strip.band.rows) = (band.first_row - top, top + taken);
        if is_gathered && strip.band.rows < all_rows {
            self.gathering.push((strip, surface));
            return filled.map(|()| taken);
        }
        filled.and(self.send(device, strip, surface)).map(|()| taken)
    }

    fn send(&mut self, device: &IDirect3DDevice9, strip: Strip, surface: Surface) -> Result<()> {
        let sent = strip.send(device, &surface, 0);
        self.scratch.give_back(surface, self.fences.next());
        sent
    }

    fn put_on_sheet(
        &mut self,
        device: &IDirect3DDevice9,
        holder: Shape,
        strip: Strip,
        bytes: &[u8],
    ) -> Result<u32> {
        let has_room =
            |sheet: &Sheet| sheet.surface.holder == holder && sheet.rows + strip.band.rows <= holder.rows(0);
        if !self.sheets.iter().any(has_room) {
            self.send_sheets(device)?;
            let Some(surface) = self.scratch.take(device, holder, self.fences.finished)? else {
                return Ok(0);
            };
            match surface.lock() {
                Ok(locked) => self.sheets.push(Sheet { locked, surface, strips: Vec::new(), rows: 0 }),
                Err(error) => {
                    self.scratch.give_back(surface, 0);
                    return Err(error);
                }
            }
        }
        let sheet = self.sheets.iter_mut().find(|sheet| has_room(sheet)).expect("one was just added");
        // SAFETY: the sheet is locked, and wide and tall enough.
        unsafe { strip.fill(&sheet.locked, sheet.rows, bytes) };
        sheet.strips.push((strip, sheet.rows));
        sheet.rows += strip.band.rows;
        Ok(strip.band.rows)
    }

    /// Before a fence.
    pub fn send_sheets(&mut self, device: &IDirect3DDevice9) -> Result<()> {
        while let Some(Sheet { surface, strips, .. }) = self.sheets.pop() {
            let sent = surface
                .unlock()
                .and_then(|()| strips.iter().try_for_each(|(strip, row)| strip.send(device, &surface, *row)));
            self.scratch.give_back(surface, self.fences.next());
            sent?;
        }
        Ok(())
    }

    fn send_gathered(&mut self, device: &IDirect3DDevice9, is_due: impl Fn(&Strip) -> bool) -> Result<()> {
        while let Some(place) = self.gathering.iter().position(|(strip, _)| is_due(strip)) {
            let (strip, surface) = self.gathering.swap_remove(place);
            self.send(device, strip, surface)?;
        }
        Ok(())
    }

    /// Sends what is left of levels whose rows did not come in order.
    pub fn finish(&mut self, device: &IDirect3DDevice9, texture: Texture) -> Result<()> {
        self.send_gathered(device, |strip| strip.texture == texture)
    }

    pub fn forget(&mut self, texture: Texture) {
        self.sheets.iter_mut().for_each(|sheet| sheet.strips.retain(|(strip, _)| strip.texture != texture));
        for (_, surface) in self.gathering.extract_if(.., |(strip, _)| strip.texture == texture) {
            self.scratch.give_back(surface, 0);
        }
    }

    pub fn abandon(&mut self) {
        self.sheets.drain(..).for_each(|sheet| _ = sheet.surface.unlock());
        (self.gathering, self.scratch) = Default::default();
        self.fences.abandon();
    }
}

fn sheet_shape(caps: &Caps, format: Format) -> Shape {
    let square = Shape { levels: 1, ..Shape::flat(SHEET_WIDTH, SHEET_WIDTH, format) };
    let mut taller = [8, 4, 2].into_iter().map(|squares| Shape { height: SHEET_WIDTH * squares, ..square });
    taller.find(|shape| shape.bytes() <= SHEET_BYTES && caps.allow(shape)).unwrap_or(square)
}

/// For a small band, through a surface of its own.
pub fn write_once(
    device: &IDirect3DDevice9,
    texture: Texture,
    shape: &Shape,
    band: Band,
    bytes: &[u8],
) -> Result<()> {
    let strip = Strip { texture, shape: *shape, band };
    let surface = Surface::new(device, strip.holder())?;
    strip.lock_and_fill(&surface, 0, bytes).and_then(|()| strip.send(device, &surface, 0))
}

impl Strip {
    fn block(&self) -> u32 {
        self.shape.format.block_size().0
    }

    fn is_aligned(&self) -> bool {
        let (width, height) = self.shape.level_size(self.band.level);
        (width | height).is_multiple_of(self.block())
    }

    fn most_rows(&self) -> u32 {
        let bytes = if self.is_aligned() { STRIP_BYTES } else { STRIP_BYTES / 16 };
        1 << (bytes / self.shape.row_bytes(self.band.level)).max(1).ilog2()
    }

    /// In texels.
    fn size(&self) -> (u32, u32) {
        let (width, height) = self.shape.level_size(self.band.level);
        (width, (self.band.rows * self.block()).min(height - self.band.first_row * self.block()))
    }

    /// The texture whose last level is a surface for it.
    fn holder(&self) -> Shape {
        let ((width, height), format) = (self.size(), self.shape.format);
        if self.is_aligned() {
            // Few sizes, so that surfaces are used again.
            return Shape {
                levels: 1,
                ..Shape::flat(width.next_power_of_two(), height.next_power_of_two(), format)
            };
        }
        // Part of a block can be copied only as part of a whole surface, and only a mip may have such a size.
        let level = self.block().ilog2().saturating_sub((width | height).trailing_zeros());
        Shape { levels: level + 1, ..Shape::flat(width << level, height << level, format) }
    }

    fn lock_and_fill(&self, surface: &Surface, top: u32, bytes: &[u8]) -> Result<()> {
        assert!(top + self.band.rows <= surface.holder.rows(surface.holder.levels - 1));
        // SAFETY: it has just been locked, and was made for this level.
        unsafe { self.fill(&surface.lock()?, top, bytes) };
        surface.unlock()
    }

    /// Copies its rows into a locked surface, which must have room for them from row `top`.
    unsafe fn fill(&self, locked: &D3DLOCKED_RECT, top: u32, bytes: &[u8]) {
        let row_bytes = self.shape.row_bytes(self.band.level);
        for (row, texels) in (top..top + self.band.rows).zip(bytes.chunks(row_bytes)) {
            // SAFETY: the caller's.
            let to = unsafe {
                std::slice::from_raw_parts_mut(
                    locked.pBits.cast::<u8>().add(row as usize * locked.Pitch as usize),
                    row_bytes,
                )
            };
            copy_row(self.shape.format, texels, to);
        }
    }

    /// From `row` of the surface on.
    fn send(&self, device: &IDirect3DDevice9, surface: &Surface, row: u32) -> Result<()> {
        let ((width, height), target) = (self.size(), self.texture.surface(&self.shape, self.band)?);
        let top = (row * self.block()) as i32;
        let part = RECT { left: 0, top, right: width as i32, bottom: top + height as i32 };
        let is_whole = surface.holder.level_size(surface.holder.levels - 1) == (width, height);
        let place = POINT { x: 0, y: (self.band.first_row * self.block()) as i32 };
        // SAFETY: the pointers are to live structs of the right types.
        unsafe {
            device.UpdateSurface(
                &surface.raw,
                if is_whole { std::ptr::null() } else { &part },
                &target,
                &place,
            )
        }
    }
}

fn copy_row(format: Format, from: &[u8], to: &mut [u8]) {
    if format != Format::Rgba8 {
        return to.copy_from_slice(from);
    }
    for (from, to) in from.as_chunks().0.iter().zip(to.as_chunks_mut().0) {
        let texel = u32::from_le_bytes(*from);
        *to = (texel & 0xFF00_FF00 | (texel & 0x00FF_00FF).rotate_left(16)).to_le_bytes();
    }
}
