//! Writes fields and bodies, and holds a body to its framing.

use super::{Facts, Field, Framing, syntax};
use crate::buffer::{ByteBuf, FileRegion, OutBuf, Segment};
use crate::http::message::Content;
use crate::http::{Headers, HttpError};
use crate::pipeline::{Context, Handler};
use std::fmt::Write;

/// The body that is being written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyWriter {
    /// None is: a head is due.
    Idle,
    Sized {
        declared: u64,
        written: u64,
    },
    Chunked,
    UntilClose,
    /// The message has no body, whatever is written.
    Omitted,
}

const NO_HEAD: HttpError = HttpError::OutOfTurn("a part of a body with no head before it");

impl BodyWriter {
    /// How to frame `content`, which is the whole message if `whole`.
    pub fn choose(
        content: &Content,
        facts: Facts,
        whole: bool,
        can_chunk: bool,
    ) -> Result<Framing, HttpError> {
        let extras = content.extras.as_deref();
        let file = extras.and_then(|extras| extras.file.as_ref()).map_or(0, FileRegion::len);
        let actual = file.saturating_add(content.body.len() as u64);
        let has_trailers = extras.is_some_and(|extras| !extras.trailers.is_empty());
        extras.map_or(Ok(()), |extras| extras.trailers.ensure_writable())?;
        Ok(match facts.length() {
            Some(declared) => Framing::Length(declared),
            None if can_chunk && (!whole || has_trailers || facts.is_chunked()) => Framing::Chunked,
            None if whole => Framing::Length(actual),
            None => Framing::UntilClose,
        })
    }

    /// Writes the field that announces `framing`.
    pub fn announce(framing: Framing, out: &mut OutBuf) -> Self {
        match framing {
            Framing::Length(declared) => {
                put_length(out, declared);
                Self::Sized { declared, written: 0 }
            }
            Framing::Chunked => {
                out.put_slice(b"Transfer-Encoding: chunked\r\n");
                Self::Chunked
            }
            Framing::UntilClose => Self::UntilClose,
        }
    }

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        matches!(self, Self::Idle)
    }

    pub fn ensure_idle(&self) -> Result<(), HttpError> {
        self.is_idle().then_some(()).ok_or(HttpError::OutOfTurn("a head before the end of the last body"))
    }

    /// Writes what came with a head, and the end if that is the whole message.
    pub fn start(&mut self, content: Content, whole: bool, out: &mut OutBuf) -> Result<(), HttpError> {
        self.put(Segment::Bytes(content.body), out)?;
        let extras = content.extras.map(|extras| *extras).unwrap_or_default();
        if let Some(file) = extras.file {
            self.put(Segment::File(file), out)?;
        }
        if whole { self.end(&extras.trailers, out) } else { Ok(()) }
    }

    pub fn put(&mut self, piece: Segment, out: &mut OutBuf) -> Result<(), HttpError> {
        let len = match &piece {
            Segment::Bytes(bytes) => bytes.len() as u64,
            Segment::File(region) => region.len(),
        };
        match self {
            Self::Idle => return Err(NO_HEAD),
            Self::Omitted => {}
            // An empty chunk would end the body.
            Self::Chunked if len == 0 => {}
            Self::Chunked => {
                let _ = write!(out, "{len:x}\r\n");
                out.put_segment(piece);
                out.put_slice(b"\r\n");
            }
            Self::UntilClose => out.put_segment(piece),
            Self::Sized { declared, written } => {
                *written = written.saturating_add(len);
                if written > declared {
                    return Err(HttpError::LengthMismatch { declared: *declared, actual: *written });
                }
                out.put_segment(piece);
            }
        }
        Ok(())
    }

    /// [`put`](Self::put), for a `write_file` callback, which has no buffer to write to.
    pub fn pass_file<H>(&mut self, ctx: &mut Context<'_, H>, region: FileRegion) -> Result<(), HttpError>
    where
        H: Handler<Writes = ByteBuf>,
    {
        let mut framed = OutBuf::new();
        self.put(Segment::File(region), &mut framed)?;
        if framed.is_empty() {
            // A write that somebody waits on fails unless something is passed on.
            ctx.write(ByteBuf::new());
        }
        while let Some(segment) = framed.pop_front() {
            match segment {
                Segment::Bytes(bytes) => ctx.write(bytes),
                Segment::File(region) => ctx.write_file(region),
            }
        }
        Ok(())
    }

    pub fn end(&mut self, trailers: &Headers, out: &mut OutBuf) -> Result<(), HttpError> {
        trailers.ensure_writable()?;
        match *self {
            Self::Idle => return Err(NO_HEAD),
            Self::Sized { declared, written } if written != declared => {
                return Err(HttpError::LengthMismatch { declared, actual: written });
            }
            Self::Chunked => {
                out.put_slice(b"0\r\n");
                put_fields(out, trailers, |_| false);
                out.put_slice(b"\r\n");
            }
            _ => {}
        }
        *self = Self::Idle;
        Ok(())
    }
}

/// Writes the fields, apart from those that frame the body and the codec's own that are not `wanted`.
pub fn put_fields(out: &mut OutBuf, headers: &Headers, wanted: impl Fn(Field) -> bool) {
    if let Some(lines) = headers.as_plain() {
        return out.put_slice(lines);
    }
    for (name, value) in headers.fields() {
        match Field::named(name) {
            Some(Field::ContentLength | Field::TransferEncoding) => {}
            Some(field) if !wanted(field) => {}
            _ => syntax::put_field(out, name, value),
        }
    }
}

#[inline(always)]
pub fn put_length(out: &mut OutBuf, length: u64) {
    out.put_slice(b"Content-Length: ");
    // A wider load of digits that were just stored in pairs would stall.
    itoa::Buffer::new().format(length).bytes().for_each(|digit| out.put_u8(digit));
    out.put_slice(b"\r\n");
}
