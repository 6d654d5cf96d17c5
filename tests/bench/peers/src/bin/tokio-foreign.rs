//! Writes to connections from another thread.

use bench_common::numbered;
use bench_peers::framed::{Payloads, halves};
use bytes::Buf;
use futures_util::TryStreamExt;
use std::io;
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::codec::{Encoder, LengthDelimitedCodec};

type Producer = std::sync::mpsc::Sender<(u32, UnboundedSender<[u8; 32]>)>;

/// Starts the thread that writes to connections.
fn producer() -> Producer {
    let (producer, orders): (Producer, _) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for (count, connection) in orders {
            let _ = (0..count).try_for_each(|number| connection.send(numbered(number)));
        }
    });
    producer
}

async fn foreign(mut socket: TcpStream, producer: Producer) -> io::Result<()> {
    let (mut input, mut output) = halves(&mut socket, LengthDelimitedCodec::new(), Payloads);
    let (connection, mut queue) = unbounded_channel();
    let mut batch = Vec::new();
    loop {
        tokio::select! {
            _ = queue.recv_many(&mut batch, 1024) => {
                batch.drain(..).try_for_each(|payload| Payloads.encode(payload, output.write_buffer_mut()))?;
                futures_util::SinkExt::flush(&mut output).await?;
            }
            order = input.try_next() => {
                let Some(mut count) = order? else { return Ok(()) };
                producer.send((count.get_u32(), connection.clone())).expect("the producer runs");
            }
        }
    }
}

fn main() {
    let producer = producer();
    bench_peers::serve(|socket| foreign(socket, producer.clone()));
}
