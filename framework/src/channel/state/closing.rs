//! From the first thought of closing to the last `handler_removed`.

use super::Core;
use super::flags::{Flags, Holds, Phase};
use super::reading::count;
use crate::channel::head::Pipe;
use crate::channel::{ChannelError, Role, Transport};
use crate::pipeline::event::{END, Event};
use crate::pipeline::op::{Leftovers, Op, StageId};
use crate::pipeline::{InputShutdown, ShuttingDown, SkipFlags, UserEvent};
use crate::promise::Promise;
use crate::{Error, Result};
use std::time::Duration;

impl Core {
    /// Queues a close that passes the stages before `stage`, or all of them.
    pub(crate) fn close_from(&self, stage: Option<StageId>) {
        if self.is_open() {
            self.submit(move |core, pipe| core.close_through_stages(pipe, stage));
        }
    }

    fn close_through_stages(&self, pipe: &mut dyn Pipe, stage: Option<StageId>) {
        let stage = stage.filter(|&stage| self.is_open() && self.deliver_fired(pipe, stage));
        if self.is_open() {
            let first = !self.has(Flags::CLOSE_STARTED);
            self.set(Flags::CLOSE_STARTED);
            self.contain(|| pipe.operate(self, stage.map_or(Op::Close, Op::CloseFrom)));
            // A stage is holding the close, but not for ever.
            if first && self.is_open() {
                self.watch_close_progress();
            }
        }
    }

    pub(crate) fn close_through_pipeline(&self) {
        self.set(Flags::CLOSE_THROUGH_PIPELINE);
    }

    /// A close has reached the transport.
    pub(crate) fn begin_close(&self) {
        if self.is_open() {
            self.phase.set(Phase::Flushing);
            self.stop_traffic();
            self.cancel_deadline();
        }
    }

    fn stop_traffic(&self) {
        self.unset(Flags::READING);
        self.hold(Holds::DISCARDING, true);
        self.refuse_writes();
    }

    pub(crate) fn begin_output_shutdown(&self) {
        self.set(Flags::FIN_DUE);
        self.refuse_writes();
    }

    pub(crate) fn abort_soon(&self) {
        self.stop_traffic();
        self.submit(|core, pipe| core.abort(pipe, None));
    }

    pub(super) fn abort(&self, pipe: &mut dyn Pipe, cause: Option<Error>) {
        if self.is_closed() {
            return;
        }
        // A flush is only put off to the end of the round, so it still gets its one try.
        let transport = pipe.transport();
        if self.has(Flags::WRITABLE) {
            self.send_once(transport);
        }
        let lost = (self.queue_len() > 0).then(|| ChannelError::Closed.into());
        self.finish_close(transport, cause.or(lost));
    }

    /// The end of input has passed every stage.
    pub(super) fn input_done(&self) {
        self.set(Flags::INPUT_DONE);
        self.complete_waiters(END, &Ok(()));
        if self.config().allow_half_closure && !self.has(Flags::BROKEN) {
            self.raise_user_event(UserEvent::new(InputShutdown));
        } else {
            self.set(Flags::WINDING_DOWN);
        }
    }

    pub(super) fn drain_for_shutdown(&self) {
        if self.is_open() {
            self.raise_user_event(UserEvent::new(ShuttingDown));
            self.set(Flags::WINDING_DOWN | Flags::CLOSE_THROUGH_PIPELINE);
        }
    }

    pub(crate) fn count_keep_open(&self, more: bool) {
        if !count(&mut self.rare().keep_open, more) {
            self.wake();
        }
    }

    /// Takes one step toward being closed, if any is due.
    #[inline]
    pub(super) fn step_toward_close(&self, pipe: &mut dyn Pipe) -> bool {
        let due = !self.is_open() || self.has(Flags::WINDING_DOWN | Flags::FIN_DUE | Flags::FIN_SENT);
        due && self.closing_step(pipe)
    }

    fn closing_step(&self, pipe: &mut dyn Pipe) -> bool {
        match self.phase.get() {
            Phase::Open => self.shut_output(pipe.transport()) || self.wind_down(pipe),
            Phase::Flushing | Phase::Draining => self.close_gracefully(pipe.transport()),
            Phase::Closed => {
                self.bid_farewell(pipe);
                true
            }
            Phase::Done => false,
        }
    }

    /// Flushes whatever is not, and sends FIN once all has gone.
    fn shut_output(&self, transport: &mut dyn Transport) -> bool {
        if !self.has(Flags::FIN_DUE) {
            return false;
        }
        if self.flush_rest(transport) {
            return true;
        }
        if self.flushed.get() > 0 {
            return false;
        }
        let result = match (self.has(Flags::CONNECTED), self.has(Flags::FIN_SENT)) {
            (false, _) => Err(ChannelError::NotConnected.into()),
            (true, false) => transport.shutdown_output(self),
            (true, true) => Ok(()),
        };
        self.unset(Flags::FIN_DUE);
        self.set(Flags::FIN_SENT);
        self.complete_waiters(SkipFlags::SHUTDOWN_OUTPUT, &result);
        true
    }

    fn flush_rest(&self, transport: &mut dyn Transport) -> bool {
        let unflushed = self.has(Flags::UNFLUSHED_TRACKED) || self.queue_len() > self.flushed.get();
        if unflushed {
            self.flush_queue(transport);
        }
        unflushed
    }

    /// Closes after the peer's EOF or for a shutdown, once no reply is being worked out.
    fn wind_down(&self, pipe: &mut dyn Pipe) -> bool {
        let both_shut = self.flags.get().contains(Flags::INPUT_DONE | Flags::FIN_SENT);
        if self.has(Flags::CLOSE_STARTED) {
            // The stage that holds the close can be waiting for nothing that will still come.
            let hopeless = self.flags.get().contains(Flags::INPUT_DONE | Flags::BROKEN) || both_shut;
            if hopeless {
                self.begin_close();
            }
            return hopeless;
        }
        if !(both_shut || self.has(Flags::WINDING_DOWN)) || self.may_begin_round() {
            return false;
        }
        // No reply can follow our FIN, but futures may still be at work on the last input.
        let working = self.has(Flags::STALLED) && !both_shut
            || self
                .existing_rare()
                .is_some_and(|rare| rare.keep_open > 0 && !both_shut || !rare.futures.is_empty());
        if working && !self.flags.get().contains(Flags::INPUT_DONE | Flags::BROKEN) {
            if self.rare().deadline.is_none() {
                self.set_deadline(self.config().reply_timeout, Self::close_unasked);
            }
            return false;
        }
        self.close_unasked(pipe);
        true
    }

    fn close_unasked(&self, pipe: &mut dyn Pipe) {
        if self.has(Flags::CLOSE_THROUGH_PIPELINE) && !self.has(Flags::BROKEN) {
            return self.close_through_stages(pipe, None);
        }
        self.set(Flags::CLOSE_STARTED);
        self.contain(|| pipe.operate(self, Op::FlushUnflushed));
        self.begin_close();
    }

    fn close_gracefully(&self, transport: &mut dyn Transport) -> bool {
        // A deregistered channel needs its readiness again to finish sending.
        let usable = self.has(Flags::CONNECTED)
            && !self.has(Flags::BROKEN)
            && (self.has(Flags::REGISTERED) || transport.set_registered(self, true).is_ok());
        if !usable {
            self.finish_close(transport, (self.queue_len() > 0).then(|| ChannelError::Closed.into()));
            return true;
        }
        if self.flush_rest(transport) {
            return true;
        }
        // Input is dropped while sending too: the peer may be blocked on its own write.
        let lingers = transport.lingers();
        while lingers && self.has(Flags::READABLE) && !self.has(Flags::PEER_EOF) {
            if self.reads_left.get() == 0 {
                self.yield_turn();
                break;
            }
            self.reads_left.update(|left| left - 1);
            self.put(Flags::PEER_EOF, transport.discard_input(self));
        }
        if self.flushed.get() > 0 {
            if self.rare().deadline.is_none() {
                self.watch_close_progress();
            }
        } else if !lingers || self.has(Flags::PEER_EOF) {
            self.finish_close(transport, None);
        } else if self.phase.replace(Phase::Draining) == Phase::Flushing {
            self.set(Flags::FIN_DUE);
            self.shut_output(transport);
            self.set_deadline(self.config().drain_timeout, |core, pipe| core.abort(pipe, None));
        }
        self.is_closed()
    }

    fn watch_close_progress(&self) {
        self.rare().last_progress = Some(self.executor.now());
        self.set_deadline(self.config().close_timeout, Self::check_close_progress);
    }

    fn check_close_progress(&self, pipe: &mut dyn Pipe) {
        let after = self.config().close_timeout;
        let stuck = self.executor.now().saturating_duration_since(self.send_progress().last_progress);
        if stuck < after {
            return self.set_deadline(after - stuck, Self::check_close_progress);
        }
        // A socket reports room only when it has plenty, so a slow reader's progress may have gone unheard.
        if self.send_once(pipe.transport()) {
            self.set(Flags::WRITABLE);
            return self.watch_close_progress();
        }
        let error = Error::from(ChannelError::CloseTimeout { unsent: self.pending(), after });
        self.raise(error.clone());
        self.abort(pipe, Some(error));
    }

    /// A closing channel has one deadline at a time.
    fn set_deadline(&self, delay: Duration, then: fn(&Self, &mut dyn Pipe)) {
        self.cancel_deadline();
        let core = self.downgrade();
        let timer = self.executor.schedule(delay, move |_| {
            if let Some(core) = core.upgrade() {
                core.rare().deadline = None;
                core.drive(|pipe| then(&core, pipe));
            }
        });
        self.rare().deadline = Some(timer);
    }

    fn cancel_deadline(&self) {
        if let Some(timer) = self.existing_rare().and_then(|mut rare| rare.deadline.take()) {
            self.executor.cancel(timer);
        }
    }

    /// Closes the socket. `loss` says why output was not all sent.
    pub(super) fn finish_close(&self, transport: &mut dyn Transport, loss: Option<Error>) {
        self.phase.set(Phase::Closed);
        self.unset(Flags::FIN_DUE | Flags::ANNOUNCE_DUE);
        self.stop_traffic();
        self.cancel_deadline();
        transport.close(self);
        self.set_socket(None, false);
        if self.setup.role == Role::Connection {
            self.executor.counters().connections.update(|open| open - 1);
        }
        if let Some(opening) = self.existing_rare().and_then(|mut rare| rare.opening.take()) {
            opening(self, Err(ChannelError::Closed.into()));
        }
        if let Some(handle) = self.handle.get() {
            handle.complete_close();
        }
        if let Some(failure) = self.existing_rare().and_then(|mut rare| rare.failure.take()) {
            self.raise(failure);
        }
        self.complete_waiters(SkipFlags::CLOSE, &loss.map_or(Ok(()), Err));
        self.drop_queue(transport);
    }

    fn bid_farewell(&self, pipe: &mut dyn Pipe) {
        if self.take(Flags::ANNOUNCED) {
            pipe.pump(self, Some(Event::Inactive));
        } else if self.take(Flags::REGISTERED) {
            pipe.pump(self, Some(Event::Unregistered));
        } else {
            self.phase.set(Phase::Done);
            pipe.operate(self, Op::Remove(&mut Leftovers::default()));
        }
    }

    /// Lets go of the pipeline, and leaves the loop.
    pub(super) fn retire(&self) {
        self.phase.set(Phase::Done);
        self.report_pending();
        self.contain(|| drop(self.pipe.take()));
        self.cancel_tasks(|_| true);
        self.complete_waiters(SkipFlags::CLOSE, &Ok(()));
        if self.existing_rare().is_some() {
            self.complete_waiters(SkipFlags::all(), &Err(ChannelError::Closed.into()));
            let commands = std::mem::take(&mut self.rare().commands);
            drop(commands);
            self.rare().span = None;
        }
        self.executor.remove(self.key);
    }

    /// `promise` completes when the operation that is about to be sent through the stages does.
    pub(crate) fn wait_for(&self, operation: SkipFlags, promise: Promise) {
        match (self.is_closed(), operation == SkipFlags::CLOSE) {
            (true, true) => _ = promise.try_success(()),
            (true, false) => _ = promise.try_failure(ChannelError::Closed),
            (false, _) => self.rare().waiters.push((operation, promise)),
        }
    }

    /// Returns whether anybody was waiting.
    pub(super) fn complete_waiters(&self, operations: SkipFlags, result: &Result<()>) -> bool {
        let Some(mut rare) = self.existing_rare() else { return false };
        let due: Vec<_> =
            rare.waiters.extract_if(.., |(operation, _)| operations.contains(*operation)).collect();
        drop(rare);
        due.iter().for_each(|(_, promise)| _ = promise.try_complete(result.clone()));
        !due.is_empty()
    }

    pub(crate) fn operation_failed(&self, operation: SkipFlags, error: Error) {
        if !self.complete_waiters(operation, &Err(error.clone())) {
            self.log_error("an outbound callback failed", &error);
        }
    }
}
