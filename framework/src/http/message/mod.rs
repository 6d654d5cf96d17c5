//! Requests, responses, and the parts in which they travel.

mod convert;
mod headers;
mod recycled;
mod request;
mod response;

pub use headers::Headers;
pub(super) use recycled::{Recycled, RequestData};
pub use request::Request;
pub use response::Response;

use crate::buffer::{ByteBuf, FileRegion};
use std::fmt;

/// A message, or a piece of one: either `Full`, or `Head`, any number of `Data`, and `End`.
///
/// A codec fires `Full` when it has the whole message at once, so the same message may come either way.
/// Between a `Head` and its `End`, `ctx.write_file` adds a file region to the body.
#[derive(Debug, Clone)]
pub enum Part<M> {
    /// A whole message.
    Full(M),
    /// The start of a message. If it is written with a body, that is the body's first piece.
    Head(M),
    /// The next piece of the body.
    Data(ByteBuf),
    /// The end of the body, with its trailers. Those can be sent only with a chunked body.
    End(Headers),
}

/// What a server's codec fires, and a client's accepts.
pub type RequestPart = Part<Request>;
/// What a server's codec accepts, and a client's fires.
pub type ResponsePart = Part<Response>;

impl<M> Part<M> {
    /// The end of a body that has no trailers.
    pub const fn end() -> Self {
        Self::End(Headers::new())
    }
}

impl<M: Message> From<M> for Part<M> {
    #[inline(always)]
    fn from(message: M) -> Self {
        Self::Full(message)
    }
}

/// [`Request`] or [`Response`].
pub trait Message: sealed::HasContent + 'static {}

pub(super) mod sealed {
    pub trait HasContent {
        fn content(&mut self) -> &mut super::Content;
    }
}

/// All of a message that follows its first line.
#[derive(Debug, Clone, Default)]
pub struct Content {
    pub(super) headers: Headers,
    pub(super) body: ByteBuf,
    /// Boxed, to keep the usual message small.
    pub(super) extras: Option<Box<Extras>>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Extras {
    pub file: Option<FileRegion>,
    pub trailers: Headers,
}

impl Content {
    #[inline(always)]
    pub(super) const fn new(headers: Headers) -> Self {
        Self { headers, body: ByteBuf::new(), extras: None }
    }

    fn finish_debug(&self, message: &mut fmt::DebugStruct<'_, '_>) -> fmt::Result {
        message.field("headers", &self.headers).field("body", &self.body);
        if let Some(extras) = &self.extras {
            message.field("file", &extras.file).field("trailers", &extras.trailers);
        }
        message.finish()
    }

    pub(super) fn set_trailers(&mut self, trailers: Headers) {
        if self.extras.is_some() || !trailers.is_blank() {
            self.extras.get_or_insert_default().trailers = trailers;
        }
    }
}

/// The methods that requests and responses share.
macro_rules! message_methods {
    ($message:ident, $($content:ident).+) => {
        impl super::Message for $message {}

        impl super::sealed::HasContent for $message {
            #[inline(always)]
            fn content(&mut self) -> &mut Content {
                &mut self.$($content).+
            }
        }

        impl $message {
            /// The header fields.
            #[inline]
            pub fn headers(&self) -> &Headers {
                &self.$($content).+.headers
            }

            /// The header fields, to change.
            #[inline]
            pub fn headers_mut(&mut self) -> &mut Headers {
                &mut self.$($content).+.headers
            }

            /// The value of the first field of this name, in any letter case, if it is UTF-8.
            pub fn header(&self, name: impl AsRef<[u8]>) -> Option<&str> {
                str::from_utf8(self.$($content).+.headers.get(name)?).ok()
            }

            /// Adds a field. If it is not valid, as with a line break, writing the message fails.
            #[inline]
            #[must_use]
            pub fn with_header(mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Self {
                self.$($content).+.headers.append_or_spoil(name.as_ref(), value.as_ref());
                self
            }

            /// Replaces all the header fields.
            #[inline(always)]
            #[must_use]
            pub fn with_headers(mut self, headers: Headers) -> Self {
                self.$($content).+.headers = headers;
                self
            }

            /// The `Content-Length`, if there is a valid one.
            pub fn content_length(&self) -> Option<u64> {
                Facts::of(&self.$($content).+.headers).ok()?.length()
            }

            /// Whether the version and `Connection` let the connection outlive this message.
            pub fn keeps_alive(&self) -> bool {
                Facts::of(&self.$($content).+.headers).is_ok_and(|facts| facts.keeps_alive(self.version()))
            }

            /// The body. It is empty in a [`Part::Head`](super::Part::Head) that a codec fired.
            #[inline]
            pub fn body(&self) -> &ByteBuf {
                &self.$($content).+.body
            }

            /// The body, without the rest.
            #[inline]
            pub fn into_body(mut self) -> ByteBuf {
                std::mem::take(&mut self.$($content).+.body)
            }

            /// Sets the body. The codec adds `Content-Length`.
            #[inline(always)]
            #[must_use]
            pub fn with_body(mut self, body: impl Into<ByteBuf>) -> Self {
                self.$($content).+.body = body.into();
                self
            }

            /// Ends the body with part of a file, which a plain socket sends without a copy.
            #[must_use]
            pub fn with_file(mut self, region: crate::buffer::FileRegion) -> Self {
                self.$($content).+.extras.get_or_insert_default().file = Some(region);
                self
            }

            /// The fields that followed a chunked body, if any did.
            pub fn trailers(&self) -> Option<&Headers> {
                Some(&self.$($content).+.extras.as_ref()?.trailers).filter(|trailers| !trailers.is_empty())
            }

            /// Sets the fields that follow the body, which is then chunked. They are left out if the
            /// message has a `Content-Length` or the peer speaks HTTP/1.0.
            #[must_use]
            pub fn with_trailers(mut self, trailers: Headers) -> Self {
                self.$($content).+.set_trailers(trailers);
                self
            }
        }
    };
}
use message_methods;
