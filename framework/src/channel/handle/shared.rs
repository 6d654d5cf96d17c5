//! The part of a channel that other threads can see, and the way from them to its loop.

use super::attributes::Attributes;
use super::transit::Transit;
use super::{AnyChannel, ChannelId, Reply};
use crate::channel::{Core, Setup};
use crate::executor::sync::unpoisoned;
use crate::executor::{Key, LoopError, Remote, Submit};
use crate::pipeline::op::MessageType;
use crate::promise::{ChannelFuture, Promise};
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};

pub(super) struct Shared {
    pub id: ChannelId,
    pub key: Key,
    pub remote: Arc<Remote>,
    pub setup: Arc<Setup>,
    pub open: AtomicBool,
    pub active: AtomicBool,
    pub refusing: AtomicBool,
    pub unwritable: AtomicBool,
    /// What the channel last reported as pending.
    pub pending: AtomicUsize,
    pub transit: Transit,
    details: Mutex<Details>,
}

pub(super) struct Details {
    pub local: Option<SocketAddr>,
    pub peer: Option<SocketAddr>,
    pub accepts: MessageType,
    pub attributes: Attributes,
    closed: CloseFuture,
}

enum CloseFuture {
    Unasked,
    Waiting(Promise),
    Done,
}

impl AnyChannel {
    pub(crate) fn new(core: &Core) -> Self {
        let closed = if core.is_closed() { CloseFuture::Done } else { CloseFuture::Unasked };
        let details = Details {
            local: None,
            peer: None,
            accepts: core.accepts(),
            attributes: Attributes::default(),
            closed,
        };
        let handle = Self(Arc::new(Shared {
            id: core.id(),
            key: core.key(),
            remote: core.executor().remote().clone(),
            setup: core.setup().clone(),
            open: false.into(),
            active: false.into(),
            refusing: false.into(),
            unwritable: (!core.is_writable()).into(),
            pending: core.pending().into(),
            transit: Transit::default(),
            details: Mutex::new(details),
        }));
        handle.mirror(core);
        handle
    }

    pub(super) fn details(&self) -> MutexGuard<'_, Details> {
        unpoisoned(self.0.details.lock())
    }

    /// Copies the channel's state.
    pub(crate) fn mirror(&self, core: &Core) {
        let unknown = self.details().local.is_none() && core.is_active();
        let local = if unknown { core.local_addr() } else { None };
        let mut details = self.details();
        (details.local, details.peer, details.accepts) =
            (details.local.or(local), core.peer(), core.accepts());
        self.0.open.store(core.is_open(), Release);
        self.0.active.store(core.is_active(), Release);
        self.0.refusing.store(core.is_refusing(), Release);
    }

    pub(crate) fn set_unwritable(&self, unwritable: bool) {
        self.0.unwritable.store(unwritable, Release);
    }

    pub(crate) fn set_pending(&self, pending: usize) {
        self.0.pending.store(pending, Relaxed);
    }

    #[inline]
    pub(crate) fn in_transit(&self) -> usize {
        self.0.transit.cost()
    }

    pub(super) fn close_future(&self) -> ChannelFuture {
        let closed = &mut self.details().closed;
        if let CloseFuture::Unasked = closed {
            let promise = Promise::on(&self.0.remote);
            promise.set_uncancellable();
            *closed = CloseFuture::Waiting(promise);
        }
        match closed {
            CloseFuture::Waiting(promise) => promise.future(),
            _ => ChannelFuture::done(Ok(())),
        }
    }

    pub(crate) fn complete_close(&self) {
        let closed = std::mem::replace(&mut self.details().closed, CloseFuture::Done);
        if let CloseFuture::Waiting(promise) = closed {
            promise.try_success(());
        }
    }

    pub(crate) fn remote(&self) -> &Arc<Remote> {
        &self.0.remote
    }

    pub(crate) fn key(&self) -> Key {
        self.0.key
    }

    /// A promise that fails as closed if it is dropped unanswered, and its future.
    pub(crate) fn reply<T: Clone + Send + 'static>(&self) -> (Reply<T>, ChannelFuture<T>) {
        Reply::new(Promise::on(&self.0.remote))
    }

    /// The channel itself, if this is its loop and it is still there.
    #[inline]
    pub(crate) fn core(&self) -> Option<Rc<Core>> {
        Core::find(&*self.0.remote.local()?, self.0.key)
    }

    /// Runs `task` on the loop: at once if this is it. It is dropped if the channel is gone.
    pub(crate) fn on_loop(
        &self,
        kind: Submit,
        task: impl FnOnce(&Core) + Send + 'static,
    ) -> Result<(), LoopError> {
        let key = self.0.key;
        let task = move |executor: &Rc<_>| Core::find(executor, key).map_or((), |core| task(&core));
        match self.0.remote.local() {
            Some(executor) => {
                task(&executor);
                Ok(())
            }
            None => {
                Self::end_streak();
                self.0.remote.submit(kind, task)
            }
        }
    }

    /// [`on_loop`](Self::on_loop) for a task with an answer.
    pub(super) fn ask<T: Clone + Send + 'static>(
        &self,
        task: impl FnOnce(&Core, Reply<T>) + Send + 'static,
    ) -> ChannelFuture<T> {
        let (reply, future) = self.reply();
        // Refused only by a loop that has ended, and the reply then says that the channel is closed.
        let _ = self.on_loop(Submit::Essential, move |core| task(core, reply));
        future
    }
}
