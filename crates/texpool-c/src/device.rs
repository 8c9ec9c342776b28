//! Any of the back ends, with a bare address for each texture, so that `select` need not ask which.

use std::ffi::c_void;
use std::time::Instant;

use texpool::{Backend, Band, Error, Fence, Format, Heap, Shape};

use crate::arguments::{self, prefixed};
use crate::callbacks::{Callbacks, TexpoolCallbacks};
use crate::status::{Failure, Outcome};

/// Where textures are kept. Set one of `direct3d9` and `callbacks`, or neither for a software heap.
///
/// A *view* is what you bind: an `IDirect3DBaseTexture9 *` without a reference of its own, what your `create`
/// gave, or a number for a heap's texture. Except on a heap it is null while the device is lost.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolDevice {
    pub size: u32,
    pub reserved: u32,
    /// The size of a heap, which the budget cannot pass. Default: the budget.
    pub heap_bytes: u64,
    /// Your own memory of `heap_bytes` for the heap, which must outlive it. Default: the system's.
    pub heap_memory: *mut c_void,
    /// An `IDirect3DDevice9 *`, on Windows. The pool adds a reference.
    pub direct3d9: *mut c_void,
    /// They are copied.
    pub callbacks: *const TexpoolCallbacks,
    pub reserved_pointer: *mut c_void,
}

prefixed!(TexpoolDevice);

pub enum Device {
    Heap(Heap),
    Callbacks(Callbacks),
    #[cfg(windows)]
    D3d9(Box<texpool_d3d9::D3d9>),
}

impl Device {
    pub unsafe fn new(description: *const TexpoolDevice, budget: u64) -> Outcome<Self> {
        let TexpoolDevice { heap_bytes, heap_memory, direct3d9, callbacks, .. } =
            arguments::read(description)?;
        Ok(match [heap_memory.is_null(), direct3d9.is_null(), callbacks.is_null()] {
            [true, true, true] => Self::Heap(Heap::new(if heap_bytes == 0 { budget } else { heap_bytes })?),
            [false, true, true] => {
                let length = isize::try_from(heap_bytes).ok().filter(|&length| length > 0);
                let length = length
                    .ok_or_else(|| Failure::argument("`heap_bytes` must be the size of `heap_memory`"))?;
                Self::Heap(Heap::over(std::slice::from_raw_parts_mut(heap_memory.cast(), length as usize)))
            }
            [true, true, false] => Self::Callbacks(Callbacks::new(arguments::read(callbacks)?)?),
            #[cfg(windows)]
            [true, false, true] => {
                Self::D3d9(Box::new(texpool_d3d9::D3d9::new(crate::d3d9::borrow(&direct3d9)?)))
            }
            _ => return Err(Failure::argument("it names two devices, or one that this platform lacks")),
        })
    }
}

/// Runs `$work` on the back end, with `$at` to turn an address into its texture.
macro_rules! on_backend {
    ($device:expr, |$backend:ident $(, $at:ident)?| $work:expr) => {
        match $device {
            Device::Heap($backend) => {
                $(let $at = Heap::texture_at;)?
                $work
            }
            Device::Callbacks($backend) => {
                $(let $at = std::ptr::with_exposed_provenance_mut::<c_void>;)?
                $work
            }
            #[cfg(windows)]
            Device::D3d9($backend) => {
                // SAFETY: the pool passes only the addresses of this back end's live textures.
                $(let $at = |address| unsafe { texpool_d3d9::Texture::at(address) };)?
                $work
            }
        }
    };
}

impl Backend for Device {
    type Texture = usize;
    type View<'a> = usize;

    fn capacity(&self) -> u64 {
        on_backend!(self, |backend| backend.capacity())
    }

    fn padded_bytes(&self, shape: &Shape) -> Option<u64> {
        on_backend!(self, |backend| backend.padded_bytes(shape))
    }

    fn can_copy(&self, format: Format) -> bool {
        on_backend!(self, |backend| backend.can_copy(format))
    }

    fn offer_staging(&mut self, bytes: u64) -> Result<u64, Error> {
        on_backend!(self, |backend| backend.offer_staging(bytes))
    }

    fn staging_bytes(&self) -> u64 {
        on_backend!(self, |backend| backend.staging_bytes())
    }

    fn release_staging(&mut self) {
        on_backend!(self, |backend| backend.release_staging())
    }

    fn reserved_bytes(&self) -> Option<u64> {
        on_backend!(self, |backend| backend.reserved_bytes())
    }

    fn placeholder(&mut self, shape: &Shape, colour: [u8; 4]) -> Result<usize, Error> {
        on_backend!(self, |backend| backend
            .placeholder(shape, colour)
            .map(|texture| backend.address(&texture)))
    }

    fn create(&mut self, shape: &Shape, deadline: Option<Instant>) -> Result<Option<usize>, Error> {
        on_backend!(self, |backend| Ok(backend
            .create(shape, deadline)?
            .map(|texture| backend.address(&texture))))
    }

    fn make_room(&mut self) {
        on_backend!(self, |backend| backend.make_room())
    }

    fn write(&mut self, texture: &usize, shape: &Shape, band: Band, bytes: &[u8]) -> Result<u32, Error> {
        on_backend!(self, |backend, at| backend.write(&at(*texture), shape, band, bytes))
    }

    fn finish(&mut self, texture: &usize) -> Result<(), Error> {
        on_backend!(self, |backend, at| backend.finish(&at(*texture)))
    }

    fn copy(&mut self, from: &usize, from_level: u32, to: &usize, shape: &Shape, band: Band) {
        on_backend!(self, |backend, at| backend.copy(&at(*from), from_level, &at(*to), shape, band))
    }

    fn submit(&mut self) -> Result<Fence, Error> {
        on_backend!(self, |backend| backend.submit())
    }

    fn finished(&mut self, block: bool) -> Result<Fence, Error> {
        on_backend!(self, |backend| backend.finished(block))
    }

    fn destroy(&mut self, texture: usize) {
        on_backend!(self, |backend, at| backend.destroy(at(texture)))
    }

    fn abandon(&mut self) {
        on_backend!(self, |backend| backend.abandon())
    }

    fn nothing(&self) -> Option<usize> {
        on_backend!(self, |backend| backend.nothing().map(|texture| backend.address(&texture)))
    }

    fn address(&self, texture: &usize) -> usize {
        *texture
    }

    #[inline]
    fn view(&self, texture: &usize) -> usize {
        *texture
    }
}
