//! The one error type of the inner crates.

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytesize::ByteSize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Another library's error, or a message.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// What went wrong, for code that has to decide what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument is wrong or missing.
    Usage,
    /// Bytes could not be read, fetched or written.
    Io,
    /// Bytes were read, but are not what their format prescribes.
    Malformed,
    /// A source changed while it was open.
    Changed,
    /// A file's coordinates are not degrees, and it names no usable CRS.
    NeedsCrs,
    /// It is not known which of a table's `numeric` columns hold its coordinates.
    NeedsColumns { numeric: Vec<String> },
    /// A filter is wrong from character `at` of `excerpt` on.
    Filter { excerpt: String, at: usize },
    /// The user stopped the work, or its result is no longer needed.
    Cancelled,
    /// There is no adapter, or the device failed.
    Gpu,
    /// `what` takes `needed` bytes of GPU memory, and `limit` leaves it only `available`.
    TooLarge { what: String, needed: u64, available: u64, limit: &'static str },
    /// The GPU's output broke an invariant or differs from the CPU's.
    Verification { what: String },
    /// A bug: some code panicked.
    Internal,
}

/// A kind, and the parts of a message that reads `subject: subject: message (cause); advice`.
#[derive(Clone, Debug)]
pub struct Error(Arc<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    kind: ErrorKind,
    /// The files, layers or tiles that it concerns, innermost first.
    subjects: Vec<String>,
    message: Arc<Cause>,
    cause: Option<Arc<Cause>>,
    advice: Option<String>,
    is_permanent: bool,
    is_missing: bool,
}

impl Error {
    /// `message` is text, or another error that says enough by itself.
    pub fn new(kind: ErrorKind, message: impl Into<Cause>) -> Self {
        let message = Arc::new(message.into());
        Self(Arc::new(Parts {
            kind,
            subjects: Vec::new(),
            message,
            cause: None,
            advice: None,
            is_permanent: false,
            is_missing: false,
        }))
    }

    pub fn usage(message: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub fn io(message: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Io, message)
    }

    pub fn malformed(message: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Malformed, message)
    }

    pub fn gpu(message: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Gpu, message)
    }

    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "cancelled")
    }

    pub fn verification(what: impl Into<String>) -> Self {
        let what = what.into();
        let message = format!("verification failed: {what}");
        Self::new(ErrorKind::Verification { what }, message)
    }

    pub fn too_large(what: &str, needed: u64, available: u64, limit: &'static str) -> Self {
        let [needs, allows] = [needed, available].map(|bytes| ByteSize(bytes).display().si());
        let message = format!("{what} needs {needs} of GPU memory, but {limit} allows {allows}");
        Self::new(ErrorKind::TooLarge { what: what.into(), needed, available, limit }, message)
    }

    /// Keeps the error that led to this one.
    pub fn caused_by(mut self, cause: impl Into<Cause>) -> Self {
        Arc::make_mut(&mut self.0).cause = Some(Arc::new(cause.into()));
        self
    }

    /// Says what the user can do about it, in place of any earlier advice.
    pub fn with_advice(mut self, advice: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).advice = Some(advice.into());
        self
    }

    pub fn without_advice(mut self) -> Self {
        Arc::make_mut(&mut self.0).advice = None;
        self
    }

    /// Marks a failure that waiting will not mend, such as a wrong key.
    pub fn permanent(mut self) -> Self {
        Arc::make_mut(&mut self.0).is_permanent = true;
        self
    }

    /// Marks a server's answer that it has no such file.
    pub fn missing(mut self) -> Self {
        Arc::make_mut(&mut self.0).is_missing = true;
        self
    }

    pub fn is_missing(&self) -> bool {
        self.0.is_missing
    }

    /// Whether the same work may succeed later.
    pub fn is_transient(&self) -> bool {
        *self.kind() == ErrorKind::Io && !self.0.is_permanent
    }

    /// Names the file, tile or URL that the error concerns.
    pub fn about(mut self, subject: impl Display) -> Self {
        if *self.kind() != ErrorKind::Cancelled {
            Arc::make_mut(&mut self.0).subjects.push(subject.to_string());
        }
        self
    }

    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// Whether the fault lies in what the user asked for.
    pub fn is_usage(&self) -> bool {
        matches!(self.kind(), ErrorKind::Usage | ErrorKind::Filter { .. })
    }

    pub fn is_too_large(&self) -> bool {
        matches!(self.kind(), ErrorKind::TooLarge { .. })
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parts { subjects, message, cause, advice, .. } = &*self.0;
        subjects.iter().rev().try_for_each(|subject| write!(out, "{subject}: "))?;
        write!(out, "{message}")?;
        cause.iter().try_for_each(|cause| write!(out, " ({cause})"))?;
        advice.iter().try_for_each(|advice| write!(out, "; {advice}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&***self.0.cause.as_ref().unwrap_or(&self.0.message))
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::io(cause)
    }
}

/// Runs `work`, and turns a panic into an [`ErrorKind::Internal`] that keeps the panic's message.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Err(Error::new(ErrorKind::Internal, "internal error").caused_by(text.unwrap_or("a panic")))
    })
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn the_cause_outlives_every_added_part() {
        let cause = std::io::Error::new(std::io::ErrorKind::UnexpectedEof, "cut short");
        let error = Error::malformed("it is damaged").caused_by(cause).with_advice("fetch it again");
        let error = error.about("tile 1/0/0").about("a.pmtiles");
        assert_eq!(error.to_string(), "a.pmtiles: tile 1/0/0: it is damaged (cut short); fetch it again");
        let kept = error.source().unwrap().downcast_ref::<std::io::Error>().unwrap();
        assert_eq!(kept.kind(), std::io::ErrorKind::UnexpectedEof);
    }

    #[test]
    fn a_panic_is_a_bug_and_keeps_its_message() {
        let error = catch_panic::<()>(|| panic!("index {} is out of range", 7)).unwrap_err();
        assert_eq!(*error.kind(), ErrorKind::Internal);
        assert_eq!(error.to_string(), "internal error (index 7 is out of range)");
    }
}
