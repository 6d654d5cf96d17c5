//! One-shot and periodic timers that any thread can set, cancel and wait for.

use std::fmt;
use std::time::{Duration, Instant};

use super::builder::require;
use super::ticket::{Claim, Share, Ticket};
use super::{EventLoop, LoopError, LoopState};
use crate::executor::{Deadline, Executor, Submit, catch};
use crate::promise::ChannelFuture;

impl EventLoop {
    /// Runs `task` once `delay` has passed, never sooner.
    ///
    /// Timers run in order of deadline, then of creation. A loop that shuts down cancels them.
    #[inline]
    pub fn schedule(
        &self,
        delay: Duration,
        task: impl FnOnce() + Send + 'static,
    ) -> Result<ScheduledTask, LoopError> {
        self.set_timer(
            delay,
            #[inline(always)]
            |executor, claim, deadline| {
                claim.arm(executor, deadline, |_, claim| claim.run_once(task));
            },
        )
    }

    /// Runs `task` after `delay`, and then once for every `period`. Runs that were missed are made up.
    ///
    /// It stops when it is cancelled or panics.
    pub fn schedule_at_fixed_rate(
        &self,
        delay: Duration,
        period: Duration,
        task: impl FnMut() + Send + 'static,
    ) -> Result<ScheduledTask, LoopError> {
        self.set_periodic(delay, period, |deadline, _| deadline, task)
    }

    /// Runs `task` after `delay`, and then again `period` after the end of each run.
    ///
    /// It stops when it is cancelled or panics.
    pub fn schedule_with_fixed_delay(
        &self,
        delay: Duration,
        period: Duration,
        task: impl FnMut() + Send + 'static,
    ) -> Result<ScheduledTask, LoopError> {
        self.set_periodic(delay, period, |_, executor| executor.deadline_at(executor.now()), task)
    }

    fn set_periodic(
        &self,
        delay: Duration,
        period: Duration,
        counts_from: fn(Deadline, &Executor) -> Deadline,
        task: impl FnMut() + Send + 'static,
    ) -> Result<ScheduledTask, LoopError> {
        require(!period.is_zero(), "period", "more than zero")?;
        self.set_timer(delay, move |executor, claim, deadline| {
            Box::new(Periodic { deadline, period, counts_from, task }).arm(executor, claim);
        })
    }

    /// Fixes the deadline now, and calls `arm` on the loop.
    #[inline]
    fn set_timer(
        &self,
        delay: Duration,
        arm: impl FnOnce(&Executor, Claim, Deadline) + Send + 'static,
    ) -> Result<ScheduledTask, LoopError> {
        let now = Instant::now();
        let local = self.remote.local().filter(|_| self.state() < LoopState::ShutDown);
        let (ticket, claim) = Ticket::issue(&self.remote, local.is_some());
        let deadline = move |executor: &Executor| executor.deadline_at(now).after(delay);
        match local {
            Some(executor) => arm(&executor, claim, deadline(&executor)),
            None => self
                .remote
                .submit(Submit::Normal, move |executor| arm(executor, claim, deadline(executor)))?,
        }
        Ok(ScheduledTask(ticket))
    }
}

/// A handle to a timer. Dropping it leaves the timer running.
#[derive(Clone)]
pub struct ScheduledTask(Share);

impl ScheduledTask {
    /// Cancels the timer and frees it. A one-shot timer can be cancelled until it starts, a periodic one
    /// at any time. Returns `false` if it is too late.
    #[inline]
    pub fn cancel(&self) -> bool {
        self.0.cancel()
    }

    /// Whether the timer was cancelled, by a caller or by the loop's shutdown.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Whether the timer is over: it has run, has panicked or was cancelled.
    pub fn is_done(&self) -> bool {
        self.0.is_done()
    }

    /// A future that succeeds once a one-shot timer has run, and fails if a timer panics or is cancelled.
    /// Cancelling the future cancels the timer.
    pub fn future(&self) -> ChannelFuture {
        self.0.future()
    }
}

impl fmt::Debug for ScheduledTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScheduledTask").field("done", &self.is_done()).finish_non_exhaustive()
    }
}

struct Periodic<F> {
    deadline: Deadline,
    period: Duration,
    /// Given the last deadline, the time from which the next period counts.
    counts_from: fn(Deadline, &Executor) -> Deadline,
    task: F,
}

impl<F: FnMut() + 'static> Periodic<F> {
    fn arm(self: Box<Self>, executor: &Executor, claim: Claim) {
        claim.arm(executor, self.deadline, |executor, claim| self.run(executor, claim));
    }

    fn run(mut self: Box<Self>, executor: &Executor, claim: Claim) {
        if claim.is_cancelled() {
            return;
        }
        if let Err(panic) = catch(&mut self.task) {
            return claim.fail(panic);
        }
        self.deadline = (self.counts_from)(self.deadline, executor).after(self.period);
        self.arm(executor, claim);
    }
}
