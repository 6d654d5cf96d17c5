//! Stages that may be absent. Messages then pass them by, so they cannot change a message's type.

use super::join::{Listed, Pair, Typed, Types};
use crate::pipeline::{Handler, IntoStage, Stage};

/// A stage that fires what it reads and writes what it accepts.
#[diagnostic::on_unimplemented(
    message = "a stage that may be absent cannot change the type of its messages",
    label = "reads `{R}` and fires `{F}`; accepts `{A}` and writes `{W}`",
    note = "it must fire what it reads and write what it accepts, as messages pass by when it is absent",
    note = "to choose between codecs, use `if` with `else`; to change protocol later, use `switch![..]`"
)]
pub trait PassesThrough<R, F, A, W> {
    /// `X`, if the check holds.
    type Ok<X>;
    /// Passes a value through.
    fn ok<X>(value: X) -> Self::Ok<X>;
}

#[diagnostic::do_not_recommend]
impl<S, I, O> PassesThrough<I, I, O, O> for S {
    type Ok<X> = X;

    #[inline]
    fn ok<X>(value: X) -> X {
        value
    }
}

/// A handler that can be removed, or put in a [`Slot`]: it fires what it reads and writes what it accepts.
pub trait MayBeAbsent: Handler {}

impl<H: Handler + PassesThrough<H::Reads, H::Fires, H::Accepts, H::Writes>> MayBeAbsent for H {}

/// A place in a pipeline for a handler that `ctx.fill` puts in and `ctx.clear` takes out.
///
/// While it is empty, messages pass by, so the handler must fire what it reads and write what it accepts.
#[derive(Debug)]
pub struct Slot<H>(Option<H>);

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

/// Stage `S` as one that may be absent, if the check `G` allows it.
type Checked<G, S, R, F, A, W> = Typed<<G as PassesThrough<R, F, A, W>>::Ok<Optional<S>>, R, F, A, W>;

impl<S> Listed<Option<S>> {
    /// Wraps a stage that may be absent.
    #[inline]
    pub fn stage<T, R: 'static, F: 'static, A: 'static, W: 'static>(
        &self,
        stage: Option<T>,
    ) -> Checked<T::Stage, T::Stage, R, F, A, W>
    where
        T: IntoStage<R, F, A, W, Stage: PassesThrough<R, F, A, W>>,
    {
        Typed::new(T::Stage::ok(Stage::optional(stage.map(T::into_stage))))
    }
}

impl<H> Listed<Slot<H>> {
    /// Wraps a slot.
    #[inline]
    pub fn stage<T, R: 'static, F: 'static, A: 'static, W: 'static>(
        &self,
        slot: Slot<T>,
    ) -> Checked<T::Stage, T::Stage, R, F, A, W>
    where
        T: IntoStage<R, F, A, W, Stage: PassesThrough<R, F, A, W>>,
    {
        Listed::of(&slot.0).stage(slot.0)
    }
}

/// The arm that was taken, if any, of a choice with an empty arm.
#[inline]
pub fn maybe_chosen<G: PassesThrough<R, F, A, W>, S: Stage, R, F, A, W>(
    Pair(_, arm, _): Pair<&Types<R, F, A, W>, Option<S>, G>,
) -> Checked<G, S, R, F, A, W> {
    Typed::new(G::ok(S::optional(arm)))
}
