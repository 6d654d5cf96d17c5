//! Ends a loop's long waits.
//!
//! A poll with a timeout makes the kernel set and cancel a timer each time that it sleeps, which is a
//! twentieth of the cost of a request on a lightly loaded loop. An alarm is set once for many polls.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime,
};

/// A shorter wait is the poll's own timeout: such deadlines change too often for an alarm to pay.
const LONG_WAIT: Duration = Duration::from_millis(100);
/// It rings this early, so that it still serves when the same deadline is worked out again.
const EARLY: Duration = Duration::from_millis(50);

pub(super) struct Alarm {
    /// Runs on the clock of `Instant`. Each expiry is a new edge, so it need never be read.
    timer: OwnedFd,
    /// Never later than it really rings, so if this is still to come, so is the event.
    rings_at: Option<Instant>,
}

impl Alarm {
    pub fn new(registry: &Registry, token: Token) -> io::Result<Self> {
        let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        registry.register(&mut SourceFd(&timer.as_raw_fd()), token, Interest::READABLE)?;
        Ok(Self { timer, rings_at: None })
    }

    /// The timeout for a poll that must end within `wait`. `now` is a time since the last poll ended.
    #[inline]
    pub fn timeout(&mut self, now: Instant, wait: Duration) -> io::Result<Option<Duration>> {
        if wait < LONG_WAIT {
            return Ok(Some(wait));
        }
        if self.rings_at.is_none_or(|at| at <= now || at > now + wait) {
            self.set(wait - EARLY)?;
        }
        Ok(None)
    }

    #[cold]
    fn set(&mut self, delay: Duration) -> io::Result<()> {
        let rings_at = Instant::now() + delay;
        let it_value = delay.try_into().map_err(io::Error::other)?;
        let once = Itimerspec { it_interval: Default::default(), it_value };
        timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &once)?;
        self.rings_at = Some(rings_at);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mio::{Events, Poll};

    #[test]
    fn it_is_set_again_only_for_an_earlier_deadline_or_once_it_has_rung() {
        let mut poll = Poll::new().unwrap();
        let mut alarm = Alarm::new(poll.registry(), Token(1)).unwrap();
        let mut rings_at = |wait| {
            assert_eq!(alarm.timeout(Instant::now(), wait).unwrap(), None);
            alarm.rings_at.unwrap()
        };
        let distant = rings_at(Duration::from_secs(600));
        assert_eq!(rings_at(Duration::from_secs(900)), distant);
        for _ in 0..2 {
            let (soon, mut events) = (rings_at(LONG_WAIT), Events::with_capacity(4));
            poll.poll(&mut events, Some(Duration::from_secs(60))).unwrap();
            assert_eq!(events.iter().count(), 1);
            assert!(Instant::now() >= soon);
        }
        assert_eq!(alarm.timeout(Instant::now(), EARLY).unwrap(), Some(EARLY));
    }
}
