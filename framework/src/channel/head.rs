//! Where a pipeline meets its transport.

use super::{Core, Port, Transport};
use crate::buffer::ByteBuf;
use crate::pipeline::event::Event;
use crate::pipeline::op::{MessageType, Op, Query};
use crate::pipeline::stage::Upstream;
use crate::pipeline::{Description, Stage};
use std::any::Any;

/// A pipeline on its transport, with their types erased, so that the channel's logic is compiled once.
pub(crate) trait Pipe {
    /// Delivers all that can be delivered, and then `event` from the socket's end.
    fn pump(&mut self, core: &Core, event: Option<Event>);
    fn operate(&mut self, core: &Core, op: Op<'_>);
    fn flush(&mut self, core: &Core);
    /// `msg` is an `Option`, which is left full if its type is wrong.
    fn write_any(&mut self, core: &Core, msg: &mut dyn Any);
    fn accepts(&self) -> MessageType;
    fn describe(&self) -> Description;
    fn transport(&mut self) -> &mut dyn Transport;
}

pub(super) struct Assembly<T, S> {
    pub port: T,
    pub stage: S,
}

impl<T: Port, S: Stage<Reads = T::Reads, Writes = T::Writes>> Pipe for Assembly<T, S> {
    fn pump(&mut self, core: &Core, event: Option<Event>) {
        let mut head = Head { port: &mut self.port, event };
        loop {
            match self.stage.pull(core, &mut head) {
                Some(msg) => core.unhandled(msg),
                None if core.passing_event().is_empty() => return,
                None => core.event_reached_tail(),
            }
        }
    }

    fn operate(&mut self, core: &Core, op: Op<'_>) {
        self.stage.operate(core, &mut Head::new(&mut self.port), op);
    }

    fn flush(&mut self, core: &Core) {
        self.stage.flush(core, &mut Head::new(&mut self.port));
    }

    fn write_any(&mut self, core: &Core, msg: &mut dyn Any) {
        self.stage.write_any(core, &mut Head::new(&mut self.port), msg);
    }

    fn accepts(&self) -> MessageType {
        self.stage.accepts()
    }

    fn describe(&self) -> Description {
        self.stage.describe()
    }

    fn transport(&mut self) -> &mut dyn Transport {
        &mut self.port
    }
}

/// The first stage's upstream.
struct Head<'a, T> {
    port: &'a mut T,
    event: Option<Event>,
}

impl<'a, T> Head<'a, T> {
    #[inline(always)]
    fn new(port: &'a mut T) -> Self {
        Self { port, event: None }
    }
}

impl<T: Port> Upstream for Head<'_, T> {
    type Reads = T::Reads;
    type Writes = T::Writes;

    #[cold]
    #[inline(never)]
    fn pull(&mut self, core: &Core) -> Option<T::Reads> {
        if let Some(event) = self.event.take() {
            core.post(event);
        } else if core.may_read() {
            return self.port.read(core);
        } else {
            core.post_end_event();
        }
        None
    }

    #[cold]
    #[inline(never)]
    fn extend(&mut self, core: &Core, partial: &mut ByteBuf) -> bool {
        self.event.is_none() && core.may_read() && self.port.extend(core, partial)
    }

    #[inline]
    fn write(&mut self, core: &Core, msg: T::Writes) {
        if core.admit_write() {
            self.port.write(core, msg);
        }
    }

    #[inline(always)]
    fn is_direct(&self) -> bool {
        T::BYTE_STREAM
    }

    #[inline(always)]
    fn flush(&mut self, core: &Core) {
        if !(T::BYTE_STREAM && core.flush_plain_bytes()) {
            std::hint::cold_path();
            core.flush_queue(self.port);
        }
    }

    fn operate(&mut self, core: &Core, op: Op<'_>) {
        match op {
            Op::Read => core.want_read(),
            Op::WriteFile(region) if core.admit_write() => self.port.write_file(core, region),
            Op::Bind(addr) if core.is_open() => self.port.bind(core, addr),
            Op::Connect(addr) if core.is_open() => self.port.connect(core, addr),
            Op::User(event) => self.port.user_event(core, event),
            Op::ShutdownOutput => core.begin_output_shutdown(),
            Op::Close | Op::CloseFrom(_) => core.begin_close(),
            Op::Deregister => core.begin_deregister(),
            _ => {}
        }
    }

    fn find(&mut self, _: Query<'_>) -> Option<&mut dyn Any> {
        None
    }
}
