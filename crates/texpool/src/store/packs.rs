//! Small values, such as tails, packed end to end so that a start takes a few large reads.
//!
//! Each folder of sources has a pack and an index, which processes append to under a lock. A value is
//! checked against its record, so neither a torn write nor a pack that has lost its index can mislead.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};
use twox_hash::XxHash3_64;

use super::Store;
use super::cache::{FileKind, Folder};
use crate::file::system;
use crate::key::Key;

pub const MAX_VALUE_BYTES: u64 = 192 << 10;
/// How much is read at once, and gathered before it is written.
const BLOCK: u32 = 256 << 10;
const KEPT_BLOCKS: usize = 2;
const RECORD_BYTES: usize = 32;
/// A pack is begun again past these, which is how the values of edited files go.
const MAX_INDEX_BYTES: u64 = 16 << 20;
const MAX_PACK_BYTES: u64 = 2 << 30;

#[derive(Clone, Copy)]
struct Record {
    offset: u32,
    length: u32,
    checksum: u64,
}

impl Record {
    fn to_bytes(self, key: Key) -> [[u8; 16]; 2] {
        [
            key.0,
            (u128::from(self.offset) | u128::from(self.length) << 32 | u128::from(self.checksum) << 64)
                .to_le_bytes(),
        ]
    }

    fn from_bytes([key, fields]: [[u8; 16]; 2]) -> (Key, Self) {
        let fields = u128::from_le_bytes(fields);
        (
            Key(key),
            Self { offset: fields as u32, length: (fields >> 32) as u32, checksum: (fields >> 64) as u64 },
        )
    }
}

fn checksum(key: Key, value: &[u8]) -> u64 {
    XxHash3_64::oneshot_with_seed(key.short(), value)
}

#[derive(Default)]
pub struct Packs {
    by_folder: FxHashMap<PathBuf, Pack>,
    /// The blocks that were read last, by pack and offset.
    blocks: VecDeque<(Key, u32, Vec<u8>)>,
    /// The pack that was read last.
    open: Option<(Key, File)>,
    unwritten_bytes: usize,
}

struct Pack {
    key: Key,
    records: FxHashMap<Key, Record>,
    /// Blocks that were read whole once, and that the system probably still has.
    seen: FxHashSet<u32>,
    unwritten: Vec<u8>,
    /// With offsets into `unwritten`.
    unwritten_records: Vec<(Key, Record)>,
}

impl Store {
    /// The value that was packed for a source in `folder`.
    pub fn unpack(&self, folder: &Path, key: Key) -> Option<Vec<u8>> {
        let (cache, mut packs) = (self.cache.as_ref()?, self.packs.lock());
        let pack = packs.of(folder, cache);
        let record = *pack.records.get(&key)?;
        let (pack_key, is_unseen) = (pack.key, pack.seen.insert(record.offset / BLOCK));
        let start = record.offset as usize;
        let slice = |(pack, offset, bytes): &(Key, u32, Vec<u8>)| {
            let value = bytes.get(start.checked_sub(*offset as usize)?..)?.get(..record.length as usize)?;
            (*pack == pack_key).then(|| value.to_vec())
        };
        let value = packs.blocks.iter().find_map(slice).or_else(|| {
            let known = packs.open.take().filter(|(key, _)| *key == pack_key);
            let (_, file) = packs
                .open
                .insert(known.or_else(|| Some((pack_key, cache.open(pack_key, FileKind::Pack).ok()?)))?);
            let (mut offset, mut end) = (record.offset, u64::from(record.offset) + u64::from(record.length));
            if is_unseen {
                offset -= offset % BLOCK;
                end = end.max(u64::from(offset) + u64::from(BLOCK)).min(file.metadata().ok()?.len());
            }
            let mut bytes = vec![0; end.checked_sub(offset.into())? as usize];
            system::read_exact_at(file, offset.into(), &mut bytes).ok()?;
            self.bytes_read.fetch_add(bytes.len() as u64, Relaxed);
            let block = (pack_key, offset, bytes);
            let value = slice(&block);
            if is_unseen {
                packs.blocks.truncate(KEPT_BLOCKS - 1);
                packs.blocks.push_front(block);
            }
            value
        });
        value.filter(|value| checksum(key, value) == record.checksum)
    }

    /// It is written, and found, once enough has gathered or the store rests.
    pub fn pack(&self, folder: &Path, key: Key, value: &[u8]) -> io::Result<()> {
        let Some(cache) = &self.cache else { return Ok(()) };
        let (length, checksum) = (value.len() as u32, checksum(key, value));
        let mut packs = self.packs.lock();
        let pack = packs.of(folder, cache);
        pack.unwritten_records.push((key, Record { offset: pack.unwritten.len() as u32, length, checksum }));
        pack.unwritten.extend(value);
        packs.unwritten_bytes += value.len() + RECORD_BYTES;
        if packs.unwritten_bytes < BLOCK as usize { Ok(()) } else { packs.write(cache) }
    }

    /// Writes what has gathered, and gives the memory of indices and blocks back.
    pub fn rest(&self) -> io::Result<()> {
        let mut packs = self.packs.lock();
        let written = self.cache.as_ref().map_or(Ok(()), |cache| packs.write(cache));
        *packs = Packs::default();
        written
    }
}

impl Packs {
    fn of(&mut self, folder: &Path, cache: &Folder) -> &mut Pack {
        if !self.by_folder.contains_key(folder) {
            self.by_folder.insert(folder.into(), Pack::open(folder, cache));
        }
        self.by_folder.get_mut(folder).expect("it was just added")
    }

    fn write(&mut self, cache: &Folder) -> io::Result<()> {
        // The cache may have been cleared, and the file be another.
        (self.unwritten_bytes, self.open) = (0, None);
        let unwritten = self.by_folder.values_mut().filter(|pack| !pack.unwritten.is_empty());
        unwritten.map(|pack| pack.write(cache)).fold(Ok(()), Result::and)
    }
}

impl Pack {
    fn open(folder: &Path, cache: &Folder) -> Self {
        let real = folder.is_absolute().then(|| folder.canonicalize().ok()).flatten();
        let key = Key::of(real.as_deref().unwrap_or(folder).as_os_str().as_encoded_bytes());
        let mut records = FxHashMap::default();
        if let Ok(index) = cache.open(key, FileKind::Index) {
            let (mut index, mut bytes) =
                (BufReader::with_capacity(64 << 10, index.take(MAX_INDEX_BYTES)), [[0; 16]; 2]);
            while index.read_exact(bytes.as_flattened_mut()).is_ok() {
                let (key, record) = Record::from_bytes(bytes);
                records.extend((record.length <= BLOCK).then_some((key, record)));
            }
        }
        Self {
            key,
            records,
            seen: FxHashSet::default(),
            unwritten: Vec::new(),
            unwritten_records: Vec::new(),
        }
    }

    fn write(&mut self, cache: &Folder) -> io::Result<()> {
        let (values, mut records) =
            (std::mem::take(&mut self.unwritten), std::mem::take(&mut self.unwritten_records));
        let added = [values.len(), records.len() * RECORD_BYTES].map(|bytes| bytes as u64);
        cache.make_room(added[0] + added[1])?;
        let open = |kind| {
            File::options().write(true).create(true).truncate(false).open(cache.path_of(self.key, kind)?)
        };
        let (pack, index) = (open(FileKind::Pack)?, open(FileKind::Index)?);
        // Not the files themselves, as on Windows a lock keeps readers out too.
        let lock = open(FileKind::Lock)?;
        lock.lock()?;
        let mut ends =
            [pack.metadata()?.len(), index.metadata()?.len() / RECORD_BYTES as u64 * RECORD_BYTES as u64];
        let is_full =
            ends[0] + added[0] > MAX_PACK_BYTES.min(cache.limit / 2) || ends[1] + added[1] > MAX_INDEX_BYTES;
        if is_full || ends.contains(&0) {
            index.set_len(0)?;
            pack.set_len(0)?;
            ends = [0; 2];
            self.records.clear();
        }
        system::write_all_at(&pack, ends[0], &values)?;
        records.iter_mut().for_each(|(_, record)| record.offset += ends[0] as u32);
        let bytes: Vec<_> = records.iter().flat_map(|&(key, record)| record.to_bytes(key)).collect();
        system::write_all_at(&index, ends[1], bytes.as_flattened())?;
        self.records.extend(records);
        Ok(())
    }
}
