//! Compressing the outbound stream.

use super::{CompressionError, Format, STEP, WINDOW_BITS};
use crate::buffer::{ByteBuf, FileRegion, OutBuf};
use crate::channel::WritePromise;
use crate::codec::{Ending, HeldWrites, RewritesBytes};
use crate::pipeline::{Context, Handler};
use crate::{Result, handler};
use flate2::{Compress, Compression, FlushCompress};
use std::mem;

/// Enough for a flush after a few short messages.
const MIN_STEP: usize = 256;

/// Compresses everything written, file regions included, as one stream.
///
/// After a flush the peer can inflate all that came before it. `close`, `shutdown_output` and taking the stage
/// out end the stream with its trailer.
#[derive(Debug)]
pub struct ZlibEncoder {
    format: Format,
    level: Compression,
    /// Made at the first write, since it is large.
    stream: Option<Box<Compress>>,
    /// The compressor has taken bytes since the last flush.
    unflushed: bool,
    promise: WritePromise,
    pub(super) held: HeldWrites,
}

impl ZlibEncoder {
    /// An encoder at level 6.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            level: Compression::default(),
            stream: None,
            unflushed: false,
            promise: WritePromise::default(),
            held: HeldWrites::default(),
        }
    }

    /// From 1, the fastest, to 9, the smallest. 0 only wraps the bytes.
    ///
    /// # Panics
    /// If `level` is over 9.
    #[must_use]
    #[track_caller]
    pub fn level(mut self, level: u8) -> Self {
        assert!(level <= 9, "a compression level is 0 to 9, not {level}");
        self.level = Compression::new(level.into());
        self
    }

    pub(super) fn put(
        &mut self,
        ctx: &mut Context<impl Handler<Writes = ByteBuf>>,
        bytes: &[u8],
    ) -> Result<()> {
        self.promise.merge(ctx.promise());
        self.unflushed |= !bytes.is_empty();
        let output = self.compress(bytes, FlushCompress::None)?;
        if !output.is_empty() {
            ctx.write(output);
        }
        Ok(())
    }

    pub(super) fn sync(&mut self, ctx: &mut Context<impl Handler<Writes = ByteBuf>>) -> Result<()> {
        if self.unflushed || !self.promise.is_empty() { self.drain(ctx, FlushCompress::Sync) } else { Ok(()) }
    }

    pub(super) fn finish(&mut self, ctx: &mut Context<impl Handler<Writes = ByteBuf>>) -> Result<()> {
        // A channel that never connected has no stream to end.
        if self.stream.is_some() || ctx.is_active() {
            self.drain(ctx, FlushCompress::Finish)?;
        }
        self.stream = None;
        Ok(())
    }

    fn drain(
        &mut self,
        ctx: &mut Context<impl Handler<Writes = ByteBuf>>,
        flush: FlushCompress,
    ) -> Result<()> {
        self.unflushed = false;
        let output = self.compress(&[], flush)?;
        ctx.fulfil(mem::take(&mut self.promise), |ctx| ctx.write(output));
        Ok(())
    }

    fn compress(&mut self, mut input: &[u8], flush: FlushCompress) -> Result<ByteBuf, CompressionError> {
        let stream = self.stream.get_or_insert_with(|| {
            Box::new(match self.format {
                Format::Gzip => Compress::new_gzip(self.level, WINDOW_BITS),
                Format::Zlib | Format::Raw => Compress::new(self.level, self.format == Format::Zlib),
            })
        });
        let mut output = OutBuf::new();
        let mut room = input.len().clamp(MIN_STEP, STEP);
        loop {
            let (start, read, made) = (output.len(), stream.total_in(), stream.total_out());
            let status = stream.compress(input, output.put_zeroed(room), flush);
            status.map_err(|error| CompressionError::Compress(error.into()))?;
            let made = (stream.total_out() - made) as usize;
            input = &input[(stream.total_in() - read) as usize..];
            output.truncate(start + made);
            if input.is_empty() && made < room {
                return Ok(output.freeze());
            }
            room = STEP;
        }
    }
}

#[handler]
impl ZlibEncoder {
    fn handler_added(&mut self, ctx: &mut Context<Self>) {
        ctx.see_every_close();
    }

    fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
        self.complete_read_round(ctx);
    }

    fn write(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) -> Result<()> {
        self.write_in_order(ctx, bytes)
    }

    fn write_file(&mut self, ctx: &mut Context<Self>, region: FileRegion) -> Result<()> {
        self.write_file_in_order(ctx, region)
    }

    fn flush(&mut self, ctx: &mut Context<Self>) {
        self.flush_in_order(ctx);
    }

    fn shutdown_output(&mut self, ctx: &mut Context<Self>) {
        self.end_in_order(ctx, Ending::Shutdown);
    }

    fn close(&mut self, ctx: &mut Context<Self>) {
        self.end_in_order(ctx, Ending::Close);
    }

    fn handler_removed(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        self.leave_in_order(ctx)
    }
}

impl RewritesBytes for ZlibEncoder {
    fn held_writes(&mut self) -> &mut HeldWrites {
        &mut self.held
    }

    fn rewrite(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) -> Result<()> {
        self.put(ctx, &bytes)
    }

    fn write_kept(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        self.sync(ctx)
    }

    fn write_last(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        self.finish(ctx)
    }
}
