//! Compresses outgoing messages.

use super::{Direction, FLUSH_MARK};
use crate::buffer::{ByteBuf, OutBuf};
use flate2::{Compress, CompressError, Compression, FlushCompress};
use std::cell::Cell;

/// zlib has no smaller window. An end that is held to less sends its messages as they are.
const MIN_WINDOW_BITS: u8 = 9;

/// The level and the window that a stream is made for.
type Shape = (u8, u8);

thread_local! {
    /// Shared by the connections that keep no context.
    static SPARE: Cell<Option<(Shape, Box<Compress>)>> = const { Cell::new(None) };
}

pub struct Deflater {
    stream: Option<Box<Compress>>,
    level: u8,
    min_size: usize,
    terms: Direction,
}

impl Deflater {
    pub(super) fn new(level: u8, min_size: usize, terms: Direction) -> Self {
        Self { stream: None, level, min_size, terms }
    }

    /// Whether to compress a message. The length of a fragmented one is not known.
    pub fn takes(&self, len: Option<usize>) -> bool {
        self.level > 0
            && self.terms.window_bits >= MIN_WINDOW_BITS
            && len.is_none_or(|len| len >= self.min_size)
    }

    /// The payload of the frame that carries `input`.
    pub fn deflate(&mut self, mut input: &[u8], last: bool) -> Result<ByteBuf, CompressError> {
        let shape = (self.level, self.terms.window_bits);
        let stream = self.stream.get_or_insert_with(|| match SPARE.take() {
            Some((made_for, stream)) if made_for == shape => stream,
            _ => Box::new(Compress::new_with_window_bits(Compression::new(shape.0.into()), false, shape.1)),
        });
        let mut out = OutBuf::new();
        let mut flushed = input.is_empty();
        while !flushed {
            let (start, room) = (out.len(), (input.len() + 256).min(64 << 10));
            let before = (stream.total_in(), stream.total_out());
            stream.compress(input, out.put_zeroed(room), FlushCompress::Sync)?;
            input = &input[(stream.total_in() - before.0) as usize..];
            let made = (stream.total_out() - before.1) as usize;
            out.truncate(start + made);
            flushed = input.is_empty() && made < room;
        }
        if last {
            match out.len().checked_sub(FLUSH_MARK.len()) {
                Some(len) => out.truncate(len),
                // The header of the empty block that the peer's mark completes.
                None => out.put_u8(0),
            }
            if let Some(mut stream) = self.stream.take_if(|_| !self.terms.context_takeover) {
                stream.reset();
                SPARE.set(Some((shape, stream)));
            }
        }
        Ok(out.freeze())
    }
}
