//! A chunk's size line. httparse's own reader allows an empty size, and a bare LF in an extension.

use super::syntax;
use crate::http::HttpError;

/// The size in a line that has no CRLF. Extensions are checked and ignored.
pub fn size(line: &[u8]) -> Result<u64, HttpError> {
    let (digits, extensions) = line.split_at(line.iter().take_while(|byte| byte.is_ascii_hexdigit()).count());
    let size = syntax::number(digits, 16).ok_or(HttpError::BadChunk("the size is missing or too large"))?;
    if !extensions.is_empty() && check_extensions(extensions).is_none() {
        return Err(HttpError::BadChunk("what follows the size is not an extension"));
    }
    Ok(size)
}

fn check_extensions(mut rest: &[u8]) -> Option<()> {
    syntax::is_field_value(rest).then_some(())?;
    while !rest.is_empty() {
        rest = after_token(after_mark(rest, b";")?)?;
        if let Some(value) = after_mark(rest, b"=") {
            rest = value.strip_prefix(b"\"").map_or_else(|| after_token(value), after_quoted)?;
        }
    }
    Some(())
}

fn after_mark<'a>(bytes: &'a [u8], mark: &[u8; 1]) -> Option<&'a [u8]> {
    Some(bytes.trim_ascii_start().strip_prefix(mark)?.trim_ascii_start())
}

fn after_token(bytes: &[u8]) -> Option<&[u8]> {
    let len = bytes.chunks(1).take_while(|byte| syntax::is_token(byte)).count();
    (len > 0).then(|| &bytes[len..])
}

fn after_quoted(mut bytes: &[u8]) -> Option<&[u8]> {
    loop {
        match bytes {
            [b'"', rest @ ..] => return Some(rest),
            [b'\\', _, rest @ ..] | [_, rest @ ..] => bytes = rest,
            [] => return None,
        }
    }
}
