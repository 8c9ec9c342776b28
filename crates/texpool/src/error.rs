use std::fmt::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Kind;

/// What went wrong. Messages show names from files with control characters escaped.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, or one texture in it, cannot be shown. The others are not affected.
    #[error("{}: {}{}", Printable(&path.to_string_lossy()), Label(texture), Printable(&cause.to_string()))]
    File {
        /// The file.
        path: PathBuf,
        /// The texture's name in a dictionary, or empty.
        texture: String,
        /// Why.
        cause: Arc<texpool_formats::Error>,
    },
    /// [`load`](crate::Catalog::load) was given a dictionary of several textures, or of none.
    #[error("{}: holds {count} textures, so it needs `open` rather than `load`", Printable(&path.to_string_lossy()))]
    NotOneTexture {
        /// The file.
        path: PathBuf,
        /// How many textures it holds.
        count: usize,
    },
    /// A pin or a wait asks for more than the budget can hold.
    #[error("this needs {needed} bytes, and the budget has room for {available}")]
    NoRoom {
        /// The bytes of all that is pinned or waited for.
        needed: u64,
        /// The budget, less the part that is kept free for swaps.
        available: u64,
    },
    /// A layer would put one kind of texture over another, which the other's shader could not bind.
    #[error("{}: {}it is {}, and cannot replace {}", Printable(&path.to_string_lossy()), Label(texture), kind(found), kind(replaced))]
    OtherKind {
        /// The replacement's file.
        path: PathBuf,
        /// Its name.
        texture: String,
        /// Its kind.
        found: Kind,
        /// The kind of what it would replace.
        replaced: Kind,
    },
    /// [`set_parent`](crate::Catalog::set_parent) would close a loop.
    #[error("a dictionary cannot be its own ancestor")]
    OwnAncestor,
    /// The texture, dictionary, owner or rule was released, or its pool was dropped.
    #[error("this pool has no such handle: it was released, or never given out")]
    Stale,
    /// The device has no memory for an allocation. A back end returns it, and the pool then makes do with less.
    #[error("the device is out of memory")]
    OutOfMemory,
    /// The device is lost, and nothing can be waited for until there is one again.
    #[error("the device is lost")]
    DeviceLost,
    /// The pool holds [`MAX_TEXTURES`](crate::MAX_TEXTURES) already.
    #[error("a pool holds at most {} textures", crate::MAX_TEXTURES)]
    TooManyTextures,
    /// The device or the operating system refused a call.
    #[error("{0}")]
    System(String),
}

impl Error {
    /// An error about a file, or about the named texture in it.
    pub fn file(path: &Path, texture: &str, cause: impl Into<texpool_formats::Error>) -> Self {
        Self::File { path: path.into(), texture: texture.into(), cause: Arc::new(cause.into()) }
    }
}

fn kind(kind: &Kind) -> &'static str {
    match kind {
        Kind::Cube => "a cube",
        Kind::Array => "an array",
        _ => "a flat texture",
    }
}

/// Shows text from a file, such as a name, so that it cannot steer a terminal.
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '\\' | '\'' | '"' => out.write_char(letter),
            _ => write!(out, "{}", letter.escape_debug()),
        })
    }
}

struct Label<'a>(&'a str);

impl fmt::Display for Label<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(out, "texture \"{}\": ", Printable(self.0)) }
    }
}
