//! Opening UDP channels.

use super::common::{Common, Opening};
use super::settings::socket_settings;
use super::{NoPipeline, Target};
use crate::Result;
use crate::buffer::ByteBuf;
use crate::channel::{AnyChannel, Channel, Core, Role};
use crate::pipeline::wiring::FitsSocket;
use crate::promise::ChannelFuture;
use crate::transport::datagram::DatagramSocket;
use std::fmt;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::sync::Arc;

type Starter = Arc<dyn Fn(&Core, DatagramSocket) -> Result<()> + Send + Sync>;

/// Makes UDP channels. `C` is the handle that [`bind`](Self::bind) and [`connect`](Self::connect) give.
///
/// Their pipelines read and write `ByteBuf`, so the handlers and codecs of TCP serve here too. Each datagram is
/// one read, from `ctx.peer_addr()`. Each write is one datagram, to that sender or to where `ctx.write_to` says.
/// An error costs only its datagram, and leaves the channel open.
///
/// ```no_run
/// use netwright::prelude::*;
///
/// struct Echo;
///
/// #[handler(writes = ByteBuf)]
/// impl Echo {
///     fn channel_read(&mut self, ctx: &mut Context<Self>, datagram: ByteBuf) {
///         ctx.write_and_flush(datagram);
///     }
/// }
///
/// let socket = DatagramBootstrap::new().pipeline(|| pipeline![Echo]).bind("127.0.0.1:9000").wait()?;
/// socket.closed().wait()?;
/// # Ok::<(), netwright::Error>(())
/// ```
#[must_use]
pub struct DatagramBootstrap<C = NoPipeline> {
    common: Common,
    local: Option<SocketAddr>,
    starter: Option<Starter>,
    gives: PhantomData<fn() -> C>,
}

impl DatagramBootstrap {
    /// A bootstrap with default settings. Without a [`group`](Self::group) it makes one loop of its own.
    pub fn new() -> Self {
        Self { common: Common::new(Role::Datagram), local: None, starter: None, gives: PhantomData }
    }

    /// Says how to build each socket's pipeline, which serves all its peers. `make` runs on the socket's loop.
    pub fn pipeline<P>(
        self,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> DatagramBootstrap<Channel<P::Accepts>>
    where
        P: FitsSocket<ByteBuf, ByteBuf>,
    {
        self.initializer(move |_| Ok(make()))
    }

    /// [`pipeline`](Self::pipeline), for one that depends on the channel or can fail.
    pub fn initializer<P>(
        self,
        make: impl Fn(&AnyChannel) -> Result<P> + Send + Sync + 'static,
    ) -> DatagramBootstrap<Channel<P::Accepts>>
    where
        P: FitsSocket<ByteBuf, ByteBuf>,
    {
        let starter: Starter =
            Arc::new(move |core, socket| core.start(socket, false, |core| Ok(make(&core.handle())?.fit())));
        DatagramBootstrap {
            common: self.common,
            local: self.local,
            starter: Some(starter),
            gives: PhantomData,
        }
    }
}

impl<C> DatagramBootstrap<C> {
    socket_settings!();
}

impl<W: 'static> DatagramBootstrap<Channel<W>> {
    /// Opens a socket that hears anyone, on the group's next loop.
    pub fn bind(&self, target: impl Into<Target>) -> ChannelFuture<Channel<W>> {
        self.open(Opening::Bind, target.into())
    }

    /// Opens a socket that hears only `target`, and sends it every plain write.
    pub fn connect(&self, target: impl Into<Target>) -> ChannelFuture<Channel<W>> {
        self.open(Opening::Connect, target.into())
    }

    fn open(&self, opening: Opening, target: Target) -> ChannelFuture<Channel<W>> {
        let event_loop = match self.common.checked_group(1) {
            Ok(group) => group.next(),
            Err(error) => return ChannelFuture::done(Err(error)),
        };
        let starter = self.starter.clone().expect("only `pipeline` and `initializer` make this type");
        let (options, local) = (self.common.options.clone(), self.local);
        let start = move |core: &Core| starter(core, DatagramSocket::new(options, local));
        self.common.open(event_loop, (opening, target), start, |core| Ok(Channel::assume(core.handle())))
    }
}

impl Default for DatagramBootstrap {
    fn default() -> Self {
        Self::new()
    }
}

impl<C> Clone for DatagramBootstrap<C> {
    fn clone(&self) -> Self {
        Self { common: self.common.clone(), starter: self.starter.clone(), ..*self }
    }
}

impl<C> fmt::Debug for DatagramBootstrap<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DatagramBootstrap").field("config", &self.common.setup.config).finish_non_exhaustive()
    }
}
