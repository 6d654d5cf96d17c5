//! Why a loop did not take, or did not finish, a piece of work.

use std::io;

/// An error from an event loop or its group.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoopError {
    /// The loop no longer takes work.
    #[error("the event loop has shut down")]
    ShutDown,
    /// The task queue, or the queue of tail tasks, is at its limit.
    #[error("the event loop's queue is full at {limit} tasks (the max_pending_tasks setting)")]
    QueueFull {
        /// The most tasks that may wait.
        limit: usize,
    },
    /// Every thread for blocking work is busy, and their queue is at its limit.
    #[error(
        "the blocking pool is full, with {threads} jobs running and {queued} waiting \
         (the blocking_threads and blocking_queue settings)"
    )]
    BlockingPoolFull {
        /// The most jobs that may run.
        threads: usize,
        /// The most jobs that may wait.
        queued: usize,
    },
    /// A task, timer or future panicked, with this message.
    #[error("panicked: {0}")]
    Panicked(String),
    /// A setting or an argument is out of range.
    #[error("{name} must be {expected}")]
    InvalidSetting {
        /// The setting or argument.
        name: &'static str,
        /// The values that it may have.
        expected: &'static str,
    },
    /// The system gave no selector, usually for lack of file descriptors.
    #[error("cannot open a selector: {0}")]
    Selector(#[source] io::Error),
    /// The system gave no thread.
    #[error("cannot start a thread: {0}")]
    Thread(#[source] io::Error),
}
