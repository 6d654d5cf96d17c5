//! Who is in a group, listed by loop.

use super::pressure::Pressure;
use crate::channel::{AnyChannel, ChannelId};
use crate::executor::sync::unpoisoned;
use crate::executor::{Key, Remote};
use crate::promise::ListenerId;
use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard};

/// What the handles of one group share.
#[derive(Default)]
pub(super) struct Group {
    members: Mutex<Members>,
    pub pressure: Arc<Pressure>,
}

#[derive(Default)]
pub(super) struct Members {
    shards: Vec<Shard>,
    places: HashMap<ChannelId, Place>,
}

/// The members on one loop. A broadcast carries the list as it was when it was made, so a change
/// copies the list only while one is on its way.
#[derive(Clone)]
pub(super) struct Shard {
    pub remote: Arc<Remote>,
    pub members: Arc<Vec<Member>>,
    /// The cost of the broadcasts that have yet to reach this loop.
    pub in_transit: Arc<AtomicUsize>,
}

/// The id and key are here so that a broadcast touches nothing that other threads write.
#[derive(Clone)]
pub(super) struct Member {
    pub id: ChannelId,
    pub key: Key,
    pub channel: AnyChannel,
}

struct Place {
    shard: usize,
    index: usize,
    on_close: Option<ListenerId>,
}

impl Group {
    pub fn members(&self) -> MutexGuard<'_, Members> {
        unpoisoned(self.members.lock())
    }

    pub fn add(self: &Arc<Self>, channel: &AnyChannel) -> bool {
        if !self.members().insert(channel) {
            return false;
        }
        // Outside the lock, as the listener runs at once if the channel has closed.
        let (group, id) = (Arc::downgrade(self), channel.id());
        let listener =
            channel.closed().add_listener(move |_| _ = group.upgrade().map(|group| group.remove(id)));
        let stale = match self.members().places.get_mut(&id) {
            Some(place) => place.on_close.replace(listener),
            None => Some(listener),
        };
        stop_listening(channel, stale);
        true
    }

    pub fn remove(&self, id: ChannelId) -> bool {
        let Some((channel, listener)) = self.members().remove(id) else { return false };
        stop_listening(&channel, listener);
        self.pressure.unblock(id);
        true
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let members = self.members();
        for place in members.places.values() {
            stop_listening(members.at(place), place.on_close);
        }
    }
}

fn stop_listening(channel: &AnyChannel, listener: Option<ListenerId>) {
    if let Some(listener) = listener {
        channel.closed().remove_listener(listener);
    }
}

impl Members {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn get(&self, id: ChannelId) -> Option<&AnyChannel> {
        self.places.get(&id).map(|place| self.at(place))
    }

    /// The loops that have members.
    pub fn shards(&self) -> Vec<Shard> {
        self.shards.iter().filter(|shard| !shard.members.is_empty()).cloned().collect()
    }

    fn at(&self, place: &Place) -> &AnyChannel {
        &self.shards[place.shard].members[place.index].channel
    }

    fn insert(&mut self, channel: &AnyChannel) -> bool {
        let id = channel.id();
        if self.places.contains_key(&id) {
            return false;
        }
        let shard = self.shard_for(channel.remote());
        let members = Arc::make_mut(&mut self.shards[shard].members);
        self.places.insert(id, Place { shard, index: members.len(), on_close: None });
        members.push(Member { id, key: channel.key(), channel: channel.clone() });
        true
    }

    fn shard_for(&mut self, remote: &Arc<Remote>) -> usize {
        if let Some(known) = self.shards.iter().position(|shard| Arc::ptr_eq(&shard.remote, remote)) {
            return known;
        }
        let shard = Shard { remote: remote.clone(), members: Arc::default(), in_transit: Arc::default() };
        // Taking over an empty list keeps loops that come and go from piling up.
        if let Some(vacant) = self.shards.iter().position(|shard| shard.members.is_empty()) {
            self.shards[vacant] = shard;
            return vacant;
        }
        self.shards.push(shard);
        self.shards.len() - 1
    }

    fn remove(&mut self, id: ChannelId) -> Option<(AnyChannel, Option<ListenerId>)> {
        let place = self.places.remove(&id)?;
        let members = Arc::make_mut(&mut self.shards[place.shard].members);
        let member = members.swap_remove(place.index);
        if let Some(moved) = members.get(place.index).and_then(|moved| self.places.get_mut(&moved.id)) {
            moved.index = place.index;
        }
        Some((member.channel, place.on_close))
    }
}
