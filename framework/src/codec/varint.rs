use super::FrameError;
use super::oversized::Oversized;
use crate::buffer::{ByteBuf, OutBuf};
use crate::pipeline::Context;
use crate::{Result, handler};

const MORE: u8 = 0x80;
const LONGEST_PREFIX: usize = 5;

/// Frames that start with their payload's length as a base-128 varint of up to 32 bits, as delimited
/// Protocol Buffers do: reads bytes and fires payloads; accepts payloads and writes frames.
#[derive(Clone, Debug)]
pub struct VarintLengthCodec {
    limit: usize,
    oversized: Oversized,
}

impl VarintLengthCodec {
    /// Takes payloads of up to `max_length` bytes. A longer one is refused on seeing its length.
    pub fn new(max_length: usize) -> Self {
        Self { limit: max_length, oversized: Oversized::default() }
    }
}

#[handler(self_limited)]
impl VarintLengthCodec {
    #[inline(always)]
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        if self.oversized.is_skipping() {
            return self.oversized.skip(buf).map(|()| None);
        }
        let Some((prefix, len)) = read_prefix(buf)? else { return Ok(None) };
        if len as usize > self.limit {
            let error = FrameError::TooLong { size: len.into(), limit: self.limit };
            return self.oversized.begin(buf, prefix as u64 + u64::from(len), error, true).map(|()| None);
        }
        if buf.len() - prefix < len as usize {
            return Ok(None);
        }
        buf.advance(prefix);
        Ok(Some(buf.split_to(len as usize)))
    }

    fn decode_last(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.oversized.finish().map(|()| None)
    }

    #[inline(always)]
    fn encode(&mut self, _: &mut Context<Self>, payload: ByteBuf, out: &mut OutBuf) -> Result<()> {
        let mut len = u32::try_from(payload.len()).map_err(|_| FrameError::LengthOutOfRange {
            value: payload.len() as i64,
            max: u32::MAX.into(),
        })?;
        while len >= MORE.into() {
            out.put_u8(len as u8 | MORE);
            len >>= 7;
        }
        out.put_u8(len as u8);
        out.put_buf(payload);
        Ok(())
    }
}

/// The prefix's size and its value, once all of it has arrived.
#[inline(always)]
fn read_prefix(bytes: &[u8]) -> Result<Option<(usize, u32)>, FrameError> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(LONGEST_PREFIX).enumerate() {
        // The last byte has room for four bits.
        if index == LONGEST_PREFIX - 1 && byte > 0x0F {
            return Err(FrameError::MalformedVarint);
        }
        value |= u32::from(byte & !MORE) << (7 * index);
        if byte & MORE == 0 {
            return Ok(Some((index + 1, value)));
        }
    }
    Ok(None)
}
