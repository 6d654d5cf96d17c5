//! Checked reads. One that fails leaves the buffer as it was.

use crate::buffer::pool::Utf8View;
use crate::buffer::{BufferError, ByteBuf, Text};

macro_rules! numbers {
    ($($read:ident $peek:ident $what:literal -> $number:ty = $convert:expr;)*) => {$(
        #[doc = concat!("Removes and returns ", $what, ", or fails if the buffer is too short.")]
        #[inline]
        pub fn $read(&mut self) -> Result<$number, BufferError> {
            self.read_array().map($convert)
        }

        #[doc = concat!("Returns ", $what, " from the front, or fails if the buffer is too short.")]
        #[inline]
        pub fn $peek(&self) -> Result<$number, BufferError> {
            self.peek_array().map($convert)
        }
    )*};
}

impl ByteBuf {
    /// Returns the first `len` bytes, or fails if there are fewer.
    #[inline]
    pub fn peek_bytes(&self, len: usize) -> Result<&[u8], BufferError> {
        self.get(..len).ok_or(BufferError::Underflow { needed: len, available: self.len() })
    }

    /// Cuts off the first `len` bytes, or fails if there are fewer.
    #[inline]
    pub fn read_bytes(&mut self, len: usize) -> Result<Self, BufferError> {
        self.peek_bytes(len)?;
        Ok(self.split_to(len))
    }

    /// Returns the first `N` bytes, or fails if there are fewer.
    #[inline]
    pub fn peek_array<const N: usize>(&self) -> Result<[u8; N], BufferError> {
        self.first_chunk().copied().ok_or(BufferError::Underflow { needed: N, available: self.len() })
    }

    /// Removes and returns the first `N` bytes, or fails if there are fewer.
    #[inline]
    pub fn read_array<const N: usize>(&mut self) -> Result<[u8; N], BufferError> {
        let bytes = self.peek_array()?;
        self.advance(N);
        Ok(bytes)
    }

    /// Cuts off the first `len` bytes as text, or fails if there are fewer or they are not UTF-8.
    ///
    /// The first call validates the rest of the buffer too, so later ones only check their two ends.
    #[inline(always)]
    pub fn split_text(&mut self, len: usize) -> Result<Text, BufferError> {
        self.peek_bytes(len)?;
        Utf8View::split_from(&mut self.view, len).map(Text::from_view)
    }

    /// Where `needle` first occurs.
    #[inline]
    pub fn find(&self, needle: impl AsRef<[u8]>) -> Option<usize> {
        match needle.as_ref() {
            &[byte] => memchr::memchr(byte, self),
            needle => memchr::memmem::find(self, needle),
        }
    }

    numbers! {
        read_u8 peek_u8 "a byte" -> u8 = u8::from_be_bytes;
        read_i8 peek_i8 "a signed byte" -> i8 = i8::from_be_bytes;
        read_u16 peek_u16 "a big-endian `u16`" -> u16 = u16::from_be_bytes;
        read_u16_le peek_u16_le "a little-endian `u16`" -> u16 = u16::from_le_bytes;
        read_i16 peek_i16 "a big-endian `i16`" -> i16 = i16::from_be_bytes;
        read_i16_le peek_i16_le "a little-endian `i16`" -> i16 = i16::from_le_bytes;
        read_u24 peek_u24 "a big-endian `u24`" -> u32 = |[a, b, c]| u32::from_be_bytes([a, b, c, 0]) >> 8;
        read_u24_le peek_u24_le "a little-endian `u24`" -> u32 = |[a, b, c]| u32::from_le_bytes([0, a, b, c]) >> 8;
        read_i24 peek_i24 "a big-endian `i24`" -> i32 = |[a, b, c]| i32::from_be_bytes([a, b, c, 0]) >> 8;
        read_i24_le peek_i24_le "a little-endian `i24`" -> i32 = |[a, b, c]| i32::from_le_bytes([0, a, b, c]) >> 8;
        read_u32 peek_u32 "a big-endian `u32`" -> u32 = u32::from_be_bytes;
        read_u32_le peek_u32_le "a little-endian `u32`" -> u32 = u32::from_le_bytes;
        read_i32 peek_i32 "a big-endian `i32`" -> i32 = i32::from_be_bytes;
        read_i32_le peek_i32_le "a little-endian `i32`" -> i32 = i32::from_le_bytes;
        read_u64 peek_u64 "a big-endian `u64`" -> u64 = u64::from_be_bytes;
        read_u64_le peek_u64_le "a little-endian `u64`" -> u64 = u64::from_le_bytes;
        read_i64 peek_i64 "a big-endian `i64`" -> i64 = i64::from_be_bytes;
        read_i64_le peek_i64_le "a little-endian `i64`" -> i64 = i64::from_le_bytes;
        read_f32 peek_f32 "a big-endian `f32`" -> f32 = f32::from_be_bytes;
        read_f32_le peek_f32_le "a little-endian `f32`" -> f32 = f32::from_le_bytes;
        read_f64 peek_f64 "a big-endian `f64`" -> f64 = f64::from_be_bytes;
        read_f64_le peek_f64_le "a little-endian `f64`" -> f64 = f64::from_le_bytes;
    }
}
