//! How figures and names are written.

use texpool::{Printable, Shape};

pub fn bytes(bytes: u64) -> String {
    bytesize::ByteSize(bytes).to_string()
}

pub fn size(shape: Shape) -> String {
    format!("{}×{}", shape.width, shape.height)
}

/// Text from a file, on one line whatever it holds.
pub fn name(text: &str) -> String {
    Printable(text).to_string()
}

pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
