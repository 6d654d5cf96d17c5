//! An executor that its owner drives by hand, on a clock that moves only when told.

use std::any::Any;
use std::io;
use std::rc::Rc;
use std::sync::{Arc, Condvar, LazyLock, Mutex};
use std::time::Duration;

use super::sync::unpoisoned;
use super::{BlockingLimits, BlockingPool, Clock, Driver, Executor, LoopState, QueueLimits, Remote};

static SHARED_POOL: LazyLock<Arc<BlockingPool>> =
    LazyLock::new(|| BlockingPool::new("netwright-blocking".into(), BlockingLimits::default()));

impl Executor {
    pub(crate) fn manual() -> Rc<Self> {
        let driver = Arc::new(Doorbell::default());
        let remote = Remote::new(LoopState::Started, driver, QueueLimits::default(), SHARED_POOL.clone());
        Self::new(remote, Clock::manual())
    }

    /// Moves the clock from deadline to deadline, running what is due at each.
    pub(crate) fn advance(self: &Rc<Self>, by: Duration) {
        let end = self.deadline_at(self.now()).after(by);
        loop {
            self.run_pending();
            let next = self.timers.borrow().deadlines.earliest().filter(|&deadline| deadline <= end);
            self.clock.set(next.unwrap_or(end));
            if next.is_none() {
                self.begin_turn();
                return;
            }
        }
    }

    /// Takes turns until nothing more can run without time passing.
    pub(crate) fn run_pending(self: &Rc<Self>) {
        let _current = self.enter();
        loop {
            self.queue_due_timers(self.begin_turn());
            if !self.has_work() {
                return;
            }
            self.run_ready(std::iter::empty());
            self.run_tasks(Some(self.turn_time()));
            self.run_deferred();
            self.run_tail_tasks();
            self.run_deferred();
        }
    }

    /// Blocks until another thread submits a task, and says whether one waits.
    pub(crate) fn wait_for_task(&self, timeout: Duration) -> bool {
        let driver: &dyn Any = &*self.remote.driver;
        if let Some(doorbell) = driver.downcast_ref::<Doorbell>() {
            let lock = unpoisoned(doorbell.lock.lock());
            drop(doorbell.rung.wait_timeout_while(lock, timeout, |()| {
                // A refusal to sleep may be for news other than a task, and leaves the doorbell off.
                while !self.has_tasks() && !self.remote.inbox.has_tail() {
                    if self.remote.try_sleep() {
                        return true;
                    }
                }
                false
            }));
            self.remote.awake();
        }
        self.has_tasks()
    }

    /// Aborts the residents, runs what was accepted, and refuses everything from then on.
    pub(crate) fn terminate(self: &Rc<Self>) {
        let _current = self.enter();
        self.remote.advance(LoopState::ShuttingDown);
        self.abort_residents();
        self.finish();
        self.remote.advance(LoopState::Terminated);
    }
}

#[derive(Default)]
struct Doorbell {
    lock: Mutex<()>,
    rung: Condvar,
}

impl Driver for Doorbell {
    fn start(self: Arc<Self>, _: Arc<Remote>) -> io::Result<()> {
        Ok(())
    }

    fn wake(&self) {
        drop(self.lock.lock());
        self.rung.notify_one();
    }

    fn retire(&self, _: &Remote) {}
}
