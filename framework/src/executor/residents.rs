//! The channels that live on a loop, and the lists of those that want a call without an event.

use std::any::Any;
use std::cell::RefCell;
use std::os::fd::RawFd;
use std::rc::Rc;

use super::{Executor, Key, Slab, guard};
use crate::Error;

/// Channels that keep deferring each other get this many passes before the loop polls again.
const DEFERRED_PASSES: usize = 4;
/// What is deferred, such as a small reply, waits for no more polled channels than this.
const EVENTS_PER_DEFERRED: usize = 64;

bitflags::bitflags! {
    /// What the selector reported. A closed or error hint sets all three; none means "your turn again".
    #[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
    pub(crate) struct Readiness: u8 {
        const READABLE = 1;
        const WRITABLE = 2;
        const HANGUP = 4;
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum ShutdownPhase {
    StopAccepting,
    /// Tell the handlers, finish, and leave the loop.
    Drain,
    /// Time is up: leave now.
    Abort,
}

/// A channel living on a loop.
pub(crate) trait Resident: Any {
    fn ready(&self, readiness: Readiness);
    fn shut_down(&self, phase: ShutdownPhase);
    /// The descriptor, while it is registered with the selector.
    fn fd(&self) -> Option<RawFd>;
    /// It could not be moved to a new selector.
    fn fail(&self, error: Error);
}

#[derive(Default)]
pub(super) struct Residents {
    slab: RefCell<Slab<Rc<dyn Resident>>>,
    next_turn: RefCell<Vec<Key>>,
    deferred: RefCell<Vec<Key>>,
    /// Swapped with a list that is being served, so that neither is allocated again.
    spares: RefCell<Vec<Vec<Key>>>,
    /// Once draining has begun, those that have not been told.
    pub(super) newcomers: RefCell<Option<Vec<Key>>>,
}

impl Residents {
    #[inline]
    pub(super) fn any_waiting(&self) -> bool {
        !self.next_turn.borrow().is_empty()
            || !self.deferred.borrow().is_empty()
            || self.newcomers.borrow().as_ref().is_some_and(|keys| !keys.is_empty())
    }

    #[inline]
    fn take(&self, list: &RefCell<Vec<Key>>) -> Option<Vec<Key>> {
        let empty = list.borrow().is_empty();
        (!empty).then(|| list.replace(self.spares.borrow_mut().pop().unwrap_or_default()))
    }
}

impl Executor {
    pub(crate) fn insert<R: Resident>(&self, make: impl FnOnce(Key) -> Rc<R>) -> Rc<R> {
        let key = self.residents.slab.borrow_mut().reserve();
        let resident = make(key);
        self.residents.slab.borrow_mut().fill(key, resident.clone());
        if let Some(newcomers) = &mut *self.residents.newcomers.borrow_mut() {
            newcomers.push(key);
        }
        resident
    }

    pub(crate) fn remove(&self, key: Key) {
        let resident = self.residents.slab.borrow_mut().remove(key);
        drop(resident);
    }

    #[inline]
    pub(crate) fn resident(&self, key: Key) -> Option<Rc<dyn Resident>> {
        self.residents.slab.borrow().get(key).cloned()
    }

    pub(crate) fn resident_count(&self) -> usize {
        self.residents.slab.borrow().len()
    }

    pub(crate) fn resident_keys(&self) -> Vec<Key> {
        self.residents.slab.borrow().keys()
    }

    /// Asks for a call in the next turn, after the channels that were polled. Callers ask once.
    #[inline]
    pub(crate) fn next_turn(&self, key: Key) {
        self.residents.next_turn.borrow_mut().push(key);
    }

    /// Asks for a call at the end of the current phase, with no poll in between. Callers ask once.
    #[inline]
    pub(crate) fn defer(&self, key: Key) {
        self.residents.deferred.borrow_mut().push(key);
    }

    /// Calls a resident, if it is still there, under the panic guard.
    #[inline]
    pub(crate) fn visit(&self, key: Key, call: impl FnOnce(&dyn Resident)) {
        if let Some(resident) = self.resident(key) {
            guard("a channel", move || call(&*resident));
        }
    }

    /// The I/O phase: the polled channels, then those that asked for this turn, then the deferred.
    #[inline]
    pub(crate) fn run_ready(&self, events: impl Iterator<Item = (Key, Readiness)>) {
        let waiting = self.residents.take(&self.residents.next_turn);
        for (count, (key, readiness)) in (1usize..).zip(events) {
            self.visit(key, |resident| resident.ready(readiness));
            if count.is_multiple_of(EVENTS_PER_DEFERRED) {
                self.run_deferred();
            }
        }
        if let Some(keys) = waiting {
            self.serve(keys);
        }
        self.run_deferred();
    }

    #[inline]
    pub(crate) fn run_deferred(&self) {
        for _ in 0..DEFERRED_PASSES {
            let Some(keys) = self.residents.take(&self.residents.deferred) else { return };
            self.serve(keys);
        }
        self.residents.next_turn.borrow_mut().append(&mut self.residents.deferred.borrow_mut());
    }

    fn serve(&self, mut keys: Vec<Key>) {
        for key in keys.drain(..) {
            self.visit(key, |resident| resident.ready(Readiness::empty()));
        }
        self.residents.spares.borrow_mut().push(keys);
    }
}
