use super::{Content, Headers, message_methods};
use crate::buffer::ByteBuf;
use crate::http::wire::Facts;
use http::{StatusCode, Version};
use std::fmt;

/// The bit that marks HTTP/1.0.
const LEGACY: usize = 1 << 16;

/// A response. One that was read is a view into the read buffer, and one that is built uses pooled memory.
///
/// The codec adds `Date`, and the fields that frame the body and manage the connection.
#[derive(Clone)]
pub struct Response {
    /// The status code and [`LEGACY`]: one word, since copying small fields with their padding stalls the processor.
    line: usize,
    pub(in crate::http) content: Content,
}

impl Response {
    /// A response with no fields and an empty body.
    #[inline(always)]
    pub const fn new(status: StatusCode) -> Self {
        Self { line: status.as_u16() as usize, content: Content::new(Headers::new()) }
    }

    /// `200 OK`.
    #[inline(always)]
    pub const fn ok() -> Self {
        Self::new(StatusCode::OK)
    }

    /// The status.
    #[inline]
    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.code()).expect("the code came from a `StatusCode`")
    }

    #[inline(always)]
    pub(in crate::http) fn code(&self) -> u16 {
        self.line as u16
    }

    /// HTTP/1.1, or HTTP/1.0 if it was read as that.
    #[inline]
    pub fn version(&self) -> Version {
        if self.line & LEGACY == 0 { Version::HTTP_11 } else { Version::HTTP_10 }
    }

    #[inline]
    pub(in crate::http) fn parsed(status: StatusCode, version: Version, headers: Headers) -> Self {
        let legacy = if version == Version::HTTP_10 { LEGACY } else { 0 };
        Self { line: usize::from(status.as_u16()) | legacy, content: Content::new(headers) }
    }
}

message_methods!(Response, content);

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.content.finish_debug(
            f.debug_struct("Response").field("status", &self.status()).field("version", &self.version()),
        )
    }
}
