//! One of two stages, chosen when the pipeline is built.

use super::Optional;
use super::parts::*;

/// An arm of `if` or `match` in `pipeline!`.
pub enum Either<A, B> {
    /// The first arm.
    Left(A),
    /// The other.
    Right(B),
}

macro_rules! either {
    ($either:expr, |$stage:ident| $call:expr) => {
        match $either {
            Either::Left($stage) => $call,
            Either::Right($stage) => $call,
        }
    };
    ($either:expr, $up:ident, |$stage:ident| $call:expr, $never_absent:expr) => {{
        let $up = &mut Erased($up);
        either!($either, |$stage| $call)
    }};
}

impl<A, B> Stage for Either<A, B>
where
    A: Stage,
    B: Stage<Reads = A::Reads, Fires = A::Fires, Accepts = A::Accepts, Writes = A::Writes>,
{
    type Reads = A::Reads;
    type Fires = A::Fires;
    type Accepts = A::Accepts;
    type Writes = A::Writes;
    type Optional = Optional<Self>;

    const ENDS_IN_SWITCH: bool = A::ENDS_IN_SWITCH || B::ENDS_IN_SWITCH;

    fn optional(stage: Option<Self>) -> Optional<Self> {
        Optional(stage)
    }

    fn set_name(&mut self, name: &'static &'static str) {
        either!(self, |stage| stage.set_name(name));
    }

    fn list(&self, stages: &mut Vec<StageInfo>) {
        either!(self, |stage| stage.list(stages));
    }

    #[inline]
    fn is_direct(&self) -> bool {
        either!(self, |stage| stage.is_direct())
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        either!(self, |stage| stage.find(query))
    }

    fn accepts(&self) -> MessageType {
        either!(self, |stage| stage.accepts())
    }

    delegate_stage!(either);
}

prints_its_stages!([
    A: Stage,
    B: Stage<Reads = A::Reads, Fires = A::Fires, Accepts = A::Accepts, Writes = A::Writes>
] Either<A, B>);
