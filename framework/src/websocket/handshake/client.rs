//! Connecting to a URL.

use super::origin::split_authority;
use super::{ClientHandshake, EXTENSIONS, OUR_VERSION, PROTOCOL, UPGRADE, VERSION};
use crate::http::{HttpClientCodec, Request};
use crate::pipeline::FitsSocket;
use crate::prelude::*;
#[cfg(feature = "tls")]
use crate::tls::{ClientTls, Tls};
use crate::websocket::{HandshakeError, WebSocketCodec, WebSocketConfig};
use std::fmt;
use std::sync::{Arc, Mutex};

/// Opens WebSockets to one URL.
#[derive(Clone)]
pub struct WebSocketClient {
    pub(super) config: WebSocketConfig,
    secure: bool,
    host: String,
    port: Option<u16>,
    target: String,
    headers: Vec<(String, String)>,
    bootstrap: Bootstrap,
    #[cfg(feature = "tls")]
    tls: Option<ClientTls>,
}

impl WebSocketClient {
    /// A client for a `ws://` URL, or with the `tls` feature a `wss://` one.
    ///
    /// # Errors
    /// If it is neither, or has a user name or a fragment.
    pub fn new(config: &WebSocketConfig, url: &str) -> Result<Self, HandshakeError> {
        let invalid = || HandshakeError::InvalidUrl(url.to_owned());
        let (scheme, rest) = url.trim().split_once("://").ok_or_else(invalid)?;
        let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (host, port) = split_authority(authority).ok_or_else(invalid)?;
        let secure = scheme.eq_ignore_ascii_case("wss");
        let sendable = target.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'#');
        if !sendable || !(secure || scheme.eq_ignore_ascii_case("ws")) {
            return Err(invalid());
        }
        Ok(Self {
            config: config.clone(),
            secure,
            host: host.to_owned(),
            port,
            target: format!("/{}", target.strip_prefix('/').unwrap_or(target)),
            headers: Vec::new(),
            bootstrap: Bootstrap::new(),
            #[cfg(feature = "tls")]
            tls: None,
        })
    }

    /// Adds a field to the request, such as `Authorization`. One that is not valid fails the handshake.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Connects with this bootstrap's loops and settings.
    #[must_use]
    pub fn bootstrap(mut self, bootstrap: Bootstrap) -> Self {
        self.bootstrap = bootstrap;
        self
    }

    /// The TLS settings for a `wss://` URL. Without them, each connect reads the system's roots from disk.
    #[cfg(feature = "tls")]
    #[must_use]
    pub fn tls(mut self, tls: &ClientTls) -> Self {
        self.tls = Some(tls.clone());
        self
    }

    /// Connects, upgrades, and switches to the pipeline that `make` builds around the codec.
    /// Cancelling the future gives up.
    pub fn connect<P: FitsSocket<ByteBuf, ByteBuf> + 'static>(
        &self,
        make: impl FnOnce(WebSocketCodec) -> P + Send + 'static,
    ) -> ChannelFuture<Channel<P::Accepts>> {
        #[cfg(feature = "tls")]
        let tls = match self.secure.then(|| self.tls.clone().map_or_else(ClientTls::new, Ok)).transpose() {
            Ok(tls) => tls.map(|tls| (tls, self.host.clone())),
            Err(error) => return ChannelFuture::done(Err(error.into())),
        };
        #[cfg(not(feature = "tls"))]
        if self.secure {
            return ChannelFuture::done(Err(HandshakeError::NeedsTls.into()));
        }
        let promise = Arc::new(Promise::new());
        let opened = promise.future();
        let once = Mutex::new(Some((self.clone(), make, promise.clone())));
        let bootstrap = self.bootstrap.clone().pipeline(move || {
            let (client, make, promise) = once.lock().unwrap().take().expect("one channel is connected");
            pipeline![
                #[cfg(feature = "tls")]
                if let Some((tls, host)) = &tls {
                    Tls::client(tls, host)
                },
                switch![HttpClientCodec::new(), ClientHandshake::new(client, Box::new(make), promise)],
            ]
        });
        let port = self.port.unwrap_or(if self.secure { 443 } else { 80 });
        let connected = bootstrap.connect((self.host.as_str(), port));
        connected.add_listener(move |result| {
            if let Err(error) = result {
                promise.try_failure(error.clone());
            }
        });
        opened.add_listener(move |result| {
            if result.is_err()
                && !connected.cancel()
                && let Some(Ok(channel)) = connected.result()
            {
                channel.close();
            }
        });
        opened
    }

    /// The upgrade alone, for a pipeline of your own, and the future that it completes. Put the stage behind
    /// an [`HttpClientCodec`] inside a `switch![..]`. It sends the request when the channel is active.
    pub fn handshake<P: FitsSocket<ByteBuf, ByteBuf>>(
        &self,
        make: impl FnOnce(WebSocketCodec) -> P + 'static,
    ) -> (ClientHandshake<P>, ChannelFuture<Channel<P::Accepts>>) {
        let promise = Arc::new(Promise::new());
        let opened = promise.future();
        (ClientHandshake::new(self.clone(), Box::new(make), promise), opened)
    }

    /// The request, less its key.
    pub(super) fn request(&self) -> Request {
        let settings = &self.config.0;
        let host = self.port.map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host));
        let mut fields = UPGRADE.with(VERSION, OUR_VERSION);
        if !self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("host")) {
            fields = fields.with("Host", host);
        }
        if !settings.subprotocols.is_empty() {
            fields = fields.with(PROTOCOL, settings.subprotocols.join(", "));
        }
        if let Some(deflate) = settings.deflate {
            fields = fields.with(EXTENSIONS, deflate.offer());
        }
        let fields = self.headers.iter().fold(fields, |fields, (name, value)| fields.with(name, value));
        Request::get(&self.target).with_headers(fields)
    }
}

// The target and the headers may hold credentials.
impl fmt::Debug for WebSocketClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebSocketClient").field("host", &self.host).finish_non_exhaustive()
    }
}
