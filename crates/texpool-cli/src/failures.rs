use std::fmt::Display;
use std::io::Write;

/// Errors that do not stop a command, but decide its exit status.
#[derive(Default)]
pub struct Failures(usize);

impl Failures {
    pub fn report(&mut self, error: impl Display) {
        self.0 += 1;
        note(format_args!("error: {error}"));
    }

    pub fn count(&self) -> usize {
        self.0
    }
}

/// Writes a line to stderr. Unlike `eprintln`, it does not panic if nobody is reading.
pub fn note(line: impl Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}
