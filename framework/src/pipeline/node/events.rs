//! Inbound events at one handler.

use super::backlog::Item;
use super::call::Site;
use super::state::{Attention, Seen};
use crate::Result;
use crate::channel::Core;
use crate::pipeline::event::Event;
use crate::pipeline::{Context, Handler, SkipFlags};

type Notification<H> = fn(&mut H, &mut Context<'_, H>) -> Result<()>;

/// A pull made during a pause goes past the messages that later stages hold. If the pause ends on the
/// way, new input would overtake them; an empty command makes the channel start again from the tail.
#[inline]
pub(super) fn restart_if_resumed(core: &Core, was_held: bool) {
    if was_held && !core.is_held() {
        core.submit(|_, _| {});
    }
}

impl<H: Handler> Site<'_, H> {
    /// Gives an event to its callback. Returns the event if it travels on by itself.
    pub(super) fn notify(&mut self, event: Event) -> Option<Event> {
        let was_held = self.core.is_held();
        let onward = self.dispatch(event);
        restart_if_resumed(self.core, was_held);
        onward
    }

    fn dispatch(&mut self, event: Event) -> Option<Event> {
        let which = event.callback();
        if H::SKIP.contains(which) {
            return Some(event);
        }
        let callback: Notification<H> = match event {
            Event::Registered => H::on_channel_registered,
            // A stage put in late was told at once, perhaps before the stages after it.
            Event::Active if self.state.seen.contains(Seen::ACTIVE) => {
                return (!self.state.seen.contains(Seen::HELD_ACTIVE)).then_some(event);
            }
            Event::Active => {
                self.state.seen |= Seen::ACTIVE;
                H::on_channel_active
            }
            Event::ReadComplete => H::on_channel_read_complete,
            Event::WritabilityChanged => H::on_channel_writability_changed,
            // An earlier stage held `channel_active` to the end, and the two come as a pair.
            Event::Inactive
                if !H::SKIP.contains(SkipFlags::CHANNEL_ACTIVE)
                    && !self.state.seen.contains(Seen::ACTIVE) =>
            {
                return Some(event);
            }
            Event::Inactive => H::on_channel_inactive,
            Event::Unregistered => H::on_channel_unregistered,
            Event::User(event) => {
                self.call_inbound(which, |handler, ctx| handler.on_user_event_triggered(ctx, event));
                return None;
            }
            Event::Error(error) => {
                self.exception_caught(error, false);
                return None;
            }
            Event::InputEnd | Event::DatagramEnd => return Some(event),
        };
        // A panic here must not keep the later stages from hearing, say, that the channel is inactive.
        let core = self.core;
        let onward = core.contain(|| self.call_inbound(which, callback)).unwrap_or(true);
        if !onward && matches!(event, Event::Active) {
            self.state.seen |= Seen::HELD_ACTIVE;
        }
        onward.then_some(event)
    }

    /// Sends an event on, behind anything that this stage has fired.
    pub(super) fn pass_on(&mut self, event: Event) {
        if !self.state.attention.intersects(Attention::BACKLOG | Attention::REMOVE_SELF) {
            self.core.post(event);
        } else if matches!(event, Event::InputEnd | Event::DatagramEnd) {
            self.state.push(Item::Ordered(event));
        } else {
            self.state.push(Item::Prompt(event));
        }
    }

    /// Calls `handler_added` unless that has been done. A handler whose call fails is taken out.
    pub(super) fn start(&mut self) -> Result<()> {
        if self.state.seen.contains(Seen::ADDED) {
            return Ok(());
        }
        self.state.seen |= Seen::ADDED;
        let core = self.core;
        let called = core.contain(|| self.call(SkipFlags::HANDLER_ADDED, H::on_handler_added).result);
        called.unwrap_or(Ok(())).map_err(|error| error.raised_by(self.name()))
    }

    pub(super) fn stop(&mut self) {
        let core = self.core;
        if self.state.seen.contains(Seen::ADDED)
            && let Some(Err(error)) =
                core.contain(|| self.call(SkipFlags::HANDLER_REMOVED, H::on_handler_removed).result)
        {
            core.raise(error.raised_by(self.name()));
        }
        self.state.seen = Seen::empty();
        self.state.set_suspended(core, false);
        self.state.attention &=
            !(Attention::REMOVE_SELF | Attention::DECODE_AGAIN | Attention::REFUSE_UNREAD);
        if let Some(id) = self.state.id {
            core.cancel_tasks_of(id);
        }
    }
}
