use super::FrameError;
use super::terminated::{Search, Terminated};
use crate::buffer::{ByteBuf, OutBuf};
use crate::pipeline::Context;
use crate::{Result, handler};
use std::sync::Arc;

/// Frames that end in a delimiter: reads bytes and fires frames; accepts frames and writes each with the
/// first delimiter after it.
///
/// The earliest match wins, and on a tie the first listed. Writing a frame that would not be read back as
/// that one frame fails. Clones share the delimiters, so make one codec and clone it for each channel.
///
/// ```
/// use netwright::{codec::DelimiterCodec, prelude::*};
///
/// let channel = EmbeddedChannel::new(pipeline![DelimiterCodec::new(1024, ["\0"])?]);
/// channel.write_inbound("one\0two\0thr");
/// assert_eq!(channel.drain_inbound(), ["one", "two"]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DelimiterCodec {
    frames: Terminated,
    delimiters: Arc<Delimiters>,
}

#[derive(Debug)]
struct Delimiters {
    all: Vec<Box<[u8]>>,
    /// Each first byte, once.
    starts: Vec<u8>,
}

impl DelimiterCodec {
    /// Takes frames of up to `max_length` bytes, not counting the delimiter.
    ///
    /// Fails if that is zero, or if there is no delimiter or an empty one.
    pub fn new(
        max_length: usize,
        delimiters: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> Result<Self, FrameError> {
        let all: Vec<Box<[u8]>> = delimiters.into_iter().map(|delimiter| delimiter.as_ref().into()).collect();
        if max_length == 0 {
            return Err(FrameError::InvalidSetting("the longest frame is zero bytes"));
        }
        if all.is_empty() || all.iter().any(|delimiter| delimiter.is_empty()) {
            return Err(FrameError::InvalidSetting("there must be a delimiter, and none may be empty"));
        }
        let mut starts: Vec<u8> = all.iter().map(|delimiter| delimiter[0]).collect();
        starts.sort_unstable();
        starts.dedup();
        let mut frames = Terminated::new(max_length);
        (frames.fail_fast, frames.ends_at_eof) = (true, false);
        Ok(Self { frames, delimiters: Arc::new(Delimiters { all, starts }) })
    }

    /// Lines of any bytes, read with CRLF or LF and written with CRLF. Fails if `max_length` is zero.
    pub fn lines(max_length: usize) -> Result<Self, FrameError> {
        Self::new(max_length, ["\r\n", "\n"])
    }

    /// Whether decoded frames lose their delimiter, as they do by default. If they keep it, a written frame
    /// may end in its own.
    #[must_use]
    pub fn strip(mut self, strip: bool) -> Self {
        self.frames.strip = strip;
        self
    }

    /// Whether [`FrameError::NoTerminator`] is raised as soon as a frame passes the limit, as by default, or
    /// [`FrameError::TooLong`] at the frame's end, with its size.
    #[must_use]
    pub fn fail_fast(mut self, fail_fast: bool) -> Self {
        self.frames.fail_fast = fail_fast;
        self
    }

    /// Delivers a last frame with no delimiter when the peer ends its output. By default it is dropped.
    #[must_use]
    pub fn unterminated_last(mut self, deliver: bool) -> Self {
        self.frames.ends_at_eof = deliver;
        self
    }
}

#[handler(self_limited)]
impl DelimiterCodec {
    #[inline(always)]
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.frames.next(buf, |bytes| self.delimiters.find(bytes, true))
    }

    fn decode_last(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        // A short delimiter may have been waiting to see whether it was the start of a longer one.
        loop {
            let before = buf.len();
            match self.frames.next(buf, |bytes| self.delimiters.find(bytes, false)) {
                Ok(Some(frame)) => ctx.fire_channel_read(frame),
                Ok(None) if buf.len() == before => return self.frames.last(buf, !ctx.is_broken()),
                Ok(None) => {}
                Err(error) => ctx.fire_exception_caught(error),
            }
        }
    }

    #[inline]
    fn encode(&mut self, _: &mut Context<Self>, frame: ByteBuf, out: &mut OutBuf) -> Result<()> {
        let delimiter = self.delimiters.ending_for(&frame, !self.frames.strip)?;
        out.put_buf(frame);
        out.put_slice(delimiter);
        Ok(())
    }
}

impl Delimiters {
    /// If `more` may follow, this stops where the bytes end in what could be the start of a delimiter.
    #[inline]
    fn find(&self, bytes: &[u8], more: bool) -> Search {
        let mut from = 0;
        while let Some(content) = self.next_start(&bytes[from..]).map(|at| from + at) {
            let rest = &bytes[content..];
            // Byte by byte, since most candidates differ at once.
            let agrees = |delimiter: &[u8]| delimiter.iter().zip(rest).all(|(a, b)| a == b);
            let found = self.all.iter().find(|each| agrees(each) && (more || each.len() <= rest.len()));
            if let Some(delimiter) = found {
                return Search {
                    content,
                    terminator: Some(delimiter.len()).filter(|&len| len <= rest.len()),
                };
            }
            from = content + 1;
        }
        Search { content: bytes.len(), terminator: None }
    }

    #[inline]
    fn next_start(&self, bytes: &[u8]) -> Option<usize> {
        match self.starts[..] {
            [a] => memchr::memchr(a, bytes),
            [a, b] => memchr::memchr2(a, b, bytes),
            [a, b, c] => memchr::memchr3(a, b, c, bytes),
            _ => bytes.iter().position(|byte| self.starts.contains(byte)),
        }
    }

    /// What to write after `frame` for it to be read back whole, whatever follows.
    fn ending_for(&self, frame: &[u8], may_have_own: bool) -> Result<&[u8], FrameError> {
        let first = &*self.all[0];
        let Search { content, terminator } = self.find(frame, true);
        let rest = &frame[content..];
        match terminator {
            Some(len) if may_have_own && len == rest.len() => Ok(&[]),
            None if rest.is_empty() => Ok(first),
            // The frame ends in part of a delimiter, which ours must not complete.
            None if self.find(&[rest, first].concat(), true).content == rest.len() => Ok(first),
            _ => Err(FrameError::ContainsTerminator { at: content }),
        }
    }
}
