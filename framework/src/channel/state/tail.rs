//! Events on their way through the stages, and whatever none of them takes.

use super::Core;
use super::flags::{Flags, Holds};
use super::rare::Captured;
use crate::Error;
use crate::channel::{ChannelError, Role};
use crate::pipeline::event::Event;
use crate::pipeline::{PipelineError, SkipFlags};
use std::any::Any;
use std::cell::Cell;
use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

thread_local! {
    static DATAGRAM_WARNED: Cell<Option<Instant>> = const { Cell::new(None) };
    static BLAMED: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Names a stage that a panic is unwinding through. The innermost comes first, and stays.
#[cold]
pub(crate) fn blame(stage: &'static str) {
    BLAMED.set(BLAMED.get().or(Some(stage)));
}

impl Core {
    /// Puts an event on its way to the next stage.
    #[inline]
    pub(crate) fn post(&self, event: Event) {
        self.event_callback.set(event.callback());
        self.event.set(Some(event));
    }

    /// The callback of the event that is on its way; empty if none is.
    #[inline(always)]
    pub(crate) fn passing_event(&self) -> SkipFlags {
        self.event_callback.get()
    }

    #[inline]
    pub(crate) fn take_event(&self) -> Option<Event> {
        self.event_callback.set(SkipFlags::empty());
        self.event.take()
    }

    pub(crate) fn event_reached_tail(&self) {
        match self.take_event() {
            Some(Event::Error(error)) => self.unhandled_error(error),
            Some(Event::InputEnd) => self.input_done(),
            Some(Event::User(event)) => _ = self.captured(|captured| captured.events.push_back(event)),
            _ => {}
        }
    }

    /// A message that the last stage fired.
    #[inline]
    pub(crate) fn unhandled<T: 'static>(&self, msg: T) {
        if self.has(Flags::CAPTURING) {
            let msg: Box<dyn Any> = Box::new(msg);
            self.captured(|captured| captured.messages.push_back(msg));
        }
    }

    #[cold]
    fn unhandled_error(&self, error: Error) {
        self.log_error("unhandled error", &error);
        self.captured(|captured| captured.errors.push_back(error));
        // A broken socket closes by itself, after the input that it still has.
        if self.setup.role != Role::Connection || self.has(Flags::BROKEN) {
            return;
        }
        self.set(Flags::FAILED);
        // A cut last message must not cost the replies to those before it.
        if self.has(Flags::PEER_EOF) && !self.has(Flags::INPUT_DONE) {
            self.set(Flags::WINDING_DOWN | Flags::CLOSE_THROUGH_PIPELINE);
        } else {
            self.close_from(None);
        }
    }

    /// The message is quoted and escaped, since it may hold a peer's text.
    #[cold]
    pub(crate) fn log_error(&self, what: &str, error: &Error) {
        let (channel, stage, peer) = (self.id, error.stage(), self.peer.get().map(tracing::field::display));
        let routine = matches!(error.downcast_ref(), Some(ChannelError::Closed))
            || stage.is_none()
                && matches!(error.io_kind(), Some(BrokenPipe | ConnectionAborted | ConnectionReset));
        if routine || (self.setup.role == Role::Datagram && !self.may_warn_of_datagram()) {
            tracing::debug!(%channel, peer, stage, error = ?error.to_string(), "{what}");
        } else {
            tracing::warn!(%channel, peer, stage, error = ?error.to_string(), "{what}");
        }
    }

    /// A bad datagram costs its sender nothing and closes nothing, so a loop warns of one a second.
    fn may_warn_of_datagram(&self) -> bool {
        let now = self.executor.turn_time();
        let due = DATAGRAM_WARNED.get().is_none_or(|last| now >= last + Duration::from_secs(1));
        if due {
            DATAGRAM_WARNED.set(Some(now));
        }
        due
    }

    /// Runs user code. A panic in it closes this channel and nothing else.
    #[inline]
    pub(crate) fn contain<R>(&self, code: impl FnOnce() -> R) -> Option<R> {
        catch_unwind(AssertUnwindSafe(code)).map_err(|panic| self.panicked(&*panic)).ok()
    }

    #[cold]
    fn panicked(&self, panic: &(dyn Any + Send)) {
        let mut error = Error::from(PipelineError::from_panic(panic));
        if let Some(stage) = BLAMED.take() {
            error = error.raised_by(stage);
        }
        // One sender's datagram must not close the socket for all the others.
        let in_datagram = self.setup.role == Role::Datagram && self.is_in_round() && self.is_open();
        let what = if in_datagram {
            "dropping a datagram after a panic"
        } else {
            "closing the channel after a panic"
        };
        self.log_error(what, &error);
        self.captured(|captured| captured.errors.push_back(error));
        self.hold(Holds::DISCARDING, true);
        if in_datagram {
            self.submit(Self::drop_datagram);
        } else if self.has(Flags::PANICKED) {
            // Earlier replies would still go out, but closing has panicked as well.
            self.abort_soon();
        } else {
            self.set(Flags::PANICKED);
            self.close_from(None);
        }
    }

    /// Keeps what reaches the tail from now on.
    pub(crate) fn capture(&self) {
        self.set(Flags::CAPTURING);
        self.rare().captured = Some(Box::default());
    }

    pub(crate) fn captured<R>(&self, with: impl FnOnce(&mut Captured) -> R) -> Option<R> {
        self.existing_rare()?.captured.as_deref_mut().map(with)
    }
}
