//! Runs the command in a folder of its own.
#![allow(dead_code, reason = "each test file uses some of these")]

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use texpool_testkit::Folder;

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// With its working folder and its cache in `home`.
pub fn command_in(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_texpool"));
    command.current_dir(home).env("TEXPOOL_CACHE_DIR", home.join("cache")).env_remove("CLICOLOR_FORCE");
    command
}

/// `arguments` are separated by spaces.
pub fn command(home: &Folder, arguments: &str) -> Command {
    let mut command = command_in(home.path());
    command.args(arguments.split(' '));
    command
}

pub fn texpool(home: &Folder, arguments: &str) -> Outcome {
    let output = command(home, arguments).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: output.status.code(), stdout, stderr }
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!((self.status, &*self.stderr), (Some(0), ""));
        self
    }

    #[track_caller]
    pub fn failed(self, status: i32, message: &str) -> Self {
        assert!(
            self.status == Some(status) && self.stderr.contains(message),
            "{:?} {}",
            self.status,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A home with these files in its folder `pack`.
pub fn pack(files: &[(impl AsRef<Path>, Vec<u8>)]) -> Folder {
    let home = Folder::new();
    for (name, bytes) in files {
        let path = home.path().join("pack").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    home
}

/// Every file below a folder, hidden ones too.
pub fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_string_lossy().replace('\\', "/");
    files.map(|entry| (name(entry.path()), std::fs::read(entry.path()).unwrap())).collect()
}
