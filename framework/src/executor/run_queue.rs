//! The task phase of a turn: one first-in, first-out order for local tasks, foreign tasks and due timers.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Instant;

use super::task::{Run, SendTask};
use super::{Executor, LoopError, LoopState, TimerKey, guard};

/// The budget is checked after this many tasks, since a clock read costs more than most tasks.
const TASKS_PER_CLOCK_READ: u64 = 64;
const MAX_SPARE_BATCHES: usize = 4;

#[derive(Default)]
pub(super) struct RunQueue {
    jobs: RefCell<VecDeque<Job>>,
    spare_batches: RefCell<Vec<Vec<SendTask>>>,
    tasks_run: Cell<u64>,
    last_batch: Cell<Option<usize>>,
}

enum Job {
    Submitted(SendTask),
    Timer(TimerKey),
    /// All that the inbox held at one moment, of which the first `done` have run.
    Batch {
        tasks: Vec<SendTask>,
        done: usize,
    },
}

impl Executor {
    #[inline]
    pub(crate) fn has_tasks(&self) -> bool {
        !self.queue.jobs.borrow().is_empty() || self.remote.inbox.has_tasks()
    }

    /// The size of the last batch from other threads, if that has run and left nothing behind.
    /// Each batch is reported once.
    #[inline]
    pub(crate) fn finished_batch(&self) -> Option<usize> {
        let size = self.queue.last_batch.take()?;
        (self.queue.jobs.borrow().is_empty() && !self.residents.any_waiting()).then_some(size)
    }

    /// How many tasks, tail tasks and timers have run so far.
    #[inline]
    pub(crate) fn tasks_run(&self) -> u64 {
        self.queue.tasks_run.get()
    }

    /// Puts the timers that are due behind the tasks already queued, as far as there is room.
    pub(crate) fn queue_due_timers(&self, now: Instant) {
        let (now, mut timers) = (self.deadline_at(now), self.timers.borrow_mut());
        while let Some(key) = timers.deadlines.pop_due(now, || self.remote.try_take_place()) {
            self.collect();
            self.push_job(Job::Timer(TimerKey(key)), 1);
        }
    }

    /// Runs tasks until none is left, `budget_end` has passed, or a shutdown has run out of time.
    pub(crate) fn run_tasks(self: &Rc<Self>, budget_end: Option<Instant>) {
        let first = self.tasks_run();
        let spent = || {
            let check_budget = (self.tasks_run() - first).is_multiple_of(TASKS_PER_CLOCK_READ);
            // Without a budget, tasks must still not keep a shutdown from reaching the channels.
            check_budget && budget_end.map_or_else(|| self.is_shutting_down(), |end| self.now() >= end)
                || self.is_out_of_time()
        };
        // Each visit to the inbox stalls its submitters, so under a budget there is one a turn.
        let mut may_collect = true;
        while let Some(job) = self.next_job(&mut may_collect) {
            may_collect |= budget_end.is_none();
            if self.run_job(job, spent) {
                break;
            }
        }
    }

    /// Runs the tail tasks that wait now. Those that they add wait for the next turn.
    #[inline]
    pub(crate) fn run_tail_tasks(self: &Rc<Self>) {
        if self.remote.inbox.has_tail() {
            let mut tasks = self.remote.inbox.take_tail(self.spare_batch());
            tasks.iter_mut().for_each(|task| self.run_task("a tail task", &mut **task));
            self.recycle(tasks);
        }
    }

    /// Gives back the memory that a burst of tasks left in the queues.
    pub(crate) fn shrink_queues(&self) {
        self.queue.spare_batches.take();
        self.queue.jobs.borrow_mut().shrink_to_fit();
        self.remote.inbox.shrink();
    }

    /// Runs every task that waits now, however long that takes, but none that they add.
    pub(super) fn run_waiting_tasks(self: &Rc<Self>) {
        self.collect();
        for job in self.queue.jobs.take() {
            self.run_job(job, || false);
        }
    }

    pub(super) fn drop_tasks(&self) {
        for job in self.queue.jobs.take() {
            guard("dropping a task", || drop(job));
        }
    }

    /// Takes a task that was submitted on the loop's own thread, and has its place already.
    pub(super) fn submit_own(&self, task: SendTask) -> Result<(), LoopError> {
        if self.remote.state() >= LoopState::ShutDown {
            return Err(LoopError::ShutDown);
        }
        self.collect();
        self.push_job(Job::Submitted(task), 1);
        Ok(())
    }

    /// Moves the inbox's tasks here, so that whatever is queued next runs after them.
    #[inline]
    fn collect(&self) {
        if self.remote.inbox.has_tasks() {
            let tasks = self.remote.inbox.take_tasks(self.spare_batch());
            let size = tasks.len();
            self.queue.last_batch.set(Some(size));
            self.push_job(Job::Batch { tasks, done: 0 }, size);
        }
    }

    #[inline]
    fn push_job(&self, job: Job, size: usize) {
        self.remote.count_collected(size);
        self.queue.jobs.borrow_mut().push_back(job);
    }

    fn next_job(&self, may_collect: &mut bool) -> Option<Job> {
        // A tail task should come after the tasks that were submitted before it.
        if self.queue.jobs.borrow().is_empty()
            && (std::mem::take(may_collect) || self.remote.inbox.has_tail())
        {
            self.collect();
        }
        self.queue.jobs.borrow_mut().pop_front()
    }

    /// Returns whether `spent`, which is asked after each task, said to stop.
    fn run_job(self: &Rc<Self>, job: Job, spent: impl Fn() -> bool) -> bool {
        match job {
            Job::Submitted(mut task) => {
                self.remote.free_place();
                self.run_task("a task", &mut *task);
            }
            Job::Timer(key) => {
                self.remote.free_place();
                let Some(mut task) = self.timers.borrow_mut().remove(key) else { return false };
                self.run_task("a timer", &mut *task);
            }
            Job::Batch { mut tasks, mut done } => {
                while let Some(task) = tasks.get_mut(done) {
                    self.remote.free_place();
                    self.run_task("a task", &mut **task);
                    done += 1;
                    if done < tasks.len() && spent() {
                        self.queue.jobs.borrow_mut().push_front(Job::Batch { tasks, done });
                        return true;
                    }
                }
                self.recycle(tasks);
            }
        }
        spent()
    }

    #[inline]
    fn run_task(self: &Rc<Self>, what: &'static str, task: &mut dyn Run) {
        self.queue.tasks_run.update(|count| count + 1);
        guard(what, || task.run(self));
    }

    fn spare_batch(&self) -> Vec<SendTask> {
        self.queue.spare_batches.borrow_mut().pop().unwrap_or_default()
    }

    fn recycle(&self, mut finished: Vec<SendTask>) {
        finished.clear();
        let mut spares = self.queue.spare_batches.borrow_mut();
        if spares.len() < MAX_SPARE_BATCHES {
            spares.push(finished);
        }
    }
}
