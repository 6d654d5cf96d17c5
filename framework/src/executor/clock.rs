//! Where an executor gets the time from.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::MAX_DELAY;

pub(crate) struct Clock {
    origin: Instant,
    source: Source,
}

enum Source {
    Manual(Cell<Duration>),
    Injected(fn() -> Instant),
}

impl Clock {
    pub(crate) fn new(read: fn() -> Instant) -> Self {
        Self { origin: read(), source: Source::Injected(read) }
    }

    /// A clock that stands still until it is set. The system's is read once, as nothing else makes an `Instant`.
    pub(super) fn manual() -> Self {
        Self { origin: Instant::now(), source: Source::Manual(Cell::default()) }
    }

    #[inline]
    pub(super) fn now(&self) -> Instant {
        match &self.source {
            Source::Manual(elapsed) => self.origin + elapsed.get(),
            Source::Injected(read) => read(),
        }
    }

    /// Moves a manual clock forward to `ticks`.
    pub(super) fn set(&self, ticks: u64) {
        if let Source::Manual(elapsed) = &self.source {
            elapsed.set(elapsed.get().max(Duration::from_nanos(ticks)));
        }
    }

    /// Nanoseconds from the clock's origin to `time`: the compact form that timers are kept in.
    #[inline]
    pub(super) fn ticks(&self, time: Instant) -> u64 {
        u64::try_from(time.saturating_duration_since(self.origin).as_nanos()).unwrap_or(u64::MAX)
    }

    #[inline]
    pub(super) fn ticks_after(&self, delay: Duration) -> u64 {
        self.ticks(self.now()).saturating_add(delay.min(MAX_DELAY).as_nanos() as u64)
    }
}
