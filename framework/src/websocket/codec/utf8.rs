//! Checks UTF-8 that comes in pieces.

use crate::websocket::WebSocketError;

/// The start of the character that the last piece ended in.
#[derive(Debug, Default)]
pub struct Utf8Check {
    bytes: [u8; 4],
    len: u8,
}

impl Utf8Check {
    /// Fails at the first byte after which the text cannot become valid.
    pub fn feed(&mut self, mut piece: &[u8]) -> Result<(), WebSocketError> {
        while self.len > 0
            && let Some((&next, rest)) = piece.split_first()
        {
            let mut character = self.bytes;
            character[self.unfinished()] = next;
            self.check(&character[..=self.unfinished()])?;
            piece = rest;
        }
        if piece.is_empty() { Ok(()) } else { self.check(piece) }
    }

    /// How many of the last bytes are not yet a character.
    pub fn unfinished(&self) -> usize {
        self.len.into()
    }

    fn check(&mut self, bytes: &[u8]) -> Result<(), WebSocketError> {
        let unfinished = match simdutf8::compat::from_utf8(bytes) {
            Ok(_) => &[],
            Err(error) if error.error_len().is_none() => &bytes[error.valid_up_to()..],
            Err(_) => return Err(WebSocketError::InvalidUtf8),
        };
        self.bytes[..unfinished.len()].copy_from_slice(unfinished);
        self.len = unfinished.len() as u8;
        Ok(())
    }
}
