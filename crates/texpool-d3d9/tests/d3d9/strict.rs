//! Stands between a back end and the device, and refuses what Microsoft's reference forbids but Wine forgives.
//!
//! Only the methods below may be called at all, so any change of state or any drawing ends the test.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null;
use std::rc::Rc;
use std::thread::ThreadId;

use texpool_d3d9::sys::*;
use windows::Win32::Foundation::{HANDLE, POINT, RECT, S_OK};
use windows::core::{HRESULT, Interface};

pub const DEVICE_LOST: HRESULT = HRESULT(0x8876_0868_u32 as i32);
pub const OUT_OF_VIDEO_MEMORY: HRESULT = HRESULT(0x8876_017C_u32 as i32);
const METHODS: usize = size_of::<IDirect3DDevice9_Vtbl>() / size_of::<usize>();

type Raw = *mut c_void;

#[repr(C)]
pub struct Strict {
    table: Box<IDirect3DDevice9_Vtbl>,
    real: IDirect3DDevice9,
    thread: ThreadId,
    failures: Cell<(u32, u32, HRESULT)>,
    pub is_lost: Cell<bool>,
    pub evictions: Cell<u32>,
    pub change_caps: Cell<fn(&mut D3DCAPS9)>,
}

/// Sets a method to one that checks its arguments, and then calls the real one.
macro_rules! allow {
    ($table:ident, $method:ident($($name:ident: $kind:ty),*) $(, |$strict:ident| $check:expr)?) => {{
        unsafe extern "system" fn call(this: Raw, $($name: $kind),*) -> HRESULT {
            // SAFETY: this table belongs to a `Strict`, and the arguments are the caller's.
            unsafe {
                let strict = Strict::at(this);
                $(
                    let $strict = strict;
                    let result: HRESULT = $check;
                    if result.is_err() {
                        return result;
                    }
                )?
                (strict.real.vtable().$method)(strict.real.as_raw(), $($name),*)
            }
        }
        $table.$method = call;
    }};
}

impl Strict {
    pub fn new(real: &IDirect3DDevice9) -> Rc<Self> {
        extern "system" fn forbidden() {
            panic!("a back end called a method of the device that it has no business with");
        }
        unsafe extern "system" fn add_reference(this: Raw) -> u32 {
            // SAFETY: `device` made it from an `Rc`.
            unsafe { Rc::increment_strong_count(this.cast::<Strict>()) };
            1
        }
        unsafe extern "system" fn release(this: Raw) -> u32 {
            // SAFETY: as above.
            unsafe { Rc::decrement_strong_count(this.cast::<Strict>()) };
            1
        }
        unsafe extern "system" fn caps(this: Raw, caps: *mut D3DCAPS9) -> HRESULT {
            // SAFETY: as for `allow`.
            unsafe { *caps = Strict::at(this).caps() };
            S_OK
        }
        // SAFETY: the table is nothing but function pointers, and `forbidden` never returns.
        let table: IDirect3DDevice9_Vtbl =
            unsafe { std::mem::transmute([forbidden as extern "system" fn(); METHODS]) };
        let mut table = Box::new(table);
        (table.base__.AddRef, table.base__.Release, table.GetDeviceCaps) = (add_reference, release, caps);
        allow!(table, GetDirect3D(out: *mut Raw));
        allow!(table, GetDisplayMode(chain: u32, mode: *mut D3DDISPLAYMODE));
        allow!(table, CreateQuery(kind: D3DQUERYTYPE, out: *mut Raw));
        allow!(table, TestCooperativeLevel(), |strict| if strict.is_lost.get() { DEVICE_LOST } else { S_OK });
        allow!(table, EvictManagedResources(), |strict| {
            strict.evictions.update(|count| count + 1);
            S_OK
        });
        allow!(
            table,
            CreateTexture(width: u32, height: u32, levels: u32, usage: u32, format: D3DFORMAT, pool: D3DPOOL, out: *mut Raw, shared: *mut HANDLE),
            |strict| strict.check_creation([width, height, levels, usage], format, pool)
        );
        allow!(
            table,
            CreateCubeTexture(side: u32, levels: u32, usage: u32, format: D3DFORMAT, pool: D3DPOOL, out: *mut Raw, shared: *mut HANDLE),
            |strict| strict.check_creation([side, side, levels, usage], format, pool)
        );
        allow!(table, UpdateSurface(from: Raw, part: *const RECT, to: Raw, place: *const POINT), |_strict| {
            let [from, to] = [&from, &to].map(|raw| IDirect3DSurface9::from_raw_borrowed(raw).expect("a surface"));
            check_update(from, part.as_ref(), to, *place);
            S_OK
        });
        Rc::new(Self {
            table,
            real: real.clone(),
            thread: std::thread::current().id(),
            failures: Cell::new((0, 0, S_OK)),
            is_lost: Cell::new(false),
            evictions: Cell::new(0),
            change_caps: Cell::new(|_| {}),
        })
    }

    /// Has `count` textures in the default pool fail, after so many more have been made.
    pub fn fail_after(&self, successes: u32, count: u32, failure: HRESULT) {
        self.failures.set((successes, count, failure));
    }

    pub fn device(self: &Rc<Self>) -> IDirect3DDevice9 {
        // SAFETY: it begins with a table of the device's methods.
        unsafe { IDirect3DDevice9::from_raw(Rc::into_raw(self.clone()).cast_mut().cast()) }
    }

    unsafe fn at<'a>(this: Raw) -> &'a Self {
        // SAFETY: the caller's.
        let strict = unsafe { &*this.cast::<Self>() };
        assert_eq!(strict.thread, std::thread::current().id(), "the device was called from another thread");
        strict
    }

    fn caps(&self) -> D3DCAPS9 {
        let mut caps = D3DCAPS9::default();
        // SAFETY: the pointer is to a live struct of the right type.
        unsafe { self.real.GetDeviceCaps(&mut caps) }.unwrap();
        self.change_caps.get()(&mut caps);
        caps
    }

    fn check_creation(
        &self,
        [width, height, levels, usage]: [u32; 4],
        format: D3DFORMAT,
        pool: D3DPOOL,
    ) -> HRESULT {
        let caps = self.caps();
        assert!(
            usage == 0 && [D3DPOOL_DEFAULT, D3DPOOL_SYSTEMMEM].contains(&pool),
            "{pool:?}, usage {usage}"
        );
        assert!(
            width <= caps.MaxTextureWidth && height <= caps.MaxTextureHeight,
            "{width}x{height} is too large"
        );
        assert!(
            (1..=width.max(height).ilog2() + 1).contains(&levels),
            "{width}x{height} with {levels} levels"
        );
        assert!((width | height).is_multiple_of(block(format)), "{width}x{height} is not whole blocks");
        let is_power_of_two = width.is_power_of_two() && height.is_power_of_two();
        assert!(is_power_of_two || caps.TextureCaps & D3DPTEXTURECAPS_POW2 as u32 == 0, "{width}x{height}");
        match self.failures.get() {
            _ if pool != D3DPOOL_DEFAULT => S_OK,
            _ if self.is_lost.get() => DEVICE_LOST,
            (_, 0, _) => S_OK,
            (successes @ 1.., count, failure) => {
                self.fail_after(successes - 1, count, failure);
                S_OK
            }
            (_, count, failure) => {
                self.fail_after(0, count - 1, failure);
                self.is_lost.set(failure == DEVICE_LOST);
                failure
            }
        }
    }
}

fn block(format: D3DFORMAT) -> u32 {
    if format.0.to_le_bytes().starts_with(b"DXT") { 4 } else { 1 }
}

fn check_update(from: &IDirect3DSurface9, part: Option<&RECT>, to: &IDirect3DSurface9, place: POINT) {
    let [mut source, mut target] = [D3DSURFACE_DESC::default(); 2];
    // SAFETY: the pointers are to live structs of the right types.
    unsafe {
        from.GetDesc(&mut source).and(to.GetDesc(&mut target)).unwrap();
        from.LockRect(&mut D3DLOCKED_RECT::default(), null(), D3DLOCK_READONLY as u32)
            .expect("the source is not locked");
        from.UnlockRect().unwrap();
    }
    assert_eq!(
        (source.Pool, target.Pool, source.Format),
        (D3DPOOL_SYSTEMMEM, D3DPOOL_DEFAULT, target.Format)
    );
    let whole = RECT { left: 0, top: 0, right: source.Width as i32, bottom: source.Height as i32 };
    let (rect, block) = (*part.unwrap_or(&whole), block(source.Format) as i32);
    assert!(0 <= rect.left && rect.left < rect.right && rect.right <= whole.right, "{rect:?} of {whole:?}");
    assert!(0 <= rect.top && rect.top < rect.bottom && rect.bottom <= whole.bottom, "{rect:?} of {whole:?}");
    assert!(
        part.is_none() || (rect.left | rect.top | rect.right | rect.bottom) % block == 0,
        "{rect:?} splits a block"
    );
    for (start, length, limit) in
        [(place.x, rect.right - rect.left, target.Width), (place.y, rect.bottom - rect.top, target.Height)]
    {
        let (end, limit) = (start + length, limit as i32);
        assert!(
            start >= 0 && start % block == 0 && (end == limit || end < limit && end % block == 0),
            "{rect:?} at {place:?}"
        );
    }
}
