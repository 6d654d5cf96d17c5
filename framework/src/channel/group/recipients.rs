//! Taking a broadcast to each loop, and to each member there.

use super::AnyChannelGroup;
use super::members::Member;
use super::pressure::Pressure;
use crate::channel::handle::TRANSIT_COST;
use crate::channel::{AnyChannel, ChannelId, Core, message_size};
use crate::executor::{Executor, Submit};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// Which members a broadcast is for.
pub trait Selection: Clone + Send + 'static {
    fn includes(&self, id: ChannelId, channel: &AnyChannel) -> bool;
}

#[derive(Clone)]
pub(super) struct Everyone;

#[derive(Clone)]
pub(super) struct Except(pub ChannelId);

#[derive(Clone)]
pub(super) struct Matching<F>(pub F);

impl Selection for Everyone {
    #[inline]
    fn includes(&self, _: ChannelId, _: &AnyChannel) -> bool {
        true
    }
}

impl Selection for Except {
    #[inline]
    fn includes(&self, id: ChannelId, _: &AnyChannel) -> bool {
        id != self.0
    }
}

impl<F: Fn(&AnyChannel) -> bool + Clone + Send + 'static> Selection for Matching<F> {
    fn includes(&self, _: ChannelId, channel: &AnyChannel) -> bool {
        self.0(channel)
    }
}

/// Some of the members of a [`ChannelGroup`](super::ChannelGroup).
#[must_use = "choosing recipients sends nothing"]
pub struct Recipients<'a, W, S> {
    group: &'a AnyChannelGroup,
    selection: S,
    accepts: PhantomData<fn(W)>,
}

impl<'a, W: 'static, S: Selection> Recipients<'a, W, S> {
    pub(super) fn new(group: &'a AnyChannelGroup, selection: S) -> Self {
        Self { group, selection, accepts: PhantomData }
    }

    /// Flushes each of them.
    pub fn flush(&self) {
        self.visit(0, || |core: &Core| core.flush_from_tail());
    }

    /// Calls `prepare` on each loop, and what it returns with each recipient there.
    fn visit<V: Fn(&Core)>(&self, size: usize, prepare: impl FnOnce() -> V + Clone + Send + 'static) {
        let group = &self.group.0;
        let shards = group.members().shards();
        let mut here = None;
        for shard in shards {
            if let Some(executor) = shard.remote.local() {
                here = Some((executor, shard.members));
                continue;
            }
            let transit = group.pressure.depart(&shard.in_transit, size + TRANSIT_COST);
            // A loop that is so far behind would otherwise queue without end.
            if transit.ahead > shard.members[0].channel.config().max_pending {
                self.overflow(&shard.members, transit.ahead);
                continue;
            }
            let (selection, prepare) = (self.selection.clone(), prepare.clone());
            // Refused only by a loop that has ended, and its members with it.
            let _ = shard.remote.submit(Submit::Essential, move |executor| {
                deliver(executor, &shard.members, &selection, transit.pressure(), prepare());
            });
        }
        // Last, so that the other loops work meanwhile.
        if let Some((executor, members)) = here {
            deliver(&executor, &members, &self.selection, &group.pressure, prepare());
        }
    }

    #[cold]
    fn overflow(&self, members: &[Member], pending: usize) {
        for member in members.iter().filter(|member| self.selection.includes(member.id, &member.channel)) {
            member.channel.overflow(pending);
        }
    }
}

impl<W: Clone + 'static, S: Selection> Recipients<'_, W, S> {
    /// Queues a message on each of them, until a flush.
    pub fn write(&self, msg: impl Into<W> + Clone + Send + 'static) {
        self.write_one::<false>(msg);
    }

    /// [`write`](Self::write), then [`flush`](Self::flush).
    pub fn write_and_flush(&self, msg: impl Into<W> + Clone + Send + 'static) {
        self.write_one::<true>(msg);
    }

    /// Writes several messages and flushes, visiting each of them once.
    pub fn write_all_and_flush(&self, msgs: impl IntoIterator<Item: Into<W> + Clone + Send + 'static>) {
        let msgs = Vec::from_iter(msgs);
        self.visit(msgs.iter().map(message_size).sum(), || {
            let msgs: Vec<W> = msgs.into_iter().map(Into::into).collect();
            move |core: &Core| core.write_all_from_tail(msgs.iter().cloned(), true)
        });
    }

    fn write_one<const FLUSH: bool>(&self, msg: impl Into<W> + Clone + Send + 'static) {
        self.visit(message_size(&msg), || {
            let msgs: [W; 1] = [msg.into()];
            move |core: &Core| core.write_all_from_tail(msgs.iter().cloned(), FLUSH)
        });
    }
}

fn deliver(
    executor: &Executor,
    members: &[Member],
    selection: &impl Selection,
    pressure: &Arc<Pressure>,
    visit: impl Fn(&Core),
) {
    for member in members.iter().filter(|member| selection.includes(member.id, &member.channel)) {
        let Some(core) = Core::find(executor, member.key).filter(|core| !core.is_refusing()) else {
            continue;
        };
        visit(&core);
        if !core.is_writable() && !core.is_refusing() {
            pressure.block(&core);
        }
    }
}

impl<W, S> fmt::Debug for Recipients<'_, W, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recipients").field("of", self.group).finish_non_exhaustive()
    }
}
