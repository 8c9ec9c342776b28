use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::Deref;

use memmap2::MmapMut;

/// Bytes that can be read at any offset, such as a file or an entry in a host's archive.
///
/// They are read again whenever levels are needed, from any thread, and must not change.
pub trait Source: Send + Sync {
    /// The number of bytes.
    fn size(&self) -> u64;

    /// Fills `buffer` from `offset`, or fails with [`io::ErrorKind::UnexpectedEof`].
    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// A name for these very bytes that holds from run to run, such as a path with a version. Other
    /// bytes must never have it. Only with one does what is made from them go into a pool's cache.
    fn identity(&self) -> Option<&[u8]> {
        None
    }

    /// Whether the bytes take up the process's memory. A pool moves those to its spill file.
    fn is_in_memory(&self) -> bool {
        false
    }
}

impl<T: AsRef<[u8]> + Send + Sync> Source for T {
    fn size(&self) -> u64 {
        self.as_ref().len() as u64
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut cursor = io::Cursor::new(self.as_ref());
        cursor.set_position(offset);
        cursor.read_exact(buffer)
    }

    fn is_in_memory(&self) -> bool {
        true
    }
}

/// Zeroed memory straight from the system: a size that it cannot give is an error, not an abort,
/// and dropping it really gives it back.
pub(crate) fn buffer(bytes: u64) -> io::Result<MmapMut> {
    let too_large =
        || io::Error::new(io::ErrorKind::OutOfMemory, format!("there is no memory for its {bytes} bytes"));
    MmapMut::map_anon(bytes.try_into().map_err(|_| too_large())?).map_err(|_| too_large())
}

/// Reads `N` bytes.
pub(crate) fn bytes_at<const N: usize>(source: &dyn Source, offset: u64) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact_at(offset, &mut bytes)?;
    Ok(bytes)
}

/// Reads a range whose size comes from the file.
pub(crate) fn read_range(source: &dyn Source, offset: u64, length: u64) -> io::Result<MmapMut> {
    if offset.saturating_add(length) > source.size() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut bytes = buffer(length)?;
    source.read_exact_at(offset, &mut bytes)?;
    Ok(bytes)
}

pub(crate) fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| bytes[at + index]))
}

pub(crate) fn half_word(bytes: &[u8], at: usize) -> u32 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]]).into()
}

/// A name in a fixed field: up to its first NUL, with each byte read as Latin-1.
pub(crate) fn name(field: &[u8]) -> String {
    let length = field.iter().position(|&byte| byte == 0).unwrap_or(field.len());
    field[..length].iter().map(|&byte| char::from(byte)).collect()
}

/// Presents a source to decoders that read in sequence.
///
/// `BufReader` would throw its buffer away at each seek, and the JPEG decoder seeks all the time.
pub(crate) struct Stream<'a> {
    source: Held<'a>,
    position: u64,
    buffer: Vec<u8>,
    buffer_start: u64,
    capacity: u64,
}

/// One type for both, so that each decoder is compiled once.
type Held<'a> = Box<dyn Deref<Target = dyn Source + 'a> + Send + Sync + 'a>;

impl<'a> Stream<'a> {
    pub fn buffered(
        source: impl Deref<Target = dyn Source + 'a> + Send + Sync + 'a,
        position: u64,
        capacity: u64,
    ) -> Self {
        Self { source: Box::new(source), position, buffer: Vec::new(), buffer_start: 0, capacity }
    }
}

impl BufRead for Stream<'_> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position.wrapping_sub(self.buffer_start) >= self.buffer.len() as u64 {
            let mut buffer = std::mem::take(&mut self.buffer);
            buffer.resize(self.source.size().saturating_sub(self.position).min(self.capacity) as usize, 0);
            if !buffer.is_empty() {
                self.source.read_exact_at(self.position, &mut buffer)?;
            }
            (self.buffer, self.buffer_start) = (buffer, self.position);
        }
        Ok(&self.buffer[(self.position - self.buffer_start) as usize..])
    }

    #[inline]
    fn consume(&mut self, bytes: usize) {
        self.position += bytes as u64;
    }
}

impl Read for Stream<'_> {
    #[inline]
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

impl Seek for Stream<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.source.size().checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
