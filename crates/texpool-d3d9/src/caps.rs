//! Which textures a device can make and filter.

use texpool::{Format, Kind, Shape};
use windows::Win32::Graphics::Direct3D9::*;
use windows::core::Result;

/// RGBA bytes go up as `A8R8G8B8`, which every device has, with red and blue swapped on the way.
pub fn d3d_format(format: Format) -> Option<D3DFORMAT> {
    if format == Format::Rgba8 { Some(D3DFMT_A8R8G8B8) } else { format.to_direct3d().map(D3DFORMAT) }
}

#[derive(Default)]
pub struct Caps {
    all: D3DCAPS9,
    /// With whether it is for cubes.
    formats: Vec<(Format, bool)>,
}

impl Caps {
    pub fn of(device: &IDirect3DDevice9) -> Result<Self> {
        let (mut all, mut mode) = (D3DCAPS9::default(), D3DDISPLAYMODE::default());
        // SAFETY: the pointers are to live structs of the right types.
        let direct3d = unsafe {
            device.GetDeviceCaps(&mut all)?;
            device.GetDisplayMode(0, &mut mode)?;
            device.GetDirect3D()?
        };
        // A full-screen back buffer may have alpha, which an adapter's format never has.
        let adapter_format = if mode.Format == D3DFMT_A8R8G8B8 { D3DFMT_X8R8G8B8 } else { mode.Format };
        let is_filtered = |&(format, is_cube): &(Format, bool)| {
            let (kind, usage) =
                (if is_cube { D3DRTYPE_CUBETEXTURE } else { D3DRTYPE_TEXTURE }, D3DUSAGE_QUERY_FILTER as u32);
            // SAFETY: it takes only numbers.
            d3d_format(format).is_some_and(|format| unsafe {
                direct3d
                    .CheckDeviceFormat(
                        all.AdapterOrdinal,
                        all.DeviceType,
                        adapter_format,
                        usage,
                        kind,
                        format,
                    )
                    .is_ok()
            })
        };
        let formats = Format::all_of_direct3d().flat_map(|format| [(format, false), (format, true)]);
        Ok(Self { formats: formats.filter(is_filtered).collect(), all })
    }

    pub fn allow(&self, shape: &Shape) -> bool {
        let (Shape { width, height, .. }, is_cube) = (*shape, shape.kind == Kind::Cube);
        let has = |flag: i32| self.all.TextureCaps & flag as u32 != 0;
        let (mips, needs_power_of_two) = if is_cube {
            (D3DPTEXTURECAPS_MIPCUBEMAP, has(D3DPTEXTURECAPS_CUBEMAP_POW2))
        } else {
            let is_excused =
                has(D3DPTEXTURECAPS_NONPOW2CONDITIONAL) && shape.levels == 1 && !shape.format.is_compressed();
            (D3DPTEXTURECAPS_MIPMAP, has(D3DPTEXTURECAPS_POW2) && !is_excused)
        };
        let (block, most_aspect) = (shape.format.block_size().0, self.all.MaxTextureAspectRatio);
        self.formats.contains(&(shape.format, is_cube))
            && (!is_cube || has(D3DPTEXTURECAPS_CUBEMAP))
            && (shape.levels == 1 || has(mips))
            && (!needs_power_of_two || width.is_power_of_two() && height.is_power_of_two())
            && (width == height || !has(D3DPTEXTURECAPS_SQUAREONLY))
            && (most_aspect == 0 || width.max(height).div_ceil(width.min(height)) <= most_aspect)
            && width <= self.all.MaxTextureWidth
            && height <= self.all.MaxTextureHeight
            && width.is_multiple_of(block)
            && height.is_multiple_of(block)
    }
}
