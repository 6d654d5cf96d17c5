//! Each direction of the codec as a stage of its own.

use super::LengthFieldCodec;
use crate::buffer::{ByteBuf, OutBuf};
use crate::pipeline::Context;
use crate::{Result, handler};

/// The reading half of a [`LengthFieldCodec`], from [`LengthFieldCodec::decoder`]. Writes pass untouched.
#[derive(Clone, Debug)]
pub struct LengthFieldDecoder(pub(super) LengthFieldCodec);

#[handler(self_limited)]
impl LengthFieldDecoder {
    fn handler_added(&mut self, _: &mut Context<Self>) -> Result<()> {
        Ok(self.0.check_settings()?)
    }

    #[inline(always)]
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.0.read_frame(buf)
    }

    fn decode_last(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.0.end_input()
    }
}

/// The writing half of a [`LengthFieldCodec`], from [`LengthFieldCodec::prepender`]. Reads pass untouched.
#[derive(Clone, Debug)]
pub struct LengthFieldPrepender(pub(super) LengthFieldCodec);

#[handler]
impl LengthFieldPrepender {
    #[inline(always)]
    fn encode(&mut self, _: &mut Context<Self>, msg: ByteBuf, out: &mut OutBuf) -> Result<()> {
        self.0.write_frame(msg, out)
    }
}
