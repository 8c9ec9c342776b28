//! What a program showed in the first seconds of its last run, so that it can be fetched ahead.
//!
//! The file is a list of hints and nothing more, so damage to it costs at most some reading.

use std::io::{self, Read, Write};

use rustc_hash::FxHashMap;

use super::Store;
use super::cache::FileKind;
use crate::detail::Octave;
use crate::key::Key;
use crate::order::sort_by_number;

const MAX_ENTRIES: usize = 1 << 16;
const ENTRY_BYTES: usize = 9;

/// For each texture's key, its place in the order in which they were first shown, and the most detail.
#[derive(Default)]
pub struct StartList(FxHashMap<u64, (u32, Octave)>);

impl StartList {
    pub fn read(store: &Store, program: &str) -> io::Result<Self> {
        let (mut list, mut bytes) = (Self::default(), Vec::new());
        if let Some(cache) = &store.cache {
            let file = cache.open(Key::of(program), FileKind::Start)?;
            file.take((MAX_ENTRIES * ENTRY_BYTES) as u64).read_to_end(&mut bytes)?;
        }
        for &[key @ .., octave] in bytes.as_chunks::<ENTRY_BYTES>().0 {
            list.add(u64::from_le_bytes(key), octave);
        }
        Ok(list)
    }

    pub fn write(self, store: &Store, program: &str) -> io::Result<()> {
        let Some(cache) = &store.cache else { return Ok(()) };
        let entries: Vec<_> = self.0.into_iter().collect();
        let mut order: Vec<u32> = (0..entries.len() as u32).collect();
        sort_by_number(&mut order, |index| entries[index as usize].1.0.into());
        let bytes: Vec<u8> = order
            .into_iter()
            .map(|index| &entries[index as usize])
            .flat_map(|&(key, (_, octave))| key.to_le_bytes().into_iter().chain([octave]))
            .collect();
        let key = Key::of(program);
        let mut file = cache.begin(key, bytes.len() as u64)?;
        file.write_all(&bytes)?;
        file.persist(cache.path_of(key, FileKind::Start)?)?;
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, key: u64, octave: Octave) {
        let place = self.0.len();
        if place < MAX_ENTRIES {
            let (_, most) = self.0.entry(key).or_insert((place as u32, octave));
            *most = octave.max(*most);
        }
    }

    pub fn take(&mut self, key: u64) -> Option<(u32, Octave)> {
        self.0.remove(&key)
    }
}
