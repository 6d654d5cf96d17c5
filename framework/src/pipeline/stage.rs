//! What a pipeline is made of, and how its parts call each other.
//!
//! Input is pulled: the channel asks the last stage for a message, and a stage with nothing to give
//! asks the part before it. So the tail-most work is always done first, a pause is simply not
//! pulling, and every stage toward the socket is idle while a callback runs. That is why plain
//! `&mut` is enough to write through them.

use super::describe::{Description, StageInfo};
use super::op::{MessageType, Op, Query};
use super::shape::BoxedStage;
use crate::buffer::ByteBuf;
use crate::channel::Core;
use std::any::Any;
use std::fmt;

/// Everything between a stage and the socket, the transport included.
pub trait Upstream {
    /// What it hands to the stage.
    type Reads: 'static;
    /// What the stage may write to it.
    type Writes: 'static;

    /// The next message. `None` means nothing for now, or an event, which waits in `core`.
    fn pull(&mut self, core: &Core) -> Option<Self::Reads>;
    /// Reads the socket straight onto the end of `partial`, if no stage on the way reads.
    fn extend(&mut self, core: &Core, partial: &mut ByteBuf) -> bool;
    /// Passes a message toward the socket.
    fn write(&mut self, core: &Core, msg: Self::Writes);
    /// Whether written bytes reach the channel's byte queue with no stage seeing them.
    fn is_direct(&self) -> bool;
    /// Passes a flush toward the socket.
    fn flush(&mut self, core: &Core);
    /// Passes any other operation toward the socket.
    fn operate(&mut self, core: &Core, op: Op<'_>);
    /// The nearest handler that matches.
    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any>;

    /// Gives `user` a copy of this upstream. Out-of-line code gets only copies, so that the links
    /// between stages stay in registers.
    #[inline(always)]
    fn lend<F: UpstreamUser<Self::Writes>>(&mut self, user: F) -> F::Output
    where
        Self: Sized,
    {
        user.using(Borrowed(self))
    }
}

/// A closure that is generic over the upstream that it is given.
pub trait UpstreamUser<W> {
    type Output;

    fn using<U: Upstream<Writes = W>>(self, up: U) -> Self::Output;
}

/// An upstream that fits the socket's side of stage `S`.
pub trait Feeds<S: Stage>: Upstream<Reads = S::Reads, Writes = S::Writes> {}

impl<S: Stage, U: Upstream<Reads = S::Reads, Writes = S::Writes>> Feeds<S> for U {}

/// A handler in its context wrapper, or several of them: the value of `pipeline![..]`.
///
/// Name it to return part of a pipeline from a function. For a whole one, [`Pipeline`] is shorter.
///
/// ```
/// use netwright::{codec::LineCodec, prelude::*};
///
/// fn lines() -> impl Stage<Reads = ByteBuf, Fires = Text, Accepts = Text, Writes = ByteBuf> {
///     pipeline![LineCodec::new(1024)]
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a pipeline",
    label = "not a pipeline",
    note = "list handlers in `pipeline![..]`, even if there is only one"
)]
pub trait Stage: fmt::Debug + fmt::Display + Sized + 'static {
    /// What it reads from the socket's side.
    type Reads: 'static;
    /// What it fires onward.
    type Fires: 'static;
    /// What it accepts from the tail's side.
    type Accepts: 'static;
    /// What it writes toward the socket.
    type Writes: 'static;

    /// This stage when it may be absent. Absence needs reads = fires and accepts = writes.
    #[doc(hidden)]
    type Optional: Stage<Reads = Self::Reads, Fires = Self::Fires, Accepts = Self::Accepts, Writes = Self::Writes>;

    /// Whether it ends in a `switch!`, which nothing may follow.
    #[doc(hidden)]
    const ENDS_IN_SWITCH: bool = false;

    /// Its handlers in order, with their names, message types and skip flags.
    fn describe(&self) -> Description {
        let mut stages = Vec::new();
        self.list(&mut stages);
        Description::new(stages)
    }

    #[doc(hidden)]
    fn optional(stage: Option<Self>) -> Self::Optional;
    /// Names every handler in it that has no name yet.
    #[doc(hidden)]
    fn set_name(&mut self, name: &'static &'static str);
    #[doc(hidden)]
    fn list(&self, stages: &mut Vec<StageInfo>);

    // The methods of `Upstream`, given what lies before this stage.
    #[doc(hidden)]
    fn pull<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) -> Option<Self::Fires>;
    #[doc(hidden)]
    fn extend<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, partial: &mut ByteBuf) -> bool;
    #[doc(hidden)]
    fn write<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: Self::Accepts);
    #[doc(hidden)]
    fn is_direct(&self) -> bool;
    #[doc(hidden)]
    fn flush<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U);
    #[doc(hidden)]
    fn operate<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, op: Op<'_>);
    #[doc(hidden)]
    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any>;

    /// What a handle must write just now. Only a switch answers other than `Accepts`.
    #[doc(hidden)]
    fn accepts(&self) -> MessageType {
        MessageType::of::<Self::Accepts>()
    }

    /// A write through a handle. `msg` is an `Option`, which is left full if its type is wrong.
    #[doc(hidden)]
    #[inline]
    fn write_any<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: &mut dyn Any) {
        if let Some(msg) = msg.downcast_mut::<Option<Self::Accepts>>().and_then(Option::take) {
            self.write(core, up, msg);
        }
    }
}

/// A whole pipeline for a byte stream, whose channel writes `W`.
///
/// ```
/// use netwright::{codec::LineCodec, prelude::*};
///
/// fn lines() -> impl Pipeline<Text> {
///     pipeline![LineCodec::new(1024)]
/// }
/// ```
pub trait Pipeline<W = ByteBuf>: Stage<Reads = ByteBuf, Writes = ByteBuf, Accepts = W> {}

impl<S: Stage<Reads = ByteBuf, Writes = ByteBuf>> Pipeline<S::Accepts> for S {}

/// Anything that can be listed in `pipeline![..]`: it reads `R`, fires `F`, accepts `A` and writes `W`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a handler",
    label = "not a handler or a pipeline",
    note = "put `#[handler]` on the `impl` block that holds its callbacks",
    note = "a generic handler must also meet the bounds of that `impl`"
)]
pub trait IntoStage<R: 'static, F: 'static, A: 'static, W: 'static>: Sized {
    /// The stage that it becomes. For a handler, its context wrapper.
    type Stage: Stage<Reads = R, Fires = F, Accepts = A, Writes = W>;

    /// Wraps it.
    fn into_stage(self) -> Self::Stage;

    /// Erases its type, so that stages picked at run time can share one.
    fn boxed(self) -> BoxedStage<R, F, A, W> {
        BoxedStage::new(self.into_stage())
    }
}

#[diagnostic::do_not_recommend]
impl<S: Stage> IntoStage<S::Reads, S::Fires, S::Accepts, S::Writes> for S {
    type Stage = S;

    fn into_stage(self) -> S {
        self
    }
}

/// A stage together with what lies before it: the next stage's upstream.
pub struct Link<'a, S, U>(pub &'a mut S, pub &'a mut U);

impl<S: Stage, U: Feeds<S>> Upstream for Link<'_, S, U> {
    type Reads = S::Fires;
    type Writes = S::Accepts;

    hot! {
        fn pull(&mut self, core: &Core) -> Option<S::Fires> {
            self.0.pull(core, self.1)
        }

        fn write(&mut self, core: &Core, msg: S::Accepts) {
            self.0.write(core, self.1, msg);
        }

        fn is_direct(&self) -> bool {
            self.0.is_direct() && self.1.is_direct()
        }

        fn flush(&mut self, core: &Core) {
            self.0.flush(core, self.1);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extend(&mut self, core: &Core, partial: &mut ByteBuf) -> bool {
        self.0.extend(core, self.1, partial)
    }

    fn operate(&mut self, core: &Core, op: Op<'_>) {
        self.0.operate(core, self.1, op);
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        self.0.find(query).or_else(|| self.1.find(query))
    }

    #[inline(always)]
    fn lend<F: UpstreamUser<S::Accepts>>(&mut self, user: F) -> F::Output {
        user.using(Link(self.0, self.1))
    }
}

/// An upstream by reference.
pub struct Borrowed<'a, U: ?Sized>(pub &'a mut U);

/// An upstream behind a pointer. Shapes that branch pass this on, so that the stages before them are
/// compiled once and not once per branch.
pub struct Erased<'a, R, W>(pub &'a mut dyn Upstream<Reads = R, Writes = W>);

macro_rules! delegate_upstream {
    ($reads:ty, $writes:ty) => {
        type Reads = $reads;
        type Writes = $writes;

        hot! {
            fn pull(&mut self, core: &Core) -> Option<$reads> {
                self.0.pull(core)
            }

            fn extend(&mut self, core: &Core, partial: &mut ByteBuf) -> bool {
                self.0.extend(core, partial)
            }

            fn write(&mut self, core: &Core, msg: $writes) {
                self.0.write(core, msg);
            }

            fn is_direct(&self) -> bool {
                self.0.is_direct()
            }

            fn flush(&mut self, core: &Core) {
                self.0.flush(core);
            }

            fn operate(&mut self, core: &Core, op: Op<'_>) {
                self.0.operate(core, op);
            }

            fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
                self.0.find(query)
            }
        }
    };
}

impl<U: Upstream + ?Sized> Upstream for Borrowed<'_, U> {
    delegate_upstream!(U::Reads, U::Writes);
}

impl<R: 'static, W: 'static> Upstream for Erased<'_, R, W> {
    delegate_upstream!(R, W);
}

/// Passes a message by an absent stage. Every way to make a stage absent requires `A` and `B` to be
/// one type, so the compiler removes the comparison.
#[inline(always)]
pub(super) fn bypass<A: 'static, B: 'static>(msg: A) -> B {
    let mut msg = Some(msg);
    let same = (&mut msg as &mut dyn Any).downcast_mut::<Option<B>>().and_then(Option::take);
    same.expect("an absent stage passes its types through")
}
