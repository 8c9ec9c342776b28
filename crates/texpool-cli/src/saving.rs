//! Writes the files that options name, and keeps a slip on the command line from destroying another.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use texpool::Trace;
use texpool::formats::archive_of;
use texpool::formats::packs::is_meant_as_textures;

use crate::output::printable;

/// An empty chunk after the header. By its name, a program that changes the picture must drop it.
const MARK: [u8; 4] = *b"teXP";
const MARK_AT: usize = 37;

/// Refuses a texture file or a trace, as after `--html *.txd` with the page's name left out, unless `is_own` knows its
/// first bytes for those that `option` writes.
pub fn check_replaceable(option: &str, path: &Path, is_own: fn(&[u8]) -> bool) -> Result<()> {
    let (start, name) = (start_of(path), printable(path));
    if start.is_empty() || is_own(&start) {
        return Ok(());
    }
    ensure!(!start.starts_with(Trace::MAGIC), "{option} would replace the trace {name}");
    let holds_textures = texpool::open_source(path).is_ok_and(|source| is_meant_as_textures(&*source, path));
    ensure!(!holds_textures && archive_of(path).is_none(), "{option} would replace the texture file {name}");
    Ok(())
}

/// Whether a file holds anything but a picture as [`write_png`] left it.
pub fn is_someones_work(path: &Path) -> bool {
    let start = start_of(path);
    !start.is_empty() && !is_marked(&start)
}

/// Whether a file's first bytes are those of [`write_png`].
pub fn is_marked(start: &[u8]) -> bool {
    start.get(MARK_AT..) == Some(&MARK)
}

fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        _ = File::open(path)
            .and_then(|file| file.take((MARK_AT + MARK.len()) as u64).read_to_end(&mut start));
    }
    start
}

/// `texels` are RGB or RGBA.
pub fn write_png(path: &Path, width: u32, height: u32, texels: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), width, height);
        let has_alpha = texels.len() / width as usize != 3 * height as usize;
        encoder.set_color(if has_alpha { png::ColorType::Rgba } else { png::ColorType::Rgb });
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_chunk(png::chunk::ChunkType(MARK), &[])?;
        let mut stream = writer.stream_writer_with_size(256 << 10)?;
        stream.write_all(texels)?;
        stream.finish()?;
        Ok(writer.finish()?)
    };
    write().with_context(|| cannot("write", path))
}

/// The start of an error's message.
pub fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", printable(path))
}
