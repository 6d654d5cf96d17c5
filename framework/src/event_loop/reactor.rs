//! The current thread's selector.

use std::cell::RefCell;
use std::io;
use std::os::fd::RawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mio::event::Event;
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token, Waker};

use super::LoopError;
#[cfg(target_os = "linux")]
use super::alarm::Alarm;
use super::lifecycle::Lifecycle;
use crate::executor::{Executor, Key, Readiness};

// No key is this small.
const WAKER: Token = Token(0);
const ALARM: Token = Token(1);

const _: () = assert!(size_of::<Token>() == size_of::<Key>(), "a token must hold a slot and a generation");

thread_local! {
    static SELECTOR: RefCell<Option<Selector>> = const { RefCell::new(None) };
}

pub(super) struct Selector {
    poll: Poll,
    #[cfg(target_os = "linux")]
    alarm: Alarm,
}

/// Registers a descriptor with the current loop, for both directions and for good.
pub(crate) fn register(fd: RawFd, key: Key) -> io::Result<()> {
    let token = Token(key.to_bits() as usize);
    with_selector(|Selector { poll, .. }| {
        poll.registry().register(&mut SourceFd(&fd), token, Interest::READABLE | Interest::WRITABLE)
    })
}

/// Silences a descriptor from the next poll on. Call it before closing the descriptor.
pub(crate) fn deregister(fd: RawFd) {
    // It can only fail for a descriptor that the selector does not know, which is the state wanted.
    drop(with_selector(|Selector { poll, .. }| poll.registry().deregister(&mut SourceFd(&fd))));
}

pub(super) fn open() -> io::Result<(Selector, Waker)> {
    let poll = Poll::new()?;
    let waker = Waker::new(poll.registry(), WAKER)?;
    let selector = Selector {
        #[cfg(target_os = "linux")]
        alarm: Alarm::new(poll.registry(), ALARM)?,
        poll,
    };
    Ok((selector, waker))
}

/// Sets the thread's selector, and closes the one that it had.
pub(super) fn install(selector: Option<Selector>) {
    SELECTOR.set(selector);
}

/// Waits for events, for no longer than `wait`. `now` is a time since the last poll ended.
#[inline]
pub(super) fn poll(events: &mut Events, now: Instant, wait: Duration) -> io::Result<()> {
    #[cfg(test)]
    if let Some(outcome) = faults::next_poll() {
        events.clear();
        return outcome;
    }
    with_selector(|selector| {
        #[cfg(target_os = "linux")]
        let timeout = selector.alarm.timeout(now, wait)?;
        #[cfg(not(target_os = "linux"))]
        let (timeout, _) = (Some(wait), now);
        selector.poll.poll(events, timeout)
    })
}

/// Whether the poll found more than the end of its wait.
#[inline]
pub(super) fn has_news(events: &Events) -> bool {
    events.iter().any(|event| event.token() != ALARM)
}

/// Whom an event is for and what it says. A wake-up or the alarm is for nobody.
#[inline]
pub(super) fn decode(event: &Event) -> Option<(Key, Readiness)> {
    let key = Key::from_bits(event.token().0 as u64)?;
    if event.is_error() || event.is_read_closed() || event.is_write_closed() {
        return Some((key, Readiness::all()));
    }
    let mut readiness = Readiness::empty();
    readiness.set(Readiness::READABLE, event.is_readable());
    readiness.set(Readiness::WRITABLE, event.is_writable());
    Some((key, readiness))
}

/// Moves every channel to a new selector. If none can be opened, the old one stays.
#[cold]
pub(super) fn rebuild(executor: &Executor, life: &Lifecycle) -> Result<(), LoopError> {
    let (selector, waker) = open().map_err(LoopError::Selector)?;
    install(Some(selector));
    life.replace_waker(waker);
    life.rebuilds.fetch_add(1, Relaxed);

    // All are moved before any is called, since a callback may register or close other channels.
    let mut moved = Vec::new();
    for key in executor.resident_keys() {
        executor.visit(key, |resident| moved.extend(resident.fd().map(|fd| (key, register(fd, key)))));
    }
    for (key, outcome) in moved {
        executor.visit(key, |resident| match outcome {
            // The old selector may have held an event that will not be repeated.
            Ok(()) => resident.ready(Readiness::READABLE | Readiness::WRITABLE),
            Err(error) => resident.fail(error.into()),
        });
    }
    Ok(())
}

#[inline]
fn with_selector(call: impl FnOnce(&mut Selector) -> io::Result<()>) -> io::Result<()> {
    let outcome = SELECTOR.try_with(|selector| selector.borrow_mut().as_mut().map(call));
    outcome.ok().flatten().unwrap_or_else(|| Err(io::Error::other("this thread runs no event loop")))
}

/// Outcomes that the calling loop's next polls give in place of asking the system.
#[cfg(test)]
pub(crate) mod faults {
    use std::cell::RefCell;
    use std::collections::VecDeque;
    use std::io;
    use std::sync::mpsc::Sender;

    thread_local! {
        static POLLS: RefCell<VecDeque<io::Result<()>>> = const { RefCell::new(VecDeque::new()) };
        static WAITING: RefCell<Option<Sender<()>>> = const { RefCell::new(None) };
    }

    pub(crate) fn wake_empty(times: usize) {
        POLLS.with_borrow_mut(|polls| polls.extend((0..times).map(|_| Ok(()))));
    }

    pub(crate) fn fail(times: usize, kind: io::ErrorKind) {
        POLLS.with_borrow_mut(|polls| polls.extend((0..times).map(|_| Err(kind.into()))));
    }

    /// Signals the first poll that goes to the system again.
    pub(crate) fn when_exhausted(signal: Sender<()>) {
        WAITING.set(Some(signal));
    }

    pub(super) fn next_poll() -> Option<io::Result<()>> {
        let outcome = POLLS.with_borrow_mut(VecDeque::pop_front);
        if outcome.is_none() {
            WAITING.take().map(|signal| signal.send(()));
        }
        outcome
    }
}
