//! Wildcards, with a quick way to tell most names that they cannot match.

use wildmatch::WildMatch;

/// A bit for each pair of neighbouring bytes in a name, ignoring case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Print(u64);

impl Print {
    pub fn of(text: &str) -> Self {
        let bit = |pair: &[u8; 2]| {
            1 << (u32::from(u16::from_le_bytes(*pair) | 0x2020).wrapping_mul(0x9E37_79B9) >> 26)
        };
        Self(text.as_bytes().array_windows().fold(0, |print, pair| print | bit(pair)))
    }
}

#[derive(PartialEq)]
pub struct Pattern {
    /// Of its literal parts.
    print: Print,
    wildcard: WildMatch,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let print = Print(text.split(['*', '?']).fold(0, |print, part| print | Print::of(part).0));
        Self { print, wildcard: WildMatch::new(&text.to_ascii_lowercase()) }
    }

    #[inline]
    pub fn may_match(&self, name: Print) -> bool {
        self.print.0 & !name.0 == 0
    }

    pub fn matches(&self, name: &str) -> bool {
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            self.wildcard.matches(&name.to_ascii_lowercase())
        } else {
            self.wildcard.matches(name)
        }
    }
}
