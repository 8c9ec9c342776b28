//! The sizes before and after.

use std::path::Path;

use bytesize::ByteSize;
use serde::Serialize;
use texpool::formats::Refusal;

use super::Written;
use super::places::Job;
use crate::failures::{Failures, file_error};
use crate::output::{FIGURE, HEADING, counted, printable};

#[derive(Default, Serialize)]
pub struct Report {
    files: usize,
    textures: usize,
    changed_textures: usize,
    passed_over_textures: usize,
    bytes_before: u64,
    bytes_after: u64,
    device_bytes_before: u64,
    device_bytes_after: u64,
}

impl Report {
    pub fn add(&mut self, job: &Job, Written { shrunk, bytes }: Written, failures: &mut Failures) {
        self.files += job.routes().count();
        self.textures += shrunk.textures;
        self.changed_textures += shrunk.changed;
        self.passed_over_textures += shrunk.passed_over;
        self.bytes_before += bytes[0];
        self.bytes_after += bytes[1];
        self.device_bytes_before += shrunk.device_bytes_before;
        self.device_bytes_after += shrunk.device_bytes_after;
        for Refusal { name, error } in shrunk.refusals {
            failures.report(file_error(&job.file.from, &name, format!("{error}, so it is copied as it is")));
        }
    }

    pub fn to_text(&self, out: &Path) -> String {
        let row = |label: &str, before: u64, after: u64| {
            let change = if before == 0 { 0.0 } else { 100.0 * (after as f64 / before as f64 - 1.0) };
            let [before, after] = [before, after].map(|bytes| ByteSize(bytes).to_string());
            format!("{label:<12}{before:>12}{FIGURE}{after:>12}{FIGURE:#}{change:>+7.0}%")
        };
        let (files, textures) = (counted(self.files, "file"), counted(self.textures, "texture"));
        let passed_over = match self.passed_over_textures {
            0 => String::new(),
            count => format!(
                "\n{count} cannot get --mips or --compress, for the kind of file, the format or the size."
            ),
        };
        [
            format!(
                "Wrote {files} to {}, and changed {} of {textures}.{passed_over}",
                printable(out),
                self.changed_textures
            ),
            format!("{HEADING}{:>24}{:>12}{HEADING:#}", "Before", "After"),
            row("On disk", self.bytes_before, self.bytes_after),
            row("On a device", self.device_bytes_before, self.device_bytes_after),
        ]
        .join("\n")
    }
}
