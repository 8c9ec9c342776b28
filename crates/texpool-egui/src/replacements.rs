//! Files that were dropped on the window, and lie over the scene.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use egui::{Label, ScrollArea, Ui};
use texpool::{Backend, Catalog, ColourSpace, Event, Handle, LoadOptions, Owner, Pool};

use crate::words;

const MAX_HEIGHT: f32 = 64.0;

/// Why a dropped file covers nothing.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DropError {
    /// It cannot be read, or is another kind of texture than the one that is picked.
    #[error(transparent)]
    Pool(#[from] texpool::Error),
    /// No name and kind in it is in the pool.
    #[error("{}: nothing in it has the name and kind of a loaded texture", words::name(&.0.to_string_lossy()))]
    NoMatch(PathBuf),
}

#[derive(Default)]
pub struct Replacements {
    laid: Vec<Replacement>,
    /// The last drop's, or that of a file which has since turned out bad.
    error: Option<String>,
}

struct Replacement {
    name: String,
    /// It holds the file and the layers.
    owner: Owner,
    sources: HashSet<Handle>,
    covered: usize,
}

impl Replacements {
    pub fn lay(
        &mut self,
        catalog: &Catalog,
        path: &Path,
        picked: Option<Handle>,
    ) -> Result<usize, DropError> {
        let mut scene = catalog.handles();
        scene.retain(|&handle| !self.is_source(handle));
        let picked = picked.filter(|handle| scene.contains(handle));
        let name = words::name(&path.file_name().unwrap_or_default().to_string_lossy());
        let mut new = Replacement { name, owner: catalog.new_owner(), sources: HashSet::new(), covered: 0 };
        let result = new.cover(&catalog.owned_by(new.owner), path, &scene, picked).map(|()| new.covered);
        self.error = result.as_ref().err().map(ToString::to_string);
        match result {
            Ok(_) => self.laid.push(new),
            Err(_) => _ = catalog.release_owner(new.owner),
        }
        result
    }

    fn is_source(&self, handle: Handle) -> bool {
        self.laid.iter().any(|replacement| replacement.sources.contains(&handle))
    }

    pub fn observe(&mut self, events: &[Event]) {
        for event in events {
            match event {
                Event::Failed(handle, error) if self.is_source(*handle) => {
                    self.error = Some(error.to_string())
                }
                Event::Reloaded(handle) if self.is_source(*handle) => self.error = None,
                _ => {}
            }
        }
    }

    pub fn ui<B: Backend>(&mut self, ui: &mut Ui, pool: &Pool<B>) {
        let is_kept = |ui: &mut Ui, Replacement { name, owner, covered, .. }: &Replacement| {
            let is_removed = ui.small_button("Remove").clicked();
            ui.add(Label::new(format!("{name} covers {}", words::count(*covered, "texture"))).truncate());
            !(is_removed && pool.release_owner(*owner))
        };
        if !self.laid.is_empty() {
            let area = ScrollArea::vertical().id_salt("replacements").auto_shrink([false, true]);
            area.max_height(MAX_HEIGHT)
                .show(ui, |ui| self.laid.retain(|laid| ui.horizontal(|ui| is_kept(ui, laid)).inner));
            if !pool.config().watch_files {
                ui.weak("This pool does not watch files, so a save may not show.");
            }
        }
        if let Some(error) = &self.error {
            ui.colored_label(ui.visuals().error_fg_color, error);
        }
    }
}

impl Replacement {
    fn cover(
        &mut self,
        catalog: &Catalog,
        path: &Path,
        scene: &[Handle],
        picked: Option<Handle>,
    ) -> Result<(), DropError> {
        // Private, so that a file which is in the scene already has other handles than those it covers.
        let options = LoadOptions::default().private();
        let file = catalog.open_with(path, options)?;
        let sources = catalog.textures(file);
        self.sources.extend(&sources);

        let by_name = |&target: &Handle| {
            let name = catalog.info(target)?.name;
            // In an archive, `car.txd/body` is the `body` of `car.txd`, or any file that holds only a `body`.
            let is_for = |entry| {
                sources.len() == 1 || path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(entry))
            };
            let in_entry = name.split_once('/').filter(|&(entry, _)| is_for(entry));
            let source = catalog.find(file, &name).or_else(|| catalog.find(file, in_entry?.1))?;
            (source.kind() == target.kind()).then_some((source, target))
        };
        let mut pairs: Vec<_> = scene.iter().filter_map(by_name).collect();
        if let ([], &[only]) = (&pairs[..], &sources[..]) {
            let all = || {
                scene
                    .iter()
                    .filter(|target| target.kind() == only.kind())
                    .map(|&target| (only, target))
                    .collect()
            };
            pairs = picked.map_or_else(all, |picked| vec![(only, picked)]);
        }
        if pairs.is_empty() {
            return Err(catalog.refused(file).pop().map_or(DropError::NoMatch(path.into()), DropError::Pool));
        }

        self.covered = pairs.len();
        // What covers data, such as normals, is read as data whatever its file says.
        let is_data =
            |handle| catalog.info(handle).is_some_and(|info| info.shape.colour_space == ColourSpace::Linear);
        let mut layers: BTreeMap<(Handle, bool), Vec<Handle>> = BTreeMap::new();
        for (source, target) in pairs {
            layers.entry((source, is_data(target) && !is_data(source))).or_default().push(target);
        }
        let mut as_data = BTreeMap::new();
        if layers.keys().any(|&(_, needs_data)| needs_data) {
            as_data.extend(
                sources.iter().copied().zip(catalog.textures(catalog.open_with(path, options.linear())?)),
            );
            self.sources.extend(as_data.values());
        }
        for ((source, needs_data), targets) in layers {
            catalog.replace_all(&targets, *as_data.get(&source).filter(|_| needs_data).unwrap_or(&source))?;
        }
        Ok(())
    }
}
