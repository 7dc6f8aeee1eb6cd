//! The library's error type. Its variants are released, so internal errors are converted to it.

use bytesize::ByteSize;
use mapsieve_core::ErrorKind;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed. The message names the cause and, where there is one, the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is wrong or missing.
    #[error("{0}")]
    Usage(String),
    /// Bytes could not be read, fetched or written.
    #[error("{0}")]
    Io(String),
    /// Bytes were read, but are not what their format prescribes.
    #[error("{0}")]
    Malformed(String),
    /// A source changed while it was open.
    #[error("{0}")]
    Changed(String),
    /// A file's coordinates are not degrees, and it names no usable CRS.
    #[error("{0}")]
    NeedsCrs(String),
    /// It is not known which of a table's columns hold its coordinates.
    #[error("{message}")]
    #[non_exhaustive]
    NeedsColumns {
        /// What was looked for.
        message: String,
        /// The columns that hold numbers.
        numeric: Vec<String>,
    },
    /// A filter is wrong.
    #[error("{message}")]
    #[non_exhaustive]
    Filter {
        /// What is wrong.
        message: String,
        /// The part of the filter round the mistake.
        excerpt: String,
        /// The character of the excerpt at which it starts.
        at: usize,
    },
    /// The user stopped the work.
    #[error("cancelled")]
    Cancelled,
    /// There is no adapter, or the device failed.
    #[error("{0}")]
    Gpu(String),
    /// A request does not fit the device or the byte budget.
    #[error(
        "{what} needs {} of GPU memory, but {limit} allows {}",
        ByteSize(*needed).display().si(),
        ByteSize(*available).display().si()
    )]
    #[non_exhaustive]
    TooLarge {
        /// What was to be allocated.
        what: String,
        /// The bytes that it takes.
        needed: u64,
        /// The bytes that it may take.
        available: u64,
        /// The limit that it met.
        limit: &'static str,
    },
    /// The GPU's output broke an invariant or differs from the CPU's.
    #[error("verification failed: {0}")]
    Verification(String),
    /// A bug in mapsieve, such as a worker that panicked.
    #[error("{0}")]
    Internal(String),
}

impl Error {
    /// Not a `From`, which would make the internal type public.
    #[expect(clippy::needless_pass_by_value, reason = "it is passed to `map_err`")]
    pub(super) fn from_inner(error: mapsieve_core::Error) -> Self {
        let message = error.to_string();
        match error.kind().clone() {
            ErrorKind::Usage => Self::Usage(message),
            ErrorKind::Io => Self::Io(message),
            ErrorKind::Malformed => Self::Malformed(message),
            ErrorKind::Changed => Self::Changed(message),
            ErrorKind::NeedsCrs => Self::NeedsCrs(message),
            ErrorKind::NeedsColumns { numeric } => Self::NeedsColumns { message, numeric },
            ErrorKind::Filter { excerpt, at } => Self::Filter { message, excerpt, at },
            ErrorKind::Cancelled => Self::Cancelled,
            ErrorKind::Gpu => Self::Gpu(message),
            ErrorKind::TooLarge { what, needed, available, limit } => {
                Self::TooLarge { what, needed, available, limit }
            }
            ErrorKind::Verification { what } => Self::Verification(what),
            ErrorKind::Internal => Self::Internal(message),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Io(cause.to_string())
    }
}
