//! Where a frame's length is, and what it counts.

use crate::Result;
use crate::buffer::{ByteBuf, OutBuf};
use crate::codec::FrameError;

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    /// Added to the field's value to give the bytes that follow the field.
    pub adjustment: i32,
    pub offset: u16,
    pub width: u8,
    pub little_endian: bool,
}

impl Layout {
    pub const fn new(width: u8) -> Self {
        Self { adjustment: 0, offset: 0, width, little_endian: false }
    }

    /// Whether a frame is a big-endian `u32` and then that many bytes.
    #[inline]
    pub const fn is_u32_prefix(self) -> bool {
        matches!(self, Self { adjustment: 0, offset: 0, width: 4, little_endian: false })
    }

    /// The bytes up to the end of the field.
    #[inline]
    pub const fn header(self) -> usize {
        self.offset as usize + self.width as usize
    }

    /// The size of the whole frame at the start of `bytes`, once its field has arrived.
    #[inline(always)]
    pub fn frame_size(self, bytes: &[u8], strip: usize) -> Result<Option<u64>> {
        let Some(field) = bytes.get(self.offset.into()..self.header()) else { return Ok(None) };
        let value = self.value_of(field);
        if value < 0 {
            return Err(FrameError::NegativeLength { value }.into());
        }
        let size = i128::from(value) + i128::from(self.adjustment) + self.header() as i128;
        let header = self.header().max(strip);
        if size < header as i128 {
            return Err(FrameError::ShorterThanHeader { size: size as i64, header }.into());
        }
        Ok(Some(size as u64))
    }

    #[inline(always)]
    fn value_of(self, field: &[u8]) -> i64 {
        let big_endian = match *field {
            [a] => a.into(),
            [a, b] => u16::from_be_bytes([a, b]).into(),
            [a, b, c] => u32::from_be_bytes([0, a, b, c]).into(),
            [a, b, c, d] => u32::from_be_bytes([a, b, c, d]).into(),
            _ => field.first_chunk().copied().map_or(0, u64::from_be_bytes),
        };
        self.reordered(big_endian) as i64
    }

    /// Converts between a value and its field read as big-endian, in either direction.
    #[inline(always)]
    fn reordered(self, value: u64) -> u64 {
        if self.little_endian { value.swap_bytes() >> (64 - 8 * self.width) } else { value }
    }

    /// Writes `msg` with its length put in at the offset.
    #[inline(always)]
    pub fn write(self, mut msg: ByteBuf, out: &mut OutBuf) -> Result<()> {
        let (offset, width) = (usize::from(self.offset), usize::from(self.width));
        let Some((before, after)) = msg.split_at_checked(offset) else {
            return Err(FrameError::WrongSize { size: msg.len(), needed: offset }.into());
        };
        let value = (after.len() as i64).saturating_sub(self.adjustment.into());
        let max = (u64::MAX >> (64 - 8 * width)).min(i64::MAX as u64);
        if !(0..=max as i64).contains(&value) {
            return Err(FrameError::LengthOutOfRange { value, max }.into());
        }
        if offset > 0 {
            out.put_slice(before);
            msg.advance(offset);
        }
        let field = self.reordered(value as u64).to_be_bytes();
        match (self.width, field) {
            (1, [.., a]) => out.put_with_header([a], msg),
            (2, [.., a, b]) => out.put_with_header([a, b], msg),
            (3, [.., a, b, c]) => out.put_with_header([a, b, c], msg),
            (4, [.., a, b, c, d]) => out.put_with_header([a, b, c, d], msg),
            _ => out.put_with_header(field, msg),
        }
        Ok(())
    }
}
