//! The crate's one error type.

use std::fmt::Display;

use bytesize::ByteSize;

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
}

impl Error {
    pub(crate) fn io(cause: impl Display) -> Self {
        Self::Io(cause.to_string())
    }

    pub(crate) fn malformed(cause: impl Display) -> Self {
        Self::Malformed(cause.to_string())
    }

    /// For a wrong filter, a line of it and a line that points at the mistake.
    pub(crate) fn pointer(&self) -> Option<[String; 2]> {
        let Self::Filter { excerpt, at, .. } = self else { return None };
        Some([excerpt.clone(), format!("{}^", " ".repeat(*at))])
    }

    /// Puts the file, tile or URL that the error concerns in front of its message.
    pub(crate) fn about(mut self, subject: impl Display) -> Self {
        let (Self::Usage(text)
        | Self::Io(text)
        | Self::Malformed(text)
        | Self::Changed(text)
        | Self::NeedsCrs(text)
        | Self::NeedsColumns { message: text, .. }
        | Self::Filter { message: text, .. }
        | Self::Gpu(text)
        | Self::Verification(text)
        | Self::TooLarge { what: text, .. }) = &mut self
        else {
            return self;
        };
        *text = format!("{subject}: {text}");
        self
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::io(cause)
    }
}
