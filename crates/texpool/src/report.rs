//! The plain data that a pool hands to its host.

use std::time::Duration;

use crate::{Error, Handle, Shape};

/// What has happened since the last `next_frame`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Update {
    /// Each live handle whose view changed, once. Whatever holds one of their old views, such as a
    /// bind group, must be made again before the next draw.
    pub changed: Vec<Handle>,
    /// Loads that ended, and what befell textures.
    pub events: Vec<Event>,
}

/// What has become of a texture. Each call to `load` or `open` gets one `Loaded` or `Failed` for each of its
/// textures, unless the texture is released first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The texture has its first pixels. If the budget had no room to spare for them, or a layer hides
    /// them, they are read once they are needed.
    Loaded(Handle),
    /// The texture cannot be read. This also comes, once, if a loaded texture's file goes or is spoilt.
    /// It keeps what pixels it has, and loading it again tries again.
    Failed(Handle, Error),
    /// Its file was edited, and it will show the new version as soon as that is ready.
    Reloaded(Handle),
    /// The texture that a layer put over it cannot be shown, so it shows what is beneath that.
    FellBack(Handle, Error),
}

impl Event {
    /// The texture that it is about.
    pub fn handle(&self) -> Handle {
        let (Self::Loaded(handle)
        | Self::Failed(handle, _)
        | Self::Reloaded(handle)
        | Self::FellBack(handle, _)) = self;
        *handle
    }
}

/// How much of one texture is on the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Residency {
    /// The source's level that is level 0 of its view, or `None` while it shows a placeholder.
    pub resident: Option<u32>,
    /// The level that is asked for, after bias and size cap, or `None` while it is idle.
    pub wanted: Option<u32>,
    /// The shape of its view, in the format that the device has it in.
    pub shape: Option<Shape>,
    /// Its padded size on the device.
    pub bytes: u64,
}

/// A pool's figures, as of the last `next_frame` or wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Textures that are loaded.
    pub textures: usize,
    /// The ceiling on [`device_bytes`](Self::device_bytes).
    pub budget_bytes: u64,
    /// The part of that which is used, which is less for a while after the device has refused memory.
    pub working_budget_bytes: u64,
    /// Allocations that the device has refused.
    pub refusals: u64,
    /// Bytes of the textures that views show.
    pub resident_bytes: u64,
    /// Bytes more that they would take if equal content were not stored once.
    pub deduplicated_bytes: u64,
    /// Bytes of the textures that are being built, from when the device has allocated them.
    pub building_bytes: u64,
    /// Bytes of old textures that frames in flight may still use.
    pub retired_bytes: u64,
    /// The most that [`device_bytes`](Self::device_bytes) has been.
    pub peak_device_bytes: u64,
    /// Bytes that all selected, pinned and prefetched detail would take.
    pub wanted_bytes: u64,
    /// Textures that have less detail than is wanted, and will get more.
    pub streaming: usize,
    /// Textures that are being built: to grow, to shrink, or as a first load in the background.
    pub builds: usize,
    /// Textures that are given less detail than is wanted, because the budget or their owner's cap has no room.
    pub short_of_budget: usize,
    /// Bytes held for read buffers, decoders and staging.
    pub working_bytes: u64,
    /// Bytes in the spill file: byte buffers, and cooked levels that are not in the cache.
    pub spilled_bytes: u64,
    /// Textures whose levels were cooked, as neither the cache nor the spill file had them.
    pub textures_cooked: u64,
    /// Bytes read from files, the cache and the spill file, headers included.
    pub bytes_read: u64,
    /// Bytes sent to the device.
    pub bytes_uploaded: u64,
    /// Times that a texture gave up detail, for idleness or to make room.
    pub evictions: u64,
    /// Time in the last `next_frame`.
    pub next_frame_time: Duration,
    /// The longest time in any `next_frame`.
    pub next_frame_max: Duration,
}

impl Stats {
    /// Resident, building and retired bytes together.
    pub fn device_bytes(&self) -> u64 {
        self.resident_bytes + self.building_bytes + self.retired_bytes
    }
}
