//! Inflates incoming messages, up to a limit.

use super::{FLUSH_MARK, MAX_WINDOW_BITS};
use crate::buffer::{ByteBuf, OutBuf};
use crate::websocket::WebSocketError;
use flate2::{Decompress, DecompressError, FlushDecompress, Status};
use std::cell::Cell;

/// Each block marked final costs a restart of zlib, and senders use one in a message, if any.
const MAX_FINAL_BLOCKS: u8 = 16;
/// One read can inflate a thousandfold. After this much output the loop's other channels are due a turn.
const OUTPUT_PER_TURN: usize = 1 << 20;

thread_local! {
    /// Shared by the connections that keep no context.
    static SPARE: Cell<Option<Box<Decompress>>> = const { Cell::new(None) };
}

pub struct Inflater {
    stream: Option<Box<Decompress>>,
    context_takeover: bool,
    final_blocks: u8,
    /// No input has come since a block marked final.
    at_end: bool,
    since_yield: usize,
}

impl Inflater {
    pub(super) fn new(context_takeover: bool) -> Self {
        Self { stream: None, context_takeover, final_blocks: 0, at_end: true, since_yield: 0 }
    }

    /// True once for each turn's worth of output.
    pub fn take_yield(&mut self) -> bool {
        let due = self.since_yield >= OUTPUT_PER_TURN;
        if due {
            self.since_yield = 0;
        }
        due
    }

    /// Adds what `input` holds to `message`, which may grow to `limit` bytes.
    pub fn inflate(
        &mut self,
        input: &[u8],
        last: bool,
        message: &mut ByteBuf,
        limit: usize,
    ) -> Result<(), WebSocketError> {
        self.feed(input, message, limit)?;
        if last {
            // With no block begun, zlib would take the mark for the start of one.
            if !self.at_end {
                self.feed(&FLUSH_MARK, message, limit)?;
            }
            (self.final_blocks, self.at_end) = (0, true);
            if let Some(mut stream) = self.stream.take_if(|_| !self.context_takeover) {
                stream.reset(false);
                SPARE.set(Some(stream));
            }
        }
        Ok(())
    }

    fn feed(&mut self, mut input: &[u8], message: &mut ByteBuf, limit: usize) -> Result<(), WebSocketError> {
        let (mut more, mut wanted) = (!input.is_empty(), input.len().saturating_mul(4));
        while more {
            let stream = self
                .stream
                .get_or_insert_with(|| SPARE.take().unwrap_or_else(|| Decompress::new(false).into()));
            // One byte over is enough to tell.
            let room = wanted.clamp(256, 64 << 10).min(limit.saturating_sub(message.len()).saturating_add(1));
            let mut out = OutBuf::with_capacity(room);
            let before = (stream.total_in(), stream.total_out());
            let status =
                stream.decompress(input, out.put_zeroed(room), FlushDecompress::None).map_err(corrupt)?;
            input = &input[(stream.total_in() - before.0) as usize..];
            let made = (stream.total_out() - before.1) as usize;
            if message.len() + made > limit {
                return Err(WebSocketError::TooLarge { limit });
            }
            self.since_yield += made;
            out.truncate(made);
            message.append(out.freeze());

            self.at_end = status == Status::StreamEnd;
            if self.at_end {
                self.final_blocks += 1;
                if self.final_blocks > MAX_FINAL_BLOCKS {
                    return Err(WebSocketError::Inflate(format!(
                        "more than {MAX_FINAL_BLOCKS} final blocks"
                    )));
                }
                // zlib only goes on after a reset, which forgets what later blocks may refer to.
                stream.reset(false);
                let window = &message[message.len().saturating_sub(1 << MAX_WINDOW_BITS)..];
                stream.set_dictionary(window).map_err(corrupt)?;
            }
            more = !input.is_empty() || (made == room && !self.at_end);
            wanted = made * 4;
        }
        Ok(())
    }
}

fn corrupt(error: DecompressError) -> WebSocketError {
    WebSocketError::Inflate(error.message().unwrap_or("not deflate data").to_owned())
}
