//! Finds textures by name, ignoring ASCII case, through a chain of parents.

use std::hash::{BuildHasher, Hasher};

use super::registry::Registry;
use crate::{Catalog, Dictionary, Error, Handle};

/// Fewer names are simply searched.
const MIN_INDEXED: usize = 16;

/// The hash of each name with its position in the file's handles, sorted. Empty for a small file.
pub type NameIndex = Box<[(u32, u32)]>;

impl Catalog {
    /// The first texture of that name, ignoring ASCII case: in the dictionary, among the names that layers
    /// have added to it, or else in the same way in its parent.
    pub fn find(&self, dictionary: Dictionary, name: &str) -> Option<Handle> {
        let registry = self.registry.lock();
        registry.chain(dictionary).find_map(|dictionary| registry.named(dictionary, name).next())
    }

    /// Has [`find`](Self::find) go on in `parent` for names that `dictionary` lacks, for as long as the
    /// parent is open.
    pub fn set_parent(&self, dictionary: Dictionary, parent: Option<Dictionary>) -> Result<(), Error> {
        let mut registry = self.registry.lock();
        if !parent.iter().chain([&dictionary]).all(|known| registry.files.contains_key(known)) {
            return Err(Error::Stale);
        }
        match parent {
            Some(parent) if registry.chain(parent).any(|ancestor| ancestor == dictionary) => {
                return Err(Error::OwnAncestor);
            }
            Some(parent) => registry.parents.insert(dictionary, parent),
            None => registry.parents.remove(&dictionary),
        };
        Ok(())
    }
}

impl Registry {
    fn chain(&self, dictionary: Dictionary) -> impl Iterator<Item = Dictionary> {
        std::iter::successors(Some(dictionary), |child| self.parents.get(child).copied())
    }

    fn hash_name(&self, name: &str) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        for part in name.as_bytes().chunks(32) {
            let lower = &mut [0; 32][..part.len()];
            lower.copy_from_slice(part);
            lower.make_ascii_lowercase();
            hasher.write(lower);
        }
        hasher.finish() as u32
    }

    pub fn index_names(&self, handles: &[Handle]) -> NameIndex {
        if handles.len() < MIN_INDEXED {
            return NameIndex::default();
        }
        let hash = |&handle| self.texture(handle).map_or(0, |texture| self.hash_name(&texture.name()));
        let mut index: NameIndex = handles.iter().map(hash).zip(0..).collect();
        index.sort_unstable();
        index
    }

    pub fn has_name(&self, handle: Handle, name: &str) -> bool {
        self.texture(handle).is_some_and(|texture| texture.name().eq_ignore_ascii_case(name))
    }

    /// One dictionary's textures of that name, in file order.
    pub fn named(&self, dictionary: Dictionary, name: &str) -> impl Iterator<Item = Handle> {
        let (handles, names) =
            self.files.get(&dictionary).map_or((&[][..], &[][..]), |file| (&file.handles, &file.names));
        let hash = if names.is_empty() { 0 } else { self.hash_name(name) };
        let indexed = names[names.partition_point(|&(known, _)| known < hash)..].iter();
        let indexed = indexed
            .take_while(move |&&(known, _)| known == hash)
            .map(|&(_, position)| handles[position as usize]);
        let unindexed = if names.is_empty() { handles } else { &[] };
        let own = unindexed.iter().copied().chain(indexed).filter(move |&handle| self.has_name(handle, name));
        own.chain(std::iter::once(()).filter_map(move |()| self.layers.added(dictionary, name)))
    }
}
