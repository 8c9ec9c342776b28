//! The report as one page that needs no other file.
//!
//! Whatever comes from a file is in one block of JSON, and the scripts only ever set it as text.

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use texpool::Shape;

use super::json::{self, List};
use super::report::{Place, Report};
use super::waste::Waste;
use crate::output::{EscapingJson, printable, spell_out};
use crate::whole_file::WholeFile;

const HEAD: &str = concat!(
    include_str!("page.html"),
    "<style>\n",
    include_str!("page.css"),
    "</style>\n<script id=\"data\" type=\"application/json\">"
);
const TAIL: &str = concat!(
    "</script>\n<script>\n\"use strict\";\n",
    include_str!("pack.js"),
    include_str!("thumbnails.js"),
    include_str!("treemap.js"),
    include_str!("tables.js"),
    include_str!("page.js"),
    "</script>\n"
);

/// `pack.js` reads it. Rows are lists and not objects, to keep the page small.
#[derive(Serialize)]
struct Data<Files, Textures, Findings, Broken> {
    paths: Vec<String>,
    kinds: [[&'static str; 2]; Waste::ALL.len()],
    files: Files,
    textures: Textures,
    waste: Findings,
    broken: Broken,
}

pub fn write(report: &Report, inputs: &[PathBuf], path: &Path) -> Result<()> {
    let mut starts = vec![0];
    report.files.iter().for_each(|file| starts.push(starts[starts.len() - 1] + file.textures.len()));
    let index = |Place(file, texture)| starts[file as usize] + texture as usize;
    let later_copies = report
        .duplicates
        .iter()
        .flat_map(|group| group.copies[1..].iter().map(|&copy| (index(copy), index(group.copies[0]))));
    let first_copies: HashMap<usize, usize> = later_copies.collect();
    let data = Data {
        paths: inputs.iter().map(|path| printable(path)).collect(),
        kinds: Waste::ALL.map(|waste| [waste.label(), waste.remedy()]),
        files: List(report.files.iter().map(|file| printable(&file.path))),
        textures: List(report.each_texture().map(|(place, texture)| {
            let (shape @ Shape { width, height, levels, layers, .. }, name) =
                (texture.shape, spell_out(&texture.name));
            let first_copy = first_copies.get(&index(place));
            let thumbnail = texture.thumbnail.as_ref().filter(|_| first_copy.is_none());
            (
                place.0,
                name,
                width,
                height,
                levels,
                layers,
                &*texture.format,
                shape.bytes(),
                first_copy,
                thumbnail,
            )
        })),
        waste: List(
            report.waste.iter().map(|finding| (index(finding.place), finding.waste as u8, finding.bytes)),
        ),
        broken: json::broken(report, printable),
    };

    let page = WholeFile::create(path)?;
    let mut out = BufWriter::new(&page.file);
    out.write_all(HEAD.as_bytes())?;
    // Nothing but a "<" can end the block, or start a comment in it.
    serde_json::to_writer(EscapingJson { out: &mut out, is_unsafe: |letter| letter == '<' }, &data)?;
    out.write_all(TAIL.as_bytes())?;
    out.flush()?;
    drop(out);
    Ok(page.commit(true)?)
}
