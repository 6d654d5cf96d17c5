//! One-shot and periodic timers that any thread can set, cancel and wait for.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU8, AtomicU64, fence};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::builder::require;
use super::handle::reported;
use super::{EventLoop, LoopError, LoopState};
use crate::executor::{Executor, Key, MAX_DELAY, Remote, Submit, TimerKey, catch};
use crate::promise::{ChannelFuture, Promise};

/// A one-shot timer has started, and can no longer be cancelled.
const STARTED: u8 = 1;
const FINISHED: u8 = 2;
const CANCELLED: u8 = 4;
/// Somebody has asked for the future, so there is a promise to keep up to date.
const WATCHED: u8 = 8;

const MAX_SPARE_TICKETS: usize = 64;

thread_local! {
    /// Tickets of this thread's loop whose timers are over. Each is used again once its handles are gone.
    static SPARE_TICKETS: RefCell<VecDeque<Arc<Ticket>>> = const { RefCell::new(VecDeque::new()) };
}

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
        self.set_timer(delay, |executor, claim, deadline| {
            claim.arm(executor, deadline, |_, claim| claim.ticket().run_once(task));
        })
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
        self.set_periodic(delay, period, |_, executor| executor.now(), task)
    }

    fn set_periodic(
        &self,
        delay: Duration,
        period: Duration,
        counts_from: fn(Instant, &Executor) -> Instant,
        task: impl FnMut() + Send + 'static,
    ) -> Result<ScheduledTask, LoopError> {
        require(!period.is_zero(), "period", "more than zero")?;
        self.set_timer(delay, move |executor, claim, deadline| {
            Box::new(Periodic { deadline, period: period.min(MAX_DELAY), counts_from, task })
                .arm(executor, claim);
        })
    }

    /// Fixes the deadline now, and calls `arm` on the loop.
    #[inline]
    fn set_timer(
        &self,
        delay: Duration,
        arm: impl FnOnce(&Executor, Claim, Instant) + Send + 'static,
    ) -> Result<ScheduledTask, LoopError> {
        let deadline = Instant::now() + delay.min(MAX_DELAY);
        let local = self.remote.local().filter(|_| self.state() < LoopState::ShutDown);
        let ticket =
            local.as_ref().and_then(|_| Ticket::reuse()).unwrap_or_else(|| Ticket::new(&self.remote));
        let claim = Claim(Some(ticket.clone()));
        match local {
            Some(executor) => arm(&executor, claim, deadline),
            None => self.remote.submit(Submit::Normal, move |executor| arm(executor, claim, deadline))?,
        }
        Ok(ScheduledTask(ticket))
    }
}

/// A handle to a timer. Dropping it leaves the timer running.
#[derive(Clone)]
pub struct ScheduledTask(Arc<Ticket>);

impl ScheduledTask {
    /// Cancels the timer and frees it. A one-shot timer can be cancelled until it starts, a periodic one
    /// at any time. Returns `false` if it is too late.
    #[inline]
    pub fn cancel(&self) -> bool {
        self.0.cancel()
    }

    /// Whether the timer was cancelled, by a caller or by the loop's shutdown.
    pub fn is_cancelled(&self) -> bool {
        self.0.state.load(Acquire) & CANCELLED != 0
    }

    /// Whether the timer is over: it has run, has panicked or was cancelled.
    pub fn is_done(&self) -> bool {
        self.0.state.load(Acquire) & (FINISHED | CANCELLED) != 0
    }

    /// A future that succeeds once a one-shot timer has run, and fails if a timer panics or is cancelled.
    /// Cancelling the future cancels the timer.
    pub fn future(&self) -> ChannelFuture {
        let promise = self.0.promise();
        let state = self.0.state.fetch_or(WATCHED, AcqRel);
        if state & STARTED != 0 {
            promise.set_uncancellable();
        }
        if state & WATCHED == 0 {
            let ticket = Arc::downgrade(&self.0);
            promise.on_cancel(move || _ = ticket.upgrade().map(|ticket| ticket.cancel()));
        }
        if state & CANCELLED != 0 {
            promise.future().cancel();
        } else if state & FINISHED != 0 {
            promise.try_success(());
        }
        promise.future()
    }
}

impl fmt::Debug for ScheduledTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScheduledTask").field("done", &self.is_done()).finish_non_exhaustive()
    }
}

/// What a timer shares with its handles.
struct Ticket {
    state: AtomicU8,
    /// The executor's key for the next run, or zero. Only the loop touches it.
    timer: AtomicU64,
    remote: Arc<Remote>,
    promise: OnceLock<Promise>,
}

impl Ticket {
    fn new(remote: &Arc<Remote>) -> Arc<Self> {
        Arc::new(Self { state: 0.into(), timer: 0.into(), remote: remote.clone(), promise: OnceLock::new() })
    }

    #[inline]
    fn reuse() -> Option<Arc<Self>> {
        let ticket = SPARE_TICKETS.with_borrow_mut(|spares| {
            let unshared = Arc::strong_count(spares.front()?) == 1;
            if unshared || spares.len() == MAX_SPARE_TICKETS {
                spares.pop_front().filter(|_| unshared)
            } else {
                None
            }
        })?;
        // Pairs with the release in the drop of the last handle.
        fence(Acquire);
        ticket.promise.get().is_none().then(|| {
            ticket.state.store(0, Relaxed);
            ticket
        })
    }

    fn promise(&self) -> &Promise {
        self.promise.get_or_init(|| Promise::on(&self.remote))
    }

    /// Adds `flag` to the state, unless the timer has started or is over. Returns the state before.
    #[inline]
    fn leave_pending(&self, flag: u8) -> Option<u8> {
        self.state.fetch_update(AcqRel, Acquire, |state| (state & !WATCHED == 0).then_some(state | flag)).ok()
    }

    #[inline]
    fn cancel(self: &Arc<Self>) -> bool {
        let Some(before) = self.leave_pending(CANCELLED) else { return false };
        if let Some(executor) = self.remote.local() {
            self.disarm(&executor);
        } else {
            // A loop that refuses this has dropped its timers, or is about to.
            let ticket = self.clone();
            drop(self.remote.submit(Submit::Essential, move |executor| ticket.disarm(executor)));
        }
        if before & WATCHED != 0 {
            self.promise().future().cancel();
        }
        true
    }

    #[inline]
    fn disarm(&self, executor: &Executor) {
        if let Some(key) = Key::from_bits(self.timer.load(Relaxed)) {
            executor.cancel(TimerKey(key));
        }
    }

    fn run_once(&self, task: impl FnOnce()) {
        let Some(before) = self.leave_pending(STARTED) else { return };
        if before & WATCHED != 0 && !self.promise().set_uncancellable() {
            self.state.fetch_or(CANCELLED, AcqRel);
        } else if let Err(panic) = catch(task) {
            self.fail(panic);
        } else if self.state.fetch_or(FINISHED, AcqRel) & WATCHED != 0 {
            self.promise().try_success(());
        }
    }

    /// The promise keeps the cause, for a future that is asked for later.
    #[cold]
    fn fail(&self, panic: LoopError) {
        let promise = self.promise();
        self.leave_pending(STARTED);
        promise.try_failure(reported(panic));
        self.state.fetch_or(FINISHED, AcqRel);
    }
}

/// The loop's share of a ticket. Dropped before the timer is over, it cancels it.
struct Claim(Option<Arc<Ticket>>);

impl Claim {
    #[inline]
    fn ticket(&self) -> &Ticket {
        self.0.as_ref().expect("a claim has its ticket until it is dropped")
    }

    #[inline]
    fn is_live(&self) -> bool {
        self.ticket().state.load(Acquire) & CANCELLED == 0
    }

    #[inline]
    fn arm(self, executor: &Executor, deadline: Instant, run: impl FnOnce(&Rc<Executor>, Self) + 'static) {
        if self.is_live() {
            executor.schedule_at(deadline, |TimerKey(key)| {
                self.ticket().timer.store(key.to_bits(), Relaxed);
                move |executor: &Rc<Executor>| run(executor, self)
            });
        }
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        let Some(ticket) = self.0.take() else { return };
        if ticket.leave_pending(CANCELLED).is_some_and(|before| before & WATCHED != 0) {
            ticket.promise().future().cancel();
        }
        if ticket.remote.in_loop() && ticket.promise.get().is_none() {
            _ = SPARE_TICKETS.try_with(|spares| {
                let mut spares = spares.borrow_mut();
                if spares.len() < MAX_SPARE_TICKETS {
                    spares.push_back(ticket);
                }
            });
        }
    }
}

struct Periodic<F> {
    deadline: Instant,
    period: Duration,
    /// Given the last deadline, the time from which the next period counts.
    counts_from: fn(Instant, &Executor) -> Instant,
    task: F,
}

impl<F: FnMut() + 'static> Periodic<F> {
    fn arm(self: Box<Self>, executor: &Executor, claim: Claim) {
        claim.arm(executor, self.deadline, |executor, claim| self.run(executor, claim));
    }

    fn run(mut self: Box<Self>, executor: &Executor, claim: Claim) {
        if !claim.is_live() {
            return;
        }
        if let Err(panic) = catch(&mut self.task) {
            return claim.ticket().fail(panic);
        }
        self.deadline = (self.counts_from)(self.deadline, executor) + self.period;
        self.arm(executor, claim);
    }
}
