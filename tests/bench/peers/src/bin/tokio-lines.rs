//! Decodes and re-encodes lines.

use bench_peers::{MAX_FRAME, framed::halves};
use futures_util::StreamExt;
use tokio::net::TcpStream;
use tokio_util::codec::LinesCodec;

async fn lines(mut socket: TcpStream) {
    let (input, output) = halves(&mut socket, LinesCodec::new_with_max_length(MAX_FRAME), LinesCodec::new());
    let _ = input.forward(output).await;
}

fn main() {
    bench_peers::serve(lines);
}
