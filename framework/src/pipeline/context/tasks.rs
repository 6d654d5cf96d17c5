//! Leaving a callback and coming back to `&mut self`.

use super::Context;
use crate::Result;
use crate::channel::{Core, TaskHandle};
use crate::pipeline::op::StageId;
use crate::pipeline::{Handler, Outcome, PipelineError};
use crate::promise::Promise;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::rc::Weak;
use std::sync::mpsc;
use std::task::Poll;
use std::time::Duration;
use std::{fmt, future};

/// A way back to one handler, for code on its loop.
pub struct StageHandle<H> {
    core: Weak<Core>,
    stage: StageId,
    handler: PhantomData<fn(H)>,
}

impl<H: Handler> StageHandle<H> {
    /// Calls the handler with its context: now if its channel is idle, and otherwise before its next
    /// message. `call` is dropped if the stage is gone.
    pub fn run<R: Outcome>(&self, call: impl FnOnce(&mut H, &mut Context<'_, H>) -> R + 'static) {
        self.run_for(None, call);
    }

    fn run_for<R: Outcome>(
        &self,
        peer: Option<SocketAddr>,
        call: impl FnOnce(&mut H, &mut Context<'_, H>) -> R + 'static,
    ) {
        if let Some(core) = self.core.upgrade() {
            core.call_stage::<H>(self.stage, peer, Box::new(|handler, ctx| call(handler, ctx).into_result()));
        }
    }
}

impl<H> Clone for StageHandle<H> {
    fn clone(&self) -> Self {
        Self { core: self.core.clone(), ..*self }
    }
}

impl<H> fmt::Debug for StageHandle<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StageHandle").finish_non_exhaustive()
    }
}

impl<H: Handler> Context<'_, H> {
    /// A way back to this handler from elsewhere on its loop.
    pub fn stage_handle(&mut self) -> StageHandle<H> {
        StageHandle { core: self.core.downgrade(), stage: self.state.id(self.core), handler: PhantomData }
    }

    /// Calls `then` after `delay`, unless it is cancelled or the stage is gone by then.
    pub fn schedule<R: Outcome>(
        &mut self,
        delay: Duration,
        then: impl FnOnce(&mut H, &mut Context<'_, H>) -> R + 'static,
    ) -> TaskHandle {
        let stage = self.stage_handle();
        let id = stage.stage;
        // Two closures, so that the usual one is small enough to live inside the timer.
        match self.core.datagram_peer() {
            None => self.core.schedule_for(id, delay, move || stage.run(then)),
            peer => self.core.schedule_for(id, delay, move || stage.run_for(peer, then)),
        }
    }

    /// Runs `future` on this loop, and calls `then` with its output. It need not be `Send`.
    ///
    /// It is dropped if it is cancelled or the stage goes. A panic in it reaches this handler as an error.
    pub fn spawn<T: 'static, R: Outcome>(
        &mut self,
        future: impl Future<Output = T> + 'static,
        then: impl FnOnce(&mut H, &mut Context<'_, H>, T) -> R + 'static,
    ) -> TaskHandle {
        let (stage, peer) = (self.stage_handle(), self.core.datagram_peer());
        self.core.spawn_for(stage.stage, catching_panics(future), move |output| {
            stage.run_for(peer, |handler, ctx| then(handler, ctx, output?).into_result());
        })
    }

    /// Runs blocking `work` on the group's thread pool, and calls `then` with its output.
    ///
    /// Fails if the pool's queue is full. Work that was accepted runs even if the channel closes
    /// first; only cancelling it before it starts stops it. A panic in it reaches this handler as an error.
    pub fn offload<T: Send + 'static, R: Outcome>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut H, &mut Context<'_, H>, T) -> R + 'static,
    ) -> Result<TaskHandle> {
        let (output, result) = mpsc::sync_channel(1);
        let promise = Promise::<()>::on(self.core.executor().remote());
        let done = promise.future();
        self.core.executor().offload(move || {
            if promise.set_uncancellable() {
                // The receiver is gone if the stage is.
                let _ = output.send(catch_unwind(AssertUnwindSafe(work)));
                promise.try_success(());
            }
        })?;
        let task = self.spawn(done.clone(), move |handler, ctx, done| {
            done?;
            let output = result.try_recv()?.map_err(|panic| PipelineError::from_panic(&*panic))?;
            then(handler, ctx, output).into_result()
        });
        Ok(task.also_cancelling(done))
    }
}

async fn catching_panics<F: Future>(future: F) -> Result<F::Output, PipelineError> {
    let mut future = pin!(future);
    future::poll_fn(|cx| match catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(cx))) {
        Ok(poll) => poll.map(Ok),
        Err(panic) => Poll::Ready(Err(PipelineError::from_panic(&*panic))),
    })
    .await
}
