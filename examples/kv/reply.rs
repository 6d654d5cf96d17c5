//! Replies, in RESP2.

use netwright::prelude::*;
use std::borrow::Cow;
use std::fmt::Write;

/// It holds `Bytes`, so it can be made on one loop and written on another.
#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    Status(&'static str),
    Error(Cow<'static, str>),
    Integer(i64),
    String(Bytes),
    Nil,
    Array(Vec<Reply>),
    /// What a subscriber gets: the topic and the message.
    Published(Box<(Bytes, Bytes)>),
}

impl Reply {
    pub const OK: Self = Self::Status("OK");

    pub const fn error(message: &'static str) -> Self {
        Self::Error(Cow::Borrowed(message))
    }

    /// An error that quotes a client's word. The word is escaped, as a line break would end the reply early.
    pub fn error_about(before: &str, word: &[u8], after: &str) -> Self {
        Self::Error(format!("ERR {before} '{}'{after}", word[..word.len().min(128)].escape_ascii()).into())
    }

    pub fn string(bytes: &[u8]) -> Self {
        Self::String(Bytes::copy_from_slice(bytes))
    }

    pub fn count(count: usize) -> Self {
        Self::Integer(count as i64)
    }

    fn put(self, out: &mut OutBuf) {
        match self {
            Self::Status(text) => put_line(out, b'+', text),
            Self::Error(text) => put_line(out, b'-', &text),
            Self::Integer(number) => put_number(out, b':', number),
            Self::String(bytes) => put_string(out, bytes.into()),
            Self::Nil => out.put_slice(b"$-1\r\n"),
            Self::Array(items) => {
                put_number(out, b'*', items.len() as i64);
                items.into_iter().for_each(|item| item.put(out));
            }
            Self::Published(published) => {
                out.put_slice(b"*3\r\n$7\r\nmessage\r\n");
                put_string(out, published.0.into());
                put_string(out, published.1.into());
            }
        }
    }
}

impl From<Option<Bytes>> for Reply {
    fn from(value: Option<Bytes>) -> Self {
        value.map_or(Self::Nil, Self::String)
    }
}

pub struct ReplyEncoder;

#[handler]
impl ReplyEncoder {
    fn encode(&mut self, _: &mut Context<Self>, reply: Reply, out: &mut OutBuf) {
        reply.put(out);
    }
}

/// A large string is sent from where it is, with no copy.
pub fn put_string(out: &mut OutBuf, bytes: ByteBuf) {
    put_number(out, b'$', bytes.len() as i64);
    out.put_buf(bytes);
    out.put_slice(b"\r\n");
}

fn put_line(out: &mut OutBuf, kind: u8, text: &str) {
    out.put_u8(kind);
    out.put_slice(text.as_bytes());
    out.put_slice(b"\r\n");
}

fn put_number(out: &mut OutBuf, kind: u8, number: i64) {
    out.put_u8(kind);
    write!(out, "{number}\r\n").expect("a buffer takes any text");
}
