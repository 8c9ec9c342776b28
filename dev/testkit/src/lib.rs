//! Test support: fixture writers, the corpus of public files, and the conformance suite that every
//! back end runs.

#[cfg(feature = "conformance")]
pub mod conformance;
mod containers;
pub mod corpus;
mod fixture;
mod folder;
mod picture;
pub mod process;
pub mod scene;
mod unsteady;

pub use containers::{img, ktx2, png, txd, txd_of};
pub use fixture::Fixture;
pub use folder::Folder;
pub use picture::Picture;
pub use unsteady::Unsteady;
