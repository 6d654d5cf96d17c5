use super::timing::{Period, TimeoutError};
use crate::handler;
use crate::pipeline::Context;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// Raises [`TimeoutError::Write`] and aborts the channel when a write is not sent in full within a period
/// of its flush.
///
/// It watches flushes and not messages, so a write costs no promise, and an encoder behind it still writes
/// straight into the channel's queue. To allow any slow but steady peer, watch for
/// [`IdleState::Writer`](super::IdleState::Writer) instead.
#[derive(Debug)]
pub struct WriteTimeoutHandler {
    period: Period,
    /// Oldest first. The timer is armed whenever there are any.
    unsent: VecDeque<Flush>,
}

#[derive(Debug)]
struct Flush {
    /// Where its bytes end in the channel's output.
    end: u64,
    at: Instant,
}

impl WriteTimeoutHandler {
    /// A timeout of zero is off, and the shortest is 1 ms.
    pub fn new(timeout: Duration) -> Self {
        Self { period: Period::new(timeout), unsent: VecDeque::new() }
    }

    /// The timeout; zero if it is off.
    pub fn timeout(&self) -> Duration {
        self.period.length()
    }

    /// Changes the timeout. Writes that it was timing are timed afresh from now. Get here with
    /// [`Context::later`].
    pub fn set_timeout(&mut self, ctx: &mut Context<'_, Self>, timeout: Duration) {
        self.period.set(timeout);
        let last = std::mem::take(&mut self.unsent).pop_back();
        if let Some(last) = last.filter(|_| self.period.is_on()) {
            self.watch(ctx, last.end);
        }
    }

    fn watch(&mut self, ctx: &mut Context<'_, Self>, end: u64) {
        let at = ctx.now();
        self.unsent.push_back(Flush { end, at });
        if !self.period.is_armed() {
            self.period.arm(ctx, at, Self::check);
        }
    }

    fn forget(&mut self, sent: u64) {
        while self.unsent.pop_front_if(|flush| flush.end <= sent).is_some() {}
    }

    fn check(&mut self, ctx: &mut Context<'_, Self>) {
        self.forget(ctx.send_progress().sent);
        match self.unsent.front() {
            Some(oldest) if self.period.has_passed(oldest.at, ctx.now()) => {
                ctx.fire_exception_caught(TimeoutError::Write(self.timeout()));
                // A close would wait for the very bytes that are stuck.
                ctx.abort();
            }
            Some(oldest) => self.period.arm(ctx, oldest.at, Self::check),
            None => {
                self.period.stop();
                self.unsent.shrink_to_fit();
            }
        }
    }
}

#[handler]
impl WriteTimeoutHandler {
    #[inline]
    fn flush(&mut self, ctx: &mut Context<Self>) {
        // First, because a stage nearer the socket may keep its output until a flush.
        ctx.flush();
        if !self.period.is_on() {
            return;
        }
        let progress = ctx.send_progress();
        self.forget(progress.sent);
        match self.unsent.back_mut() {
            Some(last) if last.end >= progress.queued => {}
            Some(last) if last.at >= ctx.turn_time() => last.end = progress.queued,
            _ if progress.queued > progress.sent => self.watch(ctx, progress.queued),
            _ => {}
        }
    }
}
