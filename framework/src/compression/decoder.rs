//! Inflating, one bounded piece at a time.

use super::{CompressionError, Format, STEP, WINDOW_BITS};
use crate::buffer::{ByteBuf, OutBuf};
use crate::pipeline::{Context, Handler};
use crate::{Result, handler};
use flate2::{Decompress, DecompressError, FlushDecompress, Status};
use std::time::Duration;

/// One read can inflate a thousandfold. After this much output the loop's other channels get a turn.
const OUTPUT_PER_TURN: usize = 1 << 20;
const MIN_STEP: usize = 1 << 10;

/// Inflates a stream, and fires it in pieces of at most 32 KiB.
///
/// A piece is made only when the last has been taken, so a pause or back-pressure holds a bomb in its
/// compressed form. A gzip stream may have several members. On a datagram channel, each datagram is a stream.
#[derive(Debug)]
pub struct ZlibDecoder {
    format: Format,
    /// Present only inside a stream or member.
    stream: Option<Box<Decompress>>,
    has_ended: bool,
    /// The last step ran out of room.
    has_more: bool,
    requires_end: bool,
    total: u64,
    max_total: u64,
    since_yield: usize,
}

impl ZlibDecoder {
    /// A decoder with no limit on the total.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            stream: None,
            has_ended: false,
            has_more: false,
            requires_end: true,
            total: 0,
            max_total: u64::MAX,
            since_yield: 0,
        }
    }

    /// Fails with [`CompressionError::TooLarge`] once the stream goes past `bytes` of output.
    #[must_use]
    pub fn max_total_size(mut self, bytes: u64) -> Self {
        self.max_total = bytes;
        self
    }

    /// Whether input that ends inside the stream is [`CompressionError::Truncated`], as it is by default.
    /// Turn it off for a protocol whose peers only ever flush, and never end the stream.
    #[must_use]
    pub fn require_end(mut self, required: bool) -> Self {
        self.requires_end = required;
        self
    }

    /// Fires one piece. What comes before a fault is fired too, so the result never depends on the reads.
    pub(super) fn step<H: Handler<Fires = ByteBuf>>(
        &mut self,
        ctx: &mut Context<'_, H>,
        input: &mut ByteBuf,
    ) -> Result<Option<ByteBuf>> {
        let mut piece = OutBuf::new();
        let result = self.inflate(input, &mut piece);
        self.since_yield += piece.len().max(MIN_STEP);
        if !piece.is_empty() {
            ctx.fire_channel_read(piece.freeze());
        }
        result.inspect_err(|_| self.start_afresh())?;
        if !self.has_more && input.is_empty() {
            self.since_yield = 0;
            return Ok(None);
        }
        ctx.decode_again();
        if self.since_yield >= OUTPUT_PER_TURN {
            self.since_yield = 0;
            ctx.suspend_input();
            ctx.schedule(Duration::ZERO, |_, ctx| ctx.resume_input());
        }
        Ok(None)
    }

    fn inflate(&mut self, input: &mut ByteBuf, piece: &mut OutBuf) -> Result<(), CompressionError> {
        let format = self.format;
        if self.stream.is_none() {
            if self.has_ended && format == Format::Gzip {
                // Archives are padded to whole blocks.
                input.advance(input.iter().take_while(|&&byte| byte == 0).count());
            }
            if input.is_empty() {
                return Ok(());
            }
            if self.has_ended && format != Format::Gzip {
                return Err(CompressionError::TrailingBytes(format));
            }
        }
        let stream = self.stream.get_or_insert_with(|| {
            Box::new(match format {
                Format::Gzip => Decompress::new_gzip(WINDOW_BITS),
                Format::Zlib | Format::Raw => Decompress::new(format == Format::Zlib),
            })
        });
        let room = if self.has_more { STEP } else { input.len().saturating_mul(8).clamp(MIN_STEP, STEP) };
        let (read, made) = (stream.total_in(), stream.total_out());
        let status = stream.decompress(input, piece.put_zeroed(room), FlushDecompress::None);
        let (read, made) = (stream.total_in() - read, stream.total_out() - made);
        input.advance(read as usize);

        let allowed = made.min(self.max_total - self.total);
        piece.truncate(allowed as usize);
        self.total += allowed;
        if allowed < made {
            return Err(CompressionError::TooLarge { limit: self.max_total });
        }
        self.has_more = made as usize == room;
        if status.map_err(|error| corrupt(format, &error))? == Status::StreamEnd {
            (self.stream, self.has_ended, self.has_more) = (None, true, false);
        }
        Ok(())
    }

    pub(super) fn end_input(&mut self) -> Result<Option<ByteBuf>> {
        let truncated = self.stream.is_some() && self.requires_end;
        self.start_afresh();
        if truncated { Err(CompressionError::Truncated(self.format).into()) } else { Ok(None) }
    }

    /// On a datagram channel more input follows an end or a fault, perhaps from another sender.
    #[cold]
    fn start_afresh(&mut self) {
        *self = Self::new(self.format).max_total_size(self.max_total).require_end(self.requires_end);
    }
}

#[cold]
fn corrupt(format: Format, error: &DecompressError) -> CompressionError {
    let reason = match error.needs_dictionary() {
        Some(_) => "it needs a preset dictionary",
        None => error.message().unwrap_or("invalid data"),
    };
    CompressionError::Corrupt { format, reason: reason.to_owned() }
}

#[handler(self_limited)]
impl ZlibDecoder {
    fn decode(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.step(ctx, input)
    }

    fn decode_last(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.end_input()
    }
}
