use std::time::Instant;

use crate::{Band, Error, Format, Shape};

/// Counts submissions: the first is 1, and they finish in order.
pub type Fence = u64;

/// The device calls that a [`Pool`](crate::Pool) needs. A back end holds no policy.
///
/// Apart from [`view`](Self::view), the pool calls these only between frames, on the thread that
/// has it mutably.
pub trait Backend {
    /// A cheap reference to a device texture. It is not used after [`destroy`](Self::destroy).
    type Texture: Clone;
    /// What a host binds or samples.
    type View<'a>
    where
        Self: 'a;

    /// The most bytes that the device can hold, where that is fixed. The budget is cut to it.
    fn capacity(&self) -> u64 {
        u64::MAX
    }

    /// The bytes that a texture would take, padding included, or `None` if the device cannot make it.
    fn padded_bytes(&self, shape: &Shape) -> Option<u64>;

    /// Whether [`copy`](Self::copy) works for a format. Otherwise levels are read again.
    fn can_copy(&self, format: Format) -> bool;

    /// Offers memory for staging, once for each life of the device, and returns how much of it the back end may use.
    fn offer_staging(&mut self, _bytes: u64) -> Result<u64, Error> {
        Ok(0)
    }

    /// The staging memory that is held now.
    fn staging_bytes(&self) -> u64 {
        0
    }

    /// Gives staging memory back while the pool is idle.
    fn release_staging(&mut self) {}

    /// All the memory that the device has reserved, where it can tell. This may be slow.
    fn reserved_bytes(&self) -> Option<u64>;

    /// Makes a 1x1 RGBA texture with `colour` in every layer, outside the budget.
    fn placeholder(&mut self, shape: &Shape, colour: [u8; 4]) -> Result<Self::Texture, Error>;

    /// Makes a texture whose texels are undefined.
    ///
    /// Returns `None` if making room for it was not finished by `deadline`. Each call gets further. After
    /// [`Error::OutOfMemory`] the pool tries again or asks for less; any other error fails the texture.
    fn create(&mut self, shape: &Shape, deadline: Option<Instant>) -> Result<Option<Self::Texture>, Error>;

    /// Frees what the device can spare, before a refused allocation is tried again.
    fn make_room(&mut self) {}

    /// Uploads the leading rows of `band` from tightly packed `bytes`, and returns how many it took.
    /// Zero means that staging is full until a submission finishes.
    fn write(
        &mut self,
        texture: &Self::Texture,
        shape: &Shape,
        band: Band,
        bytes: &[u8],
    ) -> Result<u32, Error>;

    /// Every row of a texture has been written, so any that were held back must go up.
    fn finish(&mut self, _texture: &Self::Texture) -> Result<(), Error> {
        Ok(())
    }

    /// Fills `band` of `to`, whose shape is `shape`, from the same rows of `from_level` in `from`.
    fn copy(&mut self, from: &Self::Texture, from_level: u32, to: &Self::Texture, shape: &Shape, band: Band);

    /// Sends the writes and copies so far, ahead of whatever the host draws next. The fence covers
    /// them and every frame that the host has submitted.
    fn submit(&mut self) -> Result<Fence, Error>;

    /// The latest fence that has finished. With `block`, first waits for one more if any is unfinished.
    fn finished(&mut self, block: bool) -> Result<Fence, Error>;

    /// Frees a texture that no unfinished work uses.
    fn destroy(&mut self, texture: Self::Texture);

    /// The device is lost: drops staging and unsent work, and counts every fence as finished.
    ///
    /// The pool then destroys each texture, but for three placeholders that it goes on viewing. If the
    /// device is reset, it calls [`offer_staging`](Self::offer_staging) again.
    fn abandon(&mut self) {}

    /// What views show while the device is lost, if even those three placeholders must go. It is never destroyed.
    fn nothing(&self) -> Option<Self::Texture> {
        None
    }

    /// The pointer or name that a host knows a texture by, for [`Config::by_pointer`](crate::Config::by_pointer).
    fn address(&self, _texture: &Self::Texture) -> usize {
        0
    }

    /// What a host binds for a texture. It runs inside `select`, so it must be trivial.
    fn view<'a>(&'a self, texture: &'a Self::Texture) -> Self::View<'a>;
}

/// What a texture takes on a GPU, for back ends that cannot ask. GPUs tile a level by 64 bytes and 8 rows or
/// more, and place a texture on pages of 4 KiB, or of 64 KiB if it is large.
pub fn estimate_gpu_bytes(shape: &Shape) -> u64 {
    match shape.padded_to(64, 8) {
        bytes @ ..=0x1_0000 => bytes.next_multiple_of(4 << 10),
        bytes => bytes.next_multiple_of(64 << 10),
    }
}
