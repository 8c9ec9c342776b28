//! The cache's folder: where it is, who may write to it, and how large it gets.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use parking_lot::Mutex;
use tempfile::NamedTempFile;

use crate::Error;
use crate::key::Key;
use crate::order::sort_by_number;

const SUBFOLDER: &str = "cooked";
/// A file that is still unfinished after this long was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
/// The folder is measured again each time that this part of its limit has been written.
const TRIM_SHARE: u64 = 16;

/// A folder in which cooked textures last from run to run. Any number of processes may share it.
///
/// It holds only what can be made again, so it may be deleted at any time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cache {
    folder: PathBuf,
    limit: u64,
}

/// What is in a [`Cache`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheInfo {
    /// The number of files.
    pub files: usize,
    /// Their size.
    pub bytes: u64,
}

impl Cache {
    /// The one in `TEXPOOL_CACHE_DIR`, or else in `texpool` in the platform's cache folder, if it has one.
    pub fn standard() -> Option<Self> {
        let named = std::env::var_os("TEXPOOL_CACHE_DIR").filter(|folder| !folder.is_empty());
        named.map(PathBuf::from).or_else(|| Some(platform_folder()?.join("texpool"))).map(Self::at)
    }

    /// The one in `folder`, which is made when it is first written to. Other files may be there too.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self { folder: std::path::absolute(&folder).unwrap_or(folder), limit: 4 << 30 }
    }

    /// Sets the size past which the least recently used files are dropped. Default: 4 GiB.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its most bytes.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Makes its folder, for this user alone. A pool does that by itself when it first writes.
    pub fn create(&self) -> Result<(), Error> {
        create_private(&self.folder).map_err(|error| Error::file(&self.folder, "", error))
    }

    /// Measures it.
    pub fn info(&self) -> Result<CacheInfo, Error> {
        Ok(total(&self.files()?))
    }

    /// Removes every file that texpool has cached there, and nothing else. Returns what they were.
    pub fn clear(&self) -> Result<CacheInfo, Error> {
        let files = self.files()?;
        for (path, _) in &files {
            or_missing(fs::remove_file(path)).map_err(|error| Error::file(path, "", error))?;
        }
        Ok(total(&files))
    }

    fn files(&self) -> Result<Vec<(PathBuf, Metadata)>, Error> {
        let folder = Folder::new(self);
        or_missing(folder.files()).map_err(|error| Error::file(&folder.path, "", error))
    }
}

pub(super) fn platform_folder() -> Option<PathBuf> {
    Some(choose_native_strategy().ok()?.cache_dir())
}

fn or_missing<T: Default>(result: io::Result<T>) -> io::Result<T> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}

fn total(files: &[(PathBuf, Metadata)]) -> CacheInfo {
    CacheInfo { files: files.len(), bytes: files.iter().map(|(_, metadata)| metadata.len()).sum() }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// One texture's cooked levels.
    Levels,
    /// Small values end to end, and where each lies.
    Pack,
    Index,
    Lock,
    /// What a program showed first.
    Start,
    /// Any of those while it is written.
    Unfinished,
}

impl FileKind {
    const ALL: [Self; 6] = [Self::Levels, Self::Pack, Self::Index, Self::Lock, Self::Start, Self::Unfinished];

    fn extension(self) -> &'static str {
        ["levels", "pack", "index", "lock", "start", "unfinished"][self as usize]
    }

    /// `None` for a file that is not ours.
    fn of(path: &Path) -> Option<Self> {
        let (stem, extension) = path.file_name()?.to_str()?.split_once('.')?;
        let is_key = stem.len() == 32 && stem.bytes().all(|letter| letter.is_ascii_hexdigit());
        let extension = extension.rsplit('.').next()?;
        Self::ALL.into_iter().find(|kind| is_key && kind.extension() == extension)
    }
}

pub struct Folder {
    path: PathBuf,
    pub limit: u64,
    /// Bytes that may be written before it is measured again.
    room: Mutex<u64>,
}

impl Folder {
    pub fn new(cache: &Cache) -> Self {
        Self { path: cache.folder.join(SUBFOLDER), limit: cache.limit, room: Mutex::new(0) }
    }

    /// Checksums find damage, but not what another user has put there on purpose.
    fn checked(&self) -> io::Result<&Path> {
        let metadata = fs::symlink_metadata(&self.path)?;
        if !metadata.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, PermissionsExt};
            if metadata.uid() != rustix::process::geteuid().as_raw() {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"));
            } else if metadata.mode() & 0o077 != 0 {
                fs::set_permissions(&self.path, fs::Permissions::from_mode(metadata.mode() & 0o700))?;
            }
        }
        Ok(&self.path)
    }

    pub fn path_of(&self, key: Key, kind: FileKind) -> io::Result<PathBuf> {
        Ok(self.checked()?.join(format!("{key}.{}", kind.extension())))
    }

    /// Opens a file to read it, which counts as use.
    pub fn open(&self, key: Key, kind: FileKind) -> io::Result<File> {
        let path = self.path_of(key, kind)?;
        // Windows sets a file's time only through a handle that may write.
        let file =
            File::options().read(true).write(cfg!(windows)).open(&path).or_else(|_| File::open(&path))?;
        _ = file.set_modified(SystemTime::now());
        Ok(file)
    }

    /// A file for `bytes` that others do not see until it is persisted.
    pub fn begin(&self, key: Key, bytes: u64) -> io::Result<NamedTempFile> {
        self.make_room(bytes)?;
        let suffix = format!(".{}", FileKind::Unfinished.extension());
        tempfile::Builder::new().prefix(&format!("{key}.")).suffix(&suffix).tempfile_in(self.checked()?)
    }

    /// Makes the folder, and drops the least recently used files until `bytes` more fit.
    pub fn make_room(&self, bytes: u64) -> io::Result<()> {
        if bytes > self.limit / 2 {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it would take over half of the cache"));
        }
        create_private(&self.path)?;
        let mut room = self.room.lock();
        if *room < bytes {
            let wanted = bytes.max(self.limit / TRIM_SHARE);
            self.trim(self.limit - wanted)?;
            *room = wanted;
        }
        *room -= bytes;
        Ok(())
    }

    fn trim(&self, most: u64) -> io::Result<()> {
        let files = self.files()?;
        let (mut bytes, mut order) = (total(&files).bytes, Vec::from_iter(0..files.len() as u32));
        let used_at =
            |index: u32| files[index as usize].1.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok();
        sort_by_number(&mut order, |index| used_at(index).map_or(0, |time| time.as_nanos() as u64));
        for (path, metadata) in order.iter().map(|&index| &files[index as usize]) {
            let is_old = metadata.modified()?.elapsed().is_ok_and(|age| age > ABANDONED_AFTER);
            let is_abandoned = is_old && FileKind::of(path) == Some(FileKind::Unfinished);
            if (bytes > most || is_abandoned) && or_missing(fs::remove_file(path)).is_ok() {
                bytes -= metadata.len();
            }
        }
        Ok(())
    }

    fn files(&self) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let entries = self.checked()?.read_dir()?.flatten();
        let files = entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)));
        Ok(files.filter(|(path, metadata)| metadata.is_file() && FileKind::of(path).is_some()).collect())
    }
}

/// Makes a folder, and any above it that are missing, for this user alone.
pub fn create_private(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
