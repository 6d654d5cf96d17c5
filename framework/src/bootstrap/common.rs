//! What every bootstrap does: make a channel on a loop, resolve its address, and try each in turn.

use super::target::{Kind, look_up, malformed, system_resolver};
use super::{Resolver, Target};
use crate::Result;
use crate::channel::{Address, ChannelError, Core, Role, Setup};
use crate::event_loop::{EventLoop, EventLoopGroup};
use crate::executor::Submit;
use crate::pipeline::op::Op;
use crate::promise::{ChannelFuture, Promise};
use crate::transport::{SocketOptions, socket_setup};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

/// The settings of the channel that a bootstrap binds or connects.
#[derive(Clone)]
pub(super) struct Common {
    pub setup: Setup,
    pub options: SocketOptions,
    pub resolver: Arc<dyn Resolver>,
    group: Option<EventLoopGroup>,
    /// Made on first use if no group is given, and shared by the bootstrap's clones.
    own_group: Arc<OnceLock<Result<EventLoopGroup>>>,
    /// A builder method cannot fail, so its mistake waits for the bind or connect.
    mistake: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(super) enum Opening {
    Bind,
    Connect,
}

impl Common {
    pub fn new(role: Role) -> Self {
        Self {
            setup: socket_setup(role),
            options: SocketOptions::default(),
            resolver: Arc::new(system_resolver),
            group: None,
            own_group: Arc::default(),
            mistake: None,
        }
    }

    pub fn note_mistake(&mut self, mistake: &'static str) {
        self.mistake.get_or_insert(mistake);
    }

    pub fn set_group(&mut self, group: EventLoopGroup) {
        if self.group.replace(group).is_some() {
            self.note_mistake("the bootstrap's group was set twice");
        }
    }

    pub fn check(&self) -> Result<()> {
        self.mistake.map_or(Ok(()), |mistake| Err(ChannelError::InvalidSetting(mistake)))?;
        Ok(self.setup.config.validate()?)
    }

    /// The group given, or else one of `loops` loops, once the settings are known to be sound.
    pub fn checked_group(&self, loops: usize) -> Result<EventLoopGroup> {
        self.check()?;
        self.group
            .clone()
            .map_or_else(|| self.own_group.get_or_init(|| EventLoopGroup::new(loops)).clone(), Ok)
    }

    /// Makes a channel on `event_loop`, lets `start` give it a transport and a pipeline, and opens it.
    pub fn open<T: Clone + Send + 'static>(
        &self,
        event_loop: EventLoop,
        (opening, target): (Opening, Target),
        start: impl FnOnce(&Core) -> Result<()> + Send + 'static,
        result: impl FnOnce(&Core) -> Result<T> + Send + 'static,
    ) -> ChannelFuture<T> {
        let promise = Promise::on(event_loop.remote());
        let future = promise.future();
        let (setup, resolver, on) = (Arc::new(self.setup.clone()), self.resolver.clone(), event_loop.clone());
        let submitted = event_loop.remote().submit(Submit::Normal, move |executor| {
            // A connect can be given up at any time, and a bind only before it begins.
            if promise.is_cancelled() || (matches!(opening, Opening::Bind) && !promise.set_uncancellable()) {
                return;
            }
            let core = Core::new(executor, setup);
            if let Err(error) = start(&core) {
                promise.try_failure(error);
                return;
            }
            let channel = core.handle();
            promise.on_cancel(move || drop(channel.close()));
            let attempts = Rc::new(Attempts { opening, left: RefCell::default() });
            attempts.clone().await_outcome(
                &core,
                Box::new(move |core, outcome| {
                    promise.try_complete(outcome.and_then(|()| result(core)));
                }),
            );
            attempts.begin(&core, target, resolver, &on);
        });
        submitted.map_or_else(|error| ChannelFuture::done(Err(error.into())), |()| future)
    }
}

type Done = Box<dyn FnOnce(&Core, Result<()>)>;

/// The addresses that have not been tried.
struct Attempts {
    opening: Opening,
    left: RefCell<VecDeque<Address>>,
}

impl Attempts {
    fn begin(
        self: Rc<Self>,
        core: &Core,
        target: Target,
        resolver: Arc<dyn Resolver>,
        event_loop: &EventLoop,
    ) {
        let (host, port) = match target.0 {
            Kind::Known(addr) => return self.resolved(core, Ok(vec![addr])),
            Kind::Malformed(text) => return self.resolved(core, Err(malformed(text).into())),
            Kind::Name(host, port) => (host, port),
        };
        let (lookup, weak) = (event_loop.offload(move || look_up(&*resolver, host, port)), core.downgrade());
        let resolving = async move {
            let found = lookup.await.flatten();
            weak.upgrade().inspect(|core| self.resolved(core, found));
        };
        core.executor().spawn(resolving).detach();
    }

    fn resolved(&self, core: &Core, found: Result<Vec<Address>>) {
        match found {
            _ if !core.is_open() => {}
            Ok(found) => {
                self.left.replace(found.into());
                self.try_next(core);
            }
            Err(error) => core.opened(Err(error)),
        }
    }

    fn try_next(&self, core: &Core) {
        let Some(addr) = self.left.borrow_mut().pop_front() else { return };
        let op = match self.opening {
            Opening::Bind => Op::Bind(addr),
            Opening::Connect => Op::Connect(addr),
        };
        core.submit(|core, pipe| {
            if core.is_open() {
                pipe.operate(core, op);
            }
        });
    }

    /// The error reported is the last address's.
    fn await_outcome(self: Rc<Self>, core: &Core, done: Done) {
        core.on_opened(move |core, outcome| {
            if outcome.is_err() && core.is_open() && !self.left.borrow().is_empty() {
                self.clone().await_outcome(core, done);
                return self.try_next(core);
            }
            let failed = outcome.is_err();
            done(core, outcome);
            if failed {
                core.close_from(None);
            }
        });
    }
}
