//! The group that broadcasts.

use super::recipients::{Everyone, Except, Matching, Selection};
use super::{AnyChannelGroup, Recipients};
use crate::buffer::ByteBuf;
use crate::channel::{AnyChannel, Channel, ChannelId};
use crate::promise::ChannelFuture;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

/// A set of channels that accept `W`, on any number of loops, to be written to together.
///
/// A channel leaves by itself when it closes. Clones are handles to the same set, for any thread and
/// for callbacks. Counting, removing and closing are on [`AnyChannelGroup`], which this dereferences to.
///
/// A broadcast reaches those who are members when it is made, in order with the caller's other writes
/// through handles. It costs one task for each other loop. There the message is converted into `W`
/// once, and each member is written a clone, so a `ByteBuf` or `Text` is shared.
///
/// ```
/// use netwright::{channel::ChannelGroup, prelude::*};
///
/// struct Relay(ChannelGroup);
///
/// #[handler]
/// impl Relay {
///     fn channel_active(&mut self, ctx: &mut Context<Self>) -> Result<()> {
///         self.0.add(&ctx.channel()?);
///         Ok(())
///     }
///
///     fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
///         self.0.except(ctx.id()).write_and_flush(Bytes::from(bytes));
///     }
/// }
/// ```
pub struct ChannelGroup<W = ByteBuf>(AnyChannelGroup, PhantomData<fn(W)>);

impl<W: 'static> ChannelGroup<W> {
    /// An empty group.
    pub fn new() -> Self {
        Self(AnyChannelGroup::new(), PhantomData)
    }

    /// Adds a channel. Returns false if it was a member already.
    pub fn add(&self, channel: &Channel<W>) -> bool {
        self.0.add(channel)
    }

    /// The member with this id.
    pub fn get(&self, id: ChannelId) -> Option<Channel<W>> {
        self.0.get(id).map(Channel::assume)
    }

    /// The members as they are now, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = Channel<W>> + use<W> {
        self.0.iter().map(Channel::assume)
    }

    /// Every member but one, usually the sender.
    pub fn except(&self, id: ChannelId) -> Recipients<'_, W, impl Selection + use<W>> {
        Recipients::new(&self.0, Except(id))
    }

    /// The members that `filter` accepts. It is asked about each on that member's loop.
    pub fn matching<F>(&self, filter: F) -> Recipients<'_, W, impl Selection + use<W, F>>
    where
        F: Fn(&AnyChannel) -> bool + Clone + Send + 'static,
    {
        Recipients::new(&self.0, Matching(filter))
    }

    /// Whether the group keeps up: at most 256 KiB of broadcasts are on their way to any loop, and
    /// every member that a broadcast left unwritable has recovered or gone.
    ///
    /// Broadcasts are taken either way. A producer that should not outrun its slowest reader stops
    /// while this is false.
    #[inline]
    pub fn is_writable(&self) -> bool {
        self.0.0.pressure.is_writable()
    }

    /// Succeeds once [`is_writable`](Self::is_writable) is true. Flush first: nothing else makes room.
    pub fn writable(&self) -> ChannelFuture {
        self.0.0.pressure.writable()
    }

    /// Flushes every member.
    pub fn flush(&self) {
        self.everyone().flush();
    }

    fn everyone(&self) -> Recipients<'_, W, Everyone> {
        Recipients::new(&self.0, Everyone)
    }
}

impl<W: Clone + 'static> ChannelGroup<W> {
    /// Queues a message on every member, until a flush. A write that fails is an error event on that member.
    pub fn write(&self, msg: impl Into<W> + Clone + Send + 'static) {
        self.everyone().write(msg);
    }

    /// [`write`](Self::write), then [`flush`](Self::flush).
    pub fn write_and_flush(&self, msg: impl Into<W> + Clone + Send + 'static) {
        self.everyone().write_and_flush(msg);
    }

    /// Writes several messages and flushes, visiting each member once.
    pub fn write_all_and_flush(&self, msgs: impl IntoIterator<Item: Into<W> + Clone + Send + 'static>) {
        self.everyone().write_all_and_flush(msgs);
    }

    /// [Sends](Channel::send) to every member, at the cost of a promise for each. The future is done
    /// when all of theirs are, and fails with the first error.
    pub fn send(&self, msg: impl Into<W> + Clone + Send + 'static) -> ChannelFuture {
        super::any::all(self.iter().map(|channel| channel.send(msg.clone())))
    }
}

impl<W> Deref for ChannelGroup<W> {
    type Target = AnyChannelGroup;

    fn deref(&self) -> &AnyChannelGroup {
        &self.0
    }
}

impl<W: 'static> Default for ChannelGroup<W> {
    fn default() -> Self {
        Self::new()
    }
}

impl<W> Clone for ChannelGroup<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<W> fmt::Debug for ChannelGroup<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
