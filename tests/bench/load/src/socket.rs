//! Sockets that look blocking but spin while they wait, and give up on a stalled server.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

pub const STALL: Duration = Duration::from_secs(10);

/// Repeats `attempt` until it does not block. Spinning on `poll` leaves the socket's lock to the server's deliveries.
pub fn retry<T>(
    socket: &impl AsRawFd,
    events: i16,
    mut attempt: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    loop {
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            result => return result,
        }
        let (mut wanted, since) =
            (libc::pollfd { fd: socket.as_raw_fd(), events, revents: 0 }, Instant::now());
        // SAFETY: `wanted` is one valid entry.
        while unsafe { libc::poll(&mut wanted, 1, 0) } == 0 {
            assert!(since.elapsed() < STALL, "server stalled");
        }
    }
}

pub struct Spin(pub TcpStream);

impl Spin {
    fn new(socket: TcpStream) -> Spin {
        socket.set_nodelay(true).and(socket.set_nonblocking(true)).expect("socket options");
        Spin(socket)
    }
}

impl Read for Spin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        retry(&self.0, libc::POLLIN, || (&self.0).read(buffer))
    }
}

impl Write for Spin {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        retry(&self.0, libc::POLLOUT, || (&self.0).write(data))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn connect(server: SocketAddr) -> Spin {
    Spin::new(TcpStream::connect(server).expect("connect"))
}

pub fn accept(listener: &TcpListener) -> Spin {
    Spin::new(retry(listener, libc::POLLIN, || listener.accept()).expect("accept").0)
}

/// Reads exactly `expected`.
pub fn expect(source: &mut impl Read, expected: &[u8]) {
    let mut reply = vec![0; expected.len()];
    source.read_exact(&mut reply).expect("read");
    assert!(reply == expected, "wrong reply");
}
