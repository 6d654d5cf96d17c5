//! The commands that work on keys and on strings.

use super::reply::Reply;
use super::request::Words;
use super::store::Store;
use netwright::prelude::Bytes;
use std::time::{Duration, Instant, SystemTime};

const SYNTAX: Reply = Reply::error("ERR syntax error");
const NOT_AN_INTEGER: Reply = Reply::error("ERR value is not an integer or out of range");
const OVERFLOW: Reply = Reply::error("ERR increment or decrement would overflow");
const BAD_TIME: Reply = Reply::error("ERR invalid expire time");

/// Milliseconds in the unit of a time.
const SECONDS: i64 = 1000;
const MILLIS: i64 = 1;

/// A command's name or option in lower case, to match on. Longer words are cut, and so match nothing.
pub struct Lower([u8; 16], usize);

impl Lower {
    pub fn new(word: &[u8]) -> Self {
        let mut lower = Self([0; 16], word.len().min(16));
        lower.0.iter_mut().zip(word).for_each(|(to, from)| *to = from.to_ascii_lowercase());
        lower
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0[..self.1]
    }
}

/// One command being run. `Err` is a reply too, so that `?` can give it.
pub struct Call<'a> {
    pub name: &'a [u8],
    pub args: Words<'a>,
    pub store: &'a Store,
    pub now: Instant,
}

impl<'a> Call<'a> {
    pub fn run(&mut self, name: &[u8]) -> Result<Reply, Reply> {
        let (store, now) = (self.store, self.now);
        let get = |key| store.shard(key, now).get(key);
        Ok(match name {
            b"get" => get(self.last()?)?.into(),
            b"set" => self.set()?,
            b"mget" => Reply::Array(self.rest()?.map(|key| get(key).unwrap_or_default().into()).collect()),
            b"exists" => Reply::count(self.rest()?.filter(|key| store.shard(key, now).contains(key)).count()),
            b"del" => Reply::count(self.rest()?.filter(|key| store.shard(key, now).remove(key)).count()),
            b"mset" => self.set_many()?,
            b"incr" | b"decr" | b"incrby" | b"decrby" => {
                self.add(name.starts_with(b"incr"), name.ends_with(b"by"))?
            }
            b"expire" => self.expire(SECONDS)?,
            b"pexpire" => self.expire(MILLIS)?,
            b"ttl" => self.time_left(SECONDS)?,
            b"pttl" => self.time_left(MILLIS)?,
            b"persist" => self.persist()?,
            b"dbsize" => Reply::count(store.len()),
            b"flushall" | b"flushdb" => {
                store.clear();
                Reply::OK
            }
            _ => self.run_on_collection(name)?,
        })
    }

    pub fn arg(&mut self) -> Result<&'a [u8], Reply> {
        self.args.next().ok_or_else(|| self.wrong_count())
    }

    /// The next argument, which has to be the last.
    pub fn last(&mut self) -> Result<&'a [u8], Reply> {
        if self.args.len() == 1 { self.arg() } else { Err(self.wrong_count()) }
    }

    /// The arguments that are left, of which there have to be some.
    pub fn rest(&self) -> Result<Words<'a>, Reply> {
        if self.args.len() > 0 { Ok(self.args.clone()) } else { Err(self.wrong_count()) }
    }

    /// [`rest`](Self::rest), two at a time.
    pub fn pairs(&self) -> Result<impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a>, Reply> {
        let mut args = self.rest()?;
        if !args.len().is_multiple_of(2) {
            return Err(self.wrong_count());
        }
        Ok(std::iter::from_fn(move || args.next().zip(args.next())))
    }

    pub fn wrong_count(&self) -> Reply {
        Reply::error_about("wrong number of arguments for", &self.name.to_ascii_lowercase(), " command")
    }

    /// `SET key value [NX | XX] [GET] [EX s | PX ms | EXAT s | PXAT ms | KEEPTTL]`
    fn set(&mut self) -> Result<Reply, Reply> {
        let (key, value) = (self.arg()?, Bytes::copy_from_slice(self.arg()?));
        let (mut if_exists, mut wants_old, mut deadline, mut keeps_deadline) = (None, false, None, false);
        while let Some(option) = self.args.next() {
            match Lower::new(option).bytes() {
                b"nx" if if_exists != Some(true) => if_exists = Some(false),
                b"xx" if if_exists != Some(false) => if_exists = Some(true),
                b"get" => wants_old = true,
                b"keepttl" if deadline.is_none() => keeps_deadline = true,
                kind @ (b"ex" | b"px" | b"exat" | b"pxat") if deadline.is_none() && !keeps_deadline => {
                    let time = Some(integer(self.args.next().ok_or(SYNTAX)?)?).filter(|&time| time > 0);
                    let unit = if kind.starts_with(b"ex") { SECONDS } else { MILLIS };
                    deadline = Some(self.deadline(time.ok_or(BAD_TIME)?, unit, kind.ends_with(b"at"))?);
                }
                _ => return Err(SYNTAX),
            }
        }
        let mut shard = self.store.shard(key, self.now);
        let old = if wants_old { shard.get(key)? } else { None };
        if if_exists.is_some_and(|wanted| wanted != shard.contains(key)) {
            return Ok(old.into());
        }
        shard.set(key, value);
        if !keeps_deadline {
            shard.set_deadline(key, deadline, self.now);
        }
        Ok(if wants_old { old.into() } else { Reply::OK })
    }

    /// Each key is set on its own, so another client may see some set before the rest.
    fn set_many(&mut self) -> Result<Reply, Reply> {
        for (key, value) in self.pairs()? {
            let mut shard = self.store.shard(key, self.now);
            shard.set(key, Bytes::copy_from_slice(value));
            shard.set_deadline(key, None, self.now);
        }
        Ok(Reply::OK)
    }

    fn add(&mut self, up: bool, has_step: bool) -> Result<Reply, Reply> {
        let (key, step) = if has_step { (self.arg()?, integer(self.last()?)?) } else { (self.last()?, 1) };
        let mut shard = self.store.shard(key, self.now);
        let old = shard.get(key)?.map_or(Ok(0), |value| integer(&value))?;
        let new = if up { old.checked_add(step) } else { old.checked_sub(step) }.ok_or(OVERFLOW)?;
        shard.set(key, new.to_string().into());
        Ok(Reply::Integer(new))
    }

    /// `EXPIRE key time [NX | XX | GT | LT]`
    fn expire(&mut self, unit: i64) -> Result<Reply, Reply> {
        let (key, time) = (self.arg()?, integer(self.arg()?)?);
        let new = self.deadline(time, unit, false)?;
        let mut shard = self.store.shard(key, self.now);
        let old = shard.deadline(key);
        let (mut applies, old) = (old.is_some(), old.flatten());
        for option in &mut self.args {
            applies &= match Lower::new(option).bytes() {
                b"nx" => old.is_none(),
                b"xx" => old.is_some(),
                b"gt" => old.is_some_and(|old| new > old),
                b"lt" => old.is_none_or(|old| new < old),
                _ => return Err(SYNTAX),
            };
        }
        if applies && time <= 0 {
            shard.remove(key);
        } else if applies {
            shard.set_deadline(key, Some(new), self.now);
        }
        Ok(Reply::Integer(applies.into()))
    }

    fn persist(&mut self) -> Result<Reply, Reply> {
        let key = self.last()?;
        let mut shard = self.store.shard(key, self.now);
        let had_deadline = shard.deadline(key).flatten().is_some();
        shard.set_deadline(key, None, self.now);
        Ok(Reply::Integer(had_deadline.into()))
    }

    fn time_left(&mut self, unit: i64) -> Result<Reply, Reply> {
        let key = self.last()?;
        Ok(Reply::Integer(match self.store.shard(key, self.now).deadline(key) {
            None => -2,
            Some(None) => -1,
            Some(Some(deadline)) => {
                ((deadline - self.now).as_millis() as i64).saturating_add(unit / 2) / unit
            }
        }))
    }

    /// The moment that is `time` from now, or else from 1970.
    fn deadline(&self, time: i64, unit: i64, from_epoch: bool) -> Result<Instant, Reply> {
        let time = Duration::from_millis(time.checked_mul(unit).ok_or(BAD_TIME)?.max(0) as u64);
        let passed =
            if from_epoch { SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() } else { Duration::ZERO };
        self.now.checked_add(time.saturating_sub(passed)).ok_or(BAD_TIME)
    }
}

pub fn integer(word: &[u8]) -> Result<i64, Reply> {
    // As in Redis, a number has one spelling.
    let plain = word.len() <= 20 && !matches!(word, [b'+', ..] | [b'0', _, ..] | [b'-', b'0', ..]);
    plain.then(|| str::from_utf8(word).ok()?.parse().ok()).flatten().ok_or(NOT_AN_INTEGER)
}
