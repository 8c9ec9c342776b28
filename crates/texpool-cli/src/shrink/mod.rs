//! `texpool shrink`: writes a right-sized copy of a pack.

mod places;
mod report;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use texpool::Error;
use texpool::formats::MAX_SIDE;
use texpool::formats::packs::{self, Shrinking, Shrunk};

use crate::failures::{Failures, file_error};
use crate::output;
use crate::whole_file::WholeFile;
use places::{Job, Route};
use report::Report;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Options {
    /// Texture files, archives or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The folder to write to, which must lie apart from them
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    out: PathBuf,
    /// Halve each texture until no side is longer than this
    #[arg(long, value_name = "N", group = "change", value_parser = clap::value_parser!(u32).range(1..))]
    max_size: Option<u32>,
    /// Add the mips that textures lack, in TXD, DDS and KTX2
    #[arg(long, group = "change")]
    mips: bool,
    /// Compress colour to DXT1 or DXT5, in TXD and DDS, which is lossy
    #[arg(long, group = "change")]
    compress: bool,
    /// Average new levels as data and not as colours
    #[arg(long)]
    linear: bool,
    /// Replace files that are already in the folder
    #[arg(long)]
    force: bool,
    /// Also copy what links lead to outside the inputs
    #[arg(long)]
    follow_links: bool,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

/// A job that is done.
struct Written {
    shrunk: Shrunk,
    /// Of the files, before and after.
    bytes: [u64; 2],
}

pub fn run(options: &Options, failures: &mut Failures) -> Result<()> {
    let jobs = places::prepare(options, failures)?;
    let progress = output::progress(jobs.len());
    let outcomes: Vec<_> =
        jobs.par_iter().with_max_len(1).map(|job| options.write(job)).inspect(|_| progress.inc(1)).collect();
    drop(progress);
    let mut report = Report::default();
    for (job, outcome) in jobs.iter().zip(outcomes) {
        match outcome {
            Ok(written) => report.add(job, written, failures),
            Err(error) => failures.report(error),
        }
    }
    if options.json { output::print_json(&report) } else { output::print(&report.to_text(&options.out)) }
}

impl Options {
    fn shrinking(&self) -> Shrinking {
        Shrinking {
            max_size: self.max_size.unwrap_or(MAX_SIDE),
            adds_mips: self.mips,
            compresses: self.compress,
            is_linear: self.linear,
        }
    }

    fn write(&self, job: &Job) -> Result<Written, Error> {
        if let Some(taken) = job.routes().find(|route| !self.force && route.to.symlink_metadata().is_ok()) {
            return Err(file_error(&taken.to, "", "it exists already, and --force would replace it"));
        }
        let (mut copies, mut bytes) = (Vec::new(), [0; 2]);
        let mut shrunk = Shrunk::default();
        for route in job.routes() {
            // An archive comes first, and says what its directory is to be.
            let directory = shrunk.directory.take();
            let copy = write_copy(route, &mut bytes, |out| match directory {
                Some(directory) => out.write_all(&directory),
                None if !copies.is_empty() => io::copy(&mut std::fs::File::open(&route.from)?, out).map(drop),
                None => {
                    packs::shrink(&texpool::open_source(&route.from)?, &route.from, &self.shrinking(), out)
                        .map(|outcome| shrunk = outcome)
                }
            });
            copies.push(copy.map_err(|error| cannot_copy(route, error))?);
        }
        for (route, copy) in job.routes().zip(copies) {
            copy.commit(self.force).map_err(|error| cannot_copy(route, error))?;
        }
        Ok(Written { shrunk, bytes })
    }
}

/// Adds the sizes of the original and the copy to `bytes`.
fn write_copy(
    route: &Route,
    bytes: &mut [u64; 2],
    fill: impl FnOnce(&mut BufWriter<&std::fs::File>) -> io::Result<()>,
) -> io::Result<WholeFile> {
    let (original, copy) = (route.from.metadata()?, WholeFile::create(&route.to)?);
    let mut out = BufWriter::with_capacity(128 << 10, &copy.file);
    fill(&mut out)?;
    out.flush()?;
    drop(out);
    if route.from.metadata()?.modified().ok() != original.modified().ok() {
        return Err(io::Error::other("it changed while it was read"));
    }
    // So that scripts stay runnable. Some file systems have no such thing.
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        _ = copy.file.set_permissions(PermissionsExt::from_mode(original.permissions().mode() & 0o777));
    }
    *bytes = [bytes[0] + original.len(), bytes[1] + copy.file.metadata()?.len()];
    Ok(copy)
}

fn cannot_copy(route: &Route, error: io::Error) -> Error {
    let cause =
        if error.kind() == ErrorKind::UnexpectedEof { "it is cut short".into() } else { error.to_string() };
    file_error(&route.from, "", format!("cannot copy it to {}: {cause}", route.to.display()))
}
