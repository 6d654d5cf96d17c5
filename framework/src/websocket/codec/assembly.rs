//! Reads a message that is fragmented, compressed, or not all there yet.

use super::frame::{COMPRESSED, CONTINUATION, FIN, Header, OPCODE, RESERVED, TEXT};
use super::utf8::Utf8Check;
use crate::buffer::{ByteBuf, Text};
use crate::websocket::config::Settings;
use crate::websocket::deflate::Deflate;
use crate::websocket::{Message, WebSocketError};

/// They take no memory, but would let a message go on for ever.
const MAX_EMPTY_FRAGMENTS: u16 = 1024;

/// The message being read.
#[derive(Debug, Default)]
pub struct Assembly {
    /// The first byte of the message's first frame; zero between messages.
    first: u8,
    /// The frame whose payload is arriving. That stays in the input, which the socket reads straight into.
    frame: Option<Header>,
    /// How much of that payload has been unmasked and looked at.
    seen: usize,
    /// The earlier frames' payloads, or what has been inflated.
    gathered: ByteBuf,
    /// The payload bytes announced since something was last delivered.
    announced: usize,
    empty_fragments: u16,
    utf8: Utf8Check,
}

impl Assembly {
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.first == 0
    }

    pub fn is_in_frame(&self) -> bool {
        self.frame.is_some()
    }

    /// Takes a data frame's header.
    pub fn begin(&mut self, frame: Header, settings: &Settings, deflate: bool) -> Result<(), WebSocketError> {
        let opens = frame.opcode() != CONTINUATION;
        let allowed = if opens && deflate { COMPRESSED } else { 0 };
        if frame.first & RESERVED & !allowed != 0 {
            return Err(WebSocketError::ReservedBits);
        }
        match (opens, self.is_idle()) {
            (true, true) => self.first = frame.first,
            (true, false) => return Err(WebSocketError::UnfinishedMessage),
            (false, true) => return Err(WebSocketError::UnexpectedContinuation),
            (false, false) => {}
        }
        let limit = settings.max_message_size;
        // Deflate makes some data longer.
        let slack = if self.first & COMPRESSED != 0 { limit / 4 + 1024 } else { 0 };
        self.announced = self.announced.saturating_add(frame.len);
        if self.announced > limit.saturating_add(slack) {
            return Err(WebSocketError::TooLarge { limit });
        }
        self.empty_fragments += u16::from(frame.len == 0);
        if self.empty_fragments > MAX_EMPTY_FRAGMENTS {
            return Err(WebSocketError::TooManyEmptyFragments { limit: MAX_EMPTY_FRAGMENTS });
        }
        self.frame = Some(frame);
        Ok(())
    }

    /// Works through what has come of the current frame's payload.
    pub fn advance(
        &mut self,
        input: &mut ByteBuf,
        settings: &Settings,
        deflate: Option<&mut Deflate>,
    ) -> Result<Option<Message>, WebSocketError> {
        let Some(frame) = self.frame else { return Ok(None) };
        let fresh = self.seen..frame.len.min(input.len());
        let whole = fresh.end == frame.len;
        let last = whole && frame.first & FIN != 0;
        self.seen = fresh.end;
        if let Some(key) = frame.key {
            key.at(fresh.start).apply(&mut input.make_mut()[fresh.clone()]);
        }

        let compressed = self.first & COMPRESSED != 0;
        let known = self.gathered.len();
        let content = match deflate.filter(|_| compressed) {
            Some(deflate) => {
                deflate.inflater.inflate(
                    &input[fresh],
                    last,
                    &mut self.gathered,
                    settings.max_message_size,
                )?;
                &self.gathered[known..]
            }
            None => &input[fresh],
        };
        // The last piece is checked when the message becomes `Text`.
        if self.first & OPCODE == TEXT && !last {
            self.utf8.feed(content)?;
        }
        if !whole {
            return Ok(None);
        }

        (self.frame, self.seen) = (None, 0);
        if compressed {
            input.advance(frame.len);
        } else {
            self.gathered.append(input.split_to(frame.len));
        }
        if last || !settings.reassemble { self.deliver(last, settings).map(Some) } else { Ok(None) }
    }

    fn deliver(&mut self, last: bool, settings: &Settings) -> Result<Message, WebSocketError> {
        let (is_text, whole) = (self.first & OPCODE == TEXT, settings.reassemble || self.first & FIN != 0);
        let bytes = if last {
            std::mem::take(self).gathered
        } else {
            (self.announced, self.empty_fragments) = (0, 0);
            let bytes = self.gathered.split_to(self.gathered.len() - self.utf8.unfinished());
            self.gathered.compact();
            bytes
        };
        Ok(match (is_text, whole) {
            (true, true) => Message::Text(text(bytes)?),
            (true, false) => Message::TextFragment { text: text(bytes)?, last },
            (false, true) => Message::Binary(bytes),
            (false, false) => Message::BinaryFragment { bytes, last },
        })
    }
}

#[inline(always)]
fn text(bytes: ByteBuf) -> Result<Text, WebSocketError> {
    Text::try_from(bytes).map_err(|_| WebSocketError::InvalidUtf8)
}
