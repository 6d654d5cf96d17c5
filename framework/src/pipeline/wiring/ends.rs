//! Checks the head of a pipeline against what lies before it: a socket, or a switch.

use super::join::{Pair, Typed, check};
use crate::buffer::ByteBuf;
use crate::pipeline::Stage;
use crate::pipeline::shape::Switch;

/// A pipeline that can sit on a socket which gives `R` and takes `W`.
///
/// Stages at its head that carry any type through take on the socket's types.
pub trait FitsSocket<R, W> {
    /// The pipeline itself, with its types known to fit.
    type Stage: Stage<Reads = R, Writes = W, Accepts = Self::Accepts>;
    /// What its channel writes.
    type Accepts: 'static;

    /// The pipeline as a stage.
    fn fit(self) -> Self::Stage;
}

impl<S, R, W> FitsSocket<R, W> for S
where
    S: Stage + ReadsFromSocket<R, <S as Stage>::Reads>,
    S::Fit: WritesToSocket<W, <S as Stage>::Writes>,
{
    type Stage = <S::Fit as WritesToSocket<W, S::Writes>>::Fit;
    type Accepts = S::Accepts;

    #[inline]
    fn fit(self) -> Self::Stage {
        self.fit_reads().fit_writes()
    }
}

/// A stage that reads `R` fits a socket that gives `Given`.
#[diagnostic::on_unimplemented(
    message = "the first stage reads `{R}`, but the socket gives `{Given}`",
    label = "this pipeline reads `{R}`",
    note = "add a decoder from `{Given}` to `{R}` at the start of the pipeline"
)]
pub trait ReadsFromSocket<Given, R>: Stage {
    /// The stage itself.
    type Fit: Stage<Reads = Given, Writes = Self::Writes, Accepts = Self::Accepts>;
    /// The stage itself.
    fn fit_reads(self) -> Self::Fit;
}

#[diagnostic::do_not_recommend]
impl<S: Stage<Reads = T>, T> ReadsFromSocket<T, T> for S {
    type Fit = S;

    #[inline]
    fn fit_reads(self) -> S {
        self
    }
}

/// A stage that writes `W` fits a socket that takes `Taken`.
#[diagnostic::on_unimplemented(
    message = "the first stage writes `{W}`, but the socket takes `{Taken}`",
    label = "this pipeline writes `{W}`",
    note = "add an encoder from `{W}` to `{Taken}` at the start of the pipeline"
)]
pub trait WritesToSocket<Taken, W>: Stage {
    /// The stage itself.
    type Fit: Stage<Reads = Self::Reads, Writes = Taken, Accepts = Self::Accepts>;
    /// The stage itself.
    fn fit_writes(self) -> Self::Fit;
}

#[diagnostic::do_not_recommend]
impl<S: Stage<Writes = T>, T> WritesToSocket<T, T> for S {
    type Fit = S;

    #[inline]
    fn fit_writes(self) -> S {
        self
    }
}

check! {
    /// The first stage in a switch reads bytes.
    #[diagnostic::on_unimplemented(
        message = "the first stage in `switch![..]` reads `{R}`, but a switch gives `ByteBuf`",
        label = "reads `{R}`",
        note = "move the decoder inside the switch, so that its unread bytes reach the next protocol"
    )]
    ReadsFromSwitch<R> holds for<> <ByteBuf>
}

check! {
    /// The first stage in a switch writes bytes.
    #[diagnostic::on_unimplemented(
        message = "the first stage in `switch![..]` writes `{W}`, but a switch takes `ByteBuf`",
        label = "writes `{W}`",
        note = "move the encoder inside the switch"
    )]
    WritesToSwitch<W> holds for<> <ByteBuf>
}

/// Makes a pipeline one that can be replaced.
#[inline]
#[expect(clippy::type_complexity, reason = "the errors need each type as a parameter of its own")]
pub fn switch<G, S, R, F, A, W>(
    Pair(stages, (), _): Pair<Typed<S, R, F, A, W>, (), G>,
) -> <G as ReadsFromSwitch<R>>::Ok<<G as WritesToSwitch<W>>::Ok<Switch<S>>>
where
    G: ReadsFromSwitch<R> + WritesToSwitch<W>,
{
    <G as ReadsFromSwitch<R>>::ok(<G as WritesToSwitch<W>>::ok(Switch::new(stages.0)))
}
