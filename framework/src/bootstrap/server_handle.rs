//! A listener that is running.

use crate::channel::AnyChannel;
use crate::event_loop::EventLoopGroup;
use crate::promise::{ChannelFuture, Promise};
use std::net::SocketAddr;
use std::time::Duration;

/// A bound listener. Dropping this handle does not stop it.
#[derive(Debug, Clone)]
pub struct Server<A = SocketAddr> {
    channel: AnyChannel,
    local_addr: A,
    /// The boss's, then the workers'.
    groups: [EventLoopGroup; 2],
}

impl<A: Clone> Server<A> {
    pub(super) fn new(channel: AnyChannel, local_addr: A, groups: [EventLoopGroup; 2]) -> Self {
        Self { channel, local_addr, groups }
    }

    /// The address that it listens on, with the real port if 0 was asked for.
    pub fn local_addr(&self) -> A {
        self.local_addr.clone()
    }

    /// The listener's channel.
    pub fn channel(&self) -> &AnyChannel {
        &self.channel
    }

    /// The loops that its connections run on.
    pub fn workers(&self) -> &EventLoopGroup {
        &self.groups[1]
    }

    /// Stops listening. Connections go on.
    pub fn close(&self) -> ChannelFuture {
        self.channel.close()
    }

    /// Succeeds when it has stopped listening.
    pub fn closed(&self) -> ChannelFuture {
        self.channel.closed()
    }

    /// Stops listening, lets connections finish, and stops its loops, with everything else on them.
    /// The future succeeds when they have ended, which takes 15 s at most.
    pub fn shutdown_gracefully(&self) -> ChannelFuture {
        self.shut_down(EventLoopGroup::shutdown_gracefully)
    }

    /// [`shutdown_gracefully`](Self::shutdown_gracefully), with the times of
    /// [`EventLoopGroup::shutdown_gracefully_with`].
    pub fn shutdown_gracefully_with(&self, quiet_period: Duration, timeout: Duration) -> ChannelFuture {
        self.shut_down(|group| group.shutdown_gracefully_with(quiet_period, timeout))
    }

    fn shut_down(&self, stop: impl Fn(&EventLoopGroup) -> ChannelFuture) -> ChannelFuture {
        let [boss, workers] = self.groups.each_ref().map(stop);
        let promise = Promise::new();
        let future = promise.future();
        boss.add_listener(move |first| {
            let first = first.clone();
            workers.add_listener(move |second| _ = promise.try_complete(first.and(second.clone())));
        });
        future
    }
}
