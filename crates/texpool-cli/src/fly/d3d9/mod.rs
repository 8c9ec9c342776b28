//! Draws the city with Direct3D 9.
#![expect(unsafe_code, reason = "every Direct3D call is foreign")]

mod shader;

use std::ptr::{null, null_mut};

use anyhow::{Context, Result};
use texpool::{ColourSpace, Kind, Pool};
use texpool_d3d9::sys::*;
use texpool_d3d9::{D3d9, Offscreen};
use windows::Win32::Foundation::HWND;
use winit::raw_window_handle::{HasWindowHandle, RawWindowHandle};

use super::camera::focal_length;
use super::face::{Face, NEAR};
use super::panel::Overlay;
use super::window::Surface;
use super::{HEIGHT, Renderer, WIDTH};

pub struct Direct3d9 {
    offscreen: Offscreen,
    window: Option<Surface>,
    /// For flat textures and for cubes.
    shaders: [IDirect3DPixelShader9; 2],
    /// One transparent texel, for faces that have only paint.
    blank: IDirect3DTexture9,
}

impl Direct3d9 {
    pub fn new(window: Option<Surface>) -> Result<(Self, D3d9)> {
        let offscreen = Offscreen::new(WIDTH, HEIGHT, false).context("there is no Direct3D 9 device")?;
        let (device, mut blank, mut locked) = (&offscreen.device, None, D3DLOCKED_RECT::default());
        let [right, up] = [2.0 / WIDTH as f32, -2.0 / HEIGHT as f32];
        // Depth is reversed and has no far plane. Pixel centres lie on whole numbers, so all moves by half of one.
        let projection: [[f32; 4]; 4] = [
            [right * focal_length(), 0.0, 0.0, 0.0],
            [0.0, up * focal_length(), 0.0, 0.0],
            [-right / 2.0, -up / 2.0, 0.0, 1.0],
            [0.0, 0.0, NEAR, 0.0],
        ];
        // SAFETY: the pointers are to live values of the right types, and the texel is written while it is locked.
        unsafe {
            device.SetTransform(D3DTS_PROJECTION, projection.as_ptr().cast())?;
            device.SetFVF(
                D3DFVF_XYZ | D3DFVF_TEX2 | D3DFVF_TEXTUREFORMAT3 << 16 | D3DFVF_TEXTUREFORMAT3 << 18,
            )?;
            for (state, value) in [
                (D3DRS_LIGHTING, 0),
                (D3DRS_CULLMODE, D3DCULL_NONE.0),
                (D3DRS_ZFUNC, D3DCMP_GREATEREQUAL.0),
                (D3DRS_SRGBWRITEENABLE, 1),
            ] {
                device.SetRenderState(state, value as u32)?;
            }
            for state in [D3DSAMP_MAGFILTER, D3DSAMP_MINFILTER, D3DSAMP_MIPFILTER] {
                device.SetSamplerState(0, state, D3DTEXF_LINEAR.0 as u32)?;
            }
            for state in [D3DSAMP_ADDRESSU, D3DSAMP_ADDRESSV] {
                device.SetSamplerState(0, state, D3DTADDRESS_CLAMP.0 as u32)?;
            }
            device.CreateTexture(1, 1, 1, 0, D3DFMT_A8R8G8B8, D3DPOOL_MANAGED, &mut blank, null_mut())?;
            let blank = blank.context("there is no texture")?;
            blank.LockRect(0, &mut locked, null(), 0)?;
            locked.pBits.cast::<u32>().write(0);
            blank.UnlockRect(0)?;
            let [flat, cube] =
                [Kind::Flat, Kind::Cube].map(|kind| device.CreatePixelShader(shader::tokens(kind).as_ptr()));
            let backend = D3d9::new(device);
            Ok((Self { shaders: [flat?, cube?], blank, offscreen, window }, backend))
        }
    }

    fn draw_face(&self, pool: &Pool<D3d9>, face: &Face) -> windows::core::Result<()> {
        let (device, handle) = (&self.offscreen.device, face.handle());
        let view = face.texture.and_then(|(handle, detail)| pool.select(handle, detail));
        let is_cube = view.is_some() && handle.is_some_and(|handle| handle.kind() == Kind::Cube);
        let shape = handle.and_then(|handle| pool.residency(handle).shape);
        let corner = |[u, v]: [f32; 2]| {
            let position = (face.origin + u * face.across + v * face.down).to_array();
            // A wall shows a cube's first face.
            [position, if is_cube { [1.0, 1.0 - 2.0 * v, 1.0 - 2.0 * u] } else { [u, v, 0.0] }, position]
        };
        let corners = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(corner);
        // SAFETY: the constants are as many as is said, and the vertices are as the FVF says.
        unsafe {
            device.SetTexture(0, view.as_deref().unwrap_or(&self.blank))?;
            device.SetSamplerState(
                0,
                D3DSAMP_SRGBTEXTURE,
                shape.is_none_or(|shape| shape.colour_space == ColourSpace::Srgb).into(),
            )?;
            device.SetPixelShader(&self.shaders[usize::from(is_cube)])?;
            let constants = shader::constants(face);
            device.SetPixelShaderConstantF(0, constants.as_ptr().cast(), constants.len() as u32)?;
            device.DrawPrimitiveUP(
                D3DPT_TRIANGLESTRIP,
                2,
                corners.as_ptr().cast(),
                size_of_val(&corners[0]) as u32,
            )
        }
    }
}

impl Renderer for Direct3d9 {
    type Backend = D3d9;
    const NAME: &str = "d3d9";
    const PAINTS_OVERLAY: bool = false;

    fn draw(&mut self, pool: &Pool<D3d9>, faces: &[Face]) -> Result<()> {
        let device = &self.offscreen.device;
        // SAFETY: they take only numbers and nulls.
        unsafe {
            device.Clear(0, null(), (D3DCLEAR_TARGET | D3DCLEAR_ZBUFFER) as u32, 0, 0.0, 0)?;
            device.BeginScene()?;
            let drawn = faces.iter().try_for_each(|face| self.draw_face(pool, face));
            device.EndScene().and(device.SetTexture(0, None)).and(drawn)?;
            // It fails only if the device is lost, which the pool finds out too.
            if let Ok(query) = device
                .CreateQuery(D3DQUERYTYPE_EVENT)
                .and_then(|query| query.Issue(D3DISSUE_END).map(|()| query))
            {
                let mut is_done = 0_i32;
                while query.GetData((&raw mut is_done).cast(), 4, D3DGETDATA_FLUSH).is_ok() && is_done == 0 {
                    std::thread::sleep(std::time::Duration::from_micros(200));
                }
            }
        }
        Ok(())
    }

    // The old device goes with the old back end.
    fn lose_device(&mut self) -> Result<()> {
        Ok(())
    }

    fn new_device(&mut self, _: &Pool<D3d9>) -> Result<D3d9> {
        let (renderer, backend) = Self::new(self.window.clone())?;
        *self = renderer;
        Ok(backend)
    }

    fn present(&mut self, _: &Overlay) -> Result<()> {
        if let Some(window) = &self.window
            && let RawWindowHandle::Win32(handle) = window.window_handle()?.as_raw()
        {
            // SAFETY: the window is alive. It fails only if the device is lost.
            _ = unsafe {
                self.offscreen.device.Present(null(), null(), HWND(handle.hwnd.get() as _), null())
            };
        }
        Ok(())
    }

    fn pixels(&mut self) -> Result<Vec<u8>> {
        // SAFETY: it takes only a number.
        Ok(self.offscreen.pixels(&unsafe { self.offscreen.device.GetRenderTarget(0) }?)?)
    }
}
