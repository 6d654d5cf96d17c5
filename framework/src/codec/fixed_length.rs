use super::FrameError;
use crate::buffer::ByteBuf;
use crate::pipeline::Context;
use crate::{Result, handler};

/// Frames of one size. Writing a message of any other size fails, as it would shift every later frame.
#[derive(Clone, Copy, Debug)]
pub struct FixedLengthCodec {
    length: usize,
}

impl FixedLengthCodec {
    /// Frames of exactly `length` bytes. Fails if that is zero.
    pub const fn new(length: usize) -> Result<Self, FrameError> {
        if length == 0 {
            return Err(FrameError::InvalidSetting("the frame length is zero"));
        }
        Ok(Self { length })
    }
}

#[handler(self_limited)]
impl FixedLengthCodec {
    #[inline(always)]
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        Ok(buf.read_bytes(self.length).ok())
    }

    #[inline(always)]
    fn write(&mut self, ctx: &mut Context<Self>, frame: ByteBuf) -> Result<()> {
        if frame.len() != self.length {
            return Err(FrameError::WrongSize { size: frame.len(), needed: self.length }.into());
        }
        ctx.write(frame);
        Ok(())
    }
}
