//! What the writer and the reader of a trace agree on. `docs/diagnosing.md` specifies it.

use twox_hash::XxHash3_64;

pub const MAGIC: &[u8; 12] = b"texpooltrace";
pub const VERSION: u32 = 1;
/// A selection has its octave in this many low bits.
pub const OCTAVE_BITS: u32 = 4;

pub fn checksum(payload: &[u8]) -> [u8; 4] {
    (XxHash3_64::oneshot(payload) as u32).to_le_bytes()
}

/// The kinds of record. A number never changes its meaning.
pub mod tag {
    pub const END: u64 = 0;
    pub const FRAME: u64 = 1;
    pub const SELECT: u64 = 2;
    pub const SHAPE: u64 = 3;
    pub const LOAD: u64 = 4;
    pub const RELEASE: u64 = 5;
    pub const DUPLICATE: u64 = 6;
    pub const SETTINGS: u64 = 7;
    pub const LATENCY: u64 = 8;
    pub const PEAK: u64 = 9;
    pub const WISH: u64 = 10;
    pub const PREFETCH: u64 = 11;
    pub const HINT: u64 = 12;
    pub const INHERIT: u64 = 13;
    pub const NEGLECT: u64 = 14;
    pub const HIDE: u64 = 15;
    pub const FAIL: u64 = 16;
    pub const RETRY: u64 = 17;
    pub const AWAIT: u64 = 18;
    pub const STOP_AWAITING: u64 = 19;
    pub const WAIT: u64 = 20;
    pub const CAP: u64 = 21;
    pub const CHARGE: u64 = 22;
    pub const ANIMATIONS: u64 = 23;
    pub const LOSE_DEVICE: u64 = 24;
    pub const RESHAPE: u64 = 25;
    pub const REGAIN_DEVICE: u64 = 26;
    pub const THROTTLE: u64 = 27;
}
