//! Read rounds, pauses and the end of input.

use super::Core;
use super::driver::Turn;
use super::flags::{Flags, Holds};
use crate::Error;
use crate::channel::head::Pipe;
use crate::pipeline::event::Event;
use crate::pipeline::op::Op;
use std::net::SocketAddr;

impl Core {
    #[inline(always)]
    pub(crate) fn is_held(&self) -> bool {
        !self.holds.get().is_empty()
    }

    #[inline]
    pub(crate) fn is_discarding(&self) -> bool {
        self.holds.get().contains(Holds::DISCARDING)
    }

    /// A stage has input that it cannot deliver. Whatever ends the pause then owes a read-complete.
    pub(crate) fn note_stalled(&self) {
        if self.holds.get().intersects(Holds::PAUSED | Holds::BACKED_UP | Holds::GATED) {
            self.set(Flags::STALLED);
        }
    }

    pub(super) fn resume(&self) {
        if self.take(Flags::STALLED) {
            self.owe_read_complete();
        }
        self.wake();
    }

    /// Messages are about to be delivered outside a read round. Handlers flush on read-complete.
    pub(crate) fn owe_read_complete(&self) {
        self.put(Flags::IN_ROUND, self.has(Flags::ANNOUNCED));
    }

    pub(crate) fn count_pause(&self, more: bool) {
        let paused = count(&mut self.rare().pauses, more);
        self.hold(Holds::PAUSED, paused);
    }

    pub(crate) fn count_suspended(&self, more: bool) {
        self.put(Flags::SUSPENDED, count(&mut self.rare().suspended, more));
        if !more {
            self.resume();
        }
    }

    /// Holds messages for the pull that a suspended stage is making. False if a later stage already does.
    pub(crate) fn close_gate(&self) -> bool {
        let open = !self.holds.get().contains(Holds::GATED);
        self.hold(Holds::GATED, true);
        open
    }

    pub(crate) fn open_gate(&self) {
        self.hold(Holds::GATED, false);
    }

    pub(crate) fn is_auto_read(&self) -> bool {
        self.has(Flags::AUTO_READ)
    }

    pub(crate) fn set_auto_read(&self, on: bool) {
        if on == self.is_auto_read() {
            return;
        }
        self.put(Flags::AUTO_READ, on);
        if on {
            self.submit(Self::read_if_auto);
        } else {
            self.unset(Flags::READ_WANTED | Flags::READING);
        }
    }

    pub(super) fn read_if_auto(&self, pipe: &mut dyn Pipe) {
        if self.is_auto_read() && self.is_open() {
            pipe.operate(self, Op::Read);
        }
    }

    /// A `read` has reached the transport. It is a flag, not a count.
    #[inline]
    pub(crate) fn want_read(&self) {
        self.put(Flags::READ_WANTED, self.has(Flags::ANNOUNCED));
    }

    /// Whether handlers have asked for input and nothing of theirs is stopping it.
    pub(crate) fn is_reading(&self) -> bool {
        self.has(Flags::READ_WANTED | Flags::READING)
            && !self.has(Flags::SUSPENDED | Flags::INPUT_ENDED)
            && !self.holds.get().intersects(Holds::PAUSED | Holds::DISCARDING)
    }

    #[inline]
    fn wants_round(&self) -> bool {
        let needed = Flags::READ_WANTED | Flags::READABLE | Flags::REGISTERED;
        let barred = Flags::IN_ROUND | Flags::SUSPENDED | Flags::INPUT_ENDED;
        self.flags.get() & (needed | barred) == needed && !self.is_held()
    }

    /// Whether to go on reading in this turn. No event will come for input left over, so the channel
    /// asks for another turn.
    #[inline]
    pub(super) fn may_begin_round(&self) -> bool {
        let wanted = self.wants_round();
        if wanted && self.reads_left.get() == 0 {
            self.yield_turn();
            return false;
        }
        wanted
    }

    #[inline]
    pub(super) fn send_before_reading(&self, pipe: &mut dyn Pipe, turn: &mut Turn) {
        if self.flushed.get() > 0 && self.wants_round() && self.reads_left.get() == self.config().max_reads {
            self.send(pipe, turn);
        }
    }

    #[inline]
    pub(super) fn begin_round(&self) {
        if self.wants_round() && self.reads_left.get() > 0 {
            self.set(Flags::IN_ROUND | Flags::READING);
        }
    }

    pub(super) fn end_round(&self, pipe: &mut dyn Pipe) {
        self.unset(Flags::IN_ROUND | Flags::READING);
        pipe.transport().end_round(self);
        pipe.pump(self, Some(Event::ReadComplete));
        self.read_if_auto(pipe);
    }

    /// Whether the head, when pulled, should read the transport.
    #[inline]
    pub(crate) fn may_read(&self) -> bool {
        self.flags.get() & (Flags::READING | Flags::DATAGRAM_END_DUE) == Flags::READING && !self.is_held()
    }

    /// The transport got something. `more` says whether another read in this round is worth trying.
    #[inline]
    pub(crate) fn did_read(&self, bytes: usize, more: bool) {
        self.executor.counters().bytes_read.update(|total| total + bytes as u64);
        self.reads_left.update(|left| left.saturating_sub(counts_as(bytes)));
        // Cleared before delivery, so that a `read` from inside the callback counts.
        self.unset(Flags::READ_WANTED);
        if !(more && self.is_auto_read() && self.reads_left.get() > 0) {
            self.unset(Flags::READING);
        }
    }

    /// The transport has nothing more until its next event.
    #[inline]
    pub(crate) fn read_blocked(&self) {
        self.unset(Flags::READABLE | Flags::READING);
        if self.has(Flags::BROKEN) {
            self.input_ended(None);
        }
    }

    /// A read failed in a way that leaves the transport usable, and perhaps still readable.
    #[cfg(feature = "udp")]
    pub(crate) fn read_failed(&self, error: Error) {
        self.did_read(0, false);
        self.raise(error);
    }

    /// The transport is handing over one datagram.
    pub(crate) fn begin_datagram(&self, sender: Option<SocketAddr>) {
        self.peer.set(sender);
        self.set(Flags::DATAGRAM_END_DUE);
    }

    /// Whether the last datagram has yet to be delivered in full.
    #[cfg(feature = "udp")]
    pub(crate) fn is_in_datagram(&self) -> bool {
        self.has(Flags::DATAGRAM_END_DUE)
    }

    /// The transport has reached the peer's EOF, or failed.
    #[cold]
    pub(crate) fn input_ended(&self, failure: Option<Error>) {
        self.unset(Flags::READABLE | Flags::READING);
        self.set(Flags::INPUT_ENDED | Flags::INPUT_END_DUE | Flags::PEER_EOF);
        if let Some(error) = failure {
            self.note_broken(error);
        }
    }

    /// A stage has met its protocol's own end of input. False if the input has ended already.
    pub(crate) fn end_input_early(&self) -> bool {
        let first = !self.has(Flags::INPUT_ENDED);
        self.unset(Flags::READING);
        self.set(Flags::INPUT_ENDED | Flags::CLOSE_THROUGH_PIPELINE);
        first
    }

    /// Starts an event that has to wait until every message before it is delivered.
    #[inline]
    pub(crate) fn post_end_event(&self) {
        if !self.has(Flags::DATAGRAM_END_DUE | Flags::INPUT_END_DUE) || self.is_held() {
            return;
        }
        if self.take(Flags::DATAGRAM_END_DUE) {
            self.post(Event::DatagramEnd);
        } else if !self.has(Flags::IN_ROUND) {
            let failure = self.existing_rare().and_then(|mut rare| rare.failure.take());
            self.put(Flags::INPUT_END_DUE, failure.is_some());
            self.post(failure.map_or(Event::InputEnd, Event::Error));
        }
    }
}

/// How much of `max_reads` a read uses up. Large reads save system calls, and must not lengthen a turn.
#[inline]
fn counts_as(bytes: usize) -> u16 {
    u16::try_from(bytes.div_ceil(64 << 10).max(1)).unwrap_or(u16::MAX)
}

/// Counts one more or one fewer, and says whether any are left.
pub(super) fn count(counter: &mut usize, more: bool) -> bool {
    *counter = if more { *counter + 1 } else { counter.saturating_sub(1) };
    *counter > 0
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_read_counts_once_for_each_64_kib() {
        assert_eq!(
            [0, 1, 65536, 65537, 262_144, usize::MAX].map(super::counts_as),
            [1, 1, 1, 2, 4, u16::MAX]
        );
    }
}
