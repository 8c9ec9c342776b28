//! Adds up and ranks what was read. Every list has the most bytes first, and ties in order of path.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::reading::{File, Texture};
use super::waste::Waste;

/// A file's index, and a texture's index in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(pub u32, pub u32);

pub struct Report {
    /// In order of path. Each was meant to hold textures.
    pub files: Vec<File>,
    pub other_files: usize,
    pub textures: usize,
    pub device_bytes: u64,
    pub duplicate_bytes: u64,
    /// Indices of the `files` that hold textures, with their device bytes.
    pub largest_files: Vec<(usize, u64)>,
    pub formats: Vec<(Arc<str>, Total)>,
    pub duplicates: Vec<Duplicates>,
    pub kinds_of_waste: Vec<(Waste, Total)>,
    pub waste: Vec<Finding>,
}

#[derive(Clone, Copy, Default)]
pub struct Total {
    pub textures: usize,
    pub bytes: u64,
}

pub struct Duplicates {
    pub copies: Box<[Place]>,
    /// Of all copies after the first.
    pub bytes: u64,
}

pub struct Finding {
    pub place: Place,
    pub waste: Waste,
    pub bytes: u64,
}

impl Report {
    pub fn new(files: Vec<File>, other_files: usize) -> Self {
        let (mut formats, mut kinds, mut waste) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (place, texture) in each_texture(&files) {
            formats.entry(&texture.format).or_insert_with(Total::default).add(texture.shape.bytes());
            for kind in Waste::ALL {
                let bytes @ 1.. = kind.at_stake(&texture.shape, texture.findings) else { continue };
                kinds.entry(kind).or_insert_with(Total::default).add(bytes);
                waste.push(Finding { place, waste: kind, bytes });
            }
        }
        waste.par_sort_unstable_by_key(|finding| (Reverse(finding.bytes), finding.place, finding.waste));
        let formats =
            ranked(formats.into_iter().map(|(name, total)| (name.clone(), total)), |(_, total)| total.bytes);
        let duplicates = find_duplicates(&files);
        let sizes = files.iter().map(File::device_bytes).enumerate().filter(|&(_, bytes)| bytes > 0);
        Self {
            other_files,
            textures: formats.iter().map(|(_, total)| total.textures).sum(),
            device_bytes: formats.iter().map(|(_, total)| total.bytes).sum(),
            duplicate_bytes: duplicates.iter().map(|group| group.bytes).sum(),
            largest_files: ranked(sizes, |&(_, bytes)| bytes),
            kinds_of_waste: ranked(kinds, |(_, total)| total.bytes),
            files,
            formats,
            duplicates,
            waste,
        }
    }

    pub fn at(&self, place: Place) -> (&File, &Texture) {
        at(&self.files, place)
    }

    pub fn each_texture(&self) -> impl Iterator<Item = (Place, &Texture)> + Clone {
        each_texture(&self.files)
    }
}

impl Total {
    fn add(&mut self, bytes: u64) {
        *self = Self { textures: self.textures + 1, bytes: self.bytes + bytes };
    }
}

fn at(files: &[File], Place(file, texture): Place) -> (&File, &Texture) {
    (&files[file as usize], &files[file as usize].textures[texture as usize])
}

fn each_texture(files: &[File]) -> impl Iterator<Item = (Place, &Texture)> + Clone {
    (0..).zip(files).flat_map(|(file, File { textures, .. })| {
        (0..).zip(textures).map(move |(index, texture)| (Place(file, index), texture))
    })
}

fn ranked<T>(items: impl IntoIterator<Item = T>, bytes: impl Fn(&T) -> u64) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_by_key(|item| Reverse(bytes(item)));
    items
}

fn find_duplicates(files: &[File]) -> Vec<Duplicates> {
    let mut digests: Vec<_> = each_texture(files).map(|(place, texture)| (texture.digest, place)).collect();
    digests.par_sort_unstable_by_key(|&(digest, place)| (u128::from_le_bytes(digest), place));
    let group = |equal: &[(_, Place)]| Duplicates {
        copies: equal.iter().map(|&(_, place)| place).collect(),
        bytes: at(files, equal[0].1).1.shape.bytes() * (equal.len() as u64 - 1),
    };
    let mut groups: Vec<_> =
        digests.chunk_by(|a, b| a.0 == b.0).filter(|equal| equal.len() > 1).map(group).collect();
    groups.sort_unstable_by_key(|group| (Reverse(group.bytes), group.copies[0]));
    groups
}
