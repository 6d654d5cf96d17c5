//! The one error type that travels through pipelines and futures.

use std::error::Error as StdError;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

/// A result whose error defaults to [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error, with the name of the stage that raised it.
///
/// Every [`std::error::Error`] converts into it, so `?` works in a callback. The cause keeps its
/// type: match on it with [`downcast_ref`](Self::downcast_ref). Clones share the cause.
///
/// ```
/// let error = netwright::Error::from("x".parse::<u8>().unwrap_err());
/// assert!(error.is::<std::num::ParseIntError>());
/// ```
#[derive(Clone)]
pub struct Error(Arc<Repr>);

struct Repr {
    cause: Box<dyn StdError + Send + Sync>,
    stage: OnceLock<&'static str>,
    recoverable: AtomicBool,
}

impl Error {
    /// Wraps a boxed error, or makes one from a `&str` or `String`.
    #[cold]
    pub fn other(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        match cause.into().downcast::<StdAdapter>() {
            Ok(adapter) => adapter.0,
            Err(cause) => Self(Arc::new(Repr { cause, stage: OnceLock::new(), recoverable: false.into() })),
        }
    }

    /// The first error of type `E` in the chain of causes.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        let first: &(dyn StdError + 'static) = &*self.0.cause;
        std::iter::successors(Some(first), |&cause| cause.source()).find_map(|cause| cause.downcast_ref())
    }

    /// Whether the chain of causes holds an `E`.
    pub fn is<E: StdError + 'static>(&self) -> bool {
        self.downcast_ref::<E>().is_some()
    }

    /// The kind of the system error behind this one, if there is one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.downcast_ref::<io::Error>().map(io::Error::kind)
    }

    /// The name of the stage whose callback raised the error.
    pub fn stage(&self) -> Option<&'static str> {
        self.0.stage.get().copied()
    }

    /// Marks an error from `decode` as costing one frame only, so that decoding goes on after it.
    /// After any other error a decoder has lost its place, and is given no more input.
    #[must_use]
    pub fn recoverable(self) -> Self {
        self.0.recoverable.store(true, Relaxed);
        self
    }

    /// Whether the error was marked [`recoverable`](Self::recoverable).
    pub fn is_recoverable(&self) -> bool {
        self.0.recoverable.load(Relaxed)
    }

    /// This error as a [`std::error::Error`], for `anyhow` and its like.
    pub fn into_std(self) -> impl StdError + Send + Sync + 'static {
        StdAdapter(self)
    }

    /// Records the stage at fault. The first one named stays.
    pub(crate) fn raised_by(self, stage: &'static str) -> Self {
        self.0.stage.get_or_init(|| stage);
        self
    }
}

impl<E: StdError + Send + Sync + 'static> From<E> for Error {
    #[cold]
    fn from(cause: E) -> Self {
        Self::other(cause)
    }
}

impl From<Error> for Box<dyn StdError + Send + Sync> {
    fn from(error: Error) -> Self {
        Box::new(StdAdapter(error))
    }
}

impl From<Error> for Box<dyn StdError> {
    fn from(error: Error) -> Self {
        Box::new(StdAdapter(error))
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::new(error.io_kind().unwrap_or(io::ErrorKind::Other), error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.cause.fmt(f)
    }
}

// `main` prints a returned error with `Debug`, so this is the readable message too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)?;
        self.stage().map_or(Ok(()), |stage| write!(f, " (in stage {stage})"))
    }
}

/// `Error` cannot implement `std::error::Error` itself and also convert from every such error.
#[derive(thiserror::Error)]
#[error("{0}")]
struct StdAdapter(Error);

impl fmt::Debug for StdAdapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
