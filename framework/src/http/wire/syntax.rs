//! The small pieces of HTTP's grammar.

use crate::buffer::OutBuf;
use http::Method;

const TOKEN: [bool; 256] = alphanumerics_and(b"!#$%&'*+-.^_`|~");
const AUTHORITY: [bool; 256] = alphanumerics_and(b"-._~%!$&'()*+,;=:[]");
const SCHEME: [bool; 256] = alphanumerics_and(b"+-.");

const fn alphanumerics_and(mut others: &[u8]) -> [bool; 256] {
    let (mut set, mut byte) = ([false; 256], 0);
    while byte < 256 {
        set[byte] = (byte as u8).is_ascii_alphanumeric();
        byte += 1;
    }
    while let [other, rest @ ..] = others {
        set[*other as usize] = true;
        others = rest;
    }
    set
}

#[inline(always)]
const fn all_in(set: &[bool; 256], mut bytes: &[u8]) -> bool {
    while let [byte, rest @ ..] = bytes {
        if !set[*byte as usize] {
            return false;
        }
        bytes = rest;
    }
    true
}

#[inline]
pub const fn is_token(bytes: &[u8]) -> bool {
    !bytes.is_empty() && all_in(&TOKEN, bytes)
}

#[inline]
pub const fn is_authority(bytes: &[u8]) -> bool {
    all_in(&AUTHORITY, bytes)
}

/// It has no early exit, so that it compiles to vector instructions.
#[inline]
pub const fn is_field_value(bytes: &[u8]) -> bool {
    let (mut valid, mut at) = (true, 0);
    while at < bytes.len() {
        valid &= !bytes[at].is_ascii_control() | (bytes[at] == b'\t');
        at += 1;
    }
    valid
}

/// Cuts before the first `mark`, or else at the end.
#[inline]
pub const fn split_before(bytes: &[u8], mark: u8) -> (&[u8], &[u8]) {
    let mut at = 0;
    while at < bytes.len() && bytes[at] != mark {
        at += 1;
    }
    bytes.split_at(at)
}

/// The elements of a comma-separated list.
pub fn elements(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|element| !element.is_empty())
}

/// A number of one or more digits, with no sign or space, that fits.
pub fn number(digits: &[u8], radix: u32) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0u64, |number, &digit| {
        number.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    })
}

/// The authority and the rest of a target that is a whole URL.
pub fn split_url(target: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = target.split_once("://")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let valid = !scheme.is_empty() && all_in(&SCHEME, scheme.as_bytes());
    valid.then_some((authority, if path.is_empty() { "/" } else { path }))
}

/// Whether a target has a form that its method can take.
#[inline(always)]
pub fn target_fits(method: &Method, target: &str) -> bool {
    #[inline(never)]
    fn unusual_fits(connect: bool, options: bool, target: &str) -> bool {
        let authority =
            if connect { Some(target) } else { split_url(target).map(|(authority, _)| authority) };
        authority.is_some_and(|authority| !authority.is_empty() && is_authority(authority.as_bytes()))
            || options && target == "*"
    }
    let connect = matches!(*method, Method::CONNECT);
    target.starts_with('/') && !connect || unusual_fits(connect, matches!(*method, Method::OPTIONS), target)
}

#[inline]
pub fn put_field(out: &mut OutBuf, name: &[u8], value: &[u8]) {
    out.put_slice(name);
    out.put_slice(b": ");
    out.put_slice(value);
    out.put_slice(b"\r\n");
}
