//! Turns the paths on a command line into loaded textures.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use texpool::formats::packs::{has_texture_extension, is_meant_as_textures};
use texpool::formats::{self, Image};
use texpool::{Catalog, Error, Handle, LoadOptions, Source};
use walkdir::{DirEntry, WalkDir};

use crate::failures::Failures;

#[derive(Default)]
pub struct Inputs {
    /// In order of path, and then as in each file.
    pub textures: Vec<Handle>,
    /// The size of the files that hold them.
    pub bytes: u64,
}

/// Opens every file in or below `paths`, each once.
pub fn open(paths: &[PathBuf], catalog: &Catalog, failures: &mut Failures) -> Inputs {
    let files = list_files(paths, failures);
    let (mut inputs, mut seen) = (Inputs::default(), HashSet::new());
    for (path, opened) in files.iter().zip(catalog.open_all(&files, LoadOptions::default())) {
        match opened {
            Ok(dictionary) if seen.insert(dictionary) => {
                catalog.refused(dictionary).iter().for_each(|error| failures.report(error));
                let textures = catalog.textures(dictionary);
                if !textures.is_empty() {
                    inputs.bytes += path.metadata().map_or(0, |metadata| metadata.len());
                }
                inputs.textures.extend(textures);
            }
            Ok(_) => {}
            Err(error) => failures.report(error),
        }
    }
    inputs
}

/// The first list of [`sort_files`].
pub fn list_files(paths: &[PathBuf], failures: &mut Failures) -> Vec<PathBuf> {
    sort_files(paths, failures).0
}

/// Every file in or below `paths`: those that are named or meant to hold textures, and the others, such as models and
/// scripts. A `.dir` file stands for its archive.
pub fn sort_files(paths: &[PathBuf], failures: &mut Failures) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let entries =
        paths.iter().flat_map(|root| walk(root, failures)).filter(|entry| !entry.file_type().is_dir());
    let mut files: Vec<_> =
        entries.map(|entry| formats::archive_of(entry.path()).unwrap_or_else(|| entry.into_path())).collect();
    // Only with several paths can one file be spelled in two ways.
    let key = |path: &PathBuf| {
        (paths.len() > 1).then(|| path.canonicalize().ok()).flatten().unwrap_or_else(|| path.clone())
    };
    let mut seen = HashSet::new();
    files.retain(|path| seen.insert(key(path)));
    let named: HashSet<_> = paths.iter().collect();
    let is_other = |path: &Path| {
        texpool::open_source(path).is_ok_and(|source| {
            !is_meant_as_textures(&*source, path) && formats::scan_file(&*source, path).is_err()
        })
    };
    files
        .into_par_iter()
        .partition(|path| has_texture_extension(path) || named.contains(path) || !is_other(path))
}

/// `root` and all that is below it, in order of name, with links followed.
pub fn walk(root: &Path, failures: &mut Failures) -> Vec<DirEntry> {
    let mut report = |error: walkdir::Error| {
        let path = error.path().unwrap_or(root).to_owned();
        let cause =
            error.into_io_error().unwrap_or_else(|| io::Error::other("it links to a folder above it"));
        failures.report(Error::file(&path, "", cause));
    };
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    entries.filter_map(|entry| entry.map_err(&mut report).ok()).collect()
}

/// A file's textures, read without a pool.
pub struct Scanned {
    pub source: Arc<dyn Source>,
    pub images: Vec<Image>,
    pub refused: Vec<Error>,
}

pub fn scan(path: &Path) -> Result<Scanned, Error> {
    let source = texpool::open_source(path).map_err(|error| Error::file(path, "", error))?;
    let textures = formats::scan_file(&*source, path).map_err(|error| Error::file(path, "", error))?;
    let (images, refused) = texpool::sort_textures(path, textures, &Default::default());
    Ok(Scanned { source, images, refused })
}
