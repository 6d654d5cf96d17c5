//! A connection that is made again whenever it is lost.

use super::connection::connect;
use super::time::sleep;
use super::{Backoff, ClientError};
use crate::bootstrap::{Bootstrap, Target};
use crate::buffer::ByteBuf;
use crate::channel::{Channel, ChannelError};
use crate::event_loop::{EventLoop, LoopError, LoopState};
use crate::executor::sync::unpoisoned;
use crate::promise::{ChannelFuture, Promise};
use crate::{Error, Result};
use std::convert::Infallible;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

/// A handle that always reaches the current connection to one target.
///
/// Each connection has a fresh pipeline, so a login belongs in `channel_active`. Nothing is replayed:
/// only the caller knows whether a request may be made twice. Clones are handles to the same
/// connection, for any thread, and dropping the last one [stops](Self::stop) it.
///
/// ```no_run
/// use netwright::client::{Backoff, Reconnecting};
/// use netwright::{codec::LineCodec, prelude::*};
///
/// let bootstrap = Bootstrap::new().pipeline(|| pipeline![LineCodec::new(8192)]);
/// let server = Reconnecting::start(bootstrap, "localhost:9000", Backoff::default())?;
/// server.connected().wait()?.send("hello").wait()?;
/// # Ok::<(), netwright::Error>(())
/// ```
pub struct Reconnecting<W: 'static = ByteBuf>(Arc<Owner<W>>);

/// What the handles share. The task has only the link, so that it does not keep itself going.
struct Owner<W: 'static> {
    link: Arc<Link<W>>,
    task: ChannelFuture,
}

struct Link<W: 'static> {
    event_loop: EventLoop,
    state: Mutex<State<W>>,
    stopped: Promise,
}

struct State<W: 'static> {
    current: Option<Channel<W>>,
    /// The connection after the current one, or why there will be none.
    next: Result<Promise<Channel<W>>>,
}

impl<W: 'static> Reconnecting<W> {
    /// Starts connecting, on one of the bootstrap's loops. A name is resolved anew for each attempt.
    pub fn start(
        bootstrap: Bootstrap<Channel<W>>,
        target: impl Into<Target>,
        backoff: Backoff,
    ) -> Result<Self> {
        let (event_loop, target) = (bootstrap.next_loop()?, target.into());
        let state = State { current: None, next: Ok(shared_promise(&event_loop)) };
        let link =
            Arc::new(Link { state: Mutex::new(state), stopped: shared_promise(&event_loop), event_loop });
        let running = Running(link.clone());
        let task = link.event_loop.spawn_with(move || async move {
            let Err(cause) = running.0.keep_connected(&bootstrap, &target, backoff).await;
            running.0.end(Err(cause));
        });
        Ok(Self(Arc::new(Owner { link, task })))
    }

    /// The connection, if there is one now.
    pub fn current(&self) -> Option<Channel<W>> {
        self.0.link.state().active()
    }

    /// The connection, as soon as there is one. Fails if it was stopped or has given up.
    pub fn connected(&self) -> ChannelFuture<Channel<W>> {
        let state = self.0.link.state();
        match (state.active(), &state.next) {
            (Some(channel), _) => ChannelFuture::done(Ok(channel)),
            (None, Ok(next)) => next.future(),
            (None, Err(cause)) => ChannelFuture::done(Err(cause.clone())),
        }
    }

    /// Closes the connection and makes no other. Gives the future of that close.
    pub fn stop(&self) -> ChannelFuture {
        self.0.stop()
    }

    /// Succeeds when it is stopped. Fails when it gives up, or its loop shuts down.
    pub fn stopped(&self) -> ChannelFuture {
        self.0.link.stopped.future()
    }
}

impl<W> Owner<W> {
    fn stop(&self) -> ChannelFuture {
        let closing = self.link.end(Ok(()));
        self.task.cancel();
        closing
    }
}

impl<W> Drop for Owner<W> {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Tells those who wait, if the loop drops the task.
struct Running<W: 'static>(Arc<Link<W>>);

impl<W> Drop for Running<W> {
    fn drop(&mut self) {
        self.0.end(Err(LoopError::ShutDown.into()));
    }
}

impl<W> State<W> {
    fn active(&self) -> Option<Channel<W>> {
        self.current.clone().filter(|channel| self.next.is_ok() && channel.is_active())
    }
}

impl<W> Link<W> {
    fn state(&self) -> MutexGuard<'_, State<W>> {
        unpoisoned(self.state.lock())
    }

    async fn keep_connected(
        &self,
        bootstrap: &Bootstrap<Channel<W>>,
        target: &Target,
        backoff: Backoff,
    ) -> Result<Infallible> {
        let mut failures = 0_u32;
        loop {
            let failure = match connect(bootstrap, &self.event_loop, target).await {
                Ok(channel) => {
                    let since = Instant::now();
                    self.publish(&channel);
                    channel.closed().await?;
                    (since.elapsed() < backoff.reset_after).then(|| Error::from(ChannelError::Closed))
                }
                Err(error) => Some(error),
            };
            if self.event_loop.state() >= LoopState::ShuttingDown {
                return Err(LoopError::ShutDown.into());
            }
            failures = if failure.is_some() { failures.saturating_add(1) } else { 0 };
            let cause = failure.as_ref().map(Error::to_string);
            if let Some(last) = failure.filter(|_| backoff.max_attempts.is_some_and(|most| failures >= most))
            {
                return Err(ClientError::GaveUp { attempts: failures, last }.into());
            }
            let delay = backoff.delay(failures);
            tracing::debug!(?target, failures, ?cause, ?delay, "reconnecting");
            sleep(&self.event_loop, delay).await?;
        }
    }

    fn publish(&self, channel: &Channel<W>) {
        let mut state = self.state();
        state.current = Some(channel.clone());
        let waiting =
            state.next.as_mut().ok().map(|next| std::mem::replace(next, shared_promise(&self.event_loop)));
        drop(state);
        match waiting {
            Some(waiting) => _ = waiting.try_success(channel.clone()),
            None => _ = channel.close(),
        }
    }

    /// Only the first outcome counts.
    fn end(&self, outcome: Result<()>) -> ChannelFuture {
        let cause = outcome.clone().err().unwrap_or_else(|| ClientError::Stopped.into());
        let mut state = self.state();
        let waiting = state.next.is_ok().then(|| std::mem::replace(&mut state.next, Err(cause.clone())));
        let current = state.current.clone();
        drop(state);
        if let Some(Ok(waiting)) = waiting {
            self.stopped.try_complete(outcome);
            waiting.try_failure(cause);
        }
        current.map_or_else(|| ChannelFuture::done(Ok(())), |channel| channel.close())
    }
}

/// Many callers hold its future, so none may cancel it.
fn shared_promise<T: Clone + Send>(event_loop: &EventLoop) -> Promise<T> {
    let promise = Promise::on(event_loop.remote());
    promise.set_uncancellable();
    promise
}

impl<W> Clone for Reconnecting<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<W> fmt::Debug for Reconnecting<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reconnecting").field("current", &self.current()).finish()
    }
}
