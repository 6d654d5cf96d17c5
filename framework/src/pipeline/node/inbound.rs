//! The ways in which a node takes messages from the socket's side.

use super::call::{Site, check_stall};
use super::outbound::Outbound;
use super::seat::Seat;
use super::state::StageState;
use crate::buffer::ByteBuf;
use crate::channel::Core;
use crate::pipeline::event::Event;
use crate::pipeline::stage::{Upstream, bypass};
use crate::pipeline::{Handler, Nothing, SkipFlags};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// The inbound half of a node. `#[handler]` picks it from the callbacks.
pub trait Inbound<H: Handler>: Default + 'static {
    type Reads: 'static;
    type Fires: 'static;

    /// Whether it stores input, to make messages of in [`step`](Self::step).
    const STORES: bool = false;
    /// Events that the lane itself acts on.
    const EVENTS: SkipFlags = SkipFlags::empty();

    /// A message that the handler fired, as the node's type.
    fn emit(msg: H::Fires) -> Self::Fires;

    /// Carries a message past a handler that does not read, or is absent.
    #[inline(always)]
    fn pass(msg: Self::Reads) -> Self::Fires {
        bypass(msg)
    }

    /// Takes a message. Returns one that may go straight on; others wait in the backlog.
    fn take<Out: Outbound<H>, U: Upstream<Writes = Out::Writes>>(
        &mut self,
        _: Seat<'_, H, Out, U>,
        msg: Self::Reads,
    ) -> Option<Self::Fires> {
        Some(Self::pass(msg))
    }

    /// Whether [`step`](Self::step) has stored input to work on.
    #[inline(always)]
    fn has_input(&self) -> bool {
        false
    }

    #[inline(always)]
    fn step<Out: Outbound<H>, U: Upstream<Writes = Out::Writes>>(
        &mut self,
        _: Seat<'_, H, Out, U>,
    ) -> Option<Self::Fires> {
        None
    }

    /// Called before each pull. Returns whether it got more stored input by itself.
    #[inline(always)]
    fn top_up<U: Upstream>(&mut self, _: &mut StageState<H::Fires>, _: &Core, _: &mut U) -> bool {
        false
    }

    /// Acts on requests that callbacks left in the stage's state.
    fn attend(&mut self, _: &mut StageState<H::Fires>) {}

    fn on_event(&mut self, _: &mut Site<'_, H>, _: &Event) {}

    fn unread(&mut self) -> Option<&mut ByteBuf> {
        None
    }
}

/// Carries any `T` in a direction that the handler does not mention.
pub struct Relay<T>(PhantomData<fn(T) -> T>);

impl<T> Default for Relay<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<H: Handler<Fires = Nothing>, T: 'static> Inbound<H> for Relay<T> {
    type Reads = T;
    type Fires = T;

    fn emit(msg: Nothing) -> T {
        match msg {}
    }

    #[inline(always)]
    fn pass(msg: T) -> T {
        msg
    }
}

/// Carries the type that the handler adds messages of, without calling it.
#[derive(Default)]
pub struct Forward;

impl<H: Handler> Inbound<H> for Forward {
    type Reads = H::Fires;
    type Fires = H::Fires;

    fn emit(msg: H::Fires) -> H::Fires {
        msg
    }

    #[inline(always)]
    fn pass(msg: H::Fires) -> H::Fires {
        msg
    }
}

/// Calls `channel_read`.
#[derive(Default)]
pub struct Reading;

impl<H: Handler> Inbound<H> for Reading {
    type Reads = H::Reads;
    type Fires = H::Fires;

    fn emit(msg: H::Fires) -> H::Fires {
        msg
    }

    hot! {
        fn take<Out, U>(&mut self, mut seat: Seat<'_, H, Out, U>, msg: H::Reads) -> Option<H::Fires>
        where
            Out: Outbound<H>,
            U: Upstream<Writes = Out::Writes>,
        {
            let mut first = None;
            let called = seat.site(#[inline(always)] |mut site| {
                site.call_keeping(SkipFlags::CHANNEL_READ, &mut first, #[inline(always)] |handler, ctx| {
                    handler.on_channel_read(ctx, msg)
                })
            });
            if let Some(msg) = first {
                if called.result.is_ok() && seat.state.is_clear(seat.core) {
                    let msg = ManuallyDrop::new(msg);
                    check_stall::<H>(seat.state);
                    return Some(ManuallyDrop::into_inner(msg));
                }
                std::hint::cold_path();
                seat.state.push_front(msg);
            }
            check_stall::<H>(seat.state);
            if let Err(error) = called.result {
                seat.site(|mut site| site.fail(error, called.fired));
            }
            None
        }
    }
}
