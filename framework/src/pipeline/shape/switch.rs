//! A last stage whose contents can be replaced by another protocol's.

use super::parts::*;
use super::{Arm, Optional};
use crate::pipeline::Nothing;
use crate::pipeline::event::{END, Event};
use crate::pipeline::node::backlog::{Backlog, Item};
use crate::pipeline::op::Leftovers;
use std::marker::PhantomData;

/// The value of `switch![..]`, whose channel writes `W` until the first
/// [`switch_to`](crate::pipeline::Context::switch_to).
pub struct Switch<S> {
    arm: Box<dyn Arm>,
    change: Option<Box<Change>>,
    first: PhantomData<fn(S)>,
}

/// A switch of any contents. Its channel's handle gets its type from [`AnyChannel::typed`](crate::channel::AnyChannel::typed).
pub type UntypedSwitch = Switch<super::BoxedStage<ByteBuf, Nothing, Nothing, ByteBuf>>;

/// Exists only while a switch is changing over.
#[derive(Default)]
struct Change {
    next: Option<Box<dyn Arm>>,
    /// The new contents have yet to hear that the channel is active.
    greet: bool,
    inherited: Backlog<ByteBuf>,
}

impl<S> Switch<S> {
    #[doc(hidden)]
    pub fn new(first: S) -> Self
    where
        S: Stage<Reads = ByteBuf, Writes = ByteBuf>,
    {
        Self { arm: Box::new(first), change: None, first: PhantomData }
    }

    /// Forgets what the first contents accept, so that switches of different protocols share one type.
    pub fn untyped(self) -> UntypedSwitch {
        Switch { arm: self.arm, change: self.change, first: PhantomData }
    }
}

/// The way out of a switch: where its contents' requests to it stop, and inherited bytes come from.
struct Boundary<'a, U> {
    change: &'a mut Option<Box<Change>>,
    up: &'a mut U,
    /// A start or removal is meant for the contents alone.
    sealed: bool,
}

impl<U: Upstream<Reads = ByteBuf, Writes = ByteBuf>> Upstream for Boundary<'_, U> {
    type Reads = ByteBuf;
    type Writes = ByteBuf;

    fn pull(&mut self, core: &Core) -> Option<ByteBuf> {
        if let Some(change) = self.change {
            if std::mem::take(&mut change.greet) {
                core.post(Event::Active);
                return None;
            }
            if change.next.is_none()
                && let Some(pulled) = change.inherited.give(core)
            {
                return pulled;
            }
            if change.next.is_none() && change.inherited.is_empty() {
                *self.change = None;
            }
        }
        self.up.pull(core)
    }

    fn extend(&mut self, core: &Core, partial: &mut ByteBuf) -> bool {
        self.change.is_none() && self.up.extend(core, partial)
    }

    fn write(&mut self, core: &Core, msg: ByteBuf) {
        self.up.write(core, msg);
    }

    fn is_direct(&self) -> bool {
        self.up.is_direct()
    }

    fn flush(&mut self, core: &Core) {
        self.up.flush(core);
    }

    fn operate(&mut self, core: &Core, mut op: Op<'_>) {
        match op {
            Op::Start | Op::Remove(_) if self.sealed => {}
            Op::Offer(next) => {
                let change = self.change.get_or_insert_default();
                if change.next.is_none() {
                    change.next = next.take();
                }
            }
            _ => {
                if let Some(change) = self.change {
                    change.inherited.take_part(&mut op, "switch");
                }
                if let Op::Inspect(inspection) = &mut op {
                    inspection.depth += 1;
                }
                self.up.operate(core, op);
            }
        }
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        self.up.find(query)
    }
}

impl<S> Switch<S> {
    #[inline]
    fn open<'a, U>(&'a mut self, up: &'a mut U, sealed: bool) -> (&'a mut dyn Arm, Boundary<'a, U>) {
        (&mut *self.arm, Boundary { change: &mut self.change, up, sealed })
    }

    fn change_over<U: Upstream<Reads = ByteBuf, Writes = ByteBuf>>(
        &mut self,
        core: &Core,
        up: &mut U,
        next: Box<dyn Arm>,
    ) {
        let mut leftovers = Leftovers::default();
        let (old, mut boundary) = self.open(up, true);
        // The old stages will not see the read-complete that they may be waiting for to flush.
        if core.is_active() {
            old.flush(core, &mut boundary);
        }
        old.operate(core, &mut boundary, Op::Remove(&mut leftovers));
        self.arm = next;
        core.set_accepts(self.arm.accepts());

        let change = self.change.get_or_insert_default();
        change.greet = core.is_announced();
        let bytes = leftovers.bytes.map(|(bytes, _)| bytes).filter(|bytes| !bytes.is_empty());
        if bytes.is_some() {
            core.owe_read_complete();
        }
        change.inherited.inherit(leftovers.events, bytes);
        let (new, mut boundary) = self.open(up, true);
        new.operate(core, &mut boundary, Op::Start);
    }
}

impl<S: Stage> Stage for Switch<S> {
    type Reads = ByteBuf;
    type Fires = Nothing;
    type Accepts = S::Accepts;
    type Writes = ByteBuf;
    type Optional = Optional<Self>;

    const ENDS_IN_SWITCH: bool = true;

    fn optional(stage: Option<Self>) -> Optional<Self> {
        Optional(stage)
    }

    fn set_name(&mut self, name: &'static &'static str) {
        self.arm.set_name(name);
    }

    fn list(&self, stages: &mut Vec<StageInfo>) {
        self.arm.list(stages);
    }

    fn pull<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) -> Option<Nothing> {
        let (arm, mut boundary) = self.open(up, false);
        arm.drain(core, &mut boundary);
        // The end of input has yet to reach the pipeline that is about to take over.
        if let Some(change) = &mut self.change
            && change.next.is_some()
            && core.passing_event() == END
        {
            core.take_event().into_iter().for_each(|end| change.inherited.push(Item::Ordered(end)));
            return self.pull(core, up);
        }
        None
    }

    fn extend<U: Feeds<Self>>(&mut self, _: &Core, _: &mut U, _: &mut ByteBuf) -> bool {
        false
    }

    fn write<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: S::Accepts) {
        let mut msg = Some(msg);
        self.write_any(core, up, &mut msg);
        if msg.is_some() {
            core.write_failed(self.arm.accepts().mismatch(MessageType::of::<S::Accepts>()));
        }
    }

    fn is_direct(&self) -> bool {
        false
    }

    fn flush<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) {
        let (arm, mut boundary) = self.open(up, false);
        arm.flush(core, &mut boundary);
    }

    fn operate<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, op: Op<'_>) {
        if let Op::Switch = op
            && let Some(next) = self.change.as_mut().and_then(|change| change.next.take())
        {
            return self.change_over(core, up, next);
        }
        let (arm, mut boundary) = self.open(up, false);
        arm.operate(core, &mut boundary, op);
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        self.arm.find(query)
    }

    fn accepts(&self) -> MessageType {
        self.arm.accepts()
    }

    fn write_any<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: &mut dyn Any) {
        let (arm, mut boundary) = self.open(up, false);
        arm.write_any(core, &mut boundary, msg);
    }
}

prints_its_stages!([S: Stage] Switch<S>);
