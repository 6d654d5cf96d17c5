//! The server's side.

use super::{
    ACCEPT, BASE64, EXTENSIONS, KEY, NONCE_LEN, OUR_VERSION, PROTOCOL, UPGRADE, VERSION, accept_value, only,
};
use crate::Result;
use crate::buffer::ByteBuf;
use crate::http::{Headers, Method, Request, Response, ResponsePart, StatusCode};
use crate::pipeline::{Context, FitsSocket, Handler};
use crate::websocket::codec::Role;
use crate::websocket::{HandshakeError, WebSocketCodec, WebSocketConfig};
use base64::Engine;

impl WebSocketConfig {
    /// Answers a request for a WebSocket. If it is good, writes the 101 and switches to the pipeline that
    /// `make` builds around the codec. If not, writes the refusal, and the connection stays HTTP.
    ///
    /// The new stages get `channel_active`, then any frames that came with the request.
    ///
    /// # Errors
    /// If the handler is not inside a `switch![..]`.
    pub fn upgrade<H, P>(
        &self,
        ctx: &mut Context<H>,
        request: &Request,
        make: impl FnOnce(WebSocketCodec) -> P,
    ) -> Result<()>
    where
        H: Handler<Writes = ResponsePart>,
        P: FitsSocket<ByteBuf, ByteBuf>,
    {
        match self.accept(request) {
            Ok((response, codec)) => {
                // The switch waits for this callback to return, so the response still goes out as HTTP.
                ctx.switch_without_handle(make(codec))?;
                ctx.write_and_flush(response);
            }
            Err(error) => {
                tracing::debug!(%error, "refused a WebSocket");
                ctx.write_and_flush(error.response());
            }
        }
        Ok(())
    }

    /// The 101 for a request, and the codec to switch to after writing it: [`upgrade`](Self::upgrade) in
    /// steps, for adding a header or seeing why a request was refused.
    ///
    /// # Errors
    /// If the request is to be refused, with [`HandshakeError::response`].
    pub fn accept(&self, request: &Request) -> Result<(Response, WebSocketCodec), HandshakeError> {
        let (settings, headers) = (&*self.0, request.headers());
        let key = checked_key(request)?;
        let host = request.host().unwrap_or_default();
        if let Some(origin) = headers.get_all("origin").find(|origin| !settings.origins.admit(origin, host)) {
            return Err(HandshakeError::ForbiddenOrigin(String::from_utf8_lossy(origin).into_owned()));
        }

        let mut fields = UPGRADE.with(ACCEPT, accept_value(key));
        let subprotocol = headers.list(PROTOCOL).find_map(|name| settings.subprotocol_named(name));
        if let Some(index) = subprotocol {
            fields = fields.with(PROTOCOL, &settings.subprotocols[index]);
        }
        let mut offers = headers.get_all(EXTENSIONS).filter_map(|offers| str::from_utf8(offers).ok());
        let agreed = settings.deflate.and_then(|deflate| offers.find_map(|offers| deflate.respond(offers)));
        let (terms, deflate) = agreed.unzip();
        if let Some(terms) = terms {
            fields = fields.with(EXTENSIONS, terms);
        }
        let response = Response::new(StatusCode::SWITCHING_PROTOCOLS).with_headers(fields);
        Ok((response, WebSocketCodec::agreed(self, Role::Server, subprotocol, deflate)))
    }
}

/// The request's key, if the rest of it is in order too.
fn checked_key(request: &Request) -> Result<&[u8], HandshakeError> {
    let headers = request.headers();
    if !request.is_upgrade() || !headers.has_token("upgrade", "websocket") {
        return Err(HandshakeError::NotAnUpgrade);
    }
    if request.method() != Method::GET {
        return Err(HandshakeError::BadRequest("the method is not GET"));
    }
    if request.content_length().is_some_and(|len| len > 0) || headers.get("transfer-encoding").is_some() {
        return Err(HandshakeError::BadRequest("it has a body"));
    }
    if only(headers, VERSION) != Some(OUR_VERSION.as_bytes()) {
        return Err(HandshakeError::UnsupportedVersion);
    }
    only(headers, KEY)
        .filter(|key| BASE64.decode(key).is_ok_and(|nonce| nonce.len() == NONCE_LEN))
        .ok_or(HandshakeError::BadRequest("it needs one Sec-WebSocket-Key of 16 bytes in base64"))
}

impl HandshakeError {
    /// The response with which a server refuses, with this error's message as plain text.
    pub fn response(&self) -> Response {
        let (status, headers) = match self {
            Self::NotAnUpgrade | Self::UnsupportedVersion => {
                (StatusCode::UPGRADE_REQUIRED, UPGRADE.with(VERSION, OUR_VERSION))
            }
            Self::ForbiddenOrigin(_) => (StatusCode::FORBIDDEN, Headers::new()),
            _ => (StatusCode::BAD_REQUEST, Headers::new()),
        };
        Response::new(status)
            .with_headers(headers)
            .with_header("Content-Type", "text/plain; charset=utf-8")
            .with_header("X-Content-Type-Options", "nosniff")
            .with_body(format!("{self}\n"))
    }
}
