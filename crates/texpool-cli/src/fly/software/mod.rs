//! Draws the city on the CPU, sampling the heap where it lies.

mod overlay;
mod raster;
mod sampler;

use std::num::NonZeroU32;

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use texpool::{Backend, Heap, Pool};

use super::face::Face;
use super::panel::Overlay;
use super::window::Surface;
use super::{HEIGHT, Renderer, WIDTH};
use overlay::OverlayPainter;
use raster::{Band, Projected};
use sampler::{BlockCache, Sampler};

/// A larger budget is cut to this, as a system may refuse to reserve much more than it has.
pub const MAX_HEAP_BYTES: u64 = if usize::BITS > 32 { 8 << 30 } else { 1 << 30 };
/// Rows that one thread draws at a time.
const BAND_ROWS: usize = 24;

pub struct Software {
    pixels: Vec<[u8; 4]>,
    screen: Option<softbuffer::Surface<Surface, Surface>>,
    overlay: OverlayPainter,
}

impl Software {
    pub fn new(window: Option<Surface>) -> Result<Self> {
        let connect =
            |window: Surface| softbuffer::Surface::new(&softbuffer::Context::new(window.clone())?, window);
        Ok(Self {
            pixels: vec![[0; 4]; (WIDTH * HEIGHT) as usize],
            screen: window.map(connect).transpose().map_err(cannot_show)?,
            overlay: OverlayPainter::default(),
        })
    }
}

fn cannot_show(error: softbuffer::SoftBufferError) -> anyhow::Error {
    anyhow!("cannot draw in the window: {error}")
}

impl Renderer for Software {
    type Backend = Heap;
    const NAME: &str = "software";

    fn draw(&mut self, pool: &Pool<Heap>, faces: &[Face]) -> Result<()> {
        let sampler =
            |face: &Face| face.texture.map(|(handle, detail)| Sampler::new(pool.select(handle, detail)));
        let faces: Vec<_> = faces.iter().map(|face| Projected::new(face, sampler(face))).collect();
        self.pixels.par_chunks_mut(BAND_ROWS * WIDTH as usize).enumerate().for_each_init(
            BlockCache::new,
            |cache, (index, pixels)| {
                let mut band = Band::new(index * BAND_ROWS, pixels);
                faces.iter().for_each(|face| band.draw(face, cache));
            },
        );
        Ok(())
    }

    // The old heap goes with the old back end.
    fn lose_device(&mut self) -> Result<()> {
        Ok(())
    }

    fn new_device(&mut self, pool: &Pool<Heap>) -> Result<Heap> {
        Ok(Heap::new(pool.backend().capacity())?)
    }

    fn present(&mut self, overlay: &Overlay) -> Result<()> {
        let Some(screen) = &mut self.screen else { return Ok(()) };
        let size = screen.window().inner_size();
        let (Some(width), Some(height)) = (NonZeroU32::new(size.width), NonZeroU32::new(size.height)) else {
            self.overlay.paint(overlay, &mut [], 0);
            return Ok(());
        };
        screen.resize(width, height).map_err(cannot_show)?;
        let mut buffer = screen.buffer_mut().map_err(cannot_show)?;
        for (y, row) in (0..).zip(buffer.chunks_mut(size.width as usize)) {
            let source = &self.pixels[(y * HEIGHT / size.height * WIDTH) as usize..];
            for (x, pixel) in (0..).zip(row) {
                *pixel = u32::from_be_bytes(source[(x * WIDTH / size.width) as usize]) >> 8;
            }
        }
        self.overlay.paint(overlay, &mut buffer, size.width as usize);
        buffer.present().map_err(cannot_show)
    }

    fn pixels(&mut self) -> Result<Vec<u8>> {
        Ok(self.pixels.as_flattened().to_vec())
    }
}
