//! Answers each frame from a future.

use bench_peers::framed::halves;
use futures_util::{StreamExt, TryStreamExt};
use std::io;
use tokio::net::TcpStream;
use tokio_util::codec::LengthDelimitedCodec;

async fn async_handler(mut socket: TcpStream) -> io::Result<()> {
    let (input, output) = halves(&mut socket, LengthDelimitedCodec::new(), LengthDelimitedCodec::new());
    input.and_then(async |frame| Ok(frame.freeze())).forward(output).await
}

fn main() {
    bench_peers::serve(async_handler);
}
