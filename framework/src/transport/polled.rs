//! A socket, and its registration with the loop's selector.

use crate::Result;
use crate::channel::Core;
use crate::event_loop::reactor;
use socket2::Socket;
use std::os::fd::AsRawFd;

/// Empty until a bind or connect has shown which kind of socket is needed, and again once closed.
#[derive(Default)]
pub(super) struct Polled {
    socket: Option<Socket>,
    polled: bool,
    /// `SO_LINGER` is set, so closing may block.
    slow_to_close: bool,
    /// The peer's FIN or a reset has been hinted at, and may hide behind a short read.
    pub hung_up: bool,
    /// A write met a reset, which reads will mistake for a clean EOF.
    pub reset: bool,
}

impl Polled {
    pub fn unregistered(socket: Socket, slow_to_close: bool) -> Self {
        Self { socket: Some(socket), slow_to_close, ..Self::default() }
    }

    /// Takes a new socket, and polls it if the channel is registered.
    pub fn adopt(&mut self, core: &Core, socket: Socket, slow_to_close: bool) -> Result<()> {
        *self = Self::unregistered(socket, slow_to_close);
        self.set_registered(core, core.is_registered()).inspect_err(|_| self.close(core))
    }

    #[inline]
    pub fn get(&self) -> Option<&Socket> {
        self.socket.as_ref()
    }

    pub fn set_registered(&mut self, core: &Core, on: bool) -> Result<()> {
        let Some(fd) = self.socket.as_ref().map(Socket::as_raw_fd) else { return Ok(()) };
        match (self.polled, on) {
            (false, true) => reactor::register(fd, core.key())?,
            (true, false) => reactor::deregister(fd),
            _ => {}
        }
        self.polled = on;
        core.set_socket(Some(fd), on);
        Ok(())
    }

    pub fn close(&mut self, core: &Core) {
        let Some(socket) = self.socket.take() else { return };
        if std::mem::take(&mut self.polled) {
            reactor::deregister(socket.as_raw_fd());
        }
        core.set_socket(None, false);
        if self.slow_to_close {
            let lingering = Lingering(Some(socket));
            let _ = core.executor().offload(move || lingering.close());
        }
    }
}

/// Closes off the loop. If the pool refuses it, the socket closes without lingering rather than block.
struct Lingering(Option<Socket>);

impl Lingering {
    fn close(mut self) {
        self.0 = None;
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if let Some(socket) = &self.0 {
            let _ = socket.set_linger(None);
        }
    }
}
