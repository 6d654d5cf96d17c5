//! The settings of a group of loops.

use std::num::NonZero;
use std::time::Duration;

use super::{EventLoopGroup, LoopError, RejectionPolicy, SelectStrategy};
use crate::Result;
use crate::buffer::PoolConfig;
use crate::executor::{BlockingLimits, MAX_DELAY, QueueLimits};

const MIN_QUEUE_LIMIT: usize = 16;
const MIN_REBUILD_THRESHOLD: u32 = 3;

/// Makes an [`EventLoopGroup`] with settings other than the defaults.
///
/// ```
/// use netwright::event_loop::EventLoopGroup;
///
/// let workers = EventLoopGroup::builder().loops(4).name("worker").max_pending_tasks(10_000).build()?;
/// # Ok::<(), netwright::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct EventLoopGroupBuilder(Settings);

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) loops: usize,
    pub(super) name: String,
    pub(super) io_ratio: u32,
    pub(super) strategy: SelectStrategy,
    pub(super) queue: QueueLimits,
    pub(super) rebuild_threshold: Option<u32>,
    pub(super) blocking: BlockingLimits,
    pub(super) stall_warning: Option<Duration>,
    pub(super) pool: PoolConfig,
    pub(super) idle_trim: Duration,
}

impl Default for EventLoopGroupBuilder {
    fn default() -> Self {
        Self(Settings {
            loops: 0,
            name: "netwright".into(),
            io_ratio: 50,
            strategy: SelectStrategy::default(),
            queue: QueueLimits::default(),
            rebuild_threshold: Some(512),
            blocking: BlockingLimits::default(),
            stall_warning: Some(Duration::from_millis(100)),
            pool: PoolConfig::default(),
            idle_trim: Duration::from_secs(10),
        })
    }
}

impl EventLoopGroupBuilder {
    /// How many loops there are. The default, 0, means two for each core.
    pub fn loops(mut self, loops: usize) -> Self {
        self.0.loops = loops;
        self
    }

    /// Threads are named `<name>-<group number>-<thread number>`. The default is `netwright`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.0.name = name.into();
        self
    }

    /// The share of a busy turn that goes to I/O rather than tasks, from 1 to 100 percent; 50 by default.
    ///
    /// The budget is checked after every 64th task. At 100 there is none: tasks run until the queue is empty.
    pub fn io_ratio(mut self, percent: u32) -> Self {
        self.0.io_ratio = percent;
        self
    }

    /// Whether a loop with nothing to run blocks, which is the default.
    pub fn select_strategy(mut self, strategy: SelectStrategy) -> Self {
        self.0.strategy = strategy;
        self
    }

    /// How many tasks may wait on one loop: at least 16, and unlimited by default. As many tail tasks may
    /// wait beside them. Closing a channel and notifying listeners are never refused for lack of room.
    pub fn max_pending_tasks(mut self, limit: usize) -> Self {
        self.0.queue.max_tasks = Some(limit.max(MIN_QUEUE_LIMIT));
        self
    }

    /// What happens to a task that finds the queue full. By default it is refused at once.
    pub fn rejection_policy(mut self, policy: RejectionPolicy) -> Self {
        self.0.queue.rejection = policy;
        self
    }

    /// A selector that returns early for no reason this many times in a row is replaced.
    /// The default is 512, and less than 3 means never.
    pub fn rebuild_threshold(mut self, empty_wake_ups: u32) -> Self {
        self.0.rebuild_threshold = (empty_wake_ups >= MIN_REBUILD_THRESHOLD).then_some(empty_wake_ups);
        self
    }

    /// The most threads that the group runs offloaded work on; 64 by default. They start on demand.
    pub fn blocking_threads(mut self, threads: usize) -> Self {
        self.0.blocking.threads = threads;
        self
    }

    /// How many offloaded jobs may wait for a thread; 4096 by default. More are refused.
    pub fn blocking_queue(mut self, jobs: usize) -> Self {
        self.0.blocking.queue = jobs;
        self
    }

    /// How long a thread for offloaded work stays when it has none; 10 s by default.
    pub fn blocking_keep_alive(mut self, idle: Duration) -> Self {
        self.0.blocking.keep_alive = idle.min(MAX_DELAY);
        self
    }

    /// A callback or task that holds its loop for longer than this is named in a warning; 100 ms by default.
    ///
    /// A watchdog thread samples the loops, so a stall less than a quarter over the limit may go unseen.
    /// `None` does without the watchdog.
    pub fn stall_warning(mut self, threshold: Option<Duration>) -> Self {
        self.0.stall_warning = threshold.map(|threshold| threshold.min(MAX_DELAY));
        self
    }

    /// The shape of each loop's buffer pool.
    pub fn pool(mut self, config: PoolConfig) -> Self {
        self.0.pool = config;
        self
    }

    /// Pooled memory goes back to the system by the time it has been idle for this long; 10 s by default.
    pub fn idle_trim(mut self, idle: Duration) -> Self {
        self.0.idle_trim = idle.min(MAX_DELAY);
        self
    }

    /// Opens the selectors. Each loop's thread starts when the loop is first given work.
    pub fn build(self) -> Result<EventLoopGroup> {
        let Self(mut settings) = self;
        require((1..=100).contains(&settings.io_ratio), "io_ratio", "from 1 to 100")?;
        require(!settings.name.contains('\0'), "name", "free of NUL characters")?;
        require(settings.blocking.threads > 0, "blocking_threads", "at least 1")?;
        require(settings.stall_warning != Some(Duration::ZERO), "stall_warning", "more than zero")?;
        require(!settings.idle_trim.is_zero(), "idle_trim", "more than zero")?;
        if settings.loops == 0 {
            settings.loops = 2 * std::thread::available_parallelism().map_or(1, NonZero::get);
        }
        Ok(EventLoopGroup::open(settings)?)
    }
}

pub(super) fn require(holds: bool, name: &'static str, expected: &'static str) -> Result<(), LoopError> {
    if holds { Ok(()) } else { Err(LoopError::InvalidSetting { name, expected }) }
}
