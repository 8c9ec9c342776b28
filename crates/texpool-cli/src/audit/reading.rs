//! Reads every texture once, on all cores, and keeps a small record of each.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use texpool::formats::Image;
use texpool::formats::packs::{Surveyor, device_shape};
use texpool::{Error, Shape, Source};

use super::thumbnail::Thumbnail;
use super::waste::Findings;
use crate::{inputs, output};

/// Fewer textures than this are not worth handing to another thread, unless they are large.
const BATCH_TEXTURES: usize = 16;
const BATCH_BYTES: u64 = 1 << 20;

pub struct File {
    pub path: PathBuf,
    pub textures: Vec<Texture>,
    pub broken: Vec<Error>,
}

pub struct Texture {
    pub name: Box<str>,
    /// As it is stored.
    pub format: Arc<str>,
    /// On a device.
    pub shape: Shape,
    pub digest: [u8; 16],
    pub findings: Findings,
    pub thumbnail: Option<Box<Thumbnail>>,
}

/// What each thread uses again from texture to texture.
#[derive(Default)]
struct Workbench {
    surveyor: Surveyor,
    format_names: HashSet<Arc<str>>,
}

thread_local!(static WORKBENCH: RefCell<Workbench> = RefCell::default());

pub fn read_all(paths: Vec<PathBuf>, wants_thumbnails: bool) -> Vec<File> {
    let (progress, read) = (output::progress(paths.len()), |path| File::read(path, wants_thumbnails));
    paths.into_par_iter().with_max_len(1).map(read).inspect(|_| progress.inc(1)).collect()
}

impl File {
    fn read(path: PathBuf, wants_thumbnails: bool) -> Self {
        let inputs::Scanned { source, images, refused: mut broken } = match inputs::scan(&path) {
            Ok(scanned) => scanned,
            Err(error) => return Self { path, textures: Vec::new(), broken: vec![error] },
        };
        let batch = if source.size() > BATCH_BYTES * images.len() as u64 / BATCH_TEXTURES as u64 {
            1
        } else {
            BATCH_TEXTURES
        };
        let read = |image| Texture::read(&source, &path, &image, wants_thumbnails);
        let outcomes: Vec<_> = images.into_par_iter().with_min_len(batch).map(read).collect();
        let textures = outcomes
            .into_iter()
            .filter_map(|outcome| outcome.map_err(|error| broken.push(error)).ok())
            .collect();
        Self { path, textures, broken }
    }

    pub fn device_bytes(&self) -> u64 {
        self.textures.iter().map(|texture| texture.shape.bytes()).sum()
    }
}

impl Texture {
    fn read(
        source: &Arc<dyn Source>,
        path: &Path,
        image: &Image,
        wants_thumbnail: bool,
    ) -> Result<Self, Error> {
        let blame = |error| Error::file(path, image.name(), error);
        WORKBENCH.with_borrow_mut(|Workbench { surveyor, format_names }| {
            let (survey, shape) = (surveyor.survey(source, image).map_err(blame)?, device_shape(image));
            let name = image.format_name();
            let format = format_names.get(&*name).cloned().unwrap_or_else(|| name.into());
            format_names.insert(format.clone());
            let thumbnail = wants_thumbnail.then(|| Thumbnail::new(source, image).map(Box::new));
            Ok(Self {
                name: image.name().into(),
                format,
                shape,
                digest: survey.digest.to_le_bytes(),
                findings: Findings::new(&survey),
                thumbnail: thumbnail.transpose().map_err(blame)?,
            })
        })
    }
}
