//! Two stages in a row.

use super::Optional;
use super::parts::*;

/// `A`, then `B` on its tail's side.
pub struct Then<A, B>(A, B);

impl<A, B> Then<A, B> {
    /// Joins two stages.
    pub fn new(first: A, second: B) -> Self {
        Self(first, second)
    }
}

impl<A: Stage, B: Stage<Reads = A::Fires, Writes = A::Accepts>> Stage for Then<A, B> {
    type Reads = A::Reads;
    type Fires = B::Fires;
    type Accepts = B::Accepts;
    type Writes = A::Writes;
    type Optional = Optional<Self>;

    const ENDS_IN_SWITCH: bool = {
        assert!(!A::ENDS_IN_SWITCH, "a `switch![..]` must be the last stage of its pipeline");
        B::ENDS_IN_SWITCH
    };

    fn optional(stage: Option<Self>) -> Optional<Self> {
        Optional(stage)
    }

    fn set_name(&mut self, name: &'static &'static str) {
        self.0.set_name(name);
        self.1.set_name(name);
    }

    fn list(&self, stages: &mut Vec<StageInfo>) {
        self.0.list(stages);
        self.1.list(stages);
    }

    hot! {
        fn pull<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) -> Option<B::Fires> {
            self.1.pull(core, &mut Link(&mut self.0, up))
        }

        fn write<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: B::Accepts) {
            self.1.write(core, &mut Link(&mut self.0, up), msg);
        }

        fn is_direct(&self) -> bool {
            self.1.is_direct() && self.0.is_direct()
        }

        fn flush<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U) {
            self.1.flush(core, &mut Link(&mut self.0, up));
        }
    }

    #[inline]
    fn extend<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, partial: &mut ByteBuf) -> bool {
        self.1.extend(core, &mut Link(&mut self.0, up), partial)
    }

    fn operate<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, op: Op<'_>) {
        self.1.operate(core, &mut Link(&mut self.0, up), op);
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        self.1.find(query).or_else(|| self.0.find(query))
    }

    fn accepts(&self) -> MessageType {
        let _checked = Self::ENDS_IN_SWITCH;
        self.1.accepts()
    }

    #[inline]
    fn write_any<U: Feeds<Self>>(&mut self, core: &Core, up: &mut U, msg: &mut dyn Any) {
        self.1.write_any(core, &mut Link(&mut self.0, up), msg);
    }
}

prints_its_stages!([A: Stage, B: Stage<Reads = A::Fires, Writes = A::Accepts>] Then<A, B>);
