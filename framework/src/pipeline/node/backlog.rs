//! What a stage has fired and the next stage has not yet taken.

use crate::buffer::ByteBuf;
use crate::channel::Core;
use crate::pipeline::PipelineError;
use crate::pipeline::event::Event;
use crate::pipeline::op::{Heir, Leftovers, Op};
use std::any::Any;
use std::collections::VecDeque;

pub(crate) enum Item<T> {
    Message(T),
    /// An event that keeps its place behind messages, even through a pause.
    Ordered(Event),
    /// An event that passes paused messages: it may be the very thing that ends the pause.
    Prompt(Event),
}

pub(crate) struct Backlog<T> {
    items: VecDeque<Item<T>>,
    prompt: usize,
}

/// A burst may grow the queue past this; it shrinks again once empty.
const KEPT_CAPACITY: usize = 16;

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), prompt: 0 }
    }
}

impl<T> Backlog<T> {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn has_messages(&self) -> bool {
        self.items.iter().any(|item| matches!(item, Item::Message(_)))
    }

    pub fn push(&mut self, item: Item<T>) {
        self.prompt += usize::from(matches!(item, Item::Prompt(_)));
        self.items.push_back(item);
    }

    pub fn push_front(&mut self, msg: T) {
        self.items.push_front(Item::Message(msg));
    }

    /// Takes back the end of input, which nothing may follow.
    pub fn take_end(&mut self) -> Option<Item<T>> {
        self.items.remove(self.items.iter().position(|item| matches!(item, Item::Ordered(Event::InputEnd)))?)
    }

    /// The next item that may go on, given what holds the channel's input back.
    pub fn pop(&mut self, core: &Core) -> Option<Item<T>> {
        let item = if !core.is_held() {
            self.items.pop_front()
        } else if core.has_commands() {
            None
        } else if core.is_discarding() {
            std::iter::from_fn(|| self.items.pop_front()).find(|item| !matches!(item, Item::Message(_)))
        } else if self.prompt > 0 {
            let at = self.items.iter().position(|item| matches!(item, Item::Prompt(_)));
            at.and_then(|at| self.items.remove(at))
        } else {
            core.note_stalled();
            None
        };
        self.prompt -= usize::from(matches!(item, Some(Item::Prompt(_))));
        if self.items.is_empty() {
            self.items.shrink_to(KEPT_CAPACITY);
        }
        item
    }
}

/// For a backlog that has outlived its stage.
impl<T: 'static> Backlog<T> {
    /// The result of a pull, if this has anything to give.
    pub fn give(&mut self, core: &Core) -> Option<Option<T>> {
        Some(match self.pop(core)? {
            Item::Message(msg) => Some(msg),
            Item::Ordered(event) | Item::Prompt(event) => {
                core.post(event);
                None
            }
        })
    }

    /// Does its part in an operation that passes it, under the name of the shape that holds it.
    pub fn take_part(&mut self, op: &mut Op<'_>, stage: &'static str) {
        match op {
            Op::Inspect(found) if found.depth == 0 && self.has_messages() => found.unread_in = Some(stage),
            Op::Fill(fill) if self.has_messages() => fill.unread_in = Some(stage),
            Op::Remove(leftovers) => std::mem::take(self).leave_to(leftovers, stage, true),
            Op::Retire(heir) => std::mem::take(self).bequeath(*heir, stage),
            _ => {}
        }
    }

    /// Hands everything over. Messages of a type that `heir` cannot take become an error.
    pub fn bequeath(self, heir: &mut dyn Heir, stage: &'static str) {
        let mut lost = false;
        for item in self.items {
            match item {
                Item::Message(msg) => {
                    let mut msg = Some(msg);
                    heir.message(&mut msg);
                    lost |= msg.is_some();
                }
                Item::Ordered(event) => heir.event(event, false),
                Item::Prompt(event) => heir.event(event, true),
            }
        }
        if lost {
            heir.event(Event::Error(PipelineError::UnreadInput { stage }.into()), false);
        }
    }

    /// Keeps the errors and user events for the next protocol, and the bytes too if they are still `raw`.
    /// Any other message becomes an error.
    pub fn leave_to(self, leftovers: &mut Leftovers, stage: &'static str, raw: bool) {
        let mut lost = false;
        for item in self.items {
            match item {
                Item::Message(mut msg) => match (&mut msg as &mut dyn Any).downcast_mut().filter(|_| raw) {
                    Some(bytes) => leftovers.keep_more(ByteBuf::take(bytes), stage),
                    None => lost = true,
                },
                Item::Ordered(event) | Item::Prompt(event) => {
                    if matches!(event, Event::Error(_) | Event::User(_) | Event::InputEnd) {
                        leftovers.events.push(event);
                    }
                }
            }
        }
        if lost {
            leftovers.events.push(Event::Error(PipelineError::UnreadInput { stage }.into()));
        }
    }

    /// Takes in what a switch's old stages left. That is older than anything here, and the bytes are its newest part.
    pub fn inherit(&mut self, events: Vec<Event>, bytes: Option<T>) {
        bytes.into_iter().for_each(|bytes| self.push_front(bytes));
        for event in events.into_iter().rev() {
            match event {
                Event::InputEnd => self.items.push_back(Item::Ordered(event)),
                _ => self.items.push_front(Item::Ordered(event)),
            }
        }
    }
}

impl<T: 'static> Heir for Backlog<T> {
    fn message(&mut self, msg: &mut dyn Any) {
        if let Some(msg) = msg.downcast_mut().and_then(Option::take) {
            self.push(Item::Message(msg));
        }
    }

    fn event(&mut self, event: Event, prompt: bool) {
        self.push(if prompt { Item::Prompt(event) } else { Item::Ordered(event) });
    }
}
