//! The executor's part in shutting down: telling its residents, and the last drain.

use std::rc::Rc;

use super::{Executor, Key, LoopState, ShutdownPhase, guard};

/// The last tasks may queue follow-ups on their own thread, such as a channel's closing events.
/// Only this many generations run, so that one that requeues itself cannot hold the loop.
const LAST_GENERATIONS: usize = 16;

impl Executor {
    #[inline]
    pub(crate) fn is_shutting_down(&self) -> bool {
        self.remote.state() >= LoopState::ShuttingDown
    }

    /// Whether a shutdown has reached its hard timeout.
    #[inline]
    pub(crate) fn is_out_of_time(&self) -> bool {
        self.remote.shutdown_plan().is_some_and(|plan| self.now() >= plan.deadline)
    }

    /// Tells the residents that have not heard yet to stop accepting, and then to drain.
    pub(crate) fn drain_residents(&self) {
        let newcomers = self.residents.newcomers.replace(Some(Vec::new()));
        let keys = newcomers.unwrap_or_else(|| self.resident_keys());
        self.announce(&keys, ShutdownPhase::StopAccepting);
        self.announce(&keys, ShutdownPhase::Drain);
    }

    pub(crate) fn abort_residents(&self) {
        self.residents.newcomers.take();
        self.announce(&self.resident_keys(), ShutdownPhase::Abort);
    }

    /// Refuses tasks from now on, runs those that were accepted, and drops everything else.
    pub(crate) fn finish(self: &Rc<Self>) {
        self.remote.advance(LoopState::ShutDown);
        for _ in 0..LAST_GENERATIONS {
            self.cancel_timers();
            self.run_waiting_tasks();
            self.run_tail_tasks();
            self.run_ready(std::iter::empty());
            self.abort_residents();
            self.drop_futures();
            if self.is_vacant() {
                return;
            }
        }
        for key in self.resident_keys() {
            guard("dropping a channel", || self.remove(key));
        }
        self.cancel_timers();
        self.drop_tasks();
    }

    fn announce(&self, keys: &[Key], phase: ShutdownPhase) {
        for &key in keys {
            self.visit(key, |resident| resident.shut_down(phase));
        }
        self.run_deferred();
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        self.remote.close();
    }
}
