//! A file that is still to be written, as ranges of the original with new bytes between them.

use std::io::{self, BufRead, Seek, SeekFrom, Write};
use std::ops::Range;

use crate::Source;
use crate::source::Stream;

const COPY_BYTES: u64 = 128 << 10;

#[derive(Default)]
pub struct Parts {
    list: Vec<Part>,
    size: u64,
}

enum Part {
    Kept(Range<u64>),
    Made(Vec<u8>),
}

impl Parts {
    pub fn kept(range: Range<u64>) -> Self {
        let mut parts = Self::default();
        parts.keep(range);
        parts
    }

    pub fn made(bytes: impl Into<Vec<u8>>) -> Self {
        let mut parts = Self::default();
        parts.add(bytes);
        parts
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn keep(&mut self, range: Range<u64>) {
        self.size += range.end - range.start;
        self.list.push(Part::Kept(range));
    }

    pub fn add(&mut self, bytes: impl Into<Vec<u8>>) {
        let bytes = bytes.into();
        self.size += bytes.len() as u64;
        self.list.push(Part::Made(bytes));
    }

    pub fn append(&mut self, other: Self) {
        self.size += other.size;
        self.list.extend(other.list);
    }

    pub fn pad_to_multiple_of(&mut self, bytes: u64) {
        self.add(vec![0; (self.size.next_multiple_of(bytes) - self.size) as usize]);
    }
}

/// Writes parts. It reads ahead, so that a run of small levels costs one read.
pub struct Copier<'a, W> {
    original: Stream<'a>,
    pub out: &'a mut W,
}

impl<'a, W: Write> Copier<'a, W> {
    pub fn new(original: &'a dyn Source, out: &'a mut W) -> Self {
        Self { original: Stream::buffered(original, 0, COPY_BYTES), out }
    }

    pub fn write(&mut self, parts: &Parts) -> io::Result<()> {
        parts.list.iter().try_for_each(|part| match part {
            Part::Kept(range) => self.copy(range),
            Part::Made(bytes) => self.out.write_all(bytes),
        })
    }

    /// Not `io::copy`, which would pass each byte through a small buffer of its own.
    fn copy(&mut self, range: &Range<u64>) -> io::Result<()> {
        self.original.seek(SeekFrom::Start(range.start))?;
        let mut left = range.end - range.start;
        while left > 0 {
            let bytes = self.original.fill_buf()?;
            let count = left.min(bytes.len() as u64) as usize;
            if count == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            self.out.write_all(&bytes[..count])?;
            self.original.consume(count);
            left -= count as u64;
        }
        Ok(())
    }
}
