use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use texpool::Source;

/// A host's source that can be made to fail, panic or be slow. Clones share their switches.
#[derive(Clone)]
pub struct Unsteady {
    bytes: Arc<[u8]>,
    /// Reads fail.
    pub fails: Arc<AtomicBool>,
    /// Reads panic.
    pub panics: Arc<AtomicBool>,
    /// Each read takes so many microseconds.
    pub delay: Arc<AtomicU64>,
}

impl Unsteady {
    /// One that is sound for now.
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into(), fails: Arc::default(), panics: Arc::default(), delay: Arc::default() }
    }
}

impl Source for Unsteady {
    fn size(&self) -> u64 {
        self.bytes.size()
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        std::thread::sleep(Duration::from_micros(self.delay.load(Relaxed)));
        assert!(!self.panics.load(Relaxed), "the source was told to panic");
        if self.fails.load(Relaxed) {
            return Err(io::Error::other("the disk is unplugged"));
        }
        self.bytes.read_exact_at(offset, buffer)
    }
}
