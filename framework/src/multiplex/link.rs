//! What joins a child channel to its parent: the child's transport, and the queues that both see.

use super::ChildEvent;
use crate::channel::{Core, KeepOpen, Port, ReadPause, Sent, Transport};
use crate::executor::Readiness;
use crate::pipeline::UserEvent;
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::{Rc, Weak};

/// Charged for each unread message, so that empty ones cannot pile up unseen.
const ENTRY_COST: usize = 96;

/// How many bytes a message counts for, in each direction.
pub(super) type Sizes<R, W> = (fn(&R) -> usize, fn(&W) -> usize);

/// No borrow of a cell here lasts across a callback of either channel.
pub(super) struct Link<R, W> {
    child: Weak<Core>,
    sizes: Sizes<R, W>,
    input: RefCell<Input<R>>,
    output: RefCell<Output<W>>,
    /// A call to the parent's stage is on its way.
    called: Cell<bool>,
    /// It is in line for room in the parent's queue.
    waiting: Cell<bool>,
    /// The peer's EOF waits for the child to finish.
    _keep_open: KeepOpen,
}

struct Input<R> {
    messages: VecDeque<(R, usize)>,
    cost: usize,
    limit: usize,
    /// Held on the parent from over `limit` until half of it.
    pause: Option<ReadPause>,
    ended: bool,
    consumed: usize,
}

struct Output<W> {
    messages: VecDeque<W>,
    /// How many of `messages` are flushed.
    offered: usize,
    /// How many the parent has taken that the child still counts as queued.
    taken: usize,
    paused: bool,
    flush_due: bool,
    notices: VecDeque<ChildEvent<W>>,
}

impl<R, W> Link<R, W> {
    pub fn new(parent: &Core, child: &Core, sizes: Sizes<R, W>, limit: usize) -> Self {
        let input =
            Input { messages: VecDeque::new(), cost: 0, limit, pause: None, ended: false, consumed: 0 };
        let (messages, notices) = Default::default();
        let output = Output { messages, offered: 0, taken: 0, paused: false, flush_due: false, notices };
        Self {
            child: child.downgrade(),
            sizes,
            input: input.into(),
            output: output.into(),
            called: false.into(),
            waiting: false.into(),
            _keep_open: KeepOpen::new(parent),
        }
    }

    pub fn child(&self) -> Option<Rc<Core>> {
        self.child.upgrade()
    }

    /// The child runs when the loop finishes its current phase, so it takes a burst as one read round.
    fn wake_child(&self, readiness: Readiness) {
        if let Some(child) = self.child() {
            child.note_readiness(readiness);
            child.wake();
        }
    }

    /// Returns false if the child's input has ended.
    pub fn feed(&self, parent: &Core, msg: R) -> bool {
        let size = self.sizes.0(&msg);
        let mut input = self.input.borrow_mut();
        if input.ended {
            return false;
        }
        input.messages.push_back((msg, size));
        input.cost += size + ENTRY_COST;
        if input.cost > input.limit && input.pause.is_none() {
            input.pause = Some(ReadPause::new(parent));
        }
        self.wake_child(Readiness::READABLE);
        true
    }

    pub fn end_input(&self) {
        self.input.borrow_mut().ended = true;
        self.wake_child(Readiness::READABLE);
    }

    /// Closes the child at once, and gives the parent none of the output that it still has.
    pub fn abort(&self, cause: Option<Error>) {
        self.set_paused(true);
        if let Some(child) = self.child() {
            cause.into_iter().for_each(|cause| child.raise(cause));
            child.abort_soon();
        }
    }

    pub fn set_paused(&self, paused: bool) {
        self.output.borrow_mut().paused = paused;
        if !paused {
            self.retry_output();
        }
    }

    /// Returns false if it is waiting already.
    pub fn start_waiting(&self) -> bool {
        !self.waiting.replace(true)
    }

    pub fn stop_waiting(&self) {
        self.waiting.set(false);
        self.retry_output();
    }

    /// Makes the child offer its output again.
    fn retry_output(&self) {
        self.wake_child(Readiness::WRITABLE);
    }

    pub fn has_output(&self) -> bool {
        let output = self.output.borrow();
        output.offered > 0 && !output.paused
    }

    /// The next thing to tell the parent's stage.
    pub fn next_event(&self, parent_has_room: bool) -> Option<ChildEvent<W>> {
        let consumed = std::mem::take(&mut self.input.borrow_mut().consumed);
        if consumed > 0 {
            return Some(ChildEvent::Consumed(consumed));
        }
        let gives = parent_has_room && self.has_output();
        let mut output = self.output.borrow_mut();
        if gives {
            (output.offered, output.taken, output.flush_due) = (output.offered - 1, output.taken + 1, true);
            return output.messages.pop_front().map(ChildEvent::Write);
        }
        if std::mem::take(&mut output.flush_due) {
            self.retry_output();
            return Some(ChildEvent::Flush);
        }
        let notice = output.notices.pop_front();
        self.called.set(notice.is_some());
        notice
    }
}

/// The child's transport.
pub(super) struct ChildEnd<R, W> {
    pub link: Rc<Link<R, W>>,
    /// Has the parent's stage take every event: now if the parent is idle.
    pub call_parent: Box<dyn Fn()>,
}

impl<R: 'static, W: 'static> ChildEnd<R, W> {
    fn call(&self) {
        if !self.link.called.replace(true) {
            (self.call_parent)();
        }
    }

    fn tell(&self, notice: ChildEvent<W>) {
        self.link.output.borrow_mut().notices.push_back(notice);
        self.call();
    }
}

impl<R: 'static, W: 'static> Transport for ChildEnd<R, W> {
    fn end_round(&mut self, _: &Core) {
        if self.link.input.borrow().consumed > 0 {
            self.call();
        }
    }

    fn send(&mut self, _: &Core, flushed: usize) -> Sent {
        let mut output = self.link.output.borrow_mut();
        output.offered = flushed - output.taken;
        drop(output);
        if self.link.has_output() && !self.link.waiting.get() {
            self.call();
        }
        match std::mem::take(&mut self.link.output.borrow_mut().taken) {
            0 => Sent::Blocked,
            taken => Sent::Took(taken),
        }
    }

    fn unqueue(&mut self, range: Range<usize>) {
        let mut output = self.link.output.borrow_mut();
        let place = |at: usize| at.saturating_sub(output.taken).min(output.messages.len());
        let range = place(range.start)..place(range.end);
        output.offered = output.offered.min(range.start);
        let dropped: Vec<W> = output.messages.drain(range).collect();
        drop((output, dropped));
    }

    fn user_event(&mut self, _: &Core, event: UserEvent) {
        self.tell(ChildEvent::User(event));
    }

    fn shutdown_output(&mut self, _: &Core) -> Result<()> {
        self.tell(ChildEvent::OutputShutdown);
        Ok(())
    }

    fn close(&mut self, _: &Core) {
        self.link.output.borrow_mut().offered = 0;
        let mut input = self.link.input.borrow_mut();
        let (unread, pause) = (std::mem::take(&mut input.messages), input.pause.take());
        // The peer is owed the room that dropped input took up, too.
        input.consumed += unread.iter().map(|(_, size)| size).sum::<usize>();
        input.ended = true;
        drop((input, unread, pause));
        self.tell(ChildEvent::Closed);
    }
}

impl<R: 'static, W: 'static> Port for ChildEnd<R, W> {
    type Reads = R;
    type Writes = W;

    fn read(&mut self, core: &Core) -> Option<R> {
        let mut input = self.link.input.borrow_mut();
        let Some((msg, size)) = input.messages.pop_front() else {
            if input.ended {
                core.input_ended(None)
            } else {
                core.read_blocked()
            }
            return None;
        };
        input.cost -= size + ENTRY_COST;
        input.consumed += size;
        if input.cost <= input.limit / 2 {
            input.pause = None;
        }
        // The loop counted these bytes when the parent read them.
        core.did_read(0, true);
        if input.messages.is_empty() && !input.ended {
            core.read_blocked();
        }
        Some(msg)
    }

    fn write(&mut self, core: &Core, msg: W) {
        let size = self.link.sizes.1(&msg);
        self.link.output.borrow_mut().messages.push_back(msg);
        core.queued_message(size);
    }
}
