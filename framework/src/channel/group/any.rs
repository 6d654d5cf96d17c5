//! The group that names no message type.

use super::members::Group;
use crate::Error;
use crate::channel::{AnyChannel, ChannelId};
use crate::executor::Executor;
use crate::promise::{ChannelFuture, Promise};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A set of channels of any pipelines, listeners included, to be closed together.
///
/// A channel leaves by itself when it closes. Clones are handles to the same set, for any thread.
#[derive(Clone, Default)]
pub struct AnyChannelGroup(pub(super) Arc<Group>);

impl AnyChannelGroup {
    /// An empty group.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a channel. Returns false if it was a member already.
    pub fn add(&self, channel: &AnyChannel) -> bool {
        self.0.add(channel)
    }

    /// Takes a channel out, and leaves it open. Returns false if it was not a member.
    pub fn remove(&self, id: ChannelId) -> bool {
        self.0.remove(id)
    }

    /// Whether that channel is a member.
    pub fn contains(&self, id: ChannelId) -> bool {
        self.0.members().get(id).is_some()
    }

    /// The member with this id.
    pub fn get(&self, id: ChannelId) -> Option<AnyChannel> {
        self.0.members().get(id).cloned()
    }

    /// How many members it has.
    pub fn len(&self) -> usize {
        self.0.members().len()
    }

    /// Whether it has no members.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The members as they are now, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = AnyChannel> + use<> {
        let shards = self.0.members().shards();
        shards.into_iter().flat_map(|shard| Arc::unwrap_or_clone(shard.members)).map(|member| member.channel)
    }

    /// [Closes](AnyChannel::close) every member. The future is done when all have closed, and fails
    /// with the first error if any could not send its output.
    pub fn close(&self) -> ChannelFuture {
        all(self.iter().map(|channel| channel.close()))
    }

    /// [Aborts](AnyChannel::abort) every member. The future is done when all have closed.
    pub fn abort(&self) -> ChannelFuture {
        all(self.iter().map(|channel| channel.abort()))
    }

    /// Succeeds when all that are members now have closed, for whatever reason.
    pub fn closed(&self) -> ChannelFuture {
        all(self.iter().map(|channel| channel.closed()))
    }
}

impl fmt::Debug for AnyChannelGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChannelGroup").field("len", &self.len()).finish()
    }
}

/// Waits for every future, and then gives the first failure if there was one.
pub(super) fn all(futures: impl Iterator<Item = ChannelFuture>) -> ChannelFuture {
    struct Tally(Promise, OnceLock<Error>);

    impl Drop for Tally {
        fn drop(&mut self) {
            self.0.try_complete(self.1.take().map_or(Ok(()), Err));
        }
    }

    let promise = Promise::awaiting(0, |_| Executor::current().is_some());
    promise.set_uncancellable();
    let tally = Arc::new(Tally(promise, OnceLock::new()));
    for future in futures {
        let tally = tally.clone();
        future.add_listener(move |result| {
            if let Err(error) = result {
                tally.1.get_or_init(|| error.clone());
            }
        });
    }
    tally.0.future()
}
