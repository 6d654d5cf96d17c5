//! Where an executor gets the time from.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Longer delays saturate at this century, which every platform's `Instant` can hold.
pub(crate) const MAX_DELAY: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// Nanoseconds from a clock's origin: the compact form that timers are kept in.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Deadline(pub(super) u64);

impl Deadline {
    pub(super) const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn after(self, delay: Duration) -> Self {
        Self(self.0.saturating_add(nanos(delay.min(MAX_DELAY))))
    }
}

/// Without the 128-bit arithmetic of `as_nanos`, for a time that is known to fit.
#[inline]
fn nanos(time: Duration) -> u64 {
    time.as_secs() * NANOS_PER_SECOND + u64::from(time.subsec_nanos())
}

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

    /// Moves a manual clock forward.
    pub(super) fn set(&self, to: Deadline) {
        if let Source::Manual(elapsed) = &self.source {
            elapsed.set(elapsed.get().max(Duration::from_nanos(to.0)));
        }
    }

    #[inline]
    pub(super) fn deadline_at(&self, time: Instant) -> Deadline {
        let elapsed = time.saturating_duration_since(self.origin);
        if elapsed.as_secs() >= u64::MAX / NANOS_PER_SECOND {
            std::hint::cold_path();
            return Deadline::NEVER;
        }
        Deadline(nanos(elapsed))
    }
}
