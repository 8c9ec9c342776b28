use std::io;

/// Why a file, or one texture in it, cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused a read or an allocation.
    #[error(transparent)]
    Io(io::Error),
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// The first bytes belong to no container that is known.
    #[error("not a texture file of a known kind (it may be encrypted or damaged)")]
    Unrecognised,
    /// The file ends before its headers or its largest level do.
    #[error("the file is cut short")]
    CutShort,
    /// A valid file, of a kind that is not read.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A file of a kind that this Cargo feature reads, which was off.
    #[error("reading it needs texpool's feature `{0}`, which this build leaves out")]
    LeftOut(&'static str),
    /// The file contradicts itself or its format.
    #[error("{0}")]
    Malformed(String),
    /// A size is past [`MAX_SIDE`](crate::MAX_SIDE), [`MAX_LAYERS`](crate::MAX_LAYERS) or
    /// [`MAX_BYTES`](crate::MAX_BYTES).
    #[error("{found} {unit} is past the limit of {limit}")]
    PastLimit {
        /// What the file claims.
        found: u64,
        /// The most that is allowed.
        limit: u64,
        /// What is counted.
        unit: &'static str,
    },
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::CutShort,
            _ => error.downcast().unwrap_or_else(Self::Io),
        }
    }
}

impl Error {
    pub(crate) fn header_changed() -> Self {
        Self::Malformed("its header has changed since it was opened".into())
    }

    pub(crate) fn bad(what: &str, cause: impl std::fmt::Display) -> Self {
        Self::Malformed(format!("bad {what}: {}", cause.to_string().trim()))
    }
}
