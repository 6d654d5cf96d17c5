//! Joins the parts of a message.

use super::wire::Facts;
use super::{HttpError, Message, Part, Refuse};
use crate::prelude::*;

/// Turns [`Part`]s into whole requests or responses, whichever the codec before it reads.
///
/// A body over the limit is refused as soon as its length shows: a server answers 413 and closes, and a
/// client raises [`HttpError::BodyTooLarge`] and closes. The fields stay as they were sent.
#[derive(Debug)]
pub struct HttpAggregator<M> {
    limit: usize,
    /// Boxed to keep an idle connection small, and kept for the next message.
    partial: Option<Box<Option<M>>>,
}

impl<M: Message> HttpAggregator<M> {
    /// An aggregator of bodies of up to 1 MiB.
    pub fn new() -> Self {
        Self { limit: 1 << 20, partial: None }
    }

    /// The most bytes in a body.
    #[must_use]
    pub fn max_body_size(mut self, bytes: usize) -> Self {
        self.limit = bytes;
        self
    }

    #[inline(never)]
    fn gather(&mut self, ctx: &mut Context<Self>, part: Part<M>) {
        let partial = &mut **self.partial.get_or_insert_default();
        let size = match (part, partial.as_mut()) {
            (Part::Full(mut message), _) => message.content().body.len() as u64,
            (Part::Head(message), _) => {
                let facts = Facts::of(&partial.insert(message).content().headers);
                facts.ok().and_then(Facts::length).unwrap_or(0)
            }
            (Part::Data(bytes), Some(message)) => {
                let body = &mut message.content().body;
                let size = body.len() + bytes.len();
                if size <= self.limit {
                    body.append(bytes);
                }
                size as u64
            }
            (Part::End(trailers), Some(message)) => {
                message.content().set_trailers(trailers);
                return partial.take().into_iter().for_each(|message| ctx.fire_channel_read(message));
            }
            // The rest of a refused message.
            (Part::Data(_) | Part::End(_), None) => return,
        };
        if size > self.limit as u64 {
            *partial = None;
            ctx.user_outbound_event(Refuse(HttpError::BodyTooLarge { limit: self.limit }));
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
        match part {
            Part::Full(mut message) => {
                if message.content().body.len() <= self.limit {
                    ctx.fire_channel_read(message);
                } else {
                    self.gather(ctx, Part::Full(message));
                }
            }
            part => self.gather(ctx, part),
        }
    }
}
