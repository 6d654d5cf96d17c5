//! Growing a view into the unwritten room after it.

use std::io;
use std::mem::{self, MaybeUninit};
use std::slice;

use super::block::Block;
use super::local;
use super::view::{View, copy};
use crate::buffer::ByteBuf;
use crate::buffer::byte_buf::SPARSE;

impl View {
    /// How far this view can grow in place.
    #[inline]
    fn room(&mut self) -> usize {
        let Some(block) = &self.block else { return 0 };
        if block.mark.get() != self.end() {
            if !block.is_unique() {
                return 0;
            }
            // Nothing can see what was written after this view, so it can be written again.
            block.mark.set(self.end());
            block.sole_end.set(0);
            block.text_end.set(0);
        }
        block.end() - self.end()
    }

    /// Makes room for `additional` bytes. A move at least doubles the room, which keeps growth linear.
    #[inline]
    fn reserve(&mut self, additional: usize) {
        if self.room() < additional {
            let capacity = self.len.saturating_add(additional.max(self.len));
            *self = mem::take(self).moved(capacity);
        }
    }

    /// # Safety
    /// The first `count` bytes of the room must be initialised.
    #[inline]
    unsafe fn commit(&mut self, count: usize) {
        let Some(block) = &self.block else { return };
        if block.sole_end.get() == self.end() {
            block.sole_end.set(self.end() + count);
        }
        self.len += count;
        block.mark.set(self.end());
    }

    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        self.reserve(bytes.len());
        // SAFETY: there is room, which no view covers, so `bytes` is not in it.
        unsafe {
            copy(bytes, self.ptr.as_ptr().add(self.len));
            self.commit(bytes.len());
        }
    }
}

impl ByteBuf {
    /// Treats these bytes as a read buffer, wherever they came from, since frames are about to be cut from them.
    #[inline]
    pub(crate) fn count_as_input(&self) {
        self.view.block.iter().for_each(Block::count_as_input);
    }

    /// Makes room for [`fill_spare`](Self::fill_spare) to add `at_least` bytes.
    ///
    /// If the message is `expected` to be large, it gets there in few moves, and it fills its block before
    /// it moves, so the room may then be less.
    #[inline]
    pub(crate) fn reserve_for_read(&mut self, at_least: usize, expected: usize) {
        let view = &mut self.view;
        let mut offer = usize::MAX;
        if view.len == 0 {
            // Freed first, so that the same warm block comes back.
            *view = View::default();
            let capacity = at_least.max(step_toward(expected, at_least));
            *view = View::start_of(Block::allocate_for_reading(capacity.max(1)), 0);
            offer = at_least;
        } else if view.room() < if view.len > at_least / 2 && expected > 0 { 1 } else { at_least } {
            let size = at_least.max(view.len);
            let capacity = view.len.saturating_add(size).max(step_toward(expected, size));
            *view = mem::take(view).moved(capacity);
        }
        if let Some(block) = &view.block {
            block.offer.set(offer);
        }
    }

    /// Lets `read` fill the room that [`reserve_for_read`](Self::reserve_for_read) just made, and returns the
    /// bytes added and the room offered. A buffer that is still empty afterwards holds no memory.
    ///
    /// # Safety
    /// `read` must initialise as many bytes as it reports, and must use no other view of this memory.
    #[inline]
    pub(crate) unsafe fn fill_spare(
        &mut self,
        read: impl FnOnce(&mut [MaybeUninit<u8>]) -> io::Result<usize>,
    ) -> io::Result<(usize, usize)> {
        let view = &mut self.view;
        let offered = view.room().min(view.block.as_ref().map_or(0, |block| block.offer.get()));
        // SAFETY: the room is inside the block, no view covers it, and `read` makes none grow into it.
        let spare = unsafe { slice::from_raw_parts_mut(view.ptr.as_ptr().add(view.len).cast(), offered) };
        let result = read(spare);
        if let Ok(count) = result {
            assert!(count <= offered, "a read reported more bytes than it had room for");
            // SAFETY: the caller vouches for these bytes.
            unsafe { view.commit(count) };
        }
        view.unpin();
        result.map(|count| (count, offered))
    }
}

/// The block for a message that has about `size` bytes so far, and is `expected` to grow.
///
/// It is no larger than [`ByteBuf::compact`] lets a buffer keep, or each turn would move the message twice.
#[inline]
fn step_toward(expected: usize, size: usize) -> usize {
    if expected <= size {
        return size;
    }
    // Memory beyond a chunk is mapped and cleared anew each time, which a guess is not worth.
    let chunk = local::chunk_size();
    let mut step = if size < chunk { expected.min(chunk) } else { expected };
    while step / SPARSE > size.next_power_of_two() {
        step /= SPARSE;
    }
    step
}
