//! Finds textures with equal content. Only those that agree on a sample are hashed in full.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::reading::Fault;
use super::supply::{Digest, Supply};
use crate::catalog::{Origin, WeakOrigin};
use crate::planner::Id;
use crate::store::Store;

pub struct Twins {
    keeps_names_apart: bool,
    hasher: RandomState,
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    /// Each content's group.
    members: FxHashMap<Id, u64>,
    groups: FxHashMap<u64, Group>,
    digests: FxHashMap<Id, Digest>,
    holders: HashMap<Digest, Id>,
}

/// The contents of one class and sample.
struct Group {
    count: u32,
    /// The first is not hashed until there is a second.
    unhashed: Option<(Id, WeakOrigin)>,
}

impl Twins {
    pub fn new(keeps_names_apart: bool) -> Self {
        Self { keeps_names_apart, hasher: RandomState::new(), tables: Mutex::default() }
    }

    /// Enters the content `id`, and returns its digest if another content has it already.
    ///
    /// The pool cancels a content's job before it forgets the content, so nothing is entered late.
    pub fn enter(
        &self,
        store: &Store,
        id: Id,
        supply: &mut Supply,
        is_cancelled: &AtomicBool,
    ) -> Result<Option<Digest>, Fault> {
        let Origin { contents, position } = &supply.origin;
        let name = self.keeps_names_apart.then(|| contents.name_at(*position).to_ascii_lowercase());
        let named = |digest: Digest| {
            name.as_ref().map_or(digest, |name| blake3::keyed_hash(&digest, name.as_bytes()).into())
        };
        let group = self.hasher.hash_one((supply.sample(store)?, supply.class(), &name));
        let lock = || Some(self.tables.lock()).filter(|_| !is_cancelled.load(Relaxed));
        let first = {
            let Some(mut tables) = lock() else { return Ok(None) };
            tables.forget(id);
            tables.members.insert(id, group);
            match tables.groups.entry(group) {
                Entry::Occupied(mut known) => {
                    known.get_mut().count += 1;
                    known.get().unhashed.clone()
                }
                Entry::Vacant(place) => {
                    place.insert(Group { count: 1, unhashed: Some((id, supply.origin.downgrade())) });
                    return Ok(None);
                }
            }
        };
        if let Some(first) = first {
            let open = |origin| Supply::open(store, origin, supply.shape.format, 0).ok();
            let digest = first.1.upgrade().and_then(open).and_then(|mut other| other.digest(store).ok());
            let mut tables = self.tables.lock();
            let unhashed = tables
                .groups
                .get_mut(&group)
                .and_then(|group| group.unhashed.take_if(|known| *known == first));
            if let Some(((id, _), digest)) = unhashed.zip(digest) {
                tables.record(id, named(digest));
            }
        }
        // If its file is at fault, reading it will say so.
        let Ok(digest) = supply.digest(store).map(named) else { return Ok(None) };
        Ok(lock().and_then(|mut tables| (!tables.record(id, digest)).then_some(digest)))
    }

    pub fn holder(&self, digest: &Digest) -> Option<Id> {
        self.tables.lock().holders.get(digest).copied()
    }

    pub fn forget(&self, id: Id) {
        self.tables.lock().forget(id);
    }
}

impl Tables {
    /// Returns false if the digest has another holder.
    fn record(&mut self, id: Id, digest: Digest) -> bool {
        let is_holder = *self.holders.entry(digest).or_insert(id) == id;
        self.digests.extend(is_holder.then_some((id, digest)));
        is_holder
    }

    fn forget(&mut self, id: Id) {
        if let Some(digest) = self.digests.remove(&id) {
            self.holders.remove(&digest);
        }
        if let Some(Entry::Occupied(mut group)) =
            self.members.remove(&id).map(|group| self.groups.entry(group))
        {
            group.get_mut().unhashed.take_if(|(first, _)| *first == id);
            group.get_mut().count -= 1;
            if group.get().count == 0 {
                group.remove();
            }
        }
    }
}
