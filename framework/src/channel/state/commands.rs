//! Work that waits for the running callback, and then goes before the next message.

use super::Core;
use super::flags::{Flags, Holds, Phase};
use crate::channel::head::Pipe;
use crate::pipeline::event::Event;
use crate::pipeline::op::{Op, StageId};
use crate::{Error, pipeline::UserEvent};

type Call = Box<dyn FnOnce(&Core, &mut dyn Pipe)>;

pub(super) enum Command {
    /// An event from the socket's end that does not wait behind input.
    Raise(Event),
    Call(Call),
}

impl Core {
    pub(super) fn enqueue(&self, command: Command) {
        if self.phase.get() == Phase::Done {
            return;
        }
        let mut rare = self.rare();
        rare.calls += usize::from(matches!(command, Command::Call(_)));
        rare.commands.push_back(command);
        drop(rare);
        self.hold(Holds::COMMANDS, true);
        self.wake();
    }

    /// Queues `call`. It is dropped if the channel is gone first.
    pub(crate) fn submit(&self, call: impl FnOnce(&Self, &mut dyn Pipe) + 'static) {
        self.enqueue(Command::Call(Box::new(call)));
    }

    /// Raises an error event from the socket's end.
    #[cold]
    pub(crate) fn raise(&self, error: Error) {
        self.enqueue(Command::Raise(Event::Error(error)));
    }

    pub(crate) fn raise_user_event(&self, event: UserEvent) {
        self.enqueue(Command::Raise(Event::User(event)));
    }

    pub(crate) fn has_commands(&self) -> bool {
        self.holds.get().contains(Holds::COMMANDS)
    }

    #[inline]
    pub(super) fn has_calls(&self) -> bool {
        self.wanted_holds.get().contains(Holds::COMMANDS) && self.rare().calls > 0
    }

    /// Runs the first command. Messages stay held until the last one is done.
    pub(super) fn run_command(&self, pipe: &mut dyn Pipe) {
        let command = self.rare().commands.pop_front();
        match command {
            Some(Command::Raise(event)) => pipe.pump(self, Some(event)),
            Some(Command::Call(call)) => {
                self.rare().calls -= 1;
                call(self, pipe);
            }
            None => {}
        }
        if self.rare().commands.is_empty() {
            self.hold(Holds::COMMANDS, false);
        }
    }

    /// Delivers what `stage` has fired, pause or no pause, and nothing from before it.
    /// Returns whether the stage is still in the pipeline.
    pub(super) fn deliver_fired(&self, pipe: &mut dyn Pipe, stage: StageId) -> bool {
        let mut loaded = None;
        pipe.operate(self, Op::Fence { stage, up: true, loaded: &mut loaded });
        if loaded == Some(true) {
            self.force_delivery(true);
            self.contain(|| pipe.pump(self, None));
            self.force_delivery(false);
            pipe.operate(self, Op::Fence { stage, up: false, loaded: &mut None });
        }
        loaded.is_some()
    }

    /// Discards whatever the stages still hold of the datagram being read, and goes on to the next.
    pub(super) fn drop_datagram(&self, pipe: &mut dyn Pipe) {
        self.unset(Flags::DATAGRAM_END_DUE);
        self.force_delivery(true);
        self.contain(|| pipe.pump(self, Some(Event::DatagramEnd)));
        self.force_delivery(false);
        self.hold(Holds::DISCARDING, !self.is_open());
    }

    fn force_delivery(&self, on: bool) {
        self.put(Flags::FORCED, on);
        self.hold(Holds::empty(), true);
    }

    /// Queues the change-over of the switch that `stage` has just offered a pipeline.
    pub(crate) fn switch_from(&self, stage: StageId) {
        self.submit(move |core, pipe| {
            core.deliver_fired(pipe, stage);
            pipe.operate(core, Op::Switch);
            // The new stages hear that the channel is active before any queued write reaches them.
            pipe.pump(core, None);
        });
    }
}
