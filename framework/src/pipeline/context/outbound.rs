//! Operations toward the socket.

use super::{Context, Notification};
use crate::buffer::FileRegion;
use crate::channel::{Address, WritePromise};
use crate::pipeline::op::Op;
use crate::pipeline::{Handler, IntoWritten, SkipFlags, UserEvent};
use crate::promise::ChannelFuture;
use std::any::Any;
use std::net::SocketAddr;

impl<H: Handler> Context<'_, H> {
    /// Passes a message to the stages toward the socket, where it is queued until a flush.
    /// If the write fails, an error event says so.
    #[inline(always)]
    pub fn write(&mut self, msg: impl IntoWritten<H::Writes>) {
        self.before_calling_out();
        self.up.write(self.core, msg.into_written());
    }

    /// Sends everything written so far. Flushes during one read round share one system call after it.
    #[inline(always)]
    pub fn flush(&mut self) {
        self.before_calling_out();
        self.pass_flush();
    }

    #[inline(always)]
    fn pass_flush(&mut self) {
        self.forwarding(SkipFlags::FLUSH);
        self.up.flush(self.core);
    }

    /// [`write`](Self::write), then [`flush`](Self::flush).
    #[inline(always)]
    pub fn write_and_flush(&mut self, msg: impl IntoWritten<H::Writes>) {
        self.write(msg);
        self.pass_flush();
    }

    /// Queues part of a file, which the kernel sends without a copy unless a stage needs the bytes.
    pub fn write_file(&mut self, region: FileRegion) {
        self.before_calling_out();
        self.up.operate(self.core, Op::WriteFile(region));
    }

    /// Writes and flushes. The future succeeds when the kernel has taken the last byte.
    pub fn send(&mut self, msg: impl IntoWritten<H::Writes>) -> ChannelFuture {
        self.track(|ctx| ctx.write_and_flush(msg))
    }

    /// Gives one future for all that `writes` writes, files included. Until they are flushed,
    /// cancelling it takes them out of the queue.
    pub fn track(&mut self, writes: impl FnOnce(&mut Self)) -> ChannelFuture {
        let (promise, future) = WritePromise::new(self.core);
        self.fulfil(promise, writes);
        future
    }

    /// The promise of the write that is passing through this callback; empty if nobody waits on it.
    ///
    /// A stage that keeps a message past a flush keeps this with it, and later writes under
    /// [`fulfil`](Self::fulfil). A stage whose output depends on earlier output takes it too, since
    /// a write whose promise was taken can no longer be cancelled.
    #[inline]
    pub fn promise(&self) -> WritePromise {
        self.core.current_promise()
    }

    /// Makes what `writes` writes count toward a promise kept from an earlier callback.
    #[inline]
    pub fn fulfil(&mut self, promise: WritePromise, writes: impl FnOnce(&mut Self)) {
        let _tracking = self.core.track(promise);
        writes(self);
    }

    /// Writes one datagram to `peer`, where a plain write goes to the sender of the datagram being read.
    pub fn write_to(&mut self, peer: SocketAddr, msg: impl IntoWritten<H::Writes>) {
        let current = self.core.replace_peer(Some(peer));
        self.write(msg);
        self.core.replace_peer(current);
    }

    /// Passes a value of any type to the earlier stages' `user_outbound_event`.
    pub fn user_outbound_event(&mut self, event: impl Any) {
        self.up.operate(self.core, Op::User(UserEvent::new(event)));
    }

    /// The first callback to return is blamed for a stall, so the time spent so far is claimed here.
    #[inline(always)]
    fn before_calling_out(&self) {
        crate::executor::stall::check(|| self.name());
    }

    fn operate(&mut self, which: SkipFlags, op: Op<'_>) {
        self.before_calling_out();
        self.forwarding(which);
        self.up.operate(self.core, op);
    }

    /// Asks for one more buffer from the socket. Only needed with auto-read off.
    pub fn read(&mut self) {
        self.operate(SkipFlags::READ, Op::Read);
    }

    /// Passes on a `bind`, perhaps with another address.
    pub fn bind(&mut self, addr: impl Into<Address>) {
        self.operate(SkipFlags::BIND, Op::Bind(addr.into()));
    }

    /// Passes on a `connect`, perhaps with another address.
    pub fn connect(&mut self, addr: impl Into<Address>) {
        self.operate(SkipFlags::CONNECT, Op::Connect(addr.into()));
    }

    /// Sends everything written, then FIN. Input goes on; later writes fail.
    pub fn shutdown_output(&mut self) {
        self.operate(SkipFlags::SHUTDOWN_OUTPUT, Op::ShutdownOutput);
    }

    /// Stops watching the socket, until [`AnyChannel::register`](crate::channel::AnyChannel::register).
    pub fn deregister(&mut self) {
        self.operate(SkipFlags::DEREGISTER, Op::Deregister);
    }

    /// Closes the channel and loses no output: sends everything written, flushed or not, then FIN,
    /// then drains the input. It starts when this callback has returned and what it fired is delivered.
    pub fn close(&mut self) {
        if self.running == SkipFlags::CLOSE {
            self.notification = Notification::Onward;
        } else {
            self.core.close_from(Some(self.state.id(self.core)));
        }
    }

    /// Closes the socket without sending what is queued, and without asking any stage.
    pub fn abort(&mut self) {
        self.core.abort_soon();
    }

    /// Makes the close that follows the peer's EOF pass through the `close` callbacks, which it
    /// otherwise does not: for a stage that has last words to send.
    pub fn see_every_close(&mut self) {
        self.core.close_through_pipeline();
    }
}
