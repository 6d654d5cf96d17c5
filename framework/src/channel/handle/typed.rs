//! The handle that writes.

use super::{AnyChannel, LocalChannel, message_size};
use crate::buffer::ByteBuf;
use crate::channel::Core;
use crate::executor::{LoopError, Submit};
use crate::promise::ChannelFuture;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Deref;

/// A channel whose pipeline accepts `W`. It is `Clone + Send + Sync` whatever `W` is, and writes from the tail.
///
/// A message is converted into `W` on the channel's loop: write `String` for `Text`, and `Bytes` or
/// `Vec<u8>` for `ByteBuf`. Everything else is on [`AnyChannel`], which this dereferences to.
pub struct Channel<W = ByteBuf>(AnyChannel, PhantomData<fn(W)>);

impl<W: 'static> Channel<W> {
    pub(crate) fn assume(channel: AnyChannel) -> Self {
        Self(channel, PhantomData)
    }

    /// Queues a message until a flush. If the write fails, an error event on the channel says so.
    #[inline]
    pub fn write(&self, msg: impl Into<W> + Send + 'static) {
        self.post::<false>(message_size(&msg), || msg.into());
    }

    /// [`write`](Self::write), then [`flush`](AnyChannel::flush).
    #[inline]
    pub fn write_and_flush(&self, msg: impl Into<W> + Send + 'static) {
        self.post::<true>(message_size(&msg), || msg.into());
    }

    /// [`write`](Self::write), for a message that has to be made on the loop.
    pub fn write_with(&self, make: impl FnOnce() -> W + Send + 'static) {
        self.post::<false>(message_size(&make), make);
    }

    /// Writes and flushes. The future succeeds when the kernel has taken the last byte.
    pub fn send(&self, msg: impl Into<W> + Send + 'static) -> ChannelFuture {
        self.send_sized(message_size(&msg), || msg.into())
    }

    /// [`send`](Self::send), for a message that has to be made on the loop.
    pub fn send_with(&self, make: impl FnOnce() -> W + Send + 'static) -> ChannelFuture {
        self.send_sized(message_size(&make), make)
    }

    /// The handle that writes with no queue, if this is the channel's loop and it has not ended.
    pub fn local(&self) -> Option<LocalChannel<W>> {
        self.0.core().map(LocalChannel::assume)
    }

    #[inline]
    pub(crate) fn post<const FLUSH: bool>(&self, size: usize, make: impl FnOnce() -> W + Send + 'static) {
        if let Some(core) = self.0.core() {
            return core.write_made(make, FLUSH, None);
        }
        if let Err(error) = self.0.post_write::<FLUSH, W, _>(size, make)
            && error.is::<LoopError>()
        {
            // The stream now has a hole, which the channel has to hear of.
            let _ = self.0.on_loop(Submit::Essential, |core| core.raise(error));
        }
    }

    fn send_sized(&self, size: usize, make: impl FnOnce() -> W + Send + 'static) -> ChannelFuture {
        let (reply, future) = self.0.reply();
        let write = |core: &Core| core.write_made(make, true, Some(reply));
        match self.0.core() {
            Some(core) => write(&core),
            None => {
                if let Err(error) = self.0.post_send(size, write) {
                    return ChannelFuture::done(Err(error));
                }
            }
        }
        future
    }
}

impl<W> Deref for Channel<W> {
    type Target = AnyChannel;

    fn deref(&self) -> &AnyChannel {
        &self.0
    }
}

impl<W> From<Channel<W>> for AnyChannel {
    fn from(channel: Channel<W>) -> Self {
        channel.0
    }
}

impl<W> Clone for Channel<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<W> PartialEq for Channel<W> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<W> Eq for Channel<W> {}

impl<W> Hash for Channel<W> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<W> fmt::Debug for Channel<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
