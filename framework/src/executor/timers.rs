//! Tasks that wait for a time.

use std::rc::Rc;
use std::time::{Duration, Instant};

use smallbox::smallbox;

use super::deadlines::Deadlines;
use super::task::TimerTask;
use super::{Deadline, Executor, Key, LoopState, Slab, guard};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct TimerKey(pub(crate) Key);

#[derive(Default)]
pub(super) struct Timers {
    tasks: Slab<TimerTask>,
    pub(super) deadlines: Deadlines,
}

impl Timers {
    /// A timer can be cancelled until this takes it out to run.
    #[inline]
    pub(super) fn remove(&mut self, TimerKey(key): TimerKey) -> Option<TimerTask> {
        self.tasks.remove(key).inspect(|_| self.deadlines.remove(key))
    }
}

impl Executor {
    /// Runs `task` once `delay` has passed.
    #[inline]
    pub(crate) fn schedule(&self, delay: Duration, task: impl FnOnce(&Rc<Executor>) + 'static) -> TimerKey {
        self.schedule_at(self.deadline_at(self.now()).after(delay), |_| task)
    }

    /// Sets a timer whose task is made once its key is known. `make` must not touch the executor.
    #[inline(always)]
    pub(crate) fn schedule_at<F>(&self, deadline: Deadline, make: impl FnOnce(TimerKey) -> F) -> TimerKey
    where
        F: FnOnce(&Rc<Executor>) + 'static,
    {
        let mut timers = self.timers.borrow_mut();
        let key = TimerKey(timers.tasks.reserve());
        timers.tasks.fill(key.0, smallbox!(Some(make(key))));
        timers.deadlines.insert(key.0, deadline);
        drop(timers);
        if self.remote.state() == LoopState::Terminated {
            self.cancel(key);
        }
        key
    }

    #[inline]
    pub(crate) fn deadline_at(&self, time: Instant) -> Deadline {
        self.clock.deadline_at(time)
    }

    /// Frees a timer that has not started, and says whether there was one.
    #[inline]
    pub(crate) fn cancel(&self, timer: TimerKey) -> bool {
        let task = self.timers.borrow_mut().remove(timer);
        task.is_some()
    }

    /// Whether the timer has neither started nor been cancelled.
    #[inline]
    pub(crate) fn is_pending(&self, timer: TimerKey) -> bool {
        self.timers.borrow().tasks.get(timer.0).is_some()
    }

    #[inline]
    pub(crate) fn timer_count(&self) -> usize {
        self.timers.borrow().tasks.len()
    }

    /// How long it is from `now` until a timer may be due. `now` is asked only if there is one.
    #[inline]
    pub(crate) fn until_next_timer(&self, now: impl FnOnce() -> Instant) -> Option<Duration> {
        let deadline = self.timers.borrow().deadlines.earliest()?;
        Some(Duration::from_nanos(deadline.0.saturating_sub(self.deadline_at(now()).0)))
    }

    pub(crate) fn cancel_timers(&self) {
        let keys = self.timers.borrow().tasks.keys();
        for key in keys {
            guard("dropping a timer", || _ = self.cancel(TimerKey(key)));
        }
    }
}
