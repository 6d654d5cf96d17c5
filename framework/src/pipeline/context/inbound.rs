//! Firing toward the tail, and controlling input.

use super::Context;
use crate::Error;
use crate::channel::ReadPause;
use crate::pipeline::event::Event;
use crate::pipeline::node::backlog::Item;
use crate::pipeline::node::state::Attention;
use crate::pipeline::{Handler, UserEvent};
use std::any::Any;

impl<H: Handler> Context<'_, H> {
    /// Passes a message to the next stage.
    #[inline(always)]
    pub fn fire_channel_read(&mut self, msg: H::Fires) {
        if self.first.is_none() && !self.state.attention.contains(Attention::BACKLOG) {
            *self.first = Some(msg);
        } else {
            self.state.push(Item::Message(msg));
        }
        self.fired = true;
    }

    /// Passes a value of any type to the later stages' `user_event_triggered`.
    pub fn fire_user_event_triggered(&mut self, event: impl Any) {
        self.fire_value(Event::User(UserEvent::new(event)));
    }

    /// Passes an error to the later stages. If none takes it, it is logged and closes the connection.
    pub fn fire_exception_caught(&mut self, error: impl Into<Error>) {
        let mut error = error.into();
        if self.running != crate::pipeline::SkipFlags::EXCEPTION_CAUGHT {
            error = error.raised_by(self.name());
        }
        self.fire_value(Event::Error(error));
    }

    fn fire_value(&mut self, event: Event) {
        self.state.push(if self.fired { Item::Ordered(event) } else { Item::Prompt(event) });
    }

    fn fire_notification(&mut self, event: Event) {
        self.forwarding(event.callback());
        self.state.push(Item::Prompt(event));
    }

    /// Passes on `channel_registered`.
    pub fn fire_channel_registered(&mut self) {
        self.fire_notification(Event::Registered);
    }

    /// Passes on `channel_active`, for instance after [holding](Self::hold) it through a handshake.
    pub fn fire_channel_active(&mut self) {
        self.fire_notification(Event::Active);
    }

    /// Passes on `channel_read_complete`. Fire it after messages that came from a timer or a future,
    /// as later stages often flush on it.
    pub fn fire_channel_read_complete(&mut self) {
        self.fire_notification(Event::ReadComplete);
    }

    /// Passes on `channel_writability_changed`.
    pub fn fire_channel_writability_changed(&mut self) {
        self.fire_notification(Event::WritabilityChanged);
    }

    /// Passes on `channel_inactive`.
    pub fn fire_channel_inactive(&mut self) {
        self.fire_notification(Event::Inactive);
    }

    /// Passes on `channel_unregistered`.
    pub fn fire_channel_unregistered(&mut self) {
        self.fire_notification(Event::Unregistered);
    }

    /// Ends the input here, as the peer's EOF would: for a protocol with an end mark of its own.
    /// What this stage has fired is delivered first.
    pub fn end_input(&mut self) {
        if self.core.end_input_early() {
            self.state.push(Item::Ordered(Event::InputEnd));
        }
    }

    /// Stops reading, decoding and delivering messages anywhere in the pipeline, until the last such
    /// guard drops. Nothing is lost, and events still arrive.
    pub fn pause_reads(&self) -> ReadPause {
        ReadPause::new(self.core)
    }

    /// Takes no more messages (or decodes no more) until [`resume_input`](Self::resume_input), and stops
    /// reading the socket. Unlike a pause, it lets what this stage fires go on to the later ones.
    pub fn suspend_input(&mut self) {
        self.state.set_suspended(self.core, true);
    }

    /// Undoes [`suspend_input`](Self::suspend_input).
    #[inline]
    pub fn resume_input(&mut self) {
        if self.state.attention.contains(Attention::SUSPENDED) {
            self.state.set_suspended(self.core, false);
        }
    }

    /// Has `decode` called again although no new bytes have come, even on an empty buffer: for a
    /// decoder that holds output of its own. Such a call may return a message and consume nothing.
    #[inline]
    pub fn decode_again(&mut self) {
        self.state.attention |= Attention::DECODE_AGAIN;
    }
}
