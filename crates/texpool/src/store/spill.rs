//! One unnamed file on a real disk, encrypted under a key that only this process has.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use aes::Aes128Enc;
use ctr::cipher::{InnerIvInit, KeyInit, StreamCipher, StreamCipherCoreWrapper, StreamCipherSeek};
use parking_lot::Mutex;
use texpool_formats::Source;

use super::cache::{create_private, platform_folder};
use crate::chores::Chores;
use crate::file::system;
use crate::holes::Holes;

/// Disks give space back in blocks of this size.
const BLOCK: u64 = 4096;
const SPAN: u64 = 1 << 62;

pub struct Spill {
    cache_folder: Option<PathBuf>,
    pub(super) chores: Chores,
    /// Made when it is first needed.
    disk: OnceLock<Disk>,
    holes: Mutex<Holes>,
    next_nonce: AtomicU64,
    bytes: AtomicU64,
    /// Bytes of buffers that wait in memory for their turn.
    pub(super) backlog: AtomicU64,
}

struct Disk {
    file: File,
    cipher: Aes128Enc,
}

impl Spill {
    pub fn new(cache_folder: Option<&Path>, chores: Chores) -> Self {
        Self {
            cache_folder: cache_folder.map(Path::to_owned),
            chores,
            disk: OnceLock::new(),
            holes: Mutex::new(Holes::new(SPAN)),
            next_nonce: AtomicU64::new(0),
            bytes: AtomicU64::new(0),
            backlog: AtomicU64::new(0),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub fn allocate(self: &Arc<Self>, length: u64) -> io::Result<Extent> {
        let mut holes = self.holes.lock();
        if self.disk.get().is_none() {
            _ = self.disk.set(self.create()?);
        }
        let padded = length.max(1).next_multiple_of(BLOCK);
        let start = holes.allocate(padded).ok_or(io::ErrorKind::FileTooLarge)?;
        self.bytes.fetch_add(padded, Relaxed);
        let nonce = self.next_nonce.fetch_add(1, Relaxed);
        Ok(Extent { spill: self.clone(), range: start..start + padded, length, nonce })
    }

    fn create(&self) -> io::Result<Disk> {
        let own = self.cache_folder.clone().filter(|folder| create_private(folder).is_ok());
        // The temporary folder is often in memory, so it comes last.
        let mut folders =
            [own, platform_folder(), cfg!(unix).then(|| "/var/tmp".into())].into_iter().flatten();
        let file = folders.find_map(|folder| tempfile::tempfile_in(folder).ok());
        let mut key = [0; 16];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Disk { file: file.map_or_else(tempfile::tempfile, Ok)?, cipher: Aes128Enc::new(&key.into()) })
    }

    fn disk(&self) -> &Disk {
        self.disk.get().expect("it was made with the first extent")
    }

    fn free(&self, Range { start, end }: Range<u64>) {
        let file = &self.disk().file;
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            _ = fallocate(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, start, end - start);
        }
        let mut holes = self.holes.lock();
        let hole = holes.add(start, end - start);
        if hole.end == SPAN {
            _ = file.set_len(hole.start);
        }
        self.bytes.fetch_sub(end - start, Relaxed);
    }
}

/// A part of the spill file, which goes back when it is dropped. Each byte may be written only once, or
/// its key stream would be used twice.
pub struct Extent {
    spill: Arc<Spill>,
    range: Range<u64>,
    length: u64,
    nonce: u64,
}

impl Extent {
    fn apply_cipher(&self, offset: u64, bytes: &mut [u8]) {
        let start = (u128::from(self.nonce) << 64).to_be_bytes();
        let core = ctr::CtrCore::<_, ctr::flavors::Ctr64BE>::inner_iv_init(
            self.spill.disk().cipher.clone(),
            &start.into(),
        );
        let mut stream = StreamCipherCoreWrapper::from_core(core);
        stream.seek(offset);
        stream.apply_keystream(bytes);
    }

    /// It leaves `bytes` encrypted.
    pub fn write_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.apply_cipher(offset, bytes);
        system::write_all_at(&self.spill.disk().file, self.range.start + offset, bytes)
    }
}

impl Source for Extent {
    fn size(&self) -> u64 {
        self.length
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        system::read_exact_at(&self.spill.disk().file, self.range.start + offset, buffer)?;
        self.apply_cipher(offset, buffer);
        Ok(())
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        let (spill, range) = (self.spill.clone(), self.range.clone());
        self.spill.chores.add(move || spill.free(range));
    }
}
