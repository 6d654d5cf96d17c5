//! The state of a timer as its handles see it, from any thread.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU8, AtomicU64, fence};
use std::sync::{Arc, OnceLock};

use super::LoopError;
use super::handle::reported;
use crate::executor::{Deadline, Executor, Key, Remote, Submit, TimerKey, catch};
use crate::promise::{ChannelFuture, Promise};

/// A one-shot timer has started, and can no longer be cancelled.
const STARTED: u8 = 1;
const FINISHED: u8 = 2;
const CANCELLED: u8 = 4;
/// Somebody has asked for the future, so there is a promise to keep up to date.
const WATCHED: u8 = 8;

const MAX_SPARES: usize = 64;

thread_local! {
    static SPARES: RefCell<VecDeque<Spare>> = const { RefCell::new(VecDeque::new()) };
}

/// What a timer shares with its handles.
pub(super) struct Ticket {
    state: AtomicU8,
    /// The executor's key for the next run, or zero. Only the loop touches it.
    timer: AtomicU64,
    remote: Arc<Remote>,
    promise: OnceLock<Promise>,
}

impl Ticket {
    /// A ticket for a new timer. `local` says that this is its loop's thread.
    #[inline]
    pub(super) fn issue(remote: &Arc<Remote>, local: bool) -> (Share, Claim) {
        let Spare { ticket, twin } = local.then(Spare::take).flatten().unwrap_or_else(|| {
            let ticket =
                Self { state: 0.into(), timer: 0.into(), remote: remote.clone(), promise: OnceLock::new() };
            Spare { ticket: Arc::new(ticket), twin: None }
        });
        (Share(twin.or_else(|| Some(ticket.clone()))), Claim(Some(ticket)))
    }

    #[inline]
    pub(super) fn is_cancelled(&self) -> bool {
        self.state.load(Acquire) & CANCELLED != 0
    }

    pub(super) fn is_done(&self) -> bool {
        self.state.load(Acquire) & (FINISHED | CANCELLED) != 0
    }

    pub(super) fn future(self: &Arc<Self>) -> ChannelFuture {
        let promise = self.promise();
        let state = self.state.fetch_or(WATCHED, AcqRel);
        if state & STARTED != 0 {
            promise.set_uncancellable();
        }
        if state & WATCHED == 0 {
            let ticket = Arc::downgrade(self);
            promise.on_cancel(move || _ = ticket.upgrade().map(|ticket| ticket.cancel()));
        }
        if state & CANCELLED != 0 {
            promise.future().cancel();
        } else if state & FINISHED != 0 {
            promise.try_success(());
        }
        promise.future()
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
    pub(super) fn cancel(self: &Arc<Self>) -> bool {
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

    pub(super) fn run_once(&self, task: impl FnOnce()) {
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
    pub(super) fn fail(&self, panic: LoopError) {
        let promise = self.promise();
        self.leave_pending(STARTED);
        promise.try_failure(reported(panic));
        self.state.fetch_or(FINISHED, AcqRel);
    }
}

/// A handle's share of a ticket.
#[derive(Clone)]
pub(super) struct Share(Option<Arc<Ticket>>);

impl Deref for Share {
    type Target = Arc<Ticket>;

    #[inline]
    fn deref(&self) -> &Arc<Ticket> {
        self.0.as_ref().expect("a share has its ticket until it is dropped")
    }
}

impl Drop for Share {
    #[inline]
    fn drop(&mut self) {
        _ = SPARES.try_with(|spares| {
            if let Some(last) = spares.borrow_mut().back_mut()
                && last.twin.is_none()
                && Arc::ptr_eq(&last.ticket, self)
            {
                last.twin = self.0.take();
            }
        });
    }
}

/// The loop's share of a ticket. Dropped before the timer is over, it cancels it.
pub(super) struct Claim(Option<Arc<Ticket>>);

impl Claim {
    /// Sets the executor's timer, unless the ticket has been cancelled.
    #[inline(always)]
    pub(super) fn arm(
        self,
        executor: &Executor,
        deadline: Deadline,
        run: impl FnOnce(&Rc<Executor>, Self) + 'static,
    ) {
        if !self.is_cancelled() {
            executor.schedule_at(deadline, |TimerKey(key)| {
                self.timer.store(key.to_bits(), Relaxed);
                move |executor: &Rc<Executor>| run(executor, self)
            });
        }
    }
}

impl Deref for Claim {
    type Target = Ticket;

    #[inline]
    fn deref(&self) -> &Ticket {
        self.0.as_ref().expect("a claim has its ticket until it is dropped")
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
            Spare::keep(ticket);
        }
    }
}

/// A ticket of this thread's loop whose timer is over. Using it again saves an allocation, and
/// keeping its handle's reference too saves two atomic operations.
struct Spare {
    ticket: Arc<Ticket>,
    twin: Option<Arc<Ticket>>,
}

impl Spare {
    #[inline]
    fn keep(ticket: Arc<Ticket>) {
        _ = SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.len() < MAX_SPARES {
                spares.push_back(Self { ticket, twin: None });
            }
        });
    }

    /// The oldest spare, if no handle to it is left. One whose handle stays is given up in the end.
    #[inline]
    fn take() -> Option<Self> {
        let (spare, unshared) = SPARES.with_borrow_mut(|spares| {
            let Self { ticket, twin } = spares.front()?;
            let unshared = Arc::strong_count(ticket) == 1 + usize::from(twin.is_some());
            (unshared || spares.len() == MAX_SPARES).then(|| spares.pop_front())?.zip(Some(unshared))
        })?;
        // Pairs with the release in the drop of the last handle.
        fence(Acquire);
        (unshared && spare.ticket.promise.get().is_none()).then(|| {
            spare.ticket.state.store(0, Relaxed);
            spare
        })
    }
}
