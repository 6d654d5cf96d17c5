//! Connecting.

use super::common::{Common, Opening};
use super::settings::socket_settings;
use super::{NoPipeline, Target};
use crate::Result;
use crate::buffer::ByteBuf;
use crate::channel::{AnyChannel, Channel, Core, Role};
use crate::event_loop::EventLoop;
use crate::pipeline::wiring::FitsSocket;
use crate::promise::ChannelFuture;
use crate::transport::{Dial, Stream};
use std::fmt;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::sync::Arc;

type Starter = Arc<dyn Fn(&Core, Stream) -> Result<()> + Send + Sync>;

/// Makes client channels. `C` is the handle that [`connect`](Self::connect) gives.
///
/// ```no_run
/// use netwright::{codec::LineCodec, prelude::*};
///
/// let client = Bootstrap::new().pipeline(|| pipeline![LineCodec::new(8192)]);
/// let channel = client.connect("localhost:9000").wait()?;
/// channel.send("hello").wait()?;
/// channel.close().wait()?;
/// # Ok::<(), netwright::Error>(())
/// ```
#[must_use]
pub struct Bootstrap<C = NoPipeline> {
    common: Common,
    local: Option<SocketAddr>,
    starter: Option<Starter>,
    gives: PhantomData<fn() -> C>,
}

impl Bootstrap {
    /// A bootstrap with default settings. Without a [`group`](Self::group) it makes one loop of its own.
    /// Unlike a server's connections, its channels start with `back_pressure` off.
    pub fn new() -> Self {
        let mut common = Common::new(Role::Connection);
        common.setup.config.back_pressure = false;
        Self { common, local: None, starter: None, gives: PhantomData }
    }

    /// Says how to build each channel's pipeline. `make` runs on that channel's loop.
    pub fn pipeline<P>(self, make: impl Fn() -> P + Send + Sync + 'static) -> Bootstrap<Channel<P::Accepts>>
    where
        P: FitsSocket<ByteBuf, ByteBuf>,
    {
        self.starting(Arc::new(move |core, stream| core.start(stream, false, |_| Ok(make().fit()))))
    }

    /// [`pipeline`](Self::pipeline), for one that depends on the channel or can fail. A failure fails the connect.
    pub fn initializer<P>(
        self,
        make: impl Fn(&AnyChannel) -> Result<P> + Send + Sync + 'static,
    ) -> Bootstrap<Channel<P::Accepts>>
    where
        P: FitsSocket<ByteBuf, ByteBuf>,
    {
        self.starting(Arc::new(move |core, stream| {
            core.start(stream, false, |core| Ok(make(&core.handle())?.fit()))
        }))
    }

    fn starting<C>(self, starter: Starter) -> Bootstrap<C> {
        Bootstrap { common: self.common, local: self.local, starter: Some(starter), gives: PhantomData }
    }
}

impl<C> Bootstrap<C> {
    socket_settings!();
}

impl<W: 'static> Bootstrap<Channel<W>> {
    /// Connects a new channel. A name is resolved off the loop, and its addresses are tried in turn.
    /// Cancelling the future gives up, and closes the socket.
    pub fn connect(&self, target: impl Into<Target>) -> ChannelFuture<Channel<W>> {
        match self.next_loop() {
            Ok(event_loop) => self.connect_on(event_loop, target),
            Err(error) => ChannelFuture::done(Err(error)),
        }
    }

    /// The loop for the next channel.
    pub(crate) fn next_loop(&self) -> Result<EventLoop> {
        Ok(self.common.checked_group(1)?.next())
    }

    /// [`connect`](Self::connect), on a loop of the caller's choice.
    pub fn connect_on(&self, event_loop: EventLoop, target: impl Into<Target>) -> ChannelFuture<Channel<W>> {
        if let Err(error) = self.common.check() {
            return ChannelFuture::done(Err(error));
        }
        let starter = self.starter.clone().expect("only `pipeline` and `initializer` make this type");
        let dial = Dial::new(self.common.options.clone(), self.local);
        let start = move |core: &Core| starter(core, Stream::client(dial, core.config()));
        self.common.open(event_loop, (Opening::Connect, target.into()), start, |core| {
            Ok(Channel::assume(core.handle()))
        })
    }

    /// Connects a new channel to a Unix socket.
    #[cfg(feature = "unix")]
    pub fn connect_unix(&self, path: impl Into<std::path::PathBuf>) -> ChannelFuture<Channel<W>> {
        self.connect(crate::channel::Address::Unix(path.into()))
    }
}

impl Default for Bootstrap {
    fn default() -> Self {
        Self::new()
    }
}

impl<C> Clone for Bootstrap<C> {
    fn clone(&self) -> Self {
        Self { common: self.common.clone(), starter: self.starter.clone(), ..*self }
    }
}

impl<C> fmt::Debug for Bootstrap<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bootstrap").field("config", &self.common.setup.config).finish_non_exhaustive()
    }
}
