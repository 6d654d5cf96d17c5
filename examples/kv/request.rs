//! Requests: arrays of byte strings, or lines of words as someone would type them.

use netwright::prelude::*;

const MAX_REQUEST: usize = 32 << 20;
const MAX_WORDS: usize = 1 << 16;
const MAX_INLINE: usize = 64 << 10;
/// Digits in a count or a length.
const MAX_DIGITS: usize = 10;

/// Input that cannot be followed any further.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ProtocolError {
    #[error("invalid length")]
    Length,
    #[error("expected '$'")]
    NotAString,
    #[error("a string does not end in CRLF")]
    Unterminated,
    #[error("unbalanced quotes in request")]
    Quotes,
    #[error("request too large")]
    TooLarge,
}

/// A command and its arguments: a view of the read buffer, already checked.
pub struct Request {
    strings: ByteBuf,
    count: usize,
}

impl Request {
    pub fn words(&self) -> Words<'_> {
        Words { strings: &self.strings, count: self.count }
    }
}

#[derive(Clone)]
pub struct Words<'a> {
    strings: &'a [u8],
    count: usize,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let (len, start) = header(self.strings).ok()??;
        let word = &self.strings[start..start + len];
        (self.strings, self.count) = (&self.strings[start + len + 2..], self.count - 1);
        Some(word)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count, Some(self.count))
    }
}

impl ExactSizeIterator for Words<'_> {}

/// Remembers how far it has come, so that no cut of the input makes it check the same strings again.
#[derive(Default)]
pub struct RequestDecoder {
    checked: usize,
    strings: usize,
}

#[handler(self_limited)]
impl RequestDecoder {
    fn decode(&mut self, _: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<Request>> {
        Ok(if input.starts_with(b"*") { self.array(input) } else { self.inline(input) }?)
    }
}

impl RequestDecoder {
    fn array(&mut self, input: &mut ByteBuf) -> Result<Option<Request>, ProtocolError> {
        let Some((count, start)) = header(input)? else { return Ok(None) };
        if count > MAX_WORDS {
            return Err(ProtocolError::TooLarge);
        }
        self.checked = self.checked.max(start);
        while self.strings < count {
            let rest = &input[self.checked..];
            if rest.first().is_some_and(|&kind| kind != b'$') {
                return Err(ProtocolError::NotAString);
            }
            let Some((len, start)) = header(rest)? else { return Ok(None) };
            if len > MAX_REQUEST.saturating_sub(self.checked) {
                return Err(ProtocolError::TooLarge);
            }
            match rest.get(start + len..start + len + 2) {
                Some(b"\r\n") => {
                    (self.checked, self.strings) = (self.checked + start + len + 2, self.strings + 1)
                }
                Some(_) => return Err(ProtocolError::Unterminated),
                None => return Ok(None),
            }
        }
        input.advance(start);
        Ok(Some(Request { strings: input.split_to(std::mem::take(self).checked - start), count }))
    }

    fn inline(&mut self, input: &mut ByteBuf) -> Result<Option<Request>, ProtocolError> {
        let searchable = &input[self.checked..input.len().min(MAX_INLINE)];
        let Some(end) = searchable.iter().position(|&byte| byte == b'\n') else {
            self.checked += searchable.len();
            return if self.checked < MAX_INLINE { Ok(None) } else { Err(ProtocolError::TooLarge) };
        };
        let line = input.split_to(std::mem::take(self).checked + end + 1);
        // Put in the form of an array, so that there is one kind of request.
        let (mut rest, mut word, mut strings, mut count) = (line.trim_ascii(), Vec::new(), OutBuf::new(), 0);
        while !rest.is_empty() {
            rest = unquote(rest, &mut word)?.trim_ascii_start();
            super::reply::put_string(&mut strings, ByteBuf::copy_from_slice(&word));
            word.clear();
            count += 1;
        }
        Ok(Some(Request { strings: strings.freeze(), count }))
    }
}

/// The number in a line such as `$12\r\n`, and the length of that line.
fn header(input: &[u8]) -> Result<Option<(usize, usize)>, ProtocolError> {
    let mut number = 0usize;
    for (at, &byte) in input.iter().enumerate().skip(1) {
        match (byte, input.get(at + 1)) {
            (b'0'..=b'9', _) if at <= MAX_DIGITS => {
                number = number.saturating_mul(10).saturating_add(usize::from(byte - b'0'));
            }
            (b'\r', Some(b'\n')) if at > 1 => return Ok(Some((number, at + 2))),
            (b'\r', None) => break,
            _ => return Err(ProtocolError::Length),
        }
    }
    Ok(None)
}

/// Moves the first word of `line` to `word`, without its quotes and escapes. Returns the rest.
fn unquote<'a>(mut line: &'a [u8], word: &mut Vec<u8>) -> Result<&'a [u8], ProtocolError> {
    let hex = |digits| str::from_utf8(digits).ok().and_then(|digits| u8::from_str_radix(digits, 16).ok());
    let mut quote = None;
    loop {
        let (byte, len) = match (quote, line) {
            (None, []) => return Ok(line),
            (Some(_), []) => return Err(ProtocolError::Quotes),
            (None, [space, ..]) if space.is_ascii_whitespace() => return Ok(line),
            (None, [open @ (b'"' | b'\''), rest @ ..]) => {
                (quote, line) = (Some(*open), rest);
                continue;
            }
            (Some(open), [close, rest @ ..]) if *close == open => {
                let ends_word = rest.first().is_none_or(u8::is_ascii_whitespace);
                return if ends_word { Ok(rest) } else { Err(ProtocolError::Quotes) };
            }
            (Some(b'"'), [b'\\', b'x', _, _, ..]) if let Some(byte) = hex(&line[2..4]) => (byte, 4),
            (Some(b'"'), [b'\\', b'n', ..]) => (b'\n', 2),
            (Some(b'"'), [b'\\', b'r', ..]) => (b'\r', 2),
            (Some(b'"'), [b'\\', b't', ..]) => (b'\t', 2),
            (Some(b'"'), [b'\\', byte, ..]) | (Some(b'\''), [b'\\', byte @ b'\'', ..]) => (*byte, 2),
            (_, [byte, ..]) => (*byte, 1),
        };
        word.push(byte);
        line = &line[len..];
    }
}
