//! What handlers behind the codec read and write.

use super::CloseFrame;
use crate::buffer::{ByteBuf, Text};
use bytes::Bytes;

/// A WebSocket message. With the default settings only `Text` and `Binary` are read; all can be written.
///
/// Strings convert into `Text`, and byte buffers into `Binary`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Message {
    /// A whole text message.
    Text(Text),
    /// A whole binary message.
    Binary(ByteBuf),
    /// A part of a text message. Until the last part, only more of them and control frames may be written.
    TextFragment {
        /// Whole characters, wherever the peer cut its frames.
        text: Text,
        /// Whether this part ends the message.
        last: bool,
    },
    /// A part of a binary message.
    BinaryFragment {
        /// The part.
        bytes: ByteBuf,
        /// Whether this part ends the message.
        last: bool,
    },
    /// A ping of up to 125 bytes. One that is read needs no answer: the codec gives it.
    Ping(ByteBuf),
    /// A pong of up to 125 bytes.
    Pong(ByteBuf),
    /// Starts the close handshake. Messages are still read until the peer answers, and then the channel
    /// closes. The peer's own close frame comes as a user event, not as a message.
    Close(CloseFrame),
}

macro_rules! conversions {
    ($($variant:ident: $($from:ty),*;)*) => {$($(
        impl From<$from> for Message {
            #[inline]
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

conversions! {
    Text: Text, String, &'static str;
    Binary: ByteBuf, Bytes, Vec<u8>, &'static [u8];
    Close: CloseFrame, super::CloseCode;
}
