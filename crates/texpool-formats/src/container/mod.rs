//! Header parsers, one for each container.

mod dds;
pub(crate) mod png;
mod txd;

use crate::{Error, Image, ReadAt};

/// A texture in a dictionary that cannot be read, although the others may be.
#[derive(Debug)]
pub struct Refusal {
    /// The texture's name, or empty if not even that could be read.
    pub name: String,
    /// The cause.
    pub error: Error,
}

/// Enough for the whole header of a DDS or PNG file, and for a dictionary's first texture.
const HEAD_BYTES: usize = 160;

/// Lists the textures in a file, in order, reading only headers. The container is known by its
/// first bytes.
pub fn scan(source: &dyn ReadAt) -> Result<Vec<Result<Image, Refusal>>, Error> {
    let size = source.size();
    let mut head = [0; HEAD_BYTES];
    let head = &mut head[..size.min(HEAD_BYTES as u64) as usize];
    source.read_exact_at(0, head)?;
    let unsupported = |container: &str| Err(Error::Unsupported(format!("the {container} format")));
    match &*head {
        [] => Err(Error::Empty),
        [b'D', b'D', b'S', b' ', ..] => Ok(vec![Ok(dds::scan(head, size)?)]),
        [0x89, b'P', b'N', b'G', ..] => Ok(vec![Ok(png::scan(head, size)?)]),
        [0x16, 0, 0, 0, ..] => txd::scan(head, source),
        [0xFF, 0xD8, 0xFF, ..] => unsupported("JPEG"),
        [0xAB, b'K', b'T', b'X', ..] => unsupported("KTX"),
        [b'V', b'E', b'R', b'2', ..] => unsupported("IMG archive"),
        [b'B', b'M', ..] => unsupported("BMP"),
        _ => Err(Error::Unrecognised),
    }
}
