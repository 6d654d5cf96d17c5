//! The side of an executor that other threads see.

use std::any::Any;
use std::io;
use std::rc::Rc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use smallbox::smallbox;

use super::inbox::{Duty, Inbox, Open, OwnLine};
use super::task::{Run, SendTask};
use super::{BlockingPool, Executor, LoopError, LoopState, current, guard};

pub(crate) struct Remote {
    pub(super) inbox: Inbox<SendTask>,
    pub(super) driver: Arc<dyn Driver>,
    limits: QueueLimits,
    /// Tasks waiting here or in the executor's own queue. Counted only under a limit.
    queued: AtomicUsize,
    /// Tasks in the executor's own queue. Only the loop writes it.
    collected: OwnLine<AtomicUsize>,
    owner: AtomicU64,
    holds: AtomicUsize,
    plan: OnceLock<ShutdownPlan>,
    blocking: Arc<BlockingPool>,
    this: Weak<Self>,
}

/// Whatever gives an executor its turns.
pub(crate) trait Driver: Any + Send + Sync {
    /// Starts the thread. Called once at most.
    fn start(self: Arc<Self>, remote: Arc<Remote>) -> io::Result<()>;
    /// Ends the wait that the thread is in, or its next one.
    fn wake(&self);
    /// Ends a loop that will never have a thread.
    fn retire(&self, remote: &Remote);
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Submit {
    Normal,
    /// Does not wake the loop.
    Lazy,
    /// Never refused for lack of room.
    Essential,
}

/// What happens to a task that finds the loop's queue full.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum RejectionPolicy {
    /// The submitter gets [`LoopError::QueueFull`].
    #[default]
    Reject,
    /// The submitter wakes the loop, sleeps and tries again, and gets the error only after that.
    /// The loop's own thread, which could not make room by sleeping, gets it at once.
    BackOff {
        /// How many more times to try.
        retries: u32,
        /// How long to sleep before each.
        pause: Duration,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct QueueLimits {
    pub(crate) max_tasks: Option<usize>,
    pub(crate) rejection: RejectionPolicy,
}

#[derive(Clone, Copy)]
pub(crate) struct ShutdownPlan {
    pub(crate) quiet_period: Duration,
    pub(crate) deadline: Instant,
}

/// Keeps a loop from ending by itself when it has nothing to do.
pub(crate) struct Hold(Arc<Remote>);

/// A loop's queue, with room for one more task. The loop and all other submitters wait while this lives.
pub(crate) struct LockedQueue<'a> {
    remote: &'a Remote,
    inbox: Open<'a, SendTask>,
}

impl LockedQueue<'_> {
    /// The task queued last, if it is a `T`. Work added to it keeps the order that it would have as a task.
    #[inline]
    pub(crate) fn joinable<T: 'static>(&mut self) -> Option<&mut T> {
        // Under a limit, every piece of work has to count.
        if self.remote.limits.max_tasks.is_some() {
            return None;
        }
        (&mut **self.inbox.last_task()? as &mut dyn Any).downcast_mut()
    }

    #[inline]
    pub(crate) fn push(self, task: impl Run + Send + 'static, wake: bool) -> Result<(), LoopError> {
        self.remote.perform(self.inbox.push(smallbox!(task), wake))
    }
}

impl Remote {
    pub(crate) fn new(
        state: LoopState,
        driver: Arc<dyn Driver>,
        limits: QueueLimits,
        blocking: Arc<BlockingPool>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            inbox: Inbox::new(state),
            driver,
            limits,
            queued: AtomicUsize::new(0),
            collected: OwnLine(AtomicUsize::new(0)),
            owner: AtomicU64::new(u64::MAX),
            holds: AtomicUsize::new(0),
            plan: OnceLock::new(),
            blocking,
            this: this.clone(),
        })
    }

    /// Whether the current thread is this loop's.
    #[inline]
    pub(crate) fn in_loop(&self) -> bool {
        self.owner.load(Relaxed) == current::thread_number()
    }

    /// The executor, if it is the thread's current one.
    #[inline]
    pub(crate) fn local(&self) -> Option<Rc<Executor>> {
        self.in_loop().then(Executor::current)?.filter(|executor| std::ptr::eq(&*executor.remote, self))
    }

    /// Queues a task. A refused one is dropped, outside any lock.
    #[inline]
    pub(crate) fn submit(
        &self,
        kind: Submit,
        task: impl FnOnce(&Rc<Executor>) + Send + 'static,
    ) -> Result<(), LoopError> {
        self.admit(kind)?;
        let task: SendTask = smallbox!(Some(task));
        if let Some(executor) = self.local() {
            return executor.submit_own(task);
        }
        let Some(inbox) = self.inbox.open() else { return Err(LoopError::ShutDown) };
        self.perform(inbox.push(task, kind != Submit::Lazy))
    }

    /// Makes room for a task, and locks the queue that other threads submit to.
    #[inline]
    pub(crate) fn lock_queue(&self) -> Result<LockedQueue<'_>, LoopError> {
        self.admit(Submit::Normal)?;
        let Some(inbox) = self.inbox.open() else { return Err(LoopError::ShutDown) };
        Ok(LockedQueue { remote: self, inbox })
    }

    /// Queues a task for the end of a turn.
    pub(crate) fn submit_tail(
        &self,
        task: impl FnOnce(&Rc<Executor>) + Send + 'static,
    ) -> Result<(), LoopError> {
        let task: SendTask = smallbox!(Some(task));
        let limit = self.limits.max_tasks.unwrap_or(usize::MAX);
        let inbox = self.with_room(limit, || self.inbox.open().filter(|inbox| inbox.tail_len() < limit))?;
        self.perform(inbox.push_tail(task))
    }

    /// Runs `work` on the blocking pool. The loop stays for its answer, unless it is shut down.
    pub(crate) fn offload(&self, work: impl FnOnce() + Send + 'static) -> Result<(), LoopError> {
        if self.state() >= LoopState::ShutDown {
            return Err(LoopError::ShutDown);
        }
        let hold = self.shared().hold();
        self.blocking.run(Box::new(move || {
            work();
            drop(hold);
        }))
    }

    /// What runs this loop, if it is a `D`.
    pub(crate) fn driver<D: Driver>(&self) -> Option<Arc<D>> {
        (self.driver.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    #[inline]
    pub(crate) fn state(&self) -> LoopState {
        self.inbox.state()
    }

    /// How many tasks and tail tasks wait.
    pub(crate) fn backlog(&self) -> usize {
        self.collected.0.load(Relaxed) + self.inbox.len()
    }

    pub(crate) fn advance(&self, state: LoopState) {
        self.inbox.advance(state);
    }

    /// Begins a graceful shutdown. Only the first plan counts.
    pub(crate) fn shut_down(&self, plan: ShutdownPlan) {
        self.plan.get_or_init(|| plan);
        if let Some(inbox) = self.inbox.open() {
            // A loop that gets no thread is retired, which is all that was asked.
            drop(self.perform(inbox.begin_shutdown()));
        }
    }

    #[inline]
    pub(crate) fn shutdown_plan(&self) -> Option<&ShutdownPlan> {
        self.plan.get()
    }

    pub(crate) fn hold(self: Arc<Self>) -> Hold {
        self.holds.fetch_add(1, Relaxed);
        Hold(self)
    }

    /// Once this is false, every task that a holder submitted is visible.
    #[inline]
    pub(crate) fn is_held(&self) -> bool {
        self.holds.load(Acquire) > 0
    }

    /// Whether the loop may block. Call [`awake`](Self::awake) when it has.
    #[inline]
    pub(crate) fn try_sleep(&self) -> bool {
        self.inbox.try_sleep()
    }

    #[inline]
    pub(crate) fn awake(&self) {
        self.inbox.awake();
    }

    pub(super) fn claim(&self) {
        self.owner.store(current::assign_thread_number(), Relaxed);
    }

    /// Takes a place in the task queue, if there is one.
    #[inline]
    pub(super) fn try_take_place(&self) -> bool {
        self.limits.max_tasks.is_none_or(|limit| {
            self.queued
                .fetch_update(Relaxed, Relaxed, |queued| (queued < limit).then_some(queued + 1))
                .is_ok()
        })
    }

    #[inline]
    pub(super) fn count_collected(&self, tasks: usize) {
        self.collected.0.store(self.collected.0.load(Relaxed) + tasks, Relaxed);
    }

    /// A task leaves the executor's queue, to run.
    #[inline]
    pub(super) fn free_place(&self) {
        self.collected.0.store(self.collected.0.load(Relaxed) - 1, Relaxed);
        if self.limits.max_tasks.is_some() {
            self.queued.fetch_sub(1, Relaxed);
        }
    }

    /// Refuses tasks from now on, and drops those that wait.
    pub(super) fn close(&self) {
        self.advance(LoopState::ShutDown);
        for task in self.inbox.take_tasks(Vec::new()).into_iter().chain(self.inbox.take_tail(Vec::new())) {
            guard("dropping a task", || drop(task));
        }
    }

    #[inline]
    fn admit(&self, kind: Submit) -> Result<(), LoopError> {
        self.limits.max_tasks.map_or(Ok(()), |limit| self.admit_under(kind, limit))
    }

    #[inline(never)]
    fn admit_under(&self, kind: Submit, limit: usize) -> Result<(), LoopError> {
        if kind == Submit::Essential {
            self.queued.fetch_add(1, Relaxed);
            return Ok(());
        }
        self.with_room(limit, || self.try_take_place().then_some(()))
    }

    /// Repeats `attempt` for as long as the rejection policy says.
    fn with_room<T>(&self, limit: usize, attempt: impl Fn() -> Option<T>) -> Result<T, LoopError> {
        let mut tries = 0;
        loop {
            if let Some(room) = attempt() {
                return Ok(room);
            }
            let Some(inbox) = self.inbox.open() else { return Err(LoopError::ShutDown) };
            match self.limits.rejection {
                RejectionPolicy::BackOff { retries, pause } if tries < retries && !self.in_loop() => {
                    self.perform(inbox.nudge())?;
                    std::thread::sleep(pause);
                    tries += 1;
                }
                _ => return Err(LoopError::QueueFull { limit }),
            }
        }
    }

    #[inline]
    fn perform(&self, duty: Duty) -> Result<(), LoopError> {
        match duty {
            Duty::None => {}
            Duty::Wake => self.driver.wake(),
            Duty::Start => return self.start(),
        }
        Ok(())
    }

    #[cold]
    fn start(&self) -> Result<(), LoopError> {
        self.driver.clone().start(self.shared()).map_err(|error| {
            tracing::error!(%error, "an event loop could not start its thread");
            self.close();
            self.driver.retire(self);
            LoopError::Thread(error)
        })
    }

    fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("a remote is only made inside an Arc")
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let remote = &self.0;
        if remote.holds.fetch_sub(1, AcqRel) > 1 {
            return;
        }
        match remote.inbox.open().map(|inbox| inbox.retire_unstarted()) {
            Some(Ok(())) => remote.driver.retire(remote),
            Some(Err(Duty::Wake)) => remote.driver.wake(),
            _ => {}
        }
    }
}
