//! The handle through which any thread gives a loop work.

use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use super::lifecycle::{self, Lifecycle};
use super::{HookId, LoopError, LoopState, LoopStats, reactor};
use crate::Result;
use crate::executor::{Executor, Remote, Submit, catch};
use crate::promise::{ChannelFuture, Promise};

/// A handle to one event loop. Clones are cheap, and compare equal.
///
/// Whatever runs on a loop holds up all its channels, so it must not block: see [`offload`](Self::offload).
#[derive(Clone)]
pub struct EventLoop {
    pub(super) remote: Arc<Remote>,
    pub(super) life: Arc<Lifecycle>,
}

impl EventLoop {
    /// The loop whose thread this is.
    pub fn current() -> Option<Self> {
        lifecycle::current()
    }

    /// Whether the current thread is this loop's.
    #[inline]
    pub fn in_event_loop(&self) -> bool {
        self.remote.in_loop()
    }

    /// The name of the loop's thread.
    pub fn name(&self) -> &str {
        &self.life.name
    }

    /// Queues a task, even when called on the loop itself. One submitter's tasks run in order.
    ///
    /// A task that captures up to five words is stored without an allocation. A panic in it is logged.
    #[inline]
    pub fn execute(&self, task: impl FnOnce() + Send + 'static) -> Result<(), LoopError> {
        self.remote.submit(Submit::Normal, |_| task())
    }

    /// Like [`execute`](Self::execute), but does not wake the loop: the task runs with the next
    /// turn, which is a second away at most.
    #[inline]
    pub fn execute_lazily(&self, task: impl FnOnce() + Send + 'static) -> Result<(), LoopError> {
        self.remote.submit(Submit::Lazy, |_| task())
    }

    /// Queues a tail task, which runs once, after the turn's other tasks.
    /// One that a tail task adds waits for the next turn.
    pub fn execute_after_turn(&self, task: impl FnOnce() + Send + 'static) -> Result<(), LoopError> {
        self.remote.submit_tail(|_| task())
    }

    /// Queues a task, and gives a future for its value. It can be cancelled until it starts.
    ///
    /// The future fails with a [`LoopError`] if the task is refused or panics.
    pub fn submit<T: Clone + Send + 'static>(
        &self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> ChannelFuture<T> {
        self.ask(Submit::Normal, |_| Ok(task()))
    }

    /// Runs blocking work on the group's bounded pool of threads. It can be cancelled until it starts.
    ///
    /// The future fails with a [`LoopError`] if the pool is full or the work panics.
    /// Its listeners run on this loop.
    pub fn offload<T: Clone + Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> ChannelFuture<T> {
        self.promised(|promise| self.remote.offload(move || fulfil(&promise, || Ok(work()))))
    }

    /// Runs a future on this loop. Cancelling the returned future drops it, and so does the loop's end.
    pub fn spawn<T: Clone + Send + 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> ChannelFuture<T> {
        self.spawn_with(|| future)
    }

    /// Like [`spawn`](Self::spawn) for a future that is not `Send`: `make` is called on the loop.
    pub fn spawn_with<T: Clone + Send + 'static, F: Future<Output = T> + 'static>(
        &self,
        make: impl FnOnce() -> F + Send + 'static,
    ) -> ChannelFuture<T> {
        self.promised(|promise| {
            let supervised = || supervise(async move { make().await }, promise);
            self.remote.submit(Submit::Normal, |executor| executor.spawn(supervised()).detach())
        })
    }

    /// Moves the loop's channels to a new selector, as it does by itself when one keeps waking for nothing.
    /// If no new selector can be opened, the future fails and the old one stays.
    pub fn rebuild_selector(&self) -> ChannelFuture {
        let life = self.life.clone();
        self.ask(Submit::Normal, move |executor| Ok(reactor::rebuild(executor, &life)?))
    }

    /// Runs `hook` on the loop when it shuts down, once its channels are gone. Hooks run in the order added.
    ///
    /// If the loop never started, and its group is simply dropped, they run on the thread that drops it.
    pub fn add_shutdown_hook(&self, hook: impl FnOnce() + Send + 'static) -> Result<HookId, LoopError> {
        self.life.add_hook(Box::new(hook))
    }

    /// Removes a hook that has not run, and says whether there was one.
    pub fn remove_shutdown_hook(&self, id: HookId) -> bool {
        self.life.remove_hook(id)
    }

    /// Where the loop is in its life.
    pub fn state(&self) -> LoopState {
        self.remote.state()
    }

    /// Succeeds when the loop has ended. Blocking on it from the loop itself is an error.
    pub fn terminated(&self) -> ChannelFuture {
        self.life.terminated.future()
    }

    /// A snapshot of the loop's counters. Asking does not start a loop, and works with a full queue.
    pub fn stats(&self) -> ChannelFuture<LoopStats> {
        if self.state() == LoopState::NotStarted {
            return ChannelFuture::done(Ok(LoopStats::of_unstarted(&self.life)));
        }
        // A task would see an empty queue: everything ahead of it has run by then.
        let (life, backlog) = (self.life.clone(), self.remote.backlog());
        self.ask(Submit::Essential, move |executor| Ok(LoopStats::take(executor, &life, backlog)))
    }

    #[inline]
    pub(crate) fn remote(&self) -> &Arc<Remote> {
        &self.remote
    }

    fn ask<T: Clone + Send + 'static>(
        &self,
        kind: Submit,
        task: impl FnOnce(&Rc<Executor>) -> Result<T> + Send + 'static,
    ) -> ChannelFuture<T> {
        self.promised(|promise| self.remote.submit(kind, move |executor| fulfil(&promise, || task(executor))))
    }

    /// The future of a promise that `start` hands on, or one that has failed with its refusal.
    fn promised<T: Clone + Send + 'static>(
        &self,
        start: impl FnOnce(Promise<T>) -> Result<(), LoopError>,
    ) -> ChannelFuture<T> {
        let promise = Promise::on(&self.remote);
        let future = promise.future();
        start(promise).map_or_else(|refusal| ChannelFuture::done(Err(refusal.into())), |()| future)
    }
}

impl PartialEq for EventLoop {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.remote, &other.remote)
    }
}

impl Eq for EventLoop {}

impl fmt::Debug for EventLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventLoop").field("name", &self.name()).field("state", &self.state()).finish()
    }
}

fn fulfil<T: Clone + Send + 'static>(promise: &Promise<T>, work: impl FnOnce() -> Result<T>) {
    if promise.set_uncancellable() {
        promise.try_complete(catch(work).unwrap_or_else(|panic| Err(reported(panic).into())));
    }
}

/// Polls `future` until it gives a value or panics, or until its promise is cancelled.
async fn supervise<T: Clone + Send + 'static>(future: impl Future<Output = T>, promise: Promise<T>) {
    let (mut future, mut cancellation) = (pin!(future), promise.future());
    let result = poll_fn(|cx| {
        if let Poll::Ready(cancelled) = Pin::new(&mut cancellation).poll(cx) {
            return Poll::Ready(cancelled);
        }
        match catch(|| future.as_mut().poll(cx)) {
            Ok(poll) => poll.map(Ok),
            Err(panic) => Poll::Ready(Err(reported(panic).into())),
        }
    });
    let result = result.await;
    drop(cancellation);
    promise.try_complete(result);
}

/// Logs a panic on its way to a future, which nobody may be looking at.
#[cold]
pub(super) fn reported(panic: LoopError) -> LoopError {
    tracing::error!(error = ?panic.to_string(), "a task panicked");
    panic
}

impl crate::channel::AnyChannel {
    /// The loop that the channel lives on. An embedded channel has none.
    pub fn event_loop(&self) -> Option<EventLoop> {
        Some(EventLoop { life: self.remote().driver()?, remote: self.remote().clone() })
    }
}
