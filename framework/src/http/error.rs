//! What can go wrong with a message.

use http::StatusCode;

/// A message that cannot be read or written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HttpError {
    /// The head or the trailers break HTTP's syntax, in the part named.
    #[error("malformed HTTP message: invalid {0}")]
    Malformed(&'static str),
    /// The fields do not say for certain where the body ends.
    #[error("ambiguous HTTP framing: {0}")]
    AmbiguousFraming(&'static str),
    /// A chunk's size line or ending is wrong.
    #[error("malformed HTTP chunk: {0}")]
    BadChunk(&'static str),
    /// An HTTP/1.1 request has no `Host`, or a request has several or an invalid one.
    #[error("an HTTP/1.1 request needs exactly one valid Host field")]
    BadHost,
    /// The head, the trailers or the chunk extensions are over `max_head_size`.
    #[error("HTTP head is longer than max_head_size ({limit} bytes)")]
    HeadTooLarge {
        /// The limit.
        limit: usize,
    },
    /// The head or the trailers have more fields than `max_fields`.
    #[error("HTTP head has more fields than max_fields ({limit})")]
    TooManyFields {
        /// The limit.
        limit: usize,
    },
    /// A body is over the aggregator's `max_body_size`.
    #[error("HTTP body is longer than max_body_size ({limit} bytes)")]
    BodyTooLarge {
        /// The limit.
        limit: usize,
    },
    /// A request has an `Expect` other than `100-continue`.
    #[error("the request expects something other than 100-continue")]
    UnknownExpectation,
    /// The head took longer than `head_timeout`.
    #[error("the request's head did not arrive within head_timeout")]
    HeadTimeout,
    /// The peer sent no more of its body, or took no more of ours, for `idle_timeout`.
    #[error("an HTTP body made no progress for idle_timeout")]
    Stalled,
    /// The connection ended inside a message.
    #[error("the connection ended in the middle of an HTTP message")]
    Truncated,
    /// The connection ended before the responses to some requests began.
    #[error("the connection ended with no response to {requests} of its requests")]
    Unanswered {
        /// How many, counted back from the last one written.
        requests: usize,
    },
    /// A field's name is not a token, or its value has a line break or another control character.
    #[error("an HTTP field's name is not a token, or its value has a line break or control character")]
    InvalidField,
    /// A request's target has a space or a control character, or is of a form that its method cannot take.
    #[error("the request's target is not a valid path, URL or authority")]
    InvalidTarget,
    /// A body that was written contradicts its `Content-Length`.
    #[error("the body has {actual} bytes, but its Content-Length is {declared}")]
    LengthMismatch {
        /// What the field says.
        declared: u64,
        /// What had been written when the difference showed.
        actual: u64,
    },
    /// A message or a part came when another was due.
    #[error("HTTP message out of turn: {0}")]
    OutOfTurn(&'static str),
}

impl HttpError {
    /// The status with which a server refuses a request for this reason.
    pub fn status(&self) -> StatusCode {
        match self {
            Self::HeadTooLarge { .. } | Self::TooManyFields { .. } => {
                StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE
            }
            Self::BodyTooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnknownExpectation => StatusCode::EXPECTATION_FAILED,
            Self::HeadTimeout | Self::Stalled => StatusCode::REQUEST_TIMEOUT,
            _ => StatusCode::BAD_REQUEST,
        }
    }
}

/// The outbound user event that makes a codec give up on the message that it fired last.
///
/// The codec parses nothing more, raises the error and closes. A server first lets earlier requests be
/// answered, then answers this one with the error's [`status`](HttpError::status).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Refuse(pub HttpError);
