//! The channel's state, as a callback sees it.

use super::Context;
use crate::Result;
use crate::channel::{AnyChannel, Channel, ChannelConfig, ChannelId, KeepOpen, LocalChannel, SendProgress};
use crate::pipeline::Handler;
use std::net::SocketAddr;
use std::time::Instant;

impl<H: Handler> Context<'_, H> {
    /// The handle that writes from the tail, from any thread. Fails unless the pipeline accepts `W`.
    pub fn channel<W: 'static>(&self) -> Result<Channel<W>> {
        self.core.check_accepts::<W>()?;
        Ok(Channel::assume(self.core.handle()))
    }

    /// The handle for this loop only. Fails unless the pipeline accepts `W`.
    pub fn local_channel<W: 'static>(&self) -> Result<LocalChannel<W>> {
        self.core.check_accepts::<W>()?;
        Ok(LocalChannel::assume(self.core.share()))
    }

    /// The handle that does everything but write.
    pub fn any_channel(&self) -> AnyChannel {
        self.core.handle()
    }

    /// The channel's id.
    pub fn id(&self) -> ChannelId {
        self.core.id()
    }

    /// The channel's settings.
    #[inline]
    pub fn config(&self) -> &ChannelConfig {
        self.core.config()
    }

    /// The peer's address; on a datagram channel, the sender of the datagram being read.
    pub fn peer_addr(&self) -> Option<SocketAddr> {
        self.core.peer()
    }

    /// Replaces the peer's address, as when a proxy names the true client.
    pub fn set_peer_addr(&mut self, peer: SocketAddr) {
        self.core.set_peer(peer);
    }

    /// The socket's own address, if it is an IP socket.
    pub fn local_addr(&self) -> Option<SocketAddr> {
        self.core.local_addr()
    }

    /// The channel's attribute of type `T`.
    pub fn attr<T: Clone + Send + Sync + 'static>(&self) -> Option<T> {
        self.core.existing_handle()?.attr()
    }

    /// Sets the channel's attribute of type `T`, and returns the one that it had.
    pub fn set_attr<T: Send + Sync + 'static>(&mut self, value: T) -> Option<T> {
        self.core.handle().set_attr(value)
    }

    /// Whether the channel is connected (or bound), and not yet closed.
    pub fn is_active(&self) -> bool {
        self.core.is_active()
    }

    /// Whether the connection has failed, as on a reset. In `decode_last` it means that the input was cut short.
    pub fn is_broken(&self) -> bool {
        self.core.is_broken()
    }

    /// Whether the channel is closing because of a panic, or of an error that no stage took.
    /// A protocol's `close` callback can then tell the peer so.
    pub fn has_failed(&self) -> bool {
        self.core.has_failed()
    }

    /// Whether writes are taken and the bytes pending are under the high water mark.
    #[inline]
    pub fn is_writable(&self) -> bool {
        self.core.is_writable()
    }

    /// Makes the channel unwritable for a reason of the caller's own, numbered 1 to 31.
    ///
    /// # Panics
    /// If `reason` is out of that range.
    pub fn set_user_writability(&mut self, reason: u8, writable: bool) {
        assert!((1..=31).contains(&reason), "a user's writability flag is numbered 1 to 31, not {reason}");
        self.core.set_user_writability(reason, writable);
    }

    /// What counts against the water marks: bytes queued, and a fixed charge for each entry.
    pub fn pending_bytes(&self) -> usize {
        self.core.pending()
    }

    /// Counts output that this stage holds back (or, if negative, has let go) as pending, so that
    /// back-pressure and the hard cap cover it.
    pub fn count_buffered(&mut self, change: isize) {
        self.core.count_buffered(change);
    }

    /// How far sending has come. The channel keeps these figures from the first call on.
    pub fn send_progress(&self) -> SendProgress {
        self.core.send_progress()
    }

    /// Whether a `channel_read_complete` is still to come, so that work such as encrypting can wait for it.
    #[inline]
    pub fn is_in_read_round(&self) -> bool {
        self.core.is_in_round()
    }

    /// Whether the channel reads by itself.
    pub fn is_auto_read(&self) -> bool {
        self.core.is_auto_read()
    }

    /// Turns automatic reading on or off. While it is off, each [`read`](Self::read) gets one buffer.
    pub fn set_auto_read(&mut self, on: bool) {
        self.core.set_auto_read(on);
    }

    /// Says that a reply is still being worked out: the peer's EOF and a graceful shutdown wait for
    /// the guard to drop before they close the channel. Offloads and futures do so by themselves.
    pub fn keep_open(&self) -> KeepOpen {
        KeepOpen::new(self.core)
    }

    /// The time on the loop's clock, which tests can set by hand.
    pub fn now(&self) -> Instant {
        self.core.executor().now()
    }

    /// When the loop last woke up: a little before [`now`](Self::now), and free to read.
    #[inline]
    pub fn turn_time(&self) -> Instant {
        self.core.executor().turn_time()
    }
}
