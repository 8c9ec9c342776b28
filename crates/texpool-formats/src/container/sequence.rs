//! Lets a decoder that gives rows in order stand in for a file of plain rows.

use std::io;
use std::sync::Mutex;

use crate::{Error, Source};

/// Fills a buffer with the next whole rows.
pub struct Sequence<F>(Mutex<(u64, F)>);

impl<F: FnMut(&mut [u8]) -> Result<(), Error> + Send> Sequence<F> {
    pub fn new(next_rows: F) -> Self {
        Self(Mutex::new((0, next_rows)))
    }
}

impl<F: FnMut(&mut [u8]) -> Result<(), Error> + Send> Source for Sequence<F> {
    fn size(&self) -> u64 {
        u64::MAX
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let (position, next_rows) =
            &mut *self.0.lock().map_err(|_| io::Error::other("reading it panicked"))?;
        assert_eq!(offset, *position, "rows are read in order");
        *position += buffer.len() as u64;
        next_rows(buffer).map_err(io::Error::other)
    }
}
