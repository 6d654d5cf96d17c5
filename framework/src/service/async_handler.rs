//! The stage that answers each request from a future.

use super::in_flight::{Answer, Finished, InFlight};
use crate::pipeline::Context;
use crate::{Result, handler};
use std::fmt;
use std::marker::PhantomData;
use std::task::Poll;

/// Answers each request with what an `async` function makes of it.
///
/// The futures run on the channel's loop, so they need not be `Send`, and must not block. Several run
/// at once, and replies are written in the order of the requests. One that is ready at once costs
/// no task and no allocation.
///
/// An `Err` or a panic becomes an error event when that reply's turn comes, and closes the channel
/// unless a later stage takes it. The peer's EOF and a graceful shutdown wait for the replies, for up
/// to [`reply_timeout`](crate::channel::ChannelConfig::reply_timeout). Any other close drops the futures.
///
/// ```
/// use netwright::{codec::LineCodec, prelude::*, service::AsyncHandler};
///
/// async fn shout(line: Text) -> Result<Text> {
///     Ok(line.to_uppercase().into())
/// }
///
/// let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80), AsyncHandler::new(shout)]);
/// channel.write_inbound("hello\n");
/// assert_eq!(channel.outbound_bytes(), b"HELLO\n");
/// ```
pub struct AsyncHandler<Req, Resp, F, Fut> {
    respond: F,
    /// Made at the first request, so that an idle connection stays small.
    in_flight: Option<Box<InFlight<Fut, Resp>>>,
    max_in_flight: usize,
    ordered: bool,
    unflushed: bool,
    watching: bool,
    reads: PhantomData<fn(Req)>,
}

impl<Req, Resp, F: FnMut(Req) -> Fut, Fut> AsyncHandler<Req, Resp, F, Fut> {
    /// A stage that writes one response for each request.
    pub fn new(respond: F) -> Self
    where
        Fut: Future<Output = Result<Resp>>,
    {
        Self::calling(respond)
    }

    /// A stage that writes nothing for a request whose future gives `None`.
    pub fn optional(respond: F) -> Self
    where
        Fut: Future<Output = Result<Option<Resp>>>,
    {
        Self::calling(respond)
    }

    fn calling(respond: F) -> Self {
        let (ordered, unflushed, watching) = (true, false, false);
        Self {
            respond,
            in_flight: None,
            max_in_flight: 128,
            ordered,
            unflushed,
            watching,
            reads: PhantomData,
        }
    }

    /// How many requests may be unanswered before the channel stops reading. 128 by default.
    /// With 1, each request is finished before the next begins.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[must_use]
    #[track_caller]
    pub fn max_in_flight(mut self, limit: usize) -> Self {
        assert!(limit > 0, "max_in_flight must be at least 1");
        self.max_in_flight = limit;
        self
    }

    /// Writes each reply as soon as it is ready, for a protocol whose replies name their request.
    #[must_use]
    pub fn unordered(mut self) -> Self {
        self.ordered = false;
        self
    }
}

#[handler(writes = Resp)]
impl<Req, Resp, F, Fut> AsyncHandler<Req, Resp, F, Fut>
where
    Req: 'static,
    Resp: 'static,
    F: FnMut(Req) -> Fut + 'static,
    Fut: Future<Output: Answer<Resp>> + 'static,
{
    #[inline(always)]
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Req) -> Result<()> {
        let in_flight = self.in_flight.get_or_insert_default();
        match in_flight.start(|| (self.respond)(request)) {
            Poll::Ready(response) if in_flight.len() == 0 || !self.ordered => {
                if let Some(response) = response? {
                    ctx.write(response);
                    self.unflushed = true;
                }
            }
            first_poll => self.keep(ctx, first_poll),
        }
        Ok(())
    }

    #[inline]
    fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
        self.flush_replies(ctx);
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.in_flight = None;
    }
}

impl<Req, Resp, F, Fut> AsyncHandler<Req, Resp, F, Fut>
where
    Req: 'static,
    Resp: 'static,
    F: FnMut(Req) -> Fut + 'static,
    Fut: Future<Output: Answer<Resp>> + 'static,
{
    #[inline]
    fn flush_replies(&mut self, ctx: &mut Context<Self>) {
        if std::mem::take(&mut self.unflushed) {
            ctx.flush();
        }
    }

    #[inline(never)]
    fn keep(&mut self, ctx: &mut Context<Self>, first_poll: Poll<Result<Option<Resp>>>) {
        self.in_flight.get_or_insert_default().keep(first_poll, ctx.peer_addr(), self.ordered);
        self.watch(ctx);
    }

    /// Applies the limit, and keeps one task waiting while any request is unanswered.
    fn watch(&mut self, ctx: &mut Context<Self>) {
        let Some(in_flight) = &self.in_flight else { return };
        if in_flight.len() >= self.max_in_flight {
            ctx.suspend_input();
        } else {
            ctx.resume_input();
        }
        if in_flight.len() > 0 && !std::mem::replace(&mut self.watching, true) {
            ctx.spawn(in_flight.progress(), |this, ctx, ()| this.advance(ctx));
        }
    }

    fn advance(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        self.watching = false;
        if !ctx.is_active() {
            self.in_flight = None;
            ctx.resume_input();
        }
        let outcome = self.write_finished(ctx);
        self.flush_replies(ctx);
        self.watch(ctx);
        outcome
    }

    /// Stops at an error, so that whatever comes of it goes before the later replies.
    fn write_finished(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        let Some(in_flight) = &mut self.in_flight else { return Ok(()) };
        in_flight.poll_woken();
        while let Some(Finished { peer, response }) = in_flight.pop() {
            let Some(response) = response? else { continue };
            self.unflushed = true;
            // On a datagram channel the peer has changed since the request.
            match peer {
                Some(peer) => ctx.write_to(peer, response),
                None => ctx.write(response),
            }
        }
        Ok(())
    }
}

impl<Req, Resp, F, Fut> fmt::Debug for AsyncHandler<Req, Resp, F, Fut> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsyncHandler")
            .field("max_in_flight", &self.max_in_flight)
            .field("ordered", &self.ordered)
            .finish_non_exhaustive()
    }
}
