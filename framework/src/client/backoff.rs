//! How long to wait before trying again.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

/// Delays that double from one failure to the next, up to a limit.
///
/// Each is drawn at random from the upper half of its range, so that clients which lost a server
/// together do not come back together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
    pub(super) max_attempts: Option<u32>,
    pub(super) reset_after: Duration,
}

impl Backoff {
    /// Delays of up to `first` after one failure, and never more than `longest`. The default is 100 ms and 30 s.
    pub fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest, max_attempts: None, reset_after: Duration::from_secs(5) }
    }

    /// Gives up after this many failures in a row. By default it never does.
    #[must_use]
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.max_attempts = Some(attempts);
        self
    }

    /// How long a connection has to last to count as a success. 5 s by default.
    ///
    /// A shorter one is a failure, so that a server which accepts and hangs up is not hammered.
    #[must_use]
    pub fn reset_after(mut self, lifetime: Duration) -> Self {
        self.reset_after = lifetime;
        self
    }

    /// A delay to follow this many failures in a row.
    pub fn delay(&self, failures: u32) -> Duration {
        let mut ceiling = self.first;
        // A hundred doublings take a nanosecond past any `Duration`.
        (1..failures.min(100)).for_each(|_| ceiling = ceiling.saturating_mul(2));
        let ceiling = ceiling.min(self.longest);
        let random = RandomState::new().hash_one(failures) % 1024;
        ceiling - ceiling / 2048 * random as u32
    }
}

impl Default for Backoff {
    fn default() -> Self {
        Self::new(Duration::from_millis(100), Duration::from_secs(30))
    }
}
