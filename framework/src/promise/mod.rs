//! The result of an operation that has not finished yet.
//!
//! A [`Promise`] is the side that completes, exactly once. Its [`ChannelFuture`] is the side that
//! finds out: by `.await` on any executor, by blocking in [`wait`](ChannelFuture::wait), or in a listener.
//!
//! ```
//! use netwright::promise::Promise;
//!
//! let promise = Promise::new();
//! let future = promise.future();
//! std::thread::spawn(move || promise.try_success(42));
//! assert_eq!(future.wait()?, 42);
//! # Ok::<(), netwright::Error>(())
//! ```

mod completer;
mod future;
#[cfg(all(test, netwright_loom))]
mod loom_tests;
mod notify;
mod shared;

pub use completer::Promise;
pub use future::{ChannelFuture, ListenerId};

/// Why a promise has no value, or could not be given one.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PromiseError {
    /// The operation was cancelled.
    #[error("the operation was cancelled")]
    Cancelled,
    /// The promise was dropped unfinished, as happens when its loop shuts down.
    #[error("the operation was dropped before it finished")]
    Abandoned,
    /// A loop's thread tried to block on something that only that loop can finish.
    #[error(
        "waiting here would block the event loop that has to finish the operation; use a listener or .await"
    )]
    Deadlock,
    /// The wait ran out. The operation goes on.
    #[error("timed out waiting for the operation")]
    TimedOut,
    /// The promise had been completed or cancelled before.
    #[error("the promise is already complete")]
    AlreadyDone,
}
