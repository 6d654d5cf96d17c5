//! The handle that names no message type.

use super::shared::Shared;
use super::{Channel, ChannelId};
use crate::Result;
use crate::buffer::FileRegion;
use crate::channel::{ChannelConfig, WritePromise};
use crate::executor::Submit;
use crate::pipeline::op::{MessageType, Op};
use crate::pipeline::{Context, Description, Handler, SkipFlags, UserEvent};
use crate::promise::{ChannelFuture, Promise};
use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// A channel of any pipeline, usable from any thread: everything but writing messages.
///
/// Operations start at the tail. They take effect in the order made, each between two callbacks.
#[derive(Clone)]
pub struct AnyChannel(pub(super) Arc<Shared>);

impl AnyChannel {
    /// The handle that writes, if the pipeline accepts `W`.
    pub fn typed<W: 'static>(&self) -> Result<Channel<W>> {
        self.details().accepts.expect(MessageType::of::<W>())?;
        Ok(Channel::assume(self.clone()))
    }

    /// The channel's id.
    pub fn id(&self) -> ChannelId {
        self.0.id
    }

    /// The listener that accepted it.
    pub fn parent(&self) -> Option<&AnyChannel> {
        self.0.setup.parent.as_ref()
    }

    /// Its settings.
    #[inline]
    pub fn config(&self) -> &ChannelConfig {
        &self.0.setup.config
    }

    /// The socket's own address, if it is an IP socket.
    pub fn local_addr(&self) -> Option<SocketAddr> {
        self.details().local
    }

    /// The peer's address, if it is an IP socket.
    pub fn peer_addr(&self) -> Option<SocketAddr> {
        self.details().peer
    }

    /// Whether it has not begun to close.
    pub fn is_open(&self) -> bool {
        self.0.open.load(Acquire)
    }

    /// Whether it is open, and connected or bound.
    pub fn is_active(&self) -> bool {
        self.0.active.load(Acquire)
    }

    /// Whether writes are taken, and the bytes pending are under the high water mark.
    pub fn is_writable(&self) -> bool {
        !self.0.unwritable.load(Acquire) && !self.0.refusing.load(Acquire)
    }

    /// What was pending when the channel last ran, plus writes still on their way to it.
    #[inline]
    pub fn pending_bytes(&self) -> usize {
        self.0.pending.load(Relaxed) + self.in_transit()
    }

    /// Succeeds once the writes made before this call have arrived and the channel is writable.
    /// Fails if it closes first. This is how a producer on another thread waits for room.
    ///
    /// An unwritable channel is flushed, since nothing else would make room.
    pub fn writable(&self) -> ChannelFuture {
        self.ask(|core, reply| {
            core.submit(|core, pipe| {
                if core.is_refusing() {
                    reply.try_failure(core.handle().refused());
                    return;
                }
                core.wait_until_writable(reply.into_promise());
                if !core.is_writable() {
                    pipe.flush(core);
                }
            });
        })
    }

    /// Its attribute of type `T`.
    pub fn attr<T: Clone + Send + Sync + 'static>(&self) -> Option<T> {
        self.details().attributes.get_mut().cloned()
    }

    /// Sets its attribute of type `T`, and returns the one that it had.
    pub fn set_attr<T: Send + Sync + 'static>(&self, value: T) -> Option<T> {
        self.details().attributes.insert(value)
    }

    /// Takes its attribute of type `T` away.
    pub fn remove_attr<T: Send + Sync + 'static>(&self) -> Option<T> {
        self.details().attributes.remove()
    }

    /// Sends everything written so far.
    pub fn flush(&self) {
        let _ = self.on_loop(Submit::Essential, |core| core.flush_from_tail());
    }

    /// Queues part of a file until a flush. If the write fails, an error event on the channel says so.
    pub fn write_file(&self, region: FileRegion) {
        let _ = self.on_loop(Submit::Essential, |core| core.write_file_from_tail(region));
    }

    /// Writes and flushes part of a file. The future succeeds when the kernel has taken its last byte.
    pub fn send_file(&self, region: FileRegion) -> ChannelFuture {
        self.ask(|core, reply| {
            core.submit(|core, pipe| {
                if reply.set_uncancellable() {
                    let _tracking = core.track(WritePromise::of(reply.into_promise()));
                    pipe.operate(core, Op::WriteFile(region));
                    pipe.flush(core);
                }
            });
        })
    }

    /// Asks for one more buffer from the socket. Only needed with auto-read off.
    pub fn read(&self) {
        let _ =
            self.on_loop(Submit::Essential, |core| core.submit(|core, pipe| pipe.operate(core, Op::Read)));
    }

    /// Turns automatic reading on or off.
    pub fn set_auto_read(&self, on: bool) {
        let _ = self.on_loop(Submit::Essential, move |core| core.set_auto_read(on));
    }

    /// Raises a user event from the socket's end.
    pub fn fire_user_event_triggered(&self, event: impl Any + Send) {
        let _ = self.on_loop(Submit::Essential, |core| core.raise_user_event(UserEvent::new(event)));
    }

    /// Sends a user event from the tail toward the socket.
    pub fn user_outbound_event(&self, event: impl Any + Send) {
        let _ = self.on_loop(Submit::Essential, |core| {
            core.submit(|core, pipe| pipe.operate(core, Op::User(UserEvent::new(event))));
        });
    }

    /// Calls the pipeline's `T` (the last, if there are several) with its context, on the loop.
    /// The future fails if there is none.
    pub fn later<T: Handler>(
        &self,
        call: impl FnOnce(&mut T, &mut Context<'_, T>) + Send + 'static,
    ) -> ChannelFuture {
        self.query(call)
    }

    /// [`later`](Self::later), for the `T` that has this name.
    pub fn later_named<T: Handler>(
        &self,
        name: &'static str,
        call: impl FnOnce(&mut T, &mut Context<'_, T>) + Send + 'static,
    ) -> ChannelFuture {
        self.ask(move |core, reply| core.submit(move |core, pipe| core.visit(pipe, Some(name), call, reply)))
    }

    /// [`later`](Self::later), with an answer.
    pub fn query<T: Handler, A: Clone + Send + 'static>(
        &self,
        call: impl FnOnce(&mut T, &mut Context<'_, T>) -> A + Send + 'static,
    ) -> ChannelFuture<A> {
        self.ask(|core, reply| core.submit(|core, pipe| core.visit(pipe, None, call, reply)))
    }

    /// The pipeline as it is now.
    pub fn describe(&self) -> ChannelFuture<Description> {
        self.ask(|core, reply| core.submit(move |_, pipe| _ = reply.try_success(pipe.describe())))
    }

    /// Sends everything written, then FIN. Input goes on; later writes fail.
    pub fn shutdown_output(&self) -> ChannelFuture {
        self.operate(SkipFlags::SHUTDOWN_OUTPUT, || Op::ShutdownOutput)
    }

    /// Stops watching the socket.
    pub fn deregister(&self) -> ChannelFuture {
        self.operate(SkipFlags::DEREGISTER, || Op::Deregister)
    }

    fn operate(&self, which: SkipFlags, op: fn() -> Op<'static>) -> ChannelFuture {
        self.ask(move |core, reply| {
            core.submit(move |core, pipe| {
                if reply.set_uncancellable() {
                    core.wait_for(which, reply.into_promise());
                    pipe.operate(core, op());
                }
            });
        })
    }

    /// Watches the socket again, on the same loop: handlers need not be `Send`, so they cannot move.
    pub fn register(&self) -> ChannelFuture {
        self.ask(|core, reply| core.submit(move |core, pipe| _ = reply.try_complete(core.register(pipe))))
    }

    /// Sends everything written, flushed or not, then FIN, then drains the input and closes.
    /// The future fails if output could not be sent.
    pub fn close(&self) -> ChannelFuture {
        /// A channel that is gone is as closed as can be.
        struct Closing(Option<Promise>);

        impl Drop for Closing {
            fn drop(&mut self) {
                self.0.take().inspect(|promise| _ = promise.try_success(()));
            }
        }

        let promise = Promise::on(&self.0.remote);
        let future = promise.future();
        let mut closing = Closing(Some(promise));
        let _ = self.on_loop(Submit::Essential, move |core| {
            if let Some(promise) = std::mem::take(&mut closing.0).filter(Promise::set_uncancellable) {
                core.wait_for(SkipFlags::CLOSE, promise);
                core.close_from(None);
            }
            drop(closing);
        });
        future
    }

    /// Closes the socket now. Queued writes fail.
    pub fn abort(&self) -> ChannelFuture {
        let _ = self.on_loop(Submit::Essential, |core| core.submit(|core, _| core.abort_soon()));
        self.closed()
    }

    /// Succeeds when the socket has closed, for whatever reason.
    pub fn closed(&self) -> ChannelFuture {
        self.close_future()
    }
}

impl<T: Clone + Send + 'static> ChannelFuture<T> {
    /// Closes `channel` if this future fails.
    pub fn close_on_failure(&self, channel: &AnyChannel) {
        let channel = channel.clone();
        self.add_listener(move |result| {
            if result.is_err() {
                channel.close();
            }
        });
    }
}

impl PartialEq for AnyChannel {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for AnyChannel {}

impl Hash for AnyChannel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl fmt::Debug for AnyChannel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Channel").field("id", &self.0.id.0).field("peer", &self.peer_addr()).finish()
    }
}
