//! Decides where each file's copy goes, and makes sure that none of them can land on an input.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use texpool::formats::{archive_of, directory_of};

use super::Options;
use crate::failures::{Failures, file_error};
use crate::inputs;
use crate::output::printable;
use crate::saving::cannot;

pub struct Route {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// Files that are written together.
pub struct Job {
    pub file: Route,
    /// The `.dir` file of an archive.
    directory: Option<Route>,
}

impl Job {
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        std::iter::once(&self.file).chain(&self.directory)
    }
}

/// Lists the jobs, and makes their folders. A lone folder's contents go straight into `out`, and otherwise
/// each path goes there under its own name.
pub fn prepare(options: &Options, failures: &mut Failures) -> Result<Vec<Job>> {
    let (paths, out) = (&options.paths, options.out.as_path());
    let real_paths: Vec<_> = paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let is_inside = |path: &Path| {
        path.canonicalize().is_ok_and(|path| real_paths.iter().any(|root| path.starts_with(root)))
    };
    let real_out = resolve(out).with_context(|| cannot("find", out))?;
    // Making `pack/new/../../out` as it is spelled would make `pack/new` too.
    let is_roundabout = out
        .components()
        .skip_while(|part| *part == Component::ParentDir)
        .any(|part| part == Component::ParentDir);
    let out = if is_roundabout { &real_out } else { out };
    let (mut folders, mut files) = (Vec::new(), Vec::new());
    for root in paths {
        // Before the walk, which would otherwise go through all that an earlier run wrote.
        refuse_overlap(root, &real_out, out)?;
        let name = root
            .file_name()
            .map(Into::into)
            .or_else(|| Some(root.canonicalize().ok()?.file_name()?.to_owned()));
        let top =
            if paths.len() == 1 && root.is_dir() { out.into() } else { out.join(name.unwrap_or_default()) };
        let mut refused: Option<PathBuf> = None;
        for entry in inputs::walk(root, failures) {
            if refused.as_ref().is_some_and(|link| entry.path().starts_with(link)) {
                continue;
            } else if entry.path_is_symlink() {
                refuse_overlap(entry.path(), &real_out, out)?;
                // A stranger's pack could link to private files, and the copy is for sharing.
                if !options.follow_links && !is_inside(entry.path()) {
                    let cause = "it links to a place outside the inputs, which --follow-links would copy";
                    failures.report(file_error(refused.insert(entry.into_path()), "", cause));
                    continue;
                }
            }
            let mut to = top.clone();
            to.extend(entry.path().strip_prefix(root)?);
            let list = if entry.file_type().is_dir() { &mut folders } else { &mut files };
            list.push(Route { from: entry.into_path(), to });
        }
    }
    let jobs = into_jobs(files, failures);
    for route in jobs.iter().filter(|job| job.directory.is_some()).flat_map(Job::routes) {
        refuse_overlap(&route.from, &real_out, out)?;
    }
    if let Some(link) =
        folders.iter().find(|folder| resolve(&folder.to).is_ok_and(|to| !to.starts_with(&real_out)))
    {
        return Err(wrong_usage(format!("{} links to a place outside --out", printable(&link.to))));
    }

    if !(jobs.is_empty() && folders.is_empty()) {
        std::fs::create_dir_all(out).with_context(|| cannot("make", out))?;
    }
    for Route { to, .. } in &folders {
        std::fs::create_dir_all(to)
            .unwrap_or_else(|error| failures.report(file_error(to, "", error.to_string())));
    }
    Ok(jobs)
}

fn into_jobs(files: Vec<Route>, failures: &mut Failures) -> Vec<Job> {
    let (mut jobs, mut claims, mut seen) = (Vec::new(), HashMap::new(), HashSet::new());
    for route in files {
        let beside =
            |from: PathBuf| Route { to: route.to.with_file_name(from.file_name().unwrap_or_default()), from };
        let file = beside(archive_of(&route.from).unwrap_or_else(|| route.from.clone()));
        let job = Job { directory: directory_of(&file.from).map(beside), file };
        // Of two `.dir` files that differ only in case, one is a file like any other.
        let job = if job.routes().any(|known| known.from == route.from) {
            job
        } else {
            Job { file: route, directory: None }
        };
        if !seen.insert((job.file.from.clone(), job.file.to.clone())) {
            continue;
        }
        match claims.entry(job.file.to.clone()) {
            Entry::Vacant(place) => {
                place.insert(job.file.from.clone());
                jobs.push(job);
            }
            Entry::Occupied(claim) => {
                let cause = format!("its copy would replace that of {}", claim.get().display());
                failures.report(file_error(&job.file.from, "", cause));
            }
        }
    }
    jobs
}

fn refuse_overlap(input: &Path, real_out: &Path, out: &Path) -> Result<()> {
    // A link in `out` is an input that a copy could replace, wherever it leads.
    let link = input
        .file_name()
        .zip(input.parent())
        .and_then(|(name, folder)| Some(resolve(folder).ok()?.join(name)));
    let mut places = input.canonicalize().into_iter().chain(link);
    if places.any(|place| place.starts_with(real_out) || real_out.starts_with(&place)) {
        let (out, input) = (printable(out), printable(input));
        return Err(wrong_usage(format!(
            "--out {out} overlaps the input {input}: name a folder apart from it"
        )));
    }
    Ok(())
}

fn wrong_usage(message: String) -> anyhow::Error {
    clap::Error::raw(ErrorKind::ValueValidation, message + "\n").into()
}

/// Where a path leads, with links followed as far as it exists.
fn resolve(path: &Path) -> std::io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(Path::new(".").join(path))?.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
        if let Component::Normal(_) | Component::RootDir = component {
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}
