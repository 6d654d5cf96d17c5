//! Joins the parts of a message.

use super::wire::Facts;
use super::{Headers, HttpError, Message, Part, Refuse};
use crate::prelude::*;
use std::num::NonZeroUsize;

/// Turns [`Part`]s into whole requests or responses, whichever the codec before it reads.
///
/// A body over the limit is refused as soon as its length shows: a server answers 413 and closes, and a
/// client raises [`HttpError::BodyTooLarge`] and closes. The fields stay as they were sent.
#[derive(Debug)]
pub struct HttpAggregator<M> {
    /// One past the most bytes allowed: never being zero saves a word in every connection.
    too_large: NonZeroUsize,
    /// Made for the first body that comes in pieces, and kept for the next.
    partial: Option<Box<Option<M>>>,
}

impl<M: Message> HttpAggregator<M> {
    /// An aggregator of bodies of up to 1 MiB.
    pub fn new() -> Self {
        Self { too_large: NonZeroUsize::MIN, partial: None }.max_body_size(1 << 20)
    }

    fn partial(&mut self) -> &mut Option<M> {
        self.partial.get_or_insert_default()
    }

    /// The most bytes in a body.
    #[must_use]
    pub fn max_body_size(mut self, bytes: usize) -> Self {
        self.too_large = NonZeroUsize::MIN.saturating_add(bytes);
        self
    }

    #[inline(always)]
    fn admits(&mut self, ctx: &mut Context<Self>, size: u64) -> bool {
        let fits = size < self.too_large.get() as u64;
        if !fits {
            self.refuse(ctx);
        }
        fits
    }

    #[cold]
    fn refuse(&mut self, ctx: &mut Context<Self>) {
        *self.partial() = None;
        ctx.user_outbound_event(Refuse(HttpError::BodyTooLarge { limit: self.too_large.get() - 1 }));
    }

    #[inline(never)]
    fn begin(&mut self, ctx: &mut Context<Self>, mut message: M) {
        let declared = Facts::of(&message.content().headers).ok().and_then(Facts::length);
        if self.admits(ctx, declared.unwrap_or(0)) {
            *self.partial() = Some(message);
        }
    }

    #[inline(never)]
    fn extend(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        let Some(mut message) = self.partial().take() else { return };
        let body = &mut message.content().body;
        if self.admits(ctx, (body.len() + bytes.len()) as u64) {
            body.append(bytes);
            *self.partial() = Some(message);
        }
    }

    #[inline(never)]
    fn finish(&mut self, ctx: &mut Context<Self>, trailers: Headers) {
        if let Some(mut message) = self.partial().take() {
            message.content().set_trailers(trailers);
            ctx.fire_channel_read(message);
        }
    }
}

impl<M: Message> Default for HttpAggregator<M> {
    fn default() -> Self {
        Self::new()
    }
}

#[handler(fires = M)]
impl<M: Message> HttpAggregator<M> {
    #[inline(always)]
    fn channel_read(&mut self, ctx: &mut Context<Self>, part: Part<M>) {
        // Each arm hands over only its own value, so that a whole message never passes through memory.
        match part {
            Part::Full(mut message) => {
                if self.admits(ctx, message.content().body.len() as u64) {
                    ctx.fire_channel_read(message);
                }
            }
            Part::Head(message) => self.begin(ctx, message),
            Part::Data(bytes) => self.extend(ctx, bytes),
            Part::End(trailers) => self.finish(ctx, trailers),
        }
    }
}
