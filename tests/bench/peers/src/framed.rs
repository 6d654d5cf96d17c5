//! For programs on tokio-util's codecs. `forward` flushes only when no further message is ready: once a read batch.
//!
//! Each such program is a binary of its own. With several in one, the codec is no longer inlined and a frame costs a
//! third more.

use crate::{BUFFER, stock};
use bytes::{BufMut, BytesMut};
use std::io;
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio_util::codec::{Encoder, FramedRead, FramedWrite};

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

/// Frames a payload that is held by value, which saves making a `Bytes` of each.
pub struct Payloads;

impl Encoder<[u8; 32]> for Payloads {
    type Error = io::Error;

    #[inline]
    fn encode(&mut self, payload: [u8; 32], out: &mut BytesMut) -> io::Result<()> {
        out.put_u32(32);
        out.extend_from_slice(&payload);
        Ok(())
    }
}
