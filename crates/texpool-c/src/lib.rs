//! texpool for C, and so for any language. The header is generated from these doc comments.
//!
//! Every unsafe function here has one contract, the header's: a pointer is null or what its declaration says.
#![expect(unsafe_code, unsafe_op_in_unsafe_fn, reason = "all of it is a foreign interface")]

mod arguments;

// The header has the others in this order.
mod status;

mod pool;

mod loading;

mod frames;

mod layers;

mod rules;

mod reports;
mod shapes;

mod diagnosing;

mod callbacks;
#[cfg(windows)]
mod d3d9;
mod device;
mod log;
