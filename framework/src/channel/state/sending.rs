//! Giving flushed output to the transport.

use super::Core;
use super::driver::Turn;
use super::flags::Flags;
use crate::Error;
use crate::channel::head::Pipe;
use crate::channel::{ChannelError, Sent, Transport};
use std::time::Instant;

/// How far a channel's sending has come. Positions count bytes on a byte stream and messages on
/// anything else, from an arbitrary start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct SendProgress {
    /// The position after the last write queued.
    pub queued: u64,
    /// The position up to which the transport has taken them.
    pub sent: u64,
    /// When it last took any, or else when these figures were first asked for.
    pub last_progress: Instant,
}

impl Core {
    pub(crate) fn send_progress(&self) -> SendProgress {
        let waiting = self.queue_len() as u64;
        let mut rare = self.rare();
        let last_progress = *rare.last_progress.get_or_insert_with(|| self.executor.now());
        SendProgress { queued: rare.ledger.sent + waiting, sent: rare.ledger.sent, last_progress }
    }

    /// Sends what is flushed, within the turn's budget. Returns whether it tried.
    #[inline(always)]
    pub(super) fn send(&self, pipe: &mut dyn Pipe, turn: &mut Turn) -> bool {
        if self.flushed.get() == 0 || !self.has(Flags::WRITABLE) {
            return false;
        }
        if turn.writes == 0 {
            // The socket is still writable, so no event will come.
            self.yield_turn();
            return false;
        }
        if self.has(Flags::AWAITING_FLUSH) {
            self.check_water_marks();
        }
        let transport = pipe.transport();
        if !self.has(Flags::CONNECTED) {
            self.drop_flushed(transport, ChannelError::NotConnected.into());
            return true;
        }
        while self.flushed.get() > 0 && turn.writes > 0 && self.has(Flags::WRITABLE) {
            turn.writes -= 1;
            match transport.send(self, self.flushed.get()) {
                Sent::Took(amount) => self.advance_queue(amount),
                Sent::Blocked => self.unset(Flags::WRITABLE),
                Sent::Rejected(amount, error) => self.reject_front(amount, error),
                Sent::Failed(error) if self.config().auto_close || !self.is_open() => {
                    self.break_output(transport, error)
                }
                Sent::Failed(error) => self.drop_flushed(transport, error),
            }
        }
        true
    }

    /// One last try, whose failure is not reported. Returns whether anything went.
    pub(super) fn send_once(&self, transport: &mut dyn Transport) -> bool {
        let flushed = self.flushed.get();
        if flushed == 0 || !self.has(Flags::CONNECTED) {
            return false;
        }
        match transport.send(self, flushed) {
            Sent::Took(amount) => self.advance_queue(amount),
            Sent::Rejected(amount, error) => self.reject_front(amount, error),
            Sent::Blocked | Sent::Failed(_) => return false,
        }
        true
    }

    /// `amount` has left the front of the transport's queue.
    #[inline]
    pub(super) fn advance_queue(&self, amount: usize) {
        self.flushed.update(|flushed| flushed - amount);
        let Some(mut rare) = self.existing_rare() else { return self.recheck_if_full() };
        rare.ledger.sent += amount as u64;
        if rare.last_progress.is_some() {
            rare.last_progress = Some(self.executor.now());
        }
        let messages = amount.min(rare.messages.len());
        rare.message_cost -= rare.messages.drain(..messages).sum::<usize>();
        drop(rare);
        self.complete_tracked();
        self.report_progress();
        self.check_water_marks();
    }

    #[cold]
    fn reject_front(&self, amount: usize, error: Error) {
        if !self.fail_front(amount, &error) {
            self.raise(error);
        }
        self.advance_queue(amount);
    }

    #[cold]
    fn drop_flushed(&self, transport: &mut dyn Transport, error: Error) {
        let flushed = self.flushed.get();
        transport.unqueue(0..flushed);
        let mut out = self.out.borrow_mut();
        let bytes = flushed.min(out.len());
        out.consume(bytes);
        drop(out);
        self.reject_front(flushed, error);
    }

    /// The socket refused a write. Input that it already has is delivered first, if anybody is reading.
    #[cold]
    fn break_output(&self, transport: &mut dyn Transport, error: Error) {
        self.note_broken(error.clone());
        self.fail_front(self.flushed.get(), &error);
        self.drop_queue(transport);
        if !self.is_open() {
            self.finish_close(transport, Some(error));
        } else if self.is_reading() {
            self.set(Flags::READABLE);
        } else if !self.has(Flags::INPUT_END_DUE) || self.is_held() || self.has(Flags::SUSPENDED) {
            let first = self.rare().failure.take();
            first.into_iter().for_each(|error| self.raise(error));
            self.abort_soon();
        }
    }

    /// Keeps the socket's first error. A read after a failed write sees only what looks like a clean EOF.
    pub(super) fn note_broken(&self, error: Error) {
        if !self.has(Flags::BROKEN) {
            self.rare().failure = Some(error);
        }
        self.set(Flags::BROKEN | Flags::REFUSAL_REPORTED);
        self.refuse_writes();
    }

    /// Empties the queue, and fails what was in it as closed.
    pub(super) fn drop_queue(&self, transport: &mut dyn Transport) {
        let queued = self.queue_len();
        if queued > 0 {
            transport.unqueue(0..queued);
            self.unqueue(0..queued);
        }
        self.flushed.set(0);
        self.fail_all_tracked(|| ChannelError::Closed.into());
    }
}
