//! The ways to reach a channel from outside its callbacks.

mod any;
mod attributes;
mod local;
mod shared;
mod transit;
mod typed;

pub use any::AnyChannel;
pub use local::LocalChannel;
pub use typed::Channel;

use super::ChannelError;
use crate::buffer::{ByteBuf, Text};
use crate::promise::{ChannelFuture, Promise};
use bytes::{Bytes, BytesMut};
use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Tells a channel from every other in the process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId(u64);

impl ChannelId {
    pub(crate) fn next() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(LAST.fetch_add(1, Relaxed) + 1)
    }
}

impl fmt::Display for ChannelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A promise on its way to a channel. If it is dropped unanswered, the channel was gone.
pub(crate) struct Reply<T: Clone + Send + 'static = ()>(Option<Promise<T>>);

impl<T: Clone + Send + 'static> Reply<T> {
    pub fn new(promise: Promise<T>) -> (Self, ChannelFuture<T>) {
        let future = promise.future();
        (Self(Some(promise)), future)
    }

    pub fn into_promise(mut self) -> Promise<T> {
        self.0.take().expect("only this takes the promise")
    }
}

impl<T: Clone + Send + 'static> Deref for Reply<T> {
    type Target = Promise<T>;

    fn deref(&self) -> &Promise<T> {
        self.0.as_ref().expect("only `into_promise` takes the promise")
    }
}

impl<T: Clone + Send + 'static> Drop for Reply<T> {
    fn drop(&mut self) {
        if let Some(promise) = self.0.as_ref().filter(|promise| !promise.is_done()) {
            promise.try_failure(ChannelError::Closed);
        }
    }
}

/// Charged for each write while it waits in a task or command queue.
pub(super) const TRANSIT_COST: usize = 48;

/// How many bytes a message counts for before it is encoded: its length, or 8 if its type has none that is known.
#[inline]
pub(crate) fn message_size<M: Any>(msg: &M) -> usize {
    macro_rules! length_of {
        ($($known:ty),*) => { None$(.or_else(|| (msg as &dyn Any).downcast_ref::<$known>().map(|msg| msg.len())))* };
    }
    length_of!(ByteBuf, Text, Bytes, BytesMut, Vec<u8>, String, &'static str, &'static [u8], Arc<str>)
        .unwrap_or(8)
}
