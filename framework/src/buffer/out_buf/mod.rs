mod edit;
mod queue;
mod segments;
#[cfg(all(test, not(netwright_loom)))]
mod tests;

use std::{fmt, io, mem};

pub use segments::Segment;
use segments::Segments;

use super::pool::Writer;
use super::{ByteBuf, FileRegion};

/// Up to this length, copying bytes is cheaper than giving them a segment of their own.
const COPY_LIMIT: usize = 2048;
const MIN_BLOCK: usize = 256;
/// Blocks double up to this size, unless one write needs more.
const MAX_BLOCK: usize = 256 << 10;

/// Bytes on their way out: what an encoder writes to, and what a channel queues.
///
/// Small writes are copied together, while large buffers and files become segments of their own, with no copy.
/// A position counts the bytes of every segment, files included.
///
/// ```
/// use netwright::buffer::OutBuf;
///
/// let mut out = OutBuf::new();
/// out.put_u16(0);
/// out.put_slice(b"body");
/// out.patch(0, &(out.len() as u16 - 2).to_be_bytes());
/// assert_eq!(out.freeze(), b"\0\x04body");
/// ```
pub struct OutBuf {
    /// The last segment, and the room after it.
    pub(super) tail: Writer,
    /// The segments before the tail. `None` rather than empty.
    sealed: Option<Box<Segments>>,
    /// The size for the next first block.
    hint: u32,
    /// The bytes that were written to earlier blocks since the buffer was last drained.
    written: u32,
}

macro_rules! put_numbers {
    ($($name:ident $number:ident;)*) => {$(
        #[doc = concat!("Appends a big-endian `", stringify!($number), "`.")]
        #[inline(always)]
        pub fn $name(&mut self, number: $number) {
            if !self.tail.try_put(&number.to_be_bytes()) {
                self.grow_and_put(&number.to_be_bytes());
            }
        }
    )*};
}

impl OutBuf {
    /// An empty buffer, which holds no memory.
    #[inline]
    pub const fn new() -> Self {
        Self { tail: Writer::new(), sealed: None, hint: 0, written: 0 }
    }

    /// An empty buffer with room for `capacity` bytes in one piece.
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        let mut buffer = Self::new();
        if capacity > 0 {
            buffer.tail.move_to(capacity);
        }
        buffer
    }

    /// The number of bytes, in memory and in files: the position of the next write.
    #[inline]
    pub fn len(&self) -> usize {
        self.sealed_len() + self.tail.len()
    }

    /// Whether there are no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.tail.len() == 0 && self.sealed.is_none()
    }

    /// Whether any of the bytes are in a file.
    #[inline]
    pub fn has_files(&self) -> bool {
        self.sealed.as_ref().is_some_and(|sealed| sealed.files > 0)
    }

    /// Makes room for `additional` bytes in one piece.
    #[inline]
    pub fn reserve(&mut self, additional: usize) {
        if self.tail.room() < additional {
            self.grow(additional);
        }
    }

    /// Appends a copy of `bytes`.
    #[inline(always)]
    pub fn put_slice(&mut self, bytes: &[u8]) {
        if !self.tail.try_put(bytes) {
            self.grow_and_put(bytes);
        }
    }

    put_numbers! {
        put_u8 u8;
        put_u16 u16;
        put_u32 u32;
        put_u64 u64;
    }

    /// Appends `count` zeros and returns them, to be filled in.
    #[inline]
    pub fn put_zeroed(&mut self, count: usize) -> &mut [u8] {
        self.reserve(count);
        self.tail.put_repeated(0, count)
    }

    /// Appends a buffer: a small one by copying it, and a large one as it is.
    #[inline(always)]
    pub fn put_buf(&mut self, buffer: ByteBuf) {
        if buffer.len() <= COPY_LIMIT {
            self.put_slice(&buffer);
        } else {
            std::hint::cold_path();
            // Rebuilt, so that only this branch needs the buffer in memory.
            self.adopt(ByteBuf { view: buffer.view.rebuilt() });
        }
    }

    /// Appends a header and then [a buffer](Self::put_buf), a little faster than one after the other.
    #[inline(always)]
    pub fn put_with_header<const N: usize>(&mut self, header: [u8; N], buffer: ByteBuf) {
        if buffer.len() > COPY_LIMIT || !self.tail.try_put_both(header, &buffer) {
            std::hint::cold_path();
            self.put_in_turn(header, ByteBuf { view: buffer.view.rebuilt() });
        }
    }

    #[cold]
    #[inline(never)]
    fn put_in_turn<const N: usize>(&mut self, header: [u8; N], buffer: ByteBuf) {
        self.put_slice(&header);
        self.put_buf(buffer);
    }

    /// Appends a range of a file, without reading it.
    ///
    /// # Panics
    /// If the length would exceed `isize::MAX`.
    pub fn put_file(&mut self, region: FileRegion) {
        let fits = region.len().saturating_add(self.len() as u64) <= isize::MAX as u64;
        assert!(fits, "a file region of {} bytes is too long to queue", region.len());
        if !region.is_empty() {
            self.seal();
            self.push_sealed(Segment::File(region));
        }
    }

    /// Appends a segment of either kind.
    pub fn put_segment(&mut self, segment: Segment) {
        match segment {
            Segment::Bytes(bytes) => self.put_buf(bytes),
            Segment::File(region) => self.put_file(region),
        }
    }

    /// Removes the first segment, which is never empty.
    pub fn pop_front(&mut self) -> Option<Segment> {
        if let Some(sealed) = &mut self.sealed {
            let front = sealed.pop_front();
            self.tidy();
            return front;
        }
        let bytes = self.take_tail();
        (!bytes.is_empty()).then_some(Segment::Bytes(bytes))
    }

    /// The bytes as one buffer, with no copy if they are in one segment.
    ///
    /// # Panics
    /// If the buffer [has files](Self::has_files).
    #[inline]
    #[track_caller]
    pub fn freeze(mut self) -> ByteBuf {
        if self.sealed.is_none() { self.take_tail() } else { self.flatten() }
    }

    #[track_caller]
    fn flatten(mut self) -> ByteBuf {
        assert!(!self.has_files(), "an `OutBuf` that holds a file region cannot become one buffer");
        let len = self.len();
        let mut whole = Self::new();
        while let Some(Segment::Bytes(bytes)) = self.pop_front() {
            if bytes.len() == len {
                return bytes;
            }
            whole.reserve(len - whole.len());
            whole.put_slice(&bytes);
        }
        whole.take_tail()
    }

    #[inline]
    fn take_tail(&mut self) -> ByteBuf {
        ByteBuf { view: mem::replace(&mut self.tail, Writer::new()).finish() }
    }

    #[inline]
    fn sealed_len(&self) -> usize {
        self.if_sealed(|sealed| sealed.len)
    }

    /// Small messages, where nanoseconds count, leave nothing sealed.
    #[inline(always)]
    fn if_sealed(&self, figure: impl FnOnce(&Segments) -> usize) -> usize {
        let Some(sealed) = &self.sealed else { return 0 };
        std::hint::cold_path();
        figure(sealed)
    }

    #[cold]
    #[inline(never)]
    fn adopt(&mut self, buffer: ByteBuf) {
        self.seal();
        // Room in the tail is kept for the small writes that follow, such as the next header.
        if self.tail.room() > 0 {
            self.push_sealed(Segment::Bytes(buffer));
        } else {
            self.tail = Writer::adopt(buffer.view);
        }
    }

    #[cold]
    #[inline(never)]
    fn grow_and_put(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.grow(bytes.len());
            let fitted = self.tail.try_put(bytes);
            debug_assert!(fitted);
        }
    }

    #[inline(never)]
    fn grow(&mut self, additional: usize) {
        let doubled = if self.tail.is_adopted() { 0 } else { self.tail.block_size().saturating_mul(2) };
        if self.tail.len() > COPY_LIMIT {
            self.seal();
        }
        let usual = doubled.max(self.hint as usize).clamp(MIN_BLOCK, MAX_BLOCK);
        self.tail.move_to(usual.max(self.tail.len().saturating_add(additional)));
    }

    /// Moves the tail's bytes to the sealed segments.
    #[inline]
    fn seal(&mut self) {
        if self.tail.len() > 0 {
            self.written = self.batch_size();
            let view = self.tail.split();
            self.push_sealed(Segment::Bytes(ByteBuf { view }));
        }
    }

    /// The bytes copied in since the buffer was last drained, up to the largest block.
    #[inline]
    fn batch_size(&self) -> u32 {
        let in_tail = if self.tail.is_adopted() { 0 } else { self.tail.len() };
        (self.written as usize + in_tail).min(MAX_BLOCK) as u32
    }

    fn push_sealed(&mut self, segment: Segment) {
        self.sealed.get_or_insert_with(Segments::new).push_back(segment);
    }

    /// Lets go of whatever a removal has emptied.
    #[inline]
    fn tidy(&mut self) {
        if let Some(empty) = self.sealed.take_if(|sealed| sealed.list.is_empty()) {
            empty.recycle();
        }
        if self.is_empty() {
            self.tail = Writer::new();
        }
    }
}

impl Default for OutBuf {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl From<ByteBuf> for OutBuf {
    #[inline]
    fn from(buffer: ByteBuf) -> Self {
        if buffer.is_empty() { Self::new() } else { Self { tail: Writer::adopt(buffer.view), ..Self::new() } }
    }
}

impl From<FileRegion> for OutBuf {
    fn from(region: FileRegion) -> Self {
        let mut buffer = Self::new();
        buffer.put_file(region);
        buffer
    }
}

impl fmt::Debug for OutBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OutBuf").field("len", &self.len()).field("has_files", &self.has_files()).finish()
    }
}

impl fmt::Write for OutBuf {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.put_slice(text.as_bytes());
        Ok(())
    }
}

impl io::Write for OutBuf {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put_slice(bytes);
        Ok(bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.put_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
