//! A request together with whoever waits for its response, and the handles' methods that make one.

use crate::Result;
use crate::channel::{Channel, ChannelError, LocalChannel, message_size};
use crate::promise::ChannelFuture;
use smallbox::{SmallBox, smallbox};
use std::cell::Cell;
use std::fmt;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

/// What a pipeline that ends in [`Requests`](super::Requests) accepts.
///
/// A channel's `call` methods make these. A later stage can write one itself.
pub struct Call<Req, Resp> {
    pub(super) request: Req,
    pub(super) caller: Option<Caller<Resp>>,
}

impl<Req, Resp: 'static> Call<Req, Resp> {
    /// A request whose outcome goes to `then`, which is called exactly once, on the channel's loop.
    #[inline]
    pub fn new(request: impl Into<Req>, then: impl FnOnce(Result<Resp>) + 'static) -> Self {
        Self { request: request.into(), caller: Some(Caller(smallbox!(Some(then)))) }
    }

    /// A request that the peer does not answer. It is written at once, with no id and no limit.
    pub fn one_way(request: impl Into<Req>) -> Self {
        Self { request: request.into(), caller: None }
    }
}

impl<Req: fmt::Debug, Resp> fmt::Debug for Call<Req, Resp> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Call").field(&self.request).finish()
    }
}

/// Whoever waits for a response. Dropped unanswered, it hears that the channel is closed.
pub(super) struct Caller<Resp>(SmallBox<dyn Then<Resp>, [usize; 2]>);

/// `FnOnce` for a closure that is called where it lies.
trait Then<Resp> {
    fn answer(&mut self, outcome: Result<Resp>);
    fn abandon(&mut self);
}

impl<Resp, F: FnOnce(Result<Resp>)> Then<Resp> for Option<F> {
    #[inline]
    fn answer(&mut self, outcome: Result<Resp>) {
        if let Some(then) = self.take() {
            then(outcome);
        }
    }

    #[inline]
    fn abandon(&mut self) {
        if self.is_some() {
            self.answer(Err(ChannelError::Closed.into()));
        }
    }
}

impl<Resp> Caller<Resp> {
    #[inline]
    pub fn answer(mut self, outcome: Result<Resp>) {
        self.0.answer(outcome);
    }
}

impl<Resp> Drop for Caller<Resp> {
    #[inline]
    fn drop(&mut self) {
        self.0.abandon();
    }
}

impl<Req: 'static, Resp: 'static> Channel<Call<Req, Resp>> {
    /// Sends a request, from any thread, and gives its response.
    pub fn call(&self, request: impl Into<Req> + Send + 'static) -> ChannelFuture<Resp>
    where
        Resp: Clone + Send,
    {
        self.call_as(request)
    }

    /// [`call`](Self::call), for a response that has to be converted to leave its loop:
    /// `String` for `Text`, and `Bytes` or `Vec<u8>` for `ByteBuf`.
    pub fn call_as<T>(&self, request: impl Into<Req> + Send + 'static) -> ChannelFuture<T>
    where
        T: From<Resp> + Clone + Send + 'static,
    {
        let (reply, future) = self.reply();
        self.post::<true>(message_size(&request), move || {
            Call::new(request, move |outcome| _ = reply.try_complete(outcome.map(T::from)))
        });
        future
    }

    /// Sends a request that the peer does not answer.
    pub fn notify(&self, request: impl Into<Req> + Send + 'static) {
        self.post::<true>(message_size(&request), move || Call::one_way(request));
    }
}

impl<Req: 'static, Resp: 'static> LocalChannel<Call<Req, Resp>> {
    /// Sends a request, and gives its response, which need not be `Send` or `Clone`.
    pub fn call(&self, request: impl Into<Req>) -> LocalResponse<Resp> {
        let slot = Rc::new(Slot { outcome: Cell::new(None), waker: Cell::new(None) });
        let response = LocalResponse(slot.clone());
        self.call_then(request, move |outcome| {
            slot.outcome.set(Some(outcome));
            slot.waker.take().into_iter().for_each(Waker::wake);
        });
        response
    }

    /// Sends a request, and calls `then` with its outcome: at once, if the channel is gone.
    ///
    /// A closure that captures up to two words is stored without an allocation.
    #[inline]
    pub fn call_then(&self, request: impl Into<Req>, then: impl FnOnce(Result<Resp>) + 'static) {
        self.write_and_flush(Call::new(request, then));
    }

    /// Sends a request that the peer does not answer.
    pub fn notify(&self, request: impl Into<Req>) {
        self.write_and_flush(Call::one_way(request));
    }
}

/// The response to a call made on the channel's own loop. Dropping it does not take the request back.
pub struct LocalResponse<Resp>(Rc<Slot<Resp>>);

struct Slot<Resp> {
    outcome: Cell<Option<Result<Resp>>>,
    waker: Cell<Option<Waker>>,
}

impl<Resp> Future for LocalResponse<Resp> {
    type Output = Result<Resp>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<Resp>> {
        let Some(outcome) = self.0.outcome.take() else {
            self.0.waker.set(Some(cx.waker().clone()));
            return Poll::Pending;
        };
        Poll::Ready(outcome)
    }
}

impl<Resp> fmt::Debug for LocalResponse<Resp> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalResponse").finish_non_exhaustive()
    }
}
