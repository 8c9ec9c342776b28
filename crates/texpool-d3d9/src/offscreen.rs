//! A device for tools and tests, which have no engine to make one.

use std::ptr::{null, null_mut};

use texpool::Kind;
use windows::Win32::Foundation::{E_FAIL, E_POINTER, HWND};
use windows::Win32::Graphics::Direct3D9::*;
use windows::Win32::UI::WindowsAndMessaging::{CreateWindowExW, DestroyWindow, WS_POPUP};
use windows::core::{Interface, Result, w};

use crate::array_layer;

/// A windowed device with a depth buffer, on a hidden window.
pub struct Offscreen {
    /// Reading back changes its state.
    pub device: IDirect3DDevice9,
    _window: Window,
}

struct Window(HWND);

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: it is ours, and this is the thread that made it.
        _ = unsafe { DestroyWindow(self.0) };
    }
}

impl Offscreen {
    /// One whose back buffer has this size. With `is_ex` it is a 9Ex device.
    pub fn new(width: u32, height: u32, is_ex: bool) -> Result<Self> {
        let (mut device, mut settings) = (None, Self::settings(width, height));
        // Otherwise Direct3D cuts the precision of this thread's doubles.
        let flags = (D3DCREATE_HARDWARE_VERTEXPROCESSING | D3DCREATE_FPU_PRESERVE) as u32;
        // SAFETY: the pointers are to live values of the right types.
        unsafe {
            let window = Window(CreateWindowExW(
                Default::default(),
                w!("STATIC"),
                None,
                WS_POPUP,
                0,
                0,
                1,
                1,
                None,
                None,
                None,
                None,
            )?);
            let direct3d = if is_ex {
                Direct3DCreate9Ex(D3D_SDK_VERSION)?.into()
            } else {
                Direct3DCreate9(D3D_SDK_VERSION).ok_or(E_FAIL)?
            };
            direct3d.CreateDevice(0, D3DDEVTYPE_HAL, window.0, flags, &mut settings, &mut device)?;
            Ok(Self { device: device.ok_or(E_POINTER)?, _window: window })
        }
    }

    /// What it is made with, and can be reset with.
    pub fn settings(width: u32, height: u32) -> D3DPRESENT_PARAMETERS {
        D3DPRESENT_PARAMETERS {
            BackBufferWidth: width,
            BackBufferHeight: height,
            BackBufferFormat: D3DFMT_A8R8G8B8,
            SwapEffect: D3DSWAPEFFECT_COPY,
            Windowed: true.into(),
            EnableAutoDepthStencil: true.into(),
            AutoDepthStencilFormat: D3DFMT_D24X8,
            ..Default::default()
        }
    }

    /// The texels of a render target in `A8R8G8B8`, as RGBA.
    pub fn pixels(&self, target: &IDirect3DSurface9) -> Result<Vec<u8>> {
        let (mut size, mut copy, mut locked) = (D3DSURFACE_DESC::default(), None, D3DLOCKED_RECT::default());
        // SAFETY: the pointers are to live values of the right types, and the rows are read while they are locked.
        unsafe {
            target.GetDesc(&mut size)?;
            self.device.CreateOffscreenPlainSurface(
                size.Width,
                size.Height,
                size.Format,
                D3DPOOL_SYSTEMMEM,
                &mut copy,
                null_mut(),
            )?;
            let copy = copy.ok_or(E_POINTER)?;
            self.device.GetRenderTargetData(target, &copy)?;
            copy.LockRect(&mut locked, null(), D3DLOCK_READONLY as u32)?;
            let row = |y: usize| {
                std::slice::from_raw_parts(
                    locked.pBits.add(y * locked.Pitch as usize).cast::<[u8; 4]>(),
                    size.Width as usize,
                )
            };
            let texels: Vec<_> =
                (0..size.Height as usize).flat_map(row).map(|&[b, g, r, a]| [r, g, b, a]).collect();
            copy.UnlockRect().map(|()| texels.into_flattened())
        }
    }

    /// The size of a level, and one layer of it as RGBA. The default pool cannot be locked, so it is drawn.
    pub fn sample(
        &self,
        view: &IDirect3DBaseTexture9,
        kind: Kind,
        level: u32,
        layer: u32,
    ) -> Result<((u32, u32), Vec<u8>)> {
        let texture = array_layer(view, if kind == Kind::Array { layer } else { 0 }).ok_or(E_POINTER)?;
        let (device, mut size, mut target) = (&self.device, D3DSURFACE_DESC::default(), None);
        // SAFETY: the pointers are to live values of the right types, and the vertices are as the FVF says.
        unsafe {
            match kind {
                Kind::Cube => texture.cast::<IDirect3DCubeTexture9>()?.GetLevelDesc(level, &mut size)?,
                _ => texture.cast::<IDirect3DTexture9>()?.GetLevelDesc(level, &mut size)?,
            }
            device.CreateRenderTarget(
                size.Width,
                size.Height,
                D3DFMT_A8R8G8B8,
                D3DMULTISAMPLE_NONE,
                0,
                false,
                &mut target,
                null_mut(),
            )?;
            let (target, back_buffer) = (target.ok_or(E_POINTER)?, device.GetRenderTarget(0)?);
            // A depth buffer may not be smaller than the target, even when it is not used.
            let depth = device.GetDepthStencilSurface().ok();
            device.SetDepthStencilSurface(None)?;
            device.SetRenderTarget(0, &target)?;
            device.SetRenderState(D3DRS_ZENABLE, 0)?;
            device.SetTexture(0, &texture)?;
            for (state, value) in [
                (D3DSAMP_MIPFILTER, D3DTEXF_POINT.0 as u32),
                (D3DSAMP_MAXMIPLEVEL, level),
                (D3DSAMP_MIPMAPLODBIAS, (-4.0_f32).to_bits()),
            ] {
                device.SetSamplerState(0, state, value)?;
            }
            device.SetTextureStageState(0, D3DTSS_COLOROP, D3DTOP_SELECTARG1.0 as u32)?;
            device.SetFVF(D3DFVF_XYZRHW | D3DFVF_TEX1 | D3DFVF_TEXTUREFORMAT3 << 16)?;
            let corner = |[u, v]: [f32; 2]| {
                let [s, t, r] = if kind == Kind::Cube {
                    direction(layer, 2.0 * u - 1.0, 2.0 * v - 1.0)
                } else {
                    [u, v, 0.0]
                };
                // Pixel centres lie on whole numbers.
                [u * size.Width as f32 - 0.5, v * size.Height as f32 - 0.5, 0.0, 1.0, s, t, r]
            };
            let corners = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(corner);
            device.BeginScene()?;
            let drawn = device.DrawPrimitiveUP(
                D3DPT_TRIANGLESTRIP,
                2,
                corners.as_ptr().cast(),
                size_of_val(&corners[0]) as u32,
            );
            device
                .EndScene()
                .and(device.SetTexture(0, None))
                .and(device.SetRenderTarget(0, &back_buffer))
                .and(device.SetDepthStencilSurface(depth.as_ref()))
                .and(drawn)?;
            Ok(((size.Width, size.Height), self.pixels(&target)?))
        }
    }
}

/// To a point of a cube's face, which runs from -1 to 1 across and down.
fn direction(face: u32, x: f32, y: f32) -> [f32; 3] {
    [[1.0, -y, -x], [-1.0, -y, x], [x, 1.0, y], [x, -1.0, -y], [x, -y, 1.0], [-x, -y, -1.0]][face as usize]
}
