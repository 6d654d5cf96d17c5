//! What the idle and timeout handlers share.

use crate::channel::TaskHandle;
use crate::pipeline::{Context, Handler};
use std::time::{Duration, Instant};

/// Why a timeout handler closed its channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TimeoutError {
    /// Nothing was read for this long.
    #[error("nothing was read for {0:?}")]
    Read(Duration),
    /// A flushed write was not sent in full within this long.
    #[error("a write was not sent within {0:?}")]
    Write(Duration),
}

/// A period and its one timer. Activity never touches the timer: it is armed again when it fires.
#[derive(Debug)]
pub(super) struct Period {
    length: Duration,
    timer: Option<TaskHandle>,
}

impl Period {
    /// Zero is off, and anything else is at least a millisecond.
    pub fn new(length: Duration) -> Self {
        let length = if length.is_zero() { length } else { length.max(Duration::from_millis(1)) };
        Self { length, timer: None }
    }

    pub fn length(&self) -> Duration {
        self.length
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        !self.length.is_zero()
    }

    #[inline]
    pub fn is_armed(&self) -> bool {
        self.timer.is_some()
    }

    /// Changes the length, and stops the timer.
    pub fn set(&mut self, length: Duration) {
        self.stop();
        *self = Self::new(length);
    }

    pub fn stop(&mut self) {
        if let Some(timer) = self.timer.take() {
            timer.cancel();
        }
    }

    /// Whether a whole period has passed since `start`.
    pub fn has_passed(&self, start: Instant, now: Instant) -> bool {
        now.saturating_duration_since(start) >= self.length
    }

    /// Calls `then` one period after `start`, unless the period is off.
    pub fn arm<H: Handler>(
        &mut self,
        ctx: &mut Context<'_, H>,
        start: Instant,
        then: impl FnOnce(&mut H, &mut Context<'_, H>) + 'static,
    ) {
        self.stop();
        if self.is_on() {
            let remaining = self.length.saturating_sub(ctx.now().saturating_duration_since(start));
            self.timer = Some(ctx.schedule(remaining, then));
        }
    }
}

/// When a message last passed. The clock is read once a round, not once a message.
#[derive(Debug, Default)]
pub(super) struct ReadActivity {
    unstamped: bool,
    last: Option<Instant>,
}

impl ReadActivity {
    #[inline(always)]
    pub fn note(&mut self) {
        self.unstamped = true;
    }

    /// The time of the last read. One in a round that has not completed counts as now.
    #[inline]
    pub fn stamp<H: Handler>(&mut self, ctx: &Context<'_, H>) -> Option<Instant> {
        if std::mem::take(&mut self.unstamped) {
            self.last = Some(ctx.now());
        }
        self.last
    }
}
