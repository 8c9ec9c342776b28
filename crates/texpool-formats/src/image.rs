use crate::convert::Encoding;
use crate::{ColourSpace, Shape};

/// One texture in a file: its shape, and where its levels lie. It holds no texels.
#[derive(Clone, Debug)]
pub struct Image {
    name: Box<str>,
    shape: Shape,
    stored_levels: u8,
    pub(crate) storage: Storage,
}

#[derive(Clone, Debug)]
pub(crate) enum Storage {
    Levels(Levels),
    Png { interlaced: bool },
}

/// Levels that can each be read from their own offset.
#[derive(Clone, Debug)]
pub(crate) struct Levels {
    pub encoding: Encoding,
    pub layout: Layout,
}

#[derive(Clone, Debug)]
pub(crate) enum Layout {
    /// Each layer is `levels` tight levels in a row, with `gap` bytes after each.
    Regular { start: u64, levels: u8, gap: u8 },
    /// Every level of every layer, layer by layer.
    Listed(Box<[Span]>),
}

/// Where one level of one layer starts, and the distance between its rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub offset: u64,
    pub pitch: usize,
}

impl Encoding {
    /// Bytes in one tight layer of a level.
    pub(crate) fn level_bytes(self, shape: &Shape, level: u32) -> u64 {
        self.row_bytes(shape.level_size(level).0) as u64 * u64::from(shape.rows(level))
    }
}

impl Levels {
    pub fn span(&self, shape: &Shape, layer: u32, level: u32) -> Span {
        match &self.layout {
            Layout::Listed(spans) => {
                spans[layer as usize * spans.len() / shape.layers as usize + level as usize]
            }
            &Layout::Regular { start, levels, gap } => {
                let before = |end: u32| -> u64 {
                    (0..end).map(|level| self.encoding.level_bytes(shape, level) + u64::from(gap)).sum()
                };
                let layers_before = if layer == 0 { 0 } else { u64::from(layer) * before(levels.into()) };
                Span {
                    offset: start + layers_before + before(level),
                    pitch: self.encoding.row_bytes(shape.level_size(level).0),
                }
            }
        }
    }
}

impl Image {
    /// `shape` has a full chain, of which the file holds the first `stored_levels`.
    pub(crate) fn new(name: &str, mut shape: Shape, stored_levels: u32, storage: Storage) -> Self {
        let stored_levels = stored_levels.min(shape.levels);
        if shape.format.is_compressed() {
            shape.levels = stored_levels;
        }
        Self { name: name.into(), shape, stored_levels: stored_levels as u8, storage }
    }

    /// Its name in a dictionary, with each byte read as Latin-1. Empty in other containers.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What a [`LevelReader`](crate::LevelReader) can deliver. An uncompressed image has mips down
    /// to 1x1, made where the file lacks them. A compressed one has the levels that are stored.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of leading levels that the file holds whole.
    pub fn stored_levels(&self) -> u32 {
        self.stored_levels.into()
    }

    /// Says what the texels mean, which decides how missing mips are made. It starts as sRGB.
    pub fn set_colour_space(&mut self, colour_space: ColourSpace) {
        self.shape.colour_space = colour_space;
    }
}
