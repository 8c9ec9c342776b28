//! Takes over a texture that an engine's own loader has made.

use std::io;

use texpool::formats::{self, Image};
use texpool::{Backend, Catalog, Detail, Error, Handle, LoadOptions, Pool, Source};
use windows::Win32::Graphics::Direct3D9::*;
use windows::core::Interface;

/// A texture for [`adopt`].
pub struct Adoptee<'a> {
    /// A flat texture or a cube that can be locked, as managed ones can.
    pub texture: &'a IDirect3DBaseTexture9,
    /// What rules match, and errors name.
    pub name: &'a str,
    /// The RGBA colours of a `D3DFMT_P8` texture.
    pub palette: Option<&'a [[u8; 4]; 256]>,
}

/// Copies a texture's texels to the spill file, loads them through `catalog`, and blocks until they are
/// resident. The host can then release the original. After an error that is as it was, and still draws.
///
/// The handle's smallest mips are pinned, so that it never shows a placeholder. Automatic mips are made anew.
pub fn adopt<B: Backend>(
    pool: &mut Pool<B>,
    catalog: &Catalog,
    adoptee: &Adoptee,
    options: LoadOptions,
) -> Result<Handle, Error> {
    // A name is what precedes the last dot of a path.
    let name = format!("{}.adopted", adoptee.name);
    let (image, locked) = Locked::new(adoptee).map_err(|cause| Error::file(name.as_ref(), "", cause))?;
    let handle = catalog.load_image(&name, image, catalog.spill(&locked)?, options)?;
    drop(locked);

    let refusals = pool.stats().refusals;
    let result = pool.pin(handle, Detail::Pixels(0.0)).and_then(|()| match pool.wait(handle, Detail::Full) {
        Err(Error::NoRoom { .. }) if pool.stats().refusals > refusals => Err(Error::OutOfMemory),
        // Under a budget it streams like any other.
        Err(Error::NoRoom { .. }) if pool.residency(handle).resident.is_some() => Ok(()),
        result => result,
    });
    result.map(|()| handle).inspect_err(|_| _ = catalog.release(handle))
}

/// Every level of a texture while it is locked, as tightly packed bytes.
#[derive(Default)]
struct Locked {
    parts: Vec<Part>,
    size: u64,
    surfaces: Vec<IDirect3DSurface9>,
}

// SAFETY: a shared reference reaches only the locked memory, which nothing writes to.
unsafe impl Sync for Locked {}
// SAFETY: `Source` asks for it, but it is only ever lent.
unsafe impl Send for Locked {}

struct Part {
    start: u64,
    bits: *const u8,
    pitch: usize,
    row_bytes: usize,
}

impl Locked {
    fn new(adoptee: &Adoptee) -> Result<(Image, Self), formats::Error> {
        let unlockable =
            |error: windows::core::Error| io::Error::other(format!("it cannot be locked: {}", error.code()));
        let (cube, flat) =
            (adoptee.texture.cast::<IDirect3DCubeTexture9>(), adoptee.texture.cast::<IDirect3DTexture9>());
        // SAFETY: they take only numbers.
        let surface_at = |face: u32, level: u32| unsafe {
            match (&cube, &flat) {
                (Ok(cube), _) => {
                    Ok(cube.GetCubeMapSurface(D3DCUBEMAP_FACES(face as i32), level).map_err(unlockable)?)
                }
                (_, Ok(flat)) => Ok(flat.GetSurfaceLevel(level).map_err(unlockable)?),
                _ => Err(formats::Error::Unsupported("a volume texture".into())),
            }
        };
        let mut top = D3DSURFACE_DESC::default();
        // SAFETY: the pointer is to a live struct of the right type.
        let levels = unsafe {
            surface_at(0, 0)?.GetDesc(&mut top).map_err(unlockable)?;
            adoptee.texture.GetLevelCount()
        };
        let (image, mut locked) = (
            Image::from_direct3d(top.Format.0, (top.Width, top.Height), levels, cube.is_ok())?,
            Self::default(),
        );
        if top.Format == D3DFMT_P8 {
            let palette = adoptee
                .palette
                .ok_or_else(|| io::Error::other("it has indices, and no palette was given"))?;
            locked.add(palette.as_ptr().cast(), 0, (size_of_val(palette), 1));
            locked.add(palette.as_ptr().cast(), 0, (4, 1));
        }
        let shape = image.shape();
        for (face, level) in
            (0..shape.layers).flat_map(|face| (0..shape.levels).map(move |level| (face, level)))
        {
            let (surface, mut rect) = (surface_at(face, level)?, D3DLOCKED_RECT::default());
            // SAFETY: the pointer is to a live struct of the right type.
            unsafe {
                surface.LockRect(&mut rect, std::ptr::null(), (D3DLOCK_READONLY | D3DLOCK_NOSYSLOCK) as u32)
            }
            .map_err(unlockable)?;
            locked.surfaces.push(surface);
            locked.add(rect.pBits.cast(), rect.Pitch as usize, image.stored_rows(level));
        }
        Ok((image, locked))
    }

    fn add(&mut self, bits: *const u8, pitch: usize, (row_bytes, rows): (usize, u32)) {
        self.parts.push(Part { start: self.size, bits, pitch, row_bytes });
        self.size += row_bytes as u64 * u64::from(rows);
    }
}

impl Source for Locked {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_exact_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        if offset + buffer.len() as u64 > self.size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        while !buffer.is_empty() {
            let part = &self.parts[self.parts.partition_point(|part| part.start <= offset) - 1];
            let (row, column) = (
                (offset - part.start) as usize / part.row_bytes,
                (offset - part.start) as usize % part.row_bytes,
            );
            let (run, rest) = buffer.split_at_mut(buffer.len().min(part.row_bytes - column));
            // SAFETY: the run lies within one row of a level that is still locked, or of the borrowed palette.
            run.copy_from_slice(unsafe {
                std::slice::from_raw_parts(part.bits.add(row * part.pitch + column), run.len())
            });
            (offset, buffer) = (offset + run.len() as u64, rest);
        }
        Ok(())
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // SAFETY: each is locked, and its memory is not used again.
        self.surfaces.iter().for_each(|surface| _ = unsafe { surface.UnlockRect() });
    }
}
