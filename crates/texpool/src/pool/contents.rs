//! A content is one set of texels, with at most one allocation. The textures that have those texels are its
//! *members*, and any of them can serve its reads.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use texpool_formats::Plan;

use super::slot_lists::NONE;
use super::{Pool, palette};
use crate::loader::Digest;
use crate::planner::{ABSENT, Id, Ladder, Level, Request};
use crate::{Backend, Error, Event, Handle};

pub struct Content<T> {
    /// What is resident or, with no level, a placeholder of its colour.
    pub texture: Option<T>,
    pub level: Level,
    pub bytes: u64,
    pub average: Option<[u8; 4]>,
    pub error: Option<Box<Error>>,
    pub is_loaded: bool,
    pub search: Search,
    pub first_member: u32,
    pub members: u32,
    /// The slots that show it now.
    pub first_viewer: u32,
    /// How many slots should show it.
    pub seekers: u32,
}

/// How far it is with looking for an equal content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Search {
    Private,
    Due,
    Done,
}

impl<T> Content<T> {
    pub fn has_pixels(&self) -> bool {
        self.level != ABSENT
    }

    fn saved_bytes(&self) -> u64 {
        self.bytes * u64::from(self.members.saturating_sub(1))
    }
}

pub struct Contents<T> {
    all: Vec<Option<Content<T>>>,
    free: Vec<Id>,
}

impl<T> Contents<T> {
    pub fn new() -> Self {
        Self { all: Vec::new(), free: Vec::new() }
    }

    pub fn get(&self, id: Id) -> Option<&Content<T>> {
        self.all.get(id as usize)?.as_ref()
    }

    pub fn ids(&self) -> Vec<Id> {
        (0..self.all.len() as Id).filter(|&id| self.get(id).is_some()).collect()
    }
}

impl<T> Index<Id> for Contents<T> {
    type Output = Content<T>;

    fn index(&self, id: Id) -> &Content<T> {
        self.get(id).expect("the content is known")
    }
}

impl<T> IndexMut<Id> for Contents<T> {
    fn index_mut(&mut self, id: Id) -> &mut Content<T> {
        self.all[id as usize].as_mut().expect("the content is known")
    }
}

impl<B: Backend> Pool<B> {
    pub(super) fn new_content(&mut self, plan: Plan, is_private: bool) -> Id {
        let Contents { all, free } = &mut self.contents;
        let id = free.pop().unwrap_or_else(|| {
            all.push(None);
            all.len() as Id - 1
        });
        all[id as usize] = Some(Content {
            texture: None,
            level: ABSENT,
            bytes: 0,
            average: None,
            error: None,
            is_loaded: false,
            search: if is_private { Search::Private } else { Search::Due },
            first_member: NONE,
            members: 0,
            first_viewer: NONE,
            seekers: 0,
        });
        self.planner.insert(id, self.ladders.of(plan, &self.backend));
        self.recorder
            .iter_mut()
            .for_each(|recorder| recorder.load(id, self.planner.ladder(id), &self.backend));
        if self.config.by_pointer {
            self.show(id, None);
        }
        id
    }

    /// Fails a content that the device takes at no size.
    pub(super) fn check_support(&mut self, id: Id) {
        let (ladder, member) = (self.planner.ladder(id), self.contents[id].first_member);
        if ladder.coarsest == ABSENT && member != NONE {
            let shape = ladder.plan.shape;
            let what = format!(
                "on this device, {}x{} with {} layers and {} levels",
                shape.width, shape.height, shape.layers, shape.levels
            );
            self.fail(id, self.tenants[member].origin().error(texpool_formats::Error::Unsupported(what)));
        }
    }

    fn change_content(&mut self, id: Id, change: impl FnOnce(&mut Content<B::Texture>)) {
        let content = &mut self.contents[id];
        self.stats.deduplicated_bytes -= content.saved_bytes();
        change(content);
        self.stats.deduplicated_bytes += content.saved_bytes();
    }

    /// Makes a slot a member of `id`, or of nothing, in place of its old content.
    pub(super) fn set_own(&mut self, slot: u32, id: Id) {
        let tenant = &mut self.tenants[slot];
        let old = std::mem::replace(&mut tenant.own, id);
        tenant.cannot_serve = false;
        if old != NONE {
            self.members.remove(&mut self.contents[old].first_member, slot);
            self.change_content(old, |content| content.members -= 1);
            self.recharge(old);
            if self.contents[old].members == 0 {
                self.stop_building(old);
            } else if self.builds.is_reading_from(old, slot) {
                self.restart(old);
            }
        }
        if id != NONE {
            self.members.push(&mut self.contents[id].first_member, slot);
            self.change_content(id, |content| content.members += 1);
            self.recharge(id);
        }
        if old != NONE {
            // A slot that is released has been taken off what it covered already.
            if id != NONE {
                self.unsettle_viewers(old);
            }
            self.tidy(old);
        }
    }

    /// It keeps its pixels, and nothing joins it.
    fn stop_building(&mut self, id: Id) {
        self.ask(Request::Fail(id));
        self.take_actions();
        self.loader.twins().forget(id);
    }

    pub(super) fn hide(&mut self, id: Id) {
        self.ask(Request::Hide(id));
        self.take_actions();
        self.report_loaded(id);
    }

    /// Gives back the memory of a content that nothing shows, and forgets it if nothing has it either.
    pub(super) fn tidy(&mut self, id: Id) {
        let content = &self.contents[id];
        if content.seekers > 0 || content.first_viewer != NONE {
            return;
        } else if content.members > 0 {
            return self.hide(id);
        }
        self.contents[id].average = None;
        self.planner.hide(id);
        self.take_actions();
        self.set_texture(id, None);
        self.recorder.iter_mut().for_each(|recorder| recorder.release(id));
        let ladder = self.planner.remove(id);
        self.ladders.release(ladder);
        self.contents.all[id as usize] = None;
        self.contents.free.push(id);
    }

    /// A worker has found that another content has the same texels.
    pub(super) fn merge(&mut self, id: Id, digest: &Digest) {
        let Some(twin) = self.loader.twins().holder(digest).filter(|&twin| twin != id) else {
            return self.restart(id);
        };
        self.recorder.iter_mut().for_each(|recorder| recorder.duplicate(id));
        for slot in self.members.iter(self.contents[id].first_member).collect::<Vec<_>>() {
            self.set_own(slot, twin);
            self.report(slot);
        }
    }

    pub(super) fn restart(&mut self, id: Id) {
        self.planner.cancel(id);
        self.take_actions();
    }

    /// The member to read from.
    pub(super) fn server(&self, id: Id) -> Option<u32> {
        let members = || self.members.iter(self.contents[id].first_member);
        members().find(|&slot| !self.tenants[slot].cannot_serve).or_else(|| members().next())
    }

    pub(super) fn read_failed(&mut self, id: Id, server: Handle, error: Error) {
        // Its file may have been reloaded.
        self.hear_of(server.index);
        if self.builds.is_reading_from(id, server.index) {
            self.tenants[server.index].cannot_serve = true;
            match self.server(id) {
                Some(slot) if !self.tenants[slot].cannot_serve => self.restart(id),
                _ => self.fail(id, error),
            }
        }
    }

    pub(super) fn fail(&mut self, id: Id, error: Error) {
        tracing::warn!(%error, "a texture failed");
        let is_news = self.contents[id].error.replace(Box::new(error.clone())).is_none();
        for slot in self.members.iter(self.contents[id].first_member) {
            let tenant = &mut self.tenants[slot];
            let count = std::mem::take(&mut tenant.unreported).max(is_news.into());
            self.update
                .events
                .extend(std::iter::repeat_n(Event::Failed(tenant.handle, error.clone()), count as usize));
        }
        self.stop_building(id);
        self.check_broken(id);
    }

    /// A content that has failed and has nothing to show no longer covers anything.
    pub(super) fn check_broken(&self, id: Id) {
        let content = &self.contents[id];
        if content.error.is_some() && !content.has_pixels() {
            let mut registry = self.catalog.registry.lock();
            for tenant in self.members.iter(content.first_member).map(|slot| &self.tenants[slot]) {
                // Unless it has just been reloaded.
                if let Some(lender) = registry.texture(tenant.handle).map(|_| registry.lender(tenant.handle))
                    && registry
                        .texture(lender)
                        .is_some_and(|texture| texture.origin().is_same(tenant.origin()))
                {
                    registry.set_broken(lender, true);
                }
            }
        }
    }

    /// A member of a content that has failed is loaded again.
    pub(super) fn retry(&mut self, id: Id) {
        let content = &mut self.contents[id];
        (content.error, content.is_loaded) = (None, content.has_pixels());
        if content.search == Search::Done && content.members == 1 && !content.has_pixels() {
            content.search = Search::Due;
        }
        self.ask(Request::Retry(id));
        for slot in self.members.iter(self.contents[id].first_member) {
            self.tenants[slot].cannot_serve = false;
            self.catalog.registry.lock().set_broken(self.tenants[slot].handle, false);
        }
        self.check_support(id);
    }

    pub(super) fn report_loaded(&mut self, id: Id) {
        if !std::mem::replace(&mut self.contents[id].is_loaded, true) {
            let members: Vec<u32> = self.members.iter(self.contents[id].first_member).collect();
            members.into_iter().for_each(|slot| self.report(slot));
        }
    }

    /// Gives a slot the events that its loads are owed, if its content has loaded.
    pub(super) fn report(&mut self, slot: u32) {
        let tenant = &mut self.tenants[slot];
        if self.contents.get(tenant.own).is_some_and(|content| content.is_loaded && content.error.is_none()) {
            let count = std::mem::take(&mut tenant.unreported) as usize;
            self.update.events.extend(std::iter::repeat_n(Event::Loaded(tenant.handle), count));
        }
    }

    fn placeholder_for(&mut self, id: Id) -> Option<B::Texture> {
        let (shape, average) = (&self.planner.ladder(id).plan.shape, self.contents[id].average);
        match (self.is_lost, self.config.by_pointer) {
            (true, _) => None,
            (_, true) => palette::unshared(&mut self.backend, shape, average),
            _ => self.palette.nearest(&mut self.backend, shape, average?),
        }
    }

    /// Retires the old one, unless that is the palette's.
    fn set_texture(&mut self, id: Id, texture: Option<B::Texture>) {
        let (content, by_pointer) = (&mut self.contents[id], self.config.by_pointer);
        let old = std::mem::replace(&mut content.texture, texture);
        if by_pointer {
            let pointers = &mut self.pointers.contents;
            old.as_ref().map(|old| pointers.remove(&self.backend.address(old)));
            pointers.extend(content.texture.as_ref().map(|new| (self.backend.address(new), (id, None))));
        }
        if let Some(old) = old.filter(|_| content.has_pixels() || by_pointer) {
            self.retirement.push(old, content.bytes);
        }
    }

    /// Swaps in a built texture with its level and bytes, or else a placeholder.
    pub(super) fn show(&mut self, id: Id, built: Option<(B::Texture, Level, u64)>) {
        let (texture, level, bytes) = match built {
            Some((texture, level, bytes)) => (Some(texture), level, bytes),
            None => (self.placeholder_for(id), ABSENT, 0),
        };
        self.set_texture(id, texture.clone());
        self.change_content(id, |content| (content.level, content.bytes) = (level, bytes));
        let (first, mut slot) = (self.contents[id].first_viewer, self.contents[id].first_viewer);
        while slot != NONE {
            self.set_view(slot, texture.clone());
            slot = self.viewers.after(first, slot).unwrap_or(NONE);
        }
        self.check_broken(id);
    }
}

/// One ladder for each plan that is loaded.
#[derive(Default)]
pub struct Ladders(rustc_hash::FxHashMap<Plan, Arc<Ladder>>);

impl Ladders {
    pub fn of(&mut self, plan: Plan, backend: &impl Backend) -> Arc<Ladder> {
        self.0
            .entry(plan)
            .or_insert_with(|| Arc::new(Ladder::new(plan, |shape| backend.padded_bytes(shape))))
            .clone()
    }

    fn release(&mut self, ladder: Arc<Ladder>) {
        // The other reference is the table's.
        if Arc::strong_count(&ladder) == 2 {
            self.0.remove(&ladder.plan);
        }
    }
}
