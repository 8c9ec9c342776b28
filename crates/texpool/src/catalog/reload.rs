//! Takes in the new version of a file that was edited. Handles go by name, and stay.

use std::collections::HashMap;
use std::sync::Arc;

use super::contents::{Contents, Origin};
use super::registry::Registry;
use crate::file::Backing;
use crate::{Catalog, Dictionary, Handle, Subject};

impl Catalog {
    /// Reads a file's headers again if it has changed. If it cannot be read now, all stays as it is.
    pub(crate) fn refresh(&self, subject: Subject) {
        let current = || {
            let registry = self.registry.lock();
            let dictionary = registry.dictionary_of(subject)?;
            Some((dictionary, registry.files[&dictionary].contents.clone()))
        };
        while let Some((dictionary, old)) = current().filter(|(_, old)| old.backing.identity().is_some())
            && let Ok((backing, file)) = Backing::find(&old.path, &self.store.bytes_read)
            && backing.identity() != old.backing.identity()
        {
            match Contents::of_file(&old.path, backing, &file, old.options) {
                Ok(new) => {
                    // Unless another thread has taken in another version meanwhile.
                    if self.registry.lock().reload(dictionary, &old, new) {
                        return;
                    }
                }
                Err(error) => return tracing::warn!(%error, "an edited file cannot be read"),
            }
        }
    }

    /// The same for the file that the pool reads for a handle.
    pub(crate) fn refresh_source_of(&self, handle: Handle) {
        let lender = self.registry.lock().lender(handle);
        self.refresh(lender.into());
    }

    /// The same for every file, in the background.
    pub(crate) fn refresh_all(&self) {
        let catalog = self.clone();
        self.chores.add(move || {
            let dictionaries: Vec<Dictionary> = catalog.registry.lock().files.keys().copied().collect();
            dictionaries.into_iter().for_each(|dictionary| catalog.refresh(dictionary.into()));
        });
    }
}

impl Registry {
    /// Returns false if `old` is no longer the version that is loaded.
    fn reload(&mut self, dictionary: Dictionary, old: &Arc<Contents>, new: Contents) -> bool {
        let Some(file) = self.files.get(&dictionary).filter(|file| Arc::ptr_eq(&file.contents, old)) else {
            return false;
        };
        let (new, mut handles, mut gained) = (Arc::new(new), file.handles.to_vec(), Vec::new());
        // Equal names keep their order.
        let mut unmatched = HashMap::<String, Vec<Handle>>::new();
        for handle in self.layers.all_added(dictionary).chain(handles.iter().copied().rev()) {
            let name = self.texture(handle).expect("its file is open").name().to_ascii_lowercase();
            unmatched.entry(name).or_default().push(handle);
        }
        for position in 0..new.images.len() as u32 {
            let (origin, name) = (Origin { contents: new.clone(), position }, new.name_at(position));
            match unmatched.get_mut(&name.to_ascii_lowercase()).and_then(Vec::pop) {
                // Its shader could not bind it, so the handle keeps the old version.
                Some(handle) if handle.kind() != origin.plan().shape.kind => {}
                Some(handle) => {
                    let texture = self.texture_mut(handle).expect("its file is open");
                    (texture.contents, texture.position) = (origin.contents, position);
                    if std::mem::take(&mut texture.is_added) {
                        self.layers.remove_added(dictionary, &name);
                        gained.push(handle);
                    }
                    self.resolve(handle);
                    self.set_broken(handle, false);
                }
                None if self.admit(None, 1).is_ok() => {
                    let handle = self.occupy(dictionary, origin, false);
                    self.announce(handle, 1);
                    gained.push(handle);
                }
                None => {}
            }
        }
        handles.extend(&gained);
        self.unshare(dictionary);
        let names = self.index_names(&handles);
        let file = self.files.get_mut(&dictionary).expect("it was just found");
        (file.contents, file.handles, file.names) = (new, handles.into(), names);
        self.share(dictionary);
        self.extend_layers(dictionary, &gained);
        true
    }
}
