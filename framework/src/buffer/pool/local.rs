//! The calling thread's arena.

use std::cell::{Cell, RefCell};
use std::ptr::{self, NonNull};

use super::arena::{Arena, State};
use super::block::{Header, Memory};
use super::sync::Arc;
use super::{PoolConfig, PoolStats};

// `CURRENT` points to the arena in `OWNER`, or is null. It has no destructor, so reading it is one load.
#[cfg(not(netwright_loom))]
thread_local! {
    static CURRENT: Cell<*const Arena> = const { Cell::new(ptr::null()) };
    static OWNER: RefCell<Option<Owner>> = const { RefCell::new(None) };
}
#[cfg(netwright_loom)]
loom::thread_local! {
    static CURRENT: Cell<*const Arena> = Cell::new(ptr::null());
    static OWNER: RefCell<Option<Owner>> = RefCell::new(None);
}

/// The right to use an arena without its lock. Dropping it retires the arena.
struct Owner(Arc<Arena>);

impl Owner {
    fn new(config: PoolConfig) -> Self {
        Self(Arena::new(config))
    }

    fn with<R>(&self, f: impl FnOnce(&Arc<Arena>, &mut State) -> R) -> R {
        let collect_first = |state: &mut State| {
            self.0.collect(state);
            f(&self.0, state)
        };
        // SAFETY: this is the owner, and nothing in this module calls out while it has the state.
        unsafe { self.0.with_state(collect_first) }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = CURRENT.try_with(|current| current.set(ptr::null()));
        // SAFETY: this is the owner, and with `CURRENT` cleared the thread has no other way to the state.
        unsafe { self.0.retire() };
    }
}

#[inline(always)]
fn current() -> *const Arena {
    CURRENT.try_with(Cell::get).unwrap_or(ptr::null())
}

#[inline(always)]
fn is_local(header: &Header) -> bool {
    ptr::eq(current(), &*header.arena)
}

/// Runs `f` on this thread's arena, if it has one.
#[inline(always)]
fn with_current<R>(f: impl FnOnce(&mut State) -> R) -> Option<R> {
    // SAFETY: `CURRENT` is set only while this thread owns that arena, and nothing in this module calls out
    // while it has the state.
    unsafe { Some(current().as_ref()?.with_state(f)) }
}

/// Runs `f` on this thread's arena, which is made on first use and has collected what other threads freed.
fn with_arena<R>(f: impl FnOnce(&Arc<Arena>, &mut State) -> R) -> R {
    if OWNER.try_with(|_| ()).is_err() {
        // The thread is exiting and its arena is retired, so this call gets one of its own.
        return Owner::new(PoolConfig::default()).with(f);
    }
    if current().is_null() {
        configure(PoolConfig::default());
    }
    OWNER.with(|owner| owner.borrow().as_ref().expect("just configured").with(f))
}

/// Gives this thread a new arena. Buffers from an earlier one stay valid.
pub(crate) fn configure(config: PoolConfig) {
    OWNER.with(|owner| {
        drop(owner.take());
        let new = Owner::new(config);
        CURRENT.with(|current| current.set(&raw const *new.0));
        owner.replace(Some(new));
    });
}

#[inline]
pub(super) fn allocate(size: usize) -> Box<Header> {
    with_current(|state| state.take_cached(size)).flatten().unwrap_or_else(|| allocate_uncached(size))
}

#[cold]
#[inline(never)]
fn allocate_uncached(size: usize) -> Box<Header> {
    with_arena(|arena, state| state.take_cached(size).unwrap_or_else(|| state.allocate(arena, size)))
}

pub(super) fn adopt(memory: Memory, base: NonNull<u8>, capacity: usize) -> Box<Header> {
    with_arena(|arena, state| state.issue(arena, memory, base, capacity))
}

/// Counts a block that was just allocated, and returns whether it is over the pin budget.
#[inline]
pub(super) fn count_read_buffer(header: &Header) -> bool {
    with_current(|state| state.count_read_buffer(header)).unwrap_or(false)
}

pub(super) fn chunk_size() -> usize {
    with_arena(|_, state| state.chunk_size())
}

pub(super) fn count_export(header: &Header) {
    if is_local(header) {
        with_current(|state| state.count_export(header));
    }
}

#[inline]
pub(super) fn free(header: Box<Header>) {
    if matches!(header.memory, Memory::Pooled(_)) && is_local(&header) {
        with_current(|state| state.free(header));
    } else {
        free_unusual(header);
    }
}

#[cold]
#[inline(never)]
fn free_unusual(mut header: Box<Header>) {
    if !matches!(header.memory, Memory::Pooled(_)) {
        // Dropping a `Bytes` can run any code, so it happens before the arena is entered.
        drop(std::mem::replace(&mut header.memory, Memory::Gone));
    }
    if is_local(&header) {
        with_current(|state| state.free(header));
    } else {
        header.arena.clone().free_from_afar(header);
    }
}

/// What this thread's pool holds, after taking back the buffers that other threads have freed.
pub fn pool_stats() -> PoolStats {
    with_arena(|_, state| state.stats())
}

/// Gives the system back the memory of this thread's pool that has been unused since the previous call.
///
/// Returns whether a later call could give back more. Event loops call this by themselves; another thread
/// that is done with a burst of buffers can call it twice.
pub fn trim() -> bool {
    !current().is_null() && with_arena(|_, state| state.trim())
}
