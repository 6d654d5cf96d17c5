//! A loop's beginning and end: its selector, its thread, its shutdown hooks and its termination.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, mem, thread};

use mio::Waker;

use super::builder::Settings;
use super::{EventLoop, LoopError, LoopState, reactor, runner};
use crate::executor::sync::unpoisoned;
use crate::executor::{BlockingPool, Driver, Remote, guard};
use crate::promise::Promise;

pub(super) const DEFAULT_QUIET_PERIOD: Duration = Duration::from_secs(2);
pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

thread_local! {
    static CURRENT: RefCell<Option<EventLoop>> = const { RefCell::new(None) };
}

/// Names a shutdown hook, for [`EventLoop::remove_shutdown_hook`].
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct HookId(u64);

type Hook = (HookId, Box<dyn FnOnce() + Send>);

pub(super) struct Lifecycle {
    /// The group's number in the high half, and the loop's within it in the low.
    id: u64,
    pub(super) name: String,
    pub(super) settings: Arc<Settings>,
    pub(super) terminated: Promise,
    pub(super) rebuilds: AtomicU64,
    /// Waits here for the thread.
    selector: Mutex<Option<reactor::Selector>>,
    waker: Mutex<Option<Waker>>,
    /// `None` once the last hooks have been taken to run.
    hooks: Mutex<Option<Vec<Hook>>>,
}

pub(super) fn open(
    group: u32,
    index: usize,
    settings: &Arc<Settings>,
    blocking: &Arc<BlockingPool>,
) -> Result<EventLoop, LoopError> {
    let (selector, waker) = reactor::open().map_err(LoopError::Selector)?;
    let id = u64::from(group) << 32 | index as u64;
    let life = Arc::new(Lifecycle {
        id,
        name: format!("{}-{group}-{index}", settings.name),
        settings: settings.clone(),
        terminated: Promise::awaiting(id, |id| current().is_some_and(|current| current.life.id == id)),
        rebuilds: AtomicU64::new(0),
        selector: Mutex::new(Some(selector)),
        waker: Mutex::new(Some(waker)),
        hooks: Mutex::new(Some(Vec::new())),
    });
    life.terminated.set_uncancellable();
    let remote = Remote::new(LoopState::NotStarted, life.clone(), settings.queue, blocking.clone());
    Ok(EventLoop { remote, life })
}

pub(super) fn current() -> Option<EventLoop> {
    CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
}

pub(super) fn runs_in_group(group: u64) -> bool {
    current().is_some_and(|current| current.life.id >> 32 == group)
}

impl Lifecycle {
    /// A wake-up that still went to the old waker was for a wait that is over, so none is lost.
    pub(super) fn replace_waker(&self, waker: Waker) {
        *unpoisoned(self.waker.lock()) = Some(waker);
    }

    pub(super) fn add_hook(&self, hook: Box<dyn FnOnce() + Send>) -> Result<HookId, LoopError> {
        static HOOKS: AtomicU64 = AtomicU64::new(0);
        let id = HookId(HOOKS.fetch_add(1, Relaxed));
        let mut hooks = unpoisoned(self.hooks.lock());
        hooks.as_mut().ok_or(LoopError::ShutDown)?.push((id, hook));
        Ok(id)
    }

    pub(super) fn remove_hook(&self, id: HookId) -> bool {
        let hook = unpoisoned(self.hooks.lock()).as_mut().and_then(|hooks| {
            let position = hooks.iter().position(|(known, _)| *known == id)?;
            Some(hooks.remove(position))
        });
        hook.is_some()
    }

    /// Runs the hooks added so far, and says whether there were any.
    pub(super) fn run_hooks(&self) -> bool {
        let hooks = unpoisoned(self.hooks.lock()).as_mut().map(mem::take);
        run_all(hooks.unwrap_or_default())
    }

    pub(super) fn run_last_hooks(&self) {
        let hooks = unpoisoned(self.hooks.lock()).take();
        run_all(hooks.unwrap_or_default());
    }
}

impl Driver for Lifecycle {
    fn start(self: Arc<Self>, remote: Arc<Remote>) -> io::Result<()> {
        let selector = unpoisoned(self.selector.lock()).take().expect("a loop starts once");
        let thread = thread::Builder::new().name(self.name.clone());
        let event_loop = EventLoop { remote, life: self };
        thread.spawn(move || {
            CURRENT.set(Some(event_loop.clone()));
            guard("an event loop", || runner::run(&event_loop, selector));
            CURRENT.take();
            event_loop.life.retire(&event_loop.remote);
        })?;
        Ok(())
    }

    fn wake(&self) {
        if let Some(Err(error)) = unpoisoned(self.waker.lock()).as_ref().map(Waker::wake) {
            tracing::error!(%error, event_loop = self.name, "an event loop could not be woken");
        }
    }

    fn retire(&self, remote: &Remote) {
        self.run_last_hooks();
        unpoisoned(self.selector.lock()).take();
        unpoisoned(self.waker.lock()).take();
        remote.advance(LoopState::Terminated);
        self.terminated.try_success(());
    }
}

fn run_all(hooks: Vec<Hook>) -> bool {
    let any = !hooks.is_empty();
    hooks.into_iter().for_each(|(_, hook)| guard("a shutdown hook", hook));
    any
}
