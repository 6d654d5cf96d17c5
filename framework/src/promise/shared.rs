//! The state that a promise and its futures share, and its one transition.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::Waker;

use super::PromiseError;
use crate::Result;
use crate::executor::sync::{Condvar, Mutex, MutexGuard, unpoisoned};
use crate::executor::{Remote, Slab, guard};

pub(super) type Listener<T> = Box<dyn FnOnce(&Result<T>) + Send>;
pub(super) type ProgressListener = Arc<std::sync::Mutex<dyn FnMut(u64, u64) + Send>>;

pub(super) struct Shared<T> {
    pub(super) home: Home,
    pub(super) finished: Condvar,
    state: Mutex<State<T>>,
}

/// Where listeners run, and who may not block.
pub(super) enum Home {
    Anywhere,
    Loop(Arc<Remote>),
    /// Listeners run anywhere, but a thread for which this is true would wait for itself.
    AnywhereBut(fn(u64) -> bool, u64),
}

pub(super) struct State<T> {
    pub(super) result: Option<Result<T>>,
    pub(super) cancelled: bool,
    pub(super) uncancellable: bool,
    /// Listeners are being run, or a task to run them is on its way.
    pub(super) notifying: bool,
    pub(super) has_blocked: bool,
    pub(super) listeners_added: u64,
    pub(super) listeners: VecDeque<(u64, Listener<T>)>,
    pub(super) wakers: Slab<Waker>,
    pub(super) hooks: Option<Box<Hooks>>,
}

/// What few promises have.
#[derive(Default)]
pub(super) struct Hooks {
    pub(super) cancel: Vec<Box<dyn FnOnce() + Send>>,
    pub(super) progress: Vec<ProgressListener>,
}

impl<T> Shared<T> {
    pub(super) fn new(home: Home, result: Option<Result<T>>) -> Arc<Self> {
        let state = State {
            result,
            cancelled: false,
            uncancellable: false,
            notifying: false,
            has_blocked: false,
            listeners_added: 0,
            listeners: VecDeque::new(),
            wakers: Slab::default(),
            hooks: None,
        };
        Arc::new(Self { home, finished: Condvar::new(), state: Mutex::new(state) })
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State<T>> {
        unpoisoned(self.state.lock())
    }

    pub(super) fn would_deadlock(&self) -> bool {
        match &self.home {
            Home::Anywhere => false,
            Home::Loop(remote) => remote.in_loop(),
            Home::AnywhereBut(is_involved, subject) => is_involved(*subject),
        }
    }
}

impl<T: Clone + Send + 'static> Shared<T> {
    pub(super) fn complete(self: &Arc<Self>, result: impl FnOnce() -> Result<T>) -> bool {
        let state = self.lock();
        let pending = state.result.is_none();
        if pending {
            self.settle(state, result());
        } else {
            // An unused result is dropped after this, and its drop may come back to the promise.
            drop(state);
        }
        pending
    }

    pub(super) fn cancel(self: &Arc<Self>) -> bool {
        let mut state = self.lock();
        let cancellable = state.result.is_none() && !state.uncancellable;
        if cancellable {
            state.cancelled = true;
            self.settle(state, Err(PromiseError::Cancelled.into()));
        }
        cancellable
    }

    /// Stores the result, then releases the waiters, and only then runs the listeners.
    fn settle(self: &Arc<Self>, mut state: MutexGuard<'_, State<T>>, result: Result<T>) {
        state.result = Some(result);
        state.notifying = !state.listeners.is_empty();
        let State { notifying, has_blocked, cancelled, .. } = *state;
        let (wakers, hooks) = (mem::take(&mut state.wakers), state.hooks.take());
        drop(state);

        if has_blocked {
            self.finished.notify_all();
        }
        wakers.into_values().for_each(Waker::wake);
        if let Some(hooks) = hooks.filter(|_| cancelled) {
            hooks.cancel.into_iter().for_each(|hook| guard("a cancellation", hook));
        }
        if notifying {
            self.notify();
        }
    }
}
