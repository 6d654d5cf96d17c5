//! Sockets under channels.

#[cfg(feature = "udp")]
pub(crate) mod datagram;
mod dial;
mod listener;
mod options;
mod polled;
mod read_size;
#[cfg(all(test, not(netwright_loom)))]
mod simulation;
mod stream;

pub use listener::Accepted;
pub use options::SocketOption;

pub(crate) use dial::Dial;
pub(crate) use listener::{Listener, ListenerSettings};
pub(crate) use options::SocketOptions;
pub(crate) use stream::Stream;

use crate::channel::{Address, Role, Setup};
use socket2::SockAddr;
use std::io;

/// The settings of a channel on a socket.
pub(crate) fn socket_setup(role: Role) -> Setup {
    Setup { local_addr: crate::sys::local_addr, ..Setup::new(role) }
}

fn sock_addr(addr: &Address) -> io::Result<SockAddr> {
    match addr {
        Address::Inet(addr) => Ok((*addr).into()),
        Address::Unix(path) => SockAddr::unix(path),
    }
}
