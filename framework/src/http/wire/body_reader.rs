//! Cuts a body from the input, as it arrives.

use super::head_reader::cut_fields;
use super::{Framing, Limits, chunk, syntax};
use crate::buffer::ByteBuf;
use crate::http::{Headers, HttpError, Part};

/// The longest size line with no extension or padding: sixteen digits and CRLF.
const PLAIN_SIZE_LINE: u64 = 18;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Expecting {
    Bytes,
    BytesUntilClose,
    ChunkSize,
    ChunkBytes,
    ChunkEnd,
    Trailers,
}

#[derive(Debug, Clone, Copy)]
#[repr(Rust, packed(2))] // Every idle connection holds one.
pub struct BodyReader {
    /// The bytes left in the body or chunk. In a size line or the trailers, the bytes already searched.
    count: u64,
    /// By how much chunk extensions have outgrown the data that they came with.
    overhead: u32,
    expecting: Expecting,
}

impl BodyReader {
    pub const fn new(framing: Framing) -> Self {
        let (expecting, count) = match framing {
            Framing::Length(length) => (Expecting::Bytes, length),
            Framing::Chunked => (Expecting::ChunkSize, 0),
            Framing::UntilClose => (Expecting::BytesUntilClose, 0),
        };
        Self { count, overhead: 0, expecting }
    }

    pub fn ends_at_close(&self) -> bool {
        self.expecting == Expecting::BytesUntilClose
    }

    /// Whether [`next`](Self::next) gives the end with no more input.
    pub fn is_at_end(&self) -> bool {
        self.expecting == Expecting::Bytes && self.count == 0
    }

    /// The next `Data`, or the `End`.
    pub fn next<M>(&mut self, buf: &mut ByteBuf, limits: Limits) -> Result<Option<Part<M>>, HttpError> {
        loop {
            match self.expecting {
                Expecting::Bytes if self.count == 0 => return Ok(Some(Part::end())),
                _ if buf.is_empty() => return Ok(None),
                Expecting::BytesUntilClose => return Ok(Some(Part::Data(buf.take()))),
                Expecting::ChunkBytes if self.count == 0 => self.expecting = Expecting::ChunkEnd,
                Expecting::Bytes | Expecting::ChunkBytes => {
                    let len = self.count.min(buf.len() as u64);
                    self.count -= len;
                    return Ok(Some(Part::Data(buf.split_to(len as usize))));
                }
                Expecting::ChunkEnd => match buf[..] {
                    [b'\r'] => return Ok(None),
                    [b'\r', b'\n', ..] => {
                        buf.advance(2);
                        self.expecting = Expecting::ChunkSize;
                    }
                    _ => return Err(HttpError::BadChunk("the data is not followed by CRLF")),
                },
                Expecting::ChunkSize => {
                    let Some(len) = self.next_line_end(buf, limits)? else { return Ok(None) };
                    self.begin_chunk(chunk::size(&buf[..len - 2])?, len, limits)?;
                    buf.advance(len);
                }
                Expecting::Trailers => {
                    let Some(len) = self.next_line_end(buf, limits)? else { return Ok(None) };
                    if len == 2 || buf[len - 3] == b'\n' {
                        return Ok(Some(Part::End(trailers(buf, len, limits)?)));
                    }
                }
            }
        }
    }

    fn next_line_end(&mut self, buf: &[u8], limits: Limits) -> Result<Option<usize>, HttpError> {
        let (from, allowed) = (self.count as usize, &buf[..buf.len().min(limits.size())]);
        let end = memchr::memchr(b'\n', &allowed[from..]).map(|at| from + at + 1);
        self.count = end.unwrap_or(allowed.len()) as u64;
        match end {
            Some(end) if !buf[..end].ends_with(b"\r\n") => {
                Err(HttpError::BadChunk("a line ends in a bare LF"))
            }
            None if allowed.len() == limits.size() => Err(limits.too_large()),
            _ => Ok(end),
        }
    }

    fn begin_chunk(&mut self, size: u64, line_len: usize, limits: Limits) -> Result<(), HttpError> {
        let overhead =
            (u64::from(self.overhead) + line_len as u64).saturating_sub(size.saturating_add(PLAIN_SIZE_LINE));
        if overhead > limits.size() as u64 {
            return Err(limits.too_large());
        }
        let expecting = if size == 0 { Expecting::Trailers } else { Expecting::ChunkBytes };
        *self = Self { count: size, overhead: overhead as u32, expecting };
        Ok(())
    }
}

/// Takes `len` bytes of lines, the last of them empty.
fn trailers(buf: &mut ByteBuf, len: usize, limits: Limits) -> Result<Headers, HttpError> {
    let mut rest = &buf[..len];
    let mut fields = 0;
    // One line at a time, so that no room for the fields is needed.
    while let Some(end) = memchr::memchr(b'\n', &rest[..rest.len() - 2]) {
        let (name, value) = syntax::split_before(&rest[..end - 1], b':');
        fields += 1;
        if !syntax::is_token(name) || value.is_empty() || !syntax::is_field_value(value) {
            return Err(HttpError::Malformed("trailer field"));
        } else if fields > limits.fields() {
            return Err(limits.explain(httparse::Error::TooManyHeaders));
        }
        rest = &rest[end + 1..];
    }
    Ok(cut_fields(buf, len))
}
