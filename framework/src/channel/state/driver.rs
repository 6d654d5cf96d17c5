//! The loop that takes a channel as far as it can go.

use super::Core;
use super::flags::{Flags, Holds, Phase};
use crate::Error;
use crate::channel::Role;
use crate::channel::head::Pipe;
use crate::executor::{Readiness, Resident, ShutdownPhase};
use std::cell::RefMut;
use std::os::fd::RawFd;
use tracing::span::EnteredSpan;

/// Commands that one channel may run before the others on its loop have a turn.
const COMMANDS_PER_TURN: usize = 1024;

/// This much goes out at once, while it is still in the cache.
const LARGE_SEND: usize = 16 << 10;

/// What is left of a channel's turn.
pub(super) struct Turn {
    pub writes: u16,
    commands: usize,
    /// The selector has woken the channel, so the loop may have others to read first.
    polled: bool,
}

impl Turn {
    fn one_write() -> Self {
        Self { writes: 1, commands: 0, polled: false }
    }
}

impl Resident for Core {
    fn ready(&self, readiness: Readiness) {
        if readiness.is_empty() {
            self.unset(Flags::QUEUED);
            if self.take(Flags::ONLY_SEND_DUE) && self.send_deferred() {
                return;
            }
        }
        self.note_readiness(readiness);
        self.take_turn(!readiness.is_empty(), |pipe| pipe.transport().on_ready(self, readiness));
    }

    fn shut_down(&self, phase: ShutdownPhase) {
        match (phase, self.setup.role) {
            (ShutdownPhase::StopAccepting, Role::Listener) => self.close_from(None),
            (ShutdownPhase::StopAccepting, _) => return,
            (ShutdownPhase::Drain, role) => {
                // A request may have arrived since the last poll, and counts as in flight.
                if role == Role::Connection && self.has(Flags::POLLED) {
                    self.ready(Readiness::READABLE);
                }
                self.drain_for_shutdown();
            }
            (ShutdownPhase::Abort, _) => return self.drive(|pipe| self.abort(pipe, None)),
        }
        self.drive(|_| {});
    }

    fn fd(&self) -> Option<RawFd> {
        self.has(Flags::POLLED).then(|| self.fd.get())
    }

    fn fail(&self, error: Error) {
        self.raise(error);
        self.abort_soon();
    }
}

impl Core {
    /// For a transport that is not polled, too.
    #[inline]
    pub(crate) fn note_readiness(&self, readiness: Readiness) {
        if readiness.contains(Readiness::READABLE) {
            self.set(Flags::READABLE);
        }
        if readiness.contains(Readiness::WRITABLE) {
            self.set(Flags::WRITABLE);
        }
    }

    /// The pipeline, unless one of its callbacks is running.
    #[inline]
    pub(crate) fn idle_pipe(&self) -> Option<RefMut<'_, dyn Pipe + 'static>> {
        RefMut::filter_map(self.pipe.try_borrow_mut().ok()?, |pipe| pipe.as_deref_mut()).ok()
    }

    /// Has the channel looked at again when the loop finishes its current phase. Writes from many
    /// tasks or channels then share one system call. A channel that is running needs no reminder.
    #[inline]
    pub(crate) fn wake(&self) {
        self.unset(Flags::ONLY_SEND_DUE);
        if !self.has(Flags::QUEUED) && self.pipe.try_borrow_mut().is_ok() && self.phase.get() != Phase::Done {
            self.set(Flags::QUEUED);
            self.executor.defer(self.key);
        }
    }

    /// Sends a large flush now. The rest of what that leads to waits for [`wake`](Self::wake), and so do
    /// further flushes: a producer that writes until the channel is full must not hold the loop.
    #[inline]
    pub(crate) fn send_if_large(&self, pipe: &mut dyn Pipe) {
        if self.flushed.get() >= LARGE_SEND && !self.has(Flags::QUEUED) && self.is_active() {
            self.send(pipe, &mut Turn::one_write());
        }
    }

    /// Has the channel go on after the others have had their turn.
    pub(super) fn yield_turn(&self) {
        if !self.has(Flags::QUEUED) {
            self.set(Flags::QUEUED);
            self.executor.next_turn(self.key);
        }
    }

    /// Does `first`, then everything that can be done, system calls included.
    pub(crate) fn drive(&self, first: impl FnOnce(&mut dyn Pipe)) {
        self.take_turn(false, first);
    }

    fn take_turn(&self, polled: bool, first: impl FnOnce(&mut dyn Pipe)) {
        self.unset(Flags::ONLY_SEND_DUE);
        let Some(mut pipe) = self.idle_pipe() else { return };
        let _span = self.enter_span();
        self.reads_left.set(self.config().max_reads);
        self.contain(|| first(&mut *pipe));
        self.settle(&mut *pipe, polled);
        drop(pipe);
        self.rest();
    }

    #[inline(always)]
    fn settle(&self, pipe: &mut dyn Pipe, polled: bool) {
        let mut turn = Turn { writes: self.config().write_spin_count, commands: COMMANDS_PER_TURN, polled };
        while self.contain(|| while self.step(pipe, &mut turn) {}).is_none() {
            self.open_gate();
        }
    }

    fn rest(&self) {
        if self.phase.get() == Phase::Done {
            return self.retire();
        }
        self.report_pending();
        self.shed_rare();
    }

    /// Takes the most urgent step. Returns false when there is none, or the turn is used up.
    fn step(&self, pipe: &mut dyn Pipe, turn: &mut Turn) -> bool {
        // Before commands, so that a listener's close still leaves active and inactive as a pair.
        if self.take(Flags::ANNOUNCE_DUE) {
            self.announce(pipe);
        }
        if self.phase.get() == Phase::Done {
            return false;
        }
        if !self.has_commands() {
            // Output that waited for room goes before new input.
            self.send_before_reading(pipe, turn);
            self.begin_round();
            pipe.pump(self, None);
        }
        if self.has_commands() {
            if turn.commands == 0 {
                return self.out_of_commands(pipe, turn);
            }
            turn.commands -= 1;
            self.run_command(pipe);
        } else if self.has(Flags::IN_ROUND) {
            self.end_round(pipe);
        } else if self.take(Flags::DEREGISTER_DUE) {
            self.deregister(pipe);
        } else if turn.polled && self.only_small_send_is_left() {
            // The kernel runs a row of reads and then a row of writes some 8% faster than the two in turn.
            self.set(Flags::QUEUED | Flags::ONLY_SEND_DUE);
            self.executor.defer(self.key);
            return false;
        } else {
            // A send that took everything and concerned nobody leaves the stages nothing new to do.
            let sent = self.send(pipe, turn);
            return (sent && (self.flushed.get() > 0 || self.existing_rare().is_some()))
                || self.read_on_until_flushed()
                || self.step_toward_close(pipe)
                || self.may_begin_round();
        }
        true
    }

    /// An open channel goes on in the next turn. A closed one has none, so it runs the commands that it
    /// has and moves on: one that keeps requeueing itself must not hold the loop.
    #[cold]
    fn out_of_commands(&self, pipe: &mut dyn Pipe, turn: &mut Turn) -> bool {
        if !self.is_closed() {
            self.send(pipe, turn);
            self.yield_turn();
            return false;
        }
        let queued = self.rare().commands.len();
        (0..queued).for_each(|_| self.run_command(pipe));
        self.step_toward_close(pipe)
    }

    /// Makes the send that a turn put off, with nothing having happened since. Returns whether that was all.
    #[inline]
    fn send_deferred(&self) -> bool {
        let Some(mut pipe) = self.idle_pipe().filter(|_| self.existing_rare().is_none()) else {
            return false;
        };
        self.send(&mut *pipe, &mut Turn::one_write());
        self.report_pending();
        self.flushed.get() == 0 && self.existing_rare().is_none()
    }

    #[inline]
    fn only_small_send_is_left(&self) -> bool {
        let more =
            Flags::READABLE | Flags::QUEUED | Flags::INPUT_ENDED | Flags::WINDING_DOWN | Flags::REFUSING;
        self.flags.get() & (more | Flags::WRITABLE) == Flags::WRITABLE
            && !self.is_held()
            && (1..LARGE_SEND).contains(&self.flushed.get())
    }

    /// Runs commands and delivers messages, but leaves the socket alone.
    pub(super) fn deliver(&self, pipe: &mut dyn Pipe) {
        for _ in 0..COMMANDS_PER_TURN {
            if !self.has_commands() {
                pipe.pump(self, None);
            }
            if !self.has_commands() {
                return;
            }
            self.run_command(pipe);
        }
    }

    /// Runs `call` and delivers what it fires: now if the channel is idle, and as a command if not.
    pub(crate) fn run(&self, call: impl FnOnce(&Self, &mut dyn Pipe) + 'static) {
        let Some(mut pipe) = self.pipe_for_call() else { return self.submit(call) };
        let _span = self.enter_span();
        self.contain(|| {
            call(self, &mut *pipe);
            self.deliver(&mut *pipe);
        });
        drop(pipe);
        self.wake();
    }

    /// The pipeline, if a call made now would overtake no queued one.
    #[inline]
    pub(crate) fn pipe_for_call(&self) -> Option<RefMut<'_, dyn Pipe + 'static>> {
        if self.has_calls() || self.phase.get() == Phase::Done { None } else { self.idle_pipe() }
    }

    /// With spans off this is one load and a branch.
    #[inline]
    fn enter_span(&self) -> Option<EnteredSpan> {
        tracing::span_enabled!(tracing::Level::DEBUG).then(|| self.span().entered())
    }

    #[cold]
    fn span(&self) -> tracing::Span {
        let peer =
            self.peer.get().filter(|_| self.setup.role == Role::Connection).map(tracing::field::display);
        let make = || tracing::debug_span!(parent: None, "channel", id = %self.id, peer);
        self.rare().span.get_or_insert_with(make).clone()
    }

    /// A client's span is made before it has a peer.
    pub(super) fn record_peer_in_span(&self) {
        let span = self.existing_rare().and_then(|rare| rare.span.clone());
        if let (Some(span), Some(peer)) = (span, self.peer.get()) {
            span.record("peer", tracing::field::display(peer));
        }
    }

    /// Sets or lifts one reason to hold messages back.
    pub(super) fn hold(&self, reason: Holds, on: bool) {
        let mut wanted = self.wanted_holds.get();
        let lifted = !on && wanted.intersects(reason & (Holds::PAUSED | Holds::BACKED_UP));
        wanted.set(reason, on);
        self.wanted_holds.set(wanted);
        self.holds.set(if self.has(Flags::FORCED) {
            wanted & (Holds::DISCARDING | Holds::GATED)
        } else {
            wanted
        });
        if lifted {
            self.resume();
        }
    }
}
