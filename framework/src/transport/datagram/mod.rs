//! A UDP socket, whose messages are datagrams.

mod error;
mod sources;

pub use error::DatagramError;

use super::SocketOptions;
use super::polled::Polled;
use crate::buffer::ByteBuf;
use crate::channel::{Address, ChannelError, Core, Port, Sent, Transport};
use crate::executor::Readiness;
use crate::sys::datagram::{Calls, Packet, Route};
use crate::{Result, sys};
use socket2::{Domain, Socket, Type};
use sources::Sources;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::ops::Range;

/// More than one write can add to what is pending, beyond its payload.
const WRITE_OVERHEAD: usize = 256;

pub(crate) struct DatagramSocket {
    socket: Polled,
    calls: Option<Calls>,
    options: SocketOptions,
    /// What to bind before connecting.
    local: Option<SocketAddr>,
    connected: Option<SocketAddr>,
    sources: Sources,
    received: VecDeque<Packet>,
    /// A batch is being delivered, and has not been counted as a read.
    in_batch: bool,
    /// The batch was the last until the next event.
    drained: bool,
    queued: VecDeque<Packet>,
}

impl DatagramSocket {
    pub fn new(options: SocketOptions, local: Option<SocketAddr>) -> Self {
        let (socket, sources, received, queued) = Default::default();
        let (calls, connected, in_batch, drained) = Default::default();
        Self { socket, calls, options, local, connected, sources, received, in_batch, drained, queued }
    }

    fn open(&mut self, core: &Core, addr: Address, open: fn(&mut Self, &Core, SocketAddr) -> Result<Socket>) {
        if self.socket.get().is_some() {
            return core.raise(ChannelError::AlreadyConnected.into());
        }
        let Address::Inet(addr) = addr else {
            return core.opened(Err(ChannelError::Unsupported("use a Unix socket").into()));
        };
        core.opened(open(self, core, addr).and_then(|socket| self.socket.adopt(core, socket, false)));
    }

    fn bound(&mut self, _: &Core, addr: SocketAddr) -> Result<Socket> {
        let failed = |source| ChannelError::Bind { addr: addr.into(), source };
        let socket = sys::new_socket(Domain::for_address(addr), Type::DGRAM).map_err(failed)?;
        self.options.apply(&socket)?;
        self.calls = Some(Calls::prepare(&socket, addr.ip().is_unspecified()).map_err(failed)?);
        socket.bind(&addr.into()).map_err(failed)?;
        Ok(socket)
    }

    fn connected(&mut self, core: &Core, addr: SocketAddr) -> Result<Socket> {
        let failed = |source| ChannelError::Connect { addr: addr.into(), source };
        let socket = sys::new_socket(Domain::for_address(addr), Type::DGRAM).map_err(failed)?;
        self.options.apply(&socket)?;
        self.calls = Some(Calls::prepare(&socket, false).map_err(failed)?);
        if let Some(local) = self.local {
            socket.bind(&local.into()).map_err(|source| ChannelError::Bind { addr: local.into(), source })?;
        }
        sys::connect(&socket, &addr.into()).map_err(failed)?;
        self.connected = socket.peer_addr().map_err(failed)?.as_socket();
        core.replace_peer(self.connected);
        Ok(socket)
    }

    /// Ends the round if it has had its batch, so that replies go out, and otherwise gets one.
    #[inline(never)]
    fn next_batch(&mut self, core: &Core) -> Option<Packet> {
        if std::mem::take(&mut self.in_batch) {
            core.did_read(0, false);
            if self.drained {
                core.read_blocked();
            }
            return None;
        }
        let received = match (self.socket.get(), &self.calls) {
            (Some(socket), Some(calls)) => calls.receive(socket, &mut self.received),
            _ => Err(ErrorKind::WouldBlock.into()),
        };
        match received {
            // On a connected socket an ICMP error can cut a batch short.
            Ok(all) => (self.in_batch, self.drained) = (true, all && self.connected.is_none()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => core.read_blocked(),
            Err(error) => core.read_failed(ChannelError::Read(error).into()),
        }
        self.received.pop_front()
    }

    #[cold]
    fn reject_first(&mut self, source: io::Error) -> Sent {
        let first =
            self.queued.pop_front().map(|first| (first.route.peer.or(self.connected), first.payload.len()));
        match first {
            Some((Some(peer), len)) => Sent::Rejected(1, DatagramError::Send { peer, len, source }.into()),
            _ => Sent::Rejected(1, ChannelError::Write(source).into()),
        }
    }
}

impl Transport for DatagramSocket {
    fn on_ready(&mut self, _: &Core, readiness: Readiness) {
        self.drained &= !readiness.contains(Readiness::READABLE);
    }

    fn bind(&mut self, core: &Core, addr: Address) {
        self.open(core, addr, Self::bound);
    }

    fn connect(&mut self, core: &Core, addr: Address) {
        self.open(core, addr, Self::connected);
    }

    fn set_registered(&mut self, core: &Core, on: bool) -> Result<()> {
        self.socket.set_registered(core, on)
    }

    /// Forgets the last sender, who must not get a write that was meant for nobody.
    fn end_round(&mut self, core: &Core) {
        if !core.is_in_datagram() {
            core.replace_peer(self.connected);
        }
    }

    fn send(&mut self, core: &Core, flushed: usize) -> Sent {
        let (Some(socket), Some(calls)) = (self.socket.get(), &mut self.calls) else {
            return Sent::Failed(ChannelError::Closed.into());
        };
        let (front, _) = self.queued.as_slices();
        match calls.send(socket, &front[..flushed.min(front.len())]) {
            Ok(sent) => {
                let bytes: usize = self.queued.drain(..sent).map(|packet| packet.payload.len()).sum();
                core.executor().counters().bytes_written.update(|total| total + bytes as u64);
                if self.queued.is_empty() {
                    // Starts again from the front, so that the next batch is in one piece.
                    self.queued.clear();
                    self.queued.shrink_to(1024);
                }
                Sent::Took(sent)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Sent::Blocked,
            Err(error) => self.reject_first(error),
        }
    }

    fn unqueue(&mut self, range: Range<usize>) {
        self.queued.drain(range);
    }

    fn close(&mut self, core: &Core) {
        self.received.clear();
        self.socket.close(core);
    }
}

impl Port for DatagramSocket {
    type Reads = ByteBuf;
    type Writes = ByteBuf;

    #[inline]
    fn read(&mut self, core: &Core) -> Option<ByteBuf> {
        let Packet { payload, route } = self.received.pop_front().or_else(|| self.next_batch(core))?;
        if let Route { peer: Some(peer), local: Some(local) } = route {
            self.sources.remember(peer, local);
        }
        core.begin_datagram(route.peer);
        core.executor().counters().bytes_read.update(|total| total + payload.len() as u64);
        if !core.is_auto_read() {
            // A read made by hand gets one datagram.
            self.in_batch = false;
            core.did_read(0, false);
        }
        Some(payload)
    }

    #[inline]
    fn write(&mut self, core: &Core, payload: ByteBuf) {
        let Some(peer) = core.peer() else { return core.write_failed(DatagramError::NoDestination.into()) };
        // Staying under the cap, which would close the socket on every peer.
        let (len, pending, limit) = (payload.len(), core.pending(), core.config().max_pending);
        if pending + len + WRITE_OVERHEAD > limit {
            return core.write_failed(ChannelError::TooMuchPending { pending: pending + len, limit }.into());
        }
        let route =
            Route { peer: Some(peer).filter(|_| self.connected != Some(peer)), local: self.sources.of(peer) };
        self.queued.push_back(Packet { payload, route });
        core.queued_message(len);
    }
}
