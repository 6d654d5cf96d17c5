mod convert;
mod read;
mod traits;

use std::mem;
use std::ops::{Bound, Range, RangeBounds};

pub(super) use convert::conversions;
pub(super) use traits::equalities;

use super::pool::View;

/// Blocks up to this size are not worth leaving for a smaller one.
const NEVER_COMPACTED: usize = 128;
/// A block that is over this many times the size of its bytes is left for a smaller one.
pub(super) const SPARSE: usize = 8;

/// A view of bytes in pooled memory: the type that sockets read and decoders cut up.
///
/// Cloning and splitting share the memory and only raise a count. The count is not atomic, so a `ByteBuf` stays
/// on its thread; convert it to [`Bytes`](bytes::Bytes) to send it to another.
///
/// A small part of a read buffer keeps all of it alive. So once a thread's read buffers exceed its
/// [pin budget](super::PoolConfig::pin_budget), parts under an eighth of a new one are copied instead.
///
/// ```
/// use netwright::buffer::ByteBuf;
///
/// let mut input = ByteBuf::from("\x03keyvalue");
/// let len = input.read_u8()?;
/// assert_eq!(input.read_bytes(len.into())?, "key");
/// assert_eq!(input, "value");
/// # Ok::<(), netwright::buffer::BufferError>(())
/// ```
#[derive(Clone, Default)]
pub struct ByteBuf {
    pub(super) view: View,
}

impl ByteBuf {
    /// An empty buffer, which holds no memory.
    #[inline]
    pub const fn new() -> Self {
        Self::from_static(&[])
    }

    /// A view of static bytes, with no copy.
    #[inline]
    pub const fn from_static(bytes: &'static [u8]) -> Self {
        Self { view: View::from_static(bytes) }
    }

    /// A copy of `bytes` in pooled memory.
    #[inline]
    pub fn copy_from_slice(bytes: &[u8]) -> Self {
        Self { view: View::copy_of(bytes) }
    }

    /// The number of bytes.
    #[inline]
    pub const fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether there are no bytes.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes.
    #[inline]
    pub const fn as_slice(&self) -> &[u8] {
        self.view.as_slice()
    }

    /// Drops the first `count` bytes.
    ///
    /// # Panics
    /// If there are fewer.
    #[inline]
    #[track_caller]
    pub fn advance(&mut self, count: usize) {
        self.view.advance(count);
    }

    /// Cuts off the first `len` bytes and returns them.
    ///
    /// # Panics
    /// If there are fewer. [`read_bytes`](Self::read_bytes) returns an error instead.
    #[inline(always)]
    #[track_caller]
    pub fn split_to(&mut self, len: usize) -> Self {
        Self { view: self.view.split_to(len) }
    }

    /// Keeps the first `at` bytes and returns the rest.
    ///
    /// # Panics
    /// If there are fewer.
    #[inline]
    #[must_use = "use `truncate` to drop the rest"]
    #[track_caller]
    pub fn split_off(&mut self, at: usize) -> Self {
        let front = self.split_to(at);
        let rest = self.take();
        *self = front;
        rest
    }

    /// A second view of some of the bytes.
    ///
    /// # Panics
    /// If the range is reversed or out of bounds.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        Self { view: self.view.share(resolve(range, self.len())) }
    }

    /// The view of `part`, which was borrowed from this buffer, as by a parser.
    ///
    /// # Panics
    /// If `part` is neither empty nor inside this buffer.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn slice_ref(&self, part: &[u8]) -> Self {
        if part.is_empty() {
            return Self::new();
        }
        let start = part.as_ptr().addr().wrapping_sub(self.as_ptr().addr());
        self.slice(start..start.wrapping_add(part.len()))
    }

    /// Keeps at most the first `len` bytes.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.view.truncate(len);
        self.view.unpin();
    }

    /// Drops the bytes and lets go of their memory.
    #[inline]
    pub fn clear(&mut self) {
        *self = Self::new();
    }

    /// Returns all the bytes and leaves an empty buffer.
    ///
    /// With [`bytes::Buf`] in scope, write `ByteBuf::take(&mut buffer)` to choose this over `Buf::take`.
    #[inline]
    #[must_use = "use `clear` to drop the bytes"]
    pub fn take(&mut self) -> Self {
        let mut all = mem::take(self);
        all.view.unpin();
        all
    }

    /// Adds `other` to the end, with no copy if this buffer is empty or `other` was split from its end.
    ///
    /// Other views never see a change, and any number of calls take time linear in the bytes added.
    #[inline]
    pub fn append(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else if let Err(other) = self.view.join(other.view) {
            self.extend_from_slice(other.as_slice());
        }
    }

    /// Copies `bytes` to the end: in place if there is room, and otherwise after a move that doubles it.
    pub fn extend_from_slice(&mut self, bytes: &[u8]) {
        self.view.extend(bytes);
    }

    /// Lets go of memory that the bytes do not need: all of it if there are none, and by a move if they fill
    /// under an eighth of it. Call this on a buffer that is going to be kept.
    #[inline]
    pub fn compact(&mut self) {
        let (len, held) = (self.len(), self.view.block_size());
        if len == 0 {
            self.clear();
        } else if held > NEVER_COMPACTED && len < held / SPARSE {
            self.view = mem::take(&mut self.view).moved(len);
        }
    }

    /// The bytes, to change in place. They are copied first if another view might see them.
    #[inline]
    pub fn make_mut(&mut self) -> &mut [u8] {
        self.view.make_mut()
    }

    /// The first `len` bytes, to change in place. The buffer is copied first if another view might see it.
    ///
    /// Frames that were split off after an earlier call do not count, so a decoder can alternate this with
    /// [`split_to`](Self::split_to) and copy at most once, however long the frames live.
    ///
    /// # Panics
    /// If there are fewer bytes.
    #[inline]
    #[track_caller]
    pub fn prefix_mut(&mut self, len: usize) -> &mut [u8] {
        &mut self.make_mut()[..len]
    }

    /// Cuts off the first `len` bytes and lets `change` alter them: in place if no other view can see them, and
    /// otherwise in a copy of just those bytes.
    ///
    /// # Panics
    /// If there are fewer.
    #[inline]
    #[track_caller]
    pub fn split_to_mapped(&mut self, len: usize, change: impl FnOnce(&mut [u8])) -> Self {
        if let Some(bytes) = self.view.exclusive() {
            change(&mut bytes[..len]);
            return self.split_to(len);
        }
        let mut front = Self::copy_from_slice(&self[..len]);
        self.advance(len);
        change(front.make_mut());
        front
    }
}

#[inline]
pub(super) fn resolve(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    start..end
}
