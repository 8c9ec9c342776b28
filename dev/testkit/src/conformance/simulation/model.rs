//! What each handle may show, worked out the slow and obvious way.

use std::collections::{BTreeMap, BTreeSet};

use texpool::{Dictionary, Handle, Layer, Owner};

use crate::Unsteady;

/// One of the simulation's fixtures.
pub type Content = usize;

pub struct File {
    pub dictionary: Dictionary,
    pub owner: Option<Owner>,
    pub is_open: bool,
    /// For each name, its latest content, and then those that the pool may still know it by.
    pub names: BTreeMap<&'static str, Vec<Content>>,
    pub place: Place,
    /// Its reads have been made to fail, so any of its textures may be missing.
    pub has_failed: bool,
}

pub enum Place {
    Path(String),
    Host(Unsteady),
    Buffer,
}

pub struct Laying {
    pub layer: Layer,
    pub owner: Option<Owner>,
    pub source: Dictionary,
    pub targets: Vec<Dictionary>,
}

#[derive(Default)]
pub struct Model {
    pub files: Vec<File>,
    /// From the lowest up.
    pub layers: Vec<Laying>,
    /// All that a handle should have shown since it was last seen to be right.
    pub overdue: BTreeMap<Handle, BTreeSet<Content>>,
}

/// What a name should show.
pub struct Expected {
    pub contents: BTreeSet<Content>,
    /// It can certainly be read.
    pub is_sound: bool,
}

impl Model {
    fn file(&self, dictionary: Dictionary) -> &File {
        self.files.iter().find(|file| file.dictionary == dictionary).expect("the file is held")
    }

    /// Forgets the files that are neither open nor under a layer's hold.
    pub fn sweep(&mut self) {
        let layers = &self.layers;
        self.files
            .retain(|file| file.is_open || layers.iter().any(|laying| laying.source == file.dictionary));
    }

    /// `None` if the dictionary lacks the name.
    pub fn expected(&self, file: &File, name: &str) -> Option<Expected> {
        let layers = self.layers.iter().rev().filter(|laying| laying.targets.contains(&file.dictionary));
        let mut expected = Expected { contents: BTreeSet::new(), is_sound: true };
        for supplier in layers.map(|laying| self.file(laying.source)).chain([file]) {
            if let Some(versions) = supplier.names.get(name) {
                expected.contents.extend(versions);
                expected.is_sound &= !supplier.has_failed;
                if !supplier.has_failed {
                    break;
                }
            }
        }
        Some(expected).filter(|expected| !expected.contents.is_empty())
    }
}
