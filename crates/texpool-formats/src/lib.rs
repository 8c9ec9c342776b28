//! Texture containers and pixel formats for [texpool](https://docs.rs/texpool).
//!
//! [`scan`] reads a file's headers and lists its [`Image`]s. A [`LevelReader`] then delivers any
//! range of an image's mip levels, a buffer at a time, converting texels and making missing mips
//! on the way. Both are safe on untrusted input.
//!
//! Each kind of file has a feature, and all are on by default: `dds`, `ktx2`, `basis` (in KTX2), `png`, `jpeg`,
//! `bitmap` (BMP and TGA) and `txd` (and IMG). A file whose feature is off gets [`Error::LeftOut`].
#![forbid(unsafe_code)]
#![cfg_attr(
    not(feature = "default"),
    allow(
        unused,
        irrefutable_let_patterns,
        reason = "the containers share helpers, and any may be left out"
    )
)]

mod average;
mod compress;
mod container;
mod encoding;
mod error;
mod format;
mod image;
mod layout;
mod mips;
mod options;
#[cfg(feature = "packs")]
pub mod packs;
mod read;
mod shape;
mod source;
pub mod srgb;

pub use self::image::{Addressing, Image, Sampling};
pub use average::AverageColour;
pub use compress::compress;
pub use container::{Refusal, Textures, archive_of, directory_of, scan, scan_file, scan_split_archive};
pub use encoding::{MAX_BLOCK_TEXELS, decode_block, to_rgba8};
pub use error::Error;
pub use format::Format;
pub use mips::halve;
pub use options::{Mips, Options, Plan};
pub use read::{LevelReader, Piece, READ_BUFFER_BYTES, read_level, verify};
pub use shape::{Band, ColourSpace, Kind, MAX_BYTES, MAX_LAYERS, MAX_SIDE, Shape};
pub use source::Source;
