//! To and from the `http` crate's types. Trailers and file regions have no place in those.

use super::{Headers, Request, RequestPart, Response, ResponsePart};
use crate::buffer::ByteBuf;
use crate::http::HttpError;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Uri, header};

impl From<&HeaderMap> for Headers {
    fn from(map: &HeaderMap) -> Self {
        map.iter().collect()
    }
}

impl TryFrom<&Headers> for HeaderMap {
    type Error = HttpError;

    fn try_from(headers: &Headers) -> Result<Self, HttpError> {
        headers.ensure_writable()?;
        let mut map = Self::new();
        for (name, value) in headers.fields() {
            let name = HeaderName::from_bytes(name).map_err(|_| HttpError::InvalidField)?;
            let value = HeaderValue::from_bytes(value).map_err(|_| HttpError::InvalidField)?;
            map.try_append(name, value).map_err(|_| HttpError::TooManyFields { limit: map.len() })?;
        }
        Ok(map)
    }
}

/// A whole URL becomes a path and query, and gives the `Host` if there is none.
impl<B: Into<ByteBuf>> From<http::Request<B>> for Request {
    fn from(request: http::Request<B>) -> Self {
        let (head, body) = request.into_parts();
        // Whatever comes before `@` is a user's name and password.
        let host = head.uri.authority().and_then(|authority| authority.as_str().rsplit('@').next());
        let target = match (host, head.uri.query()) {
            (Some(host), _) if head.method == Method::CONNECT => host.to_owned(),
            (_, Some(query)) => format!("{}?{query}", head.uri.path()),
            (_, None) => head.uri.path().to_owned(),
        };
        let missing = host.filter(|_| !head.headers.contains_key(header::HOST));
        let added = missing.map(|host| ("Host", host.as_bytes()));
        let given = head.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        let headers = added.into_iter().chain(given).collect();
        Self::new(head.method, target).with_version(head.version).with_headers(headers).with_body(body)
    }
}

impl TryFrom<Request> for http::Request<Bytes> {
    type Error = HttpError;

    fn try_from(mut request: Request) -> Result<Self, HttpError> {
        let request = std::mem::take(&mut *request.data);
        let mut converted = Self::new(request.content.body.into());
        *converted.uri_mut() = Uri::try_from(&*request.target).map_err(|_| HttpError::InvalidTarget)?;
        *converted.headers_mut() = (&request.content.headers).try_into()?;
        *converted.method_mut() = request.method;
        *converted.version_mut() = request.version;
        Ok(converted)
    }
}

impl<B: Into<ByteBuf>> From<http::Response<B>> for Response {
    fn from(response: http::Response<B>) -> Self {
        let (head, body) = response.into_parts();
        Self::new(head.status).with_headers((&head.headers).into()).with_body(body)
    }
}

impl TryFrom<Response> for http::Response<Bytes> {
    type Error = HttpError;

    fn try_from(response: Response) -> Result<Self, HttpError> {
        let (status, version) = (response.status(), response.version());
        let mut converted = Self::new(response.content.body.into());
        *converted.headers_mut() = (&response.content.headers).try_into()?;
        *converted.status_mut() = status;
        *converted.version_mut() = version;
        Ok(converted)
    }
}

// The `http` crate's messages are `Send`, so these let another thread write through a channel's handle.

impl<B: Into<ByteBuf>> From<http::Request<B>> for RequestPart {
    fn from(request: http::Request<B>) -> Self {
        Self::Full(request.into())
    }
}

impl<B: Into<ByteBuf>> From<http::Response<B>> for ResponsePart {
    fn from(response: http::Response<B>) -> Self {
        Self::Full(response.into())
    }
}
