//! Checks the head of a pipeline against the socket.

use crate::pipeline::Stage;

/// A pipeline, or a lone handler, that can sit on a socket which gives `R` and takes `W`.
///
/// Stages at its head that carry any type through take on the socket's types.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a pipeline for a socket that gives `{R}` and takes `{W}`",
    label = "does not fit the socket",
    note = "list its handlers in `pipeline![..]`, with a codec first"
)]
pub trait FitsSocket<R, W> {
    /// The pipeline itself, with its types known to fit.
    type Stage: Stage<Reads = R, Writes = W, Accepts = Self::Accepts>;
    /// What its channel writes.
    type Accepts: 'static;

    /// The pipeline as a stage.
    fn fit(self) -> Self::Stage;
}

impl<S: Stage, R, W> FitsSocket<R, W> for S
where
    (): ReadsFromSocket<R, S::Reads> + WritesToSocket<W, S::Writes>,
{
    type Stage = <() as WritesToSocket<W, S::Writes>>::Fit<<() as ReadsFromSocket<R, S::Reads>>::Fit<S>>;
    type Accepts = S::Accepts;

    #[inline]
    fn fit(self) -> Self::Stage {
        <() as WritesToSocket<W, S::Writes>>::fit(<() as ReadsFromSocket<R, S::Reads>>::fit(self))
    }
}

/// A stage that reads `R` fits a socket that gives `Given`.
#[diagnostic::on_unimplemented(
    message = "the first stage reads `{R}`, but the socket gives `{Given}`",
    label = "this pipeline reads `{R}`",
    note = "add a decoder from `{Given}` to `{R}` at the start of the pipeline"
)]
pub trait ReadsFromSocket<Given, R> {
    /// `S`, now known to read what the socket gives.
    type Fit<S: Stage<Reads = R>>: Stage<Reads = Given, Writes = S::Writes, Accepts = S::Accepts>;
    /// Passes the stage through.
    fn fit<S: Stage<Reads = R>>(stage: S) -> Self::Fit<S>;
}

#[diagnostic::do_not_recommend]
impl<G, T> ReadsFromSocket<T, T> for G {
    type Fit<S: Stage<Reads = T>> = S;

    #[inline]
    fn fit<S: Stage<Reads = T>>(stage: S) -> S {
        stage
    }
}

/// A stage that writes `W` fits a socket that takes `Taken`.
#[diagnostic::on_unimplemented(
    message = "the first stage writes `{W}`, but the socket takes `{Taken}`",
    label = "this pipeline writes `{W}`",
    note = "add an encoder from `{W}` to `{Taken}` at the start of the pipeline"
)]
pub trait WritesToSocket<Taken, W> {
    /// `S`, now known to write what the socket takes.
    type Fit<S: Stage<Writes = W>>: Stage<Reads = S::Reads, Writes = Taken, Accepts = S::Accepts>;
    /// Passes the stage through.
    fn fit<S: Stage<Writes = W>>(stage: S) -> Self::Fit<S>;
}

#[diagnostic::do_not_recommend]
impl<G, T> WritesToSocket<T, T> for G {
    type Fit<S: Stage<Writes = T>> = S;

    #[inline]
    fn fit<S: Stage<Writes = T>>(stage: S) -> S {
        stage
    }
}
