//! From responses to bytes, and what becomes of the connection after each.

use super::unanswered::Asked;
use super::{Flags, HttpServerCodec, Input};
use crate::buffer::Segment;
use crate::http::wire::{BodyWriter, Facts, Field, Framing, date, put_fields, put_length};
use crate::http::{HttpError, Part, Response, ResponsePart, StatusCode};
use crate::prelude::*;

const CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";
const CLOSE: &[u8] = b"Connection: close\r\n";

impl HttpServerCodec {
    #[inline(always)]
    pub(super) fn write_part(
        &mut self,
        ctx: &mut Context<Self>,
        part: ResponsePart,
        out: &mut OutBuf,
    ) -> Result<()> {
        // A whole response that leaves nothing to decide.
        if let Part::Full(response @ Response { content, .. }) = &part
            && let Some(fields) = content.headers.as_plain()
            && let Some(Asked { head: false, legacy: false }) = self.unanswered.oldest()
            && self.flags.is_empty()
            && self.output.is_idle()
            && content.extras.is_none()
            && has_body(response.code())
        {
            put_status(out, response.code());
            out.put_slice(fields);
            put_length(out, content.body.len() as u64);
            date::put(out, ctx.turn_time());
            out.put_slice(b"\r\n");
            if let Part::Full(response) = part {
                out.put_buf(response.content.body);
            }
            self.unanswered.drop_oldest();
            self.timeouts.restart(ctx);
            return Ok(());
        }
        self.write_any_part(ctx, part, out)
    }

    #[inline(never)]
    fn write_any_part(
        &mut self,
        ctx: &mut Context<Self>,
        part: ResponsePart,
        out: &mut OutBuf,
    ) -> Result<()> {
        self.writing(ctx, |codec, ctx| match part {
            Part::Full(response) => codec.put_response(ctx, response, true, out),
            Part::Head(response) => codec.put_response(ctx, response, false, out),
            Part::Data(bytes) => codec.output.put(Segment::Bytes(bytes), out),
            Part::End(trailers) => {
                codec.output.end(&trailers, out)?;
                codec.end_response(ctx, out);
                Ok(())
            }
        })
    }

    /// Any failure closes the connection, since later responses would be taken for the one that failed.
    pub(super) fn writing(
        &mut self,
        ctx: &mut Context<Self>,
        write: impl FnOnce(&mut Self, &mut Context<Self>) -> Result<(), HttpError>,
    ) -> Result<()> {
        if self.flags.contains(Flags::CLOSED) {
            return Err(ChannelError::Closed.into());
        }
        self.timeouts.restart(ctx);
        let can_answer = self.output.is_idle() && !self.unanswered.is_empty();
        write(self, ctx).map_err(|error| {
            if can_answer {
                self.write_apart(ctx, |_, ctx, out| {
                    put_last_word(ctx, out, StatusCode::INTERNAL_SERVER_ERROR)
                });
            }
            self.shut(ctx);
            error.into()
        })
    }

    /// Sends what the codec has to say itself, outside the output of an `encode`.
    pub(super) fn write_apart(
        &mut self,
        ctx: &mut Context<Self>,
        put: impl FnOnce(&mut Self, &mut Context<Self>, &mut OutBuf),
    ) {
        let mut out = OutBuf::new();
        put(self, ctx, &mut out);
        if !out.is_empty() {
            ctx.write_and_flush(out.freeze());
        }
    }

    fn put_response(
        &mut self,
        ctx: &mut Context<Self>,
        response: Response,
        whole: bool,
        out: &mut OutBuf,
    ) -> Result<(), HttpError> {
        self.output.ensure_idle()?;
        let (status, code, content) = (response.status(), response.code(), response.content);
        let asked = self.unanswered.oldest().ok_or(HttpError::OutOfTurn("a response with no request"))?;
        let facts = Facts::of(&content.headers)?;
        // The flags describe the newest request.
        let newest = self.unanswered.len() == 1;
        let about = if newest { self.flags } else { Flags::empty() };
        let upgrades = status == StatusCode::SWITCHING_PROTOCOLS;
        if upgrades && !about.contains(Flags::UPGRADE) {
            return Err(HttpError::OutOfTurn("101 to a request that offered no upgrade"));
        }
        if status.is_informational() && !upgrades {
            if newest && status == StatusCode::CONTINUE {
                self.flags -= Flags::CONTINUE;
            }
            if !asked.legacy {
                put_status(out, code);
                put_fields(out, &content.headers, |_| true);
                out.put_slice(b"\r\n");
            }
            return Ok(());
        }

        let switches = upgrades || about.contains(Flags::CONNECT) && status.is_success();
        let accepted = switches || status.is_success();
        let framing = BodyWriter::choose(&content, facts, whole, !asked.legacy)?;
        let sends_body = has_body(code) && !asked.head && !switches;
        // After a refusal, the peer may or may not send the body or the tunnel's bytes that it had ready.
        let closes = !switches
            && (facts.says_close()
                || about.contains(Flags::LAST)
                || about.intersects(Flags::EXPECTS | Flags::CONNECT) && !accepted
                || sends_body && framing == Framing::UntilClose);

        if about.contains(Flags::EXPECTS) && accepted {
            out.put_slice(CONTINUE);
        }
        put_status(out, code);
        let overruled = closes && !facts.says_close();
        put_fields(out, &content.headers, |field| field != Field::Connection || !overruled);
        if overruled {
            out.put_slice(CLOSE);
        } else if asked.legacy && !closes && !switches && !facts.says_keep_alive() {
            out.put_slice(b"Connection: keep-alive\r\n");
        }
        self.output = BodyWriter::Omitted;
        if sends_body {
            self.output = BodyWriter::announce(framing, out);
        } else if let Framing::Length(length) = framing
            && !switches
            && status != StatusCode::NO_CONTENT
            && (length > 0 || facts.length().is_some())
        {
            // The length of the body that a `GET` would get, if the handler knows it.
            put_length(out, length);
        }
        if !facts.has_date() {
            date::put(out, ctx.turn_time());
        }
        out.put_slice(b"\r\n");
        self.output.start(content, whole, out)?;

        self.unanswered.drop_oldest();
        self.flags.set(Flags::CLOSE_AFTER, closes);
        if newest {
            self.flags -= Flags::SWITCH | Flags::CONTINUE;
            if switches {
                (self.input, self.ending) = (Input::Switched, None);
            } else if self.input == Input::Undecided {
                self.end_request();
            }
        }
        if closes && self.input == Input::Head {
            self.input = Input::Ignored;
        }
        if whole {
            self.end_response(ctx, out);
        }
        Ok(())
    }

    pub(super) fn end_response(&mut self, ctx: &mut Context<Self>, out: &mut OutBuf) {
        if self.input == Input::Switched {
            return;
        }
        let done = self.unanswered.is_empty();
        if self.flags.contains(Flags::CLOSE_AFTER) || done && self.flags.contains(Flags::LAST) {
            self.shut(ctx);
        } else if let Some(error) = self.ending.as_mut().and_then(|ending| ending.refusal.take_if(|_| done)) {
            put_last_word(ctx, out, error.status());
            ctx.fire_exception_caught(error);
            self.shut(ctx);
        } else {
            self.put_continue_if_due(ctx, out);
            self.flags -= Flags::SUSPENDED;
            ctx.resume_input();
        }
    }

    pub(super) fn put_continue_if_due(&mut self, _: &mut Context<Self>, out: &mut OutBuf) {
        if self.flags.contains(Flags::CONTINUE) && self.unanswered.len() == 1 && self.output.is_idle() {
            self.flags -= Flags::CONTINUE;
            out.put_slice(CONTINUE);
        }
    }
}

#[inline(always)]
fn has_body(code: u16) -> bool {
    !matches!(code, ..200 | 204 | 304)
}

#[inline(always)]
fn put_status(out: &mut OutBuf, code: u16) {
    #[inline(never)]
    fn put_any(out: &mut OutBuf, code: u16) {
        let status = StatusCode::from_u16(code).expect("the code came from a `StatusCode`");
        let reason = status.canonical_reason().unwrap_or_default();
        ["HTTP/1.1 ", status.as_str(), " ", reason, "\r\n"]
            .iter()
            .for_each(|piece| out.put_slice(piece.as_bytes()));
    }
    if code == 200 { out.put_slice(b"HTTP/1.1 200 OK\r\n") } else { put_any(out, code) }
}

fn put_last_word(ctx: &Context<HttpServerCodec>, out: &mut OutBuf, status: StatusCode) {
    put_status(out, status.as_u16());
    out.put_slice(CLOSE);
    put_length(out, 0);
    date::put(out, ctx.turn_time());
    out.put_slice(b"\r\n");
}
