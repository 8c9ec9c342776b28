//! `texpool inspect`: lists textures as they are stored.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::json;
use texpool::Error;
use texpool::formats::{self, Image};

use crate::failures::Failures;
use crate::output::HEADING;
use crate::{inputs, output};

#[derive(clap::Args)]
pub struct Options {
    /// Texture files, archives or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, failures: &mut Failures) -> Result<()> {
    let files = inputs::list_files(&options.paths, failures);
    let progress = output::progress(files.len());
    let found: Vec<_> =
        files.par_iter().map(|path| sound_images(path)).inspect(|_| progress.inc(1)).collect();
    drop(progress);
    let mut textures = Vec::new();
    for (path, (images, errors)) in files.iter().zip(found) {
        errors.iter().for_each(|error| failures.report(error));
        textures.extend(images.into_iter().map(|image| (path.as_path(), image)));
    }
    if options.json {
        let textures: Vec<_> = textures.iter().map(|(path, image)| describe(path, image)).collect();
        return output::print_json(&json!({ "textures": textures }));
    }
    let row = |[size, mips, layers, format, place]: [String; 5]| {
        format!("{size:>11}  {mips:>4}  {layers:>6}  {format:<14}  {place}")
    };
    let rows = textures.iter().map(|(path, image)| {
        let shape = image.shape();
        let name = if image.is_in_dictionary() {
            format!("  {}", output::spell_out(image.name()))
        } else {
            String::new()
        };
        let place = format!("{}{name}", output::printable(path));
        row([
            format!("{}x{}", shape.width, shape.height),
            shape.levels.to_string(),
            shape.layers.to_string(),
            image.format_name(),
            place,
        ])
    });
    let heading = row(["Size", "Mips", "Layers", "Format", "File and name"].map(String::from));
    let heading = format!("{HEADING}{heading}{HEADING:#}");
    output::print(&std::iter::once(heading).chain(rows).collect::<Vec<_>>().join("\n"))
}

fn sound_images(path: &Path) -> (Vec<Image>, Vec<Error>) {
    let inputs::Scanned { source, mut images, mut refused } = match inputs::scan(path) {
        Ok(scanned) => scanned,
        Err(error) => return (Vec::new(), vec![error]),
    };
    images.retain(|image| {
        formats::verify(source.clone(), image)
            .map_err(|error| refused.push(Error::file(path, image.name(), error)))
            .is_ok()
    });
    (images, refused)
}

fn describe(path: &Path, image: &Image) -> serde_json::Value {
    let shape = image.shape();
    json!({
        "file": path.to_string_lossy(),
        "name": output::spell_out(image.name()),
        "width": shape.width,
        "height": shape.height,
        "mips": shape.levels,
        "layers": shape.layers,
        "format": image.format_name(),
    })
}
