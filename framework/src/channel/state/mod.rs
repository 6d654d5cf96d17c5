//! The state of one channel, on its loop. Each file is one concern of the same struct.
//!
//! Everything is behind cells, because a handle or a guard may reach the channel while one of its
//! callbacks runs. Only the pipeline itself is borrowed exclusively; whoever finds it busy queues a command.

mod closing;
mod commands;
mod driver;
mod flags;
mod opening;
mod rare;
mod reading;
mod sending;
mod tail;
mod tasks;
mod tracking;
mod writability;
mod writing;

pub(crate) use rare::Captured;
pub use sending::SendProgress;
pub(crate) use tail::blame;
pub use tasks::TaskHandle;
pub use tracking::WritePromise;

use super::head::Pipe;
use super::{AnyChannel, ChannelConfig, ChannelId, Role, Setup};
use crate::Result;
use crate::buffer::OutBuf;
use crate::executor::{Executor, Key};
use crate::pipeline::SkipFlags;
use crate::pipeline::event::Event;
use crate::pipeline::op::{MessageType, StageId};
use flags::{Flags, Holds, Phase};
use rare::Rare;
use std::cell::{Cell, OnceCell, RefCell};
use std::net::SocketAddr;
use std::os::fd::RawFd;
use std::rc::{Rc, Weak};
use std::sync::Arc;

/// A channel's state.
pub struct Core {
    flags: Cell<Flags>,
    phase: Cell<Phase>,
    /// What stops delivery, and what asks to. They differ while delivery is forced.
    holds: Cell<Holds>,
    wanted_holds: Cell<Holds>,
    reads_left: Cell<u16>,
    /// The event on its way to the tail, and its callback, which is all that most stages look at.
    event: Cell<Option<Event>>,
    event_callback: Cell<SkipFlags>,

    /// Bytes written and not yet sent.
    out: RefCell<OutBuf>,
    /// How much at the front of the queue is flushed.
    flushed: Cell<usize>,
    /// The cost of `out` at which a write has to look at the water marks.
    room: Cell<usize>,
    /// This channel's share of its loop's count of pending bytes.
    reported: Cell<u32>,

    pipe: RefCell<Option<Box<dyn Pipe>>>,
    accepts: Cell<MessageType>,
    last_stage_id: Cell<u32>,
    rare: RefCell<Option<Box<Rare>>>,
    timers: Cell<tasks::StageTimers>,

    id: ChannelId,
    key: Key,
    fd: Cell<RawFd>,
    peer: Cell<Option<SocketAddr>>,
    setup: Arc<Setup>,
    executor: Rc<Executor>,
    this: Weak<Core>,
    /// Made when first asked for.
    handle: OnceCell<AnyChannel>,
}

impl Core {
    #[inline(always)]
    fn has(&self, any: Flags) -> bool {
        self.flags.get().intersects(any)
    }

    #[inline(always)]
    fn set(&self, flags: Flags) {
        self.flags.set(self.flags.get() | flags);
    }

    #[inline(always)]
    fn unset(&self, flags: Flags) {
        self.flags.set(self.flags.get() - flags);
    }

    #[inline(always)]
    fn put(&self, flags: Flags, on: bool) {
        if on { self.set(flags) } else { self.unset(flags) }
    }

    /// Clears a flag, and says whether it was set.
    #[inline(always)]
    fn take(&self, flag: Flags) -> bool {
        let had = self.has(flag);
        self.unset(flag);
        had
    }

    pub(crate) fn id(&self) -> ChannelId {
        self.id
    }

    pub(crate) fn key(&self) -> Key {
        self.key
    }

    #[inline]
    pub(crate) fn config(&self) -> &ChannelConfig {
        &self.setup.config
    }

    pub(super) fn setup(&self) -> &Arc<Setup> {
        &self.setup
    }

    #[inline]
    pub(crate) fn executor(&self) -> &Rc<Executor> {
        &self.executor
    }

    /// The channel that `key` names, if it is still on this executor.
    #[inline]
    pub(crate) fn find(executor: &Executor, key: Key) -> Option<Rc<Self>> {
        (executor.resident(key)? as Rc<dyn std::any::Any>).downcast().ok()
    }

    pub(crate) fn share(&self) -> Rc<Self> {
        self.this.upgrade().expect("a channel is only reached through its `Rc`")
    }

    pub(crate) fn downgrade(&self) -> Weak<Self> {
        self.this.clone()
    }

    pub(crate) fn handle(&self) -> AnyChannel {
        self.handle.get_or_init(|| AnyChannel::new(self)).clone()
    }

    #[inline]
    pub(crate) fn existing_handle(&self) -> Option<&AnyChannel> {
        self.handle.get()
    }

    /// Lets other threads see a change of state.
    fn publish(&self) {
        if let Some(handle) = self.handle.get() {
            handle.mirror(self);
        }
    }

    /// Whether no close has reached the transport.
    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        self.phase.get() == Phase::Open
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.phase.get() >= Phase::Closed
    }

    pub(crate) fn is_active(&self) -> bool {
        self.has(Flags::CONNECTED) && self.is_open()
    }

    /// Zero unless messages are held back.
    #[inline(always)]
    pub(crate) fn hold_bits(&self) -> u8 {
        self.holds.get().bits()
    }

    #[inline]
    pub(crate) fn is_in_round(&self) -> bool {
        self.has(Flags::IN_ROUND)
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.has(Flags::FAILED | Flags::PANICKED)
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.has(Flags::BROKEN)
    }

    pub(crate) fn is_announced(&self) -> bool {
        self.has(Flags::ANNOUNCED)
    }

    pub(crate) fn peer(&self) -> Option<SocketAddr> {
        self.peer.get()
    }

    pub(crate) fn set_peer(&self, peer: SocketAddr) {
        self.peer.set(Some(peer));
        self.publish();
    }

    /// Changes the peer for one datagram, which handles need not hear of.
    pub(crate) fn replace_peer(&self, peer: Option<SocketAddr>) -> Option<SocketAddr> {
        self.peer.replace(peer)
    }

    /// The sender that deferred work has to answer, if that changes from message to message.
    pub(crate) fn datagram_peer(&self) -> Option<SocketAddr> {
        if self.setup.role == Role::Datagram { self.peer.get() } else { None }
    }

    pub(crate) fn local_addr(&self) -> Option<SocketAddr> {
        match self.fd.get() {
            NO_FD => self.handle.get()?.local_addr(),
            fd => (self.setup.local_addr)(fd),
        }
    }

    /// Tells the channel of its socket, and whether the loop polls it.
    pub(crate) fn set_socket(&self, fd: Option<RawFd>, polled: bool) {
        self.fd.set(fd.unwrap_or(NO_FD));
        self.put(Flags::POLLED, polled);
    }

    pub(crate) fn is_registered(&self) -> bool {
        self.has(Flags::REGISTERED)
    }

    pub(crate) fn accepts(&self) -> MessageType {
        self.accepts.get()
    }

    pub(crate) fn check_accepts<W: 'static>(&self) -> Result<()> {
        self.accepts.get().expect(MessageType::of::<W>())
    }

    pub(crate) fn set_accepts(&self, accepts: MessageType) {
        self.accepts.set(accepts);
        self.publish();
    }

    pub(crate) fn next_stage_id(&self) -> StageId {
        let id = StageId::new(self.last_stage_id.get().wrapping_add(1)).unwrap_or(StageId::MIN);
        self.last_stage_id.set(id.get());
        id
    }
}

const NO_FD: RawFd = -1;
