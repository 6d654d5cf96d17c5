//! Running listeners: in order, on the promise's loop, and never deep in the stack.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;

use super::shared::{Home, Shared};
use crate::executor::sync::unpoisoned;
use crate::executor::{Submit, guard};

/// Listeners that complete further promises nest this deep before they go through a queue.
const MAX_DEPTH: u32 = 8;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// Notifications that were too deep and have no loop to go to. The outermost one runs them.
    static TOO_DEEP: RefCell<VecDeque<Box<dyn FnOnce()>>> = const { RefCell::new(VecDeque::new()) };
}

impl<T: Clone + Send + 'static> Shared<T> {
    /// Has the listeners run. The caller is the one who set `notifying`.
    pub(super) fn notify(self: &Arc<Self>) {
        match &self.home {
            Home::Loop(remote) if !remote.in_loop() || DEPTH.get() >= MAX_DEPTH => {
                // A loop that has ended drops the task, and the listeners then run here.
                let notification = NotifyOnDrop(self.clone());
                drop(remote.submit(Submit::Essential, move |_| drop(notification)));
            }
            _ => self.notify_here(),
        }
    }

    pub(super) fn report_progress(&self, done: u64, total: u64) {
        let listeners = self.lock().hooks.as_ref().map(|hooks| hooks.progress.clone());
        let Some(listeners) = listeners.filter(|listeners| !listeners.is_empty()) else { return };
        let report = move || {
            for listener in listeners {
                guard("a progress listener", || unpoisoned(listener.lock())(done, total));
            }
        };
        match &self.home {
            Home::Loop(remote) if !remote.in_loop() => drop(remote.submit(Submit::Essential, |_| report())),
            _ => report(),
        }
    }

    fn notify_here(self: &Arc<Self>) {
        let depth = DEPTH.get();
        if depth >= MAX_DEPTH && self.postpone() {
            return;
        }
        DEPTH.set(depth + 1);
        self.run_listeners();
        if depth == 0 {
            while let Ok(Some(notification)) = TOO_DEEP.try_with(|queue| queue.borrow_mut().pop_front()) {
                notification();
            }
        }
        DEPTH.set(DEPTH.get() - 1);
    }

    /// Fails only while the thread is exiting.
    fn postpone(self: &Arc<Self>) -> bool {
        let shared = self.clone();
        TOO_DEEP
            .try_with(|queue| queue.borrow_mut().push_back(Box::new(move || shared.run_listeners())))
            .is_ok()
    }

    fn run_listeners(&self) {
        let mut state = self.lock();
        let Some(result) = state.result.clone() else { return };
        while let Some((_, listener)) = state.listeners.pop_front() {
            drop(state);
            guard("a listener", || listener(&result));
            state = self.lock();
        }
        state.notifying = false;
        drop(state);
    }
}

struct NotifyOnDrop<T: Clone + Send + 'static>(Arc<Shared<T>>);

impl<T: Clone + Send + 'static> Drop for NotifyOnDrop<T> {
    fn drop(&mut self) {
        self.0.notify_here();
    }
}
