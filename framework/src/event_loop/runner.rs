//! The thread of a loop, turn by turn.

use std::io::ErrorKind;
use std::rc::Rc;
use std::time::{Duration, Instant};

use mio::Events;

use super::builder::Settings;
use super::lifecycle::{DEFAULT_TIMEOUT, Lifecycle};
use super::watchdog::Watch;
use super::{EventLoop, Select, SelectStrategy, reactor};
use crate::executor::{Clock, Executor, ShutdownPlan, catch};
use crate::{Result, buffer};

const EVENTS_PER_POLL: usize = 1024;
/// The longest wait, which is also how late a task that does not wake the loop can be.
const MAX_WAIT: Duration = Duration::from_secs(1);
const MAX_WAIT_IN_SHUTDOWN: Duration = Duration::from_millis(100);
/// A turn with this many tasks from other threads, and neither I/O nor a wake-up, is made to last this long.
const STREAM_TASKS: usize = 4;
const STREAM_TURN: Duration = Duration::from_micros(5);
/// Keeps a loop that fails in every turn from spinning.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub(super) fn run(event_loop: &EventLoop, selector: reactor::Selector) {
    let life = &*event_loop.life;
    buffer::configure(life.settings.pool);
    reactor::install(Some(selector));
    let executor = Executor::new(event_loop.remote.clone(), Clock::new(Instant::now));
    let _current = executor.enter();
    let mut runner = Runner {
        executor: &executor,
        life,
        settings: &life.settings,
        events: Events::with_capacity(EVENTS_PER_POLL),
        watch: life.settings.stall_warning.map(|threshold| Watch::start(&life.name, threshold)),
        empty_wake_ups: 0,
        next_trim: executor.now(),
        activity: None,
    };
    runner.serve();

    runner.begin_work();
    executor.abort_residents();
    executor.cancel_timers();
    life.run_last_hooks();
    executor.finish();
    reactor::install(None);
}

struct Runner<'a> {
    executor: &'a Rc<Executor>,
    life: &'a Lifecycle,
    settings: &'a Settings,
    events: Events,
    watch: Option<Watch>,
    empty_wake_ups: u32,
    next_trim: Instant,
    /// Kept from the first turn of a shutdown.
    activity: Option<Activity>,
}

/// When a task last ran, and how many had run by then.
struct Activity {
    at: Instant,
    tasks_run: u64,
}

impl Runner<'_> {
    fn serve(&mut self) {
        loop {
            let outcome = catch(|| self.turn()).unwrap_or_else(|panic| Err(panic.into()));
            let ended = self.should_end();
            if let Some(watch) = &self.watch {
                watch.end_work();
            }
            if ended {
                return;
            }
            if let Err(error) = outcome {
                tracing::error!(?error, event_loop = self.life.name, "an event loop failed, and pauses");
                std::thread::sleep(PAUSE_AFTER_FAILURE.min(self.until_shutdown_deadline()));
            }
        }
    }

    /// Tasks run even if the poll failed.
    fn turn(&mut self) -> Result<()> {
        let executor = self.executor;
        let select = if self.activity.is_some() {
            Select::Wait
        } else {
            self.settings.strategy.choose(executor.has_work())
        };
        self.events.clear();
        let (wait, polled) = match select {
            Select::Continue => return Ok(()),
            Select::Skip => (Duration::ZERO, Ok(())),
            Select::Poll => self.poll(Duration::ZERO),
            Select::Wait => self.poll(self.longest_wait()),
        };
        if polled.as_ref().is_err_and(|error| error.kind() == ErrorKind::Interrupted) {
            return Ok(());
        }

        let previous_turn = executor.turn_time();
        let now = executor.begin_turn();
        let timer_due = executor.until_next_timer(|| now) == Some(Duration::ZERO);
        if reactor::has_news(&self.events) || timer_due || executor.has_work() {
            self.empty_wake_ups = 0;
            self.work(timer_due);
        } else if polled.is_ok() && self.events.is_empty() && now - previous_turn < wait {
            self.count_empty_wake_up();
        } else {
            self.empty_wake_ups = 0;
        }
        if now >= self.next_trim {
            self.trim(now);
        }
        Ok(polled?)
    }

    /// Returns how long the poll was allowed to block, and its outcome.
    fn poll(&mut self, wait: Duration) -> (Duration, std::io::Result<()>) {
        let remote = self.executor.remote();
        let wait = if !wait.is_zero() && remote.try_sleep() { wait } else { Duration::ZERO };
        let polled = reactor::poll(&mut self.events, self.executor.turn_time(), wait);
        remote.awake();
        (wait, polled)
    }

    fn longest_wait(&self) -> Duration {
        let executor = self.executor;
        if executor.has_work() {
            return Duration::ZERO;
        }
        let mut wait = self.next_trim.saturating_duration_since(executor.turn_time()).min(MAX_WAIT);
        if let Some(until_timer) = executor.until_next_timer(|| executor.now()) {
            wait = wait.min(until_timer);
        }
        if let (Some(activity), Some(plan)) = (&self.activity, executor.remote().shutdown_plan()) {
            wait = wait.min(MAX_WAIT_IN_SHUTDOWN).min(self.until_shutdown_deadline());
            if executor.resident_count() == 0 {
                wait = wait.min((activity.at + plan.quiet_period).saturating_duration_since(executor.now()));
            }
        }
        wait
    }

    fn work(&self, timer_due: bool) {
        let executor = self.executor;
        self.begin_work();
        executor.run_ready(self.events.iter().filter_map(reactor::decode));
        if timer_due || executor.has_tasks() {
            let now = executor.now();
            executor.queue_due_timers(now);
            let budget = task_budget(now - executor.turn_time(), self.settings.io_ratio);
            executor.run_tasks(budget.map(|budget| now + budget));
            executor.run_deferred();
        }
        executor.run_tail_tasks();
        executor.run_deferred();
        if executor.finished_batch() >= Some(STREAM_TASKS) && self.events.is_empty() {
            self.let_stream_gather();
        }
    }

    /// A loop that keeps up with a stream of tiny tasks never sleeps, and takes the inbox from its
    /// submitters so often that it slows them down. It waits here instead, unless it is to put latency first.
    fn let_stream_gather(&self) {
        if matches!(self.settings.strategy, SelectStrategy::Spin) {
            return;
        }
        let end = self.executor.turn_time() + STREAM_TURN;
        while self.executor.now() < end {
            std::hint::spin_loop();
        }
    }

    fn begin_work(&self) {
        if let Some(watch) = &self.watch {
            watch.begin_work();
        }
    }

    #[cold]
    fn count_empty_wake_up(&mut self) {
        let Some(threshold) = self.settings.rebuild_threshold else { return };
        self.empty_wake_ups += 1;
        if self.empty_wake_ups >= threshold {
            self.empty_wake_ups = 0;
            let event_loop = &self.life.name;
            tracing::warn!(
                event_loop,
                "the selector woke {threshold} times in a row for nothing; replacing it"
            );
            if let Err(error) = reactor::rebuild(self.executor, self.life) {
                tracing::warn!(%error, event_loop, "keeping the old selector");
            }
        }
    }

    #[cold]
    fn trim(&mut self, now: Instant) {
        buffer::trim();
        self.executor.shrink_queues();
        // A trim frees what has been unused since the one before, so it takes two.
        self.next_trim = now + self.settings.idle_trim / 2;
    }

    #[inline]
    fn should_end(&mut self) -> bool {
        let (executor, remote) = (self.executor, self.executor.remote());
        if !remote.is_held() && executor.is_vacant() && !executor.is_shutting_down() {
            let deadline = executor.now() + DEFAULT_TIMEOUT;
            remote.shut_down(ShutdownPlan { quiet_period: Duration::ZERO, deadline });
        }
        executor.is_shutting_down() && remote.shutdown_plan().is_none_or(|plan| self.wind_down(plan))
    }

    /// One step of a graceful shutdown. Returns whether it is over.
    #[cold]
    fn wind_down(&mut self, plan: &ShutdownPlan) -> bool {
        let executor = self.executor;
        self.begin_work();
        executor.drain_residents();
        let drained = executor.resident_count() == 0;
        if drained {
            executor.cancel_timers();
        }
        let hooks_ran = drained && self.life.run_hooks();

        let (now, tasks_run) = (executor.now(), executor.tasks_run());
        let activity = self.activity.get_or_insert(Activity { at: now, tasks_run });
        if hooks_ran || activity.tasks_run != tasks_run {
            *activity = Activity { at: now, tasks_run };
        }
        let quiet =
            plan.quiet_period.is_zero() || now >= activity.at + plan.quiet_period && !executor.has_work();
        now >= plan.deadline || executor.resident_count() == 0 && quiet
    }

    fn until_shutdown_deadline(&self) -> Duration {
        let plan = self.executor.remote().shutdown_plan();
        plan.map_or(Duration::MAX, |plan| plan.deadline.saturating_duration_since(self.executor.now()))
    }
}

/// How long tasks may run after `io_time` was spent on channels. `None` means until none is left.
fn task_budget(io_time: Duration, io_ratio: u32) -> Option<Duration> {
    (io_ratio < 100).then(|| io_time * (100 - io_ratio) / io_ratio)
}

#[cfg(test)]
mod tests;
