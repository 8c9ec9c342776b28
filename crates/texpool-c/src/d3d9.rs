//! What only Windows has.

use std::ffi::{c_char, c_void};

use texpool_d3d9::sys::IDirect3DBaseTexture9;
use texpool_d3d9::{Adoptee, adopt, array_layer};
use windows::Win32::System::LibraryLoader::*;
use windows::core::{Interface, PCWSTR};

use crate::arguments::{give, required, text};
use crate::loading::{TexpoolLoadOptions, prepare};
use crate::pool::*;
use crate::status::*;

pub unsafe fn borrow<T: Interface>(pointer: &*mut c_void) -> Outcome<&T> {
    required(T::from_raw_borrowed(pointer))
}

/// The thread that watches files cannot be joined, so its code must stay.
pub unsafe fn stay_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    _ = GetModuleHandleExW(flags, PCWSTR(stay_loaded as *const u16), &mut Default::default());
}

/// Takes over an `IDirect3DBaseTexture9 *` that can be locked, such as a managed one, which you may then release.
/// It blocks until the texels are resident, and pins the smallest mips, so the texture never shows a placeholder.
/// `palette` is 256 times red, green, blue and alpha for `D3DFMT_P8`, and otherwise may be null.
///
/// After an error, the original is as it was and still draws.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_d3d9_adopt(
    pool: *mut TexpoolPool,
    original: *mut c_void,
    name: *const c_char,
    palette: *const u8,
    options: *const TexpoolLoadOptions,
    texture: Option<&mut TexpoolTexture>,
) -> TexpoolStatus {
    device_call(pool, |inner| {
        give(texture, || {
            let adoptee = Adoptee {
                texture: borrow(&original)?,
                name: text(name)?,
                palette: palette.cast::<[_; _]>().as_ref(),
            };
            let (catalog, options) = prepare(pool.as_ref(), options)?;
            Ok(adopt(inner, &catalog, &adoptee, options)?.to_bits())
        })
    })
}

/// Direct3D 9 has no arrays, so the view of one is its first layer. This gives another, or null if it has no
/// such layer. It lives as long as the view. Call it on the device's thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_d3d9_layer(view: *mut c_void, layer: u32) -> *mut c_void {
    let found = borrow::<IDirect3DBaseTexture9>(&view).ok().and_then(|view| array_layer(view, layer));
    found.map_or(std::ptr::null_mut(), |texture| texture.as_raw())
}
