//! The timers and futures that a channel's stages own, and calls back into a stage.

use super::Core;
use crate::channel::handle::Reply;
use crate::channel::head::Pipe;
use crate::executor::{Executor, TimerKey};
use crate::pipeline::describe::short_name;
use crate::pipeline::op::{Op, StageCall, StageId, Target};
use crate::pipeline::{Context, Handler, PipelineError};
use crate::promise::{ChannelFuture, Promise};
use std::net::SocketAddr;
use std::rc::Weak;
use std::time::Duration;

/// Cancels a timer, future or offload that a handler started. Dropping it cancels nothing.
#[derive(Debug, Clone)]
pub struct TaskHandle {
    core: Weak<Core>,
    task: TaskId,
}

#[derive(Debug, Clone)]
enum TaskId {
    Timer(TimerKey),
    Future(StageId),
    Offload(Box<(StageId, ChannelFuture)>),
}

impl TaskHandle {
    /// Makes sure that the task's closure is never called. Returns false if it has been, or cannot be.
    pub fn cancel(&self) -> bool {
        let Some(core) = self.core.upgrade() else { return false };
        match &self.task {
            TaskId::Timer(timer) => core.executor.cancel(*timer),
            TaskId::Future(id) => core.cancel_future(*id),
            TaskId::Offload(offload) => {
                let cancelled = core.cancel_future(offload.0);
                offload.1.cancel();
                cancelled
            }
        }
    }

    pub(crate) fn also_cancelling(mut self, work: ChannelFuture) -> Self {
        if let TaskId::Future(id) = self.task {
            self.task = TaskId::Offload(Box::new((id, work)));
        }
        self
    }
}

type OwnedTimer = (StageId, TimerKey);

/// The timers that a channel's stages have set. Spent ones are swept out only when room is needed, so
/// that firing and cancelling never search. An idle connection usually has one, which costs no allocation.
#[derive(Default)]
pub(super) enum StageTimers {
    #[default]
    None,
    One(OwnedTimer),
    #[expect(clippy::box_collection, reason = "a `Vec` here would add a word to every channel")]
    Many(Box<Vec<OwnedTimer>>),
}

impl StageTimers {
    fn with(self, timer: OwnedTimer, executor: &Executor) -> Self {
        match self {
            Self::One(first) if executor.is_pending(first.1) => Self::Many(Box::new(vec![first, timer])),
            Self::None | Self::One(_) => Self::One(timer),
            Self::Many(mut timers) => {
                if timers.len() == timers.capacity() {
                    timers.retain(|&(_, timer)| executor.is_pending(timer));
                    let live = timers.len();
                    timers.reserve_exact(live + 1);
                }
                timers.push(timer);
                Self::Many(timers)
            }
        }
    }

    /// The timers of the stages that are `owned`, and the rest.
    fn split(self, owned: impl Fn(StageId) -> bool) -> (Vec<OwnedTimer>, Self) {
        match self {
            Self::One(timer) if owned(timer.0) => (vec![timer], Self::None),
            Self::Many(mut timers) => {
                (timers.extract_if(.., |timer| owned(timer.0)).collect(), Self::Many(timers))
            }
            kept => (Vec::new(), kept),
        }
    }
}

impl Core {
    pub(crate) fn schedule_for(
        &self,
        stage: StageId,
        delay: Duration,
        task: impl FnOnce() + 'static,
    ) -> TaskHandle {
        let timer = self.executor.schedule(delay, |_| task());
        self.timers.set(self.timers.take().with((stage, timer), &self.executor));
        TaskHandle { core: self.downgrade(), task: TaskId::Timer(timer) }
    }

    pub(crate) fn spawn_for<F: Future + 'static>(
        &self,
        stage: StageId,
        future: F,
        then: impl FnOnce(F::Output) + 'static,
    ) -> TaskHandle {
        let (id, core) = (self.next_stage_id(), self.downgrade());
        let task = self.executor.spawn(async move {
            let output = future.await;
            let Some(core) = core.upgrade() else { return };
            let Some((_, this)) = core.rare().futures.remove(&id) else { return };
            this.detach();
            then(output);
            core.wake();
        });
        self.rare().futures.insert(id, (stage, task));
        TaskHandle { core: self.downgrade(), task: TaskId::Future(id) }
    }

    fn cancel_future(&self, id: StageId) -> bool {
        let task = self.existing_rare().and_then(|mut rare| rare.futures.remove(&id));
        self.wake();
        task.is_some()
    }

    pub(crate) fn cancel_tasks_of(&self, stage: StageId) {
        self.cancel_tasks(|owner| owner == stage);
    }

    pub(super) fn cancel_tasks(&self, owned: impl Fn(StageId) -> bool) {
        let (gone, kept) = self.timers.take().split(&owned);
        self.timers.set(kept);
        gone.into_iter().for_each(|(_, timer)| _ = self.executor.cancel(timer));
        let gone: Option<Vec<_>> = self
            .existing_rare()
            .map(|mut rare| rare.futures.extract_if(.., |_, (stage, _)| owned(*stage)).collect());
        drop(gone);
    }

    /// Calls a stage, if it is still there. On a datagram channel `peer` is whom its writes answer.
    pub(crate) fn call_stage<H: Handler>(
        &self,
        stage: StageId,
        peer: Option<SocketAddr>,
        call: StageCall<H>,
    ) {
        self.run(move |core, pipe| {
            let current = peer.map(|peer| core.replace_peer(Some(peer)));
            pipe.operate(core, Op::Visit { target: Target::Id(stage), call: &mut Some(call) });
            if let Some(current) = current {
                core.deliver_fired(pipe, stage);
                core.replace_peer(current);
            }
        });
    }

    pub(crate) fn later<H: Handler>(
        &self,
        name: Option<&'static str>,
        call: impl FnOnce(&mut H, &mut Context<'_, H>) + 'static,
    ) -> ChannelFuture {
        let (reply, future) = Reply::new(Promise::on(self.executor.remote()));
        self.submit(move |core, pipe| core.visit(pipe, name, call, reply));
        future
    }

    pub(crate) fn visit<H: Handler, T: Clone + Send + 'static>(
        &self,
        pipe: &mut dyn Pipe,
        name: Option<&'static str>,
        call: impl FnOnce(&mut H, &mut Context<'_, H>) -> T + 'static,
        reply: Reply<T>,
    ) {
        if !reply.set_uncancellable() {
            return;
        }
        let reply = std::rc::Rc::new(reply);
        let answer = reply.clone();
        let mut call: Option<StageCall<H>> = Some(Box::new(move |handler, ctx| {
            answer.try_success(call(handler, ctx));
            Ok(())
        }));
        pipe.operate(self, Op::Visit { target: Target::Named(name), call: &mut call });
        if call.is_some() {
            reply.try_failure(PipelineError::NoSuchStage(name.map_or_else(short_name::<H>, str::to_owned)));
        }
    }
}
