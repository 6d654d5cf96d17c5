//! Whether a group keeps up with what is broadcast to it.

use crate::channel::{ChannelId, Core};
use crate::executor::Executor;
use crate::executor::sync::unpoisoned;
use crate::promise::{ChannelFuture, Promise};
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// The group is unwritable while broadcasts of more bytes than this have yet to reach some loop.
const MAX_IN_TRANSIT: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Pressure {
    congested: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Signed, since two threads may report a loop's crossings out of order.
    loops_behind: isize,
    /// Members that a broadcast left unwritable, and that still are.
    blocked: HashSet<ChannelId>,
    relief: Option<Promise>,
}

/// Counts a broadcast as on its way to one loop, until it drops.
pub(super) struct Transit {
    pressure: Arc<Pressure>,
    total: Arc<AtomicUsize>,
    cost: usize,
    /// What was on its way to that loop before it.
    pub ahead: usize,
}

impl Transit {
    pub fn pressure(&self) -> &Arc<Pressure> {
        &self.pressure
    }
}

impl Drop for Transit {
    fn drop(&mut self) {
        let before = self.total.fetch_sub(self.cost, Relaxed);
        if before > MAX_IN_TRANSIT && before - self.cost <= MAX_IN_TRANSIT {
            self.pressure.change(|state| state.loops_behind -= 1);
        }
    }
}

impl Pressure {
    #[inline]
    pub fn is_writable(&self) -> bool {
        !self.congested.load(Relaxed)
    }

    pub fn writable(&self) -> ChannelFuture {
        let mut state = unpoisoned(self.state.lock());
        if self.is_writable() {
            return ChannelFuture::done(Ok(()));
        }
        // Every producer shares it, so it belongs to no loop and none may cancel it.
        let relief =
            state.relief.get_or_insert_with(|| Promise::awaiting(0, |_| Executor::current().is_some()));
        relief.set_uncancellable();
        relief.future()
    }

    pub fn depart(self: &Arc<Self>, total: &Arc<AtomicUsize>, cost: usize) -> Transit {
        let ahead = total.fetch_add(cost, Relaxed);
        if ahead <= MAX_IN_TRANSIT && ahead + cost > MAX_IN_TRANSIT {
            self.change(|state| state.loops_behind += 1);
        }
        Transit { pressure: self.clone(), total: total.clone(), cost, ahead }
    }

    /// Counts a member as blocked until it turns writable or closes.
    #[cold]
    pub fn block(self: &Arc<Self>, core: &Core) {
        let id = core.id();
        if self.change(|state| state.blocked.insert(id)) {
            let (promise, pressure) = (Promise::on(core.executor().remote()), self.clone());
            promise.future().add_listener(move |_| pressure.unblock(id));
            core.wait_until_writable(promise);
        }
    }

    pub fn unblock(&self, id: ChannelId) {
        self.change(|state| state.blocked.remove(&id));
    }

    fn change<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = unpoisoned(self.state.lock());
        let result = change(&mut state);
        let congested = state.loops_behind > 0 || !state.blocked.is_empty();
        self.congested.store(congested, Relaxed);
        let relief = state.relief.take_if(|_| !congested);
        drop(state);
        relief.inspect(|relief| _ = relief.try_success(()));
        result
    }
}
