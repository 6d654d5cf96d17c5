use super::{Content, Headers, Recycled, message_methods};
use crate::buffer::{ByteBuf, Text};
use crate::http::wire::{Facts, syntax};
use http::{Method, Version};
use std::fmt;

/// A request. One that was read is a view into the read buffer.
///
/// ```
/// use netwright::http::{Method, Request};
///
/// let request = Request::new(Method::POST, "/search?q=1").with_header("Host", "example.com").with_body("hi");
/// assert_eq!((request.path(), request.query()), ("/search", Some("q=1")));
/// assert_eq!(request.header("host"), Some("example.com"));
/// ```
#[derive(Clone)]
pub struct Request {
    pub(in crate::http) data: Recycled,
}

impl Request {
    /// An HTTP/1.1 request, which still needs a `Host`. If the target is not valid, as with a space,
    /// writing the request fails.
    pub fn new(method: Method, target: impl AsRef<str>) -> Self {
        let target = Text::copy_from_str(target.as_ref());
        Self { data: Recycled::new(method, target, Version::HTTP_11, Headers::new()) }
    }

    /// A `GET` request.
    pub fn get(target: impl AsRef<str>) -> Self {
        Self::new(Method::GET, target)
    }

    /// Sets the version. Any but HTTP/1.0 is written as HTTP/1.1.
    #[must_use]
    pub fn with_version(mut self, version: Version) -> Self {
        self.data.version = version;
        self
    }

    /// HTTP/1.1 or HTTP/1.0.
    #[inline]
    pub fn version(&self) -> Version {
        self.data.version
    }

    /// The method.
    #[inline]
    pub fn method(&self) -> &Method {
        &self.data.method
    }

    /// The target as it was sent: a path and query, a whole URL, a `CONNECT`'s authority, or `*`.
    #[inline]
    pub fn target(&self) -> &str {
        &self.data.target
    }

    /// The target's path, not percent-decoded. An authority and `*` are given as they are.
    #[inline]
    pub fn path(&self) -> &str {
        let target = self.target();
        let path = target.bytes().position(|byte| byte == b'?').map_or(target, |at| &target[..at]);
        if path.starts_with('/') { path } else { syntax::split_url(path).map_or(path, |(_, path)| path) }
    }

    /// What follows the target's `?`, not percent-decoded.
    pub fn query(&self) -> Option<&str> {
        Some(self.target().split_once('?')?.1)
    }

    /// The host and port asked for: the target's if it is a whole URL, and otherwise `Host`.
    pub fn host(&self) -> Option<&str> {
        syntax::split_url(self.target()).map(|(authority, _)| authority).or_else(|| self.header("host"))
    }

    /// Whether it offers to switch protocols, so that `101 Switching Protocols` may answer it.
    pub fn is_upgrade(&self) -> bool {
        Facts::of(self.headers()).is_ok_and(|facts| facts.offers_upgrade(self.data.version))
    }

    /// Whether the client waits for `100 Continue` before it sends the body.
    pub fn expects_continue(&self) -> bool {
        Facts::of(self.headers()).is_ok_and(|facts| facts.expects_continue(self.data.version))
    }
}

message_methods!(Request, data.content);

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut request = f.debug_struct("Request");
        request
            .field("method", self.method())
            .field("target", &self.target())
            .field("version", &self.version());
        self.data.content.finish_debug(&mut request)
    }
}
