use crate::buffer::{ByteBuf, OutBuf};
use crate::pipeline::Context;
use crate::{Error, Result, handler};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt;
use std::marker::PhantomData;

/// Why a message could not be read or written as JSON.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JsonError {
    /// A frame is not JSON, nests too deeply, or does not fit the type. The cause has its line and column.
    #[error("invalid JSON: {0}")]
    Decode(#[source] serde_json::Error),
    /// A message has no JSON form, such as a map whose keys are not strings.
    #[error("cannot write JSON: {0}")]
    Encode(#[source] serde_json::Error),
}

/// One JSON value in each frame: fires `In`, and accepts `Out`.
///
/// `Frame` is [`ByteBuf`] after a frame codec, and [`Text`](crate::buffer::Text) after a
/// [`LineCodec`](super::LineCodec); `JsonCodec::new()` infers all three types. The frame codec bounds the
/// size, and values nest at most 127 deep. A bad frame raises [`JsonError::Decode`] and costs only that
/// frame. Blank frames and a byte order mark are skipped. What is written is compact, on one line.
pub struct JsonCodec<In, Out = In, Frame = ByteBuf>(PhantomData<fn(Frame, Out) -> In>);

impl<In, Out, Frame> JsonCodec<In, Out, Frame> {
    /// The codec, which has no settings.
    pub const fn new() -> Self {
        Self(PhantomData)
    }
}

#[handler(fires = In, writes = Frame)]
impl<In, Out, Frame> JsonCodec<In, Out, Frame>
where
    In: DeserializeOwned + 'static,
    Out: Serialize + 'static,
    Frame: AsRef<[u8]> + TryFrom<ByteBuf, Error: Into<Error>> + 'static,
{
    #[inline]
    fn channel_read(&mut self, ctx: &mut Context<Self>, frame: Frame) -> Result<()> {
        let json = frame.as_ref();
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        if !json.trim_ascii_start().is_empty() {
            let value = serde_json::from_slice(json);
            ctx.fire_channel_read(
                value.map_err(|cause| Error::from(JsonError::Decode(cause)).recoverable())?,
            );
        }
        Ok(())
    }

    #[inline]
    fn write(&mut self, ctx: &mut Context<Self>, value: Out) -> Result<()> {
        let mut json = OutBuf::new();
        serde_json::to_writer(&mut json, &value).map_err(JsonError::Encode)?;
        ctx.write(Frame::try_from(json.freeze()).map_err(Into::<Error>::into)?);
        Ok(())
    }
}

impl<In, Out, Frame> Default for JsonCodec<In, Out, Frame> {
    fn default() -> Self {
        Self::new()
    }
}

impl<In, Out, Frame> fmt::Debug for JsonCodec<In, Out, Frame> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JsonCodec")
    }
}
