//! A handler's view of its channel and of the stages around it.

mod channel;
mod inbound;
mod outbound;
mod shape;
mod tasks;

pub use tasks::StageHandle;

use super::node::state::{StageState, stage_name};
use super::op::{Op, Query};
use super::{Handler, SkipFlags};
use crate::channel::Core;
use std::any::Any;
use std::fmt;

/// The stages toward the socket, for a handler that writes `W`.
pub trait Outlet<W> {
    fn write(&mut self, core: &Core, msg: W);
    fn flush(&mut self, core: &Core);
    fn operate(&mut self, core: &Core, op: Op<'_>);
    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any>;
}

/// What a callback acts through. Write it `&mut Context<Self>`.
///
/// What a callback writes goes out at once, through the stages toward the socket. What it fires is
/// delivered, in order, when it returns. So a handler is never re-entered.
pub struct Context<'a, H: Handler> {
    core: &'a Core,
    up: &'a mut dyn Outlet<H::Writes>,
    state: &'a mut StageState<H::Fires>,
    /// The first message fired, kept on the stack.
    first: &'a mut Option<H::Fires>,
    /// The callback that is running.
    running: SkipFlags,
    fired: bool,
    notification: Notification,
}

/// What becomes of the running callback's notification.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Notification {
    Onward,
    Held,
    Forwarded,
}

impl<'a, H: Handler> Context<'a, H> {
    #[inline(always)]
    pub(super) fn new(
        core: &'a Core,
        up: &'a mut dyn Outlet<H::Writes>,
        state: &'a mut StageState<H::Fires>,
        first: &'a mut Option<H::Fires>,
        running: SkipFlags,
    ) -> Self {
        Self { core, up, state, first, running, fired: false, notification: Notification::Onward }
    }

    /// Whether a message was fired, and whether the notification still has to be passed on.
    #[inline(always)]
    pub(super) fn finish(self) -> (bool, bool) {
        (self.fired, self.notification == Notification::Onward)
    }

    pub(super) fn keep_behind_messages(&mut self, behind: bool) {
        self.fired = behind;
    }

    /// Stops the notification that this callback was called for: active, read-complete, flush, close
    /// and their like travel on by themselves otherwise. Pass it on later with the method of its name.
    #[inline]
    pub fn hold(&mut self) {
        if self.notification == Notification::Onward {
            self.notification = Notification::Held;
        }
    }

    /// Notes a notification passed on by hand, so that it does not go a second time on return.
    #[inline(always)]
    fn forwarding(&mut self, which: SkipFlags) {
        if self.running == which {
            self.notification = Notification::Forwarded;
        }
    }

    /// The name given to this stage in `pipeline!`, or else its type's.
    pub fn name(&self) -> &'static str {
        stage_name::<H>(self.state.name)
    }

    pub(crate) fn core(&self) -> &'a Core {
        self.core
    }
}

impl<H: Handler> fmt::Debug for Context<'_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("stage", &self.name()).field("channel", &self.id()).finish()
    }
}
