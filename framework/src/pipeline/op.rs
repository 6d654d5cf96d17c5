//! Everything that travels from the tail to the socket, apart from messages and flushes.

use super::describe::without_paths;
use super::event::{Event, UserEvent};
use super::shape::Arm;
use super::{Context, PipelineError};
use crate::buffer::{ByteBuf, FileRegion};
use crate::channel::Address;
use crate::{Error, Result};
use std::any::{Any, TypeId, type_name};
use std::num::NonZeroU32;

/// An outbound operation, or a request to the stages themselves.
pub enum Op<'a> {
    Bind(Address),
    Connect(Address),
    Read,
    WriteFile(FileRegion),
    ShutdownOutput,
    Close,
    Deregister,
    User(UserEvent),

    /// Calls `handler_added` where that is still due, the socket's side first.
    Start,
    /// Tells late handlers that the channel is active, the socket's side first, until one holds that.
    Greet {
        onward: &'a mut bool,
    },
    /// Takes out every handler of a chain's entry, the tail's side first, and keeps what they had not passed on.
    Retire(&'a mut dyn Heir),
    /// Takes out every handler, the tail's side first.
    Remove(&'a mut Leftovers),
    /// Flushes the stages that took a write since their last flush, before a close that passes no handler.
    FlushUnflushed,
    /// Becomes `Close` once it has passed that stage.
    CloseFrom(StageId),
    /// Cuts a stage off from its input, or joins it again. Tells whether it has fired anything undelivered.
    Fence {
        stage: StageId,
        up: bool,
        loaded: &'a mut Option<bool>,
    },
    /// Runs a closure on a handler. `call` is an `Option<StageCall<H>>`, left full if none matched.
    Visit {
        target: Target<'a>,
        call: &'a mut dyn Any,
    },
    /// Puts a handler in the nearest empty slot for it.
    Fill(&'a mut Fill<'a>),
    /// Empties the nearest slot that matches.
    Clear {
        query: Query<'a>,
        cleared: &'a mut bool,
    },
    /// Gathers what a switch needs to know.
    Inspect(&'a mut Inspection),
    /// Hands the nearest switch its next pipeline; left full if it has one waiting.
    Offer(&'a mut Option<Box<dyn Arm>>),
    /// Makes the switch that was offered a pipeline change over.
    Switch,
}

/// Tells apart the stages of one channel. A refilled slot gets a new one.
pub type StageId = NonZeroU32;

/// A closure that is given a handler and its context.
pub type StageCall<H> = Box<dyn FnOnce(&mut H, &mut Context<'_, H>) -> Result<()>>;

/// Which handler of a type to visit.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Id(StageId),
    /// The tail-most one with this name, or with any.
    Named(Option<&'a str>),
}

/// Picks a handler by type, and perhaps by name.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub(crate) handler: TypeId,
    pub(crate) name: Option<&'a str>,
}

impl<'a> Query<'a> {
    pub(crate) fn of<H: 'static>(name: Option<&'a str>) -> Self {
        Self { handler: TypeId::of::<H>(), name }
    }
}

pub struct Fill<'a> {
    pub(crate) name: Option<&'a str>,
    /// An `Option<H>`.
    pub(crate) handler: &'a mut dyn Any,
    /// A stage on the way that holds input which the new handler would never see.
    pub(crate) unread_in: Option<&'static str>,
    pub(crate) outcome: &'a mut Option<Result<()>>,
}

#[derive(Default)]
pub struct Inspection {
    /// How many switches enclose the caller.
    pub(crate) depth: usize,
    /// A stage inside the nearest one that holds unread bytes.
    pub(crate) unread_in: Option<&'static str>,
}

/// Takes over what a stage had not passed on when it left a pipeline that goes on.
pub trait Heir {
    /// `msg` is an `Option`, which is left full if it is of a type that the next stage cannot read.
    fn message(&mut self, msg: &mut dyn Any);
    fn event(&mut self, event: Event, prompt: bool);
}

/// What removed stages had not yet passed on.
#[derive(Default)]
pub struct Leftovers {
    /// The unread bytes of the decoder nearest the socket, and its name.
    pub(crate) bytes: Option<(ByteBuf, &'static str)>,
    pub(crate) events: Vec<Event>,
}

impl Leftovers {
    /// Decoders report from the tail's side. Only the last one's bytes are still as the socket gave them.
    pub(crate) fn keep(&mut self, bytes: ByteBuf, stage: &'static str) {
        if let Some((lost, stage)) = self.bytes.replace((bytes, stage))
            && !lost.is_empty()
        {
            self.events.push(Event::Error(PipelineError::UnreadInput { stage }.into()));
        }
    }

    /// Bytes that were on their way, unchanged, to the decoder that reported last.
    pub(crate) fn keep_more(&mut self, more: ByteBuf, stage: &'static str) {
        self.bytes.get_or_insert_with(|| (ByteBuf::new(), stage)).0.append(more);
    }
}

/// A type known at run time, in one word.
#[derive(Clone, Copy)]
pub struct MessageType(fn() -> (TypeId, &'static str));

impl MessageType {
    pub(crate) fn of<T: 'static>() -> Self {
        Self(|| (TypeId::of::<T>(), type_name::<T>()))
    }

    /// Fails unless `found` is this type.
    pub(crate) fn expect(self, found: Self) -> Result<()> {
        if self.0().0 == found.0().0 { Ok(()) } else { Err(self.mismatch(found)) }
    }

    #[cold]
    pub(crate) fn mismatch(self, found: Self) -> Error {
        let (expected, found) = (without_paths(self.0().1), without_paths(found.0().1));
        PipelineError::WrongMessageType { expected, found }.into()
    }
}
