//! What can go wrong, before and after the upgrade.

use super::CloseCode;
use std::time::Duration;

/// A fault on an open connection.
///
/// One in the peer's input sends a close frame with [its code](Self::close_code) and closes the channel.
/// One in a message being written fails that write.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WebSocketError {
    /// A message, as announced or as inflated, is over the limit.
    #[error("a WebSocket message is over the limit of {limit} bytes (max_message_size)")]
    TooLarge {
        /// The setting.
        limit: usize,
    },
    /// One message has too many fragments with nothing in them.
    #[error("a WebSocket message has more than {limit} empty fragments")]
    TooManyEmptyFragments {
        /// The most allowed.
        limit: u16,
    },
    /// A text message or a close reason is not UTF-8.
    #[error("WebSocket text is not valid UTF-8")]
    InvalidUtf8,
    /// A compressed message cannot be inflated.
    #[error("a compressed WebSocket message is corrupt: {0}")]
    Inflate(String),
    /// A frame has a reserved bit that no agreed extension allows there.
    #[error("a WebSocket frame has a reserved bit set")]
    ReservedBits,
    /// A frame has an opcode that is not defined.
    #[error("a WebSocket frame has the unknown opcode {0}")]
    UnknownOpcode(u8),
    /// A client did not mask a frame.
    #[error("a WebSocket frame from a client is not masked")]
    Unmasked,
    /// A server masked a frame.
    #[error("a WebSocket frame from a server is masked")]
    Masked,
    /// A frame's length is not in its shortest form, or has its top bit set.
    #[error("a WebSocket frame's length is badly encoded")]
    BadLength,
    /// A ping, pong or close frame is too long.
    #[error("a WebSocket control frame is longer than 125 bytes")]
    ControlTooLong,
    /// A ping, pong or close frame is fragmented.
    #[error("a WebSocket control frame is fragmented")]
    FragmentedControl,
    /// A continuation frame came with no message to continue.
    #[error("a WebSocket continuation frame has no message to continue")]
    UnexpectedContinuation,
    /// A message began before the last fragment of the one before.
    #[error("a WebSocket message began inside a fragmented one")]
    UnfinishedMessage,
    /// A close frame has a status that may not be sent.
    #[error("{0} is not a status that a WebSocket close frame may carry")]
    InvalidCloseCode(u16),
    /// A close frame has half a status.
    #[error("a WebSocket close frame has a payload of one byte")]
    ShortClosePayload,
    /// The peer ended its output inside a frame or a fragmented message.
    #[error("the connection ended inside a WebSocket message")]
    Truncated,
    /// A message was written after the close frame.
    #[error("the WebSocket close frame has been sent, and nothing may follow it")]
    Closing,
    /// A client wrote a file region.
    #[error("a WebSocket client has to mask what it sends, so it cannot send a file region")]
    FileFromClient,
}

impl WebSocketError {
    /// The status that tells a peer of this fault in its input.
    pub fn close_code(&self) -> CloseCode {
        match self {
            Self::TooLarge { .. } => CloseCode::TOO_LARGE,
            Self::TooManyEmptyFragments { .. } => CloseCode::POLICY_VIOLATION,
            Self::InvalidUtf8 | Self::Inflate(_) => CloseCode::INVALID_DATA,
            _ => CloseCode::PROTOCOL_ERROR,
        }
    }
}

/// Why an upgrade did not happen.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HandshakeError {
    /// The request does not ask for WebSocket. It is answered with 426.
    #[error("the request does not ask for an upgrade to WebSocket")]
    NotAnUpgrade,
    /// The request asks for a version other than 13. It is answered with 426.
    #[error("the request does not ask for WebSocket version 13")]
    UnsupportedVersion,
    /// The request breaks the named rule. It is answered with 400.
    #[error("bad WebSocket request: {0}")]
    BadRequest(&'static str),
    /// A page of this origin is not allowed to connect. It is answered with 403.
    #[error("the origin {0:?} may not open a WebSocket here (allow_origins)")]
    ForbiddenOrigin(String),
    /// The server answered with this status, not with 101.
    #[error("the server refused the WebSocket upgrade with status {0}")]
    Refused(u16),
    /// The server's 101 breaks the named rule.
    #[error("bad WebSocket response: {0}")]
    BadResponse(&'static str),
    /// The server did not answer in time.
    #[error("the server did not answer the WebSocket upgrade within {0:?} (handshake_timeout)")]
    Timeout(Duration),
    /// A `wss://` URL was given to a build with no TLS.
    #[error("a wss:// URL needs netwright's `tls` feature")]
    NeedsTls,
    /// The text is not an origin.
    #[error("{0:?} is not an origin, which is a scheme, a host and perhaps a port: https://example.com")]
    InvalidOrigin(String),
    /// The text is not a `ws://` or `wss://` URL.
    #[error("{0:?} is not a ws:// or wss:// URL in ASCII, with no space, user name or fragment")]
    InvalidUrl(String),
}
