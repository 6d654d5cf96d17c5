//! From bytes to requests, and refusals of those that cannot be read.

use super::unanswered::Asked;
use super::{Flags, HttpServerCodec, Input};
use crate::http::wire::{BodyReader, Facts, Framing};
use crate::http::{HttpError, Method, Part, RequestPart, Version};
use crate::prelude::*;
use std::convert::Infallible;

impl HttpServerCodec {
    #[inline(always)]
    pub(super) fn read_head(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Option<RequestPart> {
        let was_partway = self.head.is_partway();
        let (mut request, facts) = match self.head.request(buf) {
            Ok(Some(head)) => head,
            Ok(None) => {
                if !was_partway && self.head.is_partway() {
                    self.timeouts.restart(ctx);
                }
                return None;
            }
            Err(error) => {
                self.refuse_next(ctx, error);
                return None;
            }
        };
        let (connect, version) = (matches!(request.data.method, Method::CONNECT), request.data.version);
        let asked =
            Asked { head: matches!(request.data.method, Method::HEAD), legacy: version == Version::HTTP_10 };
        if !facts.is_ordinary_request() || asked.legacy || connect || !self.flags.is_empty() {
            match self.begin_request(ctx, buf, facts, version, connect) {
                Ok(body) => request.data.content.body = body,
                Err(error) => {
                    self.refuse_next(ctx, error);
                    return None;
                }
            }
        }
        self.unanswered.push(asked);
        Some(if self.input == Input::Body { Part::Head(request) } else { Part::Full(request) })
    }

    /// Returns the body if it is all here, and otherwise turns the input over to it.
    #[inline(never)]
    fn begin_request(
        &mut self,
        ctx: &mut Context<Self>,
        buf: &mut ByteBuf,
        facts: Facts,
        version: Version,
        connect: bool,
    ) -> Result<ByteBuf, HttpError> {
        facts.check_host(version)?;
        let framing = facts.framing(version)?.unwrap_or(Framing::Length(0));
        if connect && framing != Framing::Length(0) {
            return Err(HttpError::AmbiguousFraming("CONNECT with a body"));
        }
        facts.check_expectation(version)?;
        self.flags.set(Flags::LAST, !facts.keeps_alive(version) || self.flags.contains(Flags::LAST_IS_NEXT));
        self.flags.set(Flags::UPGRADE, facts.offers_upgrade(version));
        self.flags.set(Flags::CONNECT, connect);
        if let Framing::Length(length) = framing
            && length <= buf.len() as u64
        {
            self.end_request();
            return Ok(buf.split_to(length as usize));
        }
        (self.input, self.body) = (Input::Body, BodyReader::new(framing));
        self.timeouts.restart(ctx);
        if facts.expects_continue(version) {
            // The next call comes once the later stages have seen the head, and have not paused.
            self.flags |= Flags::EXPECTS;
            ctx.decode_again();
        }
        Ok(ByteBuf::new())
    }

    pub(super) fn end_request(&mut self) {
        self.flags -= Flags::CONTINUE;
        self.input = if self.flags.intersects(Flags::SWITCH) {
            Input::Undecided
        } else if self.flags.contains(Flags::LAST) {
            Input::Ignored
        } else {
            Input::Head
        };
    }

    #[inline(never)]
    pub(super) fn read_other(
        &mut self,
        ctx: &mut Context<Self>,
        buf: &mut ByteBuf,
    ) -> Option<Part<Infallible>> {
        match self.input {
            Input::Body => return self.read_body(ctx, buf),
            Input::Ignored => buf.clear(),
            // Reading goes on until bytes come, so that a peer that leaves is noticed.
            Input::Head | Input::Undecided | Input::Switched if buf.is_empty() => {}
            Input::Head | Input::Undecided | Input::Switched => {
                self.flags |= Flags::SUSPENDED;
                ctx.suspend_input();
            }
        }
        None
    }

    fn read_body(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Option<Part<Infallible>> {
        let overdue = self.flags.contains(Flags::OVERDUE) && self.timeouts.has_just_expired(ctx);
        self.flags -= Flags::OVERDUE;
        if self.flags.contains(Flags::EXPECTS) {
            self.flags |= Flags::INVITED;
            self.write_apart(ctx, Self::put_continue_if_due);
        }
        let part = match self.body.next(buf, self.head.limits) {
            Ok(None) if overdue => Err(HttpError::Stalled),
            other => other,
        };
        if let Ok(Some(_)) = part {
            self.timeouts.restart(ctx);
        }
        match part {
            Ok(Some(Part::End(_))) => self.end_request(),
            Ok(Some(_)) if self.body.is_at_end() => ctx.decode_again(),
            Ok(_) => {}
            Err(error) => self.refuse_newest(ctx, error),
        }
        part.ok().flatten()
    }

    pub(super) fn read_end(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) {
        match self.input {
            Input::Body => self.refuse_newest(ctx, HttpError::Truncated),
            Input::Head if self.head.is_partway() => {
                self.head.forget_progress();
                let error = self.head.request(buf).err().unwrap_or(HttpError::Truncated);
                self.refuse_next(ctx, error);
            }
            _ => {}
        }
    }

    /// Refuses the request that was fired last.
    pub(super) fn refuse_newest(&mut self, ctx: &mut Context<Self>, error: HttpError) {
        if self.flags.intersects(Flags::REFUSING | Flags::CLOSED) {
            return;
        }
        if self.unanswered.is_empty() {
            // Its response has begun, so there is no way left to say why.
            ctx.fire_exception_caught(error);
            return self.shut(ctx);
        }
        self.unanswered.drop_newest_for_good();
        self.refuse_next(ctx, error);
    }

    /// Refuses a request that no later stage is going to answer, when its turn comes.
    #[cold]
    pub(super) fn refuse_next(&mut self, ctx: &mut Context<Self>, error: HttpError) {
        self.flags = self.flags & (Flags::CLOSE_AFTER | Flags::SUSPENDED) | Flags::REFUSING;
        self.input = Input::Ignored;
        self.ending.get_or_insert_default().refusal = Some(error);
        if !self.is_answering() {
            self.write_apart(ctx, Self::end_response);
        }
    }
}
