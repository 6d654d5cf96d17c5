//! Both directions in one stage.

use super::{Format, ZlibDecoder, ZlibEncoder};
use crate::buffer::{ByteBuf, FileRegion};
use crate::codec::{Ending, HeldWrites, RewritesBytes};
use crate::pipeline::Context;
use crate::{Result, handler};

/// A [`ZlibDecoder`] and a [`ZlibEncoder`] as one handler, so that one `fill` turns both on.
// Boxed, so that an empty slot stays small.
#[derive(Debug)]
pub struct Zlib(Box<Halves>);

#[derive(Debug)]
struct Halves {
    decoder: ZlibDecoder,
    encoder: ZlibEncoder,
}

impl Zlib {
    /// The same format both ways, with default settings.
    pub fn new(format: Format) -> Self {
        Self::from_halves(ZlibDecoder::new(format), ZlibEncoder::new(format))
    }

    /// With settings of its own for each direction.
    pub fn from_halves(decoder: ZlibDecoder, encoder: ZlibEncoder) -> Self {
        Self(Box::new(Halves { decoder, encoder }))
    }
}

#[handler(self_limited)]
impl Zlib {
    fn handler_added(&mut self, ctx: &mut Context<Self>) {
        ctx.see_every_close();
    }

    fn decode(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.0.decoder.step(ctx, input)
    }

    fn decode_last(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.0.decoder.end_input()
    }

    fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
        self.complete_read_round(ctx);
    }

    fn write(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) -> Result<()> {
        self.write_in_order(ctx, bytes)
    }

    fn write_file(&mut self, ctx: &mut Context<Self>, region: FileRegion) -> Result<()> {
        self.write_file_in_order(ctx, region)
    }

    fn flush(&mut self, ctx: &mut Context<Self>) {
        self.flush_in_order(ctx);
    }

    fn shutdown_output(&mut self, ctx: &mut Context<Self>) {
        self.end_in_order(ctx, Ending::Shutdown);
    }

    fn close(&mut self, ctx: &mut Context<Self>) {
        self.end_in_order(ctx, Ending::Close);
    }

    fn handler_removed(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        self.leave_in_order(ctx)
    }
}

impl RewritesBytes for Zlib {
    fn held_writes(&mut self) -> &mut HeldWrites {
        &mut self.0.encoder.held
    }

    fn rewrite(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) -> Result<()> {
        self.0.encoder.put(ctx, &bytes)
    }

    fn write_kept(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        self.0.encoder.sync(ctx)
    }

    fn write_last(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        self.0.encoder.finish(ctx)
    }
}
