//! Which executor, and which thread, the caller is on.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Executor;

thread_local! {
    static CURRENT: RefCell<Option<Rc<Executor>>> = const { RefCell::new(None) };
    static THREAD: Cell<u64> = const { Cell::new(0) };
}

/// Gives the thread back its previous executor when dropped.
#[must_use]
pub(crate) struct EnterGuard(Option<Rc<Executor>>);

impl Executor {
    /// Makes this the thread's current executor.
    pub(crate) fn enter(self: &Rc<Self>) -> EnterGuard {
        EnterGuard(CURRENT.try_with(|current| current.replace(Some(self.clone()))).ok().flatten())
    }

    #[inline]
    pub(crate) fn current() -> Option<Rc<Self>> {
        CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
    }
}

impl Drop for EnterGuard {
    fn drop(&mut self) {
        drop(CURRENT.try_with(|current| current.replace(self.0.take())));
    }
}

/// A number that no other thread ever has, or zero on a thread that never owned an executor.
#[inline]
pub(super) fn thread_number() -> u64 {
    THREAD.get()
}

pub(super) fn assign_thread_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    if THREAD.get() == 0 {
        THREAD.set(NEXT.fetch_add(1, Relaxed));
    }
    THREAD.get()
}
