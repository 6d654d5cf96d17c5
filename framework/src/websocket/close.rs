//! Close frames and their status codes.

use super::WebSocketError;
use super::codec::MAX_CONTROL_PAYLOAD;
use std::fmt;

/// Why a connection is closing. Applications use 4000 to 4999.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CloseCode(pub u16);

impl CloseCode {
    /// The connection has served its purpose.
    pub const NORMAL: Self = Self(1000);
    /// The server is shutting down, or the browser is leaving the page.
    pub const GOING_AWAY: Self = Self(1001);
    /// The peer broke the protocol.
    pub const PROTOCOL_ERROR: Self = Self(1002);
    /// The peer sent a kind of message that is not taken here.
    pub const UNSUPPORTED_DATA: Self = Self(1003);
    /// Stands for a close frame with no payload.
    pub const NO_STATUS: Self = Self(1005);
    /// A message's contents did not match its kind, such as text that is not UTF-8.
    pub const INVALID_DATA: Self = Self(1007);
    /// The peer broke a rule of the application.
    pub const POLICY_VIOLATION: Self = Self(1008);
    /// A message was too large.
    pub const TOO_LARGE: Self = Self(1009);
    /// The client needs an extension that the server did not agree to.
    pub const EXTENSION_REQUIRED: Self = Self(1010);
    /// The endpoint failed for a reason of its own.
    pub const INTERNAL_ERROR: Self = Self(1011);
    /// The server is restarting.
    pub const SERVICE_RESTART: Self = Self(1012);
    /// The server is overloaded.
    pub const TRY_AGAIN_LATER: Self = Self(1013);
    /// A gateway got a bad answer from the server behind it.
    pub const BAD_GATEWAY: Self = Self(1014);

    fn allowed_on_the_wire(self) -> Result<Self, WebSocketError> {
        match self.0 {
            1000..=1003 | 1007..=1014 | 3000..=4999 => Ok(self),
            code => Err(WebSocketError::InvalidCloseCode(code)),
        }
    }
}

impl fmt::Display for CloseCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A close frame. Write one to close with that status; the peer's arrives as a user event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CloseFrame {
    /// The status.
    pub code: CloseCode,
    /// Text for people. Only the whole characters in its first 123 bytes are sent.
    pub reason: String,
}

impl CloseFrame {
    /// A frame with a status and a reason.
    pub fn new(code: CloseCode, reason: impl Into<String>) -> Self {
        Self { code, reason: reason.into() }
    }

    pub(super) fn parse(payload: &[u8]) -> Result<Self, WebSocketError> {
        match payload {
            [] => Ok(CloseCode::NO_STATUS.into()),
            [_] => Err(WebSocketError::ShortClosePayload),
            [high, low, reason @ ..] => {
                let code = CloseCode(u16::from_be_bytes([*high, *low])).allowed_on_the_wire()?;
                Ok(Self::new(code, str::from_utf8(reason).map_err(|_| WebSocketError::InvalidUtf8)?))
            }
        }
    }

    pub(super) fn payload(&self) -> Result<Vec<u8>, WebSocketError> {
        if self.code == CloseCode::NO_STATUS && self.reason.is_empty() {
            return Ok(Vec::new());
        }
        let reason = &self.reason[..self.reason.floor_char_boundary(MAX_CONTROL_PAYLOAD - 2)];
        Ok([&self.code.allowed_on_the_wire()?.0.to_be_bytes(), reason.as_bytes()].concat())
    }
}

impl From<CloseCode> for CloseFrame {
    fn from(code: CloseCode) -> Self {
        Self::new(code, "")
    }
}
