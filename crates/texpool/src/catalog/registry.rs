//! Which files are loaded, how often, and which slot each of their textures has.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use texpool_formats::Image;

use super::demand::Demand;
use super::{LoadOptions, MAX_TEXTURES};
use crate::file::{Identity, Source};
use crate::handle::LAST_GENERATION;
use crate::{ColourSpace, Dictionary, Error, Handle};

/// What a file's headers say.
pub struct Contents {
    pub source: Source,
    pub images: Box<[Image]>,
    pub refused: Box<[Error]>,
}

/// One texture of one file.
#[derive(Clone)]
pub struct Origin {
    pub contents: Arc<Contents>,
    position: u32,
}

impl Origin {
    pub fn image(&self) -> &Image {
        &self.contents.images[self.position as usize]
    }

    pub fn error(&self, cause: impl Into<texpool_formats::Error>) -> Error {
        Error::file(&self.contents.source.path, self.image().name(), cause)
    }
}

/// Which call holds a file. They are counted apart, so that `release` cannot close a dictionary.
#[derive(Clone, Copy)]
pub enum Holder {
    Load,
    Open,
}

pub struct LoadedFile {
    pub contents: Arc<Contents>,
    pub handles: Box<[Handle]>,
    holds: [u32; 2],
    /// Set if others may share it.
    shared_as: Option<ColourSpace>,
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
    shared: FxHashMap<(Identity, ColourSpace), Dictionary>,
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

    pub fn find_shared(&self, identity: &Identity, options: LoadOptions) -> Option<Dictionary> {
        self.shared.get(&(identity.clone(), options.colour_space)).copied().filter(|_| !options.private)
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

    /// Gives each texture of a file a slot. The file must then be held.
    pub fn add(
        &mut self,
        contents: Contents,
        options: LoadOptions,
        demand: &Demand,
    ) -> Result<Dictionary, Error> {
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
            let handle = Handle::new(index, slot.generation, image.shape().kind);
            demand.occupy(handle, image.shape().longer_side());
            handle
        });
        let handles = handles.collect();
        let shared_as = (!options.private).then_some(options.colour_space);
        if let Some(colour_space) = shared_as {
            self.shared.insert((contents.source.identity.clone(), colour_space), dictionary);
        }
        self.files.insert(
            dictionary,
            LoadedFile { contents: Arc::new(contents), handles, holds: [0; 2], shared_as },
        );
        Ok(dictionary)
    }

    pub fn hold(&mut self, dictionary: Dictionary, holder: Holder) -> &LoadedFile {
        let file = self.files.get_mut(&dictionary).expect("the file was just found or added");
        file.holds[holder as usize] += 1;
        for handle in &file.handles {
            let slot = &mut self.slots[handle.index()];
            if slot.new_loads == 0 {
                self.changed.push_back(handle.index);
            }
            slot.new_loads += 1;
        }
        file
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
            if let Some(colour_space) = file.shared_as {
                self.shared.remove(&(file.contents.source.identity.clone(), colour_space));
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
