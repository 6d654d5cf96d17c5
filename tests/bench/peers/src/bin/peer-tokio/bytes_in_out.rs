//! Servers with no codec.

use bench_peers::BUFFER;
use std::io;
use std::net::SocketAddr;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};

pub async fn echo(mut socket: TcpStream) -> io::Result<()> {
    let mut buffer = Vec::with_capacity(BUFFER);
    while socket.read_buf(&mut buffer).await? > 0 {
        socket.write_all(&buffer).await?;
        // Bulk traffic earns a larger buffer, and so fewer system calls.
        let grow = buffer.len() == buffer.capacity() && buffer.len() < 8 * BUFFER;
        buffer.reserve(usize::from(grow));
        buffer.clear();
    }
    Ok(())
}

pub async fn proxy(mut socket: TcpStream, to: SocketAddr) -> io::Result<(u64, u64)> {
    let mut upstream = TcpStream::connect(to).await?;
    upstream.set_nodelay(true)?;
    tokio::io::copy_bidirectional_with_sizes(&mut socket, &mut upstream, BUFFER, BUFFER).await
}

pub async fn udp_echo() -> io::Result<()> {
    let socket = UdpSocket::from_std(bench_common::datagram_socket()?)?;
    let mut buffer = vec![0; 65536];
    loop {
        let (count, sender) = socket.recv_from(&mut buffer).await?;
        socket.send_to(&buffer[..count], sender).await?;
    }
}
