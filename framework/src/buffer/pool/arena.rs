use std::mem;
use std::ptr::NonNull;
use std::sync::PoisonError;

use super::block::{Header, HeaderStack, Memory};
use super::chunk::Age;
use super::mapping::Mapping;
use super::size_class::{self, CLASSES, LARGEST_CACHED};
use super::store::Store;
use super::sync::atomic::{AtomicBool, Ordering};
use super::sync::{Arc, Mutex, UnsafeCell};
use super::{PoolConfig, PoolStats};

const MAX_SPARE_HEADERS: u32 = 32768;

/// One thread's pool. Every header keeps it alive, so buffers may outlive the thread.
pub(super) struct Arena {
    /// Belongs to the owning thread until that retires the arena, and then to whoever locks `inbox`.
    state: UnsafeCell<State>,
    /// Blocks that other threads have finished with. `None` once the arena is retired.
    inbox: Mutex<Option<HeaderStack>>,
    /// Saves the owner from locking an empty inbox.
    has_mail: AtomicBool,
}

// SAFETY: one thread at a time uses `state`, as its comment says, and the headers in it and in the inbox have
// no holder on any thread.
unsafe impl Send for Arena {}
// SAFETY: as for `Send`.
unsafe impl Sync for Arena {}

impl Arena {
    pub(super) fn new(config: PoolConfig) -> Arc<Self> {
        let state = State {
            cache: std::array::from_fn(|_| HeaderStack::default()),
            spare_headers: HeaderStack::default(),
            store: Store::new(config),
            config,
            issued: PoolStats::default(),
            exported: 0,
            used_at_trim: 0,
        };
        Arc::new(Self {
            state: UnsafeCell::new(state),
            inbox: Mutex::new(Some(HeaderStack::default())),
            has_mail: AtomicBool::new(false),
        })
    }

    /// # Safety
    /// The caller must have the right to `state`, and `f` must not come back here.
    #[inline(always)]
    pub(super) unsafe fn with_state<R>(&self, f: impl FnOnce(&mut State) -> R) -> R {
        // SAFETY: the caller has the only access.
        self.state.with_mut(|state| f(unsafe { &mut *state }))
    }

    /// Takes a block back on a thread that does not own the arena.
    pub(super) fn free_from_afar(&self, header: Box<Header>) {
        let mut inbox = self.inbox.lock().unwrap_or_else(PoisonError::into_inner);
        match &mut *inbox {
            Some(inbox) => {
                inbox.push(header);
                self.has_mail.store(true, Ordering::Relaxed);
            }
            // SAFETY: the arena is retired and we hold the lock.
            None => unsafe { self.with_state(|state| state.free_retired(header)) },
        }
    }

    /// Takes in what other threads have freed.
    pub(super) fn collect(&self, state: &mut State) {
        if self.has_mail.load(Ordering::Relaxed) {
            let mut inbox = self.inbox.lock().unwrap_or_else(PoisonError::into_inner);
            self.has_mail.store(false, Ordering::Relaxed);
            let mut mail = inbox.as_mut().map(mem::take).unwrap_or_default();
            drop(inbox);
            while let Some(header) = mail.pop() {
                state.free(header);
            }
        }
    }

    /// Gives back all that is free, and leaves the rest to whichever threads free it.
    ///
    /// # Safety
    /// Only the owner may call this, and it is the owner no longer.
    pub(super) unsafe fn retire(&self) {
        let mut inbox = self.inbox.lock().unwrap_or_else(PoisonError::into_inner);
        let mut mail = inbox.take().unwrap_or_default();
        let empty = |state: &mut State| {
            while let Some(header) = mail.pop() {
                state.free(header);
            }
            // Nothing is used between the two, so the second finds everything idle.
            state.trim();
            state.trim();
        };
        // SAFETY: the caller was the owner, and now holds the lock.
        unsafe { self.with_state(empty) };
    }
}

/// The part of an arena that takes no lock.
pub(super) struct State {
    /// Freed blocks by size class, each with its header, ready to go out again.
    cache: [HeaderStack; CLASSES],
    spare_headers: HeaderStack,
    store: Store,
    config: PoolConfig,
    /// Counts cached blocks as live, so that the cache has nothing to count.
    issued: PoolStats,
    /// Live blocks that may come back through the inbox.
    exported: usize,
    used_at_trim: usize,
}

impl State {
    #[inline]
    pub(super) fn take_cached(&mut self, size: usize) -> Option<Box<Header>> {
        if size > LARGEST_CACHED { None } else { self.cache[size_class::class_of(size) % CLASSES].pop() }
    }

    pub(super) fn chunk_size(&self) -> usize {
        self.config.chunk_size()
    }

    pub(super) fn allocate(&mut self, arena: &Arc<Arena>, size: usize) -> Box<Header> {
        assert!(size > 0);
        if size > self.chunk_size() {
            let mapping = Mapping::dense(size);
            let base = mapping.at(0);
            return self.issue(arena, Memory::Huge(mapping), base, size);
        }
        let size = size_class::rounded(size);
        let (slot, base) = self.store.allocate(size);
        let mut header = self.issue(arena, Memory::Pooled(slot), base, size);
        header.class = size_class::class_of(size) as u8;
        header.cache_limit = size_class::cache_limit(size);
        header
    }

    /// Puts a header on some memory.
    pub(super) fn issue(
        &mut self,
        arena: &Arc<Arena>,
        memory: Memory,
        base: NonNull<u8>,
        capacity: usize,
    ) -> Box<Header> {
        let mut header = self.spare_headers.pop().unwrap_or_else(|| Box::new(Header::new(arena.clone())));
        header.is_huge = matches!(memory, Memory::Huge(_));
        (header.memory, header.base, header.capacity, header.cache_limit) = (memory, base, capacity, 0);
        self.issued.live_buffers += 1;
        self.issued.used_bytes += capacity;
        if header.is_huge {
            self.issued.huge_buffers += 1;
            self.issued.huge_bytes += capacity;
        }
        header
    }

    /// Returns whether the read buffers are now over the pin budget.
    #[inline]
    pub(super) fn count_read_buffer(&mut self, header: &Header) -> bool {
        header.is_read_buffer.set(true);
        self.issued.read_buffer_bytes += header.capacity;
        self.issued.read_buffer_bytes > self.config.pin_budget
    }

    pub(super) fn count_export(&mut self, header: &Header) {
        self.exported += usize::from(!header.was_exported.replace(true));
    }

    /// Takes back a block whose memory is pooled or gone.
    #[inline]
    pub(super) fn free(&mut self, header: Box<Header>) {
        if header.is_read_buffer.get() {
            header.is_read_buffer.set(false);
            self.issued.read_buffer_bytes -= header.capacity;
        }
        if header.was_exported.get() {
            header.was_exported.set(false);
            self.exported -= 1;
        }
        let cache = &mut self.cache[usize::from(header.class) % CLASSES];
        if cache.len() < header.cache_limit { cache.push(header) } else { self.free_uncached(header) }
    }

    #[inline(never)]
    fn free_uncached(&mut self, header: Box<Header>) {
        let header = self.dismantle(header, Age::Recent);
        if self.spare_headers.len() < MAX_SPARE_HEADERS {
            self.spare_headers.push(header);
        }
    }

    /// Nobody trims a retired arena, so it trims itself each time its use has halved.
    fn free_retired(&mut self, header: Box<Header>) {
        self.dismantle(header, Age::Idle);
        if self.issued.used_bytes <= self.used_at_trim / 2 {
            self.trim();
        }
    }

    fn dismantle(&mut self, mut header: Box<Header>, age: Age) -> Box<Header> {
        if let Memory::Pooled(slot) = mem::replace(&mut header.memory, Memory::Gone) {
            self.store.free(slot, age);
        }
        self.issued.live_buffers -= 1;
        self.issued.used_bytes -= header.capacity;
        if header.is_huge {
            self.issued.huge_buffers -= 1;
            self.issued.huge_bytes -= header.capacity;
        }
        header
    }

    pub(super) fn trim(&mut self) -> bool {
        for class in 0..CLASSES {
            let mut idle = self.cache[class].take_idle();
            while let Some(header) = idle.pop() {
                self.dismantle(header, Age::Idle);
            }
        }
        self.spare_headers.take_idle();
        self.used_at_trim = self.issued.used_bytes;
        let holds_headers = self.cache.iter().chain([&self.spare_headers]).any(|stack| stack.len() > 0);
        self.store.trim() || holds_headers || self.exported > 0
    }

    pub(super) fn stats(&self) -> PoolStats {
        let mut stats = self.issued;
        for (class, cache) in self.cache.iter().enumerate().filter(|(_, cache)| cache.len() > 0) {
            stats.cached_buffers += cache.len() as usize;
            stats.cached_bytes += cache.len() as usize * size_class::size_of(class);
        }
        stats.live_buffers -= stats.cached_buffers;
        stats.used_bytes -= stats.cached_bytes;
        stats.reserved_bytes = stats.huge_bytes;
        stats.committed_bytes = stats.huge_bytes;
        self.store.add_to(&mut stats);
        stats
    }
}
