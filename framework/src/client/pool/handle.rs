//! The pool as its users see it.

use super::shard::Shard;
use super::{Acquire, PoolBuilder};
use crate::Result;
use crate::bootstrap::{Bootstrap, Target};
use crate::buffer::ByteBuf;
use crate::channel::{AnyChannelGroup, Channel};
use crate::client::ClientError;
use crate::event_loop::EventLoop;
use crate::executor::sync::unpoisoned;
use crate::promise::ChannelFuture;
use std::fmt;
use std::sync::{Arc, RwLock};

/// Connections to one target, each lent to one caller at a time.
///
/// Every loop has connections and limits of its own. A caller on a loop gets a connection on that
/// loop, and can use its [`local`](Channel::local) handle. Other threads take turns on the
/// bootstrap's loops. Clones are handles to the same pool, and dropping the last one closes it.
///
/// ```no_run
/// use netwright::client::{Pool, Requests};
/// use netwright::{codec::LineCodec, prelude::*};
///
/// let bootstrap = Bootstrap::new().pipeline(|| pipeline![LineCodec::new(8192), Requests::in_order()]);
/// let pool = Pool::builder(bootstrap, "localhost:9000").max_connections(4).build();
/// let connection = pool.acquire().wait()?;
/// let answer: String = connection.call_as("hello").wait()?;
/// # Ok::<(), netwright::Error>(())
/// ```
pub struct Pool<W: 'static = ByteBuf>(Arc<Shards<W>>);

struct Shards<W: 'static> {
    settings: Arc<PoolBuilder<W>>,
    /// `None` once the pool is closed.
    list: RwLock<Option<Vec<Arc<Shard<W>>>>>,
}

/// What a pool holds, over all its loops.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolUsage {
    /// Connections that are lent, or are being made or checked for a caller.
    pub in_use: usize,
    /// Connections that wait for a caller.
    pub idle: usize,
    /// Callers that wait for a connection.
    pub waiting: usize,
}

impl<W: 'static> Pool<W> {
    /// A pool with default settings.
    pub fn new(bootstrap: Bootstrap<Channel<W>>, target: impl Into<Target>) -> Self {
        Self::builder(bootstrap, target).build()
    }

    /// The settings for a new pool.
    pub fn builder(bootstrap: Bootstrap<Channel<W>>, target: impl Into<Target>) -> PoolBuilder<W> {
        PoolBuilder::new(bootstrap, target.into())
    }

    pub(super) fn with(settings: PoolBuilder<W>) -> Self {
        Self(Arc::new(Shards { settings: Arc::new(settings), list: RwLock::new(Some(Vec::new())) }))
    }

    /// Borrows the connection that was idle the shortest time, or makes one, or waits for one.
    /// Callers on one loop are served in order.
    pub fn acquire(&self) -> Acquire<W> {
        self.shard().map_or_else(|error| Acquire::ready(Err(error)), |shard| shard.acquire())
    }

    /// What it holds now.
    pub fn usage(&self) -> PoolUsage {
        let mut usage = PoolUsage::default();
        unpoisoned(self.0.list.read()).iter().flatten().for_each(|shard| shard.count(&mut usage));
        usage
    }

    /// Fails those who wait and all later acquires, and closes the idle connections. The future is
    /// done when those have closed. A lent connection closes when it is given back.
    pub fn close(&self) -> ChannelFuture {
        self.0.close()
    }

    fn shard(&self) -> Result<Arc<Shard<W>>> {
        let event_loop = EventLoop::current().map_or_else(|| self.0.settings.bootstrap.next_loop(), Ok)?;
        let find = |list: &[Arc<Shard<W>>]| list.iter().find(|shard| shard.event_loop == event_loop).cloned();
        if let Some(shard) = unpoisoned(self.0.list.read()).as_deref().and_then(find) {
            return Ok(shard);
        }
        let mut list = unpoisoned(self.0.list.write());
        let list = list.as_mut().ok_or(ClientError::PoolClosed)?;
        Ok(find(list).unwrap_or_else(|| {
            let shard = Shard::new(self.0.settings.clone(), event_loop.clone());
            list.push(shard.clone());
            shard
        }))
    }
}

impl<W> Shards<W> {
    fn close(&self) -> ChannelFuture {
        let shards = unpoisoned(self.list.write()).take();
        let idle = AnyChannelGroup::new();
        shards.iter().flatten().flat_map(|shard| shard.close()).for_each(|channel| _ = idle.add(&channel));
        idle.close()
    }
}

impl<W> Drop for Shards<W> {
    fn drop(&mut self) {
        self.close();
    }
}

impl<W> Clone for Pool<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<W> fmt::Debug for Pool<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("target", &self.0.settings.target).field("usage", &self.usage()).finish()
    }
}
