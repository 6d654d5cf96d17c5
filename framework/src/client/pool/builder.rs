//! A pool's settings.

use super::Pool;
use crate::bootstrap::{Bootstrap, Target};
use crate::channel::Channel;
use crate::client::time::limit_of;
use std::fmt;
use std::pin::Pin;
use std::time::Duration;

type HealthCheck<W> = Box<dyn Fn(Channel<W>) -> Pin<Box<dyn Future<Output = bool>>> + Send + Sync>;

/// The settings of a [`Pool`]. Each limit is for one loop.
#[must_use]
pub struct PoolBuilder<W> {
    pub(super) bootstrap: Bootstrap<Channel<W>>,
    pub(super) target: Target,
    pub(super) max_connections: usize,
    pub(super) max_waiting: usize,
    pub(super) acquire_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) health_check: Option<HealthCheck<W>>,
}

impl<W: 'static> PoolBuilder<W> {
    pub(super) fn new(bootstrap: Bootstrap<Channel<W>>, target: Target) -> Self {
        Self {
            bootstrap,
            target,
            max_connections: 16,
            max_waiting: 1024,
            acquire_timeout: Duration::from_secs(30),
            idle_timeout: Duration::from_secs(60),
            health_check: None,
        }
    }

    /// How many connections a loop may have, lent or idle. 16 by default.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[track_caller]
    pub fn max_connections(mut self, limit: usize) -> Self {
        assert!(limit > 0, "max_connections must be at least 1");
        self.max_connections = limit;
        self
    }

    /// How many callers may wait for a connection. Further ones fail at once. 1024 by default.
    pub fn max_waiting(mut self, limit: usize) -> Self {
        self.max_waiting = limit;
        self
    }

    /// How long an acquire may take: waiting, checking and connecting together. 30 s by default; zero is no limit.
    pub fn acquire_timeout(mut self, timeout: Duration) -> Self {
        self.acquire_timeout = limit_of(timeout);
        self
    }

    /// How long a connection may be idle before it is closed. 60 s by default; zero is no limit.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.idle_timeout = limit_of(timeout);
        self
    }

    /// Asks `check` about an idle connection before it is lent again, on its loop. One that fails is
    /// closed, and the next is tried. Without a check, a connection only has to be active.
    pub fn health_check<F>(mut self, check: impl Fn(Channel<W>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + 'static,
    {
        self.health_check = Some(Box::new(move |channel| Box::pin(check(channel))));
        self
    }

    /// Makes the pool. It connects only when asked for a connection.
    pub fn build(self) -> Pool<W> {
        Pool::with(self)
    }
}

impl<W> fmt::Debug for PoolBuilder<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolBuilder")
            .field("target", &self.target)
            .field("max_connections", &self.max_connections)
            .finish_non_exhaustive()
    }
}
