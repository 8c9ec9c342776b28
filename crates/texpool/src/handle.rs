use std::num::NonZeroU32;

use crate::Kind;

/// Names a loaded texture. Once it is released, it never names another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handle {
    pub(crate) index: u32,
    /// The slot's generation, above two bits for the kind: even a stale handle needs a placeholder
    /// that its shader can bind.
    pub(crate) stamp: NonZeroU32,
}

/// A slot is not used again after this generation.
pub(crate) const LAST_GENERATION: u32 = (1 << 30) - 1;
pub(crate) const KINDS: [Kind; 3] = [Kind::Flat, Kind::Cube, Kind::Array];

impl Handle {
    pub(crate) fn new(index: u32, generation: u32, kind: Kind) -> Self {
        let code = KINDS.iter().position(|&known| known == kind).expect("every kind is listed");
        Self { index, stamp: NonZeroU32::MIN.saturating_add(generation << 2 | code as u32) }
    }

    /// A small number that no other live texture of the pool has, for tables of bind groups and the
    /// like. It is used again after a release.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// The kind of every view that this handle gives.
    pub fn kind(self) -> Kind {
        KINDS[self.kind_code()]
    }

    #[inline]
    pub(crate) fn kind_code(self) -> usize {
        (self.stamp.get() - 1) as usize & 3
    }
}

/// Names an opened file and the textures in it. Once it is closed, it never names another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Dictionary(pub(crate) u64);

/// Names one replacement of textures by others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Layer(pub(crate) u64);

/// Names something that loads, layers and rules can belong to, such as a script or a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner(pub(crate) u64);

/// Names a value that is attached to textures by their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rule(pub(crate) u64);

/// Names a list of textures that share one demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Animation(pub(crate) u64);
