//! Writes a file that appears whole or not at all.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

pub struct WholeFile {
    pub file: File,
    path: PathBuf,
    /// `None` on Linux, where a file can do without a name and so goes with the process however that ends.
    temporary: Option<TempPath>,
}

impl WholeFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder_of(path)) {
            return Ok(Self { file, path: path.into(), temporary: None });
        }
        let (file, temporary) =
            temporary_names().make_in(folder_of(path), |path| File::create_new(path))?.into_parts();
        Ok(Self { file, path: path.into(), temporary: Some(temporary) })
    }

    /// Gives it its name. Unless it `may_replace`, that fails if the name is taken.
    pub fn commit(self, may_replace: bool) -> io::Result<()> {
        let temporary = match self.temporary {
            Some(temporary) => temporary,
            #[cfg(target_os = "linux")]
            None => match unnamed::link(&self.file, &self.path) {
                // Only a rename replaces a file in one step.
                Err(error) if may_replace && error.kind() == io::ErrorKind::AlreadyExists => {
                    temporary_names()
                        .make_in(folder_of(&self.path), |path| unnamed::link(&self.file, path))?
                        .into_temp_path()
                }
                linked => return linked,
            },
            #[cfg(not(target_os = "linux"))]
            None => unreachable!("only Linux has files without a name"),
        };
        drop(self.file);
        Ok(if may_replace { temporary.persist(&self.path) } else { temporary.persist_noclobber(&self.path) }?)
    }
}

fn temporary_names() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".texpool-").suffix(".partial");
    builder
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;
    use std::sync::LazyLock;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    const OPEN_FILES: &str = "/proc/self/fd";

    /// Not every file system has them.
    pub fn create(folder: &Path) -> Option<File> {
        static CAN_LINK: LazyLock<bool> = LazyLock::new(|| Path::new(OPEN_FILES).exists());
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        CAN_LINK.then(|| rustix::fs::open(folder, flags, Mode::from(0o666)).ok()).flatten().map(File::from)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let open_file = format!("{OPEN_FILES}/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, open_file, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}
