use super::{Content, Headers, message_methods};
use crate::buffer::{ByteBuf, Text};
use crate::http::wire::{Facts, syntax};
use http::{Method, Version};

/// A request. One that was read is a view into the read buffer.
///
/// ```
/// use netwright::http::{Method, Request};
///
/// let request = Request::new(Method::POST, "/search?q=1").with_header("Host", "example.com").with_body("hi");
/// assert_eq!((request.path(), request.query()), ("/search", Some("q=1")));
/// assert_eq!(request.header("host"), Some("example.com"));
/// ```
#[derive(Debug, Clone)]
pub struct Request {
    pub(in crate::http) method: Method,
    pub(in crate::http) target: Text,
    pub(in crate::http) version: Version,
    pub(in crate::http) content: Content,
}

impl Request {
    /// An HTTP/1.1 request, which still needs a `Host`. If the target is not valid, as with a space,
    /// writing the request fails.
    pub fn new(method: Method, target: impl AsRef<str>) -> Self {
        let target = Text::copy_from_str(target.as_ref());
        Self { method, target, version: Version::HTTP_11, content: Content::new(Headers::new()) }
    }

    /// A `GET` request.
    pub fn get(target: impl AsRef<str>) -> Self {
        Self::new(Method::GET, target)
    }

    /// Sets the version. Any but HTTP/1.0 is written as HTTP/1.1.
    #[must_use]
    pub fn with_version(mut self, version: Version) -> Self {
        self.version = version;
        self
    }

    /// The method.
    #[inline]
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// The target as it was sent: a path and query, a whole URL, a `CONNECT`'s authority, or `*`.
    #[inline]
    pub fn target(&self) -> &str {
        &self.target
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
        Facts::of(self.headers()).is_ok_and(|facts| facts.offers_upgrade(self.version))
    }

    /// Whether the client waits for `100 Continue` before it sends the body.
    pub fn expects_continue(&self) -> bool {
        Facts::of(self.headers()).is_ok_and(|facts| facts.expects_continue(self.version))
    }
}

message_methods!(Request);
