use crate::Error;

/// Why a frame could not be decoded or encoded, or a codec could not be made.
///
/// After [`TooLong`](Self::TooLong), [`NoTerminator`](Self::NoTerminator) and a frame's
/// [`InvalidUtf8`](Self::InvalidUtf8), decoding goes on with the next frame. After a corrupt length the
/// codec has lost its place in the stream, and decodes nothing more.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// A frame or line is over the limit. Its bytes are dropped as they arrive.
    #[error("a frame of {size} bytes is over the limit of {limit} bytes")]
    TooLong {
        /// Its size, counted as the limit is.
        size: u64,
        /// The largest size allowed.
        limit: usize,
    },
    /// A line or delimited frame passed the limit, and a fail-fast codec did not wait to learn its size.
    #[error("a frame has no terminator within the limit of {limit} bytes")]
    NoTerminator {
        /// The largest size allowed.
        limit: usize,
    },
    /// Bytes that should be text are not.
    #[error("invalid UTF-8 at byte {at}")]
    InvalidUtf8 {
        /// Where, from the start of the line or frame; for a stream, from its start.
        at: u64,
    },
    /// An 8-byte length field has its sign bit set.
    #[error("corrupt frame: its length field holds the negative value {value}")]
    NegativeLength {
        /// The field's value.
        value: i64,
    },
    /// A length field describes a frame shorter than its own header, or than the bytes to strip.
    #[error("corrupt frame: its length field makes it {size} bytes, but its header takes {header}")]
    ShorterThanHeader {
        /// The frame's size, after the adjustment.
        size: i64,
        /// The least that it could be.
        header: usize,
    },
    /// A varint length does not end within 32 bits.
    #[error("corrupt frame: its varint length does not fit in 32 bits")]
    MalformedVarint,
    /// The length of a message being written is negative after the adjustment, or too large for its field.
    #[error("cannot write a length of {value} in a field that holds 0 to {max}")]
    LengthOutOfRange {
        /// The value that the field would need.
        value: i64,
        /// The largest that it holds.
        max: u64,
    },
    /// A message being written does not have the size that the frame's layout needs.
    #[error("cannot write a message of {size} bytes where the frame needs {needed}")]
    WrongSize {
        /// The message's size.
        size: usize,
        /// The fixed length, or the bytes that go before the length field.
        needed: usize,
    },
    /// A message being written holds its own terminator, so the peer would take it for two.
    #[error("cannot write a message that holds its terminator, at byte {at}")]
    ContainsTerminator {
        /// Where the terminator starts.
        at: usize,
    },
    /// A codec was given a setting that cannot work.
    #[error("invalid codec setting: {0}")]
    InvalidSetting(&'static str),
}

impl FrameError {
    /// As an error from `decode` that costs one frame only.
    #[cold]
    pub(super) fn recoverable(self) -> Error {
        Error::from(self).recoverable()
    }
}
