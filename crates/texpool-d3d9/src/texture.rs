//! Device textures. Direct3D 9 has no arrays, so an array is its first layer, which holds the others.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};

use texpool::{Band, Kind, Shape};
use windows::Win32::Foundation::E_POINTER;
use windows::Win32::Graphics::Direct3D9::*;
use windows::core::{GUID, Interface, InterfaceRef, Result};

use crate::View;
use crate::caps::d3d_format;

/// A texture of a [`D3d9`](crate::D3d9) back end, which holds one reference to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture(usize);

impl Texture {
    pub(crate) const NONE: Self = Self(0);

    /// The texture that has this [`address`](texpool::Backend::address).
    ///
    /// # Safety
    /// The back end that it is passed to must have given that address, and not yet destroyed the texture.
    pub unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    pub(crate) fn new(device: &IDirect3DDevice9, shape: &Shape, pool: D3DPOOL) -> Result<Self> {
        let first = create(device, shape, pool)?;
        for layer in (1..shape.layers).filter(|_| shape.kind == Kind::Array) {
            let texture = create(device, shape, pool)?;
            // SAFETY: with this flag the data is the interface itself, which gains a reference.
            unsafe {
                first.SetPrivateData(
                    &layer_key(layer),
                    texture.as_raw(),
                    size_of::<usize>() as u32,
                    D3DSPD_IUNKNOWN as u32,
                )?
            };
        }
        Ok(Self(first.into_raw().expose_provenance()))
    }

    #[inline]
    pub(crate) fn as_raw(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    #[inline]
    pub(crate) fn view(&self) -> View<'_> {
        // SAFETY: the pool keeps no texture after destroying it.
        NonNull::new(self.as_raw()).map(|raw| unsafe { InterfaceRef::from_raw(raw) })
    }

    pub(crate) fn surface(
        &self,
        shape: &Shape,
        Band { level, layer, .. }: Band,
    ) -> Result<IDirect3DSurface9> {
        let texture = self.view().ok_or(E_POINTER)?;
        // SAFETY: they take only numbers.
        unsafe {
            if shape.kind == Kind::Cube {
                texture
                    .cast::<IDirect3DCubeTexture9>()?
                    .GetCubeMapSurface(D3DCUBEMAP_FACES(layer as i32), level)
            } else {
                array_layer(&texture, layer)
                    .ok_or(E_POINTER)?
                    .cast::<IDirect3DTexture9>()?
                    .GetSurfaceLevel(level)
            }
        }
    }
}

/// One layer of the view of an array, as a flat texture. Layer 0 is the view itself.
pub fn array_layer(view: &IDirect3DBaseTexture9, layer: u32) -> Option<IDirect3DBaseTexture9> {
    if layer == 0 {
        return Some(view.clone());
    }
    let (mut found, mut size) = (None::<IDirect3DBaseTexture9>, size_of::<usize>() as u32);
    // SAFETY: there is room for one interface, and the call adds the reference that `found` drops.
    _ = unsafe { view.GetPrivateData(&layer_key(layer), (&raw mut found).cast(), &mut size) };
    found
}

fn layer_key(layer: u32) -> GUID {
    GUID::from_values(layer, 0x7E29, 0x4B01, *b"texpool\0")
}

/// One flat texture or cube.
pub fn create(device: &IDirect3DDevice9, shape: &Shape, pool: D3DPOOL) -> Result<IDirect3DBaseTexture9> {
    let (Shape { width, height, levels, .. }, format) =
        (*shape, d3d_format(shape.format).unwrap_or_default());
    let (mut flat, mut cube) = (None, None);
    // SAFETY: the result has a place, and there is no shared handle.
    unsafe {
        if shape.kind == Kind::Cube {
            device.CreateCubeTexture(width, levels, 0, format, pool, &mut cube, null_mut())?;
        } else {
            device.CreateTexture(width, height, levels, 0, format, pool, &mut flat, null_mut())?;
        }
    }
    Ok(flat.map(Into::into).or(cube.map(Into::into)).ok_or(E_POINTER)?)
}

pub fn estimate(shape: &Shape) -> u64 {
    let count = if shape.kind == Kind::Array { shape.layers } else { 1 };
    texpool::estimate_gpu_bytes(&Shape { layers: shape.layers / count, ..*shape }) * u64::from(count)
}
