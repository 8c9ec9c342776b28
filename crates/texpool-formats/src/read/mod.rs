//! Delivers an image's levels, a buffer at a time.
//!
//! Levels that are wanted just as they are stored go straight from the file into the buffer. All
//! others pass, strip by strip, through a cascade.

mod cascade;
mod output;
mod resize;
mod rows;
mod verbatim;

use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::encoding::zeroed;
use crate::{Band, Error, Format, Image, Options, Plan, Shape, Source};
use cascade::Cascades;
use verbatim::Verbatim;

/// [`LevelReader::read`] always makes progress in a buffer of this size: it holds one row of the
/// widest texture.
pub const READ_BUFFER_BYTES: usize = 256 << 10;
/// A decoder that needs more is not started unless the system has that much.
const UNCHECKED_BYTES: u64 = 16 << 20;

/// A band that was read, and where its tightly packed rows lie in the buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// Which rows these are.
    pub band: Band,
    /// Their place in the buffer.
    pub bytes: Range<usize>,
}

/// Reads a range of levels from all layers of an image. Bands may come in any order.
///
/// It can be set aside between calls, so one thread can take turns among many textures.
pub struct LevelReader {
    verbatim: Option<Verbatim>,
    cascades: Option<Cascades>,
    /// Levels that a size cap drops, which the parts above still count.
    dropped: u32,
}

/// What a reader is to deliver.
struct Request<'a> {
    image: &'a Image,
    options: &'a Options,
    plan: Plan,
    levels: Range<u32>,
    format: Format,
}

impl<'a> Request<'a> {
    fn new(
        image: &'a Image,
        options: &'a Options,
        levels: Range<u32>,
        format: Format,
    ) -> Result<Self, Error> {
        let plan = image.plan_uncapped(options)?;
        Ok(Self {
            image,
            options,
            plan,
            levels: levels.start + plan.dropped..levels.end + plan.dropped,
            format,
        })
    }

    /// The stored levels that are wanted, or that wanted ones are made from.
    fn stored(&self) -> Range<u32> {
        self.levels.start.min(self.plan.read_levels - 1)..self.levels.end.min(self.plan.read_levels)
    }

    /// The leading stored levels that need no work.
    fn verbatim(&self) -> Range<u32> {
        let is_as_stored =
            !self.options.alters(self.image) && self.image.storage.delivers(self.image.encoding, self.format);
        let stored = self.stored();
        // The level that mips are made from is read only once, unless decoding it would lose its blocks.
        let is_last_cascaded = self.makes_mips() && !self.format.is_compressed();
        let end = if is_as_stored { stored.end - u32::from(is_last_cascaded) } else { 0 };
        self.levels.start..end.max(self.levels.start)
    }

    fn makes_mips(&self) -> bool {
        self.levels.end > self.plan.read_levels
    }

    /// The stored levels that are decoded.
    fn cascaded(&self) -> Range<u32> {
        let end = self.stored().end;
        self.verbatim().end.min(end - u32::from(self.makes_mips()))..end
    }

    fn working_bytes(&self) -> u64 {
        let unpacking = self.image.storage.working_bytes(self.image, self.stored(), self.format);
        unpacking + if self.cascaded().is_empty() { 0 } else { Cascades::working_bytes(self) }
    }
}

impl LevelReader {
    /// Prepares to read `levels` in `format`. An image that can only be decoded whole is decoded now.
    ///
    /// # Panics
    /// If the image's [`Plan`] has no such levels or format.
    pub fn new(
        source: Arc<dyn Source>,
        image: &Image,
        options: &Options,
        levels: Range<u32>,
        format: Format,
    ) -> Result<Self, Error> {
        let request = Request::new(image, options, levels, format)?;
        assert!(!request.levels.is_empty() && request.levels.end <= request.plan.shape.levels);
        assert!(request.plan.formats().any(|known| known == format));
        if request.working_bytes() > UNCHECKED_BYTES {
            // Libraries abort when an allocation fails, which this finds out first.
            crate::source::buffer(request.working_bytes())?;
        }
        contain(|| {
            let verbatim = request.verbatim();
            let unpacked_as = if options.alters(image) { Format::Rgba8 } else { format };
            let levels = image.storage.open(source, image, request.stored(), unpacked_as)?;
            Ok(Self {
                verbatim: (!verbatim.is_empty()).then(|| Verbatim::new(levels.clone(), verbatim.clone())),
                cascades: (!request.cascaded().is_empty())
                    .then(|| Cascades::new(levels, &request))
                    .transpose()?,
                dropped: request.plan.dropped,
            })
        })
    }

    /// About how much memory such a reader holds.
    pub fn working_bytes(image: &Image, options: &Options, levels: Range<u32>, format: Format) -> u64 {
        Request::new(image, options, levels, format).map_or(0, |request| request.working_bytes())
    }

    /// Whether every band has been delivered.
    pub fn is_done(&self) -> bool {
        self.verbatim.as_ref().is_none_or(Verbatim::is_done)
            && self.cascades.as_ref().is_none_or(Cascades::is_done)
    }

    /// Puts the next bands into `buffer`, lists them in `pieces`, and returns how much of the
    /// buffer it used. It stops when the buffer is full, and after a few milliseconds of decoding
    /// even if there is nothing to deliver yet.
    pub fn read(&mut self, buffer: &mut [u8], pieces: &mut Vec<Piece>) -> Result<usize, Error> {
        let mut sink = Sink { buffer, used: 0, pieces, dropped: self.dropped };
        contain(|| {
            self.verbatim.iter_mut().try_for_each(|verbatim| verbatim.read(&mut sink))?;
            self.cascades.iter_mut().try_for_each(|cascades| cascades.read(&mut sink))
        })?;
        Ok(sink.used)
    }

    /// Reads to the end, passing each band to `take`.
    pub fn for_each(mut self, mut take: impl FnMut(Band, &[u8])) -> Result<(), Error> {
        let (mut buffer, mut pieces) = (vec![0; READ_BUFFER_BYTES], Vec::new());
        while !self.is_done() {
            self.read(&mut buffer, &mut pieces)?;
            pieces.drain(..).for_each(|piece| take(piece.band, &buffer[piece.bytes]));
        }
        Ok(())
    }
}

/// A panic in a library's decoder, or in a host's source, takes down one texture.
fn contain<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(io::Error::other("reading it panicked").into()))
}

/// Reads one level of every layer, in the image's preferred format, and returns that with its shape.
///
/// # Panics
/// If the image's [`Plan`] has no such level.
pub fn read_level(
    source: Arc<dyn Source>,
    image: &Image,
    options: &Options,
    level: u32,
) -> Result<(Shape, Vec<Vec<u8>>), Error> {
    let shape = image.plan(options)?.shape;
    let mut layers = vec![Vec::new(); shape.layers as usize];
    let mut lack = None;
    LevelReader::new(source, image, options, level..level + 1, shape.format)?.for_each(|band, bytes| {
        let layer = &mut layers[band.layer as usize];
        if layer.is_empty() && lack.is_none() {
            *layer = zeroed(shape.level_bytes(level)).map_err(|error| lack = Some(error)).unwrap_or_default();
        }
        if let Some(rows) =
            layer.get_mut(band.first_row as usize * shape.row_bytes(level)..).filter(|_| lack.is_none())
        {
            rows[..bytes.len()].copy_from_slice(bytes);
        }
    })?;
    lack.map_or(Ok((shape, layers)), |error| Err(error.into()))
}

/// Checks that level 0 is not cut short, where headers cannot tell. It decodes only a file that
/// does not end as it should.
pub fn verify(source: Arc<dyn Source>, image: &Image) -> Result<(), Error> {
    if image.storage.is_plainly_whole(&*source) {
        return Ok(());
    }
    let options = Options::default();
    LevelReader::new(source, image, &options, 0..1, image.plan(&options)?.shape.format)?.for_each(|_, _| {})
}

/// The caller's buffer, filled from the front.
struct Sink<'a> {
    buffer: &'a mut [u8],
    used: usize,
    pieces: &'a mut Vec<Piece>,
    dropped: u32,
}

impl Sink<'_> {
    fn room(&self) -> usize {
        self.buffer.len() - self.used
    }

    /// Sets `length` bytes aside for `band`.
    fn push(&mut self, band: Band, length: usize) -> &mut [u8] {
        let bytes = self.used..self.used + length;
        self.used = bytes.end;
        self.pieces
            .push(Piece { band: Band { level: band.level - self.dropped, ..band }, bytes: bytes.clone() });
        &mut self.buffer[bytes]
    }
}
