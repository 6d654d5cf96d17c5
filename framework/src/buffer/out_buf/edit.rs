//! Changing and removing bytes that are already in the buffer.

use std::mem;
use std::ops::RangeBounds;

use super::{COPY_LIMIT, OutBuf, Segment};
use crate::buffer::byte_buf::resolve;
use crate::buffer::pool::Writer;

impl OutBuf {
    /// Overwrites the bytes at position `at`, such as a length that was not known when it was written.
    ///
    /// # Panics
    /// If they reach past the end or into a file region.
    #[inline]
    #[track_caller]
    pub fn patch(&mut self, at: usize, bytes: &[u8]) {
        match at.checked_sub(self.sealed_len()) {
            Some(at) => self.tail.make_mut()[at..][..bytes.len()].copy_from_slice(bytes),
            None => self.patch_sealed(at, bytes),
        }
    }

    #[inline(never)]
    #[track_caller]
    fn patch_sealed(&mut self, at: usize, mut bytes: &[u8]) {
        assert!(bytes.len() <= self.len() - at, "a patch reaches past the end of the buffer");
        let Some(sealed) = &mut self.sealed else { return };
        let (index, start) = sealed.locate(at);
        let mut skip = at - start;
        for segment in sealed.list.range_mut(index..) {
            if bytes.is_empty() {
                return;
            }
            let Segment::Bytes(target) = segment else { panic!("a patch reaches into a file region") };
            let target = &mut target.make_mut()[mem::take(&mut skip)..];
            let (now, later) = bytes.split_at(bytes.len().min(target.len()));
            target[..now.len()].copy_from_slice(now);
            bytes = later;
        }
        if !bytes.is_empty() {
            self.tail.make_mut()[..bytes.len()].copy_from_slice(bytes);
        }
    }

    /// The last `len` bytes, to mask or encrypt in place. They are copied first if they are in several segments
    /// or shared with another buffer.
    ///
    /// # Panics
    /// If there are fewer, or they reach into a file region.
    #[inline]
    #[track_caller]
    pub fn tail_mut(&mut self, len: usize) -> &mut [u8] {
        if len == 0 {
            return &mut [];
        }
        if len > self.tail.len() {
            self.join_last(len);
        }
        let start = self.tail.len() - len;
        &mut self.tail.make_mut()[start..]
    }

    #[inline(never)]
    #[track_caller]
    fn join_last(&mut self, len: usize) {
        let at = self.len().checked_sub(len).expect("the buffer is shorter than the tail asked for");
        let last = self.split_off(at).freeze();
        self.seal();
        self.tail = Writer::adopt(last.view);
    }

    /// Keeps at most the first `len` bytes.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        match len.checked_sub(self.sealed_len()) {
            Some(in_tail) => {
                self.tail.truncate(in_tail);
                self.tidy();
            }
            None => self.truncate_sealed(len),
        }
    }

    #[inline(never)]
    fn truncate_sealed(&mut self, len: usize) {
        self.tail.truncate(0);
        while let Some(sealed) = self.sealed.as_mut().filter(|sealed| sealed.len > len) {
            if let Some(mut last) = sealed.pop_back().filter(|_| sealed.len < len) {
                sealed.push_back(last.split_to(len - sealed.len));
            }
        }
        self.tidy();
    }

    /// Drops everything and lets go of the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Keeps the first `at` bytes and returns the rest.
    ///
    /// # Panics
    /// If there are fewer.
    #[must_use = "use `truncate` to drop the rest"]
    #[track_caller]
    pub fn split_off(&mut self, at: usize) -> Self {
        let len = self.len();
        assert!(at <= len, "position {at} is past the end of a buffer of {len} bytes");
        let mut rest = Self::new();
        if at == 0 {
            mem::swap(&mut self.tail, &mut rest.tail);
            mem::swap(&mut self.sealed, &mut rest.sealed);
        } else if len - at <= self.tail.len().min(COPY_LIMIT) {
            rest.put_slice(&self.tail.as_slice()[at - self.sealed_len()..]);
            self.truncate(at);
        } else {
            self.seal();
            let sealed = self.sealed.as_mut().expect("the bytes were just sealed");
            while let Some(mut last) = (sealed.len > at).then(|| sealed.pop_back()).flatten() {
                if sealed.len < at {
                    sealed.push_back(last.split_to(at - sealed.len));
                }
                rest.push_sealed(last);
            }
            rest.sealed.iter_mut().for_each(|moved| moved.list.make_contiguous().reverse());
        }
        rest
    }

    /// Moves everything in `other` to the end.
    #[inline]
    pub fn append(&mut self, mut other: Self) {
        if self.is_empty() {
            (self.tail, self.sealed) = (other.tail, other.sealed);
            return;
        }
        while let Some(segment) = other.pop_front() {
            self.put_segment(segment);
        }
    }

    /// Removes a range of positions.
    ///
    /// # Panics
    /// If the range is reversed or out of bounds.
    #[track_caller]
    pub fn remove(&mut self, range: impl RangeBounds<usize>) {
        let range = resolve(range, self.len());
        assert!(range.start <= range.end, "the range {range:?} is reversed");
        let rest = self.split_off(range.end);
        self.truncate(range.start);
        self.append(rest);
    }
}
