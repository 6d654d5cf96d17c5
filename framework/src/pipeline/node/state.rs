//! What the context wrapper keeps beside its handler.

use super::backlog::{Backlog, Item};
use crate::channel::Core;
use crate::pipeline::describe::bare_name;
use crate::pipeline::op::StageId;
use std::any::type_name;

bitflags::bitflags! {
    /// Reasons to leave the fast path. A stage normally has none, so one test covers them all.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Attention: u8 {
        const BACKLOG = 1;
        /// It takes no input while the channel delivers what it fired before a close or switch.
        const FENCED = 1 << 1;
        /// It has suspended its input.
        const SUSPENDED = 1 << 2;
        /// It is suspended, and is the stage holding messages back in the pull now under way.
        const GATING = 1 << 3;
        const REMOVE_SELF = 1 << 4;
        const DECODE_AGAIN = 1 << 5;
        /// It changed the pipeline in a way that its own unread bytes must not survive.
        const REFUSE_UNREAD = 1 << 6;
        /// Its slot was refilled, so the decoder starts afresh.
        const RESET = 1 << 7;
    }
}

/// What a decoder has done since the last read-complete.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Round {
    Idle,
    Fed,
    Gave,
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Seen: u8 {
        const ADDED = 1;
        const ACTIVE = 1 << 1;
        /// A write, since the last flush.
        const WRITE = 1 << 2;
        /// It held `channel_active`, so passing that on is up to it.
        const HELD_ACTIVE = 1 << 3;
    }
}

pub struct StageState<F> {
    pub(crate) name: Option<&'static &'static str>,
    pub(crate) backlog: Option<Box<Backlog<F>>>,
    pub(crate) id: Option<StageId>,
    pub(crate) attention: Attention,
    pub(crate) seen: Seen,
    pub(crate) round: Round,
}

pub(crate) fn stage_name<H>(given: Option<&'static &'static str>) -> &'static str {
    given.copied().unwrap_or_else(|| bare_name(type_name::<H>()))
}

impl<F> StageState<F> {
    pub(crate) fn new() -> Self {
        let (attention, seen) = (Attention::empty(), Seen::empty());
        Self { name: None, backlog: None, id: None, attention, seen, round: Round::Idle }
    }

    pub(crate) fn id(&mut self, core: &Core) -> StageId {
        *self.id.get_or_insert_with(|| core.next_stage_id())
    }

    /// Whether a message just fired may go straight to the next stage.
    #[inline(always)]
    pub(crate) fn is_clear(&self, core: &Core) -> bool {
        self.attention.bits() | core.hold_bits() == 0
    }

    fn backlog_mut(&mut self) -> &mut Backlog<F> {
        self.attention |= Attention::BACKLOG;
        self.backlog.get_or_insert_default()
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn push(&mut self, item: Item<F>) {
        self.backlog_mut().push(item);
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn push_front(&mut self, msg: F) {
        self.backlog_mut().push_front(msg);
    }

    pub(crate) fn pop(&mut self, core: &Core) -> Option<Item<F>> {
        let backlog = self.backlog.as_mut().filter(|backlog| !backlog.is_empty())?;
        let item = backlog.pop(core);
        self.attention.set(Attention::BACKLOG, !backlog.is_empty());
        item
    }

    pub(crate) fn set_suspended(&mut self, core: &Core, suspended: bool) {
        if self.attention.contains(Attention::SUSPENDED) != suspended {
            self.attention.set(Attention::SUSPENDED, suspended);
            core.count_suspended(suspended);
        }
    }
}
