//! Puts stages together: neighbours, the arms of a choice, and the stages in a switch.
#![expect(clippy::type_complexity, reason = "the errors need each message type as a parameter of its own")]

use super::checks::*;
use crate::buffer::ByteBuf;
use crate::pipeline::Stage;
use crate::pipeline::shape::{Switch, Then};
use std::marker::PhantomData;

/// What a stage reads, fires, accepts and writes. It is invariant, so that two types which are still
/// open are seen to be one.
pub struct Types<R, F, A, W>(PhantomData<fn(R, F, A, W) -> (R, F, A, W)>);

impl<R, F, A, W> Types<R, F, A, W> {
    /// Types that are left to inference.
    #[inline]
    pub fn open() -> Self {
        Self(PhantomData)
    }
}

/// A stage with its types beside it, where a check can name them without solving `S: Stage`.
pub struct Typed<S, R, F, A, W>(S, Types<R, F, A, W>);

impl<S, R, F, A, W> Typed<S, R, F, A, W> {
    #[inline]
    pub(super) fn new(stage: S) -> Self {
        Self(stage, Types::open())
    }
}

/// A check's inputs as one argument, for its error to point at. `G` is the gate, and always `()`.
pub struct Pair<X, Y, G>(pub X, pub Y, pub G);

/// `X`, if two checks hold.
type Both<P, Q, X> = <(P, Q) as Verdict>::Ok<X>;

/// Puts a stage behind the stages so far.
#[inline]
pub fn join<G, P: Verdict, Q: Verdict, S1, R1, F1, A1, W1, S2, R2, F2, A2, W2>(
    Pair(before, next, _): Pair<Typed<S1, R1, F1, A1, W1>, Typed<S2, R2, F2, A2, W2>, G>,
) -> Typed<Both<P, Q, Then<S1, S2>>, R1, F2, A2, W1>
where
    G: InboundMatch<F1, R2, P> + OutboundMatch<A1, W2, Q>,
{
    Typed::new(<(P, Q)>::ok(Then::new(before.0, next.0)))
}

/// Checks one arm of `if` or `match` against the arms before it.
#[inline]
pub fn arm<G, P: Verdict, Q: Verdict, R1, F1, A1, W1, S, R2, F2, A2, W2>(
    Pair(_, arm, _): Pair<&Types<R1, F1, A1, W1>, Typed<S, R2, F2, A2, W2>, G>,
) -> Both<P, Q, S>
where
    G: ArmsMatchInbound<R1, F1, R2, F2, P> + ArmsMatchOutbound<A1, W1, A2, W2, Q>,
{
    <(P, Q)>::ok(arm.0)
}

/// The arm that was taken, with the types that all arms share.
#[inline]
pub fn chosen<S, R, F, A, W>(Pair(_, arm, ()): Pair<&Types<R, F, A, W>, S, ()>) -> Typed<S, R, F, A, W> {
    Typed::new(arm)
}

/// The arm that was taken, if any, of a choice with an empty arm.
#[inline]
pub fn maybe_chosen<G: PassesThrough<R, F, A, W, V>, V: Verdict, S: Stage, R, F, A, W>(
    Pair(_, arm, _): Pair<&Types<R, F, A, W>, Option<S>, G>,
) -> Typed<V::Ok<S::Optional>, R, F, A, W> {
    Typed::new(V::ok(S::optional(arm)))
}

/// Names a stage.
#[inline]
pub fn named<S: Stage, R, F, A, W>(
    mut typed: Typed<S, R, F, A, W>,
    name: &'static &'static str,
) -> Typed<S, R, F, A, W> {
    typed.0.set_name(name);
    typed
}

/// The finished pipeline.
#[inline]
pub fn finish<S, R, F, A, W>(typed: Typed<S, R, F, A, W>) -> S {
    typed.0
}

/// The finished pipeline, as one that can be replaced.
#[inline]
pub fn switch<G, P: Verdict, Q: Verdict, S, R, F, A, W>(
    Pair(stages, (), _): Pair<Typed<S, R, F, A, W>, (), G>,
) -> Switch<Both<P, Q, S>>
where
    G: ReadsFromSwitch<R, P> + WritesToSwitch<W, Q>,
    Both<P, Q, S>: Stage<Reads = ByteBuf, Writes = ByteBuf>,
{
    Switch::new(<(P, Q)>::ok(stages.0))
}
