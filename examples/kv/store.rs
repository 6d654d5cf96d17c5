//! The keys, shared by every loop. They are split into shards, so that loops seldom wait for each other.

use super::reply::Reply;
use netwright::prelude::Bytes;
use std::any::Any;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

const SHARDS: usize = 64;
/// Keys that one sweep may take out of each shard, so that it never holds up its loop for long.
const SWEEP_LIMIT: usize = 512;

const WRONG_TYPE: Reply = Reply::error("WRONGTYPE Operation against a key holding the wrong kind of value");

pub struct Store([Mutex<Shard>; SHARDS]);

/// A value with members. Its key goes with the last of them.
pub trait Collection: Any + Default + Send {
    fn is_empty(&self) -> bool;
}

enum Value {
    String(Bytes),
    Collection(Box<dyn Any + Send>),
}

struct Entry {
    value: Value,
    deadline: Option<Instant>,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Shard {
    entries: HashMap<Box<[u8]>, Entry>,
    /// The keys that have a deadline, soonest first.
    deadlines: BTreeSet<(Instant, Box<[u8]>)>,
}

impl Store {
    pub fn new() -> Self {
        Self(std::array::from_fn(|_| Mutex::default()))
    }

    /// Locks the shard of `key`, and takes the key out if it has expired.
    pub fn shard(&self, key: &[u8], now: Instant) -> MutexGuard<'_, Shard> {
        // A weak hash will do: keys that defeat it only share a lock.
        let hash =
            key.iter().rev().take(16).fold(0usize, |hash, &byte| hash.wrapping_mul(31) ^ usize::from(byte));
        let mut shard = self.0[hash % SHARDS].lock().unwrap();
        if shard.has_expired_keys(now)
            && shard.deadline(key).flatten().is_some_and(|deadline| deadline <= now)
        {
            shard.remove(key);
        }
        shard
    }

    /// Frees expired keys that nobody has asked for.
    pub fn sweep(&self, now: Instant) {
        for mut shard in self.shards() {
            for _ in 0..SWEEP_LIMIT {
                if !shard.remove_expired(now) {
                    break;
                }
            }
            let keep = 4 * shard.entries.len();
            shard.entries.shrink_to(keep);
        }
    }

    /// How many keys are in memory, expired or not.
    pub fn len(&self) -> usize {
        self.shards().map(|shard| shard.entries.len()).sum()
    }

    pub fn clear(&self) {
        self.shards().for_each(|mut shard| *shard = Shard::default());
    }

    fn shards(&self) -> impl Iterator<Item = MutexGuard<'_, Shard>> {
        self.0.iter().map(|shard| shard.lock().unwrap())
    }
}

impl Shard {
    pub fn contains(&self, key: &[u8]) -> bool {
        self.entries.contains_key(key)
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Reply> {
        match self.entries.get(key).map(|entry| &entry.value) {
            Some(Value::String(bytes)) => Ok(Some(bytes.clone())),
            Some(Value::Collection(_)) => Err(WRONG_TYPE),
            None => Ok(None),
        }
    }

    /// Runs `change` on the key's collection, which is empty if there is no such key.
    pub fn change<C: Collection>(
        &mut self,
        key: &[u8],
        change: impl FnOnce(&mut C) -> Reply,
    ) -> Result<Reply, Reply> {
        let empty = || Entry { value: Value::Collection(Box::<C>::default()), deadline: None };
        let Value::Collection(any) = &mut self.entries.entry(key.into()).or_insert_with(empty).value else {
            return Err(WRONG_TYPE);
        };
        let collection = any.downcast_mut::<C>().ok_or(WRONG_TYPE)?;
        let reply = change(collection);
        if collection.is_empty() {
            self.remove(key);
        }
        Ok(reply)
    }

    /// `None` if there is no such key, and `Some(None)` if it does not expire.
    pub fn deadline(&self, key: &[u8]) -> Option<Option<Instant>> {
        self.entries.get(key).map(|entry| entry.deadline)
    }

    /// The key keeps its deadline.
    pub fn set(&mut self, key: &[u8], value: Bytes) {
        let value = Value::String(value);
        match self.entries.get_mut(key) {
            Some(entry) => entry.value = value,
            None => _ = self.entries.insert(key.into(), Entry { value, deadline: None }),
        }
    }

    pub fn set_deadline(&mut self, key: &[u8], deadline: Option<Instant>, now: Instant) {
        if deadline.is_none() && self.deadlines.is_empty() {
            return;
        }
        let Some(entry) = self.entries.get_mut(key) else { return };
        if let Some(old) = std::mem::replace(&mut entry.deadline, deadline) {
            self.deadlines.remove(&(old, key.into()));
        }
        if let Some(deadline) = deadline {
            self.deadlines.insert((deadline, key.into()));
            // However fast such keys come, the expired ones leave faster.
            _ = self.remove_expired(now) && self.remove_expired(now);
        }
    }

    pub fn remove(&mut self, key: &[u8]) -> bool {
        let Some((key, entry)) = self.entries.remove_entry(key) else { return false };
        if let Some(deadline) = entry.deadline {
            self.deadlines.remove(&(deadline, key));
        }
        true
    }

    fn has_expired_keys(&self, now: Instant) -> bool {
        self.deadlines.first().is_some_and(|(soonest, _)| *soonest <= now)
    }

    /// Takes out one expired key, if there is any.
    fn remove_expired(&mut self, now: Instant) -> bool {
        self.has_expired_keys(now)
            && self.deadlines.pop_first().and_then(|(_, key)| self.entries.remove(&key)).is_some()
    }
}
