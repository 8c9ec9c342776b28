//! Gives each picture a path of its own below the output folder, whatever its texture is called.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use texpool::formats::Image;

use crate::saving;

/// File systems allow 255 bytes, and a letter may take four.
const MAX_LETTERS: usize = 56;

pub struct Names<'a> {
    out: &'a Path,
    inputs: HashSet<PathBuf>,
    /// The paths that were given out, in lower case as some file systems ignore it, each with the
    /// last number that was tried after it.
    taken: HashMap<String, u32>,
}

impl<'a> Names<'a> {
    pub fn new(out: &'a Path, inputs: &[PathBuf]) -> Self {
        Self {
            out,
            inputs: inputs.iter().filter_map(|path| path.canonicalize().ok()).collect(),
            taken: HashMap::new(),
        }
    }

    /// For each image, a path for each layer: `brick_dds.png`, or `car_txd/body.png` in a dictionary.
    pub fn for_file(&mut self, file: &Path, images: &[Image]) -> Vec<Vec<String>> {
        let file = safe(&file.file_name().unwrap_or_default().to_string_lossy());
        let folder = images.first().is_some_and(Image::is_in_dictionary).then(|| self.claim(&file, ""));
        let mut layers = |image: &Image| {
            let stem = folder
                .as_ref()
                .map_or_else(|| file.clone(), |folder| format!("{folder}/{}", safe(image.name())));
            match image.shape().layers {
                1 => vec![self.claim(&stem, ".png")],
                layers => {
                    (0..layers).map(|layer| self.claim(&format!("{stem}-layer{layer}"), ".png")).collect()
                }
            }
        };
        images.iter().map(&mut layers).collect()
    }

    fn claim(&mut self, stem: &str, extension: &str) -> String {
        let mut path = format!("{stem}{extension}");
        let key = path.to_lowercase();
        while self.taken.contains_key(&path.to_lowercase()) || self.is_off_limits(&path) {
            let number = self.taken.entry(key.clone()).or_insert(1);
            *number += 1;
            path = format!("{stem}-{number}{extension}");
        }
        self.taken.insert(path.to_lowercase(), 1);
        path
    }

    /// Neither an input nor an edited picture may be overwritten, and a link could lead out of the folder.
    fn is_off_limits(&self, path: &str) -> bool {
        let path = self.out.join(path);
        path.is_symlink()
            || saving::is_someones_work(&path)
            || path.canonicalize().is_ok_and(|path| self.inputs.contains(&path))
    }
}

/// One component of a path, on any system.
fn safe(name: &str) -> String {
    let plain = |letter: char| if letter.is_alphanumeric() || letter == '-' { letter } else { '_' };
    let name: String = name.chars().take(MAX_LETTERS).map(plain).collect();
    let windows = sanitize_filename::OptionsForCheck { windows: true, truncate: false };
    if name.is_empty()
        || name.starts_with('-')
        || !sanitize_filename::is_sanitized_with_options(&name, windows)
    {
        format!("_{name}")
    } else {
        name
    }
}
