//! What a plain peer sends, and ways for it to misbehave.

use socket2::{Domain, SockRef, Socket, Type};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

/// More than the kernel buffers for a peer that does not read.
pub const FLOOD: usize = 16 << 20;

/// Bytes in which any loss, repeat or reordering shows.
pub fn pattern(len: usize) -> Vec<u8> {
    let mut period = vec![0; len.min(65_521)];
    fastrand::Rng::with_seed(7).fill(&mut period);
    let mut bytes = period.repeat(len / 65_521 + 1);
    bytes.truncate(len);
    bytes
}

pub fn reset(socket: TcpStream) {
    SockRef::from(&socket).set_linger(Some(Duration::ZERO)).unwrap();
}

/// A port that refuses connections for as long as the socket lives.
pub fn refusing_port() -> (Socket, SocketAddr) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let addr = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, addr)
}
