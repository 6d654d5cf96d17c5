//! State that most channels need only now and then, kept out of an idle channel's size.

use super::Core;
use super::commands::Command;
use super::tracking::{Ledger, WritePromise};
use crate::buffer::Segment;
use crate::executor::TimerKey;
use crate::pipeline::op::StageId;
use crate::pipeline::{SkipFlags, UserEvent};
use crate::promise::Promise;
use crate::{Error, Result};
use async_task::Task;
use std::any::Any;
use std::cell::{Cell, RefMut};
use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

/// Hears how a bind or connect ended.
pub(super) type Opening = Box<dyn FnOnce(&Core, Result<()>)>;

#[derive(Default)]
pub(super) struct Rare {
    pub commands: VecDeque<Command>,
    /// How many of the commands are calls, which a write through a handle must not overtake.
    pub calls: usize,
    pub pauses: usize,
    pub suspended: usize,
    pub keep_open: usize,
    pub futures: BTreeMap<StageId, (StageId, Task<()>)>,

    pub ledger: Ledger,
    /// The cost of each message in the transport's own queue, and their sum.
    pub messages: VecDeque<usize>,
    pub message_cost: usize,
    /// Output that stages, or the command queue, hold.
    pub buffered: usize,
    pub user_unwritable: u32,
    /// What an `encode` wrote through its context while it had the byte queue on loan. `None` is a flush.
    pub early: Vec<Option<(Segment, WritePromise)>>,
    /// Kept up to date once somebody has asked.
    pub last_progress: Option<Instant>,

    pub opening: Option<Opening>,
    /// Who waits for a close, an output shutdown or a deregistration.
    pub waiters: Vec<(SkipFlags, Promise)>,
    /// The socket's first error, raised after the input that came before it.
    pub failure: Option<Error>,
    pub deadline: Option<TimerKey>,
    pub captured: Option<Box<Captured>>,
    pub span: Option<tracing::Span>,
}

/// What reached the tail of a channel under test.
#[derive(Default)]
pub(crate) struct Captured {
    pub messages: VecDeque<Box<dyn Any>>,
    pub events: VecDeque<UserEvent>,
    pub errors: VecDeque<Error>,
}

impl Rare {
    fn is_blank(&self) -> bool {
        (self.pauses | self.suspended | self.keep_open | self.buffered) == 0
            && self.user_unwritable == 0
            && self.commands.is_empty()
            && self.futures.is_empty()
            && self.ledger.is_empty()
            && self.messages.is_empty()
            && self.waiters.is_empty()
            && self.last_progress.is_none()
            && self.opening.is_none()
            && self.failure.is_none()
            && self.deadline.is_none()
            && self.captured.is_none()
            && self.span.is_none()
    }
}

thread_local! {
    /// Saves an allocation in each turn of a channel that needs its rare state only briefly.
    static SPARE: Cell<Option<Box<Rare>>> = const { Cell::new(None) };
}

impl Core {
    /// Never hold this across user code: a listener or a drop may come back to the channel.
    pub(super) fn rare(&self) -> RefMut<'_, Rare> {
        RefMut::map(self.rare.borrow_mut(), |rare| {
            &mut **rare.get_or_insert_with(|| SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default())
        })
    }

    #[inline]
    pub(super) fn existing_rare(&self) -> Option<RefMut<'_, Rare>> {
        RefMut::filter_map(self.rare.borrow_mut(), |rare| rare.as_deref_mut()).ok()
    }

    #[inline]
    pub(super) fn shed_rare(&self) {
        if let Some(mut rare) = self.rare.borrow_mut().take_if(|rare| rare.is_blank()) {
            rare.commands.shrink_to(64);
            let _ = SPARE.try_with(|spare| spare.set(Some(rare)));
        }
    }
}
