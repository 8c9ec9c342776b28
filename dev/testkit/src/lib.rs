//! Test support: fixture writers, the corpus of public files, and the conformance suite that every
//! back end runs.

#[cfg(feature = "conformance")]
pub mod conformance;
pub mod corpus;
mod fixture;
mod folder;
mod picture;

pub use fixture::{Fixture, png, txd};
pub use folder::Folder;
pub use picture::Picture;
