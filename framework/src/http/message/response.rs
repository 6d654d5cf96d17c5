use super::{Content, Headers, message_methods};
use crate::buffer::ByteBuf;
use crate::http::wire::Facts;
use http::{StatusCode, Version};

/// A response. One that was read is a view into the read buffer, and one that is built uses pooled memory.
///
/// The codec adds `Date`, and the fields that frame the body and manage the connection.
#[derive(Debug, Clone)]
pub struct Response {
    pub(in crate::http) status: StatusCode,
    pub(in crate::http) version: Version,
    pub(in crate::http) content: Content,
}

impl Response {
    /// A response with no fields and an empty body.
    #[inline(always)]
    pub const fn new(status: StatusCode) -> Self {
        Self { status, version: Version::HTTP_11, content: Content::new(Headers::new()) }
    }

    /// `200 OK`.
    #[inline(always)]
    pub const fn ok() -> Self {
        Self::new(StatusCode::OK)
    }

    /// The status.
    #[inline]
    pub fn status(&self) -> StatusCode {
        self.status
    }
}

message_methods!(Response);
