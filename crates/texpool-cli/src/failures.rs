use std::fmt::Display;
use std::path::Path;

use crate::output::{ERROR, note};

/// Errors that do not stop a command, but decide its exit status.
#[derive(Default)]
pub struct Failures(usize);

impl Failures {
    pub fn report(&mut self, error: impl Display) {
        self.0 += 1;
        note(format_args!("{ERROR}error:{ERROR:#} {error}"));
    }

    pub fn count(&self) -> usize {
        self.0
    }
}

/// `texture` is empty for the file as a whole.
pub fn file_error(path: &Path, texture: &str, cause: impl Into<String>) -> texpool::Error {
    texpool::Error::file(path, texture, std::io::Error::other(cause.into()))
}
