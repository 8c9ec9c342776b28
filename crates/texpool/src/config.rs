use std::time::Duration;

use crate::Cache;

/// A pool's settings. Start from [`Config::with_budget`] and change the fields that you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The most bytes that textures may take on the device, counting those being built and those
    /// that frames in flight still use. A sixteenth is kept free for swaps. Default: 256 MiB.
    pub budget: u64,
    /// The most bytes for read buffers, decoders and the back end's staging together; at least
    /// 2 MiB. An image that needs more by itself is decoded alone. Default: 16 MiB.
    pub working_memory: u64,
    /// What one `next_frame` may spend.
    pub allowance: Allowance,
    /// How long unused detail stays on the device, or `None` for as long as there is room. Once the
    /// budget is over 70% full this shortens, down to a thirtieth. Default: 30 s.
    pub idle_limit: Option<Duration>,
    /// Mip levels added to every request but pins: 1 halves the detail, -1 doubles it. Default: 0.
    pub detail_bias: i32,
    /// The longest side that is made resident. A texture with no level that small, as one loaded
    /// without mips, has its smallest. Default: none.
    pub size_cap: Option<u32>,
    /// Threads that read and decode. Default: one for each core, from 2 to 8.
    pub workers: usize,
    /// Where cooked textures last from run to run. Without one they go to the spill file, and last as long
    /// as they are loaded. Default: [`Cache::standard`].
    pub cache: Option<Cache>,
    /// The name under which the cache remembers what was shown in the first ten seconds, to fetch it ahead
    /// in the next run. `None` turns that off. Default: the path of the executable.
    pub warm_start: Option<String>,
    /// Whether a loaded file is read again as soon as it is saved. Default: false.
    pub watch_files: bool,
    /// The host finds textures from the pointers that its engine binds, with
    /// [`Pool::handles_at`](crate::Pool::handles_at). Handles whose names differ, and so whose rules may, then
    /// never share a device texture, not even a placeholder. Default: false.
    pub by_pointer: bool,
}

impl Config {
    /// The default settings, with a budget in bytes.
    pub fn with_budget(budget: u64) -> Self {
        Self {
            budget,
            working_memory: 16 << 20,
            allowance: Allowance::default(),
            idle_limit: Some(Duration::from_secs(30)),
            detail_bias: 0,
            size_cap: None,
            workers: std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)),
            cache: Cache::standard(),
            warm_start: std::env::current_exe().ok().map(|path| path.to_string_lossy().into()),
            watch_files: false,
            by_pointer: false,
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::with_budget(256 << 20)
    }
}

/// What one `next_frame` may spend. However little that is, each frame uploads at least one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// Time on the calling thread. Default: 1 ms.
    pub time: Duration,
    /// Bytes uploaded. Default: 8 MiB.
    pub bytes: u64,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { time: Duration::from_millis(1), bytes: 8 << 20 }
    }
}
