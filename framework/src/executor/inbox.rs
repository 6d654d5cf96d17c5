//! The queues that any thread may add to, with the loop's state and its wake-up flag.
//!
//! One lock orders all three. So a task is either refused or seen by the last drain, and a loop
//! either sees a task before it blocks or is woken by the submitter.

use std::mem::{self, MaybeUninit};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::brief_lock::{BriefGuard, BriefLock};
use super::sync::{AtomicBool, AtomicU8};

const CLAIMED_AHEAD: usize = 32;

/// Where an event loop is in its life. It only ever moves down this list.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum LoopState {
    /// It has been given no work yet, and has no thread.
    NotStarted = 1,
    /// Its thread is running.
    Started,
    /// It is draining its channels and waiting out the quiet period. Tasks are still accepted.
    ShuttingDown,
    /// It is running the last tasks that it accepted, and refuses new ones.
    ShutDown,
    /// It has ended, and its selector is closed.
    Terminated,
}

pub(super) struct Inbox<T> {
    queues: OwnLine<BriefLock<Queues<T>>>,
    hints: OwnLine<Hints>,
}

/// Keeps what submitters write for each task away from what the loop reads for each task.
#[repr(align(128))]
pub(super) struct OwnLine<T>(pub(super) T);

struct Queues<T> {
    tasks: Vec<T>,
    tail: Vec<T>,
    /// The loop has news other than a task, and must take a turn before it blocks.
    nudged: bool,
}

/// Set under the lock, and read without it.
struct Hints {
    state: AtomicU8,
    has_tasks: AtomicBool,
    has_tail: AtomicBool,
    asleep: AtomicBool,
}

/// What the caller owes the loop, once the lock is released. Each is handed out exactly once.
#[derive(Debug, PartialEq)]
#[must_use]
pub(super) enum Duty {
    None,
    Start,
    Wake,
}

/// An inbox that still takes work, locked.
pub(super) struct Open<'a, T> {
    queues: BriefGuard<'a, Queues<T>>,
    hints: &'a Hints,
}

impl<T> Inbox<T> {
    pub(super) fn new(state: LoopState) -> Self {
        Self {
            queues: OwnLine(BriefLock::new(Queues { tasks: Vec::new(), tail: Vec::new(), nudged: false })),
            hints: OwnLine(Hints {
                state: AtomicU8::new(state as u8),
                has_tasks: AtomicBool::new(false),
                has_tail: AtomicBool::new(false),
                asleep: AtomicBool::new(false),
            }),
        }
    }

    #[inline]
    pub(super) fn open(&self) -> Option<Open<'_, T>> {
        let queues = self.lock();
        let hints = &self.hints.0;
        (hints.state.load(Relaxed) < LoopState::ShutDown as u8).then_some(Open { queues, hints })
    }

    #[inline]
    pub(super) fn state(&self) -> LoopState {
        match self.hints.0.state.load(Acquire) {
            1 => LoopState::NotStarted,
            2 => LoopState::Started,
            3 => LoopState::ShuttingDown,
            4 => LoopState::ShutDown,
            _ => LoopState::Terminated,
        }
    }

    pub(super) fn advance(&self, state: LoopState) {
        let _queues = self.lock();
        self.hints.0.state.fetch_max(state as u8, Release);
    }

    #[inline]
    pub(super) fn has_tasks(&self) -> bool {
        self.hints.0.has_tasks.load(Relaxed)
    }

    #[inline]
    pub(super) fn has_tail(&self) -> bool {
        self.hints.0.has_tail.load(Relaxed)
    }

    pub(super) fn len(&self) -> usize {
        let queues = self.lock();
        queues.tasks.len() + queues.tail.len()
    }

    /// Takes the waiting tasks, and leaves `empty` for the next ones.
    pub(super) fn take_tasks(&self, empty: Vec<T>) -> Vec<T> {
        let mut queues = self.lock();
        self.hints.0.has_tasks.store(false, Relaxed);
        mem::replace(&mut queues.tasks, empty)
    }

    pub(super) fn take_tail(&self, empty: Vec<T>) -> Vec<T> {
        let mut queues = self.lock();
        self.hints.0.has_tail.store(false, Relaxed);
        mem::replace(&mut queues.tail, empty)
    }

    pub(super) fn shrink(&self) {
        let mut queues = self.lock();
        queues.tasks.shrink_to_fit();
        queues.tail.shrink_to_fit();
    }

    /// Whether the loop may block. If so, the next submitter is told to wake it.
    #[inline]
    pub(super) fn try_sleep(&self) -> bool {
        let mut queues = self.lock();
        let idle = !mem::take(&mut queues.nudged) && queues.tasks.is_empty() && queues.tail.is_empty();
        self.hints.0.asleep.store(idle, Relaxed);
        idle
    }

    /// Needs no lock: a submitter that misses this only wakes the loop for nothing.
    #[inline]
    pub(super) fn awake(&self) {
        self.hints.0.asleep.store(false, Relaxed);
    }

    #[inline]
    fn lock(&self) -> BriefGuard<'_, Queues<T>> {
        self.queues.0.lock()
    }
}

/// Writes to the next places, which the loop's core may still have in its cache. Those misses then
/// overlap, where each would otherwise hold up the next taking of the lock.
#[inline(never)]
fn claim_ahead<T>(tasks: &mut Vec<T>) {
    tasks
        .spare_capacity_mut()
        .iter_mut()
        .take(CLAIMED_AHEAD)
        .for_each(|place| *place = MaybeUninit::zeroed());
}

impl<T> Open<'_, T> {
    #[inline]
    pub(super) fn push(mut self, task: T, wake: bool) -> Duty {
        match self.queues.tasks.len() {
            0 => self.hints.has_tasks.store(true, Relaxed),
            len if len.is_multiple_of(CLAIMED_AHEAD) => claim_ahead(&mut self.queues.tasks),
            _ => {}
        }
        self.queues.tasks.push(task);
        self.duty(wake)
    }

    #[inline]
    pub(super) fn last_task(&mut self) -> Option<&mut T> {
        self.queues.tasks.last_mut()
    }

    pub(super) fn tail_len(&self) -> usize {
        self.queues.tail.len()
    }

    pub(super) fn push_tail(mut self, task: T) -> Duty {
        self.hints.has_tail.store(true, Relaxed);
        self.queues.tail.push(task);
        self.duty(true)
    }

    /// Makes the loop take a turn, without giving it a task.
    pub(super) fn nudge(mut self) -> Duty {
        self.queues.nudged = true;
        self.duty(true)
    }

    pub(super) fn begin_shutdown(mut self) -> Duty {
        self.queues.nudged = true;
        let duty = self.duty(true);
        self.hints.state.store(LoopState::ShuttingDown as u8, Release);
        duty
    }

    /// Shuts down a loop that has no thread, so that it never needs one. Any other is nudged.
    pub(super) fn retire_unstarted(self) -> Result<(), Duty> {
        if self.hints.state.load(Relaxed) != LoopState::NotStarted as u8 {
            return Err(self.nudge());
        }
        self.hints.state.store(LoopState::ShutDown as u8, Release);
        Ok(())
    }

    #[inline]
    fn duty(&self, wake: bool) -> Duty {
        if self.hints.state.load(Relaxed) == LoopState::NotStarted as u8 {
            self.hints.state.store(LoopState::Started as u8, Release);
            Duty::Start
        } else if wake && self.hints.asleep.load(Relaxed) {
            self.hints.asleep.store(false, Relaxed);
            Duty::Wake
        } else {
            Duty::None
        }
    }
}
