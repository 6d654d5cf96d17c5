use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, RangeBounds};
use std::sync::Arc;

use bytes::Bytes;

use super::byte_buf::{conversions, equalities, resolve};
use super::pool::{Utf8View, find_near};
use super::{BufferError, ByteBuf};

/// A whole word, so that moving a `Text` never copies a lone byte and its padding.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(usize)]
enum LineFeeds {
    #[default]
    Unknown,
    Absent,
}

/// A [`ByteBuf`] that is valid UTF-8, and dereferences to `str`.
///
/// ```
/// use netwright::buffer::Text;
///
/// let name = Text::from("world");
/// let greeting = Text::format(format_args!("hello, {name}"));
/// assert_eq!(greeting.slice(..5), "hello");
/// ```
#[derive(Clone, Default)]
pub struct Text {
    view: Utf8View,
    line_feeds: LineFeeds,
}

impl Text {
    #[inline(always)]
    pub(super) const fn from_view(view: Utf8View) -> Self {
        Self { view, line_feeds: LineFeeds::Unknown }
    }

    /// Empty text, which holds no memory.
    #[inline]
    pub const fn new() -> Self {
        Self::from_static("")
    }

    /// A view of a static string, with no copy.
    #[inline]
    pub const fn from_static(text: &'static str) -> Self {
        Self::from_view(Utf8View::from_static(text))
    }

    /// A copy of `text` in pooled memory.
    #[inline]
    pub fn copy_from_str(text: &str) -> Self {
        Self::from_view(Utf8View::copy_of(text))
    }

    /// Formats straight into pooled memory: `Text::format(format_args!("{count} items"))`.
    #[inline]
    pub fn format(arguments: fmt::Arguments<'_>) -> Self {
        arguments.as_str().map_or_else(|| Self::from_view(Utf8View::format(arguments)), Self::from_static)
    }

    /// The text.
    #[inline]
    pub const fn as_str(&self) -> &str {
        self.view.as_str()
    }

    /// A second view of a range of the bytes.
    ///
    /// # Panics
    /// If the range is out of bounds or cuts a character.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        Self { view: self.view.share(resolve(range, self.len())), line_feeds: self.line_feeds }
    }

    /// The view of `part`, which was borrowed from this text, as by `trim` or `split`.
    ///
    /// # Panics
    /// If `part` is neither empty nor inside this text.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn slice_ref(&self, part: &str) -> Self {
        if part.is_empty() {
            return Self::new();
        }
        let start = part.as_ptr().addr().wrapping_sub(self.as_ptr().addr());
        self.slice(start..start.wrapping_add(part.len()))
    }

    /// The same memory as bytes.
    #[inline]
    pub fn into_bytes(self) -> ByteBuf {
        self.view.into_byte_buf()
    }

    /// The same memory as bytes.
    #[inline]
    pub const fn as_byte_buf(&self) -> &ByteBuf {
        self.view.as_byte_buf()
    }

    /// Whether the text holds `\n`. For a line from a line decoder this takes no search.
    #[inline]
    pub fn contains_line_feed(&self) -> bool {
        self.line_feeds == LineFeeds::Unknown && memchr::memchr(b'\n', self.as_bytes()).is_some()
    }

    /// Records that the caller's search found no `\n` in the text.
    #[inline(always)]
    pub(super) fn assume_single_line(self) -> Self {
        debug_assert!(!self.contains_line_feed());
        Self { line_feeds: LineFeeds::Absent, ..self }
    }
}

impl ByteBuf {
    /// Cuts off the first line and returns it without its LF or CRLF. The text remembers that it holds no
    /// LF, so a line encoder need not search it again.
    ///
    /// Gives `None` unless a whole line of at most `max_length` bytes is there, and fails if that line is
    /// not UTF-8. Either way the buffer stays as it was. Each call searches from the start.
    #[inline(always)]
    pub fn split_line(&mut self, max_length: usize) -> Result<Option<Text>, BufferError> {
        let Some(line_feed) = find_near(b'\n', self, max_length.saturating_add(2)) else { return Ok(None) };
        let len = line_feed - usize::from(self[..line_feed].ends_with(b"\r"));
        if len > max_length {
            return Ok(None);
        }
        // Cut with its line end, so that finding the next line need not wait for the test for a CR.
        let mut line = self.split_text(line_feed + 1)?;
        line.view.truncate(len);
        Ok(Some(line.assume_single_line()))
    }
}

conversions! {
    String => Text: |text| Self::from_view(Utf8View::from_string(text));
    Box<str> => Text: |text| text.into_string().into();
    &'static str => Text: |text| Self::from_static(text);
    Arc<str> => Text: |text| Self::copy_from_str(&text);
    Cow<'_, str> => Text: |text| match text {
        Cow::Borrowed(text) => Self::copy_from_str(text),
        Cow::Owned(text) => text.into(),
    };
    fmt::Arguments<'_> => Text: |arguments| Self::format(arguments);
    Text => String: |text| text.view.into_string();
    Text => Arc<str>: |text| text.as_str().into();
    Text => Bytes: |text| text.into_bytes().into();
}

equalities!(Text as str: [] str, [] &str, [] String);

impl TryFrom<ByteBuf> for Text {
    type Error = BufferError;

    #[inline]
    fn try_from(buffer: ByteBuf) -> Result<Self, BufferError> {
        Utf8View::new(buffer.view).map(Self::from_view)
    }
}

impl Deref for Text {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    #[inline]
    fn as_ref(&self) -> &str {
        self
    }
}

impl AsRef<[u8]> for Text {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl Borrow<str> for Text {
    #[inline]
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl Eq for Text {}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
