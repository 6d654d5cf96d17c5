//! A client that keeps numbered requests in flight to `--to`.

use bench_common::{CLIENT_CONNECTIONS, CLIENT_CYCLE, CLIENT_DEPTH, address, numbered};
use bench_peers::framed::{Payloads, halves};
use bytes::BytesMut;
use futures_util::{StreamExt, TryStreamExt};
use std::io;
use std::net::SocketAddr;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_util::codec::{Encoder, LengthDelimitedCodec};

async fn requests(to: SocketAddr) -> io::Result<()> {
    let mut socket = TcpStream::connect(to).await?;
    socket.set_nodelay(true)?;
    let mut first = BytesMut::new();
    (0..CLIENT_DEPTH).try_for_each(|number| Payloads.encode(numbered(number), &mut first))?;
    socket.write_all(&first).await?;
    let (input, output) = halves(&mut socket, LengthDelimitedCodec::new(), Payloads);
    let mut expected = 0;
    let next = |reply: BytesMut| {
        assert!(reply[..] == numbered(expected), "wrong reply");
        let request = numbered((expected + CLIENT_DEPTH) % CLIENT_CYCLE);
        expected = (expected + 1) % CLIENT_CYCLE;
        request
    };
    input.map_ok(next).forward(output).await
}

async fn client(to: SocketAddr) -> io::Result<()> {
    let connections: tokio::task::JoinSet<_> = (0..CLIENT_CONNECTIONS).map(|_| requests(to)).collect();
    connections.join_all().await.into_iter().collect()
}

fn main() -> io::Result<()> {
    bench_peers::runtime().block_on(client(address("--to")))
}
