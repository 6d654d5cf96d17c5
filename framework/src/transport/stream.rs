//! A connected TCP or Unix socket.

use super::Dial;
use super::listener::Permit;
use super::polled::Polled;
use super::read_size::ReadSize;
use crate::Result;
use crate::buffer::{ByteBuf, FileRegion, OutBuf, Segment};
use crate::channel::{Address, ChannelConfig, ChannelError, Core, Port, Sent, Transport};
use crate::executor::Readiness;
use crate::sys;
use socket2::Socket;
use std::io::{self, ErrorKind, IoSlice};
use std::net::Shutdown;

/// The most buffers that one gathering write takes.
const MAX_SLICES: usize = 1024;
/// Most gathering writes have few buffers, and need not clear room for all.
const FEW_SLICES: usize = 16;
const MAX_WRITE: usize = i32::MAX as usize;

pub(crate) struct Stream {
    socket: Polled,
    read_size: ReadSize,
    /// Present until a client has connected.
    dial: Option<Box<Dial>>,
    permit: Option<Permit>,
}

impl Stream {
    pub(super) fn accepted(socket: Polled, permit: Option<Permit>, config: &ChannelConfig) -> Self {
        let read_size = ReadSize::new(&config.read_sizes);
        Self { socket, read_size, dial: None, permit }
    }

    pub fn client(dial: Dial, config: &ChannelConfig) -> Self {
        Self { dial: Some(Box::new(dial)), ..Self::accepted(Polled::default(), None, config) }
    }

    /// Acts on how far the connect has come.
    fn dialled(&mut self, core: &Core, step: impl FnOnce(&mut Dial, &mut Polled) -> Option<Result<()>>) {
        let Some(result) = self.dial.as_mut().and_then(|dial| step(dial, &mut self.socket)) else { return };
        if result.is_ok() {
            self.dial = None;
        } else {
            self.socket.close(core);
        }
        core.opened(result);
    }

    pub(super) fn connect_timed_out(&mut self, core: &Core) {
        self.dialled(core, |dial, _| dial.time_out(core));
    }
}

impl Transport for Stream {
    #[inline]
    fn on_ready(&mut self, core: &Core, readiness: Readiness) {
        self.socket.hung_up |= readiness.contains(Readiness::HANGUP);
        if self.dial.is_some() && !readiness.is_empty() {
            self.dialled(core, |dial, socket| dial.check(core, socket.get()?));
        }
    }

    fn connect(&mut self, core: &Core, addr: Address) {
        if self.socket.get().is_some() {
            return core.raise(ChannelError::AlreadyConnected.into());
        }
        self.dialled(core, |dial, socket| dial.start(core, socket, addr));
    }

    fn set_registered(&mut self, core: &Core, on: bool) -> Result<()> {
        self.socket.set_registered(core, on)
    }

    fn end_round(&mut self, core: &Core) {
        self.read_size.end_round(&core.config().read_sizes);
    }

    fn send(&mut self, core: &Core, flushed: usize) -> Sent {
        let Some(socket) = self.socket.get() else { return Sent::Failed(ChannelError::Closed.into()) };
        let mut queue = core.byte_queue();
        match send_front(socket, &queue, flushed.min(MAX_WRITE)) {
            Ok(0) => Sent::Failed(ChannelError::Write(ErrorKind::WriteZero.into()).into()),
            Ok(sent) => {
                queue.consume(sent);
                core.executor().counters().bytes_written.update(|total| total + sent as u64);
                Sent::Took(sent)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Sent::Blocked,
            Err(error) => {
                self.socket.reset |= error.kind() == ErrorKind::ConnectionReset;
                Sent::Failed(ChannelError::Write(error).into())
            }
        }
    }

    fn shutdown_output(&mut self, _: &Core) -> Result<()> {
        let socket = self.socket.get().ok_or(ChannelError::Closed)?;
        Ok(socket.shutdown(Shutdown::Write).map_err(ChannelError::Write)?)
    }

    fn discard_input(&mut self, core: &Core) -> bool {
        match self.socket.get().map(sys::discard) {
            Some(Ok(1..)) => false,
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {
                core.read_blocked();
                false
            }
            _ => true,
        }
    }

    fn lingers(&self) -> bool {
        true
    }

    fn close(&mut self, core: &Core) {
        if let Some(mut dial) = self.dial.take() {
            dial.finish(core);
        }
        self.socket.close(core);
        self.permit = None;
    }
}

impl Port for Stream {
    type Reads = ByteBuf;
    type Writes = ByteBuf;

    const BYTE_STREAM: bool = true;

    #[inline]
    fn read(&mut self, core: &Core) -> Option<ByteBuf> {
        let mut buf = ByteBuf::new();
        self.extend(core, &mut buf).then_some(buf)
    }

    // A system call empties the return predictor, so each frame that is open across one costs a miss.
    #[inline(always)]
    fn extend(&mut self, core: &Core, buf: &mut ByteBuf) -> bool {
        let Some(socket) = self.socket.get() else {
            core.read_blocked();
            return false;
        };
        let expected = self.read_size.expect_message(buf.len());
        buf.reserve_for_read(self.read_size.guess(&core.config().read_sizes), expected);
        match sys::recv(socket, buf) {
            Ok((0, _)) => core.input_ended(
                self.socket.reset.then(|| ChannelError::Read(ErrorKind::ConnectionReset.into()).into()),
            ),
            Ok((read, room)) => {
                self.read_size.record(buf.len() - read, read);
                core.did_read(read, read == room);
                if read < room && sys::SHORT_READ_DRAINS && !self.socket.hung_up {
                    core.read_blocked();
                }
                return true;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => core.read_blocked(),
            Err(error) => core.input_ended(Some(ChannelError::Read(error).into())),
        }
        false
    }

    #[inline]
    fn write(&mut self, core: &Core, bytes: ByteBuf) {
        core.queue_bytes(bytes);
    }

    fn write_file(&mut self, core: &Core, region: FileRegion) {
        core.queue_segment(Segment::File(region));
    }
}

/// One system call for up to `limit` bytes from the front of the queue.
#[inline]
fn send_front(socket: &Socket, queue: &OutBuf, limit: usize) -> io::Result<usize> {
    let front = queue.front_slice();
    if front.len() >= limit {
        return sys::send(socket, &front[..limit]);
    }
    let Some(region) = queue.front_file() else { return send_gathered(socket, queue, limit) };
    match sys::send_file(socket, region, limit.min(usize::try_from(region.len()).unwrap_or(usize::MAX)))? {
        0 => Err(io::Error::new(ErrorKind::UnexpectedEof, "the file ends before its region does")),
        sent => Ok(sent),
    }
}

fn send_gathered(socket: &Socket, queue: &OutBuf, limit: usize) -> io::Result<usize> {
    let mut few = [IoSlice::new(&[]); FEW_SLICES];
    match queue.gather(limit, &mut few) {
        1 => sys::send(socket, &few[0]),
        FEW_SLICES => {
            let mut many = [IoSlice::new(&[]); MAX_SLICES];
            let count = queue.gather(limit, &mut many);
            sys::send_vectored(socket, &many[..count])
        }
        count => sys::send_vectored(socket, &few[..count]),
    }
}
