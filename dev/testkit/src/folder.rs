use std::path::{Path, PathBuf};

/// A temporary folder, removed on drop.
pub struct Folder(tempfile::TempDir);

impl Folder {
    /// Makes an empty one.
    #[expect(clippy::new_without_default, reason = "it touches the disk")]
    pub fn new() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file, and returns its path.
    pub fn write(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.path().join(name);
        std::fs::write(&path, bytes).expect("a writable folder");
        path
    }

    /// Like [`write`](Self::write) over a file, late enough that even coarse file times tell them apart.
    pub fn edit(&self, name: &str, bytes: &[u8]) -> PathBuf {
        std::thread::sleep(std::time::Duration::from_millis(30));
        self.write(name, bytes)
    }
}
