//! Socket options.

use crate::channel::ChannelError;
use socket2::{Socket, TcpKeepalive};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

/// Sets an option that has no variant of its own.
type Setter = Arc<dyn Fn(&Socket) -> io::Result<()> + Send + Sync>;

/// An option for a bootstrap's sockets. They are set in the order given, before binding or connecting.
#[derive(Clone)]
#[non_exhaustive]
pub enum SocketOption {
    /// `TCP_NODELAY`. On by default.
    NoDelay(bool),
    /// `SO_KEEPALIVE`, with the idle time before the first probe; `None` turns it off.
    KeepAlive(Option<Duration>),
    /// `SO_REUSEADDR`. On by default for listeners.
    ReuseAddress(bool),
    /// `SO_REUSEPORT`: lets several listeners or processes share a port.
    ReusePort(bool),
    /// `SO_SNDBUF`.
    SendBufferSize(usize),
    /// `SO_RCVBUF`.
    RecvBufferSize(usize),
    /// `SO_LINGER`. Zero makes `abort` reset the connection; with more, the socket closes off the loop.
    Linger(Option<Duration>),
    /// `IPV6_V6ONLY`.
    OnlyV6(bool),
    /// `SO_BROADCAST`.
    Broadcast(bool),
    /// Anything else; see [`custom`](Self::custom).
    Custom(Setter),
}

impl SocketOption {
    /// Any option that [`socket2`] can set.
    ///
    /// ```
    /// let ttl = netwright::bootstrap::SocketOption::custom(|socket| socket.set_ttl_v4(16));
    /// ```
    pub fn custom(set: impl Fn(&Socket) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self::Custom(Arc::new(set))
    }

    fn name(&self) -> &'static str {
        match self {
            Self::NoDelay(_) => "TCP_NODELAY",
            Self::KeepAlive(_) => "SO_KEEPALIVE",
            Self::ReuseAddress(_) => "SO_REUSEADDR",
            Self::ReusePort(_) => "SO_REUSEPORT",
            Self::SendBufferSize(_) => "SO_SNDBUF",
            Self::RecvBufferSize(_) => "SO_RCVBUF",
            Self::Linger(_) => "SO_LINGER",
            Self::OnlyV6(_) => "IPV6_V6ONLY",
            Self::Broadcast(_) => "SO_BROADCAST",
            Self::Custom(_) => "a custom socket option",
        }
    }

    pub(crate) fn apply(&self, socket: &Socket) -> Result<(), ChannelError> {
        let result = match *self {
            Self::NoDelay(on) => socket.set_tcp_nodelay(on),
            Self::KeepAlive(Some(idle)) => {
                socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(whole_seconds(idle)))
            }
            Self::KeepAlive(None) => socket.set_keepalive(false),
            Self::ReuseAddress(on) => socket.set_reuse_address(on),
            Self::ReusePort(on) => socket.set_reuse_port(on),
            Self::SendBufferSize(size) => socket.set_send_buffer_size(size),
            Self::RecvBufferSize(size) => socket.set_recv_buffer_size(size),
            Self::Linger(linger) => socket.set_linger(linger.map(whole_seconds)),
            Self::OnlyV6(on) => socket.set_only_v6(on),
            Self::Broadcast(on) => socket.set_broadcast(on),
            Self::Custom(ref set) => set(socket),
        };
        result.map_err(|source| ChannelError::SocketOption { option: self.name(), source })
    }
}

/// The system counts seconds, and rounding down to zero would mean something else.
fn whole_seconds(time: Duration) -> Duration {
    Duration::from_secs(time.as_secs().saturating_add(u64::from(time.subsec_nanos() > 0)))
}

impl fmt::Debug for SocketOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct SocketOptions(pub Vec<SocketOption>);

impl SocketOptions {
    pub fn apply(&self, socket: &Socket) -> Result<(), ChannelError> {
        self.0.iter().try_for_each(|option| option.apply(socket))
    }

    /// Whether these options have made closing `socket` a call that can block.
    pub fn slow_to_close(&self, socket: &Socket) -> bool {
        !self.0.is_empty() && lingers(socket)
    }
}

pub(super) fn lingers(socket: &Socket) -> bool {
    socket.linger().is_ok_and(|linger| linger.is_some_and(|time| !time.is_zero()))
}
