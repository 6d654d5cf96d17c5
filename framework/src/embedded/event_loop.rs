//! The loop and clock that embedded channels run on.

use super::EmbeddedChannel;
use super::wire::{Wire, WireEnd};
use crate::Result;
use crate::buffer::ByteBuf;
use crate::channel::{ChannelConfig, Core, Role, Setup};
use crate::executor::{Executor, ShutdownPhase};
use crate::pipeline::Stage;
use crate::pipeline::wiring::FitsSocket;
use crate::promise::ChannelFuture;
use std::cell::RefCell;
use std::fmt;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// How long, in real time, a test waits for another thread before it gives up.
const PATIENCE: Duration = Duration::from_secs(30);

/// Makes [`EmbeddedChannel`]s with settings of their own, or several that share one loop and clock.
///
/// ```
/// use netwright::{codec::LineCodec, embedded::EmbeddedLoop, prelude::*};
///
/// let on = EmbeddedLoop::new().config(|config| config.allow_half_closure = true);
/// let channel = on.channel(pipeline![LineCodec::new(80)]);
/// channel.end_input();
/// assert!(channel.is_active());
/// ```
#[derive(Clone)]
pub struct EmbeddedLoop {
    executor: Rc<Owned>,
    setup: Setup,
    peer: Option<SocketAddr>,
}

/// Aborts whatever is left when the last user goes.
struct Owned(Rc<Executor>);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.terminate();
    }
}

impl EmbeddedLoop {
    /// A new loop, whose channels have an accepted connection's settings.
    pub fn new() -> Self {
        Self { executor: Rc::new(Owned(Executor::manual())), setup: Setup::new(Role::Connection), peer: None }
    }

    /// Changes the settings of the channels made from now on.
    ///
    /// # Panics
    /// If they contradict each other.
    #[must_use]
    #[track_caller]
    pub fn config(mut self, change: impl FnOnce(&mut ChannelConfig)) -> Self {
        change(&mut self.setup.config);
        if let Err(error) = self.setup.config.validate() {
            panic!("{error}");
        }
        self
    }

    /// Gives those channels a peer address.
    #[must_use]
    pub fn peer_addr(mut self, peer: SocketAddr) -> Self {
        self.peer = Some(peer);
        self
    }

    /// Gives those channels an attribute.
    #[must_use]
    pub fn attr<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.setup.add_attribute(value);
        self
    }

    /// Makes them datagram channels, fed with [`write_datagram`](EmbeddedChannel::write_datagram).
    #[must_use]
    pub fn datagrams(mut self) -> Self {
        self.setup.role = Role::Datagram;
        self
    }

    /// An active channel that reads and writes bytes.
    pub fn channel<P>(&self, pipeline: P) -> EmbeddedChannel<<P::Stage as Stage>::Fires, P::Accepts>
    where
        P: FitsSocket<ByteBuf, ByteBuf>,
    {
        self.start(pipeline.fit())
    }

    /// An active channel whose first stage reads `R` and writes `W`.
    pub fn message_channel<R: 'static, W: 'static, P>(
        &self,
        pipeline: P,
    ) -> EmbeddedChannel<<P::Stage as Stage>::Fires, P::Accepts, R, W>
    where
        P: FitsSocket<R, W>,
    {
        self.start(pipeline.fit())
    }

    fn start<S: Stage>(&self, stage: S) -> EmbeddedChannel<S::Fires, S::Accepts, S::Reads, S::Writes> {
        let wire = Rc::new(RefCell::new(Wire::default()));
        let core = self.run(|| {
            let core = Core::new(&self.executor.0, Arc::new(self.setup.clone()));
            core.replace_peer(self.peer);
            core.capture();
            core.start(WireEnd(wire.clone()), true, |_| Ok(stage))
                .expect("a ready-made pipeline always starts");
            core
        });
        EmbeddedChannel::from_parts(self.clone(), core, wire)
    }

    /// Runs `code` as if on the loop, and then all that has become due.
    pub fn run<T>(&self, code: impl FnOnce() -> T) -> T {
        let entered = self.executor.0.enter();
        self.executor.0.run_pending();
        let result = code();
        drop(entered);
        self.executor.0.run_pending();
        result
    }

    /// Moves the clock forward, running each timer at its time.
    pub fn advance(&self, by: Duration) {
        self.executor.0.advance(by);
    }

    /// Runs the loop until `done` says so, waiting for other threads (offloads, wakers) but never moving the clock.
    ///
    /// # Panics
    /// If nothing happens for 30 s.
    #[track_caller]
    pub fn run_until(&self, mut done: impl FnMut() -> bool) {
        let executor = &self.executor.0;
        loop {
            executor.run_pending();
            let tasks_run = executor.tasks_run();
            if done() {
                return;
            }
            // Looking at a channel runs the loop too, perhaps the very task that is waited for.
            let happened = executor.tasks_run() != tasks_run || executor.wait_for_task(PATIENCE);
            assert!(happened, "nothing happened on the embedded loop for {PATIENCE:?}");
        }
    }

    /// [`run_until`](Self::run_until) a future is done. Its own `wait` would block the loop's only thread.
    #[track_caller]
    pub fn wait<T: Clone + Send + 'static>(&self, future: &ChannelFuture<T>) -> Result<T> {
        // Awaiting it here makes its completion wake this loop, on whichever thread that happens.
        let (watched, result) = (future.clone(), Rc::new(RefCell::new(None)));
        let slot = result.clone();
        let _task = self.executor.0.spawn(async move { drop(slot.replace(Some(watched.await))) });
        self.run_until(|| result.borrow().is_some());
        result.take().expect("the loop ran until there was a result")
    }

    /// Tells its channels that a graceful shutdown has begun.
    pub fn begin_shutdown(&self) {
        let executor = &self.executor.0;
        self.run(|| {
            executor
                .resident_keys()
                .into_iter()
                .for_each(|key| executor.visit(key, |channel| channel.shut_down(ShutdownPhase::Drain)))
        });
    }
}

impl Default for EmbeddedLoop {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for EmbeddedLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EmbeddedLoop").field("config", &self.setup.config).finish_non_exhaustive()
    }
}
