//! Reads levels from several places as if they were one.

use std::ops::Range;
use std::sync::Arc;

use texpool_formats::{Error, Image, LevelReader, Options, Piece, Source};

use crate::catalog::Origin;
use crate::store::{Checked, Cooked};
use crate::{Format, Shape};

/// Why levels were not read.
pub enum Fault {
    /// They must be cooked, from this level on.
    Uncooked(u32),
    /// They were cooked, but what came back is wrong.
    Damaged,
    Source(Error),
}

impl<T: Into<Error>> From<T> for Fault {
    fn from(error: T) -> Self {
        Self::Source(error.into())
    }
}

/// Levels that lie in one place.
pub struct Stretch {
    bytes: Arc<dyn Source>,
    layout: Layout,
    /// The texture's level that the place calls 0, and the levels as it counts them.
    first: u32,
    levels: Range<u32>,
    checked: Option<Arc<Checked>>,
}

enum Layout {
    Source(Origin),
    Texels(Image),
}

impl Stretch {
    pub fn source(bytes: Arc<dyn Source>, origin: Origin, levels: Range<u32>) -> Self {
        Self { bytes, layout: Layout::Source(origin), first: 0, levels, checked: None }
    }

    /// `bytes` are the levels of `texture` from `first` on.
    pub fn texels(bytes: Arc<dyn Source>, texture: &Shape, first: u32, levels: Range<u32>) -> Self {
        let shape = texture.starting_at(first);
        let image = Image::from_texels(shape, shape.bytes()).expect("a plan's shape is sound");
        Self {
            bytes,
            layout: Layout::Texels(image),
            first,
            levels: levels.start - first..levels.end - first,
            checked: None,
        }
    }

    pub fn cooked(cooked: &Arc<Cooked>, texture: &Shape, levels: Range<u32>) -> Self {
        let checked = Arc::new(Checked::new(cooked.clone()));
        Self { checked: Some(checked.clone()), ..Self::texels(checked, texture, cooked.first, levels) }
    }

    fn image(&self) -> (&Image, Options) {
        match &self.layout {
            Layout::Source(origin) => (origin.image(), *origin.options()),
            Layout::Texels(image) => (image, Options::as_stored()),
        }
    }

    fn blame(&self, error: Error) -> Fault {
        if self.checked.is_some() { Fault::Damaged } else { Fault::Source(error) }
    }
}

pub struct Reading {
    /// The last is read first.
    stretches: Vec<Stretch>,
    reader: Option<LevelReader>,
    format: Format,
}

impl Reading {
    pub fn new(stretches: Vec<Stretch>, format: Format) -> Self {
        Self { stretches, reader: None, format }
    }

    /// The most that its decoders hold at a time.
    pub fn working_bytes(&self) -> u64 {
        let bytes = |stretch: &Stretch| {
            let (image, options) = stretch.image();
            LevelReader::working_bytes(image, &options, stretch.levels.clone(), self.format)
        };
        self.stretches.iter().map(bytes).max().unwrap_or(0)
    }

    pub fn is_done(&self) -> bool {
        self.stretches.is_empty()
    }

    /// As [`LevelReader::read`]. Cooked levels are known to be sound only once it is done.
    pub fn read(&mut self, buffer: &mut [u8], pieces: &mut Vec<Piece>) -> Result<usize, Fault> {
        let mut used = 0;
        while let Some(stretch) = self.stretches.last() {
            let reader = match &mut self.reader {
                Some(reader) => reader,
                None => {
                    let (image, options) = stretch.image();
                    let reader = LevelReader::new(
                        stretch.bytes.clone(),
                        image,
                        &options,
                        stretch.levels.clone(),
                        self.format,
                    );
                    self.reader.insert(reader.map_err(|error| stretch.blame(error))?)
                }
            };
            let (known, start) = (pieces.len(), used);
            used += reader.read(&mut buffer[start..], pieces).map_err(|error| stretch.blame(error))?;
            for piece in &mut pieces[known..] {
                piece.band.level += stretch.first;
                piece.bytes = start + piece.bytes.start..start + piece.bytes.end;
            }
            if !reader.is_done() {
                break;
            } else if stretch
                .checked
                .as_ref()
                .is_some_and(|checked| !checked.is_sound(stretch.levels.clone()))
            {
                return Err(Fault::Damaged);
            }
            self.reader = None;
            self.stretches.pop();
        }
        Ok(used)
    }
}
