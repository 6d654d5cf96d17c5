//! The settings of a WebSocket endpoint.

use super::DeflateConfig;
use super::handshake::AllowedOrigins;
use std::sync::Arc;
use std::time::Duration;

/// The settings of a WebSocket server or client. Make it once; clones share it.
#[derive(Debug, Clone, Default)]
pub struct WebSocketConfig(pub(super) Arc<Settings>);

#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub max_message_size: usize,
    pub reassemble: bool,
    pub deliver_pings: bool,
    pub close_timeout: Duration,
    pub handshake_timeout: Duration,
    pub subprotocols: Vec<String>,
    pub origins: AllowedOrigins,
    pub deflate: Option<DeflateConfig>,
}

impl Settings {
    pub fn subprotocol_named(&self, name: &[u8]) -> Option<usize> {
        self.subprotocols.iter().position(|ours| ours.as_bytes() == name)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_message_size: 16 << 20,
            reassemble: true,
            deliver_pings: false,
            close_timeout: Duration::from_secs(5),
            handshake_timeout: Duration::from_secs(10),
            subprotocols: Vec::new(),
            origins: AllowedOrigins::default(),
            deflate: None,
        }
    }
}

impl WebSocketConfig {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// The largest message that is read, after inflating. A larger one closes with 1009. 16 MiB.
    #[must_use]
    pub fn max_message_size(self, bytes: usize) -> Self {
        self.with(|settings| settings.max_message_size = bytes)
    }

    /// Whether a fragmented message is read as one. If not, each frame is a fragment, and
    /// [`max_message_size`](Self::max_message_size) limits each by itself. On.
    #[must_use]
    pub fn reassemble(self, on: bool) -> Self {
        self.with(|settings| settings.reassemble = on)
    }

    /// Whether pings and pongs are read as messages. Pings are answered either way. Off.
    #[must_use]
    pub fn deliver_pings(self, on: bool) -> Self {
        self.with(|settings| settings.deliver_pings = on)
    }

    /// How long the peer has for its part of the close handshake. 5 s.
    #[must_use]
    pub fn close_timeout(self, timeout: Duration) -> Self {
        self.with(|settings| settings.close_timeout = timeout)
    }

    /// How long a client waits for the answer to its upgrade request. Zero is no limit. 10 s.
    #[must_use]
    pub fn handshake_timeout(self, timeout: Duration) -> Self {
        self.with(|settings| settings.handshake_timeout = timeout)
    }

    /// The subprotocols that this end speaks. A client offers them in this order, and a server picks the
    /// first one offered that it has. With none in common, the connection has no subprotocol.
    #[must_use]
    pub fn subprotocols(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with(|settings| settings.subprotocols = names.into_iter().map(Into::into).collect())
    }

    /// Offers or accepts permessage-deflate. Off.
    #[must_use]
    pub fn deflate(self, deflate: DeflateConfig) -> Self {
        self.with(|settings| settings.deflate = Some(deflate))
    }
}
