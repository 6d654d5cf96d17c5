//! Stages made of other stages.

/// Implements the methods of `Stage` that a shape hands to whichever stage it holds.
/// `$through!(self, up, |stage| call, if_absent)` says how to reach that stage.
macro_rules! delegate_stage {
    ($through:ident) => {
        #[inline]
        fn pull<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) -> Option<Self::Fires> {
            $through!(self, up, |stage| stage.pull(core, up), up.pull(core).map(bypass))
        }

        fn extend<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, partial: &mut ByteBuf) -> bool {
            $through!(self, up, |stage| stage.extend(core, up, partial), up.extend(core, partial))
        }

        #[inline]
        fn write<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: Self::Accepts) {
            $through!(self, up, |stage| stage.write(core, up, msg), up.write(core, bypass(msg)))
        }

        #[inline]
        fn flush<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) {
            $through!(self, up, |stage| stage.flush(core, up), up.flush(core))
        }

        fn operate<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, op: Op<'_>) {
            $through!(self, up, |stage| stage.operate(core, up, op), up.operate(core, op))
        }

        fn write_any<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: &mut dyn Any) {
            $through!(self, up, |stage| stage.write_any(core, up, msg), {
                if let Some(msg) = msg.downcast_mut::<Option<Self::Writes>>().and_then(Option::take) {
                    up.write(core, msg);
                }
            })
        }
    };
}

mod boxed;
mod chain;
mod either;
mod optional;
mod switch;
mod then;

pub use boxed::{Arm, BoxedStage};
pub use chain::Chain;
pub use either::Either;
pub use optional::Optional;
pub use switch::{Switch, UntypedSwitch};
pub use then::Then;

/// What every shape needs.
mod parts {
    pub use crate::buffer::ByteBuf;
    pub use crate::channel::Core;
    pub use crate::pipeline::describe::StageInfo;
    pub use crate::pipeline::op::{MessageType, Op, Query};
    pub use crate::pipeline::stage::{Erased, Feeds, Link, Stage, Upstream};
    pub use std::any::Any;
}
