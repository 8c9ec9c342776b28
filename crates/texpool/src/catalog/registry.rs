//! Which files are loaded, how often, and which slot each of their textures has.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use texpool_formats::Options;

use super::contents::{Contents, Origin};
use super::demand::Demand;
use super::{LoadOptions, MAX_TEXTURES};
use crate::file::{Backing, Identity};
use crate::handle::LAST_GENERATION;
use crate::{Dictionary, Error, Handle};

/// A file that is held, and its first texture.
pub type Held = (Dictionary, Option<Handle>);

/// Which call holds a file. They are counted apart, so that `release` cannot close a dictionary.
#[derive(Clone, Copy)]
pub enum Holder {
    Load,
    Open,
}

impl Holder {
    fn accepts(self, contents: &Contents) -> Result<(), Error> {
        match (self, contents.images.len(), &*contents.refused) {
            (Self::Open, ..) | (_, 1, []) => Ok(()),
            (_, 0, [error]) => Err(error.clone()),
            (_, sound, refused) => {
                Err(Error::NotOneTexture { path: contents.path.to_path_buf(), count: sound + refused.len() })
            }
        }
    }
}

pub struct LoadedFile {
    pub contents: Arc<Contents>,
    pub handles: Box<[Handle]>,
    holds: [u32; 2],
}

/// What a file is shared by.
fn key_of(file: &LoadedFile) -> Option<(&Identity, &Options)> {
    Some((file.contents.backing.identity()?, &file.contents.options))
}

struct Slot {
    generation: u32,
    /// Loads whose end is not yet the pool's to report.
    new_loads: u32,
    state: State,
}

enum State {
    Live(Dictionary, u32),
    /// The pool may still show the old texture, so the slot cannot be used yet.
    Released,
    Free,
}

/// What the pool must learn about a slot.
pub enum News {
    Loaded { handle: Handle, origin: Origin, loads: u32 },
    Released,
}

#[derive(Default)]
pub struct Registry {
    files: FxHashMap<Dictionary, LoadedFile>,
    /// The files that are not private, by their keys.
    shared: HashTable<Dictionary>,
    slots: Vec<Slot>,
    free: VecDeque<u32>,
    /// Slots with news: releases first, since they give memory back.
    changed: VecDeque<u32>,
    /// Random, so that a handle from another pool is stale here.
    first_generation: u32,
    next_dictionary: u64,
    is_open: bool,
}

impl Registry {
    pub fn new() -> Self {
        let seed = RandomState::new().hash_one(());
        Self {
            first_generation: seed as u32 >> 3,
            next_dictionary: seed >> 1,
            is_open: true,
            ..Self::default()
        }
    }

    pub fn file(&self, dictionary: Dictionary) -> Option<&LoadedFile> {
        self.files.get(&dictionary)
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
            self.shared.find(FxBuildHasher.hash_one(key), |known| key_of(&self.files[known]) == Some(key))?;
        Some(holder.accepts(&self.files[&dictionary].contents).map(|()| self.hold(dictionary, holder)))
    }

    /// The file and position of a live handle.
    pub fn locate(&self, handle: Handle) -> Option<(Dictionary, Origin)> {
        let (dictionary, known, origin) = self.tenant(handle.index)?;
        (known == handle).then_some((dictionary, origin))
    }

    fn tenant(&self, index: u32) -> Option<(Dictionary, Handle, Origin)> {
        let State::Live(dictionary, position) = self.slots.get(index as usize)?.state else { return None };
        let file = &self.files[&dictionary];
        Some((
            dictionary,
            file.handles[position as usize],
            Origin { contents: file.contents.clone(), position },
        ))
    }

    /// Gives each texture of a file a slot, and holds it.
    pub fn add(
        &mut self,
        contents: Contents,
        options: LoadOptions,
        holder: Holder,
        demand: &Demand,
    ) -> Result<Held, Error> {
        // Another thread may have loaded it while its headers were read.
        if let Some(held) = self.hold_shared(&contents.backing, options, holder) {
            return held;
        }
        holder.accepts(&contents)?;
        if !self.is_open {
            return Err(Error::Stale);
        }
        if self.slots.len() - self.free.len() + contents.images.len() > MAX_TEXTURES {
            return Err(Error::TooManyTextures);
        }
        self.next_dictionary += 1;
        let dictionary = Dictionary(self.next_dictionary);
        let handles = (0..).zip(&contents.images).map(|(position, image)| {
            let index = self.free.pop_front().unwrap_or_else(|| {
                self.slots.push(Slot { generation: self.first_generation, new_loads: 0, state: State::Free });
                self.slots.len() as u32 - 1
            });
            let slot = &mut self.slots[index as usize];
            slot.generation += 1;
            slot.state = State::Live(dictionary, position);
            let shape = contents.plan(image).shape;
            let handle = Handle::new(index, slot.generation, shape.kind);
            demand.occupy(handle, shape.longer_side());
            handle
        });
        let handles = handles.collect();
        let file = LoadedFile { contents: Arc::new(contents), handles, holds: [0; 2] };
        if let Some(key) = key_of(&file).filter(|_| !options.is_private) {
            let hash =
                |known: &Dictionary| key_of(&self.files[known]).map_or(0, |key| FxBuildHasher.hash_one(key));
            self.shared.insert_unique(FxBuildHasher.hash_one(key), dictionary, hash);
        }
        self.files.insert(dictionary, file);
        Ok(self.hold(dictionary, holder))
    }

    fn hold(&mut self, dictionary: Dictionary, holder: Holder) -> Held {
        let file = self.files.get_mut(&dictionary).expect("the file was just found or added");
        file.holds[holder as usize] += 1;
        for handle in &file.handles {
            let slot = &mut self.slots[handle.index()];
            if slot.new_loads == 0 {
                self.changed.push_back(handle.index);
            }
            slot.new_loads += 1;
        }
        (dictionary, file.handles.first().copied())
    }

    /// Returns false if `holder` did not hold the file.
    pub fn let_go(&mut self, dictionary: Dictionary, holder: Holder, demand: &Demand) -> bool {
        let Some(file) = self.files.get_mut(&dictionary).filter(|file| file.holds[holder as usize] > 0)
        else {
            return false;
        };
        file.holds[holder as usize] -= 1;
        if file.holds == [0; 2] {
            for &handle in &file.handles {
                demand.vacate(handle);
                let slot = &mut self.slots[handle.index()];
                (slot.state, slot.new_loads) = (State::Released, 0);
                self.changed.push_front(handle.index);
            }
            if let Some(Ok(entry)) = key_of(file)
                .map(|key| self.shared.find_entry(FxBuildHasher.hash_one(key), |known| *known == dictionary))
            {
                entry.remove();
            }
            self.files.remove(&dictionary);
        }
        true
    }

    /// A slot that may have news.
    pub fn next_changed(&mut self) -> Option<u32> {
        self.changed.pop_front()
    }

    /// After [`News::Released`] the slot is free, so the pool must forget its texture at once.
    pub fn take_news(&mut self, index: u32) -> Option<News> {
        let slot = self.slots.get_mut(index as usize)?;
        if let State::Released = slot.state {
            slot.state = State::Free;
            if slot.generation < LAST_GENERATION {
                self.free.push_back(index);
            }
            return Some(News::Released);
        }
        let loads = std::mem::take(&mut slot.new_loads);
        let (_, handle, origin) = self.tenant(index).filter(|_| loads > 0)?;
        Some(News::Loaded { handle, origin, loads })
    }

    /// Forgets everything, for good.
    pub fn close(&mut self, demand: &Demand) {
        self.files.values().flat_map(|file| &file.handles).for_each(|&handle| demand.vacate(handle));
        *self = Self::default();
    }
}
