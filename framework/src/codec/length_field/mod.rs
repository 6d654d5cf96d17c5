mod halves;
mod layout;

pub use halves::{LengthFieldDecoder, LengthFieldPrepender};
use layout::Layout;

use super::FrameError;
use super::oversized::Oversized;
use crate::buffer::{ByteBuf, OutBuf};
use crate::pipeline::Context;
use crate::{Result, handler};

/// Frames that carry their own length: reads bytes and fires payloads; accepts payloads and writes frames.
///
/// A frame's size is `offset + width + field's value + adjustment`. By default the field comes first, is
/// big-endian, counts the bytes after it, and is stripped. Writing puts the field into the message at the
/// offset, with the value that this same rule needs.
///
/// ```
/// use netwright::{codec::LengthFieldCodec, prelude::*};
///
/// // A type byte, then a 16-bit length that counts the whole frame.
/// let codec = LengthFieldCodec::u16().offset(1).adjustment(-3).strip(3);
/// let channel = EmbeddedChannel::new(pipeline![codec]);
/// channel.write_inbound(&b"\xCA\x00\x05hi"[..]);
/// assert_eq!(channel.read_inbound().unwrap(), "hi");
/// ```
#[derive(Clone, Debug)]
pub struct LengthFieldCodec {
    oversized: Oversized,
    layout: Layout,
    max_frame: u32,
    strip: u16,
    fail_fast: bool,
    /// The commonest layout, with no frame being skipped. It is read and written without the general rule.
    plain: bool,
}

macro_rules! widths {
    ($($name:ident $width:literal $what:literal;)*) => {$(
        #[doc = concat!("Frames with a length field of ", $what, ".")]
        pub fn $name() -> Self {
            Self::of_width($width)
        }
    )*};
}

impl LengthFieldCodec {
    widths! {
        u8 1 "one byte";
        u16 2 "two bytes";
        u24 3 "three bytes";
        u32 4 "four bytes";
        u64 8 "eight bytes, whose top bit must be clear";
    }

    fn of_width(width: u8) -> Self {
        let (oversized, layout) = (Oversized::default(), Layout::new(width));
        Self { oversized, layout, max_frame: 16 << 20, strip: width.into(), fail_fast: true, plain: false }
            .changed(|_| ())
    }

    fn changed(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self.update_plain();
        self
    }

    fn update_plain(&mut self) {
        self.plain = self.layout.is_u32_prefix() && self.strip == 4 && !self.oversized.is_skipping();
    }

    /// The largest frame to decode, header included: 16 MiB by default, and `u32::MAX` at most.
    ///
    /// If not even the header fits, adding the stage fails with [`FrameError::InvalidSetting`].
    #[must_use]
    pub fn max_frame_size(self, bytes: usize) -> Self {
        self.changed(|codec| codec.max_frame = bytes.try_into().unwrap_or(u32::MAX))
    }

    /// How many bytes come before the field. This changes nothing about [what is stripped](Self::strip),
    /// so set that too.
    #[must_use]
    pub fn offset(self, bytes: u16) -> Self {
        self.changed(|codec| codec.layout.offset = bytes)
    }

    /// What to add to the field's value to get the number of bytes after the field. If the field counts
    /// itself, that is minus its width.
    #[must_use]
    pub fn adjustment(self, bytes: i32) -> Self {
        self.changed(|codec| codec.layout.adjustment = bytes)
    }

    /// How many bytes to drop from the front of each decoded frame: by default, the field's width.
    #[must_use]
    pub fn strip(self, bytes: u16) -> Self {
        self.changed(|codec| codec.strip = bytes)
    }

    /// Whether the field's low byte comes first.
    #[must_use]
    pub fn little_endian(self, little_endian: bool) -> Self {
        self.changed(|codec| codec.layout.little_endian = little_endian)
    }

    /// Whether [`FrameError::TooLong`] is raised on seeing the header, as by default, or after the frame's
    /// last byte.
    #[must_use]
    pub fn fail_fast(self, fail_fast: bool) -> Self {
        self.changed(|codec| codec.fail_fast = fail_fast)
    }

    /// Only the half that reads, for a protocol whose two directions differ.
    pub fn decoder(self) -> LengthFieldDecoder {
        LengthFieldDecoder(self)
    }

    /// Only the half that writes.
    pub fn prepender(self) -> LengthFieldPrepender {
        LengthFieldPrepender(self)
    }

    fn check_settings(&self) -> Result<(), FrameError> {
        if self.layout.header() > self.max_frame as usize {
            return Err(FrameError::InvalidSetting("the largest frame is shorter than the offset and field"));
        }
        Ok(())
    }

    #[inline(always)]
    fn read_frame(&mut self, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        let (strip, len) = if self.plain
            && let Some((field, rest)) = buf.split_first_chunk()
            && let len = u32::from_be_bytes(*field)
            && len as usize <= rest.len()
            && u64::from(len) + 4 <= self.max_frame.into()
        {
            (4, len as usize)
        } else {
            std::hint::cold_path();
            let Some(len) = self.next_len(buf)? else { return Ok(None) };
            (self.strip.into(), len as usize)
        };
        // One cut, so that the next frame's start is stored once.
        let mut frame = buf.split_to(strip + len);
        frame.advance(strip);
        Ok(Some(frame))
    }

    /// The length after stripping of the next frame, if all of it has arrived.
    #[inline(always)]
    fn next_len(&mut self, buf: &mut ByteBuf) -> Result<Option<u32>> {
        if self.oversized.is_skipping() {
            return self.skip(buf, None).map(|()| None);
        }
        let Some(size) = self.layout.frame_size(buf, self.strip.into())? else { return Ok(None) };
        if size > self.max_frame.into() {
            return self.skip(buf, Some(size)).map(|()| None);
        }
        Ok((size <= buf.len() as u64).then(|| size as u32 - u32::from(self.strip)))
    }

    /// Drops what has arrived of a frame that is too long. Its `size` is given when it begins.
    #[cold]
    #[inline(never)]
    fn skip(&mut self, buf: &mut ByteBuf, size: Option<u64>) -> Result<()> {
        let skipped = match size {
            Some(size) => {
                let error = FrameError::TooLong { size, limit: self.max_frame as usize };
                self.oversized.begin(buf, size, error, self.fail_fast)
            }
            None => self.oversized.skip(buf),
        };
        self.update_plain();
        skipped
    }

    fn end_input(&mut self) -> Result<Option<ByteBuf>> {
        let finished = self.oversized.finish();
        self.update_plain();
        finished.map(|()| None)
    }

    #[inline(always)]
    fn write_frame(&self, msg: ByteBuf, out: &mut OutBuf) -> Result<()> {
        match u32::try_from(msg.len()) {
            Ok(len) if self.plain => {
                out.put_with_header(len.to_be_bytes(), msg);
                Ok(())
            }
            _ => {
                std::hint::cold_path();
                self.layout.write(msg, out)
            }
        }
    }
}

#[handler(self_limited)]
impl LengthFieldCodec {
    fn handler_added(&mut self, _: &mut Context<Self>) -> Result<()> {
        Ok(self.check_settings()?)
    }

    #[inline(always)]
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.read_frame(buf)
    }

    fn decode_last(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.end_input()
    }

    #[inline(always)]
    fn encode(&mut self, _: &mut Context<Self>, msg: ByteBuf, out: &mut OutBuf) -> Result<()> {
        self.write_frame(msg, out)
    }
}
