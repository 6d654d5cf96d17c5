use super::timing::{Period, ReadActivity, TimeoutError};
use crate::buffer::ByteBuf;
use crate::handler;
use crate::pipeline::Context;
use std::marker::PhantomData;
use std::time::Duration;

/// Raises [`TimeoutError::Read`] and closes the channel when no `M` has passed it for a while.
///
/// After a decoder it needs whole messages, so a peer cannot hold the connection with a byte now and then.
/// A pause in reading does not stop the clock. Timing starts at `channel_active`.
#[derive(Debug)]
pub struct ReadTimeoutHandler<M = ByteBuf> {
    period: Period,
    reads: ReadActivity,
    running: bool,
    message: PhantomData<fn(M)>,
}

impl<M: 'static> ReadTimeoutHandler<M> {
    /// A timeout of zero is off, and the shortest is 1 ms.
    pub fn new(timeout: Duration) -> Self {
        let (period, reads) = (Period::new(timeout), ReadActivity::default());
        Self { period, reads, running: false, message: PhantomData }
    }

    /// The timeout; zero if it is off.
    pub fn timeout(&self) -> Duration {
        self.period.length()
    }

    /// Changes the timeout, and times it afresh from now. Get here with [`Context::later`].
    pub fn set_timeout(&mut self, ctx: &mut Context<'_, Self>, timeout: Duration) {
        self.period.set(timeout);
        if self.running {
            self.period.arm(ctx, ctx.now(), Self::check);
        }
    }

    fn check(&mut self, ctx: &mut Context<'_, Self>) {
        if let Some(recent) = self.reads.stamp(ctx).filter(|&at| !self.period.has_passed(at, ctx.now())) {
            self.period.arm(ctx, recent, Self::check);
        } else if ctx.is_active() {
            ctx.fire_exception_caught(TimeoutError::Read(self.timeout()));
            ctx.close();
        }
    }
}

#[handler]
impl<M: 'static> ReadTimeoutHandler<M> {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        self.running = true;
        self.period.arm(ctx, ctx.now(), Self::check);
    }

    #[inline(always)]
    fn channel_read(&mut self, ctx: &mut Context<Self>, msg: M) {
        self.reads.note();
        ctx.fire_channel_read(msg);
    }

    #[inline]
    fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
        self.reads.stamp(ctx);
    }
}
