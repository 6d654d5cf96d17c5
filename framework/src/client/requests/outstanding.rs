//! The requests that were sent and not answered, and which of them a response belongs to.

use super::call::Caller;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Instant;

pub(super) struct Pending<Resp> {
    /// When the call was made. All calls have one timeout, so they expire in that order.
    pub since: Instant,
    pub caller: Caller<Resp>,
}

pub(super) enum Match<Resp> {
    Caller(Caller<Resp>),
    /// It answers a request that timed out, or names none that is known.
    Late,
    /// It is not a response.
    Unsolicited,
    /// No request is left for it, so the two ends are out of step.
    Unexpected,
}

pub(super) enum Outstanding<Req, Resp> {
    InOrder {
        pending: VecDeque<Pending<Resp>>,
        /// Requests that timed out. They are the oldest, so the next responses are theirs.
        expired: usize,
    },
    ById {
        set_id: fn(&mut Req, u64),
        id_of: fn(&Resp) -> Option<u64>,
        /// By serial number, which is the id too unless ids are reused.
        pending: BTreeMap<u64, Pending<Resp>>,
        last_serial: u64,
        reused: Option<ReusedIds>,
    },
}

/// Ids from a range that is short enough to come round again.
pub(super) struct ReusedIds {
    max: u64,
    last: u64,
    /// The serial number behind each id. One that timed out stays until its response comes.
    taken: HashMap<u64, u64>,
}

impl ReusedIds {
    pub fn up_to(max: u64) -> Self {
        Self { max, last: 0, taken: HashMap::new() }
    }

    /// The stage's limit leaves at least one id free.
    fn take(&mut self, serial: u64) -> u64 {
        loop {
            self.last = self.last % self.max + 1;
            if !self.taken.contains_key(&self.last) {
                self.taken.insert(self.last, serial);
                return self.last;
            }
        }
    }
}

impl<Req, Resp> Outstanding<Req, Resp> {
    /// How many places are taken. A request that timed out keeps its place for as long as its
    /// response could be mistaken for another's.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::InOrder { pending, expired } => pending.len() + expired,
            Self::ById { reused: Some(ids), .. } => ids.taken.len(),
            Self::ById { pending, .. } => pending.len(),
        }
    }

    #[inline]
    pub fn has_room(&self, limit: usize) -> bool {
        self.len() < limit
            && !matches!(self, Self::ById { reused: Some(ids), .. } if self.len() as u64 >= ids.max)
    }

    #[inline]
    pub fn add(&mut self, request: &mut Req, call: Pending<Resp>) {
        match self {
            Self::InOrder { pending, .. } => pending.push_back(call),
            Self::ById { set_id, pending, last_serial, reused, .. } => {
                *last_serial += 1;
                set_id(request, reused.as_mut().map_or(*last_serial, |ids| ids.take(*last_serial)));
                pending.insert(*last_serial, call);
            }
        }
    }

    #[inline]
    pub fn take(&mut self, response: &Resp) -> Match<Resp> {
        match self {
            Self::InOrder { pending, expired: 0 } => {
                pending.pop_front().map_or(Match::Unexpected, |call| Match::Caller(call.caller))
            }
            Self::InOrder { expired, .. } => {
                *expired -= 1;
                Match::Late
            }
            Self::ById { id_of, pending, reused, .. } => {
                let Some(id) = id_of(response) else { return Match::Unsolicited };
                let serial = reused.as_mut().map_or(Some(id), |ids| ids.taken.remove(&id));
                serial
                    .and_then(|serial| pending.remove(&serial))
                    .map_or(Match::Late, |call| Match::Caller(call.caller))
            }
        }
    }

    /// When the oldest call that still waits was made.
    pub fn oldest(&self) -> Option<Instant> {
        match self {
            Self::InOrder { pending, .. } => pending.front(),
            Self::ById { pending, .. } => pending.values().next(),
        }
        .map(|call| call.since)
    }

    /// Stops waiting for the oldest call's response.
    pub fn expire_oldest(&mut self) -> Option<Caller<Resp>> {
        match self {
            Self::InOrder { pending, expired } => pending.pop_front().inspect(|_| *expired += 1),
            Self::ById { pending, .. } => pending.pop_first().map(|(_, call)| call),
        }
        .map(|call| call.caller)
    }
}
