use std::mem;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::slice;

use super::block::Block;

/// Initialised bytes that stay valid and unchanged, except through this view, for as long as it lives.
///
/// Whatever is not inlined here takes and returns values, so that a view can stay in registers.
pub(in crate::buffer) struct View {
    pub(super) ptr: NonNull<u8>,
    pub(super) len: usize,
    /// `None` for static bytes.
    pub(super) block: Option<Block>,
}

impl Default for View {
    #[inline]
    fn default() -> Self {
        Self::from_static(&[])
    }
}

impl View {
    #[inline]
    pub const fn from_static(bytes: &'static [u8]) -> Self {
        Self { ptr: NonNull::from_ref(bytes).cast(), len: bytes.len(), block: None }
    }

    #[inline]
    pub fn copy_of(bytes: &[u8]) -> Self {
        if bytes.is_empty() { Self::default() } else { Self::fill(Block::allocate(bytes.len()), bytes) }
    }

    /// Copies `bytes` to the start of a new block.
    #[inline]
    pub(super) fn fill(block: Block, bytes: &[u8]) -> Self {
        assert!(bytes.len() <= block.capacity);
        // SAFETY: the block has the room, and is new, so nothing else refers to it.
        unsafe { copy(bytes, block.base.as_ptr()) };
        Self::start_of(block, bytes.len())
    }

    /// The first `len` bytes of a new block, which are initialised.
    #[inline]
    pub(super) fn start_of(block: Block, len: usize) -> Self {
        block.mark.set(block.base.addr().get() + len);
        Self { ptr: block.base, len, block: Some(block) }
    }

    #[inline(always)]
    pub const fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub const fn as_slice(&self) -> &[u8] {
        // SAFETY: this is the type's invariant.
        unsafe { slice::from_raw_parts(self.ptr.as_ptr(), self.len) }
    }

    /// The same view, moved field by field.
    #[inline(always)]
    pub fn rebuilt(self) -> Self {
        Self { ptr: self.ptr, len: self.len, block: self.block }
    }

    /// The address after the last byte.
    #[inline(always)]
    pub(super) fn end(&self) -> usize {
        self.ptr.addr().get() + self.len
    }

    /// The size of the allocation that this view keeps alive.
    #[inline]
    pub fn block_size(&self) -> usize {
        self.block.as_ref().map_or(0, |block| block.capacity)
    }

    #[inline(always)]
    #[track_caller]
    fn check(&self, index: usize) {
        if index > self.len {
            out_of_bounds(index, self.len);
        }
    }

    #[inline(always)]
    #[track_caller]
    pub fn advance(&mut self, count: usize) {
        self.check(count);
        // SAFETY: `count` is within the view.
        self.ptr = unsafe { self.ptr.add(count) };
        self.len -= count;
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline(always)]
    #[track_caller]
    pub fn split_to(&mut self, len: usize) -> Self {
        let ptr = self.ptr;
        self.advance(len);
        self.part(ptr, len)
    }

    /// A second view of some of the bytes.
    #[inline]
    #[track_caller]
    pub fn share(&self, range: Range<usize>) -> Self {
        let bytes = &self.as_slice()[range];
        if let Some(block) = &self.block
            && block.sole_end.get() == self.end()
        {
            block.sole_end.set(0);
        }
        // SAFETY: the range was just checked. Going from `ptr` keeps the right to write.
        self.part(unsafe { self.ptr.add(bytes.as_ptr().addr() - self.ptr.addr().get()) }, bytes.len())
    }

    /// A view of bytes that this one covers, or just did; a copy if they are too few to pin the block.
    #[inline(always)]
    fn part(&self, ptr: NonNull<u8>, len: usize) -> Self {
        match &self.block {
            Some(block) if len < block.copy_below.get() => {
                // SAFETY: the bytes are initialised, and `self` keeps their block alive.
                let block = copy_out(unsafe { slice::from_raw_parts(ptr.as_ptr(), len) });
                Self { ptr: block.as_ref().map_or(NonNull::dangling(), |block| block.base), len, block }
            }
            Some(block) => Self { ptr, len, block: Some(block.clone()) },
            None => {
                std::hint::cold_path();
                Self { ptr, len, block: None }
            }
        }
    }

    /// Lets go of the block if this view is too short to pin it.
    #[inline]
    pub fn unpin(&mut self) {
        if self.block.as_ref().is_some_and(|block| self.len < block.copy_below.get()) {
            *self = self.part(self.ptr, self.len);
        }
    }

    /// Takes in `next` without a copy if it starts where this view ends.
    #[inline]
    pub fn join(&mut self, next: Self) -> Result<(), Self> {
        match (&self.block, &next.block) {
            (Some(a), Some(b)) if a.as_ptr() == b.as_ptr() && self.end() == next.ptr.addr().get() => {
                a.sole_end.set(0);
                self.len += next.len;
                Ok(())
            }
            _ => Err(next),
        }
    }

    /// The bytes, if it is certain that no other view covers any of them.
    #[inline]
    pub fn exclusive(&mut self) -> Option<&mut [u8]> {
        if self.len == 0 {
            return Some(&mut []);
        }
        let block = self.block.as_ref()?;
        if block.sole_end.get() != self.end() {
            if !block.is_unique() {
                return None;
            }
            // Splitting keeps views apart, so this stays true of the last part until that is shared.
            block.sole_end.set(self.end());
        }
        block.text_end.set(0);
        // SAFETY: the block is writable, and no other view or export covers these bytes.
        Some(unsafe { slice::from_raw_parts_mut(self.ptr.as_ptr(), self.len) })
    }

    /// The bytes, which are copied first unless they are exclusive.
    #[inline]
    pub fn make_mut(&mut self) -> &mut [u8] {
        if self.exclusive().is_none() {
            let len = self.len;
            *self = mem::take(self).moved(len);
        }
        self.exclusive().expect("a new block is exclusive")
    }

    /// The same bytes at the start of a new read buffer of at least `capacity` bytes.
    #[inline(never)]
    pub fn moved(self, capacity: usize) -> Self {
        Self::fill(Block::allocate_for_reading(capacity), self.as_slice())
    }
}

impl Clone for View {
    #[inline]
    fn clone(&self) -> Self {
        self.share(0..self.len)
    }
}

#[cold]
#[inline(never)]
fn copy_out(bytes: &[u8]) -> Option<Block> {
    View::copy_of(bytes).block
}

#[cold]
#[inline(never)]
#[track_caller]
fn out_of_bounds(index: usize, len: usize) -> ! {
    panic!("index {index} is past the end of a buffer of {len} bytes")
}

/// Copies `from`, with two overlapping moves instead of a call when it is short.
///
/// # Safety
/// `to` must be valid for `from.len()` bytes of writes, apart from `from`.
#[inline(always)]
pub(super) unsafe fn copy(from: &[u8], to: *mut u8) {
    /// Needs a length from `N` to `2 * N`.
    #[inline(always)]
    unsafe fn both_ends<const N: usize>(from: *const u8, to: *mut u8, len: usize) {
        // SAFETY: both moves are within the first `len` bytes.
        unsafe {
            ptr::copy_nonoverlapping(from, to, N);
            ptr::copy_nonoverlapping(from.add(len - N), to.add(len - N), N);
        }
    }
    let (from, len) = (from.as_ptr(), from.len());
    // SAFETY: the caller vouches for `len` bytes, and each arm has the length that it needs.
    unsafe {
        if len > 64 {
            ptr::copy_nonoverlapping(from, to, len);
        } else if len > 32 {
            both_ends::<32>(from, to, len);
        } else if len >= 16 {
            both_ends::<16>(from, to, len);
        } else if len >= 8 {
            both_ends::<8>(from, to, len);
        } else if len >= 4 {
            both_ends::<4>(from, to, len);
        } else if len >= 2 {
            both_ends::<2>(from, to, len);
        } else if len == 1 {
            *to = *from;
        }
    }
}
