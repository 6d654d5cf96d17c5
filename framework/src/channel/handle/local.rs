//! Writing to a channel from its own loop.

use super::{AnyChannel, Channel, ChannelId, Reply, TRANSIT_COST, message_size};
use crate::buffer::FileRegion;
use crate::channel::head::Pipe;
use crate::channel::{Core, ReadPause, WritePromise};
use crate::pipeline::op::{MessageType, Op};
use crate::promise::{ChannelFuture, Promise};
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

/// A channel on the current loop. It writes from the tail with no queue and no copy, so its messages
/// need not be `Send`. Flushes share one system call when the loop finishes its current phase,
/// except that a first one of 16 KiB or more goes at once.
pub struct LocalChannel<W = crate::buffer::ByteBuf>(Rc<Core>, PhantomData<fn(W)>);

impl<W: 'static> LocalChannel<W> {
    pub(crate) fn assume(core: Rc<Core>) -> Self {
        Self(core, PhantomData)
    }

    /// Queues a message until a flush. If the write fails, an error event on that channel says so.
    #[inline]
    pub fn write(&self, msg: impl Into<W>) {
        self.0.write_from_tail(msg.into(), false, None);
    }

    /// As [`AnyChannel::write_file`].
    pub fn write_file(&self, region: FileRegion) {
        self.0.write_file_from_tail(region);
    }

    /// Sends everything written so far.
    #[inline]
    pub fn flush(&self) {
        self.0.flush_from_tail();
    }

    /// [`write`](Self::write), then [`flush`](Self::flush).
    #[inline]
    pub fn write_and_flush(&self, msg: impl Into<W>) {
        self.0.write_from_tail(msg.into(), true, None);
    }

    /// Writes and flushes. The future succeeds when the kernel has taken the last byte.
    pub fn send(&self, msg: impl Into<W>) -> ChannelFuture {
        let (reply, future) = Reply::new(Promise::on(self.0.executor().remote()));
        self.0.write_from_tail(msg.into(), true, Some(reply));
        future
    }

    /// The channel's id.
    pub fn id(&self) -> ChannelId {
        self.0.id()
    }

    /// Whether it is open and connected.
    pub fn is_active(&self) -> bool {
        self.0.is_active()
    }

    /// Whether writes are taken, and the bytes pending are under the high water mark.
    #[inline]
    pub fn is_writable(&self) -> bool {
        self.0.is_writable()
    }

    /// What counts against the water marks.
    pub fn pending_bytes(&self) -> usize {
        self.0.pending()
    }

    /// Pauses that channel's input, as [`Context::pause_reads`](crate::pipeline::Context::pause_reads) does.
    pub fn pause_reads(&self) -> ReadPause {
        ReadPause::new(&self.0)
    }

    /// The handle for any thread, which has the other operations too.
    pub fn channel(&self) -> Channel<W> {
        Channel::assume(self.0.handle())
    }

    /// As [`AnyChannel::shutdown_output`].
    pub fn shutdown_output(&self) -> ChannelFuture {
        self.any().shutdown_output()
    }

    /// As [`AnyChannel::close`].
    pub fn close(&self) -> ChannelFuture {
        self.any().close()
    }

    /// As [`AnyChannel::abort`].
    pub fn abort(&self) -> ChannelFuture {
        self.any().abort()
    }

    fn any(&self) -> AnyChannel {
        self.0.handle()
    }
}

impl<W> Clone for LocalChannel<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<W> fmt::Debug for LocalChannel<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalChannel").field("id", &self.0.id()).finish()
    }
}

impl Core {
    /// Writes through every stage: now if the pipeline is idle, and as a command if it is not.
    #[inline]
    pub(crate) fn write_from_tail<W: 'static>(&self, msg: W, flush: bool, reply: Option<Reply>) {
        let Some(mut pipe) = self.pipe_for_call() else { return self.queue_write(msg, flush, reply) };
        self.contain(|| {
            self.write_now(&mut *pipe, msg, flush, reply);
            self.send_if_large(&mut *pipe);
        });
        drop(pipe);
        self.wake();
    }

    /// A panic in `make` closes this channel.
    #[inline]
    pub(super) fn write_made<W: 'static>(&self, make: impl FnOnce() -> W, flush: bool, reply: Option<Reply>) {
        if let Some(msg) = self.contain(make) {
            self.write_from_tail(msg, flush, reply);
        }
    }

    /// Writes several messages with one visit to the pipeline. A panic in `msgs` closes this channel.
    #[inline]
    pub(crate) fn write_all_from_tail<W: 'static>(&self, msgs: impl Iterator<Item = W>, flush: bool) {
        let Some(mut pipe) = self.pipe_for_call() else {
            self.contain(|| msgs.for_each(|msg| self.queue_write(msg, false, None)));
            if flush {
                self.flush_from_tail();
            }
            return;
        };
        self.contain(|| {
            msgs.for_each(|msg| self.write_now(&mut *pipe, msg, false, None));
            if flush {
                pipe.flush(self);
            }
        });
        drop(pipe);
        self.wake();
    }

    #[inline(never)]
    fn queue_write<W: 'static>(&self, msg: W, flush: bool, reply: Option<Reply>) {
        if self.is_closed() {
            return;
        }
        let cost = (message_size(&msg) + TRANSIT_COST) as isize;
        self.submit(move |core, pipe| {
            core.count_buffered_quietly(-cost);
            core.write_now(pipe, msg, flush, reply);
            core.count_buffered(0);
        });
        self.count_buffered(cost);
    }

    #[inline]
    fn write_now<W: 'static>(&self, pipe: &mut dyn Pipe, msg: W, flush: bool, reply: Option<Reply>) {
        let _tracking = match reply {
            Some(reply) if !reply.set_uncancellable() => return,
            reply => reply.map(|reply| self.track(WritePromise::of(reply.into_promise()))),
        };
        let mut msg = Some(msg);
        pipe.write_any(self, &mut msg);
        if msg.is_some() {
            self.write_failed(self.accepts().mismatch(MessageType::of::<W>()));
        } else if flush {
            pipe.flush(self);
        }
    }

    pub(super) fn write_file_from_tail(&self, region: FileRegion) {
        self.submit(|core, pipe| pipe.operate(core, Op::WriteFile(region)));
    }

    pub(crate) fn flush_from_tail(&self) {
        let Some(mut pipe) = self.pipe_for_call() else { return self.submit(|core, pipe| pipe.flush(core)) };
        self.contain(|| pipe.flush(self));
        drop(pipe);
        self.wake();
    }
}
