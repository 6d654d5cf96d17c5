//! The rules about message types, each with the text of its error.
//!
//! A check is a trait whose one impl holds only when types are the same. Its `Self` type is a gate: it
//! is unknown until the stage is, which stops the compiler from using that impl to guess the stage's
//! types. Its last parameter is inferred as [`Holds`] on success. Results pass through that verdict, so
//! after a failure they have no type and cause no further errors.

use crate::buffer::ByteBuf;

/// The verdict of a check that holds.
pub struct Holds;

/// The outcome of one check, or of a pair of them.
pub trait Verdict {
    /// `X`, once the verdict is known.
    type Ok<X>;
    /// Passes a value through.
    fn ok<X>(value: X) -> Self::Ok<X>;
}

impl Verdict for Holds {
    type Ok<X> = X;

    #[inline]
    fn ok<X>(value: X) -> X {
        value
    }
}

impl<P: Verdict, Q: Verdict> Verdict for (P, Q) {
    type Ok<X> = P::Ok<Q::Ok<X>>;

    #[inline]
    fn ok<X>(value: X) -> Self::Ok<X> {
        P::ok(Q::ok(value))
    }
}

/// A stage reads what the one before it fires.
#[diagnostic::on_unimplemented(
    message = "this stage reads `{R}`, but the stage before it fires `{F}`",
    label = "reads `{R}`",
    note = "add a decoder from `{F}` to `{R}` before it, or make it read `{F}`"
)]
pub trait InboundMatch<F, R, V> {}

#[diagnostic::do_not_recommend]
impl<G, T> InboundMatch<T, T, Holds> for G {}

/// A stage writes what the one before it accepts.
#[diagnostic::on_unimplemented(
    message = "this stage writes `{W}`, but the stage before it accepts `{A}`",
    label = "writes `{W}`",
    note = "add an encoder from `{W}` to `{A}` before it, or make it write `{A}`"
)]
pub trait OutboundMatch<A, W, V> {}

#[diagnostic::do_not_recommend]
impl<G, T> OutboundMatch<T, T, Holds> for G {}

/// An arm reads and fires what the earlier arms do.
#[diagnostic::on_unimplemented(
    message = "this arm reads `{R2}` and fires `{F2}`, but an earlier arm reads `{R1}` and fires `{F1}`",
    label = "must read `{R1}` and fire `{F1}`",
    note = "make the arm a `pipeline![..]` with a stage that converts; for different protocols, make each \
            arm `switch![..].untyped()`"
)]
pub trait ArmsMatchInbound<R1, F1, R2, F2, V> {}

#[diagnostic::do_not_recommend]
impl<G, R, F> ArmsMatchInbound<R, F, R, F, Holds> for G {}

/// An arm accepts and writes what the earlier arms do.
#[diagnostic::on_unimplemented(
    message = "this arm accepts `{A2}` and writes `{W2}`, but an earlier arm accepts `{A1}` and writes `{W1}`",
    label = "must accept `{A1}` and write `{W1}`",
    note = "make the arm a `pipeline![..]` with a stage that converts; for different protocols, make each \
            arm `switch![..].untyped()`"
)]
pub trait ArmsMatchOutbound<A1, W1, A2, W2, V> {}

#[diagnostic::do_not_recommend]
impl<G, A, W> ArmsMatchOutbound<A, W, A, W, Holds> for G {}

/// A stage fires what it reads and writes what it accepts.
#[diagnostic::on_unimplemented(
    message = "a stage that may be absent cannot change the type of its messages",
    label = "reads `{R}` and fires `{F}`; accepts `{A}` and writes `{W}`",
    note = "it must fire what it reads and write what it accepts, as messages pass by when it is absent",
    note = "to choose between codecs, use `if` with `else`; to change protocol later, use `switch![..]`"
)]
pub trait PassesThrough<R, F, A, W, V> {}

#[diagnostic::do_not_recommend]
impl<G, I, O> PassesThrough<I, I, O, O, Holds> for G {}

/// The first stage in a switch reads bytes.
#[diagnostic::on_unimplemented(
    message = "the first stage in `switch![..]` reads `{R}`, but a switch gives `ByteBuf`",
    label = "reads `{R}`",
    note = "move the decoder inside the switch, so that its unread bytes reach the next protocol"
)]
pub trait ReadsFromSwitch<R, V> {}

#[diagnostic::do_not_recommend]
impl<G> ReadsFromSwitch<ByteBuf, Holds> for G {}

/// The first stage in a switch writes bytes.
#[diagnostic::on_unimplemented(
    message = "the first stage in `switch![..]` writes `{W}`, but a switch takes `ByteBuf`",
    label = "writes `{W}`",
    note = "move the encoder inside the switch"
)]
pub trait WritesToSwitch<W, V> {}

#[diagnostic::do_not_recommend]
impl<G> WritesToSwitch<ByteBuf, Holds> for G {}
