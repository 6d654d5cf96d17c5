//! The stage that hands a channel's messages to another thread.

use crate::buffer::{ByteBuf, Text};
use crate::channel::message_size;
use crate::executor::sync::unpoisoned;
use crate::pipeline::{Context, InputShutdown, UserEvent};
use crate::promise::Promise;
use crate::{Error, Result, handler};
use bytes::Bytes;
use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

/// Reading stops when this much waits for the stream, counting `MESSAGE_COST` more for each message.
const MAX_WAITING: usize = 256 << 10;
const MESSAGE_COST: usize = 256;

/// The last stage of a channel that becomes a [`ChannelStream`](super::ChannelStream).
///
/// It reads `R`, and hands the stream a `T`, which has to be `Send`. While 256 KiB or about a thousand
/// messages wait to be taken, the channel stops reading.
pub struct StreamBridge<R, T> {
    convert: fn(R) -> T,
    mailbox: Arc<Mailbox<T>>,
}

impl StreamBridge<ByteBuf, Bytes> {
    /// Hands each `ByteBuf` over as `Bytes`.
    pub fn bytes() -> Self {
        Self::converting(Bytes::from)
    }
}

impl StreamBridge<Text, String> {
    /// Hands each `Text` over as a `String`.
    pub fn text() -> Self {
        Self::converting(String::from)
    }
}

impl<T> StreamBridge<T, T> {
    /// Hands messages over as they are.
    pub fn new() -> Self {
        Self::converting(|msg| msg)
    }
}

impl<T> Default for StreamBridge<T, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<R, T> StreamBridge<R, T> {
    /// Hands over what `convert` makes of each message, on the loop.
    pub fn converting(convert: fn(R) -> T) -> Self {
        let state = State { items: VecDeque::new(), cost: 0, ended: false, reader: None, emptied: None };
        Self { convert, mailbox: Arc::new(Mailbox(Mutex::new(state))) }
    }
}

#[handler]
impl<R: 'static, T: Send + 'static> StreamBridge<R, T> {
    fn handler_added(&mut self, ctx: &mut Context<Self>) {
        ctx.set_attr(self.mailbox.clone());
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, msg: R) {
        let size = message_size(&msg);
        self.post(ctx, size, Ok((self.convert)(msg)));
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        if !error.is_recoverable() {
            ctx.close();
        }
        self.post(ctx, 0, Err(error));
    }

    fn user_event_triggered(&mut self, ctx: &mut Context<Self>, event: UserEvent) {
        if event.is::<InputShutdown>() {
            self.mailbox.end();
        }
        ctx.fire_user_event_triggered(event);
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.mailbox.end();
    }
}

impl<R: 'static, T: Send + 'static> StreamBridge<R, T> {
    fn post(&mut self, ctx: &mut Context<Self>, size: usize, item: Result<T>) {
        let emptied = self.mailbox.change(|state| {
            state.items.push_back(item);
            state.cost += size + MESSAGE_COST;
            let full = state.cost >= MAX_WAITING && state.emptied.is_none();
            full.then(|| state.emptied.insert(Promise::new()).future())
        });
        if let Some(emptied) = emptied {
            ctx.suspend_input();
            ctx.spawn(emptied, |this, ctx, _| {
                // An error can have filled it again.
                if unpoisoned(this.mailbox.0.lock()).emptied.is_none() {
                    ctx.resume_input();
                }
            });
        }
    }
}

impl<R, T> Drop for StreamBridge<R, T> {
    fn drop(&mut self) {
        self.mailbox.end();
    }
}

impl<R, T> fmt::Debug for StreamBridge<R, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamBridge").finish_non_exhaustive()
    }
}

/// What the stage and the stream share.
pub(super) struct Mailbox<T>(Mutex<State<T>>);

struct State<T> {
    items: VecDeque<Result<T>>,
    cost: usize,
    ended: bool,
    reader: Option<Waker>,
    /// The stage has stopped reading, and waits for this.
    emptied: Option<Promise>,
}

impl<T> Mailbox<T> {
    fn change<A>(&self, change: impl FnOnce(&mut State<T>) -> A) -> A {
        let mut state = unpoisoned(self.0.lock());
        let (answer, reader) = (change(&mut state), state.reader.take());
        drop(state);
        reader.into_iter().for_each(Waker::wake);
        answer
    }

    fn end(&self) {
        self.change(|state| state.ended = true);
    }

    /// Swaps all that waits into the empty `batch`. It stays empty at the end of the stream.
    pub fn poll_take(&self, waker: &Waker, batch: &mut VecDeque<Result<T>>) -> Poll<()> {
        let mut state = unpoisoned(self.0.lock());
        if state.items.is_empty() && !state.ended {
            state.reader = Some(waker.clone());
            return Poll::Pending;
        }
        std::mem::swap(&mut state.items, batch);
        state.cost = 0;
        let emptied = state.emptied.take();
        drop(state);
        emptied.inspect(|emptied| _ = emptied.try_success(()));
        Poll::Ready(())
    }
}
