//! Messages that carry their own address.

use crate::buffer::ByteBuf;
use crate::pipeline::Context;
use crate::transport::datagram::DatagramError;
use crate::{Result, handler};
use std::fmt;
use std::marker::PhantomData;
use std::net::SocketAddr;

/// A message, with where it came from or is going. An `(address, payload)` pair converts into one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Datagram<T = ByteBuf> {
    /// The sender of one that was read, or the destination of one that is written.
    pub peer: SocketAddr,
    /// The message.
    pub payload: T,
}

impl<T, P: Into<T>> From<(SocketAddr, P)> for Datagram<T> {
    fn from((peer, payload): (SocketAddr, P)) -> Self {
        Self { peer, payload: payload.into() }
    }
}

/// Fires each `R` as a [`Datagram`], and writes each `Datagram<W>` to its peer.
///
/// As the last stage, it lets the channel's handle send to any address from any thread:
/// `channel.write_and_flush((addr, "hello"))`.
pub struct DatagramCodec<R = ByteBuf, W = R>(PhantomData<fn(R, W)>);

impl<R, W> DatagramCodec<R, W> {
    /// The stage. Its types follow from the stages before it.
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

#[handler(fires = Datagram<R>, writes = W)]
impl<R: 'static, W: 'static> DatagramCodec<R, W> {
    #[inline(always)]
    fn channel_read(&mut self, ctx: &mut Context<Self>, payload: R) -> Result<()> {
        let peer = ctx.peer_addr().ok_or(DatagramError::NoSender)?;
        ctx.fire_channel_read(Datagram { peer, payload });
        Ok(())
    }

    #[inline(always)]
    fn write(&mut self, ctx: &mut Context<Self>, datagram: Datagram<W>) {
        ctx.write_to(datagram.peer, datagram.payload);
    }
}

impl<R, W> Default for DatagramCodec<R, W> {
    fn default() -> Self {
        Self::new()
    }
}

impl<R, W> fmt::Debug for DatagramCodec<R, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DatagramCodec")
    }
}
