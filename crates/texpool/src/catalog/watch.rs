//! Learns from the system which loaded files have been saved.
//!
//! Folders are watched and not files, since many editors save by renaming a new file over the old.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;

use crate::{Catalog, Dictionary, Error};

/// A file is read once it has been left alone for this long, as an editor may write it in parts.
const QUIET: Duration = Duration::from_millis(150);

pub struct Watcher {
    /// Its calls wait for the thread that locks `files`, so the two are never locked together.
    folders: Mutex<(RecommendedWatcher, HashMap<PathBuf, usize>)>,
    files: Arc<Mutex<Files>>,
}

#[derive(Default)]
struct Files {
    by_path: HashMap<PathBuf, Vec<Dictionary>>,
    touched: HashMap<Dictionary, Instant>,
}

/// One file is watched for as long as this lives.
pub struct Watch {
    watcher: Arc<Watcher>,
    dictionary: Dictionary,
    paths: Vec<PathBuf>,
}

impl Watcher {
    pub fn new() -> Result<Self, Error> {
        let files = Arc::<Mutex<Files>>::default();
        let shared = files.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let Files { by_path, touched } = &mut *shared.lock();
            let now = |&dictionary: &Dictionary| (dictionary, Instant::now());
            match event {
                Ok(event) if event.kind.is_access() => {}
                Ok(event) if !event.need_rescan() => {
                    touched
                        .extend(event.paths.iter().filter_map(|path| by_path.get(path)).flatten().map(now));
                }
                _ => touched.extend(by_path.values().flatten().map(now)),
            }
        });
        let watcher = watcher.map_err(|error| Error::System(format!("cannot watch files: {error}")))?;
        Ok(Self { folders: Mutex::new((watcher, HashMap::new())), files })
    }

    fn watch(self: &Arc<Self>, path: &Path, dictionary: Dictionary) -> Watch {
        // For a link, both it and what it points to.
        let own = path.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(path.file_name()?)));
        let mut paths: Vec<PathBuf> = own.into_iter().chain(path.canonicalize()).collect();
        paths.dedup();
        for folder in paths.iter().filter_map(|path| path.parent()) {
            let (watcher, counts) = &mut *self.folders.lock();
            let count = counts.entry(folder.into()).or_default();
            *count += 1;
            if *count == 1
                && let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive)
            {
                tracing::warn!(%error, "a folder cannot be watched");
            }
        }
        let mut files = self.files.lock();
        paths.iter().for_each(|path| files.by_path.entry(path.clone()).or_default().push(dictionary));
        Watch { watcher: self.clone(), dictionary, paths }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        for path in &self.paths {
            let mut files = self.watcher.files.lock();
            let mut others = files.by_path.remove(path).unwrap_or_default();
            others.iter().position(|&known| known == self.dictionary).map(|place| others.swap_remove(place));
            files.by_path.extend((!others.is_empty()).then(|| (path.clone(), others)));
            drop(files);

            let ((watcher, counts), Some(folder)) = (&mut *self.watcher.folders.lock(), path.parent()) else {
                continue;
            };
            match counts.get_mut(folder) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = (counts.remove(folder), watcher.unwatch(folder)),
            }
        }
    }
}

impl Catalog {
    pub(super) fn watch(&self, path: &Path, dictionary: Dictionary) {
        let Some(watcher) = &self.watcher else { return };
        let watch = watcher.watch(path, dictionary);
        let mut registry = self.registry.lock();
        if registry.files.contains_key(&dictionary) {
            registry.watches.insert(dictionary, watch);
        }
        drop(registry);
        // It may have been saved since its headers were read.
        self.refresh(dictionary.into());
    }

    /// Has the files that were saved a moment ago read again.
    pub(crate) fn refresh_saved(&self) {
        let Some(watcher) = &self.watcher else { return };
        let is_quiet = |_: &Dictionary, since: &mut Instant| since.elapsed() >= QUIET;
        let saved: Vec<_> = watcher.files.lock().touched.extract_if(is_quiet).collect();
        if !saved.is_empty() {
            let catalog = self.clone();
            self.chores.add(move || {
                saved.into_iter().for_each(|(dictionary, _)| catalog.refresh(dictionary.into()))
            });
        }
    }
}
