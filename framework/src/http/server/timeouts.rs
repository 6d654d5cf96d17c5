//! One timer for all of a connection's deadlines.
//!
//! Traffic only notes the time. The timer fires at least once in the shortest timeout, so it always
//! looks before a deadline can have passed, and is never cancelled or moved.

use super::{Flags, HttpServerCodec, Input};
use crate::http::HttpError;
use crate::prelude::*;
use std::time::{Duration, Instant};

/// A timeout in milliseconds, which is a quarter of a `Duration`'s size. Zero is none.
#[derive(Debug, Clone, Copy)]
pub struct Timeout(u32);

impl From<Duration> for Timeout {
    fn from(timeout: Duration) -> Self {
        Self(timeout.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(0))
    }
}

impl Timeout {
    fn get(self) -> Option<Duration> {
        (self.0 > 0).then(|| Duration::from_millis(self.0.into()))
    }
}

#[derive(Debug)]
pub struct Timeouts {
    pub head: Timeout,
    pub idle: Timeout,
    /// When the present wait began.
    since: Option<Instant>,
}

impl Timeouts {
    pub fn new() -> Self {
        Self { head: Duration::from_secs(30).into(), idle: Duration::from_secs(75).into(), since: None }
    }

    #[inline(always)]
    pub fn restart(&mut self, ctx: &Context<HttpServerCodec>) {
        self.since = Some(ctx.turn_time());
    }

    /// Whether this is still the turn in which the timer restarted the wait.
    pub fn has_just_expired(&self, ctx: &Context<HttpServerCodec>) -> bool {
        self.since >= Some(ctx.turn_time())
    }
}

/// What the peer is being waited on for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wait {
    TakeOutput,
    SendBody,
    FinishHead,
    SendRequest,
}

impl HttpServerCodec {
    pub(super) fn check_timeouts(&mut self, ctx: &mut Context<Self>) {
        let Timeouts { head, idle, .. } = self.timeouts;
        let Some(mut delay) = head.get().into_iter().chain(idle.get()).min() else { return };
        if self.flags.contains(Flags::CLOSED) || !ctx.is_active() {
            return;
        }
        let (now, wait) = (ctx.turn_time(), self.wait(ctx));
        let since = self.timeouts.since.get_or_insert(now);
        let start = match wait {
            Some(Wait::TakeOutput) => {
                // The peer has had no reason to send while it was still reading.
                *since = now;
                ctx.send_progress().last_progress
            }
            _ => *since,
        };
        if let Some(wait) = wait
            && let Some(timeout) = if wait == Wait::FinishHead { head } else { idle }.get()
        {
            match timeout.saturating_sub(now.saturating_duration_since(start)) {
                Duration::ZERO => self.expire(ctx, wait),
                left => delay = delay.min(left),
            }
        }
        ctx.schedule(delay, Self::check_timeouts);
    }

    /// `None` while it is a handler's turn.
    fn wait(&self, ctx: &Context<Self>) -> Option<Wait> {
        let earlier_answers_owed = self.unanswered.len() + u8::from(!self.output.is_idle()) > 1;
        match self.input {
            _ if ctx.pending_bytes() > 0 => Some(Wait::TakeOutput),
            Input::Body if !earlier_answers_owed => Some(Wait::SendBody),
            _ if self.is_answering() => None,
            Input::Head if self.head.is_partway() => Some(Wait::FinishHead),
            _ => Some(Wait::SendRequest),
        }
    }

    fn expire(&mut self, ctx: &mut Context<Self>, wait: Wait) {
        match wait {
            Wait::TakeOutput => {
                ctx.fire_exception_caught(HttpError::Stalled);
                ctx.abort();
            }
            Wait::SendBody => {
                // `decode` is called at once unless a handler has paused the input.
                self.flags |= Flags::OVERDUE;
                self.timeouts.restart(ctx);
                ctx.decode_again();
            }
            Wait::FinishHead => self.refuse_next(ctx, HttpError::HeadTimeout),
            Wait::SendRequest => self.shut(ctx),
        }
    }
}
