//! Which files are loaded, by whom, and which slot each of their textures has.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use texpool_formats::Options;

use super::contents::{Contents, Origin};
use super::demand::Demand;
use super::layers::Layers;
use super::names::NameIndex;
use super::owners::Holdings;
use super::rules::Rules;
use super::watch::Watch;
use super::{LoadOptions, MAX_TEXTURES};
use crate::file::{Backing, Identity};
use crate::handle::LAST_GENERATION;
use crate::{Dictionary, Error, Handle, Owner};

/// A file that is held, and its first texture.
pub type Held = (Dictionary, Option<Handle>);

/// Which call holds a file. They are counted apart, so that `release` cannot close a dictionary.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    Load,
    Open,
    Replace,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Holder {
    pub call: Call,
    pub owner: Option<Owner>,
}

pub struct LoadedFile {
    /// Its latest version. A texture that this lacks keeps an older one.
    pub contents: Arc<Contents>,
    pub handles: Box<[Handle]>,
    pub names: NameIndex,
    /// By call, those without an owner.
    pub holds: [u32; 3],
    pub owned_holds: Box<[(Holder, u32)]>,
    pub is_private: bool,
}

impl LoadedFile {
    /// What a file is shared by.
    fn key(&self) -> Option<(&Identity, &Options)> {
        Some((self.contents.backing.identity().filter(|_| !self.is_private)?, &self.contents.options))
    }

    fn count(&mut self, holder: Holder) -> &mut u32 {
        if holder.owner.is_none() {
            return &mut self.holds[holder.call as usize];
        }
        let place = self.owned_holds.iter().position(|(known, _)| *known == holder).unwrap_or_else(|| {
            self.owned_holds = [&self.owned_holds[..], &[(holder, 0)]].concat().into();
            self.owned_holds.len() - 1
        });
        &mut self.owned_holds[place].1
    }
}

struct Slot {
    generation: u32,
    /// Loads whose end is not yet the pool's to report.
    new_loads: u32,
    state: State,
}

enum State {
    Live(Texture),
    /// The pool may still show the old texture, so the slot cannot be used yet.
    Released,
    Free,
}

/// A live slot.
pub struct Texture {
    pub dictionary: Dictionary,
    pub contents: Arc<Contents>,
    pub position: u32,
    /// A layer added its name, so it has no pixels of its own and the fields above give only the name.
    pub is_added: bool,
    /// It can show nothing, so it covers nothing.
    pub is_broken: bool,
    has_news: bool,
}

impl Texture {
    pub fn origin(&self) -> Origin {
        Origin { contents: self.contents.clone(), position: self.position }
    }

    pub fn name(&self) -> std::borrow::Cow<'_, str> {
        self.contents.name_at(self.position)
    }
}

/// What the pool must learn about a slot.
pub enum News {
    Live(Report),
    Released,
}

pub struct Report {
    pub handle: Handle,
    /// Its own pixels if it has any, or those that it has borrowed.
    pub origin: Option<Origin>,
    /// The texture whose own pixels it should show.
    pub supplier: Handle,
    pub loads: u32,
    pub is_private: bool,
}

pub struct Registry {
    pub(super) demand: Arc<Demand>,
    pub(super) files: FxHashMap<Dictionary, LoadedFile>,
    /// The files that are not private, by their keys.
    shared: HashTable<Dictionary>,
    slots: Vec<Slot>,
    free: VecDeque<u32>,
    /// Slots with news: releases first, since they give memory back.
    changed: VecDeque<u32>,
    pub(super) parents: FxHashMap<Dictionary, Dictionary>,
    pub(super) layers: Layers,
    pub(super) rules: Rules,
    pub(super) owners: FxHashMap<Owner, Holdings>,
    pub released_owners: Vec<Owner>,
    pub(super) watches: FxHashMap<Dictionary, Watch>,
    /// Keyed, as names come from strangers.
    pub(super) hasher: RandomState,
    /// Random, so that a handle from another pool is stale here.
    first_generation: u32,
    last_serial: u64,
    is_open: bool,
    pub(super) keeps_names_apart: bool,
}

impl Registry {
    pub fn new(demand: Arc<Demand>, keeps_names_apart: bool) -> Self {
        let hasher = RandomState::new();
        let seed = hasher.hash_one(());
        Self {
            demand,
            files: FxHashMap::default(),
            shared: HashTable::new(),
            slots: Vec::new(),
            free: VecDeque::new(),
            changed: VecDeque::new(),
            parents: FxHashMap::default(),
            layers: Layers::default(),
            rules: Rules::default(),
            owners: FxHashMap::default(),
            released_owners: Vec::new(),
            watches: FxHashMap::default(),
            hasher,
            first_generation: seed as u32 >> 3,
            last_serial: seed >> 1,
            is_open: true,
            keeps_names_apart,
        }
    }

    /// A number for a dictionary, layer, owner or rule, higher than all before it.
    pub fn serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    pub fn texture(&self, handle: Handle) -> Option<&Texture> {
        self.texture_at(handle.index).filter(|_| self.demand.is_live(handle))
    }

    pub fn texture_at(&self, index: u32) -> Option<&Texture> {
        if let State::Live(texture) = &self.slots.get(index as usize)?.state { Some(texture) } else { None }
    }

    pub fn texture_mut(&mut self, handle: Handle) -> Option<&mut Texture> {
        match &mut self.slots.get_mut(handle.index())?.state {
            State::Live(texture) if self.demand.is_live(handle) => Some(texture),
            _ => None,
        }
    }

    pub fn slot_count(&self) -> u32 {
        self.slots.len() as u32
    }

    pub fn handles(&self) -> impl Iterator<Item = Handle> {
        let live = (0..self.slot_count()).filter(|&index| self.texture_at(index).is_some());
        live.map(|index| self.demand.handle_at(index))
    }

    /// Fails unless `owner` may have `count` more textures.
    pub fn admit(&self, owner: Option<Owner>, count: usize) -> Result<(), Error> {
        if !self.is_open || owner.is_some_and(|owner| !self.owners.contains_key(&owner)) {
            Err(Error::Stale)
        } else if self.slots.len() - self.free.len() + count > MAX_TEXTURES {
            Err(Error::TooManyTextures)
        } else {
            Ok(())
        }
    }

    /// Holds the file if it is loaded already with these options.
    pub fn hold_shared(
        &mut self,
        backing: &Backing,
        options: LoadOptions,
        holder: Holder,
    ) -> Option<Result<Held, Error>> {
        let key = (backing.identity().filter(|_| !options.is_private)?, &options.texels);
        let &dictionary =
            self.shared.find(FxBuildHasher.hash_one(key), |known| self.files[known].key() == Some(key))?;
        let accepted =
            accepts(holder, &self.files[&dictionary].contents).and_then(|()| self.admit(holder.owner, 0));
        Some(accepted.map(|()| self.hold(dictionary, holder)))
    }

    /// Gives each texture of a file a slot, and holds it.
    pub fn add(&mut self, contents: Contents, options: LoadOptions, holder: Holder) -> Result<Held, Error> {
        // Another thread may have loaded it while its headers were read.
        if let Some(held) = self.hold_shared(&contents.backing, options, holder) {
            return held;
        }
        accepts(holder, &contents)?;
        self.admit(holder.owner, contents.images.len())?;
        let (dictionary, contents) = (Dictionary(self.serial()), Arc::new(contents));
        let origin = |position| Origin { contents: contents.clone(), position };
        let handles: Box<[Handle]> = (0..contents.images.len() as u32)
            .map(|position| self.occupy(dictionary, origin(position), false))
            .collect();
        let names = self.index_names(&handles);
        let file = LoadedFile {
            contents,
            handles,
            names,
            holds: [0; _],
            owned_holds: Box::default(),
            is_private: options.is_private,
        };
        self.files.insert(dictionary, file);
        self.share(dictionary);
        Ok(self.hold(dictionary, holder))
    }

    pub fn share(&mut self, dictionary: Dictionary) {
        let hash =
            |known: &Dictionary| FxBuildHasher.hash_one(self.files[known].key().expect("it is shared"));
        if self.files[&dictionary].key().is_some() {
            self.shared.insert_unique(hash(&dictionary), dictionary, hash);
        }
    }

    pub fn unshare(&mut self, dictionary: Dictionary) {
        let hash = self.files[&dictionary].key().map(|key| FxBuildHasher.hash_one(key));
        if let Some(Ok(entry)) = hash.map(|hash| self.shared.find_entry(hash, |known| *known == dictionary)) {
            entry.remove();
        }
    }

    pub fn occupy(&mut self, dictionary: Dictionary, origin: Origin, is_added: bool) -> Handle {
        let index = self.free.pop_front().unwrap_or_else(|| {
            self.slots.push(Slot { generation: self.first_generation, new_loads: 0, state: State::Free });
            self.slots.len() as u32 - 1
        });
        let (shape, Origin { contents, position }) = (origin.plan().shape, origin);
        self.rules.name(index, || contents.name_at(position));
        let slot = &mut self.slots[index as usize];
        slot.generation += 1;
        slot.state = State::Live(Texture {
            dictionary,
            contents,
            position,
            is_added,
            is_broken: false,
            has_news: false,
        });
        let handle = Handle::new(index, slot.generation, shape.kind);
        self.demand.occupy(handle, shape.longer_side());
        handle
    }

    pub fn vacate(&mut self, handle: Handle) {
        self.demand.vacate(handle);
        self.layers.forget(handle);
        self.rules.forget(handle.index);
        let slot = &mut self.slots[handle.index()];
        (slot.state, slot.new_loads) = (State::Released, 0);
        self.changed.push_front(handle.index);
    }

    /// Has the pool look at a texture again, and report `loads` more loads of it.
    pub fn announce(&mut self, handle: Handle, loads: u32) {
        let slot = &mut self.slots[handle.index()];
        slot.new_loads += loads;
        if let State::Live(texture) = &mut slot.state
            && !std::mem::replace(&mut texture.has_news, true)
        {
            self.changed.push_back(handle.index);
        }
    }

    fn announce_file(&mut self, dictionary: Dictionary, loads: u32) {
        for position in 0..self.files[&dictionary].handles.len() {
            self.announce(self.files[&dictionary].handles[position], loads);
        }
    }

    pub fn hold(&mut self, dictionary: Dictionary, holder: Holder) -> Held {
        let file = self.files.get_mut(&dictionary).expect("the file was just found or added");
        *file.count(holder) += 1;
        let first = file.handles.first().copied();
        if let Some(holdings) = holder.owner.and_then(|owner| self.owners.get_mut(&owner)) {
            holdings.files.insert(dictionary);
        }
        if holder.call != Call::Replace || holder.owner.is_some() {
            self.announce_file(dictionary, (holder.call != Call::Replace).into());
        }
        (dictionary, first)
    }

    /// Undoes up to `most` holds. Returns false if `holder` did not hold the file.
    pub fn let_go(&mut self, dictionary: Dictionary, holder: Holder, most: u32) -> bool {
        let Some(file) = self.files.get_mut(&dictionary) else { return false };
        let count = file.count(holder);
        let held = std::mem::replace(count, count.saturating_sub(most));
        let had_owners = !file.owned_holds.is_empty();
        if had_owners {
            file.owned_holds = file.owned_holds.iter().copied().filter(|&(_, count)| count > 0).collect();
        }
        if let Some(holdings) = holder.owner.and_then(|owner| self.owners.get_mut(&owner))
            && file.owned_holds.iter().all(|(other, _)| other.owner != holder.owner)
        {
            holdings.files.remove(&dictionary);
        }
        if file.holds == [0; 3] && file.owned_holds.is_empty() {
            self.remove(dictionary);
        } else if had_owners && held > 0 {
            self.announce_file(dictionary, 0);
        }
        held > 0
    }

    fn remove(&mut self, dictionary: Dictionary) {
        self.unshare(dictionary);
        self.parents.remove(&dictionary);
        self.watches.remove(&dictionary);
        let own = self.files.remove(&dictionary).map(|file| file.handles).unwrap_or_default();
        own.into_iter().chain(self.layers.take_added(dictionary)).for_each(|handle| self.vacate(handle));
    }

    /// A slot that may have news.
    pub fn next_changed(&mut self) -> Option<u32> {
        self.changed.pop_front()
    }

    /// After [`News::Released`] the slot is free, so the pool must forget its texture at once.
    pub fn take_news(&mut self, index: u32) -> Option<News> {
        let slot = self.slots.get_mut(index as usize)?;
        match &mut slot.state {
            State::Released => {
                slot.state = State::Free;
                self.free.extend((slot.generation < LAST_GENERATION).then_some(index));
                Some(News::Released)
            }
            State::Live(texture) if texture.has_news => {
                texture.has_news = false;
                let (handle, loads) = (self.demand.handle_at(index), std::mem::take(&mut slot.new_loads));
                let (supplier, lender) = (self.supplier(handle).0, self.lender(handle));
                let texture = self.texture(lender).expect("it is live");
                Some(News::Live(Report {
                    handle,
                    origin: (!texture.is_added).then(|| texture.origin()),
                    supplier: if lender == handle { supplier } else { handle },
                    loads,
                    is_private: lender != handle || self.files[&texture.dictionary].is_private,
                }))
            }
            _ => None,
        }
    }

    /// Forgets everything, for good.
    pub fn close(&mut self) {
        self.handles().for_each(|handle| self.demand.vacate(handle));
        *self = Self { is_open: false, ..Self::new(self.demand.clone(), false) };
    }
}

fn accepts(holder: Holder, contents: &Contents) -> Result<(), Error> {
    match (holder.call, contents.images.len(), &*contents.refused) {
        (Call::Open, ..) | (_, 1, []) => Ok(()),
        (_, 0, [error]) => Err(error.clone()),
        (_, sound, refused) => {
            Err(Error::NotOneTexture { path: contents.path.to_path_buf(), count: sound + refused.len() })
        }
    }
}
