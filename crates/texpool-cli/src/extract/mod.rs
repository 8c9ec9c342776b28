//! `texpool extract`: writes each face or layer of each texture as a PNG.

mod names;
mod via;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde_json::json;
use texpool::formats::{self, Image};
use texpool::{Backend, Source};

use crate::failures::{Failures, file_error};
use crate::{inputs, output, saving};
use names::Names;

#[derive(clap::Args)]
pub struct Options {
    /// Texture files, archives or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Take each texture through a pool and back from this device
    #[arg(long, value_enum)]
    via: Option<Device>,
    /// The mip level to write
    #[arg(long, value_name = "N", default_value_t = 0)]
    level: u32,
    /// Print the list of pictures as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Device {
    Wgpu,
    Software,
    #[cfg(windows)]
    D3d9,
}

/// One level of a texture, as RGBA.
struct Pictures {
    size: (u32, u32),
    layers: Vec<Vec<u8>>,
}

struct File<'a> {
    path: &'a Path,
    textures: Vec<Texture>,
}

struct Texture {
    image: Image,
    /// For each layer, below the output folder.
    pngs: Vec<String>,
    /// `None` until it has been tried.
    outcome: Option<Result<()>>,
}

pub fn run(options: &Options, failures: &mut Failures) -> Result<()> {
    let paths = inputs::list_files(&options.paths, failures);
    std::fs::create_dir_all(&options.out).with_context(|| saving::cannot("make", &options.out))?;
    let (mut names, mut files) = (Names::new(&options.out, &paths), Vec::new());
    for path in &paths {
        match inputs::scan(path) {
            Ok(inputs::Scanned { images, refused, .. }) => {
                refused.iter().for_each(|error| failures.report(error));
                let pngs = names.for_file(path, &images);
                files.push(File {
                    path,
                    textures: images
                        .into_iter()
                        .zip(pngs)
                        .map(|(image, pngs)| Texture { image, pngs, outcome: None })
                        .collect(),
                });
            }
            Err(error) => failures.report(error),
        }
    }

    let textures = || files.iter().flat_map(|file| &file.textures);
    let progress = output::progress(textures().count());
    let largest = textures()
        .filter_map(|texture| texture.image.plan(&Default::default()).ok())
        .map(|plan| plan.shape.bytes())
        .max();
    match options.via {
        None => files.par_iter_mut().for_each(|file| file.extract_directly(options, &progress)),
        Some(Device::Wgpu) => extract_via(via::wgpu()?, &mut files, options, &progress),
        #[cfg(windows)]
        Some(Device::D3d9) => extract_via(via::d3d9()?, &mut files, options, &progress),
        Some(Device::Software) => {
            extract_via(via::software(largest.unwrap_or(0))?, &mut files, options, &progress)
        }
    }
    drop(progress);
    report(&files, options, failures)
}

fn extract_via<B: Backend>(
    mut via: via::Via<B>,
    files: &mut [File],
    options: &Options,
    progress: &ProgressBar,
) {
    for file in files {
        let result = via.each_texture(file.path, options.level, |position, read| {
            file.textures
                .get_mut(position)
                .into_iter()
                .for_each(|texture| texture.extract(options, progress, |_| read()));
        });
        file.fail_the_rest(result);
    }
}

impl File<'_> {
    fn extract_directly(&mut self, options: &Options, progress: &ProgressBar) {
        let result = texpool::open_source(self.path).map(|source| {
            let read = |image: &Image| read_directly(source.clone(), image, options.level);
            self.textures.par_iter_mut().for_each(|texture| texture.extract(options, progress, read));
        });
        self.fail_the_rest(result.map_err(Into::into));
    }

    fn fail_the_rest(&mut self, result: Result<()>) {
        let cause = result.err().map_or_else(|| "the file has changed".into(), |error| error.to_string());
        self.textures
            .iter_mut()
            .for_each(|texture| _ = texture.outcome.get_or_insert_with(|| Err(anyhow::anyhow!("{cause}"))));
    }
}

fn read_directly(source: Arc<dyn Source>, image: &Image, level: u32) -> Result<Pictures> {
    let (shape, layers) = formats::read_level(source, image, &Default::default(), level)?;
    let to_rgba8 = |bytes: Vec<u8>| {
        if shape.format == texpool::Format::Rgba8 {
            Ok(bytes)
        } else {
            formats::to_rgba8(&shape, level, &bytes)
        }
    };
    Ok(Pictures {
        size: shape.level_size(level),
        layers: layers.into_iter().map(to_rgba8).collect::<Result<_, _>>()?,
    })
}

impl Texture {
    fn extract(
        &mut self,
        options: &Options,
        progress: &ProgressBar,
        read: impl FnOnce(&Image) -> Result<Pictures>,
    ) {
        let write = || {
            let levels = self.image.plan(&Default::default())?.shape.levels;
            ensure!(options.level < levels, "it has no level {}: its last is {}", options.level, levels - 1);
            let Pictures { size: (width, height), layers } = read(&self.image)?;
            for (png, rgba) in self.pngs.iter().zip(layers) {
                let path = options.out.join(png);
                std::fs::create_dir_all(path.parent().unwrap_or(&options.out))?;
                saving::write_png(&path, width, height, &rgba)?;
            }
            Ok(())
        };
        self.outcome = Some(write());
        progress.inc(1);
    }
}

fn report(files: &[File], options: &Options, failures: &mut Failures) -> Result<()> {
    let mut images = Vec::new();
    for (path, texture) in
        files.iter().flat_map(|file| file.textures.iter().map(|texture| (file.path, texture)))
    {
        if let Some(Err(error)) = &texture.outcome {
            failures.report(file_error(path, texture.image.name(), format!("{error:#}")));
            continue;
        }
        let (file, name) = (path.to_string_lossy(), output::spell_out(texture.image.name()));
        images.extend(
            texture
                .pngs
                .iter()
                .enumerate()
                .map(|(layer, png)| json!({ "file": file, "name": name, "layer": layer, "png": png })),
        );
    }
    if options.json {
        output::print_json(&json!({ "images": images }))
    } else {
        output::print(&format!(
            "Wrote {} to {}.",
            output::counted(images.len(), "picture"),
            output::printable(&options.out)
        ))
    }
}
