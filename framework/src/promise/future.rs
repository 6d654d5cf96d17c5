//! The side of an operation that waits for its result.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::PromiseError;
use super::shared::{Home, Shared};
use crate::Result;
use crate::executor::Key;
use crate::executor::sync::unpoisoned;

/// The result of an operation, now or later.
///
/// The operation runs whether or not anyone looks, and dropping the future does not cancel it.
/// Clones share one result, and any number of threads or async tasks may wait for it.
pub struct ChannelFuture<T = ()> {
    shared: Arc<Shared<T>>,
    /// This clone's place among the wakers, once it has been polled.
    waker: Option<Key>,
}

/// Names a listener, for [`ChannelFuture::remove_listener`].
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct ListenerId {
    promise: usize,
    number: u64,
}

impl<T> ChannelFuture<T> {
    pub(super) fn of(shared: Arc<Shared<T>>) -> Self {
        Self { shared, waker: None }
    }

    /// Whether the operation has succeeded, failed or been cancelled.
    pub fn is_done(&self) -> bool {
        self.shared.lock().result.is_some()
    }

    /// Whether the operation has succeeded.
    pub fn is_success(&self) -> bool {
        matches!(self.shared.lock().result, Some(Ok(_)))
    }

    /// Whether the operation was cancelled. Its result is then [`PromiseError::Cancelled`].
    pub fn is_cancelled(&self) -> bool {
        self.shared.lock().cancelled
    }
}

impl<T: Clone + Send + 'static> ChannelFuture<T> {
    /// A future that has its result already.
    pub(crate) fn done(result: Result<T>) -> Self {
        Self::of(Shared::new(Home::Anywhere, Some(result)))
    }

    /// The result, if there is one yet.
    pub fn result(&self) -> Option<Result<T>> {
        self.shared.lock().result.clone()
    }

    /// Blocks until the operation is done, and returns its result.
    ///
    /// On the loop that has to finish the operation, this fails at once with [`PromiseError::Deadlock`].
    pub fn wait(&self) -> Result<T> {
        self.wait_until(None)
    }

    /// Like [`wait`](Self::wait), but gives up with [`PromiseError::TimedOut`]. The operation goes on.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<T> {
        self.wait_until(Instant::now().checked_add(timeout))
    }

    /// Cancels the operation, or returns `false` if it is done or past the point of no return.
    pub fn cancel(&self) -> bool {
        self.shared.cancel()
    }

    /// Calls `listener` with the result, even if there is one already.
    ///
    /// Listeners run once, in the order added, on the operation's loop. If it has none, or the loop
    /// has ended, they run on the thread that completes it or adds them. A panic in one is logged.
    pub fn add_listener(&self, listener: impl FnOnce(&Result<T>) + Send + 'static) -> ListenerId {
        let listener = Box::new(listener);
        let mut state = self.shared.lock();
        state.listeners_added += 1;
        let number = state.listeners_added;
        state.listeners.push_back((number, listener));
        if state.result.is_some() && !state.notifying {
            state.notifying = true;
            drop(state);
            self.shared.notify();
        }
        ListenerId { promise: Arc::as_ptr(&self.shared).addr(), number }
    }

    /// Removes a listener that has not started, and says whether there was one.
    pub fn remove_listener(&self, id: ListenerId) -> bool {
        if id.promise != Arc::as_ptr(&self.shared).addr() {
            return false;
        }
        let mut state = self.shared.lock();
        let position = state.listeners.binary_search_by_key(&id.number, |(number, _)| *number);
        let listener = position.ok().and_then(|position| state.listeners.remove(position));
        drop(state);
        listener.is_some()
    }

    /// Calls `listener` with the amount done and the total each time the operation reports them,
    /// as a file transfer does. It runs where other listeners do.
    pub fn on_progress(&self, listener: impl FnMut(u64, u64) + Send + 'static) {
        let mut state = self.shared.lock();
        if state.result.is_none() {
            state.hooks.get_or_insert_default().progress.push(Arc::new(Mutex::new(listener)));
        }
    }

    fn wait_until(&self, deadline: Option<Instant>) -> Result<T> {
        let mut state = self.shared.lock();
        loop {
            if let Some(result) = &state.result {
                return result.clone();
            }
            if self.shared.would_deadlock() {
                return Err(PromiseError::Deadlock.into());
            }
            state.has_blocked = true;
            state = match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
                None => unpoisoned(self.shared.finished.wait(state)),
                Some(Duration::ZERO) => return Err(PromiseError::TimedOut.into()),
                Some(left) => unpoisoned(self.shared.finished.wait_timeout(state, left)).0,
            };
        }
    }
}

impl<T: Clone> Future for ChannelFuture<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        let Self { shared, waker } = self.get_mut();
        let mut state = shared.lock();
        if let Some(result) = &state.result {
            *waker = None;
            return Poll::Ready(result.clone());
        }
        if !waker.and_then(|key| state.wakers.get(key)).is_some_and(|known| known.will_wake(cx.waker())) {
            let stale = waker.and_then(|key| state.wakers.remove(key));
            *waker = Some(state.wakers.insert(cx.waker().clone()));
            // Dropping a waker can drop its task, and with it another clone of this future.
            drop(state);
            drop(stale);
        }
        Poll::Pending
    }
}

impl<T> Clone for ChannelFuture<T> {
    fn clone(&self) -> Self {
        Self::of(self.shared.clone())
    }
}

impl<T> Drop for ChannelFuture<T> {
    fn drop(&mut self) {
        let waker = self.waker.and_then(|key| self.shared.lock().wakers.remove(key));
        drop(waker);
    }
}

impl<T> fmt::Debug for ChannelFuture<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = self.shared.lock().result.as_ref().map(|result| result.as_ref().err().cloned());
        match outcome {
            None => f.write_str("ChannelFuture(pending)"),
            Some(None) => f.write_str("ChannelFuture(succeeded)"),
            Some(Some(error)) => write!(f, "ChannelFuture(failed: {error})"),
        }
    }
}
