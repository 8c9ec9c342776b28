//! The Direct3D 9 back end of texpool, which never uses the managed pool. It is empty off Windows.
//!
//! A view is what `SetTexture` takes, and `None` while the device is lost. Call `Pool::device_lost`
//! before `Reset`, and `Pool::device_reset` once that has succeeded.
#![cfg(windows)]
#![expect(unsafe_code, reason = "every Direct3D call is foreign")]

mod adopt;
mod caps;
mod errors;
mod fences;
mod offscreen;
mod scratch;
mod texture;
mod upload;

use std::time::Instant;

use texpool::{Backend, Band, Error, Fence, Format, Shape};
pub use windows::Win32::Graphics::Direct3D9 as sys;
use windows::Win32::Graphics::Direct3D9::{D3DPOOL_DEFAULT, IDirect3DBaseTexture9, IDirect3DDevice9};
use windows::core::{Interface, InterfaceRef};

pub use adopt::{Adoptee, adopt};
use caps::Caps;
use errors::Explain;
pub use offscreen::Offscreen;
pub use texture::{Texture, array_layer};
use upload::Uploads;

/// What a host binds.
pub type View<'a> = Option<InterfaceRef<'a, IDirect3DBaseTexture9>>;

/// Keeps a pool's textures in the default pool of a Direct3D 9 or 9Ex device.
///
/// It calls the device only from the thread that has the pool mutably, and changes none of its state.
pub struct D3d9 {
    device: IDirect3DDevice9,
    caps: Caps,
    uploads: Uploads,
}

// SAFETY: nothing that takes `&self` calls Direct3D, or hands out the device.
unsafe impl Sync for D3d9 {}

impl D3d9 {
    /// A back end on the host's device.
    pub fn new(device: &IDirect3DDevice9) -> Self {
        Self { device: device.clone(), caps: Caps::default(), uploads: Uploads::default() }
    }
}

impl Backend for D3d9 {
    type Texture = Texture;
    type View<'a> = View<'a>;

    fn padded_bytes(&self, shape: &Shape) -> Option<u64> {
        self.caps.allow(shape).then(|| texture::estimate(shape))
    }

    // `StretchRect` writes only to render targets.
    fn can_copy(&self, _: Format) -> bool {
        false
    }

    fn offer_staging(&mut self, bytes: u64) -> Result<u64, Error> {
        errors::check_alive(&self.device)?;
        // Formats depend on the display mode, which a reset may have changed.
        self.caps = Caps::of(&self.device).explain(&self.device)?;
        self.uploads.scratch.cap = bytes;
        Ok(bytes)
    }

    fn staging_bytes(&self) -> u64 {
        self.uploads.scratch.bytes
    }

    fn release_staging(&mut self) {
        self.uploads.scratch.release();
    }

    fn reserved_bytes(&self) -> Option<u64> {
        None
    }

    fn placeholder(&mut self, shape: &Shape, colour: [u8; 4]) -> Result<Texture, Error> {
        let texture = Texture::new(&self.device, shape, D3DPOOL_DEFAULT).explain(&self.device)?;
        let fill = |layer| {
            let band = Band { layer, rows: 1, ..Band::default() };
            upload::write_once(&self.device, texture, shape, band, &colour)
        };
        let filled = (0..shape.layers).try_for_each(fill).explain(&self.device);
        filled.map(|()| texture).inspect_err(|_| self.destroy(texture))
    }

    fn create(&mut self, shape: &Shape, _: Option<Instant>) -> Result<Option<Texture>, Error> {
        Texture::new(&self.device, shape, D3DPOOL_DEFAULT).map(Some).explain(&self.device)
    }

    fn make_room(&mut self) {
        self.uploads.scratch.release();
        // SAFETY: it takes no arguments.
        _ = unsafe { self.device.EvictManagedResources() };
    }

    fn write(&mut self, texture: &Texture, shape: &Shape, band: Band, bytes: &[u8]) -> Result<u32, Error> {
        self.uploads.write((&self.device, &self.caps), *texture, shape, band, bytes).explain(&self.device)
    }

    fn finish(&mut self, texture: &Texture) -> Result<(), Error> {
        self.uploads.finish(&self.device, *texture).explain(&self.device)
    }

    fn copy(&mut self, _: &Texture, _: u32, _: &Texture, _: &Shape, _: Band) {
        unreachable!("`can_copy` is false");
    }

    fn submit(&mut self) -> Result<Fence, Error> {
        self.uploads.send_sheets(&self.device).explain(&self.device)?;
        self.uploads.fences.submit(&self.device).explain(&self.device)
    }

    fn finished(&mut self, block: bool) -> Result<Fence, Error> {
        errors::check_alive(&self.device)?;
        self.uploads.fences.poll(block).explain(&self.device)
    }

    fn destroy(&mut self, texture: Texture) {
        self.uploads.forget(texture);
        // SAFETY: it holds the reference that it was made with, and the pool does not use it again.
        drop(unsafe { IDirect3DBaseTexture9::from_raw(texture.as_raw()) });
    }

    fn abandon(&mut self) {
        self.uploads.abandon();
    }

    // `Reset` fails while anything is left in the default pool.
    fn nothing(&self) -> Option<Texture> {
        Some(Texture::NONE)
    }

    fn address(&self, texture: &Texture) -> usize {
        texture.as_raw().expose_provenance()
    }

    #[inline]
    fn view<'a>(&'a self, texture: &'a Texture) -> View<'a> {
        texture.view()
    }
}
