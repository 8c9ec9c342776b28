//! The report as JSON. Its lists are made a row at a time as they are written.

use std::borrow::Cow;
use std::path::Path;

use serde::{Serialize, Serializer};
use texpool::Error;

use super::report::{Place, Report};
use super::waste::Waste;
use crate::output::spell_out;

/// Writes an iterator as a list.
pub struct List<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

#[derive(Serialize)]
struct Document<Files, Formats, Duplicates, Findings, Broken> {
    device_bytes: u64,
    duplicate_bytes: u64,
    textures: usize,
    other_files: usize,
    formats: Formats,
    files: Files,
    duplicates: Duplicates,
    waste: Findings,
    broken: Broken,
}

#[derive(Serialize)]
struct FileRow<'a> {
    file: Cow<'a, str>,
    textures: usize,
    device_bytes: u64,
}

#[derive(Serialize)]
struct FormatRow<'a> {
    format: &'a str,
    textures: usize,
    device_bytes: u64,
}

#[derive(Serialize)]
struct TextureRow<'a> {
    file: Cow<'a, str>,
    name: String,
}

#[derive(Serialize)]
struct DuplicatesRow<Copies> {
    duplicate_bytes: u64,
    copies: Copies,
}

#[derive(Serialize)]
struct WasteRow<'a> {
    kind: Waste,
    bytes: u64,
    file: Cow<'a, str>,
    name: String,
}

#[derive(Serialize)]
struct BrokenRow {
    file: String,
    name: String,
    error: String,
}

pub fn document(report: &Report) -> impl Serialize {
    let texture = move |&place: &Place| {
        let (file, texture) = report.at(place);
        TextureRow { file: file.path.to_string_lossy(), name: spell_out(&texture.name) }
    };
    Document {
        device_bytes: report.device_bytes,
        duplicate_bytes: report.duplicate_bytes,
        textures: report.textures,
        other_files: report.other_files,
        formats: List(report.formats.iter().map(|(format, total)| FormatRow {
            format,
            textures: total.textures,
            device_bytes: total.bytes,
        })),
        files: List(report.largest_files.iter().map(|&(index, device_bytes)| {
            let file = &report.files[index];
            FileRow { file: file.path.to_string_lossy(), textures: file.textures.len(), device_bytes }
        })),
        duplicates: List(report.duplicates.iter().map(move |group| DuplicatesRow {
            duplicate_bytes: group.bytes,
            copies: List(group.copies.iter().map(texture)),
        })),
        waste: List(report.waste.iter().map(move |finding| {
            let TextureRow { file, name } = texture(&finding.place);
            WasteRow { kind: finding.waste, bytes: finding.bytes, file, name }
        })),
        broken: broken(report, |path| path.to_string_lossy().into()),
    }
}

pub fn broken(report: &Report, show: fn(&Path) -> String) -> impl Serialize {
    List(report.files.iter().flat_map(move |file| {
        file.broken.iter().map(move |error| {
            let (name, error) = match error {
                Error::File { texture, cause, .. } => (spell_out(texture), cause.to_string()),
                other => (String::new(), other.to_string()),
            };
            BrokenRow { file: show(&file.path), name, error }
        })
    }))
}
