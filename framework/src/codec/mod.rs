//! Stages that cut a byte stream into messages, and turn messages back into bytes.
//!
//! What a codec decodes, errors included, never depends on how the stream was cut into reads, and its work
//! is linear in the input. Bad input raises a [`FrameError`] after the frames before it.

#[cfg(feature = "udp")]
mod datagram;
mod delimiter;
mod error;
mod fixed_length;
#[cfg(feature = "json")]
mod json;
mod length_field;
mod line;
mod oversized;
mod rewrite;
mod terminated;
mod utf8;
mod varint;

#[cfg(feature = "udp")]
pub use datagram::{Datagram, DatagramCodec};
pub use delimiter::DelimiterCodec;
pub use error::FrameError;
pub use fixed_length::FixedLengthCodec;
#[cfg(feature = "json")]
pub use json::{JsonCodec, JsonError};
pub use length_field::{LengthFieldCodec, LengthFieldDecoder, LengthFieldPrepender};
pub use line::LineCodec;
pub use rewrite::{Ending, HeldWrites, RewritesBytes};
pub use utf8::{Utf8Codec, Utf8StreamCodec};
pub use varint::VarintLengthCodec;
