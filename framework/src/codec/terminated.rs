//! Cutting frames that end in a terminator: what lines and delimited frames share.

use super::FrameError;
use crate::Result;
use crate::buffer::ByteBuf;

/// The result of a search for a terminator.
pub(super) struct Search {
    /// How many bytes are known to come before any terminator.
    pub content: usize,
    /// The length of the terminator after them, if a whole one is there.
    pub terminator: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Terminated {
    pub limit: usize,
    /// The content of the unfinished frame so far. Up to the limit it is still in the buffer, and is not
    /// searched again; past the limit it has been dropped.
    seen: u64,
    pub strip: bool,
    pub fail_fast: bool,
    /// Whether the end of the input ends a frame too.
    pub ends_at_eof: bool,
}

impl Terminated {
    pub const fn new(limit: usize) -> Self {
        Self { limit, seen: 0, strip: true, fail_fast: false, ends_at_eof: true }
    }

    #[inline(always)]
    pub fn is_between_frames(&self) -> bool {
        self.seen == 0
    }

    fn is_over_limit(&self) -> bool {
        self.seen > self.limit as u64
    }

    /// Cuts off the next frame, or drops what has arrived of one that is too long.
    #[inline]
    pub fn next(
        &mut self,
        buf: &mut ByteBuf,
        search: impl FnOnce(&[u8]) -> Search,
    ) -> Result<Option<ByteBuf>> {
        let was_over_limit = self.is_over_limit();
        let from = if was_over_limit { 0 } else { buf.len().min(self.seen as usize) };
        let Search { content, terminator } = search(&buf[from..]);
        self.seen += content as u64;
        let end = from + content;
        if self.is_over_limit() {
            buf.advance(end + terminator.unwrap_or(0));
            return self.refuse(was_over_limit, terminator.is_some()).map(|()| None);
        }
        let Some(terminator) = terminator else { return Ok(None) };
        self.seen = 0;
        let kept = if self.strip { 0 } else { terminator };
        let frame = buf.split_to(end + kept);
        buf.advance(terminator - kept);
        Ok(Some(frame))
    }

    /// Takes what is left when the input ends. Unless the end was `clean`, that may be part of a frame.
    pub fn last(&mut self, buf: &mut ByteBuf, clean: bool) -> Result<Option<ByteBuf>> {
        let unfinished = !buf.is_empty() || self.is_over_limit();
        if !unfinished {
            self.seen = 0;
            return Ok(None);
        }
        let frame = self.next(buf, |rest| Search { content: rest.len(), terminator: Some(0) })?;
        Ok(frame.filter(|_| clean && self.ends_at_eof))
    }

    /// Gives the one error of a frame that is too long, when it is due.
    #[cold]
    fn refuse(&mut self, was_over_limit: bool, ended: bool) -> Result<()> {
        let (size, limit) = (self.seen, self.limit);
        if ended {
            self.seen = 0;
        }
        match self.fail_fast {
            true if !was_over_limit => Err(FrameError::NoTerminator { limit }.recoverable()),
            false if ended => Err(FrameError::TooLong { size, limit }.recoverable()),
            _ => Ok(()),
        }
    }
}
