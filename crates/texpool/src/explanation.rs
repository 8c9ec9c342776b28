//! Why a texture is as sharp as it is, and what would make it sharper.

use std::fmt;

use crate::{Error, Handle, Owner, Printable, Residency, TextureInfo};

/// What [`Pool::explain`](crate::Pool::explain) finds. It displays as a few lines for people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// Its name, and the file and layer that supply its pixels.
    pub info: TextureInfo,
    /// Its wanted and resident levels.
    pub residency: Residency,
    /// The other handles that show the same device texture.
    pub shared_with: Vec<Handle>,
    /// Why it is not sharper.
    pub reason: Reason,
}

/// The one thing that keeps a texture from being sharper. It displays as the cause, and
/// [`remedy`](Self::remedy) says what would fix it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Reason {
    /// It has all that is selected, pinned or prefetched, which may be nothing.
    NotAskedFor,
    /// More is on its way.
    Loading,
    /// The budget has no room for more.
    Budget {
        /// What all selected, pinned and prefetched detail would take.
        wanted_bytes: u64,
        /// The budget, less the part that is kept free for swaps.
        available_bytes: u64,
    },
    /// Its owner's cap has no room for more.
    OwnerCap {
        /// The owner or, of several, the one with the highest cap.
        owner: Owner,
        /// That owner's cap.
        cap_bytes: u64,
    },
    /// [`Config::size_cap`](crate::Config::size_cap), or the options that it was loaded with, allow no more.
    SizeCap {
        /// The longest side that is allowed.
        side: u32,
    },
    /// [`Config::detail_bias`](crate::Config::detail_bias) takes this many levels off what is asked for.
    DetailBias(i32),
    /// The largest level that its source has is resident.
    SourceHasNoMore,
    /// It cannot be read.
    Failed(Error),
    /// The device cannot make a texture of its next size.
    DeviceLimit,
    /// The device has refused memory that the budget allows.
    DeviceFull,
    /// The pool is waiting for a device.
    DeviceLost,
}

impl Reason {
    /// A word or two, for a column of a table.
    pub fn label(&self) -> &'static str {
        self.words().0
    }

    /// What would make the texture sharper.
    pub fn remedy(&self) -> &'static str {
        self.words().1
    }

    fn words(&self) -> (&'static str, &'static str) {
        match self {
            Self::NotAskedFor => ("not asked for", "select it with more detail, or pin it"),
            Self::Loading => ("loading", "prefetch it sooner, raise its priority or the allowance, or wait"),
            Self::Budget { .. } => ("budget", "raise the budget or its priority, or pin it"),
            Self::OwnerCap { .. } => ("owner's cap", "raise the owner's cap, or have the owner load less"),
            Self::SizeCap { .. } => ("size cap", "raise the size cap of the pool or of its load options"),
            Self::DetailBias(_) => ("detail bias", "lower the detail bias, or pin it"),
            Self::SourceHasNoMore => ("source has no more", "supply a larger image"),
            Self::Failed(_) => ("failed", "mend or replace the file, and load it again"),
            Self::DeviceLimit => ("device limit", "use a device with higher limits"),
            Self::DeviceFull => ("device full", "free other memory on the device"),
            Self::DeviceLost => ("device lost", "reset or replace the device"),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotAskedFor => out.write_str("no more is asked for"),
            Self::Loading => out.write_str("more is being loaded"),
            Self::Budget { wanted_bytes, available_bytes } => write!(
                out,
                "the textures in use want {}, and the budget has room for {}",
                Size(*wanted_bytes),
                Size(*available_bytes)
            ),
            Self::OwnerCap { cap_bytes, .. } => {
                write!(out, "its owner's cap of {} is full", Size(*cap_bytes))
            }
            Self::SizeCap { side } => write!(out, "its size is capped at {side}"),
            Self::DetailBias(levels) => write!(out, "the detail bias is {levels}"),
            Self::SourceHasNoMore => out.write_str("its source has no more"),
            Self::Failed(error) => write!(out, "it failed: {error}"),
            Self::DeviceLimit => out.write_str("the device takes no larger texture"),
            Self::DeviceFull => out.write_str("the device has refused memory that the budget allows"),
            Self::DeviceLost => out.write_str("the device is lost"),
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { info, residency, shared_with, reason } = self;
        let supply = if info.layer.is_some() { "by a layer from" } else { "from" };
        writeln!(out, "\"{}\", {supply} {}", Printable(&info.name), Printable(&info.path.to_string_lossy()))?;
        let wanted = residency.wanted.map(|level| (level, info.shape.starting_at(level)));
        for (label, level) in [("wanted:", wanted), ("resident:", residency.resident.zip(residency.shape))] {
            match level {
                Some((level, shape)) => {
                    writeln!(out, "  {label:9} level {level} ({}x{})", shape.width, shape.height)?
                }
                None => writeln!(out, "  {label:9} nothing")?,
            }
        }
        if let others @ 1.. = shared_with.len() {
            writeln!(out, "  shared:   with {others} other handle{}", if others == 1 { "" } else { "s" })?;
        }
        write!(out, "  limit:    {reason}\n  remedy:   {}", reason.remedy())
    }
}

struct Size(u64);

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (shift, unit) = if self.0 < 1 << 20 { (10, "KiB") } else { (20, "MiB") };
        let tenths = self.0.saturating_mul(10) >> shift;
        write!(out, "{}.{} {unit}", tenths / 10, tenths % 10)
    }
}
