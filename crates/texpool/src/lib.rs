//! Keeps a renderer's textures on the GPU and nowhere else, streaming mips under a hard budget.
//!
//! ```
//! use texpool::{Config, Detail, Heap, Pool};
//! # fn draw(_: texpool::Texels) {}
//! # let folder = texpool_testkit::Folder::new();
//! # let path = folder.write("brick.png", &texpool_testkit::png(8, 8, &[200; 256]));
//!
//! let mut pool = Pool::new(Heap::new(64 << 20)?, Config::with_budget(64 << 20))?;
//! let brick = pool.load(path)?; // reads a header, returns at once
//! for _frame in 0..3 {
//!     draw(pool.select(brick, Detail::Pixels(300.0))); // always something valid to sample
//!     pool.next_frame()?; // uploads and swaps happen here, between frames
//! }
//! # Ok::<(), texpool::Error>(())
//! ```
//!
//! A [`Pool`] owns a [`Backend`]: the software [`Heap`] here, or `texpool_wgpu::Wgpu`. Its
//! [`Catalog`] loads and releases textures, from any thread.

mod backend;
mod catalog;
mod chores;
mod config;
mod cooker;
mod detail;
mod error;
mod explanation;
mod file;
mod handle;
mod heap;
mod holes;
mod key;
mod loader;
mod order;
mod planner;
mod pool;
mod report;
mod store;
mod threads;
mod trace;

pub use backend::{Backend, Fence, estimate_gpu_bytes};
pub use catalog::{
    Catalog, LoadOptions, MAX_TEXTURES, Matches, RuleOptions, Subject, TextureInfo, sort_textures,
};
pub use config::{Allowance, Config};
pub use cooker::{Cooker, Recipe};
pub use detail::{Detail, Priority};
pub use error::{Error, Printable};
pub use explanation::{Explanation, Reason};
pub use file::{FilePart, open_source};
pub use handle::{Animation, Dictionary, Handle, Layer, Owner, Rule};
pub use heap::{Heap, HeapTexture, Texels};
pub use pool::Pool;
pub use report::{Event, Residency, Stats, Update};
pub use store::{Cache, CacheInfo};
pub use texpool_formats as formats;
pub use texpool_formats::{Band, ColourSpace, Format, Kind, Mips, Shape, Source};
#[doc(hidden)]
pub use trace::ModelDevice;
pub use trace::{Outcome, Scenario, Trace, TraceInfo};
