//! The stage that turns calls into requests, and responses into their outcomes.

use super::Call;
use super::outstanding::{Match, Outstanding, Pending, ReusedIds};
use crate::channel::{ChannelError, KeepOpen};
use crate::client::ClientError;
use crate::client::time::limit_of;
use crate::pipeline::{Context, InputShutdown, ShuttingDown, UserEvent};
use crate::{Error, Result, handler};
use std::collections::VecDeque;
use std::fmt;
use std::time::{Duration, Instant};

/// Matches responses to requests, and so gives a channel its `call` methods.
///
/// Every call ends: with its response, a timeout, or the error that closed the channel. A response
/// that comes after its timeout is dropped, and never taken for another's.
///
/// ```no_run
/// use netwright::{client::Requests, codec::LineCodec, prelude::*};
///
/// let client = Bootstrap::new().pipeline(|| pipeline![LineCodec::new(8192), Requests::in_order()]);
/// let channel = client.connect("localhost:9000").wait()?;
/// let answer: String = channel.call_as("hello").wait()?;
/// # Ok::<(), netwright::Error>(())
/// ```
pub struct Requests<Req, Resp> {
    sent: Outstanding<Req, Resp>,
    waiting: VecDeque<(Req, Pending<Resp>)>,
    unsolicited: Option<fn(&Resp) -> bool>,
    timeout: Duration,
    max_in_flight: usize,
    max_waiting: usize,
    timer_set: bool,
    /// Why no response will come any more.
    ended: Option<Error>,
    /// The last error that was passed on, which is why the channel closes if it does.
    suspect: Option<Error>,
    /// Holds a graceful shutdown until the calls have ended.
    draining: Option<KeepOpen>,
}

impl<Req, Resp> Requests<Req, Resp> {
    /// For a protocol that answers requests in the order sent.
    ///
    /// An error in an earlier stage may have lost a message, so it fails every call and closes the channel.
    pub fn in_order() -> Self {
        Self::matching(Outstanding::InOrder { pending: VecDeque::new(), expired: 0 })
    }

    /// For a protocol whose responses name their request. The stage numbers requests from 1 through
    /// `set_id`. A message for which `id_of` gives `None` is passed on to the next stage.
    pub fn by_id(set_id: fn(&mut Req, u64), id_of: fn(&Resp) -> Option<u64>) -> Self {
        Self::matching(Outstanding::ById {
            set_id,
            id_of,
            pending: Default::default(),
            last_serial: 0,
            reused: None,
        })
    }

    /// [`by_id`](Self::by_id), for ids from 1 to `max_id` only. An id is used again once it has been answered.
    ///
    /// # Panics
    /// If `max_id` is zero.
    #[track_caller]
    pub fn by_id_up_to(max_id: u64, set_id: fn(&mut Req, u64), id_of: fn(&Resp) -> Option<u64>) -> Self {
        assert!(max_id > 0, "max_id must be at least 1");
        let reused = Some(ReusedIds::up_to(max_id));
        Self::matching(Outstanding::ById {
            set_id,
            id_of,
            pending: Default::default(),
            last_serial: 0,
            reused,
        })
    }

    fn matching(sent: Outstanding<Req, Resp>) -> Self {
        Self {
            sent,
            waiting: VecDeque::new(),
            unsolicited: None,
            timeout: Duration::from_secs(30),
            max_in_flight: 1024,
            max_waiting: 16 << 10,
            timer_set: false,
            ended: None,
            suspect: None,
            draining: None,
        }
    }

    /// How long a call may take, waiting for a place included. 30 s by default; zero is no limit.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = limit_of(timeout);
        self
    }

    /// How many requests may be sent and unanswered. Further calls wait their turn. 1024 by default.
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

    /// How many calls may wait their turn. Further ones fail at once. 16,384 by default.
    #[must_use]
    pub fn max_waiting(mut self, limit: usize) -> Self {
        self.max_waiting = limit;
        self
    }

    /// Passes the messages that `test` accepts on to the next stage: those that a server sends unasked.
    #[must_use]
    pub fn unsolicited(mut self, test: fn(&Resp) -> bool) -> Self {
        self.unsolicited = Some(test);
        self
    }
}

#[handler(writes = Req)]
impl<Req: 'static, Resp: 'static> Requests<Req, Resp> {
    #[inline(always)]
    fn write(&mut self, ctx: &mut Context<Self>, call: Call<Req, Resp>) {
        let Call { mut request, caller } = call;
        let Some(caller) = caller else { return ctx.write(request) };
        let call = Pending { since: ctx.turn_time(), caller };
        if self.ended.is_some() || !ctx.is_active() || !self.sent.has_room(self.max_in_flight) {
            return self.hold_back(ctx, request, call);
        }
        self.sent.add(&mut request, call);
        ctx.write(request);
        if !self.timer_set {
            self.set_timer(ctx);
        }
    }

    #[inline(always)]
    fn channel_read(&mut self, ctx: &mut Context<Self>, response: Resp) -> Result<()> {
        let unsolicited = self.unsolicited.is_some_and(|test| test(&response));
        match if unsolicited { Match::Unsolicited } else { self.sent.take(&response) } {
            Match::Caller(caller) => caller.answer(Ok(response)),
            Match::Late => {}
            Match::Unsolicited => ctx.fire_channel_read(response),
            Match::Unexpected => return Err(ClientError::UnexpectedResponse.into()),
        }
        if !self.waiting.is_empty() || self.draining.is_some() {
            self.use_free_places(ctx);
        }
        Ok(())
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        let out_of_step = matches!(self.sent, Outstanding::InOrder { .. })
            || matches!(error.downcast_ref(), Some(ClientError::Unresponsive { .. }));
        if out_of_step {
            self.end(error.clone());
            ctx.close();
        }
        self.suspect = Some(error.clone());
        ctx.fire_exception_caught(error);
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        if event.is::<InputShutdown>() {
            self.end_as_closed();
        } else if event.is::<ShuttingDown>() && self.oldest().is_some() {
            self.draining = Some(ctx.keep_open());
        }
        ctx.fire_user_event_triggered(event);
    }

    // A closing channel delivers nothing more, so the callers need not wait for the peer's FIN.
    fn close(&mut self, _: &mut Context<Self>) {
        self.end_as_closed();
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.end_as_closed();
    }
}

impl<Req: 'static, Resp: 'static> Requests<Req, Resp> {
    #[inline(never)]
    fn hold_back(&mut self, ctx: &mut Context<Self>, request: Req, call: Pending<Resp>) {
        let (in_flight, waiting) = (self.sent.len(), self.waiting.len());
        if self.ended.is_some() || !ctx.is_active() {
            call.caller.answer(Err(self.ended.clone().unwrap_or_else(|| ChannelError::Closed.into())));
        } else if waiting >= self.max_waiting {
            call.caller.answer(Err(ClientError::TooManyRequests { in_flight, waiting }.into()));
        } else {
            self.waiting.push_back((request, call));
        }
    }

    #[inline(never)]
    fn use_free_places(&mut self, ctx: &mut Context<Self>) {
        while self.sent.has_room(self.max_in_flight)
            && let Some((mut request, call)) = self.waiting.pop_front()
        {
            self.sent.add(&mut request, call);
            ctx.write_and_flush(request);
        }
        if self.oldest().is_none() {
            self.draining = None;
        }
    }

    fn oldest(&self) -> Option<Instant> {
        self.sent.oldest().or_else(|| self.waiting.front().map(|(_, call)| call.since))
    }

    /// One timer serves all calls, and an answered call leaves it alone.
    #[inline(never)]
    fn set_timer(&mut self, ctx: &mut Context<Self>) {
        let Some(since) = self.oldest() else { return };
        self.timer_set = true;
        ctx.schedule(self.timeout.saturating_sub(ctx.now().saturating_duration_since(since)), Self::expire);
    }

    fn expire(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        let (now, after) = (ctx.now(), self.timeout);
        self.timer_set = false;
        while self.oldest().is_some_and(|since| now.saturating_duration_since(since) >= after) {
            self.fail_oldest(ClientError::ResponseTimeout { after }.into());
        }
        // Every place is held by a request that timed out, so nothing more could ever be sent.
        if self.ended.is_none() && self.sent.oldest().is_none() && !self.sent.has_room(self.max_in_flight) {
            return Err(ClientError::Unresponsive { unanswered: self.sent.len() }.into());
        }
        self.use_free_places(ctx);
        self.set_timer(ctx);
        Ok(())
    }

    fn fail_oldest(&mut self, error: Error) {
        let caller =
            self.sent.expire_oldest().or_else(|| self.waiting.pop_front().map(|(_, call)| call.caller));
        if let Some(caller) = caller {
            caller.answer(Err(error));
        }
    }

    fn end_as_closed(&mut self) {
        let cause = self.suspect.take().unwrap_or_else(|| ChannelError::Closed.into());
        self.end(cause);
    }

    fn end(&mut self, cause: Error) {
        let cause = self.ended.get_or_insert(cause).clone();
        while self.oldest().is_some() {
            self.fail_oldest(cause.clone());
        }
        self.draining = None;
    }
}

impl<Req, Resp> fmt::Debug for Requests<Req, Resp> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Requests")
            .field("in_flight", &self.sent.len())
            .field("waiting", &self.waiting.len())
            .finish_non_exhaustive()
    }
}
