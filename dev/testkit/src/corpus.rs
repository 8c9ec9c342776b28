//! Public files with the pixels that an independent reader found in them. They are not part of the
//! repository: tests look for them in `../shared/corpus`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use crate::Picture;

/// The corpus's folder. Without one it says so, and the calling test has only its generated files.
pub fn folder() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    if folder.join("manifest.tsv").exists() {
        return Some(folder);
    }
    // Not `eprintln`, which the test runner hides.
    _ = writeln!(
        std::io::stderr(),
        "note: no corpus at ../shared/corpus, so only generated files are tested"
    );
    None
}

/// One layer of one texture.
#[derive(Clone, Debug)]
pub struct Row {
    /// Bytes outside printable ASCII are written as `\xNN`.
    pub name: String,
    /// The face or array layer.
    pub layer: u32,
    /// The number of leading levels that are whole.
    pub mips: u32,
    /// The stored format.
    pub format: String,
    /// Whether a reader may fairly decline it.
    pub may_refuse: bool,
    /// Of level 0.
    pub size: (u32, u32),
    sha256: String,
    grid: String,
    /// Its quirks and its file's, separated by semicolons.
    pub note: String,
}

/// Each file of the corpus with its rows, in file order.
pub fn files() -> Vec<(PathBuf, Vec<Row>)> {
    let Some(folder) = folder() else { return Vec::new() };
    let manifest = std::fs::read_to_string(folder.join("manifest.tsv")).expect("a readable manifest");
    parse(&folder, &manifest)
}

/// What the corpus's independent reader finds in another folder. `python` must have Pillow and NumPy.
pub fn read_independently(python: &Path, other: &Path) -> Vec<(PathBuf, Vec<Row>)> {
    let oracle = folder().expect("a corpus").join("oracle.py");
    let output = Command::new(python).arg("-B").arg(oracle).arg(other).output();
    let output = output.unwrap_or_else(|error| panic!("{python:?}, which scripts/test installs: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    parse(other, &String::from_utf8(output.stdout).expect("a manifest"))
}

fn parse(folder: &Path, manifest: &str) -> Vec<(PathBuf, Vec<Row>)> {
    let lines: Vec<Vec<&str>> = manifest.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    let row = |fields: &Vec<&str>| {
        let number = |column: usize| fields[column].parse().expect("a number");
        Row {
            name: fields[1].into(),
            layer: number(2),
            size: (number(3), number(4)),
            mips: number(5),
            format: fields[6].into(),
            sha256: fields[7].into(),
            grid: fields[8].into(),
            note: fields[10].into(),
            may_refuse: fields[9] == "refuse",
        }
    };
    lines
        .chunk_by(|a, b| a[0] == b[0])
        .map(|lines| (folder.join(lines[0][0]), lines.iter().map(row).collect()))
        .collect()
}

impl Row {
    /// Whether the independent reader could decode it.
    pub fn has_pixels(&self) -> bool {
        !self.grid.is_empty()
    }

    /// The mean of its texels, as RGBA with the colours weighted by alpha.
    pub fn mean(&self) -> [u32; 4] {
        let weighted = |cell: usize, channel| {
            let alpha = if channel == 3 { 255 } else { self.grid_byte(4 * cell + 3) };
            u32::from(self.grid_byte(4 * cell + channel)) * u32::from(alpha)
        };
        std::array::from_fn(|channel| (0..16).map(|cell| weighted(cell, channel)).sum::<u32>() / (16 * 255))
    }

    fn grid_byte(&self, index: usize) -> u8 {
        u8::from_str_radix(&self.grid[2 * index..][..2], 16).expect("hex digits")
    }

    /// The picture as its file asks for it to be shown, turned back into what the manifest has: the
    /// texels as they are stored.
    fn as_stored(&self, picture: &Picture) -> Picture {
        let (is_bottom_up, is_grey_alpha) =
            (self.note.contains("KTXorientation=ru"), self.note.contains("KTXswizzle=rrrg"));
        Picture::from_fn(picture.width, picture.height, |x, y| {
            let y = if is_bottom_up { picture.height - 1 - y } else { y };
            let [red, green, blue, alpha] = picture.texels()[(y * picture.width + x) as usize];
            assert!(!is_grey_alpha || (red, red) == (green, blue));
            if is_grey_alpha { [red, alpha, 0, 255] } else { [red, green, blue, alpha] }
        })
    }

    /// Panics unless `picture` is this row's level 0. With `is_exact`, lossless formats must match
    /// byte for byte; otherwise the means of 16 cells are compared.
    pub fn assert_matches(&self, picture: &Picture, is_exact: bool, what: &str) {
        assert_eq!((picture.width, picture.height), self.size, "size of {what}");
        let picture = &self.as_stored(picture);
        if is_exact && !self.sha256.is_empty() {
            let digest: String =
                Sha256::digest(&picture.rgba).iter().map(|byte| format!("{byte:02x}")).collect();
            assert_eq!(digest, self.sha256, "texels of {what}");
        }
        let span =
            |cell: u32, length: u32| cell * length / 4..(cell * length / 4 + 1).max((cell + 1) * length / 4);
        let means = Picture::from_fn(4, 4, |column, row| {
            let places = span(row, picture.height)
                .flat_map(|y| span(column, picture.width).map(move |x| y * picture.width + x));
            let texels: Vec<[u8; 4]> = places.map(|index| picture.texels()[index as usize]).collect();
            std::array::from_fn(|channel| {
                let sum: usize = texels.iter().map(|texel| usize::from(texel[channel])).sum();
                ((2 * sum + texels.len()) / (2 * texels.len())) as u8
            })
        });
        let expected = |index: usize| match index % 4 {
            3 if self.note.contains("alpha-ambiguous") => means.rgba[index],
            _ => self.grid_byte(index),
        };
        // Decoders round their in-between colours differently, and Basis is transcoded once more.
        let tolerance = if self.format.contains("ETC1S") || self.format.contains("UASTC") { 4 } else { 2 };
        means.assert_near(
            &Picture { width: 4, height: 4, rgba: (0..64).map(expected).collect() },
            tolerance,
            what,
        );
    }
}
