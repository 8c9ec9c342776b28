//! `texpool cook`: fills the cache, so that a program's first run is warm.

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use rayon::prelude::*;
use serde_json::json;
use texpool::{Cooker, Error, Format, LoadOptions};

use crate::failures::Failures;
use crate::{cache, inputs, output};

#[derive(clap::Args)]
#[command(after_help = "A program finds what is cooked when it loads the same files with the same options.")]
pub struct Options {
    /// Texture files, archives or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Compress images to BC, which is lossy
    #[arg(long)]
    compress: bool,
    /// Drop levels with a longer side than this
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_size: Option<u32>,
    /// Take the texels as data and not as colours
    #[arg(long)]
    linear: bool,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

impl Options {
    fn for_loading(&self) -> LoadOptions {
        let options = self.max_size.into_iter().fold(LoadOptions::default(), LoadOptions::size_cap);
        let options = if self.compress { options.compress() } else { options };
        if self.linear { options.linear() } else { options }
    }
}

fn desktop_gpus_take(format: Format) -> bool {
    !matches!(format, Format::Etc2Rgb | Format::Etc2RgbA1 | Format::Etc2Rgba | Format::Astc(..))
}

pub fn run(options: &Options, failures: &mut Failures) -> Result<()> {
    let cache = cache::standard()?;
    let cooker = Cooker::new(cache.clone())?;
    let recipes_of =
        |path: &PathBuf| cooker.recipes(path, options.for_loading()).unwrap_or_else(|error| vec![Err(error)]);
    let recipes: Vec<_> =
        inputs::list_files(&options.paths, failures).par_iter().flat_map_iter(recipes_of).collect();
    let (count, progress) = (recipes.len(), output::progress(recipes.len()));
    // One at a time, since textures differ in size by thousands of times.
    let outcomes =
        recipes.into_par_iter().with_max_len(1).map(|recipe| cooker.cook(recipe?, desktop_gpus_take));
    let errors: Vec<Error> = outcomes.inspect(|_| progress.inc(1)).filter_map(Result::err).collect();
    drop(progress);
    errors.iter().for_each(|error| failures.report(error));

    let (textures, cooked, bytes) = (count - errors.len(), cooker.finish()?, cache.info()?.bytes);
    if bytes > cache.limit() / 8 * 7 {
        output::note("The cache is full, so what was used longest ago has been dropped from it.");
    }
    if options.json {
        output::print_json(&json!({ "textures": textures, "cooked": cooked, "cache_bytes": bytes }))
    } else {
        output::print(&format!(
            "{cooked} of {} needed cooking. The cache holds {}.",
            output::counted(textures, "texture"),
            ByteSize(bytes)
        ))
    }
}
