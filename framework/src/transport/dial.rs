//! A client socket's connect.

use super::polled::Polled;
use super::{SocketOption, SocketOptions, Stream, sock_addr};
use crate::channel::{Address, ChannelError, Core};
use crate::executor::TimerKey;
use crate::{Result, sys};
use socket2::{Socket, Type};
use std::any::Any;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;

/// Each method returns the connect's outcome, once there is one.
pub(crate) struct Dial {
    options: SocketOptions,
    local: Option<SocketAddr>,
    attempt: Option<(Address, Option<TimerKey>)>,
}

impl Dial {
    pub fn new(options: SocketOptions, local: Option<SocketAddr>) -> Self {
        Self { options, local, attempt: None }
    }

    pub(super) fn start(&mut self, core: &Core, polled: &mut Polled, addr: Address) -> Option<Result<()>> {
        match self.open(core, polled, &addr) {
            Ok(false) => {
                self.attempt = Some((addr, arm_timeout(core)));
                None
            }
            done => Some(done.map(drop)),
        }
    }

    /// Returns whether it is connected already.
    fn open(&self, core: &Core, polled: &mut Polled, addr: &Address) -> Result<bool> {
        let failed = |source| ChannelError::Connect { addr: addr.clone(), source };
        let target = sock_addr(addr).map_err(failed)?;
        let socket = sys::new_socket(target.domain(), Type::STREAM).map_err(failed)?;
        if let Some(peer) = addr.as_inet() {
            SocketOption::NoDelay(true).apply(&socket)?;
            core.set_peer(peer);
        }
        self.options.apply(&socket)?;
        if let Some(local) = self.local {
            socket.bind(&local.into()).map_err(|source| ChannelError::Bind { addr: local.into(), source })?;
        }
        let connected = sys::connect(&socket, &target).map_err(failed)?;
        // Only now: a socket that has not begun to connect reports a hang-up.
        let slow_to_close = self.options.slow_to_close(&socket);
        polled.adopt(core, socket, slow_to_close)?;
        Ok(connected)
    }

    /// After an event, which may be spurious.
    pub(super) fn check(&mut self, core: &Core, socket: &Socket) -> Option<Result<()>> {
        let outcome = socket.take_error().and_then(|error| error.map_or_else(|| socket.peer_addr(), Err));
        if outcome.as_ref().is_err_and(is_still_connecting) {
            return None;
        }
        let addr = self.finish(core)?;
        Some(outcome.map(drop).map_err(|source| ChannelError::Connect { addr, source }.into()))
    }

    pub(super) fn time_out(&mut self, core: &Core) -> Option<Result<()>> {
        let addr = self.finish(core)?;
        Some(Err(ChannelError::ConnectTimeout { addr, after: core.config().connect_timeout }.into()))
    }

    pub(super) fn finish(&mut self, core: &Core) -> Option<Address> {
        let (addr, timer) = self.attempt.take()?;
        timer.inspect(|&timer| _ = core.executor().cancel(timer));
        Some(addr)
    }
}

fn is_still_connecting(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotConnected || error.raw_os_error() == Some(libc::EINPROGRESS)
}

fn arm_timeout(core: &Core) -> Option<TimerKey> {
    let (timeout, weak) = (core.config().connect_timeout, core.downgrade());
    let expire = move |_: &_| {
        let Some(core) = weak.upgrade() else { return };
        core.drive(|pipe| {
            if let Some(stream) = (pipe.transport() as &mut dyn Any).downcast_mut::<Stream>() {
                stream.connect_timed_out(&core);
            }
        });
    };
    (!timeout.is_zero()).then(|| core.executor().schedule(timeout, expire))
}
