//! Tells loss and lack of memory from other failures.

use texpool::Error;
use windows::Win32::Foundation::E_OUTOFMEMORY;
use windows::Win32::Graphics::Direct3D9::IDirect3DDevice9;
use windows::core::HRESULT;

const fn code(number: u32) -> HRESULT {
    HRESULT((0x8876_0000 | number) as i32)
}

const OUT_OF_VIDEO_MEMORY: HRESULT = code(380);
pub const NOT_AVAILABLE: HRESULT = code(2154);
/// `D3DERR_DRIVERINTERNALERROR`, `DEVICELOST` and `DEVICENOTRESET`, and from 9Ex `DEVICEREMOVED` and `DEVICEHUNG`.
const LOSSES: [HRESULT; 5] = [code(2087), code(2152), code(2153), code(2160), code(2164)];

pub fn check_alive(device: &IDirect3DDevice9) -> Result<(), Error> {
    // SAFETY: it takes no arguments.
    match unsafe { device.TestCooperativeLevel() } {
        Err(error) if LOSSES.contains(&error.code()) => Err(Error::DeviceLost),
        _ => Ok(()),
    }
}

pub trait Explain<T> {
    fn explain(self, device: &IDirect3DDevice9) -> Result<T, Error>;
}

impl<T> Explain<T> for windows::core::Result<T> {
    fn explain(self, device: &IDirect3DDevice9) -> Result<T, Error> {
        self.or_else(|error| {
            // A lost device may give any error.
            check_alive(device)?;
            Err(match error.code() {
                OUT_OF_VIDEO_MEMORY | E_OUTOFMEMORY => Error::OutOfMemory,
                code if LOSSES.contains(&code) => Error::DeviceLost,
                code => Error::System(format!("Direct3D 9 failed with {code}")),
            })
        })
    }
}
