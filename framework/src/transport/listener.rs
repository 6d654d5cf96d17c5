//! A listening socket, whose messages are the connections that it accepts.

use super::options::lingers;
use super::polled::Polled;
use super::{SocketOption, SocketOptions, Stream, sock_addr};
use crate::channel::{Address, AnyChannel, ChannelConfig, ChannelError, Core, Port, Sent, Transport};
use crate::executor::{Readiness, Submit, TimerKey};
use crate::pipeline::Nothing;
use crate::{Result, sys};
use socket2::{Socket, Type};
use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel, Ordering::Acquire};
use std::time::Duration;

/// Linux hands a listener's `TCP_NODELAY` to the sockets that it accepts, which saves a call for each.
const NO_DELAY_IS_INHERITED: bool = cfg!(target_os = "linux");

/// A connection that has no channel yet: the message of a listener's pipeline. Dropping it refuses it.
#[derive(Debug)]
pub struct Accepted {
    socket: Socket,
    peer: Option<SocketAddr>,
    permit: Option<Permit>,
    /// It may have options from its listener or from a handler.
    customised: Cell<bool>,
}

impl Accepted {
    /// The peer's address, if it is an IP socket.
    pub fn peer_addr(&self) -> Option<SocketAddr> {
        self.peer
    }

    /// The socket, for options of its own.
    pub fn socket(&self) -> &Socket {
        self.customised.set(true);
        &self.socket
    }

    /// A bad option is only logged: the connection may be usable without it.
    pub(crate) fn into_stream(self, options: &SocketOptions, config: &ChannelConfig) -> Stream {
        let no_delay = (!NO_DELAY_IS_INHERITED && self.peer.is_some()).then_some(SocketOption::NoDelay(true));
        for error in no_delay.iter().chain(&options.0).filter_map(|option| option.apply(&self.socket).err()) {
            tracing::warn!(peer = self.peer.map(tracing::field::display), %error, "skipping a child option");
        }
        let slow_to_close = (self.customised.get() || !options.0.is_empty()) && lingers(&self.socket);
        Stream::accepted(Polled::unregistered(self.socket, slow_to_close), self.permit, config)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct ListenerSettings {
    pub options: SocketOptions,
    pub backlog: u32,
    pub max_connections: Option<usize>,
    pub accept_retry: Duration,
}

pub(crate) struct Listener {
    socket: Polled,
    settings: ListenerSettings,
    limit: Option<Arc<Limit>>,
    retry: Option<TimerKey>,
    /// The file of a Unix socket, which goes when the listener does.
    path: Option<PathBuf>,
}

#[derive(Debug)]
struct Limit {
    open: AtomicUsize,
    max: usize,
    listener: AnyChannel,
}

/// One connection's place under its listener's limit.
#[derive(Debug)]
pub(super) struct Permit(Arc<Limit>);

impl Drop for Permit {
    fn drop(&mut self) {
        if self.0.open.fetch_sub(1, AcqRel) == self.0.max {
            let _ = self.0.listener.on_loop(Submit::Essential, look_at_backlog);
        }
    }
}

/// Connections that were already waiting raise no new event.
fn look_at_backlog(core: &Core) {
    core.note_readiness(Readiness::READABLE);
    core.wake();
}

impl Listener {
    pub fn new(core: &Core, settings: ListenerSettings) -> Self {
        let limit = settings
            .max_connections
            .map(|max| Arc::new(Limit { open: 0.into(), max, listener: core.handle() }));
        Self { socket: Polled::default(), settings, limit, retry: None, path: None }
    }

    fn listen(&mut self, core: &Core, addr: Address) -> Result<()> {
        let failed = |source| ChannelError::Bind { addr: addr.clone(), source };
        let local = sock_addr(&addr).map_err(failed)?;
        let socket = sys::new_socket(local.domain(), Type::STREAM).map_err(failed)?;
        if addr.as_inet().is_some() {
            SocketOption::ReuseAddress(true).apply(&socket)?;
            SocketOption::NoDelay(true).apply(&socket)?;
        }
        self.settings.options.apply(&socket)?;
        socket.bind(&local).map_err(failed)?;
        self.path = local.as_pathname().map(PathBuf::from);
        socket.listen(i32::try_from(self.settings.backlog).unwrap_or(i32::MAX)).map_err(failed)?;
        self.socket.adopt(core, socket, false)
    }

    fn rest(&mut self, core: &Core) {
        let weak = core.downgrade();
        self.retry = Some(core.executor().schedule(self.settings.accept_retry, move |_| {
            weak.upgrade().inspect(|core| look_at_backlog(core));
        }));
    }

    fn is_resting(&self, core: &Core) -> bool {
        self.retry.is_some_and(|timer| core.executor().is_pending(timer))
            || self.limit.as_ref().is_some_and(|limit| limit.open.load(Acquire) >= limit.max)
    }
}

/// Whether the error is that of a connection which is gone, so that the next may be waiting.
fn costs_one_connection(error: &io::Error) -> bool {
    use libc::{ECONNABORTED, ECONNRESET, EHOSTDOWN, EHOSTUNREACH, ENETUNREACH, EPROTO};
    matches!(
        error.raw_os_error(),
        Some(ECONNABORTED | ECONNRESET | EHOSTDOWN | EHOSTUNREACH | ENETUNREACH | EPROTO)
    )
}

impl Transport for Listener {
    fn bind(&mut self, core: &Core, addr: Address) {
        match self.socket.get() {
            Some(_) => core.raise(ChannelError::AlreadyConnected.into()),
            None => core.opened(self.listen(core, addr)),
        }
    }

    fn set_registered(&mut self, core: &Core, on: bool) -> Result<()> {
        self.socket.set_registered(core, on)
    }

    fn send(&mut self, _: &Core, flushed: usize) -> Sent {
        Sent::Rejected(flushed, ChannelError::Unsupported("write").into())
    }

    fn close(&mut self, core: &Core) {
        self.retry.take().inspect(|&timer| _ = core.executor().cancel(timer));
        self.path.take().inspect(|path| _ = std::fs::remove_file(path));
        self.socket.close(core);
    }
}

impl Port for Listener {
    type Reads = Accepted;
    type Writes = Nothing;

    fn read(&mut self, core: &Core) -> Option<Accepted> {
        while let Some(listener) = self.socket.get().filter(|_| !self.is_resting(core)) {
            match sys::accept(listener) {
                Ok((socket, peer)) => {
                    core.did_read(0, true);
                    let permit =
                        self.limit.clone().inspect(|limit| _ = limit.open.fetch_add(1, AcqRel)).map(Permit);
                    let customised = Cell::new(!self.settings.options.0.is_empty());
                    return Some(Accepted { socket, peer: peer.as_socket(), permit, customised });
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if costs_one_connection(&error) => {}
                Err(error) => {
                    self.rest(core);
                    core.raise(ChannelError::Accept(error).into());
                }
            }
        }
        core.read_blocked();
        None
    }

    fn write(&mut self, _: &Core, msg: Nothing) {
        match msg {}
    }
}
