use std::cell::Cell;
use std::ops::Deref;
use std::ptr::NonNull;

use bytes::Bytes;

use super::arena::Arena;
use super::local;
use super::mapping::Mapping;
use super::store::Slot;
use super::sync::Arc;
use super::sync::atomic::{AtomicUsize, Ordering};

/// What a block's bytes are part of.
pub(super) enum Memory {
    Pooled(Slot),
    Huge(#[expect(dead_code, reason = "held to be dropped")] Mapping),
    Vec(Vec<u8>),
    /// Read-only.
    Bytes(Bytes),
    Gone,
}

/// The state of one allocation. Positions are addresses, and 0 is none.
///
/// The cells belong to the thread that allocated it for as long as that thread has a [`Block`]. Other threads
/// touch only `holders`, until they are the last holder.
#[repr(C)]
pub(super) struct Header {
    /// The number of `Block`s.
    refs: Cell<u64>,
    /// Views shorter than this are copied instead of shared. At least 1, so that empty ones hold nothing.
    pub(super) copy_below: Cell<usize>,
    /// The bytes from `text_start` to `text_end` are valid UTF-8.
    pub(super) text_start: Cell<usize>,
    pub(super) text_end: Cell<usize>,
    /// No view reaches past this, so one that ends here may grow in place. None while a writer has the rest.
    pub(super) mark: Cell<usize>,
    /// No view reaches past this, and one that ends here shares its bytes with no other.
    pub(super) sole_end: Cell<usize>,
    pub(super) base: NonNull<u8>,
    pub(super) capacity: usize,
    /// The most room to offer to the next socket read.
    pub(super) offer: Cell<usize>,
    /// The link in a cache or in an inbox.
    pub(super) next: Option<NonNull<Header>>,
    pub(super) class: u8,
    pub(super) cache_limit: u32,
    pub(super) is_huge: bool,
    pub(super) is_read_buffer: Cell<bool>,
    pub(super) was_exported: Cell<bool>,
    /// One for all the `Block`s together, and one for each export.
    pub(super) holders: AtomicUsize,
    pub(super) arena: Arc<Arena>,
    pub(super) memory: Memory,
}

impl Header {
    pub(super) fn new(arena: Arc<Arena>) -> Self {
        Self {
            refs: Cell::new(0),
            copy_below: Cell::new(1),
            text_start: Cell::new(0),
            text_end: Cell::new(0),
            mark: Cell::new(0),
            sole_end: Cell::new(0),
            base: NonNull::dangling(),
            capacity: 0,
            offer: Cell::new(0),
            next: None,
            class: 0,
            cache_limit: 0,
            is_huge: false,
            is_read_buffer: Cell::new(false),
            was_exported: Cell::new(false),
            holders: AtomicUsize::new(1),
            arena,
            memory: Memory::Gone,
        }
    }

    /// The address after the last byte.
    #[inline]
    pub(super) fn end(&self) -> usize {
        self.base.addr().get() + self.capacity
    }
}

/// A counted reference to an allocation, confined to the thread that made it.
pub(super) struct Block(NonNull<Header>);

impl Block {
    /// Uninitialised room for at least `size` bytes, which must not be 0.
    #[inline]
    pub(super) fn allocate(size: usize) -> Self {
        Self::first(local::allocate(size))
    }

    /// A block that frames are going to be cut from, which counts towards the pin budget.
    #[inline]
    pub(super) fn allocate_for_reading(size: usize) -> Self {
        let block = Self::allocate(size);
        block.count_as_input();
        block
    }

    /// Puts pooled memory under the pin budget, if it is not there yet.
    #[inline]
    pub(super) fn count_as_input(&self) {
        if !self.is_read_buffer.get()
            && matches!(self.memory, Memory::Pooled(_) | Memory::Huge(_))
            && local::count_read_buffer(self)
        {
            self.copy_below.set(self.capacity / 8);
        }
    }

    /// A block over `capacity` bytes at `base`, which `memory` keeps alive.
    pub(super) fn adopt(memory: Memory, base: NonNull<u8>, capacity: usize) -> Self {
        Self::first(local::adopt(memory, base, capacity))
    }

    #[inline]
    fn first(header: Box<Header>) -> Self {
        header.refs.set(1);
        header.copy_below.set(1);
        header.text_end.set(0);
        header.mark.set(0);
        header.sole_end.set(0);
        Self(NonNull::from(Box::leak(header)))
    }

    /// Whether the caller may write anywhere in the block, because nothing else can see it.
    #[inline]
    pub(super) fn is_unique(&self) -> bool {
        self.refs.get() == 1
            && self.holders.load(Ordering::Acquire) == 1
            && !matches!(self.memory, Memory::Bytes(_))
    }

    #[inline]
    pub(super) fn as_ptr(&self) -> NonNull<Header> {
        self.0
    }

    /// The adopted `Vec`, if there is one and nothing else can see it.
    pub(super) fn into_vec(self) -> Result<Vec<u8>, Self> {
        if !self.is_unique() || !matches!(self.memory, Memory::Vec(_)) {
            return Err(self);
        }
        // SAFETY: this is the only reference to the header.
        match std::mem::replace(unsafe { &mut (*self.0.as_ptr()).memory }, Memory::Gone) {
            Memory::Vec(vec) => Ok(vec),
            _ => unreachable!(),
        }
    }
}

impl Deref for Block {
    type Target = Header;

    #[inline(always)]
    fn deref(&self) -> &Header {
        // SAFETY: the header lives until its last holder lets go.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for Block {
    #[inline(always)]
    fn clone(&self) -> Self {
        self.refs.set(self.refs.get() + 1);
        Self(self.0)
    }
}

impl Drop for Block {
    #[inline(always)]
    fn drop(&mut self) {
        let refs = self.refs.get() - 1;
        self.refs.set(refs);
        if refs == 0 {
            std::hint::cold_path();
            // SAFETY: the last `Block` gives up the hold that they all shared.
            unsafe { release(self.0) };
        }
    }
}

/// Gives up one of a header's `holders`, on any thread. The last one frees it.
///
/// # Safety
/// The caller must own that hold, and must not use the header afterwards.
#[inline(never)]
pub(super) unsafe fn release(header: NonNull<Header>) {
    // SAFETY: the caller's hold keeps the header alive.
    let holders = unsafe { &(*header.as_ptr()).holders };
    // Only a holder adds holders, so a count of one cannot change under us.
    if holders.load(Ordering::Acquire) != 1 {
        if holders.fetch_sub(1, Ordering::AcqRel) != 1 {
            return;
        }
        holders.store(1, Ordering::Relaxed);
    }
    // SAFETY: the header was leaked from a box, and nothing else refers to it now.
    local::free(unsafe { Box::from_raw(header.as_ptr()) });
}

/// A stack of unused headers, linked through themselves.
#[derive(Default)]
pub(super) struct HeaderStack {
    top: Option<NonNull<Header>>,
    len: u32,
    /// The shortest it has been since `take_idle`.
    low_water: u32,
}

impl HeaderStack {
    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.len
    }

    #[inline]
    pub(super) fn push(&mut self, mut header: Box<Header>) {
        header.next = self.top;
        self.top = Some(NonNull::from(Box::leak(header)));
        self.len += 1;
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Box<Header>> {
        // SAFETY: `push` leaked this box, and the stack has owned it since.
        let header = unsafe { Box::from_raw(self.top?.as_ptr()) };
        self.top = header.next;
        self.len -= 1;
        self.low_water = self.low_water.min(self.len);
        Some(header)
    }

    /// Removes the headers that nobody has needed since the previous call.
    pub(super) fn take_idle(&mut self) -> Self {
        let mut wanted = Self::default();
        for _ in self.low_water..self.len {
            wanted.push(self.pop().expect("within the length"));
        }
        let idle = std::mem::take(self);
        while let Some(header) = wanted.pop() {
            self.push(header);
        }
        self.low_water = self.len;
        idle
    }
}

impl Drop for HeaderStack {
    fn drop(&mut self) {
        while self.pop().is_some() {}
    }
}
