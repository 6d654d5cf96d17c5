use std::fmt;
use std::ops::Range;

use super::block::Header;
use super::view::View;
use super::writer::Writer;
use crate::buffer::{BufferError, ByteBuf};

/// A view whose bytes are valid UTF-8.
#[derive(Clone, Default)]
pub(in crate::buffer) struct Utf8View(ByteBuf);

impl Utf8View {
    #[inline]
    const fn assume(view: View) -> Self {
        Self(ByteBuf { view })
    }

    pub const fn from_static(text: &'static str) -> Self {
        Self::assume(View::from_static(text.as_bytes()))
    }

    #[inline]
    pub fn copy_of(text: &str) -> Self {
        Self::assume(View::copy_of(text.as_bytes()))
    }

    pub fn from_string(text: String) -> Self {
        Self::assume(View::from_vec(text.into_bytes()))
    }

    /// Cuts off the first `len` bytes if they are valid.
    #[inline(always)]
    #[track_caller]
    pub fn split_from(view: &mut View, len: usize) -> Result<Self, BufferError> {
        if !is_known_text(view, len) {
            let block = view.block.as_deref();
            validate(view.as_slice(), len, block)?;
        }
        Ok(Self::assume(view.split_to(len)))
    }

    /// Takes the whole view if it is valid.
    #[inline(always)]
    pub fn new(view: View) -> Result<Self, BufferError> {
        // Below the size at which the validator uses vectors, a call to it costs more than the check.
        let short_ascii = view.len < 64 && view.as_slice().is_ascii();
        if !short_ascii && !is_known_text(&view, view.len) {
            validate(view.as_slice(), view.len, None)?;
        }
        Ok(Self::assume(view))
    }

    #[inline(always)]
    pub const fn as_str(&self) -> &str {
        // SAFETY: this is the type's invariant.
        unsafe { str::from_utf8_unchecked(self.0.view.as_slice()) }
    }

    #[inline]
    #[track_caller]
    pub fn share(&self, range: Range<usize>) -> Self {
        // Panics unless both ends are on character boundaries.
        let _ = &self.as_str()[range.clone()];
        Self::assume(self.0.view.share(range))
    }

    /// Keeps the first `len` bytes.
    #[inline(always)]
    #[track_caller]
    pub fn truncate(&mut self, len: usize) {
        assert!(self.as_str().is_char_boundary(len));
        self.0.view.truncate(len);
    }

    #[inline(always)]
    pub const fn as_byte_buf(&self) -> &ByteBuf {
        &self.0
    }

    #[inline(always)]
    pub fn into_byte_buf(self) -> ByteBuf {
        self.0
    }

    pub fn into_string(self) -> String {
        // SAFETY: the bytes are valid UTF-8.
        unsafe { String::from_utf8_unchecked(self.0.view.into_vec()) }
    }

    pub fn format(arguments: fmt::Arguments<'_>) -> Self {
        let mut text = Formatted(Writer::new());
        fmt::write(&mut text, arguments).expect("a formatting trait returned an error");
        Self::assume(text.0.finish())
    }
}

/// A writer that has only ever been given whole strings.
struct Formatted(Writer);

impl fmt::Write for Formatted {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        while !self.0.try_put(text.as_bytes()) {
            self.0.move_to((2 * self.0.len() + text.len()).max(64));
        }
        Ok(())
    }
}

/// Whether the first `len` bytes are whole characters within the block's validated range.
#[inline(always)]
fn is_known_text(view: &View, len: usize) -> bool {
    let Some(block) = &view.block else { return false };
    let start = view.ptr.addr().get();
    let (end, text_end) = (start.wrapping_add(len), block.text_end.get());
    if len == 0 || len > view.len || start < block.text_start.get() || end > text_end {
        return false;
    }
    // SAFETY: this reads only inside the validated range, which is initialised, and is forgotten before any
    // of it is lent out for writing.
    let starts_character = |offset| unsafe { view.ptr.add(offset).read() } as i8 >= -0x40;
    starts_character(0) && (end == text_end || starts_character(len))
}

/// Checks the first `len` bytes. With a block, goes on to the first error and remembers how far that was.
#[inline(never)]
#[track_caller]
fn validate(bytes: &[u8], len: usize, block: Option<&Header>) -> Result<(), BufferError> {
    // Checked alone first, so that a failure costs no more than its own length.
    simdutf8::compat::from_utf8(&bytes[..len])
        .map_err(|error| BufferError::InvalidUtf8 { valid_up_to: error.valid_up_to() })?;
    if let Some(block) = block
        && len > 0
    {
        let rest =
            simdutf8::compat::from_utf8(&bytes[len..]).map_or_else(|error| error.valid_up_to(), str::len);
        block.text_start.set(bytes.as_ptr().addr());
        block.text_end.set(bytes.as_ptr().addr() + len + rest);
    }
    Ok(())
}
