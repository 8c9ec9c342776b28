//! Why a texture is blurry, and recording demand for `texpool replay`.

use std::ffi::c_char;

use texpool::{Explanation, Handle, Layer, Reason};

use crate::arguments::{self, Prefixed, fill, fill_text, give, prefixed};
use crate::layers::TexpoolLayer;
use crate::pool::*;
use crate::reports::{resident_and_wanted, write_unless_null};
use crate::status::*;

/// It has all that is selected, pinned or prefetched, which may be nothing.
pub const TEXPOOL_REASON_NOT_ASKED_FOR: u32 = 1;
/// More is on its way.
pub const TEXPOOL_REASON_LOADING: u32 = 2;
/// The budget has no room for more. The limit is the bytes that it has for textures.
pub const TEXPOOL_REASON_BUDGET: u32 = 3;
/// Its owner's cap has no room for more. The limit is that cap.
pub const TEXPOOL_REASON_OWNER_CAP: u32 = 4;
/// The pool's size cap or its load options allow no more. The limit is the longest side.
pub const TEXPOOL_REASON_SIZE_CAP: u32 = 5;
/// The detail bias takes levels off what is asked for. The limit is that bias.
pub const TEXPOOL_REASON_DETAIL_BIAS: u32 = 6;
/// The largest level that its source has is resident.
pub const TEXPOOL_REASON_SOURCE_HAS_NO_MORE: u32 = 7;
/// It cannot be read. texpool_explain_text has the error.
pub const TEXPOOL_REASON_FAILED: u32 = 8;
/// The device cannot make a texture of its next size.
pub const TEXPOOL_REASON_DEVICE_LIMIT: u32 = 9;
/// The device has refused memory that the budget allows.
pub const TEXPOOL_REASON_DEVICE_FULL: u32 = 10;
pub const TEXPOOL_REASON_DEVICE_LOST: u32 = 11;

/// Why a texture is as sharp as it is.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolExplanation {
    pub size: u32,
    /// The one TEXPOOL_REASON why it is not sharper. Later versions may add reasons.
    pub reason: u32,
    /// As in TexpoolResidency.
    pub resident: i32,
    pub wanted: i32,
    /// The layer that supplies its pixels, or 0.
    pub layer: TexpoolLayer,
    /// How many other textures show the same view.
    pub sharers: u64,
    /// The figure that the reason names, or 0.
    pub limit: u64,
    /// With TEXPOOL_REASON_OWNER_CAP, whose cap it is.
    pub owner: TexpoolOwner,
}

prefixed!(TexpoolExplanation);

fn explained(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    work: &mut dyn FnMut(&Explanation) -> Outcome,
) -> TexpoolStatus {
    with_idle(pool, |pool| work(&pool.explain(Handle::from_bits(texture)).ok_or_else(Failure::stale)?))
}

/// Says why a texture is not sharper, as of the last frame or wait. Not during a device call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_explain(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    explanation: *mut TexpoolExplanation,
) -> TexpoolStatus {
    explained(pool, texture, &mut |known| {
        let mut given: TexpoolExplanation = Prefixed::zeroed();
        [given.resident, given.wanted] = resident_and_wanted(&known.residency);
        (given.layer, given.sharers) =
            (known.info.layer.map_or(0, Layer::to_bits), known.shared_with.len() as u64);
        (given.reason, given.limit) = match known.reason {
            Reason::NotAskedFor => (TEXPOOL_REASON_NOT_ASKED_FOR, 0),
            Reason::Loading => (TEXPOOL_REASON_LOADING, 0),
            Reason::Budget { available_bytes, .. } => (TEXPOOL_REASON_BUDGET, available_bytes),
            Reason::OwnerCap { owner, cap_bytes } => {
                given.owner = owner.to_bits();
                (TEXPOOL_REASON_OWNER_CAP, cap_bytes)
            }
            Reason::SizeCap { side } => (TEXPOOL_REASON_SIZE_CAP, side.into()),
            Reason::DetailBias(levels) => (TEXPOOL_REASON_DETAIL_BIAS, levels as u64),
            Reason::SourceHasNoMore => (TEXPOOL_REASON_SOURCE_HAS_NO_MORE, 0),
            Reason::DeviceLimit => (TEXPOOL_REASON_DEVICE_LIMIT, 0),
            Reason::DeviceFull => (TEXPOOL_REASON_DEVICE_FULL, 0),
            Reason::DeviceLost => (TEXPOOL_REASON_DEVICE_LOST, 0),
            _ => (TEXPOOL_REASON_FAILED, 0),
        };
        write_unless_null(explanation, given)
    })
}

/// Writes the same as a few lines for people, with any error and what would fix it, as texpool_text writes its
/// texts. Not during a device call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_explain_text(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    text: *mut c_char,
    capacity: usize,
    mut needed: Option<&mut usize>,
) -> TexpoolStatus {
    explained(pool, texture, &mut |known| {
        give(needed.take(), || fill_text(text, capacity, &known.to_string()))
    })
}

/// Writes up to `capacity` of the other textures that show the same view, and sets `count` to how many there are.
/// Not during a device call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_shared_with(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    textures: *mut TexpoolTexture,
    capacity: usize,
    mut count: Option<&mut usize>,
) -> TexpoolStatus {
    explained(pool, texture, &mut |known| {
        give(count.take(), || fill(textures, capacity, known.shared_with.iter().map(|other| other.to_bits())))
    })
}

/// Records all demand from now on to a file, for `texpool replay`, in place of any earlier recording. The file is
/// overwritten, and holds no texels and no names. A thread writes it, and a crash loses only the last moments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_record(pool: *mut TexpoolPool, path: *const c_char) -> TexpoolStatus {
    device_call(pool, |pool| Ok(pool.record(arguments::text(path)?)?))
}

/// Finishes the recording, if there is one, and says whether all of it was written. texpool_destroy finishes it too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_stop_recording(pool: *mut TexpoolPool) -> TexpoolStatus {
    device_call(pool, |pool| Ok(pool.stop_recording()?))
}
