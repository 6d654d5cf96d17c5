//! The ways in which a node takes messages from the tail's side.

use super::call::Site;
use super::inbound::{Forward, Relay};
use super::seat::{Seat, outlet};
use super::state::StageState;
use crate::buffer::{ByteBuf, OutBuf, Segment};
use crate::channel::{ChannelError, Core};
use crate::pipeline::context::Outlet;
use crate::pipeline::op::Op;
use crate::pipeline::stage::{Upstream, UpstreamUser, bypass};
use crate::pipeline::{Handler, Nothing, SkipFlags};
use std::mem::ManuallyDrop;

/// The outbound half of a node. `#[handler]` picks it from the callbacks.
pub trait Outbound<H: Handler>: Sized + 'static {
    type Accepts: 'static;
    type Writes: 'static;

    /// A message that the handler wrote, as the node's type.
    fn emit(msg: H::Writes) -> Self::Writes;

    fn write<U>(
        handler: &mut Option<H>,
        state: &mut StageState<H::Fires>,
        core: &Core,
        up: &mut U,
        msg: Self::Accepts,
    ) where
        U: Upstream<Writes = Self::Writes>;
}

impl<H: Handler<Writes = Nothing>, T: 'static> Outbound<H> for Relay<T> {
    type Accepts = T;
    type Writes = T;

    fn emit(msg: Nothing) -> T {
        match msg {}
    }

    hot! {
        fn write<U: Upstream<Writes = T>>(_: &mut Option<H>, _: &mut StageState<H::Fires>, core: &Core, up: &mut U, msg: T) {
            up.write(core, msg);
        }
    }
}

impl<H: Handler> Outbound<H> for Forward {
    type Accepts = H::Writes;
    type Writes = H::Writes;

    hot! {
        fn emit(msg: H::Writes) -> H::Writes {
            msg
        }

        fn write<U>(_: &mut Option<H>, _: &mut StageState<H::Fires>, core: &Core, up: &mut U, msg: H::Writes)
        where
            U: Upstream<Writes = H::Writes>,
        {
            up.write(core, msg);
        }
    }
}

/// Calls `write`.
pub struct Writing;

impl<H: Handler> Outbound<H> for Writing {
    type Accepts = H::Accepts;
    type Writes = H::Writes;

    hot! {
        fn emit(msg: H::Writes) -> H::Writes {
            msg
        }

        fn write<U>(handler: &mut Option<H>, state: &mut StageState<H::Fires>, core: &Core, up: &mut U, msg: H::Accepts)
        where
            U: Upstream<Writes = H::Writes>,
        {
            up.lend(Write { handler, state, core, msg });
        }
    }
}

struct Write<'a, H: Handler> {
    handler: &'a mut Option<H>,
    state: &'a mut StageState<H::Fires>,
    core: &'a Core,
    msg: H::Accepts,
}

impl<H: Handler> UpstreamUser<H::Writes> for Write<'_, H> {
    type Output = ();

    // Only a hint: a `write` may call `ctx.write` in many places, and each would copy every earlier stage.
    #[inline]
    fn using<U: Upstream<Writes = H::Writes>>(self, mut up: U) {
        let Self { handler, state, core, msg } = self;
        let Some(handler) = handler else {
            return outlet::<H, Writing, U, _>(&mut up, |up| write_past::<H>(core, up, msg));
        };
        Seat::<H, Writing, U>::new(handler, state, core, &mut up).site(
            #[inline(always)]
            |mut site| {
                site.write(
                    SkipFlags::WRITE,
                    #[inline(always)]
                    |handler, ctx| handler.on_write(ctx, msg),
                )
            },
        );
    }
}

/// Calls `encode`.
pub struct Encoding;

impl<H: Handler<Writes: From<ByteBuf>>> Outbound<H> for Encoding {
    type Accepts = H::Accepts;
    type Writes = H::Writes;

    hot! {
        fn emit(msg: H::Writes) -> H::Writes {
            msg
        }

        fn write<U>(handler: &mut Option<H>, state: &mut StageState<H::Fires>, core: &Core, up: &mut U, msg: H::Accepts)
        where
            U: Upstream<Writes = H::Writes>,
        {
            let msg = ManuallyDrop::new(msg);
            let direct = if handler.is_some() && up.is_direct() {
                core.direct_output()
            } else {
                std::hint::cold_path();
                None
            };
            let (Some(handler), Some(mut output)) = (&mut *handler, direct) else {
                std::hint::cold_path();
                // Rebuilt in this branch, so that the other need not keep the message in memory.
                let mut msg = Some(ManuallyDrop::into_inner(msg));
                return outlet::<H, Self, U, _>(up, |up| encode_apart(handler, state, core, up, &mut msg));
            };
            let encoded = Seat::<H, Self, U>::new(handler, state, core, up).site(#[inline(always)] |mut site| {
                site.write(SkipFlags::WRITE, #[inline(always)] |handler, ctx| {
                    let out = output.buf();
                    handler.on_encode(ctx, ManuallyDrop::into_inner(msg), out)
                })
            });
            output.finish(encoded);
        }
    }
}

/// Encodes into a buffer of its own, for the stages or the promise that must see the message.
#[cold]
#[inline(never)]
fn encode_apart<H: Handler<Writes: From<ByteBuf>>>(
    handler: &mut Option<H>,
    state: &mut StageState<H::Fires>,
    core: &Core,
    up: &mut dyn Outlet<H::Writes>,
    msg: &mut Option<H::Accepts>,
) {
    let Some(msg) = msg.take() else { return };
    let Some(handler) = handler else { return write_past::<H>(core, up, msg) };
    let mut out = OutBuf::new();
    let mut site = Site { handler, state, core, up };
    if !site.write(SkipFlags::WRITE, |handler, ctx| handler.on_encode(ctx, msg, &mut out)) {
        return;
    }
    if !out.has_files() {
        return up.write(core, out.freeze().into());
    }
    while let Some(segment) = out.pop_front() {
        match segment {
            Segment::Bytes(bytes) => up.write(core, bytes.into()),
            Segment::File(region) => up.operate(core, Op::WriteFile(region)),
        }
    }
}

/// Out of line, so that the stages before an absent one are not inlined twice.
#[cold]
#[inline(never)]
fn write_past<H: Handler>(core: &Core, up: &mut dyn Outlet<H::Writes>, msg: H::Accepts) {
    if super::ops::passes_through::<H>() {
        up.write(core, bypass(msg));
    } else {
        // Its `handler_added` failed, and the channel is on its way down.
        core.write_failed(ChannelError::Closed.into());
    }
}
