//! Generates the pack that `fly` shows when it is given no files.
//!
//! Each facade is a grid of a few painted tiles. Only those are compressed, and their blocks are then
//! copied into place at every level, which makes hundreds of megabytes in seconds.

mod canvas;
mod facade;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use texpool::formats::halve;
use texpool::{Cache, ColourSpace, Format, Shape};

use crate::output::{note, printable};
use crate::whole_file::WholeFile;
use canvas::TILE;
use facade::{COLUMNS, Facade};

const FACADES: u64 = 96;
/// Change the number along with the painting, or old packs will be taken for the new one.
const FOLDER: &str = "fly-pack-1";
/// Down to this level a tile is at least one block.
const LAST_TILED_LEVEL: u32 = (TILE / 4).ilog2();

pub fn paths(cache: &Cache) -> Vec<PathBuf> {
    (0..FACADES).map(|seed| cache.folder().join(FOLDER).join(format!("facade-{seed:02}.dds"))).collect()
}

/// The pack's files, which are kept in the cache folder for the next run.
pub fn generate() -> Result<Vec<PathBuf>> {
    let cache = crate::cache::standard()?;
    let (paths, folder) = (paths(&cache), cache.folder().join(FOLDER));
    let missing: Vec<(u64, &PathBuf)> = (0..).zip(&paths).filter(|(_, path)| !path.exists()).collect();
    if !missing.is_empty() {
        note(format_args!("Generating {} textures in {}.", missing.len(), printable(&folder)));
        let write_all = || {
            cache.create()?;
            std::fs::create_dir_all(&folder)?;
            missing.par_iter().try_for_each(|&(seed, path)| write(&Facade::new(seed), path))
        };
        write_all().with_context(|| {
            format!(
                "cannot write the pack to {}; TEXPOOL_CACHE_DIR can name another place",
                printable(&folder)
            )
        })?;
    }
    Ok(paths)
}

fn write(facade: &Facade, path: &Path) -> Result<()> {
    let shape = Shape::flat(COLUMNS * TILE, facade.rows.len() as u32 * TILE, Format::Bc1);
    let whole_file = WholeFile::create(path)?;
    let mut out = BufWriter::with_capacity(256 << 10, &whole_file.file);
    dds::header::Header::new_image(shape.width, shape.height, dds::Format::BC1_UNORM)
        .with_mipmaps()
        .write(&mut out)?;

    let mut tiles = facade.tiles.clone();
    for level in 0..LAST_TILED_LEVEL {
        let side = TILE >> level;
        let blocks: Vec<Vec<u8>> = tiles.iter().map(|tile| compress(tile, side, side)).collect();
        assemble(facade, &blocks, side / 4, &mut out)?;
        tiles = tiles.iter().map(|tile| halve(tile, side, side, ColourSpace::Srgb)).collect();
    }
    let mut whole = Vec::new();
    assemble(facade, &tiles, TILE >> LAST_TILED_LEVEL, &mut whole)?;
    for level in LAST_TILED_LEVEL..shape.levels {
        let (width, height) = shape.level_size(level);
        out.write_all(&compress(&whole, width, height))?;
        whole = halve(&whole, width, height, ColourSpace::Srgb);
    }
    out.flush()?;
    drop(out);
    Ok(whole_file.commit(true)?)
}

/// Lays out tiles that each have `rows` rows of bytes.
fn assemble(facade: &Facade, tiles: &[Vec<u8>], rows: u32, out: &mut impl Write) -> Result<()> {
    let row_bytes = tiles[0].len() / rows as usize;
    for (floor, row) in facade.rows.iter().flat_map(|floor| (0..rows as usize).map(move |row| (floor, row))) {
        floor.iter().try_for_each(|&tile| out.write_all(&tiles[tile][row * row_bytes..][..row_bytes]))?;
    }
    Ok(())
}

fn compress(rgba: &[u8], width: u32, height: u32) -> Vec<u8> {
    let mut blocks = vec![0; Shape::flat(width, height, Format::Bc1).level_bytes(0) as usize];
    texpool::formats::compress(Format::Bc1, rgba, width, &mut blocks);
    blocks
}
