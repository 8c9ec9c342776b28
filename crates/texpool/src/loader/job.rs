//! The reading for one build, which can be set aside whenever a buffer is full.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use texpool_formats::{AverageColour, LevelReader, Piece};

use crate::catalog::Origin;
use crate::file::OpenFile;
use crate::{Format, Shape};

/// Names one build, so that what arrives for an abandoned one is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    pub serial: u64,
    pub id: u32,
}

pub struct Job {
    pub(super) ticket: Ticket,
    pub(super) due: i64,
    pub(super) origin: Origin,
    /// The memory that its decoder holds from start to end.
    pub(super) decoding_bytes: u64,
    pub(super) is_admitted: bool,
    levels: Range<u32>,
    /// At full detail, in the format that is read.
    shape: Shape,
    is_cancelled: Arc<AtomicBool>,
    progress: Option<Box<Progress>>,
}

struct Progress {
    file: Arc<OpenFile>,
    reader: LevelReader,
    average: AverageColour,
}

/// Keeps the file that a worker read last open, as the textures of a dictionary tend to come together.
pub type LastFile = Option<Arc<OpenFile>>;

impl Job {
    pub fn new(
        ticket: Ticket,
        due: i64,
        origin: Origin,
        levels: Range<u32>,
        format: Format,
        is_cancelled: Arc<AtomicBool>,
    ) -> Self {
        let decoding_bytes =
            LevelReader::working_bytes(origin.image(), &origin.contents.options, levels.clone(), format);
        let shape = Shape { format, ..origin.plan().shape };
        Self {
            ticket,
            due,
            origin,
            decoding_bytes,
            is_admitted: false,
            levels,
            shape,
            is_cancelled,
            progress: None,
        }
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    /// Reads on into `buffer`, and returns how much of it is used.
    pub(super) fn advance(
        &mut self,
        buffer: &mut [u8],
        pieces: &mut Vec<Piece>,
        last_file: &mut LastFile,
        bytes_read: &Arc<AtomicU64>,
    ) -> Result<usize, texpool_formats::Error> {
        let (contents, image) = (&self.origin.contents, self.origin.image());
        let _span = tracing::debug_span!("texpool::read", path = ?contents.path).entered();
        let file = match &self.progress {
            Some(progress) => progress.file.clone(),
            None => last_file.insert(contents.backing.open(&contents.path, bytes_read)?).clone(),
        };
        let mut read = || {
            let progress = match &mut self.progress {
                Some(progress) => progress,
                None => {
                    let reader = LevelReader::new(
                        file.clone(),
                        image,
                        &contents.options,
                        self.levels.clone(),
                        self.shape.format,
                    )?;
                    self.progress.insert(Box::new(Progress {
                        file: file.clone(),
                        reader,
                        average: AverageColour::default(),
                    }))
                }
            };
            let used = progress.reader.read(buffer, pieces)?;
            pieces.iter().for_each(|piece| {
                progress.average.add(&self.shape, piece.band, &buffer[piece.bytes.clone()])
            });
            Ok(used)
        };
        let used = read();
        // After the read, so that an edit during it is caught, and first, as an edit explains any other error.
        file.verify()?;
        used
    }

    /// Once all is read: the texture's average colour, if its smallest level was part of it.
    pub(super) fn result(&self) -> Option<Option<[u8; 4]>> {
        let progress = self.progress.as_ref().filter(|progress| progress.reader.is_done())?;
        Some(progress.average.get(self.shape.colour_space))
    }

    /// Frees its decoder now, rather than when it is dropped under the queue's lock.
    pub(super) fn close(&mut self) {
        self.progress = None;
    }
}
