//! What a channel needs from a socket, or from whatever stands in for one.

use super::{Address, ChannelError, Core};
use crate::buffer::{ByteBuf, FileRegion};
use crate::executor::Readiness;
use crate::pipeline::UserEvent;
use crate::{Error, Result};
use std::any::Any;
use std::ops::Range;

/// How an attempt to send went. Amounts are bytes on a byte stream, and messages on anything else.
pub(crate) enum Sent {
    Took(usize),
    /// It takes nothing until it reports that it is writable.
    Blocked,
    /// These were dropped, and the rest may still go.
    Rejected(usize, Error),
    /// Nothing more can be sent.
    Failed(Error),
}

/// The part of a transport that names no message type.
pub(crate) trait Transport: Any {
    fn on_ready(&mut self, _: &Core, _: Readiness) {}

    /// Reports its outcome with [`Core::opened`], as `connect` does.
    fn bind(&mut self, core: &Core, _: Address) {
        core.opened(Err(ChannelError::Unsupported("bind").into()));
    }

    fn connect(&mut self, core: &Core, _: Address) {
        core.opened(Err(ChannelError::Unsupported("connect").into()));
    }

    /// Starts or stops asking the loop for readiness.
    fn set_registered(&mut self, _: &Core, _: bool) -> Result<()> {
        Ok(())
    }

    fn end_round(&mut self, _: &Core) {}

    /// Sends, and takes out of its queue, up to `flushed` from the front.
    fn send(&mut self, core: &Core, flushed: usize) -> Sent;

    /// Takes messages out of its queue unsent. The channel sees to its own byte queue.
    fn unqueue(&mut self, _: Range<usize>) {}

    /// An outbound user event that passed every stage.
    fn user_event(&mut self, _: &Core, _: UserEvent) {}

    fn shutdown_output(&mut self, _: &Core) -> Result<()> {
        Ok(())
    }

    /// Reads and drops some input for a closing channel. Returns whether the input has ended.
    fn discard_input(&mut self, _: &Core) -> bool {
        true
    }

    /// Whether closing has to wait for the peer's EOF, lest unread input reset the connection.
    fn lingers(&self) -> bool {
        false
    }

    fn close(&mut self, core: &Core);
}

/// A transport with its message types.
pub(crate) trait Port: Transport {
    type Reads: 'static;
    type Writes: 'static;

    /// Whether it writes from the channel's byte queue. If not, it queues messages itself and tells
    /// the channel of each with [`Core::queued_message`].
    const BYTE_STREAM: bool = false;

    /// Reads once, and reports with [`Core::did_read`], [`Core::read_blocked`] or [`Core::input_ended`].
    fn read(&mut self, core: &Core) -> Option<Self::Reads>;

    /// The same, onto the end of a partial message. Returns whether it added any bytes.
    fn extend(&mut self, _: &Core, _: &mut ByteBuf) -> bool {
        false
    }

    fn write(&mut self, core: &Core, msg: Self::Writes);

    fn write_file(&mut self, core: &Core, _: FileRegion) {
        core.write_failed(ChannelError::Unsupported("send a file region").into());
    }
}
