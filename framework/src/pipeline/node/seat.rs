//! How a node's parts become the `Site` of a callback.

use super::call::Site;
use super::outbound::Outbound;
use super::state::StageState;
use crate::channel::Core;
use crate::pipeline::Handler;
use crate::pipeline::context::Outlet;
use crate::pipeline::op::{Op, Query};
use crate::pipeline::stage::{Upstream, UpstreamUser};
use std::any::Any;
use std::marker::PhantomData;

/// A handler that is present, with its upstream's type still known.
pub struct Seat<'a, H: Handler, Out, U> {
    pub(super) handler: &'a mut H,
    pub(super) state: &'a mut StageState<H::Fires>,
    pub(super) core: &'a Core,
    pub(super) up: &'a mut U,
    out: PhantomData<fn(Out)>,
}

impl<'a, H: Handler, Out: Outbound<H>, U: Upstream<Writes = Out::Writes>> Seat<'a, H, Out, U> {
    hot! {
        pub(super) fn new(handler: &'a mut H, state: &'a mut StageState<H::Fires>, core: &'a Core, up: &'a mut U) -> Self {
            Self { handler, state, core, up, out: PhantomData }
        }

        /// Each use gets a site of its own, so that a rare path cannot force the usual one's into memory.
        pub(super) fn site<T>(&mut self, with: impl FnOnce(Site<'_, H>) -> T) -> T {
            let (handler, state, core) = (&mut *self.handler, &mut *self.state, self.core);
            outlet::<H, Out, U, T>(self.up, #[inline(always)] move |up| with(Site { handler, state, core, up }))
        }
    }
}

hot! {
    /// Gives `with` a node's upstream as its handler's context sees it.
    pub(super) fn outlet<H: Handler, Out: Outbound<H>, U: Upstream<Writes = Out::Writes>, T>(
        up: &mut U,
        with: impl FnOnce(&mut dyn Outlet<H::Writes>) -> T,
    ) -> T {
        up.lend(Toward::<_, Out, H>(with, PhantomData))
    }
}

/// Holds first the closure that wants an outlet, and then the upstream that is one.
struct Toward<T, Out, H>(T, PhantomData<fn(Out, H)>);

impl<H: Handler, Out: Outbound<H>, T, F> UpstreamUser<Out::Writes> for Toward<F, Out, H>
where
    F: FnOnce(&mut dyn Outlet<H::Writes>) -> T,
{
    type Output = T;

    hot! {
        fn using<U: Upstream<Writes = Out::Writes>>(self, up: U) -> T {
            self.0(&mut Toward::<U, Out, H>(up, PhantomData))
        }
    }
}

impl<H: Handler, Out: Outbound<H>, U: Upstream<Writes = Out::Writes>> Outlet<H::Writes>
    for Toward<U, Out, H>
{
    hot! {
        fn write(&mut self, core: &Core, msg: H::Writes) {
            self.0.write(core, Out::emit(msg));
        }

        fn flush(&mut self, core: &Core) {
            self.0.flush(core);
        }
    }

    fn operate(&mut self, core: &Core, op: Op<'_>) {
        self.0.operate(core, op);
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        self.0.find(query)
    }
}
