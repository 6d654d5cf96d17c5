//! Conversions. Large contents change hands, and small ones are copied.

use bytes::{Bytes, BytesMut};

use crate::buffer::pool::View;
use crate::buffer::{BufferError, ByteBuf, Text};

macro_rules! conversions {
    ($($from:ty => $to:ty: |$value:ident| $body:expr;)*) => {$(
        impl From<$from> for $to {
            #[inline]
            fn from($value: $from) -> Self {
                $body
            }
        }
    )*};
}
pub(in crate::buffer) use conversions;

conversions! {
    Bytes => ByteBuf: |bytes| Self { view: View::from_bytes(bytes) };
    BytesMut => ByteBuf: |bytes| bytes.freeze().into();
    Vec<u8> => ByteBuf: |bytes| Self { view: View::from_vec(bytes) };
    Box<[u8]> => ByteBuf: |bytes| bytes.into_vec().into();
    String => ByteBuf: |text| text.into_bytes().into();
    &'static [u8] => ByteBuf: |bytes| Self::from_static(bytes);
    &'static str => ByteBuf: |text| Self::from_static(text.as_bytes());
    Text => ByteBuf: |text| text.into_bytes();
    ByteBuf => Bytes: |buffer| buffer.view.into_bytes();
    ByteBuf => BytesMut: |buffer| buffer.as_slice().into();
    ByteBuf => Vec<u8>: |buffer| buffer.view.into_vec();
}

impl<const N: usize> From<&'static [u8; N]> for ByteBuf {
    #[inline]
    fn from(bytes: &'static [u8; N]) -> Self {
        Self::from_static(bytes)
    }
}

impl TryFrom<ByteBuf> for String {
    type Error = BufferError;

    fn try_from(buffer: ByteBuf) -> Result<Self, BufferError> {
        Text::try_from(buffer).map(Self::from)
    }
}

impl<const N: usize> From<[u8; N]> for ByteBuf {
    #[inline]
    fn from(bytes: [u8; N]) -> Self {
        Self::copy_from_slice(&bytes)
    }
}
