use std::{mem, slice};

use bytes::buf::UninitSlice;
use bytes::{Buf, BufMut};

use super::block::Block;
use super::view::{View, copy};
use crate::buffer::OutBuf;

/// A view that may own the room after it.
pub(in crate::buffer) struct Writer {
    view: View,
    /// How many bytes from the start of the view belong to this writer alone: either the whole view and its
    /// room, or none, for a view that was adopted.
    capacity: usize,
}

impl Writer {
    #[inline]
    pub const fn new() -> Self {
        Self::adopt(View::from_static(&[]))
    }

    /// A writer that holds `view` and has no room.
    #[inline]
    pub const fn adopt(view: View) -> Self {
        Self { view, capacity: 0 }
    }

    #[inline(always)]
    pub const fn len(&self) -> usize {
        self.view.len
    }

    #[inline]
    pub fn room(&self) -> usize {
        self.capacity.saturating_sub(self.view.len)
    }

    /// Whether the bytes were adopted rather than written.
    #[inline]
    pub fn is_adopted(&self) -> bool {
        self.capacity < self.view.len
    }

    #[inline]
    pub fn block_size(&self) -> usize {
        self.view.block_size()
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u8] {
        self.view.as_slice()
    }

    /// The bytes. Adopted ones are copied first if they are shared.
    #[inline]
    pub fn make_mut(&mut self) -> &mut [u8] {
        if self.is_adopted() {
            return self.view.make_mut();
        }
        // SAFETY: the bytes are initialised, and belong to this writer alone.
        unsafe { slice::from_raw_parts_mut(self.view.ptr.as_ptr(), self.view.len) }
    }

    /// Appends `bytes` if there is room for them all.
    #[inline(always)]
    pub fn try_put(&mut self, bytes: &[u8]) -> bool {
        let len = self.view.len;
        // Neither length exceeds `isize::MAX`, so the sum does not wrap.
        if len + bytes.len() > self.capacity {
            return false;
        }
        // SAFETY: there is room, and it belongs to this writer alone.
        unsafe { copy(bytes, self.view.ptr.as_ptr().add(len)) };
        self.view.len = len + bytes.len();
        true
    }

    /// [`try_put`](Self::try_put) of both, with one test for room.
    #[inline(always)]
    pub fn try_put_both<const N: usize>(&mut self, first: [u8; N], second: &[u8]) -> bool {
        let len = self.view.len;
        // No block is near `isize::MAX` bytes, so the sum does not wrap.
        let end = len + N + second.len();
        if end > self.capacity {
            return false;
        }
        // SAFETY: there is room for both, and it belongs to this writer alone.
        unsafe {
            let at = self.view.ptr.as_ptr().add(len);
            at.cast::<[u8; N]>().write(first);
            copy(second, at.add(N));
        }
        self.view.len = end;
        true
    }

    /// Appends `count` copies of `byte`, for which there must be room, and returns them.
    #[inline]
    pub fn put_repeated(&mut self, byte: u8, count: usize) -> &mut [u8] {
        assert!(count <= self.room());
        // SAFETY: there is room, which belongs to this writer alone and is initialised before it is lent.
        unsafe {
            let start = self.view.ptr.as_ptr().add(self.view.len);
            start.write_bytes(byte, count);
            self.view.len += count;
            slice::from_raw_parts_mut(start, count)
        }
    }

    /// Moves the bytes to a new block of at least `capacity` bytes.
    #[inline]
    pub fn move_to(&mut self, capacity: usize) {
        let view = View::fill(Block::allocate(capacity), self.as_slice());
        view.block.iter().for_each(|block| block.mark.set(0));
        *self = Self { capacity: view.block_size(), view };
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.view.truncate(len);
    }

    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.view.advance(count);
        self.capacity = self.capacity.saturating_sub(count);
    }

    /// Takes the bytes, and keeps the room after them if there is any.
    #[inline]
    pub fn split(&mut self) -> View {
        if self.room() == 0 {
            return mem::replace(self, Self::new()).finish();
        }
        self.capacity -= self.view.len;
        self.view.split_to(self.view.len)
    }

    #[inline]
    pub fn finish(self) -> View {
        if self.view.len == 0 {
            return View::default();
        }
        if let Some(block) = self.view.block.as_ref().filter(|_| self.capacity > 0) {
            block.mark.set(self.view.end());
        }
        self.view
    }
}

// SAFETY: `chunk_mut` is room that the writer alone owns, and `advance_mut` stays within it.
unsafe impl BufMut for OutBuf {
    #[inline]
    fn remaining_mut(&self) -> usize {
        (isize::MAX as usize).saturating_sub(self.len())
    }

    #[inline]
    unsafe fn advance_mut(&mut self, count: usize) {
        assert!(count <= self.tail.room(), "advanced past the room that was offered");
        self.tail.view.len += count;
    }

    #[inline]
    fn chunk_mut(&mut self) -> &mut UninitSlice {
        self.reserve(1);
        let tail = &mut self.tail;
        // SAFETY: the room is inside the block, and belongs to this writer alone.
        unsafe { UninitSlice::from_raw_parts_mut(tail.view.ptr.as_ptr().add(tail.view.len), tail.room()) }
    }

    #[inline]
    fn put<T: Buf>(&mut self, mut source: T) {
        while source.has_remaining() {
            let len = source.chunk().len();
            OutBuf::put_slice(self, source.chunk());
            source.advance(len);
        }
    }

    #[inline]
    fn put_slice(&mut self, bytes: &[u8]) {
        OutBuf::put_slice(self, bytes);
    }

    #[inline]
    fn put_bytes(&mut self, byte: u8, count: usize) {
        self.reserve(count);
        self.tail.put_repeated(byte, count);
    }
}
