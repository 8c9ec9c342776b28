//! What commands write: text, JSON and progress.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish};
use serde::Serialize;

// Styles reach only a terminal, and not even that under `NO_COLOR`.
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const HEADING: Style = Style::new().bold();
pub const FIGURE: Style = AnsiColor::Cyan.on_default();

/// Writes a line to stderr. Unlike `eprintln`, it does not panic if nobody is reading.
pub fn note(line: impl Display) {
    _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn print(text: &str) -> Result<()> {
    unless_closed(writeln!(anstream::stdout(), "{text}"))
}

/// Streams the document, which may be too large to build in memory.
pub fn print_json(document: &impl Serialize) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, std::io::stdout().lock());
    // JSON lets the upper control characters stand raw, and terminals obey them.
    let escaping =
        EscapingJson { out: &mut out, is_unsafe: |letter: char| letter >= '\x7f' && letter.is_control() };
    let written = serde_json::to_writer_pretty(escaping, document).map_err(io::Error::from);
    unless_closed(written.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
}

/// A reader that has gone, as `head` does, has all that it wants.
fn unless_closed(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Takes JSON in whole letters, and writes the unsafe ones as escapes. They must be ones that only strings have.
pub struct EscapingJson<W, F> {
    pub out: W,
    pub is_unsafe: F,
}

impl<W: Write, F: Fn(char) -> bool> Write for EscapingJson<W, F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut text = str::from_utf8(bytes).map_err(io::Error::other)?;
        while let Some((at, letter)) = text.char_indices().find(|&(_, letter)| (self.is_unsafe)(letter)) {
            write!(self.out, "{}\\u{:04x}", &text[..at], u32::from(letter))?;
            text = &text[at + letter.len_utf8()..];
        }
        self.out.write_all(text.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// As in "1 file" and "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A path that cannot steer a terminal.
pub fn printable(path: &Path) -> String {
    texpool::Printable(&path.to_string_lossy()).to_string()
}

/// A texture's name, whose letters are its bytes, with all but printable ASCII as `\xNN`.
pub fn spell_out(name: &str) -> String {
    let mut text = String::with_capacity(name.len());
    for letter in name.chars() {
        if matches!(letter, ' '..='~') && letter != '\\' {
            text.push(letter)
        } else {
            text += &format!("\\x{:02x}", u32::from(letter))
        }
    }
    text
}

/// It shows only on a terminal.
pub fn progress(files: usize) -> ProgressBar {
    ProgressBar::new(files as u64).with_finish(ProgressFinish::AndClear)
}
