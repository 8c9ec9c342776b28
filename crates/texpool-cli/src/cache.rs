//! `texpool cache`: shows or empties the cache, and the pack that `fly` keeps there.

use anyhow::{Context, Result};
use bytesize::ByteSize;
use serde_json::json;
use texpool::Cache;

use crate::output::{self, counted, printable};
use crate::{fly, saving};

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    action: Action,
    /// Print the figures as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand, PartialEq)]
enum Action {
    /// Shows where the cache is and how large
    Info,
    /// Removes texpool's own files from it
    Clear,
}

pub fn standard() -> Result<Cache> {
    Cache::standard().context("there is no cache folder: set TEXPOOL_CACHE_DIR")
}

pub fn run(options: &Options) -> Result<()> {
    let (cache, is_clearing) = (standard()?, options.action == Action::Clear);
    let cooked = if is_clearing { cache.clear()? } else { cache.info()? };
    let (mut files, mut bytes, folder) = (cooked.files, cooked.bytes, cache.folder());
    for path in fly::pack::paths(&cache) {
        let Ok(metadata) = path.metadata() else { continue };
        (files, bytes) = (files + 1, bytes + metadata.len());
        if is_clearing {
            std::fs::remove_file(&path).with_context(|| saving::cannot("remove", &path))?;
        }
    }
    let (size, limit) = (ByteSize(bytes), ByteSize(cache.limit()));
    let (count, place) = (counted(files, "file"), printable(folder));
    if options.json {
        output::print_json(
            &json!({ "folder": folder.to_string_lossy(), "files": files, "bytes": bytes, "limit_bytes": cache.limit() }),
        )
    } else if is_clearing {
        output::print(&format!("Removed {count}, {size}, from {place}."))
    } else {
        output::print(&format!("{place} holds {count}, {size}. Its limit is {limit}."))
    }
}
