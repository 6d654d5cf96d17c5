//! A borrowed connection, and the wait for one.

use super::shard::Place;
use crate::Result;
use crate::buffer::ByteBuf;
use crate::channel::Channel;
use crate::event_loop::EventLoop;
use crate::executor::sync::unpoisoned;
use crate::promise::ChannelFuture;
use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

/// A connection on loan from a [`Pool`](super::Pool). It dereferences to the [`Channel`], and goes
/// back when dropped, unless it has closed.
pub struct Pooled<W: 'static = ByteBuf> {
    channel: Channel<W>,
    place: Place<W>,
    reusable: bool,
}

impl<W> Pooled<W> {
    pub(super) fn new(channel: Channel<W>, place: Place<W>) -> Self {
        Self { channel, place, reusable: true }
    }

    /// Closes the connection instead of giving it back: for one left in the middle of an exchange.
    pub fn discard(mut self) -> ChannelFuture {
        self.reusable = false;
        self.channel.close()
    }
}

impl<W> Drop for Pooled<W> {
    // The place drops after this, so the next in the queue finds the connection idle.
    fn drop(&mut self) {
        if self.reusable {
            self.place.shard.give_back(&self.channel);
        }
    }
}

impl<W> Deref for Pooled<W> {
    type Target = Channel<W>;

    fn deref(&self) -> &Channel<W> {
        &self.channel
    }
}

impl<W> fmt::Debug for Pooled<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pooled").field(&self.channel).finish()
    }
}

/// The future of [`Pool::acquire`](super::Pool::acquire). Dropping it leaves the queue.
#[must_use = "dropping it gives the connection back"]
pub struct Acquire<W: 'static = ByteBuf>(State<W>);

enum State<W: 'static> {
    Ready(Option<Result<Pooled<W>>>),
    Running(ChannelFuture<Parcel<W>>),
}

/// Carries a value that cannot be cloned through a promise.
type Parcel<W> = Arc<Mutex<Option<Result<Pooled<W>>>>>;

const TAKEN: &str = "an `Acquire` was polled after it had finished";

fn unpack<W>(parcel: Result<Parcel<W>>) -> Result<Pooled<W>> {
    unpoisoned(parcel?.lock()).take().expect(TAKEN)
}

impl<W> Acquire<W> {
    pub(super) fn ready(result: Result<Pooled<W>>) -> Self {
        Self(State::Ready(Some(result)))
    }

    pub(super) fn on<F>(event_loop: &EventLoop, make: impl FnOnce() -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Pooled<W>>> + 'static,
    {
        Self(State::Running(event_loop.spawn_with(|| async { Arc::new(Mutex::new(Some(make().await))) })))
    }

    /// Blocks until there is a connection. It is for threads that are not event loops.
    pub fn wait(mut self) -> Result<Pooled<W>> {
        match &mut self.0 {
            State::Ready(result) => result.take().expect(TAKEN),
            State::Running(task) => unpack(task.wait()),
        }
    }
}

impl<W> Future for Acquire<W> {
    type Output = Result<Pooled<W>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match &mut self.0 {
            State::Ready(result) => Poll::Ready(result.take().expect(TAKEN)),
            State::Running(task) => Pin::new(task).poll(cx).map(unpack),
        }
    }
}

impl<W> Drop for Acquire<W> {
    fn drop(&mut self) {
        if let State::Running(task) = &self.0 {
            task.cancel();
        }
    }
}

impl<W> fmt::Debug for Acquire<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Acquire").finish_non_exhaustive()
    }
}
