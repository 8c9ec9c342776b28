//! Names for what is in the cache.

use std::fmt;
use std::hash::{Hash, Hasher};

/// Raise it whenever the same file and options would give other cooked bytes, or the same bytes would be
/// stored in another way.
const COOKER_VERSION: u32 = 2;

/// A hash of all that something was made from, which files from strangers cannot make collide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub [u8; 16]);

impl Key {
    pub fn of(material: impl Hash) -> Self {
        let mut bytes = Material(Vec::with_capacity(256));
        (COOKER_VERSION, env!("CARGO_PKG_VERSION"), material).hash(&mut bytes);
        Self(*blake3::hash(&bytes.0).as_bytes().first_chunk().expect("a hash is longer"))
    }

    pub fn short(self) -> u64 {
        u128::from_le_bytes(self.0) as u64
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:032x}", u128::from_le_bytes(self.0))
    }
}

struct Material(Vec<u8>);

impl Hasher for Material {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    // So that a 64-bit command can cook for a 32-bit engine.
    fn write_usize(&mut self, value: usize) {
        self.write_u32(value as u32);
    }

    fn finish(&self) -> u64 {
        unreachable!("the bytes are hashed by `Key::of`")
    }
}
