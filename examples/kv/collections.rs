//! Lists, sets, hashes and sorted sets: the commands on them that `redis-benchmark` runs by default.

use super::commands::{Call, integer};
use super::reply::Reply;
use super::store::Collection;
use netwright::prelude::Bytes;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};

type List = VecDeque<Bytes>;
type Hash = HashMap<Bytes, Bytes>;

/// In the order of a keyed hash, so that the first member is one that nobody can foretell.
#[derive(Default)]
struct Set(BTreeSet<(u64, Bytes)>, RandomState);

#[derive(Default)]
struct SortedSet {
    scores: HashMap<Bytes, f64>,
    order: BTreeSet<(i64, Bytes)>,
}

impl Collection for List {
    fn is_empty(&self) -> bool {
        self.is_empty()
    }
}

impl Collection for Hash {
    fn is_empty(&self) -> bool {
        self.is_empty()
    }
}

impl Collection for Set {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Collection for SortedSet {
    fn is_empty(&self) -> bool {
        self.order.is_empty()
    }
}

impl Set {
    fn add(&mut self, member: &[u8]) -> bool {
        self.0.insert((self.1.hash_one(member), Bytes::copy_from_slice(member)))
    }
}

impl SortedSet {
    fn add(&mut self, score: f64, member: Bytes) -> bool {
        // The bits of a float sort as it does, once those of a negative one are turned over.
        let rank = |score: f64| score.to_bits() as i64 ^ if score < 0.0 { i64::MAX } else { 0 };
        let old = self.scores.insert(member.clone(), score);
        old.inspect(|&old| _ = self.order.remove(&(rank(old), member.clone())));
        self.order.insert((rank(score), member));
        old.is_none()
    }

    fn pop_lowest(&mut self) -> Option<(Bytes, f64)> {
        self.scores.remove_entry(&self.order.pop_first()?.1)
    }
}

impl Call<'_> {
    pub fn run_on_collection(&mut self, name: &[u8]) -> Result<Reply, Reply> {
        let (store, now, copy) = (self.store, self.now, Bytes::copy_from_slice);
        let shard = |key| store.shard(key, now);
        match name {
            b"lpush" | b"rpush" => {
                let (key, items) = (self.arg()?, self.rest()?.map(copy));
                let push = if name == b"lpush" { List::push_front } else { List::push_back };
                shard(key).change(key, |list: &mut List| {
                    items.for_each(|item| push(list, item));
                    Reply::count(list.len())
                })
            }
            b"lpop" | b"rpop" => {
                let (key, pop) =
                    (self.last()?, if name == b"lpop" { List::pop_front } else { List::pop_back });
                shard(key).change(key, |list| pop(list).into())
            }
            b"lrange" => {
                let (key, first, last) = (self.arg()?, integer(self.arg()?)?, integer(self.last()?)?);
                shard(key).change(key, |list: &mut List| {
                    let len = list.len() as i64;
                    let index = |at: i64| if at < 0 { len + at } else { at.min(len) };
                    let (start, end) = (index(first).max(0), (index(last) + 1).min(len));
                    let items = list.range(start as usize..end.max(start) as usize);
                    Reply::Array(items.cloned().map(Reply::String).collect())
                })
            }
            b"sadd" => {
                let (key, members) = (self.arg()?, self.rest()?);
                shard(key).change(key, |set: &mut Set| Reply::count(members.filter(|it| set.add(it)).count()))
            }
            b"spop" => {
                let key = self.last()?;
                shard(key).change(key, |set: &mut Set| set.0.pop_first().map(|(_, member)| member).into())
            }
            b"hset" => {
                let (key, pairs) = (self.arg()?, self.pairs()?);
                shard(key).change(key, |hash: &mut Hash| {
                    Reply::count(
                        pairs
                            .filter(|(field, value)| hash.insert(copy(field), copy(value)).is_none())
                            .count(),
                    )
                })
            }
            b"hget" => {
                let (key, field) = (self.arg()?, self.last()?);
                shard(key).change(key, |hash: &mut Hash| hash.get(field).cloned().into())
            }
            b"zadd" => {
                let (key, pairs) = (self.arg()?, self.pairs()?);
                let pairs: Vec<_> =
                    pairs.map(|(text, member)| Ok((score(text)?, member))).collect::<Result<_, Reply>>()?;
                shard(key).change(key, |set: &mut SortedSet| {
                    Reply::count(pairs.iter().filter(|(score, member)| set.add(*score, copy(member))).count())
                })
            }
            b"zpopmin" => {
                let key = self.last()?;
                let reply =
                    |(member, score): (Bytes, f64)| [member, score.to_string().into()].map(Reply::String);
                shard(key).change(key, |set: &mut SortedSet| {
                    Reply::Array(set.pop_lowest().into_iter().flat_map(reply).collect())
                })
            }
            _ => Err(Reply::error_about("unknown command", self.name, "")),
        }
    }
}

fn score(word: &[u8]) -> Result<f64, Reply> {
    let score =
        str::from_utf8(word).ok().and_then(|text| text.parse::<f64>().ok()).filter(|score| !score.is_nan());
    // Adding zero turns -0 into 0.
    score.map(|score| score + 0.0).ok_or(Reply::error("ERR value is not a valid float"))
}
