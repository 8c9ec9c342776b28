//! Wraps a back end, to count what the pool does without asking the pool, and to make it fail.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use texpool::{Backend, Band, Error, Fence, Format, Handle, Shape};

/// Ways in which a back end is made to behave like a less capable one.
#[derive(Clone, Copy)]
pub struct Quirks {
    /// Frames that pass before a submission counts as finished.
    pub frames_in_flight: usize,
    /// Levels are never copied on the device.
    pub lacks_copies: bool,
    /// BC formats are refused.
    pub lacks_blocks: bool,
}

impl Quirks {
    /// The back end as it is.
    pub const NONE: Self = Self { frames_in_flight: 0, lacks_copies: false, lacks_blocks: false };
}

#[derive(Default)]
pub struct Counts {
    /// Placeholders included.
    pub textures: AtomicU64,
    pub bytes: AtomicU64,
    /// The most that `bytes` has been since this was last taken.
    pub peak_bytes: AtomicU64,
    pub written: AtomicU64,
    pub created: AtomicU64,
    pub rooms_made: AtomicU64,
    /// Since the last frame.
    pub polls: AtomicU64,
    pub faults: Faults,
    /// The addresses that a host with raw pointers holds.
    pub held: Mutex<HashMap<Handle, usize>>,
}

#[derive(Default)]
pub struct Faults {
    /// The bytes that the device really has for textures, unless 0.
    pub memory: AtomicU64,
    /// So many of the next allocations are refused.
    pub refusals: AtomicU64,
    /// The device is lost in this call from now, unless 0.
    pub lost_in: AtomicU64,
    pub is_lost: AtomicBool,
}

impl Faults {
    fn check_alive(&self) -> Result<(), Error> {
        self.is_lost.fetch_or(count_down(&self.lost_in) == Some(1), Relaxed);
        if self.is_lost.load(Relaxed) { Err(Error::DeviceLost) } else { Ok(()) }
    }
}

/// Returns what it was, unless that is 0.
fn count_down(count: &AtomicU64) -> Option<u64> {
    count.try_update(Relaxed, Relaxed, |count| count.checked_sub(1)).ok()
}

pub struct Life {
    pub serial: u64,
    bytes: u64,
    /// The fence that covers its last use, or `DEAD`.
    used_until: AtomicU64,
}

const DEAD: Fence = Fence::MAX;

pub struct Watched<B> {
    inner: B,
    quirks: Quirks,
    counts: Arc<Counts>,
    submitted: Fence,
    finished: Fence,
    /// What had finished at each of the last few polls.
    delayed: VecDeque<Fence>,
    is_abandoned: bool,
}

impl<B: Backend> Watched<B> {
    pub fn new(inner: B, quirks: Quirks, counts: Arc<Counts>) -> Self {
        Self {
            inner,
            quirks,
            counts,
            submitted: 0,
            finished: 0,
            delayed: VecDeque::new(),
            is_abandoned: false,
        }
    }

    fn watch(&self, texture: B::Texture, bytes: u64) -> (B::Texture, Arc<Life>) {
        self.counts.textures.fetch_add(1, Relaxed);
        self.counts.peak_bytes.fetch_max(self.counts.bytes.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        (
            texture,
            Arc::new(Life {
                serial: self.counts.created.fetch_add(1, Relaxed),
                bytes,
                used_until: AtomicU64::new(0),
            }),
        )
    }

    fn check_usable(&self) -> Result<(), Error> {
        assert!(!self.is_abandoned, "a lost device was called");
        self.counts.faults.check_alive()
    }

    fn touch<'a>(&self, (texture, life): &'a (B::Texture, Arc<Life>)) -> &'a B::Texture {
        assert_ne!(life.used_until.swap(self.submitted + 1, Relaxed), DEAD, "a destroyed texture was used");
        texture
    }
}

impl<B: Backend> Backend for Watched<B> {
    type Texture = (B::Texture, Arc<Life>);
    /// With a number that is different for each device texture.
    type View<'a>
        = (B::View<'a>, u64)
    where
        B: 'a;

    fn capacity(&self) -> u64 {
        self.inner.capacity()
    }

    fn padded_bytes(&self, shape: &Shape) -> Option<u64> {
        self.inner.padded_bytes(shape).filter(|_| !(self.quirks.lacks_blocks && shape.format.is_compressed()))
    }

    fn can_copy(&self, format: Format) -> bool {
        !self.quirks.lacks_copies && self.inner.can_copy(format)
    }

    fn offer_staging(&mut self, bytes: u64) -> Result<u64, Error> {
        self.counts.faults.check_alive()?;
        self.is_abandoned = false;
        self.inner.offer_staging(bytes)
    }

    fn staging_bytes(&self) -> u64 {
        self.inner.staging_bytes()
    }

    fn release_staging(&mut self) {
        self.inner.release_staging();
    }

    fn reserved_bytes(&self) -> Option<u64> {
        self.inner.reserved_bytes()
    }

    fn placeholder(&mut self, shape: &Shape, colour: [u8; 4]) -> Result<Self::Texture, Error> {
        self.check_usable()?;
        self.inner.placeholder(shape, colour).map(|texture| self.watch(texture, 0))
    }

    fn create(&mut self, shape: &Shape, deadline: Option<Instant>) -> Result<Option<Self::Texture>, Error> {
        let bytes = self.padded_bytes(shape).expect("only shapes that the device takes are created");
        assert!(bytes >= shape.bytes());
        self.check_usable()?;
        let Counts { faults, bytes: held, .. } = &*self.counts;
        if count_down(&faults.refusals).is_some()
            || (1..held.load(Relaxed) + bytes).contains(&faults.memory.load(Relaxed))
        {
            return Err(Error::OutOfMemory);
        }
        Ok(self.inner.create(shape, deadline)?.map(|texture| self.watch(texture, bytes)))
    }

    fn make_room(&mut self) {
        self.counts.rooms_made.fetch_add(1, Relaxed);
        self.inner.make_room();
    }

    fn write(
        &mut self,
        texture: &Self::Texture,
        shape: &Shape,
        band: Band,
        bytes: &[u8],
    ) -> Result<u32, Error> {
        self.check_usable()?;
        let rows = self.inner.write(self.touch(texture), shape, band, bytes)?;
        self.counts.written.fetch_add(u64::from(rows) * shape.row_bytes(band.level) as u64, Relaxed);
        Ok(rows)
    }

    fn finish(&mut self, (texture, _): &Self::Texture) -> Result<(), Error> {
        self.inner.finish(texture)
    }

    fn copy(&mut self, from: &Self::Texture, from_level: u32, to: &Self::Texture, shape: &Shape, band: Band) {
        assert!(self.can_copy(shape.format));
        self.inner.copy(self.touch(from), from_level, self.touch(to), shape, band);
    }

    fn submit(&mut self) -> Result<Fence, Error> {
        self.check_usable()?;
        self.submitted = self.inner.submit()?;
        Ok(self.submitted)
    }

    fn finished(&mut self, block: bool) -> Result<Fence, Error> {
        self.check_usable()?;
        assert!(self.counts.polls.fetch_add(1, Relaxed) != 1_000_000, "a wait never ends");
        self.delayed.push_back(self.inner.finished(block)?);
        let hidden = if block { 0 } else { self.quirks.frames_in_flight };
        let due = self.delayed.len().saturating_sub(hidden);
        self.finished = self.delayed.drain(..due).next_back().unwrap_or(self.finished);
        Ok(self.finished)
    }

    fn destroy(&mut self, (texture, life): Self::Texture) {
        let used_until = life.used_until.swap(DEAD, Relaxed);
        assert!(
            used_until <= self.finished
                || used_until != DEAD && self.is_abandoned
                || std::thread::panicking(),
            "a texture was destroyed twice, or while in flight"
        );
        assert!(
            !self.counts.held.lock().unwrap().values().any(|&held| held as u64 == life.serial + 1)
                || std::thread::panicking(),
            "the host was not told in time"
        );
        self.counts.textures.fetch_sub(1, Relaxed);
        self.counts.bytes.fetch_sub(life.bytes, Relaxed);
        self.inner.destroy(texture);
    }

    fn abandon(&mut self) {
        (self.is_abandoned, self.finished) = (true, self.submitted);
        self.delayed.clear();
        self.inner.abandon();
    }

    fn nothing(&self) -> Option<Self::Texture> {
        let life = Life { serial: u64::MAX, bytes: 0, used_until: AtomicU64::new(0) };
        Some((self.inner.nothing()?, Arc::new(life)))
    }

    /// One more than the number of its view.
    fn address(&self, (_, life): &Self::Texture) -> usize {
        assert_ne!(life.used_until.load(Relaxed), DEAD, "a destroyed texture was named");
        life.serial.wrapping_add(1) as usize
    }

    fn view<'a>(&'a self, texture: &'a Self::Texture) -> Self::View<'a> {
        (self.inner.view(self.touch(texture)), texture.1.serial)
    }
}
