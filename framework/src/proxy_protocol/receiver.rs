//! The stage that reads the header.

use super::parse::{Start, parse};
use super::{Network, ProxyError, ProxyHeader};
use crate::buffer::ByteBuf;
use crate::pipeline::Context;
use crate::{Result, handler};
use std::sync::Arc;
use std::time::Duration;

/// Reads the PROXY header, makes its client the channel's peer, and takes itself out. Put it first.
///
/// Later stages get `channel_active` once the header is in, so they only ever see the true peer. The rest of what
/// it says is the channel's [`ProxyHeader`] attribute. A failure reaches them as a [`ProxyError`], and closes
/// the channel. Clones share the list of networks, so build one and clone it for each connection.
///
/// ```no_run
/// use netwright::proxy_protocol::ProxyProtocol;
/// use netwright::{codec::LineCodec, prelude::*};
///
/// let proxy = ProxyProtocol::required().trusting(["10.0.0.0/8".parse()?]);
/// let server = ServerBootstrap::new().child_pipeline(move || pipeline![proxy.clone(), LineCodec::new(8192)]);
/// # Ok::<(), netwright::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct ProxyProtocol {
    settings: Arc<Settings>,
    seen: Seen,
}

#[derive(Debug, Clone)]
struct Settings {
    required: bool,
    /// `None` trusts everyone.
    trusted: Option<Vec<Network>>,
    max_len: usize,
    timeout: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Seen {
    /// Nothing that has to be a header.
    Nothing,
    Signature,
    Failure,
}

impl ProxyProtocol {
    /// Every connection has to start with a header. Whoever can connect is believed, unless
    /// [`trusting`](Self::trusting) narrows that.
    pub fn required() -> Self {
        Self::new(true)
    }

    /// Connections from `trusted` may start with a header. Others are passed on unread, as direct clients.
    ///
    /// A connection from `trusted` that says nothing is passed on after the [`timeout`](Self::timeout), so a
    /// protocol in which the server speaks first wants a short one.
    pub fn optional(trusted: impl IntoIterator<Item = Network>) -> Self {
        Self::new(false).trusting(trusted)
    }

    fn new(required: bool) -> Self {
        let settings =
            Settings { required, trusted: None, max_len: 8 << 10, timeout: Duration::from_secs(10) };
        Self { settings: Arc::new(settings), seen: Seen::Nothing }
    }

    /// Believes only peers in these networks and any given earlier, and peers on a Unix socket.
    #[must_use]
    pub fn trusting(mut self, networks: impl IntoIterator<Item = Network>) -> Self {
        Arc::make_mut(&mut self.settings).trusted.get_or_insert_default().extend(networks);
        self
    }

    /// The longest header, in bytes. The default is 8 KiB. Version 1 is never longer than 107.
    #[must_use]
    pub fn max_header_size(mut self, bytes: usize) -> Self {
        Arc::make_mut(&mut self.settings).max_len = bytes;
        self
    }

    /// How long the whole header may take. 10 s by default; zero is no limit.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        Arc::make_mut(&mut self.settings).timeout = timeout;
        self
    }
}

#[handler(self_limited)]
impl ProxyProtocol {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        ctx.hold();
        if let (Some(trusted), Some(peer)) = (&self.settings.trusted, ctx.peer_addr())
            && !trusted.iter().any(|network| network.contains(peer.ip()))
        {
            return self.go_without(ctx, ProxyError::Untrusted(peer.ip()));
        }
        let timeout = self.settings.timeout;
        if !timeout.is_zero() {
            ctx.schedule(timeout, move |this, ctx| this.go_without(ctx, ProxyError::Timeout(timeout)));
        }
        // The stage that would ask for input has not heard that the channel is active.
        if !ctx.is_auto_read() {
            ctx.read();
        }
    }

    fn decode(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        if self.seen != Seen::Failure {
            match parse(input, self.settings.max_len) {
                Ok(Start::Unclear) => {}
                Ok(Start::Incomplete) => self.seen = Seen::Signature,
                Ok(Start::NotProxy) => self.go_without(ctx, ProxyError::Missing),
                Ok(Start::Header(header, len)) => {
                    input.advance(len);
                    Self::accept(ctx, header);
                }
                Err(error) => self.fail(ctx, error),
            }
        }
        if self.seen == Seen::Failure {
            input.clear();
        }
        Ok(None)
    }

    fn decode_last(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        // A health check connects and leaves.
        if input.is_empty() {
            self.seen = Seen::Failure;
            ctx.close();
        } else {
            self.go_without(ctx, ProxyError::Truncated);
        }
        Ok((self.seen != Seen::Failure).then(|| ByteBuf::take(input)))
    }

    /// While this stage is here, the later ones have not been told that the channel is active.
    fn channel_inactive(&mut self, ctx: &mut Context<Self>) {
        ctx.hold();
    }
}

impl ProxyProtocol {
    fn accept(ctx: &mut Context<Self>, header: ProxyHeader) {
        let header = ProxyHeader { proxy: ctx.peer_addr(), ..header };
        if let Some(client) = header.source() {
            ctx.set_peer_addr(client);
        }
        ctx.set_attr(header);
        Self::leave(ctx);
    }

    /// No header is going to come, for the reason given.
    fn go_without(&mut self, ctx: &mut Context<Self>, reason: ProxyError) {
        match self.seen {
            Seen::Nothing if !self.settings.required => Self::leave(ctx),
            Seen::Nothing | Seen::Signature => self.fail(ctx, reason),
            Seen::Failure => {}
        }
    }

    fn leave(ctx: &mut Context<Self>) {
        ctx.fire_channel_active();
        ctx.remove_self();
    }

    /// Closes the channel even if a later stage takes the error.
    fn fail(&mut self, ctx: &mut Context<Self>, error: ProxyError) {
        self.seen = Seen::Failure;
        ctx.fire_exception_caught(error);
        ctx.close();
    }
}
