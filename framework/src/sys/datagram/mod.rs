//! Calls on datagram sockets: many datagrams at a time on Linux, and one at a time elsewhere.

#[cfg(target_os = "linux")]
mod batched;
#[cfg(target_os = "linux")]
mod control;
#[cfg(any(test, not(target_os = "linux")))]
mod single;

#[cfg(target_os = "linux")]
pub(crate) use batched::Calls;
#[cfg(not(target_os = "linux"))]
pub(crate) use single::Calls;

use crate::buffer::ByteBuf;
use std::net::{IpAddr, SocketAddr};

/// Room for any UDP payload.
const MAX_PAYLOAD: usize = 1 << 16;

/// A datagram, on its way in or out.
pub(crate) struct Packet {
    pub payload: ByteBuf,
    pub route: Route,
}

/// The two ends of a datagram.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Route {
    /// `None` stands for the peer of a connected socket.
    pub peer: Option<SocketAddr>,
    /// Which of the host's addresses, if the socket is bound to all of them.
    pub local: Option<IpAddr>,
}
