//! A chain as a stage.

use super::Chain;
use super::entries::Entries;
use crate::pipeline::node::{Node, Relay};
use crate::pipeline::op::StageCall;
use crate::pipeline::shape::Optional;
use crate::pipeline::shape::parts::*;

/// A chain in a pipeline: its stages, and then the handler that edits them.
pub struct Running<I: 'static, O: 'static> {
    pub(super) entries: Entries<I, O>,
    pub(super) editor: Node<Chain<I, O>, Relay<I>, Relay<O>>,
}

impl<I, O> Running<I, O> {
    /// Drops the names of stages that removed themselves or failed to start, before anybody reads them.
    fn forget_departed(&mut self) {
        let chain = self.editor.find(Query::of::<Chain<I, O>>(None));
        if let Some(chain) = chain.and_then(|chain| chain.downcast_mut::<Chain<I, O>>()) {
            self.entries.departed().into_iter().rev().for_each(|at| chain.remove_at(at));
        }
    }
}

impl<I, O> Stage for Running<I, O> {
    type Reads = I;
    type Fires = I;
    type Accepts = O;
    type Writes = O;
    type Optional = Optional<Self>;

    fn optional(stage: Option<Self>) -> Optional<Self> {
        Optional(stage)
    }

    fn set_name(&mut self, name: &'static &'static str) {
        self.editor.set_name(name);
    }

    fn list(&self, stages: &mut Vec<StageInfo>) {
        self.entries.list(stages);
    }

    fn pull<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) -> Option<I> {
        self.editor.pull(core, &mut self.entries.open(core, up))
    }

    fn extend<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, partial: &mut ByteBuf) -> bool {
        self.editor.extend(core, &mut self.entries.open(core, up), partial)
    }

    fn write<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: O) {
        self.entries.open(core, up).write(core, msg);
    }

    fn is_direct(&self) -> bool {
        self.entries.is_direct()
    }

    fn flush<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) {
        self.entries.open(core, up).flush(core);
    }

    fn operate<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, op: Op<'_>) {
        match &op {
            Op::Start => return self.entries.start(core, up),
            Op::Visit { call, .. } if call.is::<Option<StageCall<Chain<I, O>>>>() => {
                self.entries.open(core, up);
                self.forget_departed();
            }
            _ => {}
        }
        self.editor.operate(core, &mut self.entries.open(core, up), op);
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        if query.handler == std::any::TypeId::of::<Chain<I, O>>() {
            self.forget_departed();
        }
        self.editor.find(query).or_else(|| self.entries.find(query))
    }
}

prints_its_stages!([I, O] Running<I, O>);
