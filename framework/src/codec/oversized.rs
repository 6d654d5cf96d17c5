//! Skipping a frame whose header says that it is too long.

use super::FrameError;
use crate::Result;
use crate::buffer::ByteBuf;

/// What is left of such a frame. Boxed, so that an idle codec pays one word for it.
#[derive(Clone, Debug, Default)]
pub(super) struct Oversized(Option<Box<Rest>>);

#[derive(Clone, Debug)]
struct Rest {
    bytes: u64,
    unreported: Option<FrameError>,
}

impl Oversized {
    #[inline]
    pub fn is_skipping(&self) -> bool {
        self.0.is_some()
    }

    /// Starts on a frame that takes the next `bytes` of the stream.
    #[cold]
    pub fn begin(&mut self, buf: &mut ByteBuf, bytes: u64, error: FrameError, fail_fast: bool) -> Result<()> {
        self.0 = Some(Box::new(Rest { bytes, unreported: (!fail_fast).then(|| error.clone()) }));
        self.skip(buf)?;
        if fail_fast { Err(error.recoverable()) } else { Ok(()) }
    }

    /// Drops as much of the frame as has arrived.
    #[cold]
    pub fn skip(&mut self, buf: &mut ByteBuf) -> Result<()> {
        let Some(rest) = &mut self.0 else { return Ok(()) };
        let here = rest.bytes.min(buf.len() as u64);
        buf.advance(here as usize);
        rest.bytes -= here;
        if rest.bytes == 0 { self.finish() } else { Ok(()) }
    }

    /// Ends the frame, and reports it if that is still to do.
    pub fn finish(&mut self) -> Result<()> {
        self.0.take().and_then(|rest| rest.unreported).map_or(Ok(()), |error| Err(error.recoverable()))
    }
}
