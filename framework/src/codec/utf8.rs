use super::FrameError;
use crate::buffer::{BufferError, ByteBuf, Text};
use crate::pipeline::Context;
use crate::{Result, handler};

const LONGEST_CHARACTER: usize = 4;

/// Each whole frame or datagram as [`Text`], with no copy. Put it after a frame codec.
///
/// A frame that is not UTF-8 raises [`FrameError::InvalidUtf8`], and costs only that frame.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Utf8Codec;

impl Utf8Codec {
    /// The codec, which has no settings.
    pub const fn new() -> Self {
        Self
    }
}

#[handler(fires = Text, writes = ByteBuf)]
impl Utf8Codec {
    #[inline(always)]
    fn channel_read(&mut self, ctx: &mut Context<Self>, frame: ByteBuf) -> Result<()> {
        ctx.fire_channel_read(frame_text(frame)?);
        Ok(())
    }

    #[inline(always)]
    fn write(&mut self, ctx: &mut Context<Self>, text: Text) {
        ctx.write(text);
    }
}

/// An unframed stream as pieces of [`Text`], each as soon as it arrives. A character that is split across
/// reads comes whole in the later piece.
///
/// At a byte that is not UTF-8, or an end inside a character, it delivers the text before that, raises
/// [`FrameError::InvalidUtf8`], and decodes nothing more.
#[derive(Clone, Debug, Default)]
pub struct Utf8StreamCodec {
    position: u64,
}

impl Utf8StreamCodec {
    /// The codec, which has no settings.
    pub const fn new() -> Self {
        Self { position: 0 }
    }
}

#[handler(writes = ByteBuf, self_limited)]
impl Utf8StreamCodec {
    #[inline]
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<Text>> {
        let text = match buf.split_text(buf.len()) {
            Err(BufferError::InvalidUtf8 { valid_up_to: 0 }) => {
                let first = str::from_utf8(&buf[..buf.len().min(LONGEST_CHARACTER)]);
                return match first.err().and_then(|error| error.error_len()) {
                    Some(_) => Err(FrameError::InvalidUtf8 { at: self.position }.into()),
                    None => Ok(None),
                };
            }
            Err(BufferError::InvalidUtf8 { valid_up_to }) => buf.split_text(valid_up_to)?,
            whole => whole?,
        };
        self.position += text.len() as u64;
        Ok(Some(text))
    }

    fn decode_last(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<Text>> {
        let at = std::mem::take(&mut self.position);
        if buf.is_empty() { Ok(None) } else { Err(FrameError::InvalidUtf8 { at }.into()) }
    }

    #[inline(always)]
    fn write(&mut self, ctx: &mut Context<Self>, text: Text) {
        ctx.write(text);
    }
}

/// A whole frame as text.
#[inline]
pub(super) fn frame_text(frame: ByteBuf) -> Result<Text> {
    Text::try_from(frame).map_err(|error| match error {
        BufferError::InvalidUtf8 { valid_up_to } => {
            FrameError::InvalidUtf8 { at: valid_up_to as u64 }.recoverable()
        }
        other => other.into(),
    })
}
