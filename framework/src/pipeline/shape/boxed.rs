//! Stages whose type is known only at run time.

use super::Optional;
use super::parts::*;

type Up<'a, R, W> = &'a mut dyn Upstream<Reads = R, Writes = W>;

/// The part of a stage that names only the types on its socket's side.
pub trait SocketSide<R, W> {
    fn set_name(&mut self, name: &'static &'static str);
    fn list(&self, stages: &mut Vec<StageInfo>);
    fn flush(&mut self, core: &Core, up: Up<'_, R, W>);
    fn operate(&mut self, core: &Core, up: Up<'_, R, W>, op: Op<'_>);
    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any>;
    fn accepts(&self) -> MessageType;
    fn write_any(&mut self, core: &Core, up: Up<'_, R, W>, msg: &mut dyn Any);
}

impl<S: Stage> SocketSide<S::Reads, S::Writes> for S {
    fn set_name(&mut self, name: &'static &'static str) {
        Stage::set_name(self, name);
    }

    fn list(&self, stages: &mut Vec<StageInfo>) {
        Stage::list(self, stages);
    }

    fn flush(&mut self, core: &Core, up: Up<'_, S::Reads, S::Writes>) {
        Stage::flush(self, core, &mut Erased(up));
    }

    fn operate(&mut self, core: &Core, up: Up<'_, S::Reads, S::Writes>, op: Op<'_>) {
        Stage::operate(self, core, &mut Erased(up), op);
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        Stage::find(self, query)
    }

    fn accepts(&self) -> MessageType {
        Stage::accepts(self)
    }

    fn write_any(&mut self, core: &Core, up: Up<'_, S::Reads, S::Writes>, msg: &mut dyn Any) {
        Stage::write_any(self, core, &mut Erased(up), msg);
    }
}

/// The contents of a switch, of any message types on the tail's side.
pub trait Arm: SocketSide<ByteBuf, ByteBuf> {
    /// Pulls until an event comes or nothing is left.
    fn drain(&mut self, core: &Core, up: Up<'_, ByteBuf, ByteBuf>);
}

impl<S: Stage<Reads = ByteBuf, Writes = ByteBuf>> Arm for S {
    fn drain(&mut self, core: &Core, up: Up<'_, ByteBuf, ByteBuf>) {
        while let Some(msg) = Stage::pull(self, core, &mut Erased(up)) {
            core.unhandled(msg);
        }
    }
}

trait DynStage<R, F, A, W>: SocketSide<R, W> {
    fn pull(&mut self, core: &Core, up: Up<'_, R, W>) -> Option<F>;
    fn extend(&mut self, core: &Core, up: Up<'_, R, W>, partial: &mut ByteBuf) -> bool;
    fn write(&mut self, core: &Core, up: Up<'_, R, W>, msg: A);
    fn is_direct(&self) -> bool;
}

impl<S: Stage> DynStage<S::Reads, S::Fires, S::Accepts, S::Writes> for S {
    fn pull(&mut self, core: &Core, up: Up<'_, S::Reads, S::Writes>) -> Option<S::Fires> {
        Stage::pull(self, core, &mut Erased(up))
    }

    fn extend(&mut self, core: &Core, up: Up<'_, S::Reads, S::Writes>, partial: &mut ByteBuf) -> bool {
        Stage::extend(self, core, &mut Erased(up), partial)
    }

    fn write(&mut self, core: &Core, up: Up<'_, S::Reads, S::Writes>, msg: S::Accepts) {
        Stage::write(self, core, &mut Erased(up), msg);
    }

    fn is_direct(&self) -> bool {
        Stage::is_direct(self)
    }
}

/// Any stage that reads `R`, fires `F`, accepts `A` and writes `W`. Made by `.boxed()`.
pub struct BoxedStage<R = ByteBuf, F = R, A = F, W = R>(Box<dyn DynStage<R, F, A, W>>);

impl<R, F, A, W> BoxedStage<R, F, A, W> {
    pub(crate) fn new(stage: impl Stage<Reads = R, Fires = F, Accepts = A, Writes = W>) -> Self {
        Self(Box::new(stage))
    }
}

macro_rules! unboxed {
    ($boxed:expr, $up:ident, |$stage:ident| $call:expr, $never_absent:expr) => {{
        let $stage = &mut *$boxed.0;
        $call
    }};
}

impl<R: 'static, F: 'static, A: 'static, W: 'static> Stage for BoxedStage<R, F, A, W> {
    type Reads = R;
    type Fires = F;
    type Accepts = A;
    type Writes = W;
    type Optional = Optional<Self>;

    fn optional(stage: Option<Self>) -> Optional<Self> {
        Optional(stage)
    }

    fn set_name(&mut self, name: &'static &'static str) {
        self.0.set_name(name);
    }

    fn list(&self, stages: &mut Vec<StageInfo>) {
        self.0.list(stages);
    }

    #[inline]
    fn is_direct(&self) -> bool {
        self.0.is_direct()
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        self.0.find(query)
    }

    fn accepts(&self) -> MessageType {
        self.0.accepts()
    }

    delegate_stage!(unboxed);
}

prints_its_stages!([R: 'static, F: 'static, A: 'static, W: 'static] BoxedStage<R, F, A, W>);
