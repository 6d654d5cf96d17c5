//! The end of the buffer that a transport sends from.

use std::io::IoSlice;

use super::segments::SEGMENT_COST;
use super::{OutBuf, Segment};
use crate::buffer::FileRegion;
use crate::buffer::pool::Writer;

impl OutBuf {
    /// What water marks are compared with: the bytes in memory, and a fixed amount for each segment.
    #[inline]
    pub(crate) fn cost(&self) -> usize {
        self.cost_before_tail_charge() + if self.tail.len() == 0 { 0 } else { SEGMENT_COST }
    }

    /// At most one entry's charge under [`cost`](Self::cost), and cheaper to find.
    #[inline(always)]
    pub(crate) fn cost_before_tail_charge(&self) -> usize {
        self.tail.len() + self.if_sealed(|sealed| sealed.cost)
    }

    /// The first segment, if it is a file.
    #[inline]
    pub(crate) fn front_file(&self) -> Option<&FileRegion> {
        match self.sealed.as_ref()?.list.front()? {
            Segment::File(region) => Some(region),
            Segment::Bytes(_) => None,
        }
    }

    /// The first segment, or nothing if it is a file.
    #[inline]
    pub(crate) fn front_slice(&self) -> &[u8] {
        self.slices().next().unwrap_or_default()
    }

    /// Fills `slices` with at most `limit` bytes from before the first file, and returns how many it filled.
    #[inline]
    pub(crate) fn gather<'a>(&'a self, mut limit: usize, slices: &mut [IoSlice<'a>]) -> usize {
        let mut count = 0;
        for (slot, bytes) in slices.iter_mut().zip(self.slices()) {
            let len = bytes.len().min(limit);
            if len == 0 {
                break;
            }
            *slot = IoSlice::new(&bytes[..len]);
            limit -= len;
            count += 1;
        }
        count
    }

    /// The segments before the first file. Only the last can be empty.
    #[inline]
    fn slices(&self) -> impl Iterator<Item = &[u8]> {
        let sealed = self.sealed.as_ref().map(|sealed| sealed.list.iter()).unwrap_or_default();
        let sealed = sealed.map(|segment| match segment {
            Segment::Bytes(bytes) => Some(bytes.as_slice()),
            Segment::File(_) => None,
        });
        sealed.chain([Some(self.tail.as_slice())]).map_while(|bytes| bytes)
    }

    /// Drops `count` bytes that have been sent. Once drained, the buffer holds no memory, and remembers how
    /// large a block the next batch is likely to need.
    #[inline]
    #[track_caller]
    pub(crate) fn consume(&mut self, mut count: usize) {
        if self.sealed.is_some() {
            count = self.consume_sealed(count);
        }
        if count == self.tail.len() && self.sealed.is_none() {
            // Shrinks gradually, so that one small batch among large ones does not split the next.
            self.hint = self.batch_size().max(self.hint / 2);
            self.written = 0;
            self.tail = Writer::new();
        } else {
            self.tail.advance(count);
        }
    }

    #[inline(never)]
    fn consume_sealed(&mut self, count: usize) -> usize {
        let left = self.sealed.as_mut().map_or(count, |sealed| sealed.advance(count));
        self.tidy();
        left
    }
}
