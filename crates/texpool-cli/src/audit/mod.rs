//! `texpool audit`: what a pack costs on a device, and what it wastes.

mod json;
mod page;
mod reading;
mod report;
mod text;
mod thumbnail;
mod waste;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;

use crate::failures::Failures;
use crate::{inputs, output, saving};
use report::Report;

#[derive(clap::Args)]
pub struct Options {
    /// Texture files, archives or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Also write one page with a treemap, thumbnails and sortable tables
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Fail if the textures take more than this on a device, such as 200MiB, 64mb or 1.5G
    #[arg(long, value_name = "SIZE")]
    max_bytes: Option<ByteSize>,
    /// How many rows of each long list to print
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Print all of it as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, failures: &mut Failures) -> Result<()> {
    let page_path = options.html.as_deref().map(page_path).transpose()?;
    let (paths, others) = inputs::sort_files(&options.paths, failures);
    let report = Report::new(reading::read_all(paths, options.html.is_some()), others.len());
    report.files.iter().flat_map(|file| &file.broken).for_each(|error| failures.report(error));
    if options.json {
        output::print_json(&json::document(&report))?;
    } else {
        output::print(&text::summary(&report, options.top))?;
    }
    if let Some(limit) = options.max_bytes.filter(|limit| report.device_bytes > limit.0) {
        let (bytes, excess) = (ByteSize(report.device_bytes), ByteSize(report.device_bytes - limit.0));
        failures
            .report(format_args!("the textures take {bytes}, which is {excess} over the limit of {limit}"));
    }
    match &page_path {
        Some(path) => {
            page::write(&report, &options.paths, path).with_context(|| saving::cannot("write", path))
        }
        None => Ok(()),
    }
}

/// Follows links, and refuses to replace what cannot be an earlier page.
fn page_path(path: &Path) -> Result<PathBuf> {
    let name = output::printable(path);
    ensure!(path.is_file() || !path.exists(), "--html needs the name of a file, and {name} is not one");
    saving::check_replaceable("--html", path, |_| false)?;
    Ok(path.canonicalize().unwrap_or_else(|_| path.into()))
}
