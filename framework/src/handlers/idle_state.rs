use super::timing::{Period, ReadActivity};
use crate::buffer::ByteBuf;
use crate::handler;
use crate::pipeline::Context;
use std::fmt;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

/// Which traffic has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IdleState {
    /// No message was read.
    Reader,
    /// No byte was sent.
    Writer,
    /// Neither.
    All,
}

/// The user event that an [`IdleStateHandler`] raises, once every period for as long as the idleness lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdleStateEvent {
    /// Which traffic has stopped.
    pub state: IdleState,
    /// Whether this is the first event for that state since there was traffic.
    pub first: bool,
}

/// Raises an [`IdleStateEvent`] when nothing has been read or sent for a while. It closes nothing.
///
/// Reading means an `M` passing this stage: before a decoder any byte counts, and after it only a whole
/// message. A pause in reading counts as idle. Sending means the socket taking any bytes, so a slow but steady
/// download is not idle. Timing starts at `channel_active`.
///
/// ```
/// use netwright::handlers::{IdleState, IdleStateEvent, IdleStateHandler};
/// use netwright::prelude::*;
/// use std::time::Duration;
///
/// let minute = Duration::from_secs(60);
/// let channel = EmbeddedChannel::new(pipeline![IdleStateHandler::reader(minute)]);
/// channel.advance(minute);
/// let event = channel.take_user_event().unwrap();
/// assert_eq!(event.downcast_ref(), Some(&IdleStateEvent { state: IdleState::Reader, first: true }));
/// ```
pub struct IdleStateHandler<M = ByteBuf> {
    /// In the order of `IdleState`.
    watches: [Watch; 3],
    reads: ReadActivity,
    running: bool,
    message: PhantomData<fn(M)>,
}

#[derive(Debug)]
struct Watch {
    period: Period,
    last_event: Option<Instant>,
}

impl<M: 'static> IdleStateHandler<M> {
    /// Watches for all three states. A period of zero turns that one off, and the shortest is 1 ms.
    pub fn new(reader: Duration, writer: Duration, all: Duration) -> Self {
        let watch = |period| Watch { period: Period::new(period), last_event: None };
        let watches = [reader, writer, all].map(watch);
        Self { watches, reads: ReadActivity::default(), running: false, message: PhantomData }
    }

    /// Watches for [`IdleState::Reader`] only.
    pub fn reader(period: Duration) -> Self {
        Self::new(period, Duration::ZERO, Duration::ZERO)
    }

    /// Watches for [`IdleState::Writer`] only.
    pub fn writer(period: Duration) -> Self {
        Self::new(Duration::ZERO, period, Duration::ZERO)
    }

    /// Watches for [`IdleState::All`] only.
    pub fn all(period: Duration) -> Self {
        Self::new(Duration::ZERO, Duration::ZERO, period)
    }

    /// The period for `state`; zero if it is off.
    pub fn period(&self, state: IdleState) -> Duration {
        self.watches[state as usize].period.length()
    }

    /// Changes a period, and times it afresh from now. Get here with [`Context::later`].
    pub fn set_period(&mut self, ctx: &mut Context<'_, Self>, state: IdleState, period: Duration) {
        self.watches[state as usize].period.set(period);
        self.start(ctx, state);
    }

    fn start(&mut self, ctx: &mut Context<'_, Self>, state: IdleState) {
        let watch = &mut self.watches[state as usize];
        watch.last_event = None;
        if self.running && watch.period.is_on() {
            // The channel notes when it sends only once it has been asked.
            self.last_activity(ctx, state);
            self.arm(ctx, state, ctx.now());
        }
    }

    fn arm(&mut self, ctx: &mut Context<'_, Self>, state: IdleState, start: Instant) {
        self.watches[state as usize].period.arm(ctx, start, move |this, ctx| this.check(ctx, state));
    }

    fn last_activity(&mut self, ctx: &Context<'_, Self>, state: IdleState) -> Option<Instant> {
        let read = self.reads.stamp(ctx).filter(|_| state != IdleState::Writer);
        read.max((state != IdleState::Reader).then(|| ctx.send_progress().last_progress))
    }

    fn check(&mut self, ctx: &mut Context<'_, Self>, state: IdleState) {
        if !ctx.is_active() {
            return;
        }
        let (activity, now) = (self.last_activity(ctx, state), ctx.now());
        let watch = &mut self.watches[state as usize];
        if let Some(recent) = activity.filter(|&at| !watch.period.has_passed(at, now)) {
            return self.arm(ctx, state, recent);
        }
        let first = activity >= watch.last_event.replace(now);
        ctx.fire_user_event_triggered(IdleStateEvent { state, first });
        self.arm(ctx, state, now);
    }
}

#[handler]
impl<M: 'static> IdleStateHandler<M> {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        self.running = true;
        for state in [IdleState::Reader, IdleState::Writer, IdleState::All] {
            self.start(ctx, state);
        }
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

impl<M> fmt::Debug for IdleStateHandler<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [reader, writer, all] = self.watches.each_ref().map(|watch| watch.period.length());
        f.debug_struct("IdleStateHandler")
            .field("reader", &reader)
            .field("writer", &writer)
            .field("all", &all)
            .finish()
    }
}
