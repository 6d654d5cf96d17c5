//! Frame headers.

use super::mask::{self, Key};
use crate::buffer::{ByteBuf, OutBuf};
use crate::websocket::WebSocketError;

pub const MAX_CONTROL_PAYLOAD: usize = 125;

// A header's first byte.
pub const FIN: u8 = 0x80;
pub const COMPRESSED: u8 = 0x40;
pub const RESERVED: u8 = 0x70;
pub const OPCODE: u8 = 0x0f;
pub const CONTINUATION: u8 = 0;
pub const TEXT: u8 = 1;
pub const BINARY: u8 = 2;
pub const CLOSE: u8 = 8;
pub const PING: u8 = 9;
pub const PONG: u8 = 10;

// Its second byte.
const MASKED: u8 = 0x80;
const LENGTH_16: u8 = 126;
const LENGTH_64: u8 = 127;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Server,
    Client,
}

#[derive(Debug, Clone, Copy)]
pub struct Header {
    /// The flags and the opcode.
    pub first: u8,
    pub key: Option<Key>,
    /// The header's own length.
    pub size: u8,
    /// The payload's length.
    pub len: usize,
}

/// What is wrong with a header. Plain, so that the usual path has nothing to drop.
#[derive(Clone, Copy)]
pub(super) enum Malformed {
    Masking(Role),
    Length,
}

impl From<Malformed> for WebSocketError {
    fn from(fault: Malformed) -> Self {
        match fault {
            Malformed::Masking(Role::Server) => Self::Unmasked,
            Malformed::Masking(Role::Client) => Self::Masked,
            Malformed::Length => Self::BadLength,
        }
    }
}

impl Header {
    /// The header that `input` starts with, once all of it is there.
    #[inline(always)]
    pub(super) fn parse(input: &[u8], reader: Role) -> Result<Option<Self>, Malformed> {
        let Some((&[first, second], rest)) = input.split_first_chunk() else { return Ok(None) };
        let masked = second & MASKED != 0;
        if masked != (reader == Role::Server) {
            return Err(Malformed::Masking(reader));
        }
        let (len, size) = match second & !MASKED {
            short @ ..LENGTH_16 => (short.into(), 2),
            LENGTH_16 => match rest.first_chunk().map(|&bytes| u16::from_be_bytes(bytes)) {
                Some(len @ 126..) => (len.into(), 4),
                Some(_) => return Err(Malformed::Length),
                None => return Ok(None),
            },
            _ => match rest.first_chunk().map(|&bytes| i64::from_be_bytes(bytes)) {
                Some(len @ 0x1_0000..) => (usize::try_from(len).unwrap_or(usize::MAX), 10),
                Some(_) => return Err(Malformed::Length),
                None => return Ok(None),
            },
        };
        if !masked {
            return Ok(Some(Self { first, key: None, size, len }));
        }
        let key = input[size.into()..].first_chunk();
        Ok(key.map(|&key| Self { first, key: Some(Key::new(key)), size: size + 4, len }))
    }

    #[inline(always)]
    pub fn opcode(self) -> u8 {
        self.first & OPCODE
    }

    /// Whether the payload is in `input` too.
    #[inline(always)]
    pub fn is_whole_in(self, input: &[u8]) -> bool {
        input.len() - usize::from(self.size) >= self.len
    }

    /// Cuts a whole frame from `input`, and gives its payload, unmasked.
    #[inline(always)]
    pub fn take_payload(self, input: &mut ByteBuf) -> ByteBuf {
        input.advance(self.size.into());
        match self.key {
            Some(key) => input.split_to_mapped(
                self.len,
                #[inline(always)]
                |payload| key.apply(payload),
            ),
            None => input.split_to(self.len),
        }
    }
}

/// Appends a frame.
#[inline(always)]
pub fn put(out: &mut OutBuf, writer: Role, first: u8, payload: ByteBuf) {
    match writer {
        Role::Server => {
            put_header(out, first, false, payload.len() as u64);
            out.put_buf(payload);
        }
        Role::Client => put_masked(out, first, &payload),
    }
}

#[inline(never)]
fn put_masked(out: &mut OutBuf, first: u8, payload: &[u8]) {
    let key = mask::random_key();
    put_header(out, first, true, payload.len() as u64);
    out.put_slice(&key);
    out.put_slice(payload);
    Key::new(key).apply(out.tail_mut(payload.len()));
}

/// Appends a header, up to its masking key.
#[inline(always)]
pub fn put_header(out: &mut OutBuf, first: u8, masked: bool, len: u64) {
    let start = |length: u8| u16::from_be_bytes([first, if masked { MASKED | length } else { length }]);
    if len < LENGTH_16.into() {
        out.put_u16(start(len as u8));
    } else if let Ok(len) = u16::try_from(len) {
        out.put_u32(u32::from(start(LENGTH_16)) << 16 | u32::from(len));
    } else {
        out.put_u16(start(LENGTH_64));
        out.put_u64(len);
    }
}
