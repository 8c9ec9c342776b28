//! What a host can ask about textures and the pool.

use std::ffi::{c_char, c_void};

use texpool::formats::Addressing;
use texpool::{Backend, Handle, Heap, Layer, Residency};

use crate::arguments::{Prefixed, fill, fill_text, give, prefixed, write};
use crate::device::Device;
use crate::layers::TexpoolLayer;
use crate::pool::*;
use crate::shapes::TexpoolShape;
use crate::status::*;

/// What a texture's header says, besides its shape.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolInfo {
    pub size: u32,
    /// RenderWare's filter mode, and its addressing across and down, or 0 outside a TXD.
    pub filter: u32,
    pub address_u: u32,
    pub address_v: u32,
    /// The layer that has replaced or added it, or 0.
    pub layer: TexpoolLayer,
}

/// How much of a texture is on the device.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolResidency {
    pub size: u32,
    /// The source's level that is level 0 of its view, or -1 for a placeholder.
    pub resident: i32,
    /// The level that is asked for, or -1 while it is idle.
    pub wanted: i32,
    pub reserved: u32,
    pub bytes: u64,
}

/// A pool's figures, as of the last frame or wait.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolStats {
    pub size: u32,
    pub is_device_lost: u32,
    pub textures: u64,
    /// Textures that will get more detail, and those that the budget gives less than they want.
    pub streaming: u64,
    pub short_of_budget: u64,
    /// The ceiling on resident, building and retired bytes together, and what is used of it after refusals.
    pub budget_bytes: u64,
    pub working_budget_bytes: u64,
    pub resident_bytes: u64,
    pub building_bytes: u64,
    pub retired_bytes: u64,
    /// The most that those three have been.
    pub peak_device_bytes: u64,
    /// What all that is selected, pinned or prefetched would take, and what equal content saves.
    pub wanted_bytes: u64,
    pub deduplicated_bytes: u64,
    /// Memory for reading and staging, and the size of the spill file.
    pub working_bytes: u64,
    pub spilled_bytes: u64,
    /// Totals since the pool was made.
    pub bytes_read: u64,
    pub bytes_uploaded: u64,
    pub evictions: u64,
    pub refusals: u64,
    pub textures_cooked: u64,
    /// Time in the last texpool_next_frame, and in the longest.
    pub next_frame_microseconds: u64,
    pub next_frame_max_microseconds: u64,
}

prefixed!(TexpoolInfo, TexpoolResidency, TexpoolStats);

/// A texture's name in its dictionary, `entry/name` in an archive, or else its file's without the extension.
pub const TEXPOOL_TEXT_NAME: u32 = 0;
/// The file whose pixels it shows.
pub const TEXPOOL_TEXT_PATH: u32 = 1;
/// The name of its mask in a TXD.
pub const TEXPOOL_TEXT_MASK: u32 = 2;

pub unsafe fn write_unless_null<T: Prefixed>(pointer: *mut T, value: T) -> Outcome {
    if pointer.is_null() { Ok(()) } else { write(pointer, value) }
}

pub fn resident_and_wanted(residency: &Residency) -> [i32; 2] {
    [residency.resident, residency.wanted].map(|level| level.map_or(-1, |level| level as i32))
}

/// Describes a texture, and its shape at full detail. Either may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_info(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    info: *mut TexpoolInfo,
    shape: *mut TexpoolShape,
) -> TexpoolStatus {
    with_catalog(pool, |catalog| {
        let known = catalog.info(Handle::from_bits(texture)).ok_or_else(Failure::stale)?;
        let number = |addressing| match addressing {
            Addressing::Wrap => 1,
            Addressing::Mirror => 2,
            Addressing::Clamp => 3,
            Addressing::Border => 4,
        };
        let (filter, [address_u, address_v]) = known
            .sampling
            .map_or((0, [0; 2]), |sampling| (sampling.filter.into(), sampling.addressing.map(number)));
        write_unless_null(shape, (&known.shape).into())?;
        write_unless_null(
            info,
            TexpoolInfo {
                filter,
                address_u,
                address_v,
                layer: known.layer.map_or(0, Layer::to_bits),
                ..Prefixed::zeroed()
            },
        )
    })
}

/// Writes a TEXPOOL_TEXT of a texture, cut to `capacity` with its NUL, and sets `needed` to the capacity for all of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_text(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    which: u32,
    text: *mut c_char,
    capacity: usize,
    needed: Option<&mut usize>,
) -> TexpoolStatus {
    let describe = |catalog: &texpool::Catalog| {
        let info = catalog.info(Handle::from_bits(texture)).ok_or_else(Failure::stale)?;
        let whole = match which {
            TEXPOOL_TEXT_NAME => info.name,
            TEXPOOL_TEXT_PATH => info.path.to_string_lossy().into(),
            TEXPOOL_TEXT_MASK => info.sampling.map(|sampling| sampling.mask).unwrap_or_default(),
            _ => return Err(Failure::argument("there is no such text")),
        };
        fill_text(text, capacity, &whole)
    };
    with_catalog(pool, |catalog| give(needed, || describe(catalog)))
}

/// Says how much of a texture is resident, and the shape of its view, which is all zeros for a placeholder.
/// Either may be null. Not during a device call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_residency(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    residency: *mut TexpoolResidency,
    shape: *mut TexpoolShape,
) -> TexpoolStatus {
    with_idle(pool, |pool| {
        found(pool.is_loaded(Handle::from_bits(texture)))?;
        let known = pool.residency(Handle::from_bits(texture));
        let [resident, wanted] = resident_and_wanted(&known);
        write_unless_null(shape, known.shape.as_ref().map_or_else(Prefixed::zeroed, Into::into))?;
        write_unless_null(
            residency,
            TexpoolResidency { resident, wanted, bytes: known.bytes, ..Prefixed::zeroed() },
        )
    })
}

/// The textures that show `view`, which all have one name, and none if it is not the pool's. It writes up to
/// `capacity`, and sets `count` to how many it wrote. It needs TEXPOOL_CONFIG_BY_POINTER, and takes constant time
/// for each. Not during a device call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_textures_at(
    pool: Option<&TexpoolPool>,
    view: *const c_void,
    textures: *mut TexpoolTexture,
    capacity: usize,
    count: Option<&mut usize>,
) -> TexpoolStatus {
    with_idle(pool, |pool| {
        give(count, || match pool.config().by_pointer {
            true => {
                fill(textures, capacity, pool.handles_at(view.addr()).take(capacity).map(Handle::to_bits))
            }
            false => Err(Failure::argument("the pool was made without TEXPOOL_CONFIG_BY_POINTER")),
        })
    })
}

/// Writes up to `capacity` of the textures that take the most device memory, largest first, and sets `count` to
/// how many it wrote. Not during a device call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_largest(
    pool: Option<&TexpoolPool>,
    textures: *mut TexpoolTexture,
    capacity: usize,
    count: Option<&mut usize>,
) -> TexpoolStatus {
    with_idle(pool, |pool| {
        give(count, || {
            fill(textures, capacity, pool.largest(capacity).iter().map(|(info, _)| info.handle.to_bits()))
        })
    })
}

/// Not during a device call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_stats(
    pool: Option<&TexpoolPool>,
    stats: *mut TexpoolStats,
) -> TexpoolStatus {
    with_idle(pool, |pool| {
        let known = pool.stats();
        let figures = TexpoolStats {
            size: 0,
            is_device_lost: pool.is_device_lost().into(),
            textures: known.textures as u64,
            streaming: known.streaming as u64,
            short_of_budget: known.short_of_budget as u64,
            budget_bytes: known.budget_bytes,
            working_budget_bytes: known.working_budget_bytes,
            resident_bytes: known.resident_bytes,
            building_bytes: known.building_bytes,
            retired_bytes: known.retired_bytes,
            peak_device_bytes: known.peak_device_bytes,
            wanted_bytes: known.wanted_bytes,
            deduplicated_bytes: known.deduplicated_bytes,
            working_bytes: known.working_bytes,
            spilled_bytes: known.spilled_bytes,
            bytes_read: known.bytes_read,
            bytes_uploaded: known.bytes_uploaded,
            evictions: known.evictions,
            refusals: known.refusals,
            textures_cooked: known.textures_cooked,
            next_frame_microseconds: known.next_frame_time.as_micros() as u64,
            next_frame_max_microseconds: known.next_frame_max.as_micros() as u64,
        };
        write(stats, figures)
    })
}

/// On a software heap, finds one level of one layer of what a texture shows, as tightly packed rows of blocks.
/// They stay in place until the next device call. `shape` is that of the view, and may be null. Not during a
/// device call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_heap_texels(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    level: u32,
    layer: u32,
    texels: Option<&mut *const c_void>,
    shape: *mut TexpoolShape,
) -> TexpoolStatus {
    with_idle(pool, |pool| {
        give(texels, || {
            let Device::Heap(heap) = pool.backend() else {
                return Err(Failure::argument("the pool is not on a heap"));
            };
            let (handle, texture) =
                (Handle::from_bits(texture), Heap::texture_at(pool.view(Handle::from_bits(texture))));
            found(pool.is_loaded(handle))?;
            let view = heap.view(&texture);
            if level >= view.shape().levels || layer >= view.shape().layers {
                return Err(Failure::argument("the view has no such level or layer"));
            }
            write_unless_null(shape, (&view.shape()).into())
                .map(|()| view.level(level, layer).as_ptr().cast())
        })
    })
}
