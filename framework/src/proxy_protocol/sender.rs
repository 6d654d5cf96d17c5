//! The stage that writes the header.

use super::ProxyHeader;
use crate::buffer::ByteBuf;
use crate::handler;
use crate::pipeline::Context;

/// Sends a PROXY header before anything else, and takes itself out. Put it first in a client's pipeline.
#[derive(Debug, Clone)]
pub struct SendProxyHeader(Vec<u8>);

impl SendProxyHeader {
    /// Sends `header` as a line of version 1, without its TLVs.
    pub fn v1(header: &ProxyHeader) -> Self {
        Self(header.to_v1().into_bytes())
    }

    /// Sends `header` in version 2.
    pub fn v2(header: &ProxyHeader) -> Self {
        Self(header.to_v2())
    }
}

#[handler(writes = ByteBuf)]
impl SendProxyHeader {
    fn handler_added(&mut self, ctx: &mut Context<Self>) {
        ctx.write(std::mem::take(&mut self.0));
    }

    /// A flush before the connection is made would lose the header.
    fn flush(&mut self, ctx: &mut Context<Self>) {
        ctx.hold();
    }

    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        ctx.flush();
        ctx.remove_self();
    }
}
