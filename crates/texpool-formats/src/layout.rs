//! Where levels lie, in a file or in what was unpacked from one.

use std::ops::Range;
use std::sync::Arc;

use crate::encoding::Encoding;
use crate::source::buffer;
use crate::{Error, Shape, Source};

#[derive(Clone, Debug, Hash)]
pub enum Layout {
    /// Each layer is `levels` tight levels in a row, with `gap` bytes after each.
    ByLayer { start: u64, levels: u8, gap: u8 },
    /// Where each level starts, with all of its layers in a row.
    ByLevel(Box<[u64]>),
    /// Every level of every layer, layer by layer.
    Listed(Box<[Span]>),
}

/// Where one level of one layer starts, and the distance between its rows.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Span {
    pub offset: u64,
    pub pitch: usize,
}

impl Layout {
    pub fn span(&self, encoding: Encoding, shape: &Shape, layer: u32, level: u32) -> Span {
        let offset = match self {
            Self::Listed(spans) => {
                return spans[layer as usize * spans.len() / shape.layers as usize + level as usize];
            }
            Self::ByLevel(starts) => {
                starts[level as usize] + u64::from(layer) * encoding.level_bytes(shape, level)
            }
            &Self::ByLayer { start, levels, gap } => {
                let before = |end: u32| -> u64 {
                    (0..end).map(|level| encoding.level_bytes(shape, level) + u64::from(gap)).sum()
                };
                start + before(level) + if layer == 0 { 0 } else { u64::from(layer) * before(levels.into()) }
            }
        };
        Span { offset, pitch: encoding.row_bytes(shape, level) }
    }

    /// The RGBA colours that precede levels of indices.
    pub fn palette(&self, source: &dyn Source, shape: &Shape, colours: u16) -> Result<Vec<[u8; 4]>, Error> {
        let mut palette = vec![[0; 4]; colours.into()];
        // Level 0 has a size field before it.
        let end = self.span(Encoding::L8, shape, 0, 0).offset - 4;
        source.read_exact_at(end - 4 * u64::from(colours), palette.as_flattened_mut())?;
        Ok(palette)
    }
}

/// Levels that can each be read from their own offset.
#[derive(Clone)]
pub struct Levels {
    pub source: Arc<dyn Source>,
    pub shape: Shape,
    pub encoding: Encoding,
    pub layout: Layout,
}

impl Levels {
    /// One level, from a source that has nothing else.
    pub fn single(source: impl Source + 'static, shape: &Shape, encoding: Encoding) -> Self {
        Self {
            source: Arc::new(source),
            shape: *shape,
            encoding,
            layout: Layout::ByLayer { start: 0, levels: 1, gap: 0 },
        }
    }

    /// Holds `levels` in memory. `fill` is given each one with room for all of its layers.
    pub fn unpack(
        shape: &Shape,
        encoding: Encoding,
        levels: Range<u32>,
        mut fill: impl FnMut(u32, &mut [u8]) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let size = |level: u32| encoding.level_bytes(shape, level) * u64::from(shape.layers);
        let start = |level: u32| -> u64 { (levels.start..level).map(size).sum() };
        let mut memory = buffer(start(levels.end))?;
        for level in levels.clone() {
            fill(level, &mut memory[start(level) as usize..][..size(level) as usize])?;
        }
        Ok(Self {
            source: Arc::new(memory),
            shape: *shape,
            encoding,
            layout: Layout::ByLevel((0..levels.end).map(start).collect()),
        })
    }

    pub fn span(&self, layer: u32, level: u32) -> Span {
        self.layout.span(self.encoding, &self.shape, layer, level)
    }
}
