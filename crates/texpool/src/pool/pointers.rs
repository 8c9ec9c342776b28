//! For hosts whose engines keep raw pointers: tells of each change, and leads from a pointer to its handles.

use rustc_hash::FxHashMap;

use super::Pool;
use super::slot_lists::NONE;
use crate::planner::Id;
use crate::{Backend, Detail, Handle};

type Hook = Box<dyn FnMut(Handle, usize, usize) + Send + Sync>;

#[derive(Default)]
pub struct Pointers {
    /// With the frame in which it was last requested.
    pub contents: FxHashMap<usize, (Id, Option<u64>)>,
    pub frame: u64,
    hook: Option<Hook>,
    /// By slot, the address that the host was last told of.
    told: Vec<Option<usize>>,
}

impl<B: Backend> Pool<B> {
    /// Has `tell` called with a handle and the old and new [addresses](Backend::address) of its view, at each
    /// change and before the old texture is destroyed. The new one is 0 once the handle is released.
    ///
    /// It runs inside the pool's calls that take `&mut self`, and should be set before the first load.
    pub fn on_change(&mut self, tell: impl FnMut(Handle, usize, usize) + Send + Sync + 'static) {
        self.pointers.hook = Some(Box::new(tell));
    }

    /// The handles that show the texture at an address, which all have one name. It needs
    /// [`Config::by_pointer`](crate::Config::by_pointer), and reaches the first in constant time.
    ///
    /// The grey placeholder that a handle shows until the `next_frame` after its load has none.
    pub fn handles_at(&self, address: usize) -> impl Iterator<Item = Handle> {
        let first =
            self.pointers.contents.get(&address).map_or(NONE, |&(id, _)| self.contents[id].first_viewer);
        let handles = self.viewers.iter(first).map(|slot| self.tenants[slot].handle);
        handles.filter(|&handle| self.catalog.demand.is_live(handle))
    }

    /// Requests full detail for those handles, as an engine's `SetTexture` should. Returns whether the address
    /// is one of theirs.
    pub fn request_at(&mut self, address: usize) -> bool {
        let Some((_, requested_in)) = self.pointers.contents.get_mut(&address) else { return false };
        if requested_in.replace(self.pointers.frame) != Some(self.pointers.frame) {
            self.handles_at(address).for_each(|handle| self.request(handle, Detail::Full));
        }
        true
    }

    /// Sets what a slot shows, with `None` for the grey placeholder.
    pub(super) fn set_view(&mut self, slot: u32, texture: Option<B::Texture>) {
        if texture.is_some() || self.shown[slot as usize].is_some() {
            self.tenants[slot].list_as_changed(&mut self.update);
        }
        self.shown[slot as usize] = texture;
        self.tell(slot, None);
    }

    /// Tells the host if a slot's address, which is `address` or else its view's, is not the one that it knows.
    pub(super) fn tell(&mut self, slot: u32, address: Option<usize>) {
        let Pointers { hook: Some(hook), told, .. } = &mut self.pointers else { return };
        let handle = self.tenants[slot].handle;
        let view = self.shown[slot as usize].as_ref().unwrap_or(self.palette.grey(handle));
        let new = address.unwrap_or_else(|| self.backend.address(view));
        told.resize(self.shown.len(), None);
        match std::mem::replace(&mut told[slot as usize], Some(new).filter(|_| address.is_none())) {
            Some(old) if old != new => hook(handle, old, new),
            _ => {}
        }
    }
}
