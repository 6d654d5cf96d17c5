//! Wakes a stage from any thread.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Wake, Waker};

/// A waker that remembers being woken, so that a future can be polled inside a callback and get a
/// task to wait on only if it is not ready.
#[derive(Default)]
pub struct Signal(Mutex<State>);

#[derive(Default)]
struct State {
    raised: bool,
    waiter: Option<Waker>,
}

impl Signal {
    pub async fn raised(self: Arc<Self>) {
        std::future::poll_fn(|cx| {
            let mut state = lock(&self.0);
            if std::mem::take(&mut state.raised) {
                return Poll::Ready(());
            }
            state.waiter = Some(cx.waker().clone());
            Poll::Pending
        })
        .await;
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        let waiter = {
            let mut state = lock(&self.0);
            state.raised = true;
            state.waiter.take()
        };
        waiter.into_iter().for_each(Waker::wake);
    }
}

/// No user code runs under these locks, so a panic cannot leave their contents half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
