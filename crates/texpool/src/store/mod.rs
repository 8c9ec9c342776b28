//! The two places on disk that hold what would otherwise be made again or kept in memory: the lasting
//! cache, and the spill file that dies with the pool. Neither may ever fail a load.

mod buffer;
mod cache;
mod cooked;
mod packs;
mod spill;
mod start_list;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

use crate::chores::Chores;
pub use buffer::Buffer;
pub use cache::{Cache, CacheInfo};
pub use cooked::{Checked, Cooked, Cooking};
pub use packs::MAX_VALUE_BYTES;
pub use start_list::StartList;

pub struct Store {
    pub cache: Option<cache::Folder>,
    packs: Mutex<packs::Packs>,
    pub spill: Arc<spill::Spill>,
    /// From files, the cache and the spill.
    pub bytes_read: Arc<AtomicU64>,
    pub textures_cooked: AtomicU64,
}

impl Store {
    pub fn new(cache: Option<&Cache>, chores: Chores) -> Self {
        Self {
            cache: cache.map(cache::Folder::new),
            packs: Mutex::default(),
            spill: Arc::new(spill::Spill::new(cache.map(Cache::folder), chores)),
            bytes_read: Arc::default(),
            textures_cooked: AtomicU64::new(0),
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        _ = self.rest();
    }
}
