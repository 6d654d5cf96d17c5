use super::FrameError;
use super::terminated::{Search, Terminated};
use super::utf8::frame_text;
use crate::buffer::{ByteBuf, OutBuf, Text};
use crate::pipeline::Context;
use crate::{Result, handler};

/// Lines of UTF-8: reads bytes and fires [`Text`]; accepts `Text` and writes it with a line end.
///
/// A line ends at LF or CRLF, and a lone CR is data. A last line with no line end is delivered when the
/// peer ends its output, but not when the connection breaks. A line that is too long or not UTF-8 raises
/// one [`FrameError`], and the next is decoded as usual. Writing text that holds an LF fails, so one line
/// can never become two. For lines of any bytes, see [`DelimiterCodec::lines`](super::DelimiterCodec::lines).
#[derive(Clone, Debug)]
pub struct LineCodec {
    lines: Terminated,
    crlf: bool,
}

impl LineCodec {
    /// Takes lines of up to `max_length` bytes, not counting the line end.
    pub const fn new(max_length: usize) -> Self {
        Self { lines: Terminated::new(max_length), crlf: false }
    }

    /// Ends written lines with CRLF, as SMTP and its like need, instead of LF.
    #[must_use]
    pub const fn crlf(mut self, crlf: bool) -> Self {
        self.crlf = crlf;
        self
    }

    /// Whether decoded lines lose their line end, as they do by default. If they keep it, a written line
    /// may end in its own.
    #[must_use]
    pub const fn strip(mut self, strip: bool) -> Self {
        self.lines.strip = strip;
        self
    }

    /// Raises [`FrameError::NoTerminator`] as soon as a line passes the limit. By default
    /// [`FrameError::TooLong`] is raised at the line's end, with its size.
    #[must_use]
    pub const fn fail_fast(mut self, fail_fast: bool) -> Self {
        self.lines.fail_fast = fail_fast;
        self
    }

    /// Whether a last line with no line end is delivered, as it is by default. Turn this off where half a
    /// command must never run.
    #[must_use]
    pub const fn unterminated_last(mut self, deliver: bool) -> Self {
        self.lines.ends_at_eof = deliver;
        self
    }

    /// Any line but a good one that arrived whole.
    #[cold]
    #[inline(never)]
    fn decode_in_steps(&mut self, buf: &mut ByteBuf) -> Result<Option<Text>> {
        self.lines.next(buf, find_line_end)?.map(frame_text).transpose()
    }

    #[cold]
    fn encode_with_line_feed(&self, line: &str, out: &mut OutBuf) -> Result<()> {
        let Search { content, terminator } = find_line_end(line.as_bytes());
        if self.lines.strip || terminator != Some(line.len() - content) {
            return Err(FrameError::ContainsTerminator { at: content }.into());
        }
        out.put_slice(line.as_bytes());
        Ok(())
    }
}

#[handler(self_limited)]
impl LineCodec {
    #[inline(always)]
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<Text>> {
        if self.lines.is_between_frames()
            && self.lines.strip
            && let Ok(Some(line)) = buf.split_line(self.lines.limit)
        {
            return Ok(Some(line));
        }
        self.decode_in_steps(buf)
    }

    fn decode_last(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<Text>> {
        self.lines.last(buf, !ctx.is_broken())?.map(frame_text).transpose()
    }

    #[inline(always)]
    fn encode(&mut self, _: &mut Context<Self>, line: Text, out: &mut OutBuf) -> Result<()> {
        if line.contains_line_feed() {
            return self.encode_with_line_feed(&line, out);
        }
        out.put_buf(line.into_bytes());
        if self.crlf {
            out.put_u8(b'\r');
        }
        out.put_u8(b'\n');
        Ok(())
    }
}

fn find_line_end(bytes: &[u8]) -> Search {
    let line_feed = memchr::memchr(b'\n', bytes);
    let before = &bytes[..line_feed.unwrap_or(bytes.len())];
    // A CR at the end of the input so far may yet turn out to be half of a CRLF.
    let carriage_return = usize::from(before.ends_with(b"\r"));
    Search { content: before.len() - carriage_return, terminator: line_feed.map(|_| carriage_return + 1) }
}
