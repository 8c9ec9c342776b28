//! Error codes and messages, and the guard that keeps panics on this side.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use texpool::Error;

/// TEXPOOL_OK or a TEXPOOL_ERROR. Later versions may add errors.
pub type TexpoolStatus = i32;

pub const TEXPOOL_OK: TexpoolStatus = 0;
/// An argument is null, out of range or not UTF-8.
pub const TEXPOOL_ERROR_ARGUMENT: TexpoolStatus = 1;
/// A handle is 0, released, or not this pool's.
pub const TEXPOOL_ERROR_STALE: TexpoolStatus = 2;
/// A file, or a texture in it, cannot be read.
pub const TEXPOOL_ERROR_FILE: TexpoolStatus = 3;
/// The budget, or the pool, has no room for it.
pub const TEXPOOL_ERROR_NO_ROOM: TexpoolStatus = 4;
/// A layer would put one kind of texture over another, such as a cube over a flat one.
pub const TEXPOOL_ERROR_OTHER_KIND: TexpoolStatus = 5;
pub const TEXPOOL_ERROR_OUT_OF_MEMORY: TexpoolStatus = 6;
pub const TEXPOOL_ERROR_DEVICE_LOST: TexpoolStatus = 7;
/// A device call is running.
pub const TEXPOOL_ERROR_BUSY: TexpoolStatus = 8;
/// The device or the system refused a call.
pub const TEXPOOL_ERROR_SYSTEM: TexpoolStatus = 9;
/// A fault in texpool. After one in a device call, the pool can only be destroyed.
pub const TEXPOOL_ERROR_INTERNAL: TexpoolStatus = 10;

pub struct Failure(pub TexpoolStatus, pub String);

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub fn argument(message: impl Into<String>) -> Self {
        Self(TEXPOOL_ERROR_ARGUMENT, message.into())
    }

    pub fn stale() -> Self {
        Error::Stale.into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::File { .. } | Error::NotOneTexture { .. } => TEXPOOL_ERROR_FILE,
            Error::NoRoom { .. } | Error::TooManyTextures => TEXPOOL_ERROR_NO_ROOM,
            Error::OtherKind { .. } => TEXPOOL_ERROR_OTHER_KIND,
            Error::OwnAncestor => TEXPOOL_ERROR_ARGUMENT,
            Error::Stale => TEXPOOL_ERROR_STALE,
            Error::OutOfMemory => TEXPOOL_ERROR_OUT_OF_MEMORY,
            Error::DeviceLost => TEXPOOL_ERROR_DEVICE_LOST,
            _ => TEXPOOL_ERROR_SYSTEM,
        };
        Self(status, error.to_string())
    }
}

/// For calls that return false for what is stale.
pub fn found(was_found: bool) -> Outcome {
    was_found.then_some(()).ok_or_else(Failure::stale)
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub fn guard(work: impl FnOnce() -> Outcome) -> TexpoolStatus {
    let panicked = |_| Err(Failure(TEXPOOL_ERROR_INTERNAL, "texpool panicked".into()));
    let Err(Failure(status, message)) = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked) else {
        return TEXPOOL_OK;
    };
    _ = LAST_ERROR.try_with(|last| last.replace(c_string(&message)));
    status
}

/// Why this thread's last failed call failed, or "". It is valid until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
