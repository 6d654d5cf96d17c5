//! The one way in which a callback is called.

use super::backlog::Item;
use super::state::{Seen, StageState, stage_name};
use crate::channel::{Core, blame};
use crate::executor::stall;
use crate::pipeline::context::{Context, Outlet};
use crate::pipeline::event::Event;
use crate::pipeline::{Handler, SkipFlags};
use crate::{Error, Result};
use std::mem::ManuallyDrop;

/// A handler that is present, with all that its context is made from.
pub struct Site<'a, H: Handler> {
    pub(crate) handler: &'a mut H,
    pub(crate) state: &'a mut StageState<H::Fires>,
    pub(crate) core: &'a Core,
    pub(crate) up: &'a mut dyn Outlet<H::Writes>,
}

/// How a callback ended.
pub(crate) struct Called<R> {
    pub result: R,
    /// It fired a message.
    pub fired: bool,
    /// It neither held its notification nor passed it on by hand.
    pub onward: bool,
}

/// Names the stage if its callback unwinds, at no cost if it does not.
struct Blame<'a, H: Handler>(&'a mut StageState<H::Fires>);

impl<H: Handler> Drop for Blame<'_, H> {
    #[inline(always)]
    fn drop(&mut self) {
        blame(stage_name::<H>(self.0.name));
    }
}

/// Names the stage if the callback that has just returned blocked the loop.
#[inline(always)]
pub(super) fn check_stall<H: Handler>(state: &StageState<H::Fires>) {
    stall::check(|| stage_name::<H>(state.name));
}

impl<H: Handler> Site<'_, H> {
    hot! {
        /// Calls `callback`. The first message that it fires is left in `first`, if the backlog is empty.
        ///
        /// The caller owes a [`check_stall`], in each arm of its test of the result. One before that test
        /// would make the compiler carry the result through it, and test it again.
        pub(crate) fn call_keeping<R>(
            &mut self,
            which: SkipFlags,
            first: &mut Option<H::Fires>,
            callback: impl FnOnce(&mut H, &mut Context<'_, H>) -> R,
        ) -> Called<R> {
            let blame = Blame::<H>(self.state);
            let mut ctx = Context::new(self.core, self.up, blame.0, first, which);
            // A message that must be dropped if a call unwinds is forced out of registers. So here and in
            // the lanes it is `ManuallyDrop` across the framework's own calls, which do not panic.
            let result = ManuallyDrop::new(callback(self.handler, &mut ctx));
            let (fired, onward) = ctx.finish();
            std::mem::forget(blame);
            Called { result: ManuallyDrop::into_inner(result), fired, onward }
        }

        /// Calls `callback`, and leaves all that it fires in the backlog.
        pub(crate) fn call<R>(
            &mut self,
            which: SkipFlags,
            callback: impl FnOnce(&mut H, &mut Context<'_, H>) -> R,
        ) -> Called<R> {
            let called = self.call_queueing(which, callback);
            check_stall::<H>(self.state);
            called
        }

        /// Calls a callback that writes. Its failure is the write's.
        pub(super) fn write(
            &mut self,
            which: SkipFlags,
            callback: impl FnOnce(&mut H, &mut Context<'_, H>) -> Result<()>,
        ) -> bool {
            if !H::SKIP.contains(SkipFlags::FLUSH) {
                self.state.seen |= Seen::WRITE;
            }
            let Err(error) = self.call_queueing(which, callback).result else {
                check_stall::<H>(self.state);
                return true;
            };
            std::hint::cold_path();
            self.fail_write(error);
            false
        }

        fn call_queueing<R>(
            &mut self,
            which: SkipFlags,
            callback: impl FnOnce(&mut H, &mut Context<'_, H>) -> R,
        ) -> Called<R> {
            let mut first = None;
            let called = self.call_keeping(which, &mut first, callback);
            if let Some(msg) = first {
                self.state.push_front(msg);
            }
            called
        }

        /// Calls an inbound callback, whose failure goes to the handler's own `exception_caught`.
        pub(crate) fn call_inbound(
            &mut self,
            which: SkipFlags,
            callback: impl FnOnce(&mut H, &mut Context<'_, H>) -> Result<()>,
        ) -> bool {
            let called = self.call(which, callback);
            if let Err(error) = called.result {
                self.fail(error, called.fired);
            }
            called.onward
        }

        fn fail_write(&self, error: Error) {
            check_stall::<H>(self.state);
            self.core.write_failed(error.raised_by(self.name()));
        }

        pub(crate) fn name(&self) -> &'static str {
            stage_name::<H>(self.state.name)
        }
    }
}

impl<H: Handler> Site<'_, H> {
    /// Gives a handler's own failure to its `exception_caught`, or to the next stage if it has none.
    #[cold]
    pub(crate) fn fail(&mut self, error: Error, behind_messages: bool) {
        let error = error.raised_by(self.name());
        if !H::SKIP.contains(SkipFlags::EXCEPTION_CAUGHT) {
            return self.exception_caught(error, behind_messages);
        }
        let event = Event::Error(error);
        self.state.push(if behind_messages { Item::Ordered(event) } else { Item::Prompt(event) });
    }

    pub(crate) fn exception_caught(&mut self, error: Error, behind_messages: bool) {
        let called = self.call(SkipFlags::EXCEPTION_CAUGHT, |handler, ctx| {
            ctx.keep_behind_messages(behind_messages);
            handler.on_exception_caught(ctx, error)
        });
        if let Err(error) = called.result {
            self.core.log_error("exception_caught failed", &error.raised_by(self.name()));
        }
    }
}
