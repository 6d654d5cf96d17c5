//! A fixed set of loops that share out channels and shut down together.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::builder::{Settings, require};
use super::lifecycle::{self, DEFAULT_QUIET_PERIOD, DEFAULT_TIMEOUT};
use super::{EventLoop, EventLoopGroupBuilder, LoopError, LoopState, LoopStats};
use crate::Result;
use crate::executor::sync::unpoisoned;
use crate::executor::{BlockingPool, Hold, MAX_DELAY, ShutdownPlan};
use crate::promise::{ChannelFuture, Promise};

/// A fixed set of [`EventLoop`]s. Clones are handles to the same set.
///
/// Once the last handle is dropped, each loop ends by itself as soon as it has no channels, tasks,
/// timers, futures or offloaded work left. An [`EventLoop`] handle alone does not keep it.
#[derive(Clone)]
pub struct EventLoopGroup(Arc<Group>);

struct Group {
    loops: Box<[EventLoop]>,
    chooser: Chooser,
    terminated: ChannelFuture,
    _holds: Box<[Hold]>,
}

impl EventLoopGroup {
    /// A group of `loops` loops with the default settings. 0 means two for each core.
    pub fn new(loops: usize) -> Result<Self> {
        Self::builder().loops(loops).build()
    }

    /// Starts on a group with other settings.
    pub fn builder() -> EventLoopGroupBuilder {
        EventLoopGroupBuilder::default()
    }

    /// The next loop, round-robin.
    pub fn next(&self) -> EventLoop {
        self.0.loops[self.0.chooser.next()].clone()
    }

    /// All the loops, in the order that [`next`](Self::next) gives them.
    pub fn loops(&self) -> &[EventLoop] {
        &self.0.loops
    }

    /// [`shutdown_gracefully_with`](Self::shutdown_gracefully_with) a quiet period of 2 s and a timeout of 15 s.
    pub fn shutdown_gracefully(&self) -> ChannelFuture {
        self.shutdown_gracefully_with(DEFAULT_QUIET_PERIOD, DEFAULT_TIMEOUT)
    }

    /// Begins to shut all the loops down, and returns [`terminated`](Self::terminated) at once.
    ///
    /// Each loop closes its listeners, then tells its connections and lets them drain. When they are
    /// gone it cancels its timers and runs its shutdown hooks, and it ends once no task has run for
    /// `quiet_period`. At `timeout` it aborts what is left and ends regardless. Every task is either
    /// run or refused. Repeated calls change nothing.
    ///
    /// If `timeout` is shorter than `quiet_period`, the future fails and nothing is shut down.
    pub fn shutdown_gracefully_with(&self, quiet_period: Duration, timeout: Duration) -> ChannelFuture {
        if let Err(error) = require(timeout >= quiet_period, "timeout", "at least the quiet period") {
            return ChannelFuture::done(Err(error.into()));
        }
        let deadline = Instant::now() + timeout.min(MAX_DELAY);
        let plan = ShutdownPlan { quiet_period: quiet_period.min(MAX_DELAY), deadline };
        self.loops().iter().for_each(|event_loop| event_loop.remote().shut_down(plan));
        self.terminated()
    }

    /// Succeeds when every loop has ended. Blocking on it from one of them is an error.
    pub fn terminated(&self) -> ChannelFuture {
        self.0.terminated.clone()
    }

    /// The state of the loop that is least far on.
    pub fn state(&self) -> LoopState {
        self.loops().iter().map(EventLoop::state).fold(LoopState::Terminated, Ord::min)
    }

    /// Whether every loop has begun to shut down.
    pub fn is_shutting_down(&self) -> bool {
        self.state() >= LoopState::ShuttingDown
    }

    /// Whether every loop refuses tasks.
    pub fn is_shut_down(&self) -> bool {
        self.state() >= LoopState::ShutDown
    }

    /// Whether every loop has ended.
    pub fn is_terminated(&self) -> bool {
        self.state() == LoopState::Terminated
    }

    /// A snapshot of each loop's counters, in the order of [`loops`](Self::loops).
    pub fn stats(&self) -> ChannelFuture<Vec<LoopStats>> {
        gather(self.loops().iter().map(EventLoop::stats), Promise::new(), |all| all)
    }

    pub(super) fn open(settings: Settings) -> Result<Self, LoopError> {
        static GROUPS: AtomicU32 = AtomicU32::new(1);
        let number = GROUPS.fetch_add(1, Relaxed);
        let blocking = BlockingPool::new(format!("{}-{number}-blocking", settings.name), settings.blocking);
        let settings = Arc::new(settings);
        // Should one fail, the earlier ones have no thread yet, and dropping them closes their selectors.
        let loops = (1..=settings.loops).map(|index| lifecycle::open(number, index, &settings, &blocking));
        let loops = loops.collect::<Result<Box<[_]>, _>>()?;

        let promise = Promise::awaiting(number.into(), lifecycle::runs_in_group);
        promise.set_uncancellable();
        let terminated = gather(loops.iter().map(EventLoop::terminated), promise, drop);
        Ok(Self::of(loops, terminated))
    }

    fn of(loops: Box<[EventLoop]>, terminated: ChannelFuture) -> Self {
        let _holds = loops.iter().map(|event_loop| event_loop.remote().clone().hold()).collect();
        Self(Arc::new(Group { chooser: Chooser::new(loops.len()), loops, terminated, _holds }))
    }
}

/// A group of that one loop, so that a client can connect on its caller's loop.
impl From<EventLoop> for EventLoopGroup {
    fn from(event_loop: EventLoop) -> Self {
        let terminated = event_loop.terminated();
        Self::of(Box::new([event_loop]), terminated)
    }
}

impl fmt::Debug for EventLoopGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EventLoopGroup").field(&self.loops()).finish()
    }
}

/// Completes `promise` from all the values, in order, or with the first failure.
fn gather<T: Clone + Send + 'static, U: Clone + Send + 'static>(
    parts: impl ExactSizeIterator<Item = ChannelFuture<T>>,
    promise: Promise<U>,
    finish: fn(Vec<T>) -> U,
) -> ChannelFuture<U> {
    let future = promise.future();
    let shared = Arc::new((promise, Mutex::new(vec![None; parts.len()])));
    for (index, part) in parts.enumerate() {
        let shared = shared.clone();
        part.add_listener(move |result| {
            let (promise, values) = &*shared;
            let all = result.clone().map(|value| {
                let mut values = unpoisoned(values.lock());
                values[index] = Some(value);
                values.iter().cloned().collect::<Option<Vec<T>>>().map(finish)
            });
            if let Some(result) = all.transpose() {
                promise.try_complete(result);
            }
        });
    }
    future
}

/// Round-robin on one counter, which is too wide to wrap and break the rotation.
struct Chooser {
    turns: AtomicU64,
    size: u64,
}

impl Chooser {
    fn new(size: usize) -> Self {
        Self { turns: AtomicU64::new(0), size: size as u64 }
    }

    fn next(&self) -> usize {
        let turn = self.turns.fetch_add(1, Relaxed);
        (if self.size.is_power_of_two() { turn & (self.size - 1) } else { turn % self.size }) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotation_survives_four_billion_choices() {
        let chooser = Chooser { turns: AtomicU64::new(u64::from(u32::MAX) - 1), size: 3 };
        assert_eq!([(); 6].map(|()| chooser.next()), [2, 0, 1, 2, 0, 1]);
    }
}
