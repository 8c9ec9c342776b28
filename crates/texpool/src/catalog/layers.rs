//! Replacement layers. They are resolved here, when they change, to one supplier for each handle.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::registry::{Call, Holder, Registry};
use crate::{Catalog, Dictionary, Error, Handle, Layer, Owner};

/// A whole dictionary or one texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// Each of its textures.
    Dictionary(Dictionary),
    /// One texture.
    Texture(Handle),
}

impl From<Dictionary> for Subject {
    fn from(dictionary: Dictionary) -> Self {
        Self::Dictionary(dictionary)
    }
}

impl From<Handle> for Subject {
    fn from(handle: Handle) -> Self {
        Self::Texture(handle)
    }
}

#[derive(Default)]
pub struct Layers {
    all: FxHashMap<Layer, Laying>,
    /// By covered slot, from the lowest layer up: the texture that covers it.
    covers: BTreeMap<(u32, Layer), Handle>,
    /// The same from the other side: the supplier's slot, the layer and the covered slot.
    supplies: BTreeSet<(u32, Layer, u32)>,
    /// Names that only layers give a dictionary, in lower case.
    added: BTreeMap<Dictionary, BTreeMap<String, Handle>>,
}

struct Laying {
    source: Subject,
    /// The dictionary that it keeps open.
    held: Dictionary,
    targets: Box<[Subject]>,
    covered: Vec<Handle>,
    owner: Option<Owner>,
}

/// One texture of a source over one texture of a target, or added to a dictionary.
struct Cover {
    target: Subject,
    supplier: Handle,
}

impl Layers {
    pub fn added(&self, dictionary: Dictionary, name: &str) -> Option<Handle> {
        self.added.get(&dictionary)?.get(&name.to_ascii_lowercase()).copied()
    }

    pub fn all_added(&self, dictionary: Dictionary) -> impl Iterator<Item = Handle> {
        self.added.get(&dictionary).into_iter().flat_map(|names| names.values().copied())
    }

    pub fn take_added(&mut self, dictionary: Dictionary) -> impl Iterator<Item = Handle> + use<> {
        self.added.remove(&dictionary).into_iter().flat_map(BTreeMap::into_values)
    }

    /// The name is no longer there by layers alone.
    pub fn remove_added(&mut self, dictionary: Dictionary, name: &str) {
        self.added.get_mut(&dictionary).map(|names| names.remove(&name.to_ascii_lowercase()));
    }

    fn over(&self, handle: Handle) -> impl DoubleEndedIterator<Item = (Layer, Handle)> {
        let covers = self.covers.range((handle.index, Layer(0))..=(handle.index, Layer(u64::MAX)));
        covers.map(|(&(_, layer), &supplier)| (layer, supplier))
    }

    fn uncover(&mut self, handle: Handle, layer: Layer) {
        if let Some(supplier) = self.covers.remove(&(handle.index, layer)) {
            self.supplies.remove(&(supplier.index, layer, handle.index));
        }
    }

    pub fn forget(&mut self, handle: Handle) {
        let layers: Vec<Layer> = self.over(handle).map(|(layer, _)| layer).collect();
        layers.into_iter().for_each(|layer| self.uncover(handle, layer));
    }
}

impl Catalog {
    /// Lays `source` over `target` until the layer is [removed](Self::remove_layer). Handles into the
    /// target then show the source's pixels, each as soon as those are ready.
    ///
    /// A texture goes over a texture whatever their names. Otherwise names decide: those that a target
    /// dictionary has are replaced, and the others added. The layer keeps the source loaded, and is refused
    /// whole if it would put one kind of texture over another, such as a cube over a flat one.
    pub fn replace(&self, target: impl Into<Subject>, source: impl Into<Subject>) -> Result<Layer, Error> {
        self.replace_all(&[target.into()], source)
    }

    /// Like [`replace`](Self::replace), as one layer over many targets, which share its memory.
    pub fn replace_all(
        &self,
        targets: &[impl Into<Subject> + Copy],
        source: impl Into<Subject>,
    ) -> Result<Layer, Error> {
        let mut seen = FxHashSet::default();
        let targets = targets.iter().map(|&target| target.into()).filter(|&target| seen.insert(target));
        self.registry.lock().lay(targets.collect(), source.into(), self.owner)
    }

    /// Takes a layer off, wherever it is in the stack, and shows what is beneath. Names that only it had
    /// added go stale. Returns false if it was off already.
    pub fn remove_layer(&self, layer: Layer) -> bool {
        self.registry.lock().lift(layer)
    }
}

impl Registry {
    /// The texture whose own pixels a live handle shows, and the layer that it does so by.
    pub fn supplier(&self, handle: Handle) -> (Handle, Option<Layer>) {
        let is_sound = |&(_, supplier): &(Layer, Handle)| {
            self.texture(supplier).is_some_and(|texture| !texture.is_broken)
        };
        let last_resort = || {
            self.layers.over(handle).next().filter(|_| self.texture(handle).is_some_and(|own| own.is_added))
        };
        let top = self.layers.over(handle).rfind(is_sound).or_else(last_resort);
        top.map_or((handle, None), |(layer, supplier)| (supplier, Some(layer)))
    }

    /// The texture whose source the pool takes for a live handle's own. That is the handle itself, unless
    /// sharing its supplier's content would put two names on one pointer.
    pub fn lender(&self, handle: Handle) -> Handle {
        if !self.keeps_names_apart {
            return handle;
        }
        let supplier = self.supplier(handle).0;
        let is_same_name =
            self.texture(supplier).is_some_and(|texture| self.has_name(handle, &texture.name()));
        if is_same_name && self.supplier(supplier).0 == supplier { handle } else { supplier }
    }

    fn supplied_by(&self, handle: Handle) -> Vec<Handle> {
        let supplied =
            self.layers.supplies.range((handle.index, Layer(0), 0)..(handle.index + 1, Layer(0), 0));
        supplied.map(|&(.., index)| self.demand.handle_at(index)).collect()
    }

    pub fn dictionary_of(&self, subject: Subject) -> Option<Dictionary> {
        match subject {
            Subject::Dictionary(dictionary) => self.files.contains_key(&dictionary).then_some(dictionary),
            Subject::Texture(handle) => Some(self.texture(self.with_own_pixels(handle))?.dictionary),
        }
    }

    fn with_own_pixels(&self, handle: Handle) -> Handle {
        if self.texture(handle).is_some_and(|texture| texture.is_added) {
            self.supplier(handle).0
        } else {
            handle
        }
    }

    fn lay(
        &mut self,
        targets: Box<[Subject]>,
        source: Subject,
        owner: Option<Owner>,
    ) -> Result<Layer, Error> {
        let all_live = targets.iter().all(|&target| self.dictionary_of(target).is_some());
        let held = self.dictionary_of(source).filter(|_| all_live).ok_or(Error::Stale)?;
        let (source, suppliers) = match source {
            Subject::Dictionary(_) => (source, self.files[&held].handles.to_vec()),
            Subject::Texture(handle) => {
                (self.with_own_pixels(handle).into(), vec![self.with_own_pixels(handle)])
            }
        };
        let covers = self.plan_covers(&targets, source, &suppliers);
        covers.iter().try_for_each(|cover| self.check_kinds(cover))?;
        self.admit(
            owner,
            covers.iter().filter(|cover| matches!(cover.target, Subject::Dictionary(_))).count(),
        )?;

        let layer = Layer(self.serial());
        self.hold(held, Holder { call: Call::Replace, owner });
        owner.and_then(|owner| self.owners.get_mut(&owner)).map(|holdings| holdings.layers.insert(layer));
        self.layers.all.insert(layer, Laying { source, held, targets, covered: Vec::new(), owner });
        covers.into_iter().for_each(|cover| self.cover(layer, cover));
        Ok(layer)
    }

    fn plan_covers(&self, targets: &[Subject], source: Subject, suppliers: &[Handle]) -> Vec<Cover> {
        let (mut covers, mut singles) = (Vec::new(), Vec::new());
        let name_of = |handle| self.texture(handle).map(|texture| texture.name()).unwrap_or_default();
        // Of equal names in a dictionary, only the first can be found.
        let first_named = |name: &str| match source {
            Subject::Dictionary(dictionary) => {
                self.named(dictionary, name).next().filter(|&found| found == self.with_own_pixels(found))
            }
            Subject::Texture(handle) => Some(handle),
        };
        for &target in targets {
            let Subject::Dictionary(dictionary) = target else {
                singles.push(target);
                continue;
            };
            for &supplier in suppliers {
                let (name, known) = (name_of(supplier), covers.len());
                if first_named(&name) == Some(supplier) {
                    covers.extend(
                        self.named(dictionary, &name).map(|handle| Cover { target: handle.into(), supplier }),
                    );
                    covers.extend((covers.len() == known).then_some(Cover { target, supplier }));
                }
            }
        }
        let single = |target| {
            let Subject::Texture(handle) = target else { return None };
            self.texture(handle)?;
            Some(Cover { target, supplier: first_named(&name_of(handle))? })
        };
        covers.extend(singles.into_iter().filter_map(single));
        covers
    }

    fn check_kinds(&self, &Cover { target, supplier }: &Cover) -> Result<(), Error> {
        match (target, self.texture(supplier)) {
            (Subject::Texture(target), Some(texture)) if target.kind() != supplier.kind() => {
                Err(Error::OtherKind {
                    path: texture.contents.path.to_path_buf(),
                    texture: texture.name().into(),
                    found: supplier.kind(),
                    replaced: target.kind(),
                })
            }
            _ => Ok(()),
        }
    }

    fn cover(&mut self, layer: Layer, Cover { target, supplier }: Cover) {
        let handle = match target {
            Subject::Texture(handle) => handle,
            Subject::Dictionary(dictionary) => {
                let texture = self.texture(supplier).expect("the layer holds it");
                let (name, origin) = (texture.name().to_ascii_lowercase(), texture.origin());
                let handle = self.occupy(dictionary, origin, true);
                self.layers.added.entry(dictionary).or_default().insert(name, handle);
                handle
            }
        };
        if self.layers.covers.insert((handle.index, layer), supplier).is_none() {
            self.layers.supplies.insert((supplier.index, layer, handle.index));
            self.layers.all.get_mut(&layer).expect("the layer is known").covered.push(handle);
            self.resolve(handle);
        }
    }

    pub fn lift(&mut self, layer: Layer) -> bool {
        let Some(Laying { held, covered, owner, .. }) = self.layers.all.remove(&layer) else { return false };
        for handle in covered {
            let Some(texture) = self.texture(handle) else { continue };
            let added = texture.is_added.then(|| (texture.dictionary, texture.name().into_owned()));
            self.layers.uncover(handle, layer);
            match added.filter(|_| self.layers.over(handle).next().is_none()) {
                Some((dictionary, name)) => {
                    self.layers.remove_added(dictionary, &name);
                    self.vacate(handle);
                }
                None => self.resolve(handle),
            }
        }
        owner.and_then(|owner| self.owners.get_mut(&owner)).map(|holdings| holdings.layers.remove(&layer));
        self.let_go(held, Holder { call: Call::Replace, owner }, 1)
    }

    /// What a live handle should show may have changed.
    pub fn resolve(&mut self, handle: Handle) {
        let origin = self.texture(self.supplier(handle).0).expect("a supplier is live").origin();
        self.demand.resize(handle, origin.plan().shape.longer_side());
        // An added name must not keep the file of a layer that has gone.
        let is_same_name = self.has_name(handle, &origin.contents.name_at(origin.position));
        if let Some(texture) = self.texture_mut(handle).filter(|texture| texture.is_added && is_same_name) {
            (texture.contents, texture.position) = (origin.contents, origin.position);
        }
        self.announce(handle, 0);
        if self.keeps_names_apart {
            self.supplied_by(handle).into_iter().for_each(|covered| self.announce(covered, 0));
        }
    }

    /// Says whether a texture's own pixels can be shown, or that they have changed.
    pub fn set_broken(&mut self, handle: Handle, is_broken: bool) {
        let Some(texture) = self.texture_mut(handle) else { return };
        texture.is_broken = is_broken;
        self.supplied_by(handle).into_iter().for_each(|handle| self.resolve(handle));
    }

    /// Lays the textures that a dictionary has gained over the targets of its layers.
    pub fn extend_layers(&mut self, dictionary: Dictionary, gained: &[Handle]) {
        let source = Subject::Dictionary(dictionary);
        let layers =
            self.layers.all.iter().filter(|(_, laying)| laying.source == source && !gained.is_empty());
        let layers: Vec<_> = layers.map(|(&layer, laying)| (layer, laying.targets.clone())).collect();
        for (layer, targets) in layers {
            let targets: Vec<_> =
                targets.into_iter().filter(|&target| self.dictionary_of(target).is_some()).collect();
            for cover in self.plan_covers(&targets, source, gained) {
                match self.check_kinds(&cover).and_then(|()| self.admit(None, 1)) {
                    Ok(()) => self.cover(layer, cover),
                    Err(error) => tracing::warn!(%error, "a layer leaves out a new texture"),
                }
            }
        }
    }
}
