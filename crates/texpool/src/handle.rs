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

    /// It as a number, which is never 0, for other languages.
    #[inline]
    pub fn to_bits(self) -> u64 {
        u64::from(self.stamp.get()) << 32 | u64::from(self.index)
    }

    /// Undoes [`to_bits`](Self::to_bits). Any other number gives a stale handle.
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        // No slot has generation 0, and no kind the code 3.
        let stamp = NonZeroU32::new((bits >> 32) as u32).filter(|stamp| !stamp.get().is_multiple_of(4));
        Self { index: bits as u32, stamp: stamp.unwrap_or(NonZeroU32::MIN) }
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

macro_rules! serials {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u64);

        impl $name {
            /// It as a number, which is never 0, for other languages.
            pub fn to_bits(self) -> u64 {
                self.0
            }

            /// Undoes [`to_bits`](Self::to_bits). Any other number gives a stale one.
            pub fn from_bits(bits: u64) -> Self {
                Self(bits)
            }
        }
    )*};
}

serials! {
    /// Names an opened file and the textures in it. Once it is closed, it never names another.
    Dictionary,
    /// Names one replacement of textures by others.
    Layer,
    /// Names something that loads, layers and rules can belong to, such as a script or a level.
    Owner,
    /// Names a value that is attached to textures by their names.
    Rule,
    /// Names a list of textures that share one demand.
    Animation,
}
