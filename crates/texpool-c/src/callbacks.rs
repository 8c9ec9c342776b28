//! A back end that is made of a host's functions.

use std::ffi::c_void;
use std::time::Instant;

use texpool::{Backend, Band, Error, Fence, Format, Shape};

use crate::arguments::{Prefixed, prefixed};
use crate::shapes::TexpoolShape;
use crate::status::*;

/// Rows of one level of one layer.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolBand {
    pub size: u32,
    pub level: u32,
    pub layer: u32,
    /// Its place and size in texels. It is as wide as the level.
    pub top: u32,
    pub width: u32,
    pub height: u32,
    /// The number of its rows of blocks, and the bytes in each. They are tightly packed.
    pub rows: u32,
    pub row_bytes: u32,
}

/// The functions of a device, such as one of OpenGL or Direct3D 8. They run inside device calls.
///
/// Those with a status may return TEXPOOL_ERROR_OUT_OF_MEMORY or TEXPOOL_ERROR_DEVICE_LOST, which the pool copes
/// with. It takes `upload` and `destroy` to be safe while the GPU draws, as they are in those APIs.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolCallbacks {
    pub size: u32,
    pub reserved: u32,
    /// The first argument of each.
    pub user: *mut c_void,
    /// Whether it can make a texture of this format and size. It must take TEXPOOL_FORMAT_RGBA8, which is what
    /// most others fall back to.
    pub takes: Option<unsafe extern "C" fn(user: *mut c_void, shape: *const TexpoolShape) -> bool>,
    /// Makes a texture, and sets `view` to a pointer or name for it that is not null.
    pub create: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            shape: *const TexpoolShape,
            view: *mut *mut c_void,
        ) -> TexpoolStatus,
    >,
    pub upload: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            view: *mut c_void,
            shape: *const TexpoolShape,
            band: *const TexpoolBand,
            bytes: *const c_void,
        ) -> TexpoolStatus,
    >,
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void, view: *mut c_void)>,
    /// What a texture takes on the device. Default: an estimate from how GPUs pad them.
    pub padded_bytes: Option<unsafe extern "C" fn(user: *mut c_void, shape: *const TexpoolShape) -> u64>,
}

prefixed!(TexpoolBand, TexpoolCallbacks);

pub struct Callbacks {
    table: TexpoolCallbacks,
    submissions: Fence,
}

impl Callbacks {
    pub fn new(table: TexpoolCallbacks) -> Outcome<Self> {
        let needed = table.takes.and(table.create).and(table.upload).and(table.destroy);
        needed.ok_or_else(|| {
            Failure::argument("the callbacks need `takes`, `create`, `upload` and `destroy`")
        })?;
        Ok(Self { table, submissions: 0 })
    }
}

fn checked(name: &str, status: Option<TexpoolStatus>) -> Result<(), Error> {
    match status.unwrap_or(TEXPOOL_ERROR_ARGUMENT) {
        TEXPOOL_OK => Ok(()),
        TEXPOOL_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory),
        TEXPOOL_ERROR_DEVICE_LOST => Err(Error::DeviceLost),
        status => Err(Error::System(format!("the host's `{name}` returned {status}"))),
    }
}

impl Backend for Callbacks {
    type Texture = *mut c_void;
    type View<'a> = *mut c_void;

    fn padded_bytes(&self, shape: &Shape) -> Option<u64> {
        let (table, described) = (&self.table, &shape.into());
        // SAFETY: the arguments are as the header says.
        let ask = |takes: unsafe extern "C" fn(_, _) -> bool| unsafe {
            takes(table.user, std::ptr::from_ref(described))
                .then(|| table.padded_bytes.map(|padded| padded(table.user, described)))
        };
        Some(
            table
                .takes
                .and_then(ask)?
                .map_or_else(|| texpool::estimate_gpu_bytes(shape), |bytes| bytes.max(shape.bytes())),
        )
    }

    fn can_copy(&self, _: Format) -> bool {
        false
    }

    fn reserved_bytes(&self) -> Option<u64> {
        None
    }

    fn placeholder(&mut self, shape: &Shape, colour: [u8; 4]) -> Result<*mut c_void, Error> {
        let flat = Shape { kind: texpool::Kind::Flat, layers: 1, ..*shape };
        // Nothing of a kind that the device lacks can be drawn anyway.
        let shape = if self.padded_bytes(shape).is_some() { shape } else { &flat };
        let view = self.create(shape, None)?.unwrap_or_default();
        let fill =
            |layer| self.write(&view, shape, Band { layer, rows: 1, ..Band::default() }, &colour).map(drop);
        (0..shape.layers).try_for_each(fill).map(|()| view).inspect_err(|_| self.destroy(view))
    }

    fn create(&mut self, shape: &Shape, _: Option<Instant>) -> Result<Option<*mut c_void>, Error> {
        let mut view = std::ptr::null_mut();
        // SAFETY: the arguments are as the header says.
        let status =
            self.table.create.map(|create| unsafe { create(self.table.user, &shape.into(), &mut view) });
        checked("create", status)?;
        if view.is_null() {
            Err(Error::System("the host's `create` gave a null view".into()))
        } else {
            Ok(Some(view))
        }
    }

    fn write(&mut self, view: &*mut c_void, shape: &Shape, band: Band, bytes: &[u8]) -> Result<u32, Error> {
        let (Band { level, layer, rows, .. }, block) = (band, shape.format.block_size().1);
        let ((width, height), top) = (shape.level_size(level), band.first_row * block);
        let (height, row_bytes) = ((rows * block).min(height - top), shape.row_bytes(level) as u32);
        let band = TexpoolBand { level, layer, top, width, height, rows, row_bytes, ..Prefixed::zeroed() };
        // SAFETY: the arguments are as the header says.
        let status = self.table.upload.map(|upload| unsafe {
            upload(self.table.user, *view, &shape.into(), &band, bytes.as_ptr().cast())
        });
        checked("upload", status).map(|()| rows)
    }

    fn copy(&mut self, _: &*mut c_void, _: u32, _: &*mut c_void, _: &Shape, _: Band) {
        unreachable!("`can_copy` is false");
    }

    fn submit(&mut self) -> Result<Fence, Error> {
        self.submissions += 1;
        Ok(self.submissions)
    }

    fn finished(&mut self, _: bool) -> Result<Fence, Error> {
        Ok(self.submissions)
    }

    fn destroy(&mut self, view: *mut c_void) {
        // SAFETY: the arguments are as the header says.
        self.table.destroy.inspect(|destroy| unsafe { destroy(self.table.user, view) });
    }

    fn nothing(&self) -> Option<*mut c_void> {
        Some(std::ptr::null_mut())
    }

    fn address(&self, view: &*mut c_void) -> usize {
        view.expose_provenance()
    }

    fn view(&self, view: &*mut c_void) -> *mut c_void {
        *view
    }
}
