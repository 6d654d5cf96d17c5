//! Stages that cut a byte stream into messages, and turn messages back into bytes.
//!
//! What a codec decodes, errors included, never depends on how the stream was cut into reads, and its work
//! is linear in the input. Bad input raises a [`FrameError`] after the frames before it.

mod error;
mod length_field;
mod line;
mod oversized;
mod terminated;

pub use error::FrameError;
pub use length_field::{LengthFieldCodec, LengthFieldDecoder, LengthFieldPrepender};
pub use line::LineCodec;
