//! Joins neighbouring stages, and the arms of a choice.

use crate::pipeline::shape::Then;
use crate::pipeline::{IntoStage, Stage};
use std::marker::PhantomData;
use std::ops::Deref;

/// What a stage reads, fires, accepts and writes.
pub struct Types<R, F, A, W>(PhantomData<(R, F, A, W)>);

impl<R, F, A, W> Types<R, F, A, W> {
    /// Types that are left to inference.
    #[inline]
    pub fn open() -> Self {
        Self(PhantomData)
    }
}

/// A stage with its types beside it, where a check can name them without solving `S: Stage`.
pub struct Typed<S, R, F, A, W>(pub(super) S, Types<R, F, A, W>);

impl<S, R, F, A, W> Typed<S, R, F, A, W> {
    #[inline]
    pub(super) fn new(stage: S) -> Self {
        Self(stage, Types::open())
    }
}

/// A check's inputs as one argument, for its error to point at. `G` is always `()`: as a parameter, it
/// keeps the check unsolved until the inputs are known.
pub struct Pair<X, Y, G>(pub X, pub Y, pub G);

/// Picks the check for a listed value. `Option` and `Slot` have their own `stage`; the rest dereference.
pub struct Listed<T>(PhantomData<T>);

impl<T> Listed<T> {
    /// The checker for a value of this type.
    #[inline]
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

impl<T> Deref for Listed<T> {
    type Target = Present;

    #[inline]
    fn deref(&self) -> &Present {
        &Present
    }
}

/// The checker for a stage that is always there.
pub struct Present;

impl Present {
    /// Wraps a handler.
    #[inline]
    pub fn stage<S, R: 'static, F: 'static, A: 'static, W: 'static>(
        &self,
        stage: S,
    ) -> Typed<S::Stage, R, F, A, W>
    where
        S: IntoStage<R, F, A, W>,
    {
        Typed::new(stage.into_stage())
    }
}

/// Declares a check: a trait that holds for `()` only with the given arguments.
macro_rules! check {
    ($(#[$attr:meta])* $name:ident<$($param:ident),*> holds for<$($free:ident),*> <$($arg:ty),*>) => {
        $(#[$attr])*
        pub trait $name<$($param),*> {
            /// `X`, if the check holds.
            type Ok<X>;
            /// Passes a value through.
            fn ok<X>(value: X) -> Self::Ok<X>;
        }

        #[diagnostic::do_not_recommend]
        impl<$($free),*> $name<$($arg),*> for () {
            type Ok<X> = X;

            #[inline]
            fn ok<X>(value: X) -> X {
                value
            }
        }
    };
}
pub(super) use check;

check! {
    /// A stage reads what the one before it fires.
    #[diagnostic::on_unimplemented(
        message = "this stage reads `{R}`, but the stage before it fires `{F}`",
        label = "reads `{R}`",
        note = "add a decoder from `{F}` to `{R}` before it, or make it read `{F}`"
    )]
    InboundMatch<F, R> holds for<T> <T, T>
}

check! {
    /// A stage writes what the one before it accepts.
    #[diagnostic::on_unimplemented(
        message = "this stage writes `{W}`, but the stage before it accepts `{A}`",
        label = "writes `{W}`",
        note = "add an encoder from `{W}` to `{A}` before it, or make it write `{A}`"
    )]
    OutboundMatch<A, W> holds for<T> <T, T>
}

check! {
    /// An arm reads and fires what the earlier arms do.
    #[diagnostic::on_unimplemented(
        message = "this arm reads `{R2}` and fires `{F2}`, but an earlier arm reads `{R1}` and fires `{F1}`",
        label = "differs from an earlier arm",
        note = "add a stage that converts, with `pipeline![..]` as the arm; for different protocols, make \
                each arm `switch![..].untyped()`"
    )]
    ArmsMatchInbound<R1, F1, R2, F2> holds for<R, F> <R, F, R, F>
}

check! {
    /// An arm accepts and writes what the earlier arms do.
    #[diagnostic::on_unimplemented(
        message = "this arm accepts `{A2}` and writes `{W2}`, but an earlier arm accepts `{A1}` and writes `{W1}`",
        label = "differs from an earlier arm",
        note = "add a stage that converts, with `pipeline![..]` as the arm; for different protocols, make \
                each arm `switch![..].untyped()`"
    )]
    ArmsMatchOutbound<A1, W1, A2, W2> holds for<A, W> <A, W, A, W>
}

/// `X`, if the stage that reads `R` and writes `W` fits behind one that fires `F` and accepts `A`.
type Joined<G, F, R, A, W, X> = <G as InboundMatch<F, R>>::Ok<<G as OutboundMatch<A, W>>::Ok<X>>;

/// Puts a stage behind the stages so far.
#[inline]
#[expect(clippy::type_complexity, reason = "the errors need each type as a parameter of its own")]
pub fn join<G, S1, R1, F1, A1, W1, S2, R2, F2, A2, W2>(
    Pair(before, next, _): Pair<Typed<S1, R1, F1, A1, W1>, Typed<S2, R2, F2, A2, W2>, G>,
) -> Typed<Joined<G, F1, R2, A1, W2, Then<S1, S2>>, R1, F2, A2, W1>
where
    G: InboundMatch<F1, R2> + OutboundMatch<A1, W2>,
{
    let both = Then::new(before.0, next.0);
    Typed::new(<G as InboundMatch<F1, R2>>::ok(<G as OutboundMatch<A1, W2>>::ok(both)))
}

/// Checks one arm of `if` or `match` against the arms before it.
#[inline]
#[expect(clippy::type_complexity, reason = "the errors need each type as a parameter of its own")]
pub fn arm<G, R1, F1, A1, W1, S, R2, F2, A2, W2>(
    Pair(_, arm, _): Pair<&Types<R1, F1, A1, W1>, Typed<S, R2, F2, A2, W2>, G>,
) -> <G as ArmsMatchInbound<R1, F1, R2, F2>>::Ok<<G as ArmsMatchOutbound<A1, W1, A2, W2>>::Ok<S>>
where
    G: ArmsMatchInbound<R1, F1, R2, F2> + ArmsMatchOutbound<A1, W1, A2, W2>,
{
    <G as ArmsMatchInbound<R1, F1, R2, F2>>::ok(<G as ArmsMatchOutbound<A1, W1, A2, W2>>::ok(arm.0))
}

/// The arm that was taken, with the types that all arms share.
#[inline]
pub fn chosen<S, R, F, A, W>(Pair(_, arm, ()): Pair<&Types<R, F, A, W>, S, ()>) -> Typed<S, R, F, A, W> {
    Typed::new(arm)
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
