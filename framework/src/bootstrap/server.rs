//! Listening.

use super::common::{Common, Opening};
use super::{Accepted, NoPipeline, Resolver, Server, SocketOption, Target};
use crate::buffer::ByteBuf;
use crate::channel::{AnyChannel, ChannelConfig, ChannelError, Core, Role, Setup};
use crate::event_loop::EventLoopGroup;
use crate::executor::{Executor, Submit};
use crate::pipeline::shape::Then;
use crate::pipeline::wiring::FitsSocket;
use crate::pipeline::{Context, IntoStage, Nothing, Stage};
use crate::promise::ChannelFuture;
use crate::transport::{Listener, ListenerSettings, SocketOptions, Stream, socket_setup};
use crate::{Result, handler};
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

type ChildStarter = Arc<dyn Fn(&Core, Stream) -> Result<()> + Send + Sync>;
type ListenerStarter = Arc<dyn Fn(&Core, Listener, Acceptor) -> Result<()> + Send + Sync>;

/// The state of a server bootstrap that knows its connections' pipeline.
#[derive(Clone)]
pub struct HasPipeline(ChildStarter);

/// Makes listeners, whose connections each get a pipeline of their own.
///
/// ```no_run
/// use netwright::{codec::LineCodec, prelude::*};
///
/// let server = ServerBootstrap::new()
///     .child_pipeline(|| pipeline![LineCodec::new(8192)])
///     .bind("127.0.0.1:9000")
///     .wait()?;
/// # Ok::<(), netwright::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ServerBootstrap<P = NoPipeline> {
    settings: Settings,
    child: P,
}

#[derive(Clone)]
struct Settings {
    common: Common,
    workers: Option<EventLoopGroup>,
    backlog: u32,
    max_connections: Option<usize>,
    accept_retry: Duration,
    listener: ListenerStarter,
    child_setup: Setup,
    child_options: SocketOptions,
}

impl ServerBootstrap {
    /// A bootstrap with default settings. Without a [`group`](Self::group) it makes its own loops, two a core.
    pub fn new() -> Self {
        let listener: ListenerStarter =
            Arc::new(|core, listener, acceptor| core.start(listener, false, |_| Ok(acceptor.into_stage())));
        let settings = Settings {
            common: Common::new(Role::Listener),
            workers: None,
            // The system lowers this to its own maximum.
            backlog: u32::MAX,
            max_connections: None,
            accept_retry: Duration::from_secs(1),
            listener,
            child_setup: socket_setup(Role::Connection),
            child_options: SocketOptions::default(),
        };
        Self { settings, child: NoPipeline }
    }

    /// Says how to build each connection's pipeline. `make` runs on that connection's loop, so
    /// handlers need not be `Send`.
    pub fn child_pipeline<P>(
        self,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> ServerBootstrap<HasPipeline>
    where
        P: FitsSocket<ByteBuf, ByteBuf>,
    {
        self.starting(Arc::new(move |core, stream| core.start(stream, true, |_| Ok(make().fit()))))
    }

    /// [`child_pipeline`](Self::child_pipeline), for one that depends on the channel or can fail.
    /// A failure is logged, and closes that connection.
    pub fn child_initializer<P>(
        self,
        make: impl Fn(&AnyChannel) -> Result<P> + Send + Sync + 'static,
    ) -> ServerBootstrap<HasPipeline>
    where
        P: FitsSocket<ByteBuf, ByteBuf>,
    {
        self.starting(Arc::new(move |core, stream| {
            core.start(stream, true, |core| Ok(make(&core.handle())?.fit()))
        }))
    }

    fn starting(self, starter: ChildStarter) -> ServerBootstrap<HasPipeline> {
        ServerBootstrap { settings: self.settings, child: HasPipeline(starter) }
    }
}

impl<P> ServerBootstrap<P> {
    /// The listener goes on one loop of `boss`, and connections take turns on `workers`. They may be one group.
    pub fn group(mut self, boss: &EventLoopGroup, workers: &EventLoopGroup) -> Self {
        self.settings.common.set_group(boss.clone());
        self.settings.workers = Some(workers.clone());
        self
    }

    /// Gives the listener stages of its own. They see each [`Accepted`] connection before it gets a channel.
    pub fn listener_pipeline<L>(mut self, make: impl Fn() -> L + Send + Sync + 'static) -> Self
    where
        L: FitsSocket<Accepted, Nothing, Stage: Stage<Fires = Accepted>>,
    {
        self.settings.listener = Arc::new(move |core, listener, acceptor| {
            core.start(listener, false, |_| Ok(Then::new(make().fit(), acceptor.into_stage())))
        });
        self
    }

    /// Changes the listener's settings.
    pub fn config(mut self, change: impl FnOnce(&mut ChannelConfig)) -> Self {
        change(&mut self.settings.common.setup.config);
        self
    }

    /// Changes the connections' settings.
    pub fn child_config(mut self, change: impl FnOnce(&mut ChannelConfig)) -> Self {
        change(&mut self.settings.child_setup.config);
        self
    }

    /// Adds an option for the listening socket.
    pub fn option(mut self, option: SocketOption) -> Self {
        self.settings.common.options.0.push(option);
        self
    }

    /// Adds an option for each accepted socket.
    pub fn child_option(mut self, option: SocketOption) -> Self {
        self.settings.child_options.0.push(option);
        self
    }

    /// Gives the listener an attribute.
    pub fn attr<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.settings.common.setup.add_attribute(value);
        self
    }

    /// Gives each connection a clone of `value` as an attribute.
    pub fn child_attr<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.settings.child_setup.add_attribute(value);
        self
    }

    /// How many connections may wait to be accepted. The default is the system's maximum.
    pub fn backlog(mut self, backlog: u32) -> Self {
        self.settings.backlog = backlog;
        self
    }

    /// Stops accepting while this many of the listener's connections are open. Others wait in the backlog.
    pub fn max_connections(mut self, max: usize) -> Self {
        if max == 0 {
            self.settings.common.note_mistake("max_connections is zero");
        }
        self.settings.max_connections = Some(max);
        self
    }

    /// How long accepting rests after an error such as running out of descriptors. 1 s.
    pub fn accept_retry(mut self, after: Duration) -> Self {
        self.settings.accept_retry = after;
        self
    }

    /// Replaces the system's resolver, for a name given to [`bind`](Self::bind).
    pub fn resolver(mut self, resolver: impl Resolver) -> Self {
        self.settings.common.resolver = Arc::new(resolver);
        self
    }
}

impl ServerBootstrap<HasPipeline> {
    /// Starts a listener with the settings as they are now. Port 0 picks a free one.
    pub fn bind(&self, target: impl Into<Target>) -> ChannelFuture<Server> {
        self.listen(target.into(), |core| {
            core.local_addr().ok_or(ChannelError::Unsupported("give an IP address").into())
        })
    }

    /// Starts a listener on a Unix socket. Its file is removed when it closes.
    #[cfg(feature = "unix")]
    pub fn bind_unix(
        &self,
        path: impl Into<std::path::PathBuf>,
    ) -> ChannelFuture<Server<std::path::PathBuf>> {
        let path = path.into();
        self.listen(crate::channel::Address::Unix(path.clone()).into(), |_| Ok(path))
    }

    fn listen<A: Clone + Send + 'static>(
        &self,
        target: Target,
        local_addr: impl FnOnce(&Core) -> Result<A> + Send + 'static,
    ) -> ChannelFuture<Server<A>> {
        let Settings { common, workers, listener, mut child_setup, child_options, .. } =
            self.settings.clone();
        let Settings { backlog, max_connections, accept_retry, .. } = self.settings;
        let boss =
            match child_setup.config.validate().map_err(Into::into).and_then(|()| common.checked_group(0)) {
                Ok(boss) => boss,
                Err(error) => return ChannelFuture::done(Err(error)),
            };
        let workers = workers.unwrap_or_else(|| boss.clone());
        let settings =
            ListenerSettings { options: common.options.clone(), backlog, max_connections, accept_retry };
        let (starter, groups) = (self.child.0.clone(), [boss.clone(), workers.clone()]);
        let start = move |core: &Core| {
            child_setup.parent = Some(core.handle());
            let children =
                Arc::new(Children { setup: Arc::new(child_setup), options: child_options, starter });
            listener(core, Listener::new(core, settings), Acceptor { children, workers })
        };
        let server = move |core: &Core| Ok(Server::new(core.handle(), local_addr(core)?, groups));
        common.open(boss.next(), (Opening::Bind, target), start, server)
    }
}

/// How one listener's connections become channels.
struct Children {
    setup: Arc<Setup>,
    options: SocketOptions,
    starter: ChildStarter,
}

impl Children {
    fn adopt(&self, executor: &Rc<Executor>, accepted: Accepted) {
        // Before the channel exists, since a custom option may panic.
        let (peer, stream) = (accepted.peer_addr(), accepted.into_stream(&self.options, &self.setup.config));
        let core = Core::new(executor, self.setup.clone());
        core.replace_peer(peer);
        if let Err(error) = (self.starter)(&core, stream) {
            core.log_error("cannot start an accepted connection", &error);
        }
    }
}

/// The last stage of a listener: hands each connection to the next worker.
struct Acceptor {
    children: Arc<Children>,
    workers: EventLoopGroup,
}

#[handler]
impl Acceptor {
    fn channel_read(&mut self, _: &mut Context<Self>, accepted: Accepted) -> Result<()> {
        let (worker, children) = (self.workers.next(), self.children.clone());
        Ok(worker.remote().submit(Submit::Normal, move |executor| children.adopt(executor, accepted))?)
    }
}

impl Default for ServerBootstrap {
    fn default() -> Self {
        Self::new()
    }
}

impl<P> fmt::Debug for ServerBootstrap<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBootstrap")
            .field("child_config", &self.settings.child_setup.config)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for HasPipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("HasPipeline")
    }
}
