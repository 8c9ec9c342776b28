//! Replacement layers and owners.

use std::ffi::c_void;

use texpool::{Dictionary, Handle, Layer, Owner, Subject};

use crate::arguments::{give, required, slice};
use crate::pool::*;
use crate::status::*;

/// One replacement of textures by others.
pub type TexpoolLayer = u64;

/// One texture or a whole dictionary. The other is 0. This struct will not grow.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolSubject {
    pub texture: TexpoolTexture,
    pub dictionary: TexpoolDictionary,
}

fn subject(given: Option<&TexpoolSubject>) -> Outcome<Subject> {
    match *required(given)? {
        TexpoolSubject { texture, dictionary: 0 } => Ok(Handle::from_bits(texture).into()),
        TexpoolSubject { texture: 0, dictionary } => Ok(Dictionary::from_bits(dictionary).into()),
        _ => Err(Failure::argument("a subject is both a texture and a dictionary")),
    }
}

/// Lays `source` over the targets, whose handles then show its pixels. A texture goes over a texture whatever
/// their names. Otherwise the names that a target has are replaced, and the others added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_replace(
    pool: Option<&TexpoolPool>,
    targets: *const TexpoolSubject,
    count: usize,
    source: Option<&TexpoolSubject>,
    owner: TexpoolOwner,
    layer: Option<&mut TexpoolLayer>,
) -> TexpoolStatus {
    let replace = || {
        let targets: Vec<_> = slice(targets, count)?.iter().map(Some).map(subject).collect::<Outcome<_>>()?;
        Ok(required(pool)?.catalog_of(owner).replace_all(&targets, subject(source)?)?.to_bits())
    };
    guard(|| give(layer, replace))
}

/// Takes a layer off, wherever it is in the stack, and shows what is beneath.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_remove_layer(pool: Option<&TexpoolPool>, layer: TexpoolLayer) -> TexpoolStatus {
    with_catalog(pool, |catalog| found(catalog.remove_layer(Layer::from_bits(layer))))
}

/// Passes the whole file or buffer that `of` was loaded from to `take`, once, before it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_source_bytes(
    pool: Option<&TexpoolPool>,
    of: Option<&TexpoolSubject>,
    take: Option<unsafe extern "C" fn(user: *mut c_void, bytes: *const c_void, length: usize)>,
    user: *mut c_void,
) -> TexpoolStatus {
    with_catalog(pool, |catalog| {
        let (take, bytes) = (required(take)?, catalog.source_bytes(subject(of)?)?);
        take(user, bytes.as_ptr().cast(), bytes.len());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn texpool_new_owner(
    pool: Option<&TexpoolPool>,
    owner: Option<&mut TexpoolOwner>,
) -> TexpoolStatus {
    with_catalog(pool, |catalog| give(owner, || Ok(catalog.new_owner().to_bits())))
}

/// Removes an owner's layers and rules, and undoes all of its loads.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_release_owner(pool: Option<&TexpoolPool>, owner: TexpoolOwner) -> TexpoolStatus {
    with_catalog(pool, |catalog| found(catalog.release_owner(Owner::from_bits(owner))))
}

/// Caps the device memory of an owner's textures. 0 is no cap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_set_owner_cap(
    pool: *mut TexpoolPool,
    owner: TexpoolOwner,
    bytes: u64,
) -> TexpoolStatus {
    device_call(pool, |pool| Ok(pool.set_owner_cap(Owner::from_bits(owner), unless_zero(bytes))?))
}

/// The resident bytes of an owner's textures, of which a released one has none. Not during a device call.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_owner_bytes(
    pool: Option<&TexpoolPool>,
    owner: TexpoolOwner,
    bytes: Option<&mut u64>,
) -> TexpoolStatus {
    with_idle(pool, |pool| give(bytes, || Ok(pool.owner_bytes(Owner::from_bits(owner)))))
}
