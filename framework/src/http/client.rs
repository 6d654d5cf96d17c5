//! The client's codec.

use super::message::RequestData;
use super::wire::{BodyReader, BodyWriter, Facts, Framing, HeadReader, put_fields, syntax};
use super::{
    HttpError, Method, Part, Refuse, Request, RequestPart, Response, ResponsePart, StatusCode, Version,
};
use crate::buffer::Segment;
use crate::prelude::*;
use std::collections::VecDeque;

/// The user event for a `1xx` response other than `101`, such as `100 Continue`. The final response follows.
#[derive(Debug, Clone)]
pub struct Interim(pub Response);

/// Writes requests and reads responses, one for each request and in their order.
///
/// It closes the connection after a response that ends it. If the connection ends inside a response,
/// or with some still owed, it raises an [`HttpError`].
///
/// After `101`, or `2xx` to a `CONNECT`, it reads no more: call `switch_to`, and the bytes behind the
/// response go to the new protocol.
#[derive(Debug)]
pub struct HttpClientCodec {
    input: Input,
    head: HeadReader,
    body: BodyReader,
    /// The requests whose responses have not begun.
    unanswered: VecDeque<Asked>,
    output: BodyWriter,
    keep_open: Option<KeepOpen>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Input {
    Head,
    /// A body, after which the connection closes if it is the `last`.
    Body {
        last: bool,
    },
    Switched,
    /// The last response has been fired, and a later stage may yet refuse it.
    Ending,
    Ignored,
}

#[derive(Debug, Clone, Copy)]
struct Asked {
    head: bool,
    connect: bool,
    upgrade: bool,
    last: bool,
}

impl HttpClientCodec {
    /// A codec with the default limits.
    pub fn new() -> Self {
        Self {
            input: Input::Head,
            head: HeadReader::new(),
            body: BodyReader::new(Framing::Length(0)),
            unanswered: VecDeque::new(),
            output: BodyWriter::Idle,
            keep_open: None,
        }
    }

    /// The most bytes in a response's head, and in its trailers. 64 KiB by default.
    #[must_use]
    pub fn max_head_size(mut self, bytes: usize) -> Self {
        self.head.limits.set_size(bytes);
        self
    }

    /// The most fields in a response's head, and in its trailers. 128 by default.
    #[must_use]
    pub fn max_fields(mut self, fields: usize) -> Self {
        self.head.limits.set_fields(fields);
        self
    }

    fn read_head(
        &mut self,
        ctx: &mut Context<Self>,
        buf: &mut ByteBuf,
    ) -> Result<Option<ResponsePart>, HttpError> {
        let Some((mut response, facts)) = self.head.response(buf)? else { return Ok(None) };
        let asked = *self.unanswered.front().ok_or(HttpError::OutOfTurn("a response with no request"))?;
        let (status, version) = (response.status(), response.version());
        let upgrades = status == StatusCode::SWITCHING_PROTOCOLS;
        if upgrades && !asked.upgrade {
            return Err(HttpError::OutOfTurn("101 to a request that offered no upgrade"));
        } else if status.is_informational() && !upgrades {
            ctx.fire_user_event_triggered(Interim(response));
            return Ok(None);
        }
        self.unanswered.pop_front();
        if upgrades || asked.connect && status.is_success() {
            (self.input, self.keep_open) = (Input::Switched, None);
            return Ok(Some(Part::Full(response)));
        }
        let last = asked.last || !facts.keeps_alive(version);
        let bodiless = asked.head || matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
        let framing = if bodiless { Some(Framing::Length(0)) } else { facts.framing(version)? };
        if let Some(Framing::Length(length)) = framing
            && length <= buf.len() as u64
        {
            response.content.body = buf.split_to(length as usize);
            return Ok(Some(self.end_response(ctx, Part::Full(response), last)));
        }
        (self.input, self.body) =
            (Input::Body { last }, BodyReader::new(framing.unwrap_or(Framing::UntilClose)));
        Ok(Some(Part::Head(response)))
    }

    fn read_body(
        &mut self,
        ctx: &mut Context<Self>,
        buf: &mut ByteBuf,
        last: bool,
    ) -> Result<Option<ResponsePart>, HttpError> {
        let part = self.body.next(buf, self.head.limits)?;
        if let Some(end @ Part::End(_)) = part {
            return Ok(Some(self.end_response(ctx, end, last)));
        } else if self.body.is_at_end() {
            ctx.decode_again();
        }
        Ok(part)
    }

    fn end_response(&mut self, ctx: &mut Context<Self>, end: ResponsePart, last: bool) -> ResponsePart {
        self.input = if last { Input::Ending } else { Input::Head };
        if self.unanswered.is_empty() {
            self.keep_open = None;
        }
        if last {
            ctx.decode_again();
        }
        end
    }

    fn report_unanswered(&mut self, ctx: &mut Context<Self>) {
        self.keep_open = None;
        if let requests @ 1.. = std::mem::take(&mut self.unanswered).len() {
            ctx.fire_exception_caught(HttpError::Unanswered { requests });
        }
    }

    fn give_up(&mut self, ctx: &mut Context<Self>, error: HttpError) {
        self.shut(ctx);
        ctx.fire_exception_caught(error);
    }

    fn shut(&mut self, ctx: &mut Context<Self>) {
        (self.input, self.keep_open) = (Input::Ignored, None);
        ctx.close();
    }

    fn put_request(&mut self, mut request: Request, whole: bool, out: &mut OutBuf) -> Result<(), HttpError> {
        self.output.ensure_idle()?;
        let RequestData { method, target, version, content } = std::mem::take(&mut *request.data);
        if !syntax::target_fits(&method, &target) || target.bytes().any(|byte| byte <= b' ' || byte == 0x7f) {
            return Err(HttpError::InvalidTarget);
        }
        let (facts, legacy) = (Facts::of(&content.headers)?, version == Version::HTTP_10);
        facts.check_host(version)?;
        let framing = BodyWriter::choose(&content, facts, whole, !legacy)?;
        let line_end = if legacy { " HTTP/1.0\r\n" } else { " HTTP/1.1\r\n" };
        [method.as_str(), " ", &target, line_end].iter().for_each(|piece| out.put_slice(piece.as_bytes()));
        put_fields(out, &content.headers, |_| true);
        let expects_body =
            matches!(method, Method::POST | Method::PUT | Method::PATCH) || facts.length().is_some();
        let mut output = match framing {
            Framing::UntilClose => {
                Err(HttpError::AmbiguousFraming("an HTTP/1.0 body needs a Content-Length"))?
            }
            Framing::Length(0) if !expects_body => BodyWriter::Omitted,
            _ => BodyWriter::announce(framing, out),
        };
        out.put_slice(b"\r\n");
        output.start(content, whole, out)?;
        self.output = output;
        self.unanswered.push_back(Asked {
            head: method == Method::HEAD,
            connect: method == Method::CONNECT,
            upgrade: facts.offers_upgrade(version),
            last: facts.says_close(),
        });
        Ok(())
    }

    /// A request that fails as a whole costs only itself. One that fails part-way costs the connection.
    fn writing(
        &mut self,
        ctx: &mut Context<Self>,
        write: impl FnOnce(&mut Self, &mut Context<Self>) -> Result<(), HttpError>,
    ) -> Result<()> {
        if matches!(self.input, Input::Ending | Input::Ignored) {
            return Err(ChannelError::Closed.into());
        }
        let written = write(self, ctx);
        if written.is_err() && !self.output.is_idle() {
            self.shut(ctx);
        }
        Ok(written?)
    }
}

impl Default for HttpClientCodec {
    fn default() -> Self {
        Self::new()
    }
}

#[handler(self_limited)]
impl HttpClientCodec {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ResponsePart>> {
        let part = match self.input {
            Input::Head => self.read_head(ctx, buf),
            Input::Body { last } => self.read_body(ctx, buf, last),
            Input::Switched => {
                ctx.suspend_input();
                Ok(None)
            }
            // The input ends, and the channel is not just closed, so that a paused handler still gets all of it.
            Input::Ending => {
                self.input = Input::Ignored;
                self.report_unanswered(ctx);
                ctx.end_input();
                Ok(None)
            }
            Input::Ignored => {
                buf.clear();
                Ok(None)
            }
        };
        Ok(part.unwrap_or_else(|error| {
            self.give_up(ctx, error);
            None
        }))
    }

    fn decode_last(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ResponsePart>> {
        match std::mem::replace(&mut self.input, Input::Ignored) {
            Input::Body { .. } if self.body.ends_at_close() => {
                ctx.fire_channel_read(Part::end());
                self.report_unanswered(ctx);
            }
            Input::Body { .. } => self.give_up(ctx, HttpError::Truncated),
            Input::Head if self.head.is_partway() => {
                self.head.forget_progress();
                let error = self.head.response(buf).err().unwrap_or(HttpError::Truncated);
                self.give_up(ctx, error);
            }
            Input::Head | Input::Ending => self.report_unanswered(ctx),
            Input::Switched | Input::Ignored => {}
        }
        Ok(None)
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        // Only a clean close ends such a body: after a reset or a cut TLS stream it must not look whole.
        if matches!(self.input, Input::Body { .. }) && self.body.ends_at_close() {
            self.shut(ctx);
        }
        ctx.fire_exception_caught(error);
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        let waiting = !self.unanswered.is_empty() || matches!(self.input, Input::Body { .. });
        if waiting && event.is::<ShuttingDown>() {
            self.keep_open = Some(ctx.keep_open());
        }
        ctx.fire_user_event_triggered(event);
    }

    fn encode(&mut self, ctx: &mut Context<Self>, part: RequestPart, out: &mut OutBuf) -> Result<()> {
        self.writing(ctx, |codec, _| match part {
            Part::Full(request) => codec.put_request(request, true, out),
            Part::Head(request) => codec.put_request(request, false, out),
            Part::Data(bytes) => codec.output.put(Segment::Bytes(bytes), out),
            Part::End(trailers) => codec.output.end(&trailers, out),
        })
    }

    fn write_file(&mut self, ctx: &mut Context<Self>, region: FileRegion) -> Result<()> {
        self.writing(ctx, |codec, ctx| codec.output.pass_file(ctx, region))
    }

    fn user_outbound_event(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        match event.downcast() {
            Ok(Refuse(error)) => self.give_up(ctx, error),
            Err(event) => ctx.user_outbound_event(event),
        }
    }
}
