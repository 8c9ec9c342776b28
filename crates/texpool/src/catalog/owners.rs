//! Who has loaded, laid or ruled what, so that one call can undo it all.

use rustc_hash::FxHashSet;

use super::registry::{Call, Holder, Registry};
use crate::{Catalog, Dictionary, Handle, Layer, Owner, Rule};

#[derive(Default)]
pub struct Holdings {
    pub files: FxHashSet<Dictionary>,
    pub layers: FxHashSet<Layer>,
    pub rules: FxHashSet<Rule>,
}

impl Catalog {
    /// Makes an owner, such as a script or a level.
    pub fn new_owner(&self) -> Owner {
        let mut registry = self.registry.lock();
        let owner = Owner(registry.serial());
        registry.owners.insert(owner, Holdings::default());
        owner
    }

    /// A catalog whose loads, layers and rules belong to `owner`. Its [`release`](Self::release) and
    /// [`close`](Self::close) undo that owner's loads and no others.
    #[must_use]
    pub fn owned_by(&self, owner: Owner) -> Self {
        Self { owner: Some(owner), ..self.clone() }
    }

    /// Removes an owner's layers and rules, and undoes all of its loads. What others have loaded too stays.
    /// Returns false if it was released already.
    pub fn release_owner(&self, owner: Owner) -> bool {
        let mut registry = self.registry.lock();
        let Some(Holdings { files, layers, rules }) = registry.owners.remove(&owner) else { return false };
        layers.into_iter().for_each(|layer| _ = registry.lift(layer));
        registry.rules.remove(&rules);
        for (dictionary, call) in files.into_iter().flat_map(|file| [(file, Call::Load), (file, Call::Open)])
        {
            registry.let_go(dictionary, Holder { call, owner: Some(owner) }, u32::MAX);
        }
        registry.released_owners.push(owner);
        true
    }
}

impl Registry {
    /// The textures of the files that an owner holds, or `None` if it was released.
    pub fn owned_textures(&self, owner: Owner) -> Option<Vec<Handle>> {
        let files = self.owners.get(&owner)?.files.iter();
        Some(files.flat_map(|dictionary| &self.files[dictionary].handles).copied().collect())
    }

    /// Who has a use for a texture's own pixels, with `None` for the host itself.
    pub fn holders(&self, handle: Handle) -> impl Iterator<Item = Option<Owner>> {
        self.texture(handle).and_then(|_| self.texture(self.lender(handle))).into_iter().flat_map(|texture| {
            let file = &self.files[&texture.dictionary];
            // A layer without an owner leaves its source to whoever loaded that.
            let is_hosts = file.holds[Call::Load as usize] + file.holds[Call::Open as usize] > 0
                || file.owned_holds.is_empty();
            file.owned_holds.iter().map(|(holder, _)| holder.owner).chain(is_hosts.then_some(None))
        })
    }
}
