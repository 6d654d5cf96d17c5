//! The transport of an embedded channel: queues that a test fills and empties.

use crate::buffer::{ByteBuf, FileRegion};
use crate::channel::{ChannelError, Core, Port, Sent, Transport, message_size};
use crate::pipeline::UserEvent;
use crate::{Error, Result};
use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::ops::Range;
use std::rc::Rc;

pub(super) enum Input<R> {
    Message(R),
    Datagram(SocketAddr, R),
    End(Option<io::Error>),
}

pub(super) enum Output<W> {
    Message(W, Option<SocketAddr>),
    File(FileRegion),
}

pub(super) struct Wire<R, W> {
    pub input: VecDeque<Input<R>>,
    queued: VecDeque<Output<W>>,
    pub sent: VecDeque<(W, Option<SocketAddr>)>,
    pub files_sent: usize,
    pub events: VecDeque<UserEvent>,
    /// How many more messages the peer takes.
    pub window: usize,
    pub output_shut: bool,
}

impl<R, W> Default for Wire<R, W> {
    fn default() -> Self {
        let (input, queued, sent, events) = Default::default();
        Self { input, queued, sent, files_sent: 0, events, window: usize::MAX, output_shut: false }
    }
}

pub(super) struct WireEnd<R, W>(pub Rc<RefCell<Wire<R, W>>>);

/// The bytes of a region as a `W`, which has to be `ByteBuf`.
fn contents<W: 'static>(mut region: FileRegion) -> Result<W> {
    let mut bytes = ByteBuf::new();
    while !region.is_empty() {
        bytes.append(region.read_chunk(1 << 20).map_err(ChannelError::Write)?);
    }
    let bytes: Box<dyn Any> = Box::new(bytes);
    Ok(*bytes.downcast().map_err(|_| ChannelError::Unsupported("send a file region"))?)
}

impl<R: 'static, W: 'static> Transport for WireEnd<R, W> {
    fn send(&mut self, _: &Core, flushed: usize) -> Sent {
        let wire = &mut *self.0.borrow_mut();
        let count = flushed.min(wire.window);
        for _ in 0..count {
            let sent = match wire.queued.pop_front() {
                Some(Output::Message(msg, peer)) => (msg, peer),
                Some(Output::File(region)) => match contents(region) {
                    Ok(bytes) => {
                        wire.files_sent += 1;
                        (bytes, None)
                    }
                    Err(error) => return Sent::Failed(error),
                },
                None => break,
            };
            wire.sent.push_back(sent);
        }
        if wire.window < usize::MAX {
            wire.window -= count;
        }
        if count == 0 { Sent::Blocked } else { Sent::Took(count) }
    }

    fn unqueue(&mut self, range: Range<usize>) {
        let queued = &mut self.0.borrow_mut().queued;
        queued.drain(range.start.min(queued.len())..range.end.min(queued.len()));
    }

    fn user_event(&mut self, _: &Core, event: UserEvent) {
        self.0.borrow_mut().events.push_back(event);
    }

    fn shutdown_output(&mut self, _: &Core) -> Result<()> {
        self.0.borrow_mut().output_shut = true;
        Ok(())
    }

    fn close(&mut self, _: &Core) {
        let mut wire = self.0.borrow_mut();
        wire.output_shut = true;
        wire.input.clear();
    }
}

impl<R: 'static, W: 'static> Port for WireEnd<R, W> {
    type Reads = R;
    type Writes = W;

    fn read(&mut self, core: &Core) -> Option<R> {
        let mut wire = self.0.borrow_mut();
        let msg = match wire.input.pop_front() {
            Some(Input::Message(msg)) => msg,
            Some(Input::Datagram(sender, msg)) => {
                core.begin_datagram(Some(sender));
                msg
            }
            Some(Input::End(failure)) => {
                core.input_ended(failure.map(|error| Error::from(ChannelError::Read(error))));
                return None;
            }
            None => {
                core.read_blocked();
                return None;
            }
        };
        core.did_read(message_size(&msg), true);
        if wire.input.is_empty() {
            core.read_blocked();
        }
        Some(msg)
    }

    fn write(&mut self, core: &Core, msg: W) {
        let size = message_size(&msg);
        self.0.borrow_mut().queued.push_back(Output::Message(msg, core.peer()));
        core.queued_message(size);
    }

    fn write_file(&mut self, core: &Core, region: FileRegion) {
        self.0.borrow_mut().queued.push_back(Output::File(region));
        core.queued_message(0);
    }
}
