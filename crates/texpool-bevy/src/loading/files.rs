//! Gets at an asset's bytes without reading them, where it is a plain file.

use std::io::{self, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bevy::asset::io::file::FileAssetReader;
use bevy::asset::io::{AssetReaderError, AssetSourceId, ErasedAssetReader, Reader};
use bevy::asset::{AssetPath, AssetServerMode, AsyncSeekExt};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use parking_lot::Mutex;
use texpool::{FilePart, Source};

/// An asset's bytes, or some of them.
#[derive(Clone)]
pub enum Bytes {
    File(FilePart),
    Memory(Arc<Vec<u8>>, Range<usize>),
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        let range = 0..bytes.len();
        Self::Memory(Arc::new(bytes), range)
    }
}

impl Bytes {
    pub fn part(&self, range: Range<u64>) -> Option<Self> {
        match self {
            Self::File(file) => file.part(range).map(Self::File),
            Self::Memory(bytes, own) => (range.start <= range.end && range.end <= self.size()).then(|| {
                Self::Memory(bytes.clone(), own.start + range.start as usize..own.start + range.end as usize)
            }),
        }
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.size().try_into().map_err(io::Error::other)?];
        self.read_exact_at(0, &mut bytes).map(|()| bytes)
    }
}

impl Source for Bytes {
    fn size(&self) -> u64 {
        match self {
            Self::File(file) => file.size(),
            Self::Memory(_, range) => range.len() as u64,
        }
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::File(file) => file.read_exact_at(offset, buffer),
            Self::Memory(bytes, range) => (&bytes[range.clone()]).read_exact_at(offset, buffer),
        }
    }

    fn identity(&self) -> Option<&[u8]> {
        if let Self::File(file) = self { file.identity() } else { None }
    }

    fn is_in_memory(&self) -> bool {
        matches!(self, Self::Memory(..))
    }
}

/// An asset, with its place if it is a file.
pub struct Found {
    pub bytes: Bytes,
    pub file: Option<PathBuf>,
}

/// Tells which assets come straight from a file.
///
/// Bevy hides the types of its readers, but not their sizes. Its source of files holds only a folder, and
/// names that when a file is missing. A source that wraps it has more state, larger futures or other readers.
#[derive(Default)]
pub struct Files(Mutex<HashMap<AssetSourceId<'static>, Option<Folder>>>);

#[derive(Clone)]
struct Folder {
    path: PathBuf,
    reader_size: usize,
}

impl Files {
    /// What is not a plain file is read whole, and so never reaches the cache.
    pub async fn find(
        &self,
        server: &AssetServer,
        path: &AssetPath<'_>,
        reader: &mut dyn Reader,
    ) -> io::Result<Found> {
        if let Some(found) = self.on_disk(server, path, size_of_val(reader)).await
            && let Ok(reader) = reader.seekable()
        {
            // A source may hand out another file than the one named. To read any of it would read 8 MiB ahead.
            if reader.seek(SeekFrom::End(0)).await? == found.bytes.size() {
                return Ok(found);
            }
            reader.seek(SeekFrom::Start(0)).await?;
        }
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        Ok(Found { bytes: bytes.into(), file: None })
    }

    pub async fn open(&self, server: &AssetServer, path: &AssetPath<'_>) -> Option<Found> {
        let mut reader = source_of(server, path)?.read(path.path()).await.ok()?;
        self.find(server, path, &mut *reader).await.ok()
    }

    async fn on_disk(&self, server: &AssetServer, path: &AssetPath<'_>, reader_size: usize) -> Option<Found> {
        let source = path.source().clone_owned();
        let known = self.0.lock().get(&source).cloned();
        let folder = match known {
            Some(folder) => folder,
            None => {
                let folder = Folder::of(source_of(server, path)?, path.path()).await;
                self.0.lock().entry(source).or_insert(folder).clone()
            }
        };
        let file = folder.filter(|folder| folder.reader_size == reader_size)?.path.join(path.path());
        Some(Found { bytes: Bytes::File(FilePart::open(&file).ok()?), file: Some(file) })
    }
}

fn source_of<'a>(server: &'a AssetServer, path: &AssetPath) -> Option<&'a dyn ErasedAssetReader> {
    let source = server.get_source(path.source().clone_owned()).ok()?;
    match server.mode() {
        AssetServerMode::Unprocessed => Some(source.reader()),
        AssetServerMode::Processed => source.processed_reader().ok(),
    }
}

impl Folder {
    async fn of(source: &dyn ErasedAssetReader, asset: &Path) -> Option<Self> {
        const MISSING: &str = "texpool finds the folder by this missing file";
        let sizes = |source: &dyn ErasedAssetReader| (size_of_val(source), size_of_val(&*source.read(asset)));
        if sizes(source) != sizes(&FileAssetReader::new("")) {
            return None;
        }
        let Err(AssetReaderError::NotFound(missing)) = source.read(Path::new(MISSING)).await else {
            return None;
        };
        let path = missing.parent().filter(|folder| folder.is_absolute())?;
        let reader_size =
            size_of_val(&*ErasedAssetReader::read(&FileAssetReader::new(path), asset).await.ok()?);
        Some(Self { path: path.into(), reader_size })
    }
}
