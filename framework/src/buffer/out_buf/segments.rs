use std::cell::RefCell;
use std::collections::VecDeque;

use crate::buffer::{ByteBuf, FileRegion};

/// What holding a segment costs, beside its bytes.
pub(super) const SEGMENT_COST: usize = 96;
const MAX_SPARE_LISTS: usize = 32;
const MAX_SPARE_CAPACITY: usize = 1024;

thread_local! {
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    static SPARE: RefCell<Vec<Box<Segments>>> = const { RefCell::new(Vec::new()) };
}

/// One piece of an [`OutBuf`](super::OutBuf).
#[derive(Clone, Debug)]
pub enum Segment {
    /// Bytes in memory.
    Bytes(ByteBuf),
    /// Bytes in a file.
    File(FileRegion),
}

impl Segment {
    /// The number of bytes.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::File(region) => usize::try_from(region.len()).unwrap_or(usize::MAX),
        }
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn split_to(&mut self, len: usize) -> Self {
        match self {
            Self::Bytes(bytes) => Self::Bytes(bytes.split_to(len)),
            Self::File(region) => Self::File(region.split_to(len as u64)),
        }
    }

    fn cost(&self) -> usize {
        SEGMENT_COST + if let Self::Bytes(bytes) = self { bytes.len() } else { 0 }
    }
}

/// Segments that are no longer written to, none of them empty, with their totals.
#[derive(Default)]
pub(super) struct Segments {
    pub(super) list: VecDeque<Segment>,
    pub(super) len: usize,
    pub(super) cost: usize,
    pub(super) files: usize,
}

impl Segments {
    pub(super) fn new() -> Box<Self> {
        SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default()
    }

    /// Keeps an empty list for the next [`new`](Self::new) on this thread.
    pub(super) fn recycle(self: Box<Self>) {
        debug_assert!(self.list.is_empty());
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() < MAX_SPARE_LISTS && self.list.capacity() <= MAX_SPARE_CAPACITY {
                spare.push(self);
            }
        });
    }

    pub(super) fn push_back(&mut self, segment: Segment) {
        self.len += segment.len();
        self.cost += segment.cost();
        self.files += usize::from(matches!(segment, Segment::File(_)));
        self.list.push_back(segment);
    }

    pub(super) fn pop_front(&mut self) -> Option<Segment> {
        self.list.pop_front().inspect(|segment| self.forget(segment))
    }

    pub(super) fn pop_back(&mut self) -> Option<Segment> {
        self.list.pop_back().inspect(|segment| self.forget(segment))
    }

    /// Drops up to `count` bytes from the front, and returns how many more are wanted.
    pub(super) fn advance(&mut self, mut count: usize) -> usize {
        while let Some(front) = self.list.front_mut() {
            if count < front.len() {
                self.len -= count;
                match front {
                    Segment::Bytes(bytes) => {
                        bytes.advance(count);
                        self.cost -= count;
                    }
                    Segment::File(region) => region.advance(count as u64),
                }
                return 0;
            }
            count -= front.len();
            self.pop_front();
        }
        count
    }

    /// The segment that holds position `at`, and the position where it starts. Searches from the back, where
    /// edits usually are.
    pub(super) fn locate(&self, at: usize) -> (usize, usize) {
        let (mut index, mut start) = (self.list.len(), self.len);
        while start > at {
            index -= 1;
            start -= self.list[index].len();
        }
        (index, start)
    }

    fn forget(&mut self, segment: &Segment) {
        self.len -= segment.len();
        self.cost -= segment.cost();
        self.files -= usize::from(matches!(segment, Segment::File(_)));
    }
}
