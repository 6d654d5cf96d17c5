//! Timers: a heap that knows where each entry is, so that cancelling needs no search.

use std::rc::Rc;
use std::time::{Duration, Instant};

use smallbox::smallbox;

use super::task::TimerTask;
use super::{Executor, Key, LoopState, Slab, guard};

/// Longer delays saturate at this century, which every platform's `Instant` can hold.
pub(crate) const MAX_DELAY: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// A wide heap is shallow, and most of its entries are leaves that come and go with little sifting.
const CHILDREN: usize = 4;
/// The position of a timer that has left the heap for the task queue.
const QUEUED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct TimerKey(pub(crate) Key);

impl Executor {
    /// Runs `task` once `delay` has passed.
    #[inline]
    pub(crate) fn schedule(&self, delay: Duration, task: impl FnOnce(&Rc<Executor>) + 'static) -> TimerKey {
        self.add_timer(self.clock.ticks_after(delay), |_| task)
    }

    /// Sets a timer whose task is made once its key is known. `make` must not touch the executor.
    #[inline]
    pub(crate) fn schedule_at<F>(&self, deadline: Instant, make: impl FnOnce(TimerKey) -> F) -> TimerKey
    where
        F: FnOnce(&Rc<Executor>) + 'static,
    {
        self.add_timer(self.clock.ticks(deadline), make)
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

    /// How long it is from `now` until the earliest timer. `now` is asked only if there is one.
    #[inline]
    pub(crate) fn until_next_timer(&self, now: impl FnOnce() -> Instant) -> Option<Duration> {
        let deadline = self.timers.borrow().earliest()?;
        Some(Duration::from_nanos(deadline.saturating_sub(self.clock.ticks(now()))))
    }

    pub(crate) fn cancel_timers(&self) {
        let keys = self.timers.borrow().tasks.keys();
        for key in keys {
            guard("dropping a timer", || _ = self.cancel(TimerKey(key)));
        }
    }

    #[inline]
    fn add_timer<F>(&self, deadline: u64, make: impl FnOnce(TimerKey) -> F) -> TimerKey
    where
        F: FnOnce(&Rc<Executor>) + 'static,
    {
        let mut timers = self.timers.borrow_mut();
        let key = TimerKey(timers.tasks.reserve());
        timers.tasks.fill(key.0, smallbox!(Some(make(key))));
        timers.link(key.0, deadline);
        drop(timers);
        if self.remote.state() == LoopState::Terminated {
            self.cancel(key);
        }
        key
    }
}

#[derive(Default)]
pub(super) struct Timers {
    tasks: Slab<TimerTask>,
    heap: Vec<Entry>,
    /// For each slot of `tasks`, where its entry is in `heap`.
    positions: Vec<u32>,
    created: u64,
}

#[derive(Clone, Copy)]
struct Entry {
    deadline: u64,
    sequence: u64,
    key: Key,
}

impl Entry {
    #[inline]
    fn rank(&self) -> u128 {
        u128::from(self.deadline) << 64 | u128::from(self.sequence)
    }
}

impl Timers {
    #[inline]
    pub(super) fn earliest(&self) -> Option<u64> {
        self.heap.first().map(|entry| entry.deadline)
    }

    pub(super) fn is_due(&self, now: u64) -> bool {
        self.earliest().is_some_and(|deadline| deadline <= now)
    }

    /// Takes the earliest timer off the heap. It can be cancelled until it is removed to run.
    pub(super) fn pop_earliest(&mut self) -> TimerKey {
        let key = self.heap[0].key;
        self.unlink(key);
        TimerKey(key)
    }

    #[inline]
    pub(super) fn remove(&mut self, TimerKey(key): TimerKey) -> Option<TimerTask> {
        self.tasks.get(key)?;
        self.unlink(key);
        self.tasks.remove(key)
    }

    #[inline]
    fn link(&mut self, key: Key, deadline: u64) {
        if key.index() == self.positions.len() {
            self.positions.push(QUEUED);
        }
        self.created += 1;
        let entry = Entry { deadline, sequence: self.created, key };
        self.heap.push(entry);
        self.sift_up(self.heap.len() - 1, entry);
    }

    #[inline]
    fn unlink(&mut self, key: Key) {
        let hole = std::mem::replace(&mut self.positions[key.index()], QUEUED);
        if hole != QUEUED
            && let Some(last) = self.heap.pop()
            && last.key != key
        {
            let hole = self.sink(hole as usize, last);
            self.sift_up(hole, last);
        }
    }

    /// Moves a hole down past the children that rank before `entry`.
    fn sink(&mut self, mut hole: usize, entry: Entry) -> usize {
        loop {
            let first = hole * CHILDREN + 1;
            let children = first..self.heap.len().min(first + CHILDREN);
            match children.min_by_key(|&child| self.heap[child].rank()) {
                Some(child) if self.heap[child].rank() < entry.rank() => {
                    self.place(hole, self.heap[child]);
                    hole = child;
                }
                _ => return hole,
            }
        }
    }

    #[inline]
    fn sift_up(&mut self, mut hole: usize, entry: Entry) {
        while hole > 0 {
            let parent = (hole - 1) / CHILDREN;
            if self.heap[parent].rank() < entry.rank() {
                break;
            }
            self.place(hole, self.heap[parent]);
            hole = parent;
        }
        self.place(hole, entry);
    }

    #[inline]
    fn place(&mut self, position: usize, entry: Entry) {
        self.heap[position] = entry;
        self.positions[entry.key.index()] = position as u32;
    }
}
