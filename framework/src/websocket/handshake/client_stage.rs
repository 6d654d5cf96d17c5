//! The client's side of the exchange.

use super::{ACCEPT, BASE64, EXTENSIONS, KEY, NONCE_LEN, PROTOCOL, WebSocketClient, accept_value, only};
use crate::http::{Part, RequestPart, Response, ResponsePart, StatusCode};
use crate::pipeline::{FitsSocket, Nothing};
use crate::prelude::*;
use crate::websocket::codec::Role;
use crate::websocket::{HandshakeError, WebSocketCodec};
use base64::Engine;
use std::fmt;
use std::sync::Arc;

type Make<P> = Box<dyn FnOnce(WebSocketCodec) -> P>;
type Opened<W> = Arc<Promise<Channel<W>>>;

/// The stage that asks for the upgrade and switches to `P`, from [`WebSocketClient::handshake`].
///
/// Any failure until then goes to the future, and closes the channel.
pub struct ClientHandshake<P: FitsSocket<ByteBuf, ByteBuf>> {
    client: WebSocketClient,
    /// The `Sec-WebSocket-Accept` that the server has to send.
    expected: String,
    /// Taken when the upgrade succeeds or fails.
    make: Option<Make<P>>,
    opened: Opened<P::Accepts>,
}

impl<P: FitsSocket<ByteBuf, ByteBuf>> ClientHandshake<P> {
    pub(super) fn new(client: WebSocketClient, make: Make<P>, opened: Opened<P::Accepts>) -> Self {
        Self { client, expected: String::new(), make: Some(make), opened }
    }

    fn confirm(&self, response: &Response) -> Result<WebSocketCodec, HandshakeError> {
        let (config, headers) = (&self.client.config, response.headers());
        let bad = HandshakeError::BadResponse;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(HandshakeError::Refused(response.status().as_u16()));
        }
        let to_websocket =
            only(headers, "upgrade").is_some_and(|name| name.eq_ignore_ascii_case(b"websocket"));
        if !to_websocket || !headers.has_token("connection", "upgrade") {
            return Err(bad("it is not an upgrade to websocket"));
        }
        if only(headers, ACCEPT) != Some(self.expected.as_bytes()) {
            return Err(bad("Sec-WebSocket-Accept does not match the key"));
        }
        let subprotocol = headers.list(PROTOCOL).next().map(|_| {
            only(headers, PROTOCOL)
                .and_then(|name| config.0.subprotocol_named(name))
                .ok_or(bad("its subprotocol was not offered"))
        });
        let deflate = headers.list(EXTENSIONS).next().map(|_| {
            only(headers, EXTENSIONS)
                .and_then(|terms| config.0.deflate?.confirm(str::from_utf8(terms).ok()?))
                .ok_or(bad("its extensions do not answer the offer"))
        });
        Ok(WebSocketCodec::agreed(config, Role::Client, subprotocol.transpose()?, deflate.transpose()?))
    }
}

impl<P: FitsSocket<ByteBuf, ByteBuf> + 'static> ClientHandshake<P> {
    fn fail(&mut self, ctx: &mut Context<Self>, error: impl Into<Error>) {
        self.make = None;
        self.opened.try_failure(error);
        ctx.close();
    }
}

#[handler(fires = Nothing, writes = RequestPart)]
impl<P: FitsSocket<ByteBuf, ByteBuf> + 'static> ClientHandshake<P> {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        let mut nonce = [0; NONCE_LEN];
        getrandom::fill(&mut nonce).expect("the system has no random numbers to give");
        let key = BASE64.encode(nonce);
        self.expected = accept_value(key.as_bytes());
        ctx.write_and_flush(self.client.request().with_header(KEY, key));
        let timeout = self.client.config.0.handshake_timeout;
        if !timeout.is_zero() {
            ctx.schedule(timeout, move |this, ctx| this.fail(ctx, HandshakeError::Timeout(timeout)));
        }
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, part: ResponsePart) {
        let (Part::Full(response) | Part::Head(response)) = part else { return };
        let Some(make) = self.make.take() else { return };
        match self.confirm(&response).map_err(Error::from).and_then(|codec| ctx.switch_to(make(codec))) {
            Ok(channel) => {
                if !self.opened.try_success(channel.clone()) {
                    channel.close();
                }
            }
            Err(error) => self.fail(ctx, error),
        }
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        self.fail(ctx, error);
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.opened.try_failure(ChannelError::Closed);
    }
}

impl<P: FitsSocket<ByteBuf, ByteBuf>> fmt::Debug for ClientHandshake<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientHandshake").finish_non_exhaustive()
    }
}
