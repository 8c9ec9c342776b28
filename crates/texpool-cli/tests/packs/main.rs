//! The commands for pack makers, and the manners of all commands, run as a user would.

mod audit;
#[cfg(target_os = "linux")]
mod browser;
mod manners;
#[cfg(target_os = "linux")]
mod page;
mod shrink_files;
mod shrink_folders;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use texpool::{Format, formats};
use texpool_testkit::{Fixture, Folder, Picture};

struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

/// `arguments` are separated by spaces.
fn command(home: &Folder, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_texpool"));
    command.current_dir(home.path()).args(arguments.split(' '));
    command.env("TEXPOOL_CACHE_DIR", home.path().join("cache")).env_remove("CLICOLOR_FORCE");
    command
}

fn texpool(home: &Folder, arguments: &str) -> Outcome {
    let output = command(home, arguments).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: output.status.code(), stdout, stderr }
}

impl Outcome {
    #[track_caller]
    fn succeeded(self) -> Self {
        assert_eq!((self.status, &*self.stderr), (Some(0), ""));
        self
    }

    #[track_caller]
    fn failed(self, status: i32, message: &str) -> Self {
        assert!(
            self.status == Some(status) && self.stderr.contains(message),
            "{:?} {}",
            self.status,
            self.stderr
        );
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A home with these files in its folder `pack`.
fn pack(files: &[(impl AsRef<Path>, Vec<u8>)]) -> Folder {
    let home = Folder::new();
    for (name, bytes) in files {
        let path = home.path().join("pack").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    home
}

/// Every file below a folder, hidden ones too.
fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_string_lossy().replace('\\', "/");
    files.map(|entry| (name(entry.path()), std::fs::read(entry.path()).unwrap())).collect()
}

/// A Direct3D raster with one level.
fn raster_of(name: &str, platform: u32, picture: &Picture, format: Format) -> Vec<u8> {
    let fixture = Fixture::new(0, picture.width, picture.height, format).levels(1);
    let mut level: Vec<u8> = picture.texels().iter().flat_map(|&[r, g, b, a]| [b, g, r, a]).collect();
    if format.is_compressed() {
        level.truncate(fixture.shape.bytes() as usize);
        formats::compress(format, &picture.rgba, picture.width, &mut level);
    }
    fixture.raster_around(name, platform, [level])
}
