//! Texture containers and pixel formats for [texpool](https://docs.rs/texpool).
//!
//! [`scan`] reads a file's headers and lists its [`Image`]s. A [`LevelReader`] then delivers any
//! range of an image's mip levels, a buffer at a time, converting texels and making missing mips
//! on the way. Both are safe on untrusted input.
#![forbid(unsafe_code)]

mod average;
mod container;
mod convert;
mod error;
mod image;
mod mips;
mod read;
mod shape;
mod source;
pub mod srgb;

pub use average::AverageColour;
pub use container::{Refusal, scan};
pub use convert::decode_block;
pub use error::Error;
pub use image::Image;
pub use mips::halve;
pub use read::{LevelReader, Piece, READ_BUFFER_BYTES};
pub use shape::{Band, ColourSpace, Format, Kind, MAX_LAYERS, MAX_SIDE, Shape};
pub use source::ReadAt;
