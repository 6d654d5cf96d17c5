//! The socket calls that channels make: the one place where tests can force their outcome.
//!
//! Every call retries after a signal. The seam is compiled into this crate's own tests only.

#![allow(unsafe_code)]

#[cfg(feature = "udp")]
pub(crate) mod datagram;
#[cfg(test)]
pub(crate) mod faults;
mod stream;

pub(crate) use stream::{
    SHORT_READ_DRAINS, accept, connect, discard, local_addr, new_socket, recv, send, send_file, send_vectored,
};

use std::io;

/// The calls whose outcome a test can force.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Call {
    Accept,
    Connect,
    Read,
    Write,
}

/// Makes a call. `make` is given the most bytes that it may move.
#[inline(always)]
fn call<T>(
    kind: Call,
    socket: &socket2::Socket,
    mut make: impl FnMut(usize) -> io::Result<T>,
) -> io::Result<T> {
    loop {
        #[cfg(test)]
        let result = faults::intercept(kind, socket).and_then(&mut make);
        #[cfg(not(test))]
        let result = {
            let _ = (kind, socket);
            make(usize::MAX)
        };
        match result {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
