//! Decodes and re-encodes frames.

use bench_peers::framed::halves;
use bytes::BytesMut;
use futures_util::{StreamExt, TryStreamExt};
use std::io;
use tokio::net::TcpStream;
use tokio_util::codec::LengthDelimitedCodec;

async fn frames(mut socket: TcpStream) -> io::Result<()> {
    let (input, output) = halves(&mut socket, LengthDelimitedCodec::new(), LengthDelimitedCodec::new());
    input.map_ok(BytesMut::freeze).forward(output).await
}

fn main() {
    bench_peers::serve(frames);
}
