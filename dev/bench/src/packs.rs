//! The files that benchmarks read. They are noise, so a wrong mip level cannot pass for the right one.

use std::path::PathBuf;

use anyhow::Result;
use texpool::Format;
use texpool_testkit::{Fixture, txd};

use crate::probe::Figures;

/// Beside the executable, which is on a real disk and goes with `cargo clean`.
pub fn folder(pack: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("bench-data").join(pack))
}

pub fn files(pack: &str) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> =
        folder(pack)?.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.sort();
    Ok(paths)
}

/// The texture in a file of the large or the small pack.
pub fn fixture(pack: &str, index: u32) -> Fixture {
    match (pack, index % 2) {
        ("large", 0) => Fixture::new(index, 2048, 2048, Format::Bc1),
        ("large", _) => Fixture::new(index, 2048, 2048, Format::Bc3),
        (_, size) => Fixture::new(index, 64 << size, 64 << size, Format::Bc1),
    }
}

/// Writes the packs that are not there yet.
pub fn write() -> Result<Figures> {
    for (pack, count) in [("large", 100), ("small", 10_000), ("tiny", 1), ("dictionaries", 100)] {
        let (folder, partial) = (folder(pack)?, folder("partial")?);
        if folder.exists() {
            continue;
        }
        std::fs::create_dir_all(&partial)?;
        for index in 0..count {
            let raster = |seed| Fixture::new(seed, 4, 4, Format::Bc1).raster("t", 9);
            let bytes = if pack == "dictionaries" {
                txd(&(0..1000).map(raster).collect::<Vec<_>>())
            } else {
                fixture(pack, index).dds()
            };
            std::fs::write(partial.join(format!("{index:05}")), bytes)?;
        }
        std::fs::rename(partial, folder)?;
    }
    Ok(Figures::new())
}
