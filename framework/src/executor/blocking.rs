//! A bounded pool for work that would block a loop. Threads start on demand and retire when idle.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use super::sync::unpoisoned;
use super::{LoopError, guard};

type Work = Box<dyn FnOnce() + Send>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockingLimits {
    pub(crate) threads: usize,
    pub(crate) queue: usize,
    pub(crate) keep_alive: Duration,
}

impl Default for BlockingLimits {
    fn default() -> Self {
        Self { threads: 64, queue: 4096, keep_alive: Duration::from_secs(10) }
    }
}

/// Dropping it sends the idle threads home at once.
pub(crate) struct BlockingPool {
    name: String,
    shared: Arc<Shared>,
}

struct Shared {
    limits: BlockingLimits,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Work>,
    running: usize,
    threads: usize,
    closed: bool,
}

impl BlockingPool {
    pub(crate) fn new(name: String, limits: BlockingLimits) -> Arc<Self> {
        let shared = Arc::new(Shared { limits, state: Mutex::default(), changed: Condvar::new() });
        Arc::new(Self { name, shared })
    }

    pub(super) fn run(&self, work: Work) -> Result<(), LoopError> {
        let BlockingLimits { threads, queue, .. } = self.shared.limits;
        let mut state = unpoisoned(self.shared.state.lock());
        let unfinished = state.queue.len() + state.running;
        if unfinished >= threads.saturating_add(queue) {
            return Err(LoopError::BlockingPoolFull { threads, queued: queue });
        }
        if unfinished >= state.threads && state.threads < threads {
            let shared = self.shared.clone();
            match thread::Builder::new().name(self.name.clone()).spawn(move || shared.serve()) {
                Ok(_) => state.threads += 1,
                Err(error) if state.threads == 0 => return Err(LoopError::Thread(error)),
                Err(error) => tracing::warn!(%error, "the blocking pool could not add a thread"),
            }
        }
        state.queue.push_back(work);
        drop(state);
        self.shared.changed.notify_one();
        Ok(())
    }
}

impl Drop for BlockingPool {
    fn drop(&mut self) {
        unpoisoned(self.shared.state.lock()).closed = true;
        self.shared.changed.notify_all();
    }
}

impl Shared {
    fn serve(&self) {
        let mut state = unpoisoned(self.state.lock());
        loop {
            let idle = |state: &mut State| state.queue.is_empty() && !state.closed;
            state = unpoisoned(self.changed.wait_timeout_while(state, self.limits.keep_alive, idle)).0;
            let Some(work) = state.queue.pop_front() else { break };
            state.running += 1;
            drop(state);
            guard("offloaded work", work);
            state = unpoisoned(self.state.lock());
            state.running -= 1;
        }
        state.threads -= 1;
    }
}
