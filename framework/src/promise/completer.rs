//! The side of an operation that gives it its result.

use std::fmt;
use std::sync::Arc;

use super::shared::{Home, Shared};
use super::{ChannelFuture, PromiseError};
use crate::executor::{Executor, Remote};
use crate::{Error, Result};

/// The right to complete a [`ChannelFuture`].
///
/// It completes once. Dropped unfinished, it fails with [`PromiseError::Abandoned`], so nobody waits for ever.
pub struct Promise<T: Clone + Send + 'static = ()>(Arc<Shared<T>>);

impl<T: Clone + Send + 'static> Promise<T> {
    /// A pending promise. Made on an event loop, its listeners run on that loop;
    /// made anywhere else, they run on the thread that completes it.
    pub fn new() -> Self {
        let home =
            Executor::current().map_or(Home::Anywhere, |executor| Home::Loop(executor.remote().clone()));
        Self(Shared::new(home, None))
    }

    /// A promise whose listeners run on the given loop.
    pub(crate) fn on(remote: &Arc<Remote>) -> Self {
        Self(Shared::new(Home::Loop(remote.clone()), None))
    }

    /// A promise of no loop, which a thread may not block on if `is_involved(subject)` is true there.
    pub(crate) fn awaiting(subject: u64, is_involved: fn(u64) -> bool) -> Self {
        Self(Shared::new(Home::AnywhereBut(is_involved, subject), None))
    }

    /// A future for this promise's result.
    pub fn future(&self) -> ChannelFuture<T> {
        ChannelFuture::of(self.0.clone())
    }

    /// Completes the promise, or returns `false` if it is done already.
    pub fn try_complete(&self, result: Result<T>) -> bool {
        self.0.complete(|| result)
    }

    /// Makes the promise succeed, or returns `false` if it is done already.
    pub fn try_success(&self, value: T) -> bool {
        self.try_complete(Ok(value))
    }

    /// Makes the promise fail, or returns `false` if it is done already.
    pub fn try_failure(&self, error: impl Into<Error>) -> bool {
        self.try_complete(Err(error.into()))
    }

    /// Completes the promise. It is an error if it is done already.
    pub fn set_result(&self, result: Result<T>) -> Result<(), PromiseError> {
        if self.try_complete(result) { Ok(()) } else { Err(PromiseError::AlreadyDone) }
    }

    /// Makes the promise succeed. It is an error if it is done already.
    pub fn set_success(&self, value: T) -> Result<(), PromiseError> {
        self.set_result(Ok(value))
    }

    /// Makes the promise fail. It is an error if it is done already.
    pub fn set_failure(&self, error: impl Into<Error>) -> Result<(), PromiseError> {
        self.set_result(Err(error.into()))
    }

    /// Refuses cancellation from now on. Returns `false` if it came first: skip the operation then.
    pub fn set_uncancellable(&self) -> bool {
        let mut state = self.0.lock();
        state.uncancellable = true;
        !state.cancelled
    }

    /// Whether the promise was cancelled through one of its futures.
    pub fn is_cancelled(&self) -> bool {
        self.0.lock().cancelled
    }

    /// Whether the promise has succeeded, failed or been cancelled.
    pub fn is_done(&self) -> bool {
        self.0.lock().result.is_some()
    }

    /// Tells the [progress listeners](ChannelFuture::on_progress), unless the promise is done.
    pub fn report_progress(&self, done: u64, total: u64) {
        self.0.report_progress(done, total);
    }

    /// Runs `hook` on the thread that cancels, before the listeners; or now, if that has happened.
    pub(crate) fn on_cancel(&self, hook: impl FnOnce() + Send + 'static) {
        let mut state = self.0.lock();
        if state.result.is_none() {
            state.hooks.get_or_insert_default().cancel.push(Box::new(hook));
        } else if state.cancelled {
            drop(state);
            hook();
        }
    }
}

impl<T: Clone + Send + 'static> Default for Promise<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Clone + Send + 'static> Drop for Promise<T> {
    fn drop(&mut self) {
        self.0.complete(|| Err(PromiseError::Abandoned.into()));
    }
}

impl<T: Clone + Send + 'static> fmt::Debug for Promise<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Promise").field(&self.future()).finish()
    }
}
