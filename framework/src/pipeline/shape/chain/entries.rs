//! The stages of a running chain, and the making of its edits.

use crate::pipeline::node::backlog::Backlog;
use crate::pipeline::shape::BoxedStage;
use crate::pipeline::shape::parts::*;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

type Member<I, O> = BoxedStage<I, I, O, O>;
type Up<'a, I, O> = &'a mut dyn Upstream<Reads = I, Writes = O>;

/// One change to the list. An edit has no channel at hand, so it is made when the chain is next touched.
pub(super) struct Edit<I, O> {
    pub at: usize,
    pub remove: bool,
    pub add: Option<Member<I, O>>,
}

pub(super) type Edits<I, O> = Rc<RefCell<VecDeque<Edit<I, O>>>>;

enum Entry<I, O> {
    Stage {
        stage: Member<I, O>,
        /// It came with a handler, so having none means that it has left. An empty slot stays.
        was_present: bool,
    },
    /// What a removed stage had not passed on.
    Remains(Backlog<I>),
}

impl<I, O> Entry<I, O> {
    fn stage(&self) -> Option<&Member<I, O>> {
        if let Self::Stage { stage, .. } = self { Some(stage) } else { None }
    }

    fn stage_mut(&mut self) -> Option<&mut Member<I, O>> {
        if let Self::Stage { stage, .. } = self { Some(stage) } else { None }
    }
}

fn is_present(stage: &impl Stage) -> bool {
    !stage.describe().names().is_empty()
}

pub(super) struct Entries<I, O> {
    entries: Vec<Entry<I, O>>,
    edits: Edits<I, O>,
    /// Edits taken out of `edits`, so that a look-up can lend out a stage that they add.
    due: VecDeque<Edit<I, O>>,
    started: bool,
    has_remains: bool,
}

/// The stages as they will be once `edits` are made.
fn planned<T>(now: impl Iterator<Item = T>, edits: impl Iterator<Item = (usize, bool, Option<T>)>) -> Vec<T> {
    let mut stages: Vec<T> = now.collect();
    edits.for_each(|(at, remove, add)| drop(stages.splice(at..at + usize::from(remove), add)));
    stages
}

impl<I: 'static, O: 'static> Entries<I, O> {
    pub fn new(edits: Edits<I, O>) -> Self {
        Self { entries: Vec::new(), edits, due: VecDeque::new(), started: false, has_remains: false }
    }

    #[inline]
    fn is_settled(&self) -> bool {
        self.due.is_empty() && self.edits.borrow().is_empty()
    }

    pub fn list(&self, stages: &mut Vec<StageInfo>) {
        let edits = self.edits.borrow();
        let edits = self.due.iter().chain(&*edits).map(|edit| (edit.at, edit.remove, edit.add.as_ref()));
        let members = planned(self.entries.iter().filter_map(Entry::stage), edits);
        members.into_iter().for_each(|stage| stage.list(stages));
    }

    pub fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        self.due.append(&mut self.edits.borrow_mut());
        let now = self.entries.iter_mut().filter_map(Entry::stage_mut);
        if self.due.is_empty() {
            return now.rev().find_map(|stage| stage.find(query));
        }
        let edits = self.due.iter_mut().map(|edit| (edit.at, edit.remove, edit.add.as_mut()));
        planned(now, edits).into_iter().rev().find_map(|stage| stage.find(query))
    }

    pub fn is_direct(&self) -> bool {
        self.is_settled() && self.entries.iter().filter_map(Entry::stage).all(Stage::is_direct)
    }

    /// The positions of stages whose handlers have all gone. While edits wait, no handler can have run.
    pub fn departed(&self) -> Vec<usize> {
        let stages = self.entries.iter().filter_map(|entry| match entry {
            Entry::Stage { stage, was_present } if self.is_settled() => {
                Some(*was_present && !is_present(stage))
            }
            _ => None,
        });
        stages.enumerate().filter_map(|(at, gone)| gone.then_some(at)).collect()
    }

    /// Starts the stages before the chain, and then makes the edits from before its use, in order.
    pub fn start(&mut self, core: &Core, up: Up<'_, I, O>) {
        up.operate(core, Op::Start);
        self.settle(core, up);
        self.started = true;
    }

    /// Makes the edits that wait, and gives the stages as an upstream.
    #[inline]
    pub fn open<'a>(&'a mut self, core: &Core, up: Up<'a, I, O>) -> Before<'a, I, O> {
        if self.has_remains || !self.is_settled() {
            self.settle(core, up);
        }
        Before { entries: &mut self.entries, up, sealed: false }
    }

    #[cold]
    fn settle(&mut self, core: &Core, up: Up<'_, I, O>) {
        self.due.append(&mut self.edits.borrow_mut());
        while let Some(edit) = self.due.pop_front() {
            self.make(core, up, edit);
        }
        self.entries.retain(|entry| !matches!(entry, Entry::Remains(remains) if remains.is_empty()));
        self.has_remains = self.entries.iter().any(|entry| entry.stage().is_none());
    }

    fn make(&mut self, core: &Core, up: Up<'_, I, O>, Edit { at, remove, add }: Edit<I, O>) {
        // A new stage goes after any remains, which were on their way to the stage that it precedes.
        let mut places = self.entries.iter().enumerate().filter(|(_, entry)| entry.stage().is_some());
        let at = places.nth(at).map_or(self.entries.len(), |(at, _)| at);
        let old = at + usize::from(add.is_some());
        if let Some(stage) = add {
            self.entries.insert(at, Entry::Stage { was_present: is_present(&stage), stage });
            self.tell(core, up, at, Op::Start);
            if self.started {
                self.tell(core, up, at, Op::Greet { onward: &mut true });
            }
        }
        if remove {
            // The old stage's last writes pass its replacement, and then so does what it had fired.
            let mut remains = Backlog::default();
            self.tell(core, up, old, Op::Retire(&mut remains));
            if remains.has_messages() {
                core.owe_read_complete();
            }
            self.entries[old] = Entry::Remains(remains);
            self.entries.swap(at, old);
        }
    }

    /// Gives an operation to one entry alone.
    fn tell(&mut self, core: &Core, up: Up<'_, I, O>, at: usize, op: Op<'_>) {
        let (entries, rest) = self.entries.split_at_mut(at);
        if let Some(stage) = rest[0].stage_mut() {
            stage.operate(core, &mut Before { entries, up, sealed: true }, op);
        }
    }
}

/// The first stages of a chain, and all that lies before it.
pub(super) struct Before<'a, I, O> {
    entries: &'a mut [Entry<I, O>],
    up: Up<'a, I, O>,
    /// A start, greeting or retirement is meant for the next stage alone.
    sealed: bool,
}

type LastAndRest<'a, I, O> = (&'a mut Entry<I, O>, Before<'a, I, O>);

impl<I, O> Before<'_, I, O> {
    #[inline]
    fn split(&mut self) -> Option<LastAndRest<'_, I, O>> {
        let (last, entries) = self.entries.split_last_mut()?;
        Some((last, Before { entries, up: self.up, sealed: false }))
    }
}

impl<I: 'static, O: 'static> Upstream for Before<'_, I, O> {
    type Reads = I;
    type Writes = O;

    fn pull(&mut self, core: &Core) -> Option<I> {
        match self.split() {
            Some((Entry::Stage { stage, .. }, mut before)) => stage.pull(core, &mut before),
            Some((Entry::Remains(remains), mut before)) => {
                remains.give(core).unwrap_or_else(|| before.pull(core))
            }
            None => self.up.pull(core),
        }
    }

    fn extend(&mut self, core: &Core, partial: &mut ByteBuf) -> bool {
        match self.split() {
            Some((Entry::Stage { stage, .. }, mut before)) => stage.extend(core, &mut before, partial),
            Some((Entry::Remains(_), _)) => false,
            None => self.up.extend(core, partial),
        }
    }

    fn write(&mut self, core: &Core, msg: O) {
        match self.split() {
            Some((Entry::Stage { stage, .. }, mut before)) => stage.write(core, &mut before, msg),
            Some((Entry::Remains(_), mut before)) => before.write(core, msg),
            None => self.up.write(core, msg),
        }
    }

    fn is_direct(&self) -> bool {
        self.entries.iter().filter_map(Entry::stage).all(Stage::is_direct) && self.up.is_direct()
    }

    fn flush(&mut self, core: &Core) {
        match self.split() {
            Some((Entry::Stage { stage, .. }, mut before)) => stage.flush(core, &mut before),
            Some((Entry::Remains(_), mut before)) => before.flush(core),
            None => self.up.flush(core),
        }
    }

    fn operate(&mut self, core: &Core, mut op: Op<'_>) {
        if self.sealed && matches!(op, Op::Start | Op::Greet { .. } | Op::Retire(_)) {
            return;
        }
        match self.split() {
            Some((Entry::Stage { stage, .. }, mut before)) => stage.operate(core, &mut before, op),
            Some((Entry::Remains(remains), mut before)) => {
                remains.take_part(&mut op, "Chain");
                before.operate(core, op);
            }
            None => self.up.operate(core, op),
        }
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        let mut stages = self.entries.iter_mut().rev().filter_map(Entry::stage_mut);
        stages.find_map(|stage| stage.find(query)).or_else(|| self.up.find(query))
    }
}
