//! Making and destroying a pool, and what guards it from calls that overlap.

use std::cell::UnsafeCell;
use std::ffi::{c_char, c_void};
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use texpool::{Allowance, Cache, Catalog, Config, Owner, Pool};

use crate::arguments::{self, User, check_flags, give, optional_text, prefixed, required};
use crate::device::{Device, TexpoolDevice};
use crate::frames::TexpoolEventCallback;
use crate::status::*;

/// A texture. It is never 0, and never names another.
pub type TexpoolTexture = u64;
/// An opened file and the textures in it.
pub type TexpoolDictionary = u64;
/// Something that loads, layers and rules may belong to, such as a script. 0 is the host itself.
pub type TexpoolOwner = u64;

/// Cooked levels go to the spill file, and last only as long as they are loaded.
pub const TEXPOOL_CONFIG_NO_CACHE: u32 = 1;
/// What was shown first in the last run is not fetched ahead.
pub const TEXPOOL_CONFIG_NO_WARM_START: u32 = 2;
/// A loaded file is read again as soon as it is saved. On Windows the DLL then stays loaded for good.
pub const TEXPOOL_CONFIG_WATCH_FILES: u32 = 4;
/// Turns texpool_textures_at and texpool_request_at on. Textures with different names then never share a view.
pub const TEXPOOL_CONFIG_BY_POINTER: u32 = 8;

/// As an idle limit: detail stays for as long as there is room.
pub const TEXPOOL_NEVER: u32 = 0xFFFF_FFFF;

/// A pool's settings.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolConfig {
    pub size: u32,
    /// TEXPOOL_CONFIG bits.
    pub flags: u32,
    /// The most bytes that textures may take on the device. Default: 256 MiB.
    pub budget: u64,
    /// The most bytes for reading, decoding and staging. Default: 16 MiB.
    pub working_memory: u64,
    /// Default: 4 GiB.
    pub cache_limit: u64,
    /// What one texpool_next_frame may spend. Default: 8 MiB and 1,000.
    pub allowance_bytes: u64,
    pub allowance_microseconds: u32,
    /// How long unused detail stays. Default: 30,000.
    pub idle_milliseconds: u32,
    /// Mip levels added to every request but pins.
    pub detail_bias: i32,
    /// The longest side that is made resident. Default: any.
    pub size_cap: u32,
    /// Threads that read and decode, at most 64. Default: one for each core, from 2 to 8.
    pub workers: u32,
    pub reserved: u32,
    /// Default: TEXPOOL_CACHE_DIR, or else `texpool` in the platform's cache folder.
    pub cache_folder: *const c_char,
    /// The name that the warm start is remembered under. Default: the path of the executable.
    pub warm_start: *const c_char,
    /// The first argument of the callbacks below, which run inside device calls.
    pub user: *mut c_void,
    /// A texture's view has changed, and the old one is about to be destroyed. The new one is null once the
    /// texture is released. texpool_destroy does not call it.
    pub on_change: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            texture: TexpoolTexture,
            old_view: *mut c_void,
            new_view: *mut c_void,
        ),
    >,
    pub on_event: TexpoolEventCallback,
    /// The device has refused so many bytes. Free what you can, as they are asked for once more.
    pub on_out_of_memory: Option<unsafe extern "C" fn(user: *mut c_void, bytes: u64)>,
}

prefixed!(TexpoolConfig);

fn idle_limit(milliseconds: u32) -> Option<Duration> {
    match milliseconds {
        0 => Config::default().idle_limit,
        TEXPOOL_NEVER => None,
        _ => Some(Duration::from_millis(milliseconds.into())),
    }
}

fn allowance(microseconds: u32, bytes: u64) -> Allowance {
    let usual = Allowance::default();
    let time = unless_zero(microseconds).map_or(usual.time, |time| Duration::from_micros(time.into()));
    Allowance { time, bytes: unless_zero(bytes).unwrap_or(usual.bytes) }
}

pub fn unless_zero<T: Default + PartialEq>(value: T) -> Option<T> {
    Some(value).filter(|value| *value != T::default())
}

unsafe fn cache_in(folder: *const c_char) -> Outcome<Option<Cache>> {
    Ok(optional_text(folder)?.map(Cache::at).or_else(Cache::standard))
}

impl TexpoolConfig {
    pub unsafe fn to_config(self) -> Outcome<Config> {
        let (mut config, has) = (Config::default(), check_flags(self.flags, TEXPOOL_CONFIG_BY_POINTER)?);
        config.budget = unless_zero(self.budget).unwrap_or(config.budget);
        config.working_memory = unless_zero(self.working_memory).unwrap_or(config.working_memory);
        config.allowance = allowance(self.allowance_microseconds, self.allowance_bytes);
        config.idle_limit = idle_limit(self.idle_milliseconds);
        (config.detail_bias, config.size_cap) = (self.detail_bias, unless_zero(self.size_cap));
        config.workers = unless_zero(self.workers.min(64) as usize).unwrap_or(config.workers);
        let limited = |cache: Cache| unless_zero(self.cache_limit).into_iter().fold(cache, Cache::with_limit);
        config.cache = cache_in(self.cache_folder)?.filter(|_| !has(TEXPOOL_CONFIG_NO_CACHE)).map(limited);
        let warm_start = optional_text(self.warm_start)?.map(String::from).or(config.warm_start);
        config.warm_start = warm_start.filter(|_| !has(TEXPOOL_CONFIG_NO_WARM_START));
        (config.watch_files, config.by_pointer) =
            (has(TEXPOOL_CONFIG_WATCH_FILES), has(TEXPOOL_CONFIG_BY_POINTER));
        Ok(config)
    }
}

const IDLE: u8 = 0;
const BUSY: u8 = 1;
const BROKEN: u8 = 2;

/// A pool of textures.
pub struct TexpoolPool {
    state: AtomicU8,
    pool: UnsafeCell<Pool<Device>>,
    catalog: Catalog,
    pub(crate) config: TexpoolConfig,
}

impl TexpoolPool {
    /// `None` during a device call.
    #[inline]
    pub fn idle(&self) -> Option<&Pool<Device>> {
        // SAFETY: no device call is running, and the header forbids starting one while this is used.
        (self.state.load(Acquire) == IDLE).then(|| unsafe { &*self.pool.get() })
    }

    pub fn catalog_of(&self, owner: TexpoolOwner) -> Catalog {
        unless_zero(owner)
            .map_or_else(|| self.catalog.clone(), |owner| self.catalog.owned_by(Owner::from_bits(owner)))
    }

    fn refusal(&self) -> Failure {
        match self.state.load(Acquire) {
            BROKEN => Failure(TEXPOOL_ERROR_INTERNAL, "the pool has panicked before".into()),
            _ => Failure(TEXPOOL_ERROR_BUSY, "a device call is running".into()),
        }
    }
}

pub fn with_catalog(pool: Option<&TexpoolPool>, work: impl FnOnce(&Catalog) -> Outcome) -> TexpoolStatus {
    guard(|| work(&required(pool)?.catalog))
}

pub fn with_idle(pool: Option<&TexpoolPool>, work: impl FnOnce(&Pool<Device>) -> Outcome) -> TexpoolStatus {
    guard(|| required(pool).and_then(|pool| work(pool.idle().ok_or_else(|| pool.refusal())?)))
}

pub unsafe fn device_call(
    pool: *mut TexpoolPool,
    work: impl FnOnce(&mut Pool<Device>) -> Outcome,
) -> TexpoolStatus {
    struct Running<'a>(&'a AtomicU8);
    impl Drop for Running<'_> {
        fn drop(&mut self) {
            self.0.store(if std::thread::panicking() { BROKEN } else { IDLE }, Release);
        }
    }
    guard(|| {
        let pool = required(pool.as_ref())?;
        pool.state.compare_exchange(IDLE, BUSY, Acquire, Acquire).map_err(|_| pool.refusal())?;
        let _running = Running(&pool.state);
        work(&mut *pool.pool.get())
    })
}

/// Makes a pool and starts its threads. A null `device` is a software heap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_create(
    device: *const TexpoolDevice,
    config: *const TexpoolConfig,
    pool: Option<&mut *mut TexpoolPool>,
) -> TexpoolStatus {
    let create = || {
        let given = arguments::read(config)?;
        let (config, user) = (given.to_config()?, User::new(given.user));
        #[cfg(windows)]
        if config.watch_files {
            crate::d3d9::stay_loaded();
        }
        let mut pool = Pool::new(Device::new(device, config.budget)?, config)?;
        if let Some(tell) = given.on_change {
            pool.on_change(move |handle, old, new| {
                tell(
                    user.get(),
                    handle.to_bits(),
                    with_exposed_provenance_mut(old),
                    with_exposed_provenance_mut(new),
                );
            });
        }
        if let Some(free) = given.on_out_of_memory {
            pool.on_out_of_memory(move |bytes| free(user.get(), bytes));
        }
        let (state, catalog) = (AtomicU8::new(IDLE), pool.catalog());
        Ok(Box::into_raw(Box::new(TexpoolPool { state, pool: pool.into(), catalog, config: given })))
    };
    guard(|| give(pool, create))
}

/// Frees every texture and joins the pool's threads, after which the library may be unloaded. No other call on
/// the pool may be running, or follow. Do not call it from `DllMain`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_destroy(pool: *mut TexpoolPool) -> TexpoolStatus {
    guard(|| {
        if required(pool.as_ref())?.state.swap(BUSY, Acquire) == BUSY {
            return Err((*pool).refusal());
        }
        // Its callbacks may still use the catalog.
        (*pool).pool.get().drop_in_place();
        (&raw mut (*pool).catalog).drop_in_place();
        drop(Box::from_raw(pool.cast::<std::mem::MaybeUninit<TexpoolPool>>()));
        Ok(())
    })
}

/// Says that the device is lost, and lets go of everything on it, so that it can be reset. Every call stays legal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_device_lost(pool: *mut TexpoolPool) -> TexpoolStatus {
    device_call(pool, |pool| {
        pool.device_lost();
        Ok(())
    })
}

/// Goes on after the device was reset or, unless `device` is null, on another one. It blocks for up to 50 ms to
/// bring the smallest mips back. After an error the pool is still waiting for a device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_device_reset(
    pool: *mut TexpoolPool,
    device: *const TexpoolDevice,
) -> TexpoolStatus {
    device_call(pool, |pool| {
        let budget = pool.config().budget;
        Ok(if device.is_null() {
            pool.device_reset()
        } else {
            pool.replace_device(Device::new(device, budget)?)
        }?)
    })
}

/// Removes texpool's own files from a cache, which is the usual one if `folder` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_clear_cache(folder: *const c_char) -> TexpoolStatus {
    guard(|| Ok(cache_in(folder)?.map_or(Ok(()), |cache| cache.clear().map(drop))?))
}
