//! Takes textures through a pool and back from its device.

use std::path::Path;

use anyhow::{Context, Result};
use texpool::formats::to_rgba8;
use texpool::{Backend, Config, Detail, Error, Handle, Heap, Pool, Shape};
use texpool_wgpu::Wgpu;

use super::Pictures;
use crate::device;

/// Gives a level and layer of a view of that shape, as RGBA.
type ReadBack<B> = dyn for<'a> Fn(<B as Backend>::View<'a>, &Shape, u32, u32) -> Result<Vec<u8>>;

pub struct Via<B: Backend> {
    pool: Pool<B>,
    read_back: Box<ReadBack<B>>,
}

fn config() -> Config {
    let mut config = Config::with_budget(u64::MAX >> 1);
    // One export should not push a game's textures out of the cache.
    (config.cache, config.warm_start) = (None, None);
    config
}

/// `largest` is the size of the largest texture.
pub fn software(largest: u64) -> Result<Via<Heap>> {
    // If the system has not that much, the smaller textures can still be had.
    let mut sizes = std::iter::successors(Some(largest + largest / 8 + (1 << 20)), |size| {
        (*size > 1 << 20).then_some(size / 2)
    });
    let heap = sizes.find_map(|size| Heap::new(size).ok()).context("there is no memory for a heap")?;
    let read_back = Box::new(|view: texpool::Texels, shape: &Shape, level, layer| {
        Ok(to_rgba8(shape, level, view.level(level, layer))?)
    });
    Ok(Via { pool: Pool::new(heap, config())?, read_back })
}

pub fn wgpu() -> Result<Via<Wgpu>> {
    let (adapter, _) = device::find_adapter(None)?;
    let mut descriptor = Wgpu::device_descriptor(&adapter, 0);
    if adapter.get_info().backend == wgpu::Backend::Gl {
        // It cannot read compressed textures back.
        descriptor.required_features = wgpu::Features::empty();
    }
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
    let pool = Pool::new(Wgpu::new(&device, &queue), config())?;
    let read_back = move |view: &wgpu::TextureView, shape: &Shape, level, layer| {
        Ok(to_rgba8(shape, level, &device::read_back(&device, &queue, view.texture(), level, layer)?)?)
    };
    Ok(Via { pool, read_back: Box::new(read_back) })
}

#[cfg(windows)]
pub fn d3d9() -> Result<Via<texpool_d3d9::D3d9>> {
    let offscreen = texpool_d3d9::Offscreen::new(1, 1, false).context("there is no Direct3D 9 device")?;
    let pool = Pool::new(texpool_d3d9::D3d9::new(&offscreen.device), config())?;
    let read_back = move |view: texpool_d3d9::View, shape: &Shape, level, layer| {
        Ok(offscreen.sample(view.as_deref().context("the device is lost")?, shape.kind, level, layer)?.1)
    };
    Ok(Via { pool, read_back: Box::new(read_back) })
}

impl<B: Backend> Via<B> {
    /// Passes the position of each of a file's textures to `take`, with a way to get its pictures.
    pub fn each_texture(
        &mut self,
        path: &Path,
        level: u32,
        mut take: impl FnMut(usize, &mut dyn FnMut() -> Result<Pictures>),
    ) -> Result<()> {
        let dictionary = self.pool.open(path)?;
        for (position, handle) in self.pool.textures(dictionary).into_iter().enumerate() {
            take(position, &mut || self.read(handle, level));
        }
        self.pool.close(dictionary);
        self.pool.next_frame()?;
        Ok(())
    }

    fn read(&mut self, handle: Handle, level: u32) -> Result<Pictures> {
        self.pool.wait(handle, Detail::Level(level)).map_err(|error| match error {
            Error::File { cause, .. } => anyhow::anyhow!(cause),
            other => other.into(),
        })?;
        let residency = self.pool.residency(handle);
        let (shape, top) = residency.shape.zip(residency.resident).context("nothing is resident")?;
        let level = level.checked_sub(top).context("the device cannot take a texture so large")?;
        let layer = |layer| (self.read_back)(self.pool.view(handle), &shape, level, layer);
        Ok(Pictures {
            size: shape.level_size(level),
            layers: (0..shape.layers).map(layer).collect::<Result<_>>()?,
        })
    }
}
