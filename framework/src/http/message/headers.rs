use crate::buffer::{ByteBuf, OutBuf};
use crate::http::HttpError;
use crate::http::wire::{Field, syntax};
use std::fmt;

/// Room for the fields of a usual response, so that adding them moves nothing.
const FIRST_CAPACITY: usize = 256;

/// Header or trailer fields, in order, kept as the lines in which they travel.
///
/// Names match in any letter case. A look-up scans the lines: to read many fields, [`iter`](Self::iter) once.
#[derive(Clone, Default)]
pub struct Headers {
    /// Valid lines of `name:value`, each ending in LF or CRLF.
    lines: ByteBuf,
    state: State,
}

/// A whole word, since copying a byte together with its padding stalls the processor.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(usize)]
enum State {
    /// The lines can be sent as they are.
    #[default]
    Plain,
    /// A codec has to look at the lines: they came from a peer, or one is its own business.
    Notable,
    /// A field was refused, so the rest must not be sent either.
    Spoilt,
}

impl Headers {
    /// No fields.
    #[inline(always)]
    pub const fn new() -> Self {
        Self { lines: ByteBuf::new(), state: State::Plain }
    }

    /// Fields that never change, each ending in CRLF. In a `const` they are checked at compile time,
    /// and cost a message one copy.
    ///
    /// ```
    /// use netwright::http::Headers;
    ///
    /// const JSON: Headers = Headers::from_static("Content-Type: application/json\r\n");
    /// assert_eq!(JSON.get("content-type"), Some(&b"application/json"[..]));
    /// ```
    ///
    /// # Panics
    /// If a line is not a valid field.
    pub const fn from_static(lines: &'static str) -> Self {
        let (mut rest, mut state) = (lines.as_bytes(), State::Plain);
        while !rest.is_empty() {
            let (name, after) = syntax::split_before(rest, b':');
            let (value, after) = syntax::split_before(after, b'\r');
            let valid = syntax::is_token(name) && syntax::is_field_value(value);
            let (true, [b'\r', b'\n', after @ ..]) = (valid, after) else {
                panic!("each line must be a valid `name: value` and end in CRLF");
            };
            if Field::named(name).is_some() {
                state = State::Notable;
            }
            rest = after;
        }
        Self { lines: ByteBuf::from_static(lines.as_bytes()), state }
    }

    /// Lines that the parser has checked.
    #[inline(always)]
    pub(in crate::http) fn parsed(lines: ByteBuf) -> Self {
        Self { lines, state: State::Notable }
    }

    /// Whether there are no fields.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Each field's name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        // A name is a token, which is ASCII.
        self.fields().map(|(name, value)| (str::from_utf8(name).unwrap_or_default(), value))
    }

    /// The value of the first field of this name.
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<&[u8]> {
        self.get_all(name).next()
    }

    /// The values of all the fields of this name.
    pub fn get_all<N: AsRef<[u8]>>(&self, name: N) -> impl Iterator<Item = &[u8]> {
        self.lines().filter_map(move |line| value_if_named(line, name.as_ref()))
    }

    /// The elements of all the comma-separated lists of this name. Quotes get no special treatment.
    pub fn list<N: AsRef<[u8]>>(&self, name: N) -> impl Iterator<Item = &[u8]> {
        self.get_all(name).flat_map(syntax::elements)
    }

    /// Whether the [`list`](Self::list) of this name has `token`, in any letter case.
    pub fn has_token(&self, name: impl AsRef<[u8]>, token: &str) -> bool {
        self.list(name).any(|element| element.eq_ignore_ascii_case(token.as_bytes()))
    }

    /// Adds a field after the others.
    ///
    /// # Errors
    /// If the name is not a token, or the value has a control character other than tab. Nothing changes.
    #[inline]
    pub fn append(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<(), HttpError> {
        let (name, value) = (name.as_ref(), value.as_ref());
        check(name, value)?;
        self.push(name, value);
        Ok(())
    }

    /// Replaces all the fields of this name with one.
    ///
    /// # Errors
    /// As for [`append`](Self::append).
    pub fn insert(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<(), HttpError> {
        let (name, value) = (name.as_ref(), value.as_ref());
        check(name, value)?;
        self.remove(name);
        self.push(name, value);
        Ok(())
    }

    /// Adds a field. If it is not valid, writing these fields fails.
    #[inline]
    #[must_use]
    pub fn with(mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Self {
        self.append_or_spoil(name.as_ref(), value.as_ref());
        self
    }

    #[inline]
    pub(super) fn append_or_spoil(&mut self, name: &[u8], value: &[u8]) {
        if self.append(name, value).is_err() {
            self.state = State::Spoilt;
        }
    }

    /// Removes all the fields of this name. Returns whether there were any.
    pub fn remove(&mut self, name: impl AsRef<[u8]>) -> bool {
        let name = name.as_ref();
        let found = self.get(name).is_some();
        if found {
            let mut kept = OutBuf::with_capacity(self.lines.len());
            self.lines()
                .filter(|line| value_if_named(line, name).is_none())
                .for_each(|line| kept.put_slice(line));
            self.lines = kept.freeze();
        }
        found
    }

    #[inline]
    fn push(&mut self, name: &[u8], value: &[u8]) {
        if Field::named(name).is_some() {
            self.state = self.state.max(State::Notable);
        }
        self.push_line(name, value);
    }

    fn push_line(&mut self, name: &[u8], value: &[u8]) {
        if self.lines.is_empty() {
            let mut first = OutBuf::with_capacity(FIRST_CAPACITY);
            syntax::put_field(&mut first, name, value);
            self.lines = first.freeze();
        } else {
            [name, b": ", value, b"\r\n"].into_iter().for_each(|piece| self.lines.extend_from_slice(piece));
        }
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        memchr::memchr_iter(b'\n', &self.lines)
            .map(move |end| &self.lines[std::mem::replace(&mut start, end + 1)..=end])
    }

    pub(in crate::http) fn fields(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.lines().map(|line| {
            let (name, rest) = syntax::split_before(line, b':');
            (name, rest[1..].trim_ascii())
        })
    }

    /// The lines, if they can be sent without a look at them.
    #[inline(always)]
    pub(in crate::http) fn as_plain(&self) -> Option<&[u8]> {
        (self.state == State::Plain).then_some(&self.lines)
    }

    pub(in crate::http) fn ensure_writable(&self) -> Result<(), HttpError> {
        if self.state == State::Spoilt { Err(HttpError::InvalidField) } else { Ok(()) }
    }

    /// Whether no field was ever added, valid or not.
    pub(in crate::http) fn is_blank(&self) -> bool {
        self.is_empty() && self.state != State::Spoilt
    }
}

#[inline]
fn check(name: &[u8], value: &[u8]) -> Result<(), HttpError> {
    if syntax::is_token(name) && syntax::is_field_value(value) {
        Ok(())
    } else {
        Err(HttpError::InvalidField)
    }
}

#[inline]
fn value_if_named<'a>(line: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    let (start, [b':', value @ ..]) = line.split_at_checked(name.len())? else { return None };
    (start.eq_ignore_ascii_case(name) && !name.contains(&b':')).then(|| value.trim_ascii())
}

impl<N: AsRef<[u8]>, V: AsRef<[u8]>> FromIterator<(N, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(fields: I) -> Self {
        fields.into_iter().fold(Self::new(), |headers, (name, value)| headers.with(name, value))
    }
}

impl fmt::Debug for Headers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(self.iter().map(|(name, value)| (name, String::from_utf8_lossy(value))))
            .finish()
    }
}
