//! A bounded set of system-memory surfaces, which are used again and again.
//!
//! Locking a surface that the device has still to read would stall, so each serves one upload at a time.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use texpool::{Fence, Shape};
use windows::Win32::Graphics::Direct3D9::*;
use windows::core::{Interface, Result};

use crate::texture;

const PAGE: u64 = 4 << 10;

/// The last level of a texture in system memory.
pub struct Surface {
    pub holder: Shape,
    pub raw: IDirect3DSurface9,
}

impl Surface {
    pub fn new(device: &IDirect3DDevice9, holder: Shape) -> Result<Self> {
        let texture: IDirect3DTexture9 = texture::create(device, &holder, D3DPOOL_SYSTEMMEM)?.cast()?;
        // SAFETY: it takes only a number. The surface keeps its texture alive.
        Ok(Self { holder, raw: unsafe { texture.GetSurfaceLevel(holder.levels - 1) }? })
    }

    pub fn lock(&self) -> Result<D3DLOCKED_RECT> {
        let mut locked = D3DLOCKED_RECT::default();
        // SAFETY: the pointer is to a live struct of the right type.
        unsafe { self.raw.LockRect(&mut locked, std::ptr::null(), D3DLOCK_NOSYSLOCK as u32) }.map(|()| locked)
    }

    pub fn unlock(&self) -> Result<()> {
        // SAFETY: it takes no arguments.
        unsafe { self.raw.UnlockRect() }
    }
}

pub fn cost(holder: &Shape) -> u64 {
    holder.bytes().next_multiple_of(PAGE)
}

#[derive(Default)]
pub struct Scratch {
    pub cap: u64,
    /// Those that are lent count too.
    pub bytes: u64,
    free: FxHashMap<Shape, Vec<Surface>>,
    in_flight: VecDeque<(Fence, Surface)>,
}

impl Scratch {
    /// `None` if there is no room until more has `finished`.
    pub fn take(
        &mut self,
        device: &IDirect3DDevice9,
        holder: Shape,
        finished: Fence,
    ) -> Result<Option<Surface>> {
        while let Some((_, surface)) = self.in_flight.pop_front_if(|(fence, _)| *fence <= finished) {
            self.free.entry(surface.holder).or_default().push(surface);
        }
        if let Some(surface) = self.free.get_mut(&holder).and_then(Vec::pop) {
            return Ok(Some(surface));
        }
        let is_short = |held: u64| held + cost(&holder) > self.cap;
        let busy = || self.in_flight.iter().map(|(_, surface)| surface.holder);
        if is_short(self.bytes)
            && busy().any(|other| other == holder)
            && busy().map(|other| cost(&other)).sum::<u64>() >= self.cap / 2
        {
            // Waiting for that one is cheaper than making each anew, unless most of the room lies idle.
            return Ok(None);
        } else if is_short(self.bytes) {
            self.free.retain(|other, surfaces| {
                while is_short(self.bytes) && surfaces.pop().is_some() {
                    self.bytes -= cost(other);
                }
                !surfaces.is_empty()
            });
        }
        if is_short(self.bytes) && !self.in_flight.is_empty() {
            return Ok(None);
        }
        Surface::new(device, holder).inspect(|_| self.bytes += cost(&holder)).map(Some)
    }

    /// It is used again once `fence` has finished.
    pub fn give_back(&mut self, surface: Surface, fence: Fence) {
        self.in_flight.push_back((fence, surface));
    }

    /// Frees all that are not lent. The runtime keeps those that are in flight for as long as it needs them.
    pub fn release(&mut self) {
        let idle = self.free.drain().flat_map(|(_, surfaces)| surfaces);
        self.bytes -= idle
            .chain(self.in_flight.drain(..).map(|(_, surface)| surface))
            .map(|surface| cost(&surface.holder))
            .sum::<u64>();
    }
}
