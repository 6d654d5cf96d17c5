//! A listener that is running.

use crate::channel::AnyChannel;
use crate::event_loop::EventLoopGroup;
use crate::promise::{ChannelFuture, Promise};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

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
        self.shutdown_gracefully_with(Duration::from_secs(2), Duration::from_secs(15))
    }

    /// [`shutdown_gracefully`](Self::shutdown_gracefully), with the times of
    /// [`EventLoopGroup::shutdown_gracefully_with`].
    pub fn shutdown_gracefully_with(&self, quiet_period: Duration, timeout: Duration) -> ChannelFuture {
        let (began, [boss, workers]) = (Instant::now(), self.groups.clone());
        let boss_stopped = boss.shutdown_gracefully_with(quiet_period, timeout);
        if matches!(boss_stopped.result(), Some(Err(_))) {
            return boss_stopped;
        }
        let promise = Promise::new();
        promise.set_uncancellable();
        let future = promise.future();
        // Workers go on until the listener has closed, so that every connection it accepted is served.
        self.closed().add_listener(move |_| {
            let left = timeout.saturating_sub(began.elapsed());
            let workers_stopped = workers.shutdown_gracefully_with(quiet_period.min(left), left);
            boss_stopped.add_listener(move |first| {
                let first = first.clone();
                workers_stopped
                    .add_listener(move |second| _ = promise.try_complete(first.and(second.clone())));
            });
        });
        future
    }
}
