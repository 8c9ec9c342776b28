//! What a host calls each frame, and what steers the streaming.

use std::ffi::{c_char, c_void};
use std::ptr::{null_mut, with_exposed_provenance_mut};

use texpool::{Animation, Config, Detail, Event, Handle, Priority};

use crate::arguments::{give, slice};
use crate::pool::*;
use crate::status::*;

/// Detail is the number of pixels that a texture's longer side spans on screen. This is enough for any.
#[expect(dead_code, reason = "it is for the header")]
pub const TEXPOOL_FULL_DETAIL: f32 = 16384.0;

/// A load has its first pixels. Each gets this or TEXPOOL_EVENT_FAILED, unless it is released first.
pub const TEXPOOL_EVENT_LOADED: u32 = 1;
/// A texture cannot be read. It keeps what pixels it has.
pub const TEXPOOL_EVENT_FAILED: u32 = 2;
/// A texture's file was edited, and it will show the new version.
pub const TEXPOOL_EVENT_RELOADED: u32 = 3;
/// What a layer put over a texture cannot be shown, so it shows what is beneath.
pub const TEXPOOL_EVENT_FELL_BACK: u32 = 4;

/// `event` is a TEXPOOL_EVENT, of which later versions may have more. `message` is the cause, or "".
pub type TexpoolEventCallback = Option<
    unsafe extern "C" fn(user: *mut c_void, event: u32, texture: TexpoolTexture, message: *const c_char),
>;

/// Textures that share one demand.
pub type TexpoolAnimation = u64;

/// Records that a texture is drawn this frame, and returns the view of the best of it that is resident. A bad
/// handle gives a placeholder, and a null pool gives null. It takes no lock. Not during a device call.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_select(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    pixels: f32,
) -> *mut c_void {
    let Some(pool) = pool.and_then(TexpoolPool::idle) else { return null_mut() };
    with_exposed_provenance_mut(pool.select(Handle::from_bits(texture), Detail::Pixels(pixels)))
}

/// What texpool_select would return, without counting as use. Not during a device call.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_view(pool: Option<&TexpoolPool>, texture: TexpoolTexture) -> *mut c_void {
    with_exposed_provenance_mut(
        pool.and_then(TexpoolPool::idle).map_or(0, |pool| pool.view(Handle::from_bits(texture))),
    )
}

/// Records that a texture is in use, as texpool_select does.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_request(pool: Option<&TexpoolPool>, texture: TexpoolTexture, pixels: f32) {
    with_catalog(pool, |catalog| {
        catalog.request(Handle::from_bits(texture), Detail::Pixels(pixels));
        Ok(())
    });
}

/// Asks for full detail of whatever shows `view`. Call it from your `SetTexture`, with any pointer. Returns
/// whether it is one of the pool's. It needs TEXPOOL_CONFIG_BY_POINTER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_request_at(pool: *mut TexpoolPool, view: *const c_void) -> bool {
    let mut is_known = false;
    device_call(pool, |pool| {
        is_known = pool.request_at(view.addr());
        Ok(())
    });
    is_known
}

/// Ends a frame: uploads, swaps and starts reads, within the allowance. Call it after the frame's drawing. A
/// lost device is no error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_next_frame(pool: *mut TexpoolPool) -> TexpoolStatus {
    device_call(pool, |inner| {
        let (events, config) = (inner.next_frame()?.events, &(*pool).config);
        for (event, tell) in events.into_iter().zip(config.on_event.iter().cycle()) {
            let (code, message) = match &event {
                Event::Loaded(_) => (TEXPOOL_EVENT_LOADED, String::new()),
                Event::Failed(_, error) => (TEXPOOL_EVENT_FAILED, error.to_string()),
                Event::Reloaded(_) => (TEXPOOL_EVENT_RELOADED, String::new()),
                Event::FellBack(_, error) => (TEXPOOL_EVENT_FELL_BACK, error.to_string()),
                _ => continue,
            };
            tell(config.user, code, event.handle().to_bits(), c_string(&message).as_ptr());
        }
        Ok(())
    })
}

/// Blocks until a texture has that detail. If it cannot, it gets what it can and the error says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_wait(
    pool: *mut TexpoolPool,
    texture: TexpoolTexture,
    pixels: f32,
) -> TexpoolStatus {
    device_call(pool, |pool| Ok(pool.wait(Handle::from_bits(texture), Detail::Pixels(pixels))?))
}

/// The same for all that was selected in this frame or, if nothing was, in the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_wait_for_selected(pool: *mut TexpoolPool) -> TexpoolStatus {
    device_call(pool, |pool| Ok(pool.wait_for_selected()?))
}

/// Streams a texture in ahead of its use, into memory that nothing selected needs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_prefetch(
    pool: *mut TexpoolPool,
    texture: TexpoolTexture,
    pixels: f32,
) -> TexpoolStatus {
    device_call(pool, |pool| Ok(pool.prefetch(Handle::from_bits(texture), Detail::Pixels(pixels))?))
}

/// Keeps a texture at that detail, selected or not. It is refused if the pins would not fit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_pin(
    pool: *mut TexpoolPool,
    texture: TexpoolTexture,
    pixels: f32,
) -> TexpoolStatus {
    device_call(pool, |pool| Ok(pool.pin(Handle::from_bits(texture), Detail::Pixels(pixels))?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_unpin(pool: *mut TexpoolPool, texture: TexpoolTexture) -> TexpoolStatus {
    device_call(pool, |pool| {
        pool.unpin(Handle::from_bits(texture));
        found(pool.info(Handle::from_bits(texture)).is_some())
    })
}

/// Sets who goes first when memory or time is short: 0 is the default, less is later, and more is sooner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_set_priority(
    pool: *mut TexpoolPool,
    texture: TexpoolTexture,
    priority: i32,
) -> TexpoolStatus {
    let priority = [Priority::Low, Priority::Normal, Priority::High][(priority.signum() + 1) as usize];
    device_call(pool, |pool| Ok(pool.set_priority(Handle::from_bits(texture), priority)?))
}

/// Changes the budget, allowance, idle limit, detail bias and size cap to those in `config`, and nothing else.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_configure(
    pool: *mut TexpoolPool,
    config: *const TexpoolConfig,
) -> TexpoolStatus {
    device_call(pool, |pool| {
        let Config { budget, allowance, idle_limit, detail_bias, size_cap, .. } =
            crate::arguments::read(config)?.to_config()?;
        pool.set_budget(budget);
        pool.set_allowance(allowance);
        pool.set_idle_limit(idle_limit);
        pool.set_detail_bias(detail_bias);
        pool.set_size_cap(size_cap);
        Ok(())
    })
}

/// Makes a flip-book: selecting one frame selects all, and they gain detail together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_add_animation(
    pool: *mut TexpoolPool,
    frames: *const TexpoolTexture,
    count: usize,
    animation: Option<&mut TexpoolAnimation>,
) -> TexpoolStatus {
    device_call(pool, |pool| {
        give(animation, || {
            let frames: Vec<_> = slice(frames, count)?.iter().copied().map(Handle::from_bits).collect();
            Ok(pool.add_animation(&frames)?.to_bits())
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_remove_animation(
    pool: *mut TexpoolPool,
    animation: TexpoolAnimation,
) -> TexpoolStatus {
    device_call(pool, |pool| found(pool.remove_animation(Animation::from_bits(animation))))
}
