//! Programs on tokio-util's codecs. `forward` flushes only when no further message is ready: once for each read batch.

use bench_common::{CLIENT_CONNECTIONS, CLIENT_CYCLE, CLIENT_DEPTH, numbered};
use bench_peers::{BUFFER, MAX_FRAME, stock};
use bytes::{Buf, BufMut, BytesMut};
use futures_util::{StreamExt, TryStreamExt};
use std::io;
use std::net::SocketAddr;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::codec::{Encoder, FramedRead, FramedWrite, LengthDelimitedCodec, LinesCodec};

pub fn halves<D, E>(
    socket: &mut TcpStream,
    decoder: D,
    encoder: E,
) -> (FramedRead<ReadHalf<'_>, D>, FramedWrite<WriteHalf<'_>, E>)
where
    D: tokio_util::codec::Decoder,
{
    let (read, write) = socket.split();
    let mut output = FramedWrite::new(write, encoder);
    if stock() {
        return (FramedRead::new(read, decoder), output);
    }
    output.set_backpressure_boundary(2 * BUFFER);
    (FramedRead::with_capacity(read, decoder, BUFFER), output)
}

pub async fn frames(mut socket: TcpStream) -> io::Result<()> {
    let (input, output) = halves(&mut socket, LengthDelimitedCodec::new(), LengthDelimitedCodec::new());
    input.map_ok(BytesMut::freeze).forward(output).await
}

pub async fn lines(mut socket: TcpStream) {
    let (input, output) = halves(&mut socket, LinesCodec::new_with_max_length(MAX_FRAME), LinesCodec::new());
    let _ = input.forward(output).await;
}

pub async fn async_handler(mut socket: TcpStream) -> io::Result<()> {
    let (input, output) = halves(&mut socket, LengthDelimitedCodec::new(), LengthDelimitedCodec::new());
    input.and_then(async |frame| Ok(frame.freeze())).forward(output).await
}

/// Frames a payload that is held by value, which saves making a `Bytes` of each.
struct Payloads;

impl Encoder<[u8; 32]> for Payloads {
    type Error = io::Error;

    fn encode(&mut self, payload: [u8; 32], out: &mut BytesMut) -> io::Result<()> {
        out.put_u32(32);
        out.extend_from_slice(&payload);
        Ok(())
    }
}

type Producer = std::sync::mpsc::Sender<(u32, UnboundedSender<[u8; 32]>)>;

/// Starts the thread that writes to connections.
pub fn producer() -> Producer {
    let (producer, orders): (Producer, _) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for (count, connection) in orders {
            let _ = (0..count).try_for_each(|number| connection.send(numbered(number)));
        }
    });
    producer
}

pub async fn foreign(mut socket: TcpStream, producer: Producer) -> io::Result<()> {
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

pub async fn client(to: SocketAddr) -> io::Result<()> {
    let connections: tokio::task::JoinSet<_> = (0..CLIENT_CONNECTIONS).map(|_| requests(to)).collect();
    connections.join_all().await.into_iter().collect()
}
