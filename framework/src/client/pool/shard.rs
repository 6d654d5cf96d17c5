//! One loop's part of a pool.

use super::{Acquire, PoolBuilder, PoolUsage, Pooled};
use crate::Result;
use crate::channel::Channel;
use crate::client::ClientError;
use crate::client::connection::connect;
use crate::client::time::{Timer, within};
use crate::event_loop::EventLoop;
use crate::executor::sync::unpoisoned;
use crate::promise::{ChannelFuture, Promise};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

/// A connection is only made for a caller who has a place and found none idle, so limiting the
/// places limits the connections.
pub(super) struct Shard<W> {
    pub event_loop: EventLoop,
    settings: Arc<PoolBuilder<W>>,
    state: Mutex<State<W>>,
}

struct State<W> {
    places_taken: usize,
    /// By order of arrival.
    waiting: BTreeMap<u64, Promise>,
    arrivals: u64,
    /// The longest idle is first.
    idle: VecDeque<(Channel<W>, Instant)>,
    eviction: Option<Timer>,
    closed: bool,
}

/// The right to one connection, or a turn in the queue for it. Dropping it passes it on.
pub(super) struct Place<W: 'static> {
    pub shard: Arc<Shard<W>>,
    arrival: u64,
}

impl<W> Drop for Place<W> {
    fn drop(&mut self) {
        let mut state = self.shard.state();
        if state.closed || state.waiting.remove(&self.arrival).is_some() {
            return;
        }
        let Some((_, next)) = state.waiting.pop_first() else { return state.places_taken -= 1 };
        drop(state);
        next.try_success(());
    }
}

impl<W: 'static> Shard<W> {
    pub fn new(settings: Arc<PoolBuilder<W>>, event_loop: EventLoop) -> Arc<Self> {
        let (waiting, idle) = Default::default();
        let state = State { places_taken: 0, waiting, arrivals: 0, idle, eviction: None, closed: false };
        Arc::new(Self { event_loop, settings, state: Mutex::new(state) })
    }

    fn state(&self) -> MutexGuard<'_, State<W>> {
        unpoisoned(self.state.lock())
    }

    pub fn acquire(self: Arc<Self>) -> Acquire<W> {
        let (place, turn) = match self.clone().take_place() {
            Ok(taken) => taken,
            Err(error) => return Acquire::ready(Err(error.into())),
        };
        if turn.is_none()
            && self.settings.health_check.is_none()
            && let Some(channel) = self.take_idle()
        {
            return Acquire::ready(Ok(Pooled::new(channel, place)));
        }
        Acquire::on(&self.event_loop.clone(), move || async move {
            let after = self.settings.acquire_timeout;
            let found = within(&self.event_loop, after, self.find_connection(turn)).await?;
            Ok(Pooled::new(found.ok_or(ClientError::AcquireTimeout { after })??, place))
        })
    }

    /// A place, and a future to wait for if it is only one in the queue.
    fn take_place(self: Arc<Self>) -> Result<(Place<W>, Option<ChannelFuture>), ClientError> {
        let mut state = self.state();
        state.arrivals += 1;
        let (arrival, connections, waiting) = (state.arrivals, state.places_taken, state.waiting.len());
        let turn = if state.closed {
            return Err(ClientError::PoolClosed);
        } else if connections < self.settings.max_connections {
            state.places_taken += 1;
            None
        } else if waiting < self.settings.max_waiting {
            Some(state.waiting.entry(arrival).or_default().future())
        } else {
            return Err(ClientError::PoolFull { connections, waiting });
        };
        drop(state);
        Ok((Place { shard: self, arrival }, turn))
    }

    async fn find_connection(&self, turn: Option<ChannelFuture>) -> Result<Channel<W>> {
        /// Closes a connection whose check failed or was cut short.
        struct Suspect<W>(Option<Channel<W>>);

        impl<W> Drop for Suspect<W> {
            fn drop(&mut self) {
                self.0.take().inspect(|channel| _ = channel.abort());
            }
        }

        if let Some(turn) = turn {
            turn.await?;
        }
        while let Some(channel) = self.take_idle() {
            let Some(check) = &self.settings.health_check else { return Ok(channel) };
            let mut suspect = Suspect(Some(channel.clone()));
            if check(channel.clone()).await && channel.is_active() {
                suspect.0.take();
                return Ok(channel);
            }
        }
        connect(&self.settings.bootstrap, &self.event_loop, &self.settings.target).await
    }

    fn take_idle(&self) -> Option<Channel<W>> {
        let mut state = self.state();
        std::iter::from_fn(|| state.idle.pop_back())
            .map(|(channel, _)| channel)
            .find(|channel| channel.is_active())
    }

    pub fn give_back(self: &Arc<Self>, channel: &Channel<W>) {
        let mut state = self.state();
        if state.closed || !channel.is_active() {
            drop(state);
            channel.close();
            return;
        }
        state.idle.push_back((channel.clone(), Instant::now()));
        if state.eviction.is_none() {
            state.eviction = self.eviction_timer(&state);
        }
    }

    fn eviction_timer(self: &Arc<Self>, state: &State<W>) -> Option<Timer> {
        let delay = self.settings.idle_timeout.saturating_sub(state.idle.front()?.1.elapsed());
        let shard = Arc::downgrade(self);
        let evict = move || _ = shard.upgrade().inspect(|shard| shard.evict());
        // If the loop refuses it, the next connection to come back asks again.
        self.event_loop.schedule(delay, evict).ok().map(Timer)
    }

    fn evict(self: &Arc<Self>) {
        let mut state = self.state();
        let stale = state.idle.partition_point(|(_, since)| since.elapsed() >= self.settings.idle_timeout);
        let stale: Vec<_> = state.idle.drain(..stale).collect();
        state.eviction = self.eviction_timer(&state);
        drop(state);
        stale.iter().for_each(|(channel, _)| _ = channel.close());
    }

    pub fn count(&self, usage: &mut PoolUsage) {
        let state = self.state();
        usage.in_use += state.places_taken;
        usage.idle += state.idle.iter().filter(|(channel, _)| channel.is_active()).count();
        usage.waiting += state.waiting.len();
    }

    /// Gives up the idle connections.
    pub fn close(&self) -> Vec<Channel<W>> {
        let mut state = self.state();
        (state.closed, state.eviction) = (true, None);
        let (waiting, idle) = (std::mem::take(&mut state.waiting), std::mem::take(&mut state.idle));
        drop(state);
        waiting.values().for_each(|turn| _ = turn.try_failure(ClientError::PoolClosed));
        idle.into_iter().map(|(channel, _)| channel).collect()
    }
}
