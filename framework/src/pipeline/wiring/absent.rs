//! Stages that may be absent. Messages then pass them by, so they cannot change a message's type.

use super::checks::{Holds, PassesThrough};
use crate::pipeline::{Handler, IntoStage, Stage};

/// A handler that can be removed, or put in a [`Slot`]: it fires what it reads and writes what it accepts.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a handler",
    note = "put `#[handler]` on the `impl` block that holds its callbacks"
)]
pub trait MayBeAbsent: Handler {}

impl<H: Handler> MayBeAbsent for H where (): PassesThrough<H::Reads, H::Fires, H::Accepts, H::Writes, Holds> {}

/// A place in a pipeline for a handler that `ctx.fill` puts in and `ctx.clear` takes out.
///
/// While it is empty, messages pass by, so the handler must fire what it reads and write what it accepts.
#[derive(Debug)]
pub struct Slot<H>(pub(super) Option<H>);

impl<H: Handler> Slot<H> {
    /// A slot that starts empty.
    pub fn empty() -> Self {
        Self(None)
    }

    /// A slot that starts with `handler` in it.
    pub fn new(handler: H) -> Self {
        Self(Some(handler))
    }
}

type Optional<S> = <S as Stage>::Optional;

#[diagnostic::do_not_recommend]
impl<S: IntoStage<I, I, O, O>, I: 'static, O: 'static> IntoStage<I, I, O, O> for Option<S> {
    type Stage = Optional<S::Stage>;

    fn into_stage(self) -> Self::Stage {
        Stage::optional(self.map(S::into_stage))
    }
}

#[diagnostic::do_not_recommend]
impl<H: IntoStage<I, I, O, O>, I: 'static, O: 'static> IntoStage<I, I, O, O> for Slot<H> {
    type Stage = Optional<H::Stage>;

    fn into_stage(self) -> Self::Stage {
        self.0.into_stage()
    }
}
