//! What the measured programs share: flags, listeners, messages and the micro protocol.

pub mod micro;

use socket2::{Domain, Socket, Type};
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::str::FromStr;

/// Connections that the `client` program opens.
pub const CLIENT_CONNECTIONS: usize = 16;
/// Requests that it keeps in flight on each.
pub const CLIENT_DEPTH: u32 = 256;
/// Its requests are numbered modulo this, so that the load generator can prepare them all.
pub const CLIENT_CYCLE: u32 = 7 * CLIENT_DEPTH;

/// The payload of frame `number` in the `foreign` and `client` rows.
#[inline]
pub fn numbered(number: u32) -> [u8; 32] {
    let mut payload = [b'.'; 32];
    payload[..4].copy_from_slice(&number.to_be_bytes());
    payload
}

/// Appends `payload` behind its 4-byte big-endian length.
#[inline]
pub fn put_frame(out: &mut Vec<u8>, payload: &[u8]) {
    out.extend_from_slice(&(payload.len() as u32).to_be_bytes());
    out.extend_from_slice(payload);
}

/// The first argument on the command line.
pub fn mode() -> String {
    std::env::args().nth(1).expect("the first argument names the mode")
}

/// The value that follows `name` on the command line.
pub fn flag<T: FromStr>(name: &str) -> Option<T> {
    let value = std::env::args().skip_while(|arg| arg != name).nth(1)?;
    Some(value.parse().unwrap_or_else(|_| panic!("bad value for {name}: {value}")))
}

/// Parses an address, which must be on loopback.
pub fn loopback(text: &str) -> SocketAddr {
    let addr: SocketAddr = text.trim().parse().expect("an address");
    assert!(addr.ip().is_loopback(), "loopback only");
    addr
}

/// The loopback address that follows `name`, or any free port.
pub fn address(name: &str) -> SocketAddr {
    loopback(flag::<String>(name).as_deref().unwrap_or("127.0.0.1:0"))
}

/// Binds `count` non-blocking listeners to `--listen` and announces them.
/// Linux passes their `TCP_NODELAY` on to accepted sockets.
pub fn listeners(count: usize) -> Vec<TcpListener> {
    let mut addr = address("--listen");
    let bind = |_| -> std::io::Result<TcpListener> {
        let socket = Socket::new(Domain::for_address(addr), Type::STREAM, None)?;
        socket.set_reuse_port(count > 1)?;
        socket.set_tcp_nodelay(true)?;
        socket.set_nonblocking(true)?;
        socket.bind(&addr.into())?;
        socket.listen(4096)?;
        let listener = TcpListener::from(socket);
        addr = listener.local_addr()?;
        Ok(listener)
    };
    let listeners = (0..count).map(bind).collect::<Result<_, _>>().expect("bind");
    println!("listening on {addr}");
    listeners
}

/// Binds a non-blocking datagram socket to `--listen` and announces it.
pub fn datagram_socket() -> std::io::Result<UdpSocket> {
    let socket = UdpSocket::bind(address("--listen"))?;
    socket.set_nonblocking(true)?;
    println!("listening on {}", socket.local_addr()?);
    Ok(socket)
}
