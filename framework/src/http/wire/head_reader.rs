//! Cuts heads from the input, with httparse.

use super::{Facts, syntax};
use crate::buffer::ByteBuf;
use crate::http::message::Recycled;
use crate::http::{Headers, HttpError, Request, Response};
use http::{Method, StatusCode, Version};
use httparse::{Header, ParserConfig, Status};
use std::mem::MaybeUninit;

/// The default limit, and as many as are parsed on the stack.
const USUAL_FIELDS: usize = 128;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    size: u32,
    fields: u32,
}

impl Limits {
    pub fn size(self) -> usize {
        self.size as usize
    }

    pub fn fields(self) -> usize {
        self.fields as usize
    }

    pub fn set_size(&mut self, size: usize) {
        self.size = size.try_into().unwrap_or(u32::MAX);
    }

    pub fn set_fields(&mut self, fields: usize) {
        self.fields = fields.try_into().unwrap_or(u32::MAX);
    }

    pub(super) fn too_large(self) -> HttpError {
        HttpError::HeadTooLarge { limit: self.size() }
    }

    #[cold]
    pub(super) fn explain(self, error: httparse::Error) -> HttpError {
        HttpError::Malformed(match error {
            httparse::Error::TooManyHeaders => return HttpError::TooManyFields { limit: self.fields() },
            httparse::Error::HeaderName => "field name",
            httparse::Error::HeaderValue => "field value",
            httparse::Error::NewLine => "line ending",
            httparse::Error::Status => "status",
            httparse::Error::Token => "method or target",
            httparse::Error::Version => "version",
        })
    }
}

pub type Parsed<M> = Result<Option<(M, Facts)>, HttpError>;

#[derive(Debug, Clone)]
pub struct HeadReader {
    pub limits: Limits,
    /// How many bytes are known not to hold the end of the head.
    scanned: u32,
}

/// Binds `$room` to space for as many fields as the limit allows in `$input`.
macro_rules! room_for_fields {
    ($room:ident, $limits:expr, $input:expr) => {
        let mut stack = [const { MaybeUninit::<Header<'_>>::uninit() }; USUAL_FIELDS];
        let mut heap = Vec::new();
        let $room = match stack.get_mut(..$limits.fields()) {
            Some(room) => room,
            None => {
                std::hint::cold_path();
                // The shortest field has three bytes.
                let most = $limits.fields().min($input.len() / 3);
                heap.reserve_exact(most);
                &mut heap.spare_capacity_mut()[..most]
            }
        };
    };
}

impl HeadReader {
    pub const fn new() -> Self {
        Self { limits: Limits { size: 64 << 10, fields: USUAL_FIELDS as u32 }, scanned: 0 }
    }

    /// Whether a head has begun and not ended.
    #[inline]
    pub fn is_partway(&self) -> bool {
        self.scanned > 0
    }

    #[inline(always)]
    pub fn request(&mut self, buf: &mut ByteBuf) -> Parsed<Request> {
        if !self.is_due(buf) {
            return Ok(None);
        }
        let (method, version, facts, method_len, target_len, line_len, len) = {
            let input = &buf[..buf.len().min(self.limits.size())];
            room_for_fields!(room, self.limits, input);
            let mut head = httparse::Request::new(&mut []);
            let len = match head.parse_with_uninit_headers(input, room) {
                Ok(Status::Complete(len)) => len,
                other => return self.incomplete(other.err(), input.len()).map(|()| None),
            };
            let (name, target) = (head.method.unwrap_or_default(), head.path.unwrap_or_default());
            let method = match name {
                "GET" => Method::GET,
                _ => Method::from_bytes(name.as_bytes()).map_err(|_| HttpError::Malformed("method"))?,
            };
            if !syntax::target_fits(&method, target) {
                return Err(HttpError::InvalidTarget);
            }
            let line_len = fields_start(input, len, head.headers);
            (method, version(head.version), facts(head.headers)?, name.len(), target.len(), line_len, len)
        };
        self.scanned = 0;
        buf.advance(method_len + 1);
        let target = buf.split_text(target_len).map_err(|_| HttpError::InvalidTarget)?;
        buf.advance(line_len - method_len - 1 - target_len);
        let data = Recycled::new(method, target, version, cut_fields(buf, len - line_len));
        Ok(Some((Request { data }, facts)))
    }

    #[inline]
    pub fn response(&mut self, buf: &mut ByteBuf) -> Parsed<Response> {
        if !self.is_due(buf) {
            return Ok(None);
        }
        let (status, version, facts, line_len, len) = {
            let input = &buf[..buf.len().min(self.limits.size())];
            room_for_fields!(room, self.limits, input);
            let mut head = httparse::Response::new(&mut []);
            let len = match ParserConfig::default().parse_response_with_uninit_headers(&mut head, input, room)
            {
                Ok(Status::Complete(len)) => len,
                other => return self.incomplete(other.err(), input.len()).map(|()| None),
            };
            let status = StatusCode::from_u16(head.code.unwrap_or_default())
                .map_err(|_| HttpError::Malformed("status"))?;
            (status, version(head.version), facts(head.headers)?, fields_start(input, len, head.headers), len)
        };
        self.scanned = 0;
        buf.advance(line_len);
        Ok(Some((Response::parsed(status, version, cut_fields(buf, len - line_len)), facts)))
    }

    /// Makes the next call parse whatever there is.
    pub fn forget_progress(&mut self) {
        self.scanned = 0;
    }

    #[inline(always)]
    fn is_due(&mut self, buf: &mut ByteBuf) -> bool {
        self.scanned == 0 && buf.first().is_some_and(|&first| first > b'\r') || self.is_due_now(buf)
    }

    /// Parsing starts from the top each time, so it is repeated only when the head may have ended or has
    /// doubled. That keeps a head that comes a byte at a time linear, and still refuses garbage early.
    #[inline(never)]
    fn is_due_now(&mut self, buf: &mut ByteBuf) -> bool {
        if self.scanned == 0 {
            // Empty lines may come before a message, and are not part of it.
            while let Some(rest) = buf.strip_prefix(b"\r\n").or_else(|| buf.strip_prefix(b"\n")) {
                buf.advance(buf.len() - rest.len());
            }
            return !matches!(buf[..], [] | [b'\r']);
        }
        let fresh = &buf[(self.scanned as usize).saturating_sub(2)..];
        let due = buf.len() >= self.limits.size()
            || buf.len().ilog2() > self.scanned.ilog2()
            || memchr::memchr_iter(b'\n', fresh)
                .any(|at| matches!(fresh[at + 1..], [b'\n', ..] | [b'\r', b'\n', ..]));
        if !due {
            self.scanned = buf.len() as u32;
        }
        due
    }

    #[cold]
    fn incomplete(&mut self, error: Option<httparse::Error>, len: usize) -> Result<(), HttpError> {
        self.scanned = len as u32;
        match error {
            Some(error) => Err(self.limits.explain(error)),
            None if len >= self.limits.size() => Err(self.limits.too_large()),
            None => Ok(()),
        }
    }
}

#[inline(always)]
fn version(minor: Option<u8>) -> Version {
    if minor == Some(0) { Version::HTTP_10 } else { Version::HTTP_11 }
}

#[inline(always)]
fn facts(fields: &[Header<'_>]) -> Result<Facts, HttpError> {
    let mut facts = Facts::default();
    for field in fields {
        facts.note(field.name.as_bytes(), field.value)?;
    }
    Ok(facts)
}

/// Where the first field of a head of `len` bytes starts; with none, where the head ends.
#[inline(always)]
fn fields_start(input: &[u8], len: usize, fields: &[Header<'_>]) -> usize {
    fields.first().map_or(len, |first| first.name.as_ptr().addr() - input.as_ptr().addr())
}

/// Takes `len` bytes: field lines and the empty line after them, or nothing.
#[inline(always)]
pub(super) fn cut_fields(buf: &mut ByteBuf, len: usize) -> Headers {
    let empty_line = if buf[..len].ends_with(b"\r\n") { 2 } else { len.min(1) };
    let lines = buf.split_to(len - empty_line);
    buf.advance(empty_line);
    Headers::parsed(lines)
}
