//! Waiting, for futures that run on an event loop.

use crate::Result;
use crate::event_loop::{EventLoop, LoopError, ScheduledTask};
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

/// A timer that is cancelled when it drops.
pub(super) struct Timer(pub ScheduledTask);

impl Drop for Timer {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Fails if the loop shuts down first.
pub(super) async fn sleep(event_loop: &EventLoop, delay: Duration) -> Result<()> {
    let timer = Timer(event_loop.schedule(delay, || {})?);
    timer.0.future().await.map_err(|_| LoopError::ShutDown.into())
}

/// The future's output, or `None` if `limit` passes first.
pub(super) async fn within<F: Future>(
    event_loop: &EventLoop,
    limit: Duration,
    future: F,
) -> Result<Option<F::Output>> {
    let (mut future, mut expiry) = (pin!(future), pin!(sleep(event_loop, limit)));
    poll_fn(|cx| match future.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Ok(Some(output))),
        Poll::Pending => expiry.as_mut().poll(cx).map_ok(|()| None),
    })
    .await
}

/// A timeout as it is set, where zero is no limit.
pub(super) fn limit_of(timeout: Duration) -> Duration {
    if timeout.is_zero() { Duration::MAX } else { timeout }
}
