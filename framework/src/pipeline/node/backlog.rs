//! What a stage has fired and the next stage has not yet taken.

use crate::channel::Core;
use crate::pipeline::event::Event;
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

    /// The errors and user events, for a stage that is going away.
    pub fn into_values(self) -> impl Iterator<Item = Event> {
        self.items.into_iter().filter_map(|item| match item {
            Item::Ordered(event) | Item::Prompt(event) => {
                matches!(event, Event::Error(_) | Event::User(_) | Event::InputEnd).then_some(event)
            }
            Item::Message(_) => None,
        })
    }
}
