//! What commands write: text, JSON, progress and pictures.

use std::fmt::Display;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish};

/// Writes a line to stderr. Unlike `eprintln`, it does not panic if nobody is reading.
pub fn note(line: impl Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}

pub fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_json(document: &serde_json::Value) -> Result<()> {
    // JSON lets the upper control characters stand raw, and terminals obey them.
    let mut text = String::new();
    for letter in format!("{document:#}").chars() {
        if letter.is_control() && letter != '\n' {
            text += &format!("\\u{:04x}", u32::from(letter))
        } else {
            text.push(letter)
        }
    }
    print(&text)
}

/// A texture's name, whose letters are its bytes, with all but printable ASCII as `\xNN`.
pub fn spell_out(name: &str) -> String {
    let spell = |letter: char| {
        if matches!(letter, ' '..='~') && letter != '\\' {
            letter.into()
        } else {
            format!("\\x{:02x}", u32::from(letter))
        }
    };
    name.chars().map(spell).collect()
}

/// It shows only on a terminal.
pub fn progress(files: usize) -> ProgressBar {
    ProgressBar::new(files as u64).with_finish(ProgressFinish::AndClear)
}

/// `texels` are RGB or RGBA.
pub fn write_png(path: &Path, width: u32, height: u32, texels: &[u8]) -> Result<()> {
    let mut encoder = png::Encoder::new(BufWriter::new(std::fs::File::create(path)?), width, height);
    encoder.set_color(if texels.len() / width as usize == 3 * height as usize {
        png::ColorType::Rgb
    } else {
        png::ColorType::Rgba
    });
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    let mut stream = writer.stream_writer_with_size(256 << 10)?;
    stream.write_all(texels)?;
    stream.finish()?;
    Ok(writer.finish()?)
}
