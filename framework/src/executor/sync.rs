//! The primitives behind wake-ups and promises, swapped for loom's when it checks that code.

#[cfg(not(netwright_loom))]
pub(crate) use std::sync::{Condvar, Mutex, MutexGuard, atomic::AtomicBool, atomic::AtomicU8};
use std::sync::{LockResult, PoisonError};

#[cfg(netwright_loom)]
pub(crate) use loom::sync::{Condvar, Mutex, MutexGuard, atomic::AtomicBool, atomic::AtomicU8};

/// A panic under one of our locks leaves its data whole, and must not spread to other threads.
#[inline]
pub(crate) fn unpoisoned<G>(result: LockResult<G>) -> G {
    result.unwrap_or_else(PoisonError::into_inner)
}
