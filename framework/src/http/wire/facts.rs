//! What a message's fields say about its body and its connection.

use super::syntax;
use crate::http::{Headers, HttpError};
use http::Version;

/// A field that a codec acts on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Connection,
    ContentLength,
    Date,
    Expect,
    Host,
    TransferEncoding,
    Upgrade,
}

impl Field {
    /// `name` must be a token.
    #[inline(always)]
    pub const fn named(name: &[u8]) -> Option<Self> {
        /// In a token, the case bit turns nothing else into a letter or a hyphen.
        #[inline(always)]
        const fn is<const N: usize>(name: &[u8], lower: &[u8; N]) -> bool {
            let Some(name) = name.first_chunk::<N>() else { return false };
            let (mut difference, mut at) = (0, 0);
            while at < N {
                difference |= (name[at] | 0x20) ^ lower[at];
                at += 1;
            }
            difference == 0
        }
        match name.len() {
            4 if is(name, b"host") => Some(Self::Host),
            4 if is(name, b"date") => Some(Self::Date),
            6 if is(name, b"expect") => Some(Self::Expect),
            7 if is(name, b"upgrade") => Some(Self::Upgrade),
            10 if is(name, b"connection") => Some(Self::Connection),
            14 if is(name, b"content-length") => Some(Self::ContentLength),
            17 if is(name, b"transfer-encoding") => Some(Self::TransferEncoding),
            _ => None,
        }
    }
}

/// How the end of a body is marked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Length(u64),
    Chunked,
    UntilClose,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    struct Seen: u16 {
        const HOST = 1;
        const BAD_HOST = 1 << 1;
        const DATE = 1 << 2;
        const LENGTH = 1 << 3;
        const CHUNKED = 1 << 4;
        const CLOSE = 1 << 5;
        const KEEP_ALIVE = 1 << 6;
        const UPGRADE_OPTION = 1 << 7;
        const UPGRADE = 1 << 8;
        const CONTINUE = 1 << 9;
        const OTHER_EXPECTATION = 1 << 10;
    }
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    length: u64,
    seen: Seen,
}

impl Facts {
    pub fn of(headers: &Headers) -> Result<Self, HttpError> {
        headers.ensure_writable()?;
        let mut facts = Self::default();
        if headers.as_plain().is_none() {
            headers.fields().try_for_each(|(name, value)| facts.note(name, value))?;
        }
        Ok(facts)
    }

    #[inline(always)]
    pub fn note(&mut self, name: &[u8], value: &[u8]) -> Result<(), HttpError> {
        match Field::named(name) {
            None => {}
            Some(Field::Host) if !self.seen.contains(Seen::HOST) && syntax::is_authority(value) => {
                self.seen |= Seen::HOST;
            }
            Some(Field::Connection) if value == b"keep-alive" => self.seen |= Seen::KEEP_ALIVE,
            Some(field) => *self = self.noting(field, value)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn noting(mut self, field: Field, value: &[u8]) -> Result<Self, HttpError> {
        let is = |value: &[u8], word: &str| value.eq_ignore_ascii_case(word.as_bytes());
        match field {
            Field::Host => self.seen |= Seen::BAD_HOST,
            Field::Date => self.seen |= Seen::DATE,
            Field::Upgrade => self.seen |= Seen::UPGRADE,
            Field::Expect if is(value, "100-continue") => self.seen |= Seen::CONTINUE,
            Field::Expect => self.seen |= Seen::OTHER_EXPECTATION,
            Field::Connection => {
                for option in syntax::elements(value) {
                    if is(option, "close") {
                        self.seen |= Seen::CLOSE;
                    } else if is(option, "keep-alive") {
                        self.seen |= Seen::KEEP_ALIVE;
                    } else if is(option, "upgrade") {
                        self.seen |= Seen::UPGRADE_OPTION;
                    }
                }
            }
            Field::ContentLength => {
                let length = syntax::number(value, 10)
                    .ok_or(HttpError::AmbiguousFraming("Content-Length is not a number"))?;
                if self.length().is_some_and(|earlier| earlier != length) {
                    return Err(HttpError::AmbiguousFraming("two Content-Length fields differ"));
                }
                self = Self { length, seen: self.seen | Seen::LENGTH };
            }
            Field::TransferEncoding if is(value, "chunked") && !self.is_chunked() => {
                self.seen |= Seen::CHUNKED
            }
            Field::TransferEncoding => {
                return Err(HttpError::AmbiguousFraming("Transfer-Encoding is not just chunked"));
            }
        }
        if self.seen.contains(Seen::LENGTH | Seen::CHUNKED) {
            return Err(HttpError::AmbiguousFraming("both Transfer-Encoding and Content-Length"));
        }
        Ok(self)
    }

    /// Whether an HTTP/1.1 request is valid, has no body, and leaves the connection as it is.
    #[inline(always)]
    pub fn is_ordinary_request(self) -> bool {
        self.seen.difference(Seen::KEEP_ALIVE).bits() == Seen::HOST.bits()
    }

    pub fn length(self) -> Option<u64> {
        self.seen.contains(Seen::LENGTH).then_some(self.length)
    }

    pub fn is_chunked(self) -> bool {
        self.seen.contains(Seen::CHUNKED)
    }

    /// The framing that the fields name, if they name one.
    pub fn framing(self, version: Version) -> Result<Option<Framing>, HttpError> {
        match (self.is_chunked(), version == Version::HTTP_10) {
            (true, true) => Err(HttpError::AmbiguousFraming("Transfer-Encoding in HTTP/1.0")),
            (true, false) => Ok(Some(Framing::Chunked)),
            (false, _) => Ok(self.length().map(Framing::Length)),
        }
    }

    pub fn check_host(self, version: Version) -> Result<(), HttpError> {
        let missing = !self.seen.contains(Seen::HOST) && version != Version::HTTP_10;
        if missing || self.seen.contains(Seen::BAD_HOST) { Err(HttpError::BadHost) } else { Ok(()) }
    }

    pub fn check_expectation(self, version: Version) -> Result<(), HttpError> {
        let unknown = self.seen.contains(Seen::OTHER_EXPECTATION) && version != Version::HTTP_10;
        if unknown { Err(HttpError::UnknownExpectation) } else { Ok(()) }
    }

    pub fn has_date(self) -> bool {
        self.seen.contains(Seen::DATE)
    }

    pub fn says_close(self) -> bool {
        self.seen.contains(Seen::CLOSE)
    }

    pub fn says_keep_alive(self) -> bool {
        self.seen.contains(Seen::KEEP_ALIVE)
    }

    pub fn keeps_alive(self, version: Version) -> bool {
        !self.says_close() && (version != Version::HTTP_10 || self.says_keep_alive())
    }

    pub fn offers_upgrade(self, version: Version) -> bool {
        self.seen.contains(Seen::UPGRADE | Seen::UPGRADE_OPTION) && version != Version::HTTP_10
    }

    pub fn expects_continue(self, version: Version) -> bool {
        self.seen.contains(Seen::CONTINUE) && version != Version::HTTP_10
    }
}
