//! What a loop does between two polls: tasks, timers, futures and the channels that live on it.
//!
//! Nothing here knows of a selector or of real time. An event loop drives an [`Executor`] with
//! both, and an embedded channel drives one by hand.

mod blocking;
mod brief_lock;
mod clock;
mod current;
mod deadlines;
mod error;
mod futures;
mod inbox;
#[cfg(all(test, netwright_loom))]
mod loom_tests;
mod manual;
mod remote;
mod residents;
mod run_queue;
mod shutdown;
mod slab;
pub(crate) mod stall;
pub(crate) mod sync;
mod task;
#[cfg(test)]
mod tests;
mod timers;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

pub(crate) use blocking::{BlockingLimits, BlockingPool};
pub(crate) use clock::{Clock, Deadline, MAX_DELAY};
pub use error::LoopError;
pub use inbox::LoopState;
pub use remote::RejectionPolicy;
pub(crate) use remote::{Driver, Hold, LockedQueue, QueueLimits, Remote, ShutdownPlan, Submit};
pub(crate) use residents::{Readiness, Resident, ShutdownPhase};
pub(crate) use slab::{Key, Slab};
pub(crate) use task::{Run, catch, guard};
pub(crate) use timers::TimerKey;

/// The state of one loop that only its own thread touches. No part is borrowed while user code runs.
pub(crate) struct Executor {
    remote: Arc<Remote>,
    clock: Clock,
    turn_time: Cell<Instant>,
    queue: run_queue::RunQueue,
    timers: RefCell<timers::Timers>,
    residents: residents::Residents,
    futures: RefCell<Slab<futures::LocalFuture>>,
    counters: Counters,
}

/// Totals that the loop's channels keep up to date.
#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) connections: Cell<u64>,
    pub(crate) connections_total: Cell<u64>,
    pub(crate) bytes_read: Cell<u64>,
    pub(crate) bytes_written: Cell<u64>,
    pub(crate) pending_write_bytes: Cell<u64>,
}

impl Executor {
    /// The executor behind `remote`, which from now on belongs to the calling thread.
    pub(crate) fn new(remote: Arc<Remote>, clock: Clock) -> Rc<Self> {
        remote.claim();
        Rc::new(Self {
            remote,
            turn_time: Cell::new(clock.now()),
            clock,
            queue: Default::default(),
            timers: Default::default(),
            residents: Default::default(),
            futures: Default::default(),
            counters: Counters::default(),
        })
    }

    #[inline]
    pub(crate) fn remote(&self) -> &Arc<Remote> {
        &self.remote
    }

    #[inline]
    pub(crate) fn counters(&self) -> &Counters {
        &self.counters
    }

    /// Reads the clock.
    #[inline]
    pub(crate) fn now(&self) -> Instant {
        self.clock.now()
    }

    /// When this turn's poll returned. Costs no clock read.
    #[inline]
    pub(crate) fn turn_time(&self) -> Instant {
        self.turn_time.get()
    }

    /// Reads the clock for the turn that begins.
    #[inline]
    pub(crate) fn begin_turn(&self) -> Instant {
        self.turn_time.set(self.now());
        self.turn_time()
    }

    /// Runs `work` on the blocking pool.
    pub(crate) fn offload(&self, work: impl FnOnce() + Send + 'static) -> Result<(), LoopError> {
        self.remote.offload(work)
    }

    /// Whether something could run at once, so that the next poll must not block.
    #[inline]
    pub(crate) fn has_work(&self) -> bool {
        self.has_tasks() || self.remote.inbox.has_tail() || self.residents.any_waiting()
    }

    /// Whether nothing lives here and nothing is left to run, now or later.
    pub(crate) fn is_vacant(&self) -> bool {
        !self.has_work() && self.resident_count() == 0 && self.timer_count() == 0 && self.future_count() == 0
    }
}
