use std::fmt::Display;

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
