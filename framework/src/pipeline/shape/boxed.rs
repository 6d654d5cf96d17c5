//! Stages whose type is known only at run time.

use super::Optional;
use super::parts::*;
use crate::pipeline::stage::delegate_upstream;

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

/// `write` and `flush_drained` return whether the stage is then [drained](Stage::is_drained).
trait DynStage<R, F, A, W>: SocketSide<R, W> {
    fn pull(&mut self, core: &Core, up: &mut Ahead<'_, R, W>, drained: &mut bool) -> Option<F>;
    fn extend(&mut self, core: &Core, up: Up<'_, R, W>, partial: &mut ByteBuf) -> bool;
    fn write(&mut self, core: &Core, up: Up<'_, R, W>, msg: A) -> bool;
    fn flush_drained(&mut self, core: &Core, up: Up<'_, R, W>) -> bool;
    fn is_direct(&self) -> bool;
}

impl<S: Stage> DynStage<S::Reads, S::Fires, S::Accepts, S::Writes> for S {
    fn pull(
        &mut self,
        core: &Core,
        up: &mut Ahead<'_, S::Reads, S::Writes>,
        drained: &mut bool,
    ) -> Option<S::Fires> {
        let msg = Stage::pull(self, core, up);
        *drained = self.is_drained();
        msg
    }

    fn extend(&mut self, core: &Core, up: Up<'_, S::Reads, S::Writes>, partial: &mut ByteBuf) -> bool {
        Stage::extend(self, core, &mut Erased(up), partial)
    }

    fn write(&mut self, core: &Core, up: Up<'_, S::Reads, S::Writes>, msg: S::Accepts) -> bool {
        Stage::write(self, core, &mut Erased(up), msg);
        self.is_drained()
    }

    fn flush_drained(&mut self, core: &Core, up: Up<'_, S::Reads, S::Writes>) -> bool {
        Stage::flush(self, core, &mut Erased(up));
        self.is_drained()
    }

    fn is_direct(&self) -> bool {
        Stage::is_direct(self)
    }
}

/// An upstream, and the outcome of a pull that was made ahead for the stage.
///
/// Making that pull outside the box saves a second indirect call, and a poorly predicted one: every
/// boxed stage of one type would make it from the same place.
struct Ahead<'a, R, W>(Up<'a, R, W>, Option<Option<R>>);

impl<R: 'static, W: 'static> Upstream for Ahead<'_, R, W> {
    hot! {
        fn pull(&mut self, core: &Core) -> Option<R> {
            match self.1.take() {
                Some(pulled) => pulled,
                None => self.0.pull(core),
            }
        }
    }

    delegate_upstream!(R, W);
}

/// Any stage that reads `R`, fires `F`, accepts `A` and writes `W`. Made by `.boxed()`.
pub struct BoxedStage<R = ByteBuf, F = R, A = F, W = R> {
    stage: Box<dyn DynStage<R, F, A, W>>,
    /// The stage said so at the end of the last call that could change it.
    drained: bool,
}

impl<R, F, A, W> BoxedStage<R, F, A, W> {
    pub(crate) fn new(stage: impl Stage<Reads = R, Fires = F, Accepts = A, Writes = W>) -> Self {
        Self { stage: Box::new(stage), drained: false }
    }

    /// Whatever is done with the stage, or unwinds from it, may leave it something to give.
    #[inline]
    fn open(&mut self) -> &mut dyn DynStage<R, F, A, W> {
        self.drained = false;
        &mut *self.stage
    }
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
        self.stage.set_name(name);
    }

    fn list(&self, stages: &mut Vec<StageInfo>) {
        self.stage.list(stages);
    }

    #[inline]
    fn pull<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) -> Option<F> {
        let pulled = if std::mem::take(&mut self.drained) { Some(up.pull(core)) } else { None };
        self.stage.pull(core, &mut Ahead(up, pulled), &mut self.drained)
    }

    fn extend<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, partial: &mut ByteBuf) -> bool {
        self.open().extend(core, up, partial)
    }

    #[inline]
    fn write<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: A) {
        self.drained = self.open().write(core, up, msg);
    }

    #[inline]
    fn is_direct(&self) -> bool {
        self.stage.is_direct()
    }

    #[inline]
    fn flush<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) {
        self.drained = self.open().flush_drained(core, up);
    }

    fn operate<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, op: Op<'_>) {
        self.open().operate(core, up, op);
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        self.stage.find(query)
    }

    fn accepts(&self) -> MessageType {
        self.stage.accepts()
    }

    fn write_any<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: &mut dyn Any) {
        self.open().write_any(core, up, msg);
    }
}

prints_its_stages!([R: 'static, F: 'static, A: 'static, W: 'static] BoxedStage<R, F, A, W>);
