//! From a new channel to an active one, and registration.

use super::flags::{Flags, Holds, Phase};
use super::{Core, NO_FD};
use crate::Result;
use crate::buffer::OutBuf;
use crate::channel::head::{Assembly, Pipe};
use crate::channel::{ChannelError, ChannelId, Port, Role, Setup};
use crate::executor::{self, Executor};
use crate::pipeline::event::Event;
use crate::pipeline::op::{MessageType, Op};
use crate::pipeline::{SkipFlags, Stage};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

impl Core {
    /// A channel with no pipeline yet. [`start`](Self::start) must follow.
    pub(crate) fn new(executor: &Rc<Executor>, setup: Arc<Setup>) -> Rc<Self> {
        let mut flags = Flags::WRITABLE;
        flags.set(Flags::AUTO_READ, setup.config.auto_read);
        if setup.role == Role::Connection {
            let counters = executor.counters();
            counters.connections.update(|open| open + 1);
            counters.connections_total.update(|total| total + 1);
        }
        executor.insert(|key| {
            Rc::new_cyclic(|this| Self {
                flags: Cell::new(flags),
                phase: Cell::new(Phase::Open),
                holds: Cell::new(Holds::empty()),
                wanted_holds: Cell::new(Holds::empty()),
                reads_left: Cell::new(0),
                event: Cell::new(None),
                event_callback: Cell::new(SkipFlags::empty()),
                out: RefCell::new(OutBuf::new()),
                flushed: Cell::new(0),
                room: Cell::new(setup.config.high_water_mark.min(setup.config.max_pending)),
                reported: Cell::new(0),
                pipe: RefCell::new(None),
                accepts: Cell::new(MessageType::of::<()>()),
                last_stage_id: Cell::new(0),
                rare: RefCell::new(None),
                timers: Cell::default(),
                id: ChannelId::next(),
                key,
                fd: Cell::new(NO_FD),
                peer: Cell::new(None),
                setup,
                executor: executor.clone(),
                this: this.clone(),
                handle: OnceCell::new(),
            })
        })
    }

    /// Builds the pipeline, registers the channel and tells its handlers. If `connected`, it turns active too.
    pub(crate) fn start<T: Port, S: Stage<Reads = T::Reads, Writes = T::Writes>>(
        &self,
        mut port: T,
        connected: bool,
        build: impl FnOnce(&Self) -> Result<S>,
    ) -> Result<()> {
        self.put(Flags::CONNECTED, connected);
        self.accepts.set(MessageType::of::<S::Accepts>());
        let built = port.set_registered(self, true).and_then(|()| {
            executor::catch(|| {
                self.setup.attributes.iter().for_each(|set| set(&self.handle()));
                build(self)
            })?
        });
        match built {
            Ok(stage) => {
                self.begin(Box::new(Assembly { port, stage }));
                Ok(())
            }
            Err(error) => {
                self.finish_close(&mut port, Some(error.clone()));
                self.retire();
                Err(error)
            }
        }
    }

    fn begin(&self, pipe: Box<dyn Pipe>) {
        self.set(Flags::REGISTERED);
        self.set_accepts(pipe.accepts());
        *self.pipe.borrow_mut() = Some(pipe);
        self.drive(|pipe| {
            pipe.operate(self, Op::Start);
            pipe.pump(self, Some(Event::Registered));
            // Commands first: a channel closed on registration never turns active.
            self.deliver(pipe);
            self.put(Flags::ANNOUNCE_DUE, self.is_active() && !self.has(Flags::CLOSE_STARTED));
        });
    }

    /// Has `then` hear how the next bind or connect ends, or that the channel closed first.
    pub(crate) fn on_opened(&self, then: impl FnOnce(&Self, Result<()>) + 'static) {
        if self.is_closed() {
            return then(self, Err(ChannelError::Closed.into()));
        }
        self.rare().opening = Some(Box::new(then));
    }

    /// The outcome of a bind or connect.
    pub(crate) fn opened(&self, result: Result<()>) {
        if result.is_ok() {
            self.set(Flags::CONNECTED | Flags::ANNOUNCE_DUE | Flags::WRITABLE);
            self.publish();
            self.record_peer_in_span();
        }
        let opening = self.rare().opening.take();
        match (opening, result) {
            (Some(then), result) => then(self, result),
            (None, Err(error)) => self.raise(error),
            (None, Ok(())) => {}
        }
    }

    pub(super) fn announce(&self, pipe: &mut dyn Pipe) {
        self.set(Flags::ANNOUNCED);
        pipe.pump(self, Some(Event::Active));
        self.read_if_auto(pipe);
    }

    pub(crate) fn begin_deregister(&self) {
        self.set(Flags::DEREGISTER_DUE);
    }

    pub(super) fn deregister(&self, pipe: &mut dyn Pipe) {
        let was_registered = self.take(Flags::REGISTERED);
        let result = if was_registered { pipe.transport().set_registered(self, false) } else { Ok(()) };
        self.complete_waiters(SkipFlags::DEREGISTER, &result);
        if was_registered {
            pipe.pump(self, Some(Event::Unregistered));
        }
    }

    pub(crate) fn register(&self, pipe: &mut dyn Pipe) -> Result<()> {
        match (self.is_open(), self.has(Flags::REGISTERED)) {
            (false, _) => Err(ChannelError::Closed)?,
            (_, true) => Err(ChannelError::AlreadyRegistered)?,
            _ => pipe.transport().set_registered(self, true)?,
        }
        self.set(Flags::REGISTERED);
        pipe.pump(self, Some(Event::Registered));
        self.read_if_auto(pipe);
        Ok(())
    }
}
