//! Futures that run on a loop.
//!
//! A future stays in the executor, and what async-task schedules is a `Send` stand-in for it. So a
//! waker can be used or dropped anywhere, at any time, and the future still ends on its own thread.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};

use async_task::{Runnable, Task};

use super::{Executor, Key, LoopState, Remote, Submit, guard};

pub(super) type LocalFuture = Rc<RefCell<Pin<Box<dyn Future<Output = ()>>>>>;

impl Executor {
    /// Runs a future on this loop. Dropping the task cancels it.
    pub(crate) fn spawn(&self, future: impl Future<Output = ()> + 'static) -> Task<()> {
        self.spawn_boxed(Box::pin(future))
    }

    pub(crate) fn future_count(&self) -> usize {
        self.futures.borrow().len()
    }

    pub(super) fn drop_futures(&self) {
        let keys = self.futures.borrow().keys();
        keys.into_iter().for_each(|key| self.drop_future(key));
    }

    fn spawn_boxed(&self, future: Pin<Box<dyn Future<Output = ()>>>) -> Task<()> {
        let key = self.futures.borrow_mut().insert(Rc::new(RefCell::new(future)));
        if self.remote.state() == LoopState::Terminated {
            self.drop_future(key);
        }
        let remote = self.remote.clone();
        // A loop that refuses the task has dropped its futures, or is about to.
        let schedule = move |runnable: Runnable| _ = remote.submit(Submit::Essential, |_| _ = runnable.run());
        let (runnable, task) = async_task::spawn(StandIn { remote: self.remote.clone(), key }, schedule);
        runnable.schedule();
        task
    }

    fn drop_future(&self, key: Key) {
        let future = self.futures.borrow_mut().remove(key);
        guard("dropping a future", || drop(future));
    }
}

struct StandIn {
    remote: Arc<Remote>,
    key: Key,
}

impl Future for StandIn {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut poll = Poll::Ready(());
        let future =
            self.remote.local().and_then(|executor| executor.futures.borrow().get(self.key).cloned());
        if let Some(future) = future {
            guard("a future", || poll = future.borrow_mut().as_mut().poll(cx));
        }
        poll
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // Anywhere but on its loop, a stand-in is only dropped because the loop refused it.
        if let Some(executor) = self.remote.local() {
            executor.drop_future(self.key);
        }
    }
}
