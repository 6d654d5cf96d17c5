//! Everything that threads share comes through here, so that loom checks the code that ships.

#[cfg(netwright_loom)]
pub(super) use loom::{
    cell::UnsafeCell,
    sync::{Arc, Mutex, atomic},
};
#[cfg(not(netwright_loom))]
pub(super) use std::sync::{Arc, Mutex, atomic};

/// The standard cell behind loom's interface.
#[cfg(not(netwright_loom))]
pub(super) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

#[cfg(not(netwright_loom))]
impl<T> UnsafeCell<T> {
    pub(super) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline(always)]
    pub(super) fn with_mut<R>(&self, f: impl FnOnce(*mut T) -> R) -> R {
        f(self.0.get())
    }
}
