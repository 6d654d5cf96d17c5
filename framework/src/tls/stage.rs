//! The handler.

use super::greeting::{Hello, HelloReader, PLAIN_HTTP_REPLY, starts_as_tls};
use super::records::{Opened, RECORD, Records};
use super::{ClientTls, ServerTls, TlsError, TlsHandshake};
use crate::buffer::{ByteBuf, FileRegion};
use crate::channel::{ChannelError, TaskHandle, WritePromise};
use crate::codec::{Ending, HeldWrites, RewritesBytes};
use crate::pipeline::Context;
use crate::{Error, Result, handler};
use rustls::client::UnbufferedClientConnection;
use rustls::pki_types::ServerName;
use rustls::server::UnbufferedServerConnection;
use std::time::Duration;
use std::{fmt, mem};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Encrypts what the later stages write, and decrypts what they read.
///
/// They get `channel_active`, and then a [`TlsHandshake`] event, when the handshake is done. Writes made before
/// that wait for it. A failure reaches them as a [`TlsError`], and closes the channel.
///
/// ```no_run
/// use netwright::prelude::*;
/// use netwright::tls::{ServerTls, Tls};
/// # struct Echo;
/// # #[handler(writes = ByteBuf)]
/// # impl Echo { fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) { ctx.write_and_flush(bytes) } }
///
/// let tls = ServerTls::from_pem_files("cert.pem", "key.pem")?;
/// let server = ServerBootstrap::new().child_pipeline(move || pipeline![Tls::server(&tls), Echo]);
/// # Ok::<(), netwright::Error>(())
/// ```
// Boxed, so that an absent stage or an empty slot costs a plain connection one word.
pub struct Tls(Box<Session>);

struct Session {
    /// An error here is reported when the channel becomes active. Failing in `handler_added` would take the
    /// stage out, and let plaintext through.
    records: Result<Records>,
    phase: Phase,
    held: HeldWrites,
    /// Small writes that will share a record.
    gathered: ByteBuf,
    promise: WritePromise,
    requires_close_notify: bool,
}

enum Phase {
    Handshake(Box<Handshake>),
    Open,
    /// The peer has sent `close_notify`, or the connection has failed.
    InputOver,
}

struct Handshake {
    timeout: Duration,
    timer: Option<TaskHandle>,
    /// Whether the peer's first bytes have been looked at, and passed.
    greeted: bool,
    hello: Option<HelloReader>,
    server_name: Option<String>,
}

impl Tls {
    /// The accepting side of a connection.
    pub fn server(config: &ServerTls) -> Self {
        let connection = UnbufferedServerConnection::new(config.config());
        Self::new(connection.map(Records::server).map_err(TlsError::from), Some(HelloReader::default()), None)
    }

    /// The connecting side. The server's certificate has to be valid for `name`, a DNS name or an IP address.
    pub fn client(config: &ClientTls, name: impl AsRef<str>) -> Self {
        let name = name.as_ref();
        // URLs put an IPv6 address in brackets.
        let bare = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
        let Ok(name) = ServerName::try_from(bare.to_owned()) else {
            return Self::new(Err(TlsError::InvalidName(name.to_owned())), None, None);
        };
        let asked = matches!(name, ServerName::DnsName(_)).then(|| bare.trim_end_matches('.').to_owned());
        let connection = UnbufferedClientConnection::new(config.config(), name);
        Self::new(connection.map(Records::client).map_err(TlsError::from), None, asked)
    }

    fn new(
        records: Result<Records, TlsError>,
        hello: Option<HelloReader>,
        server_name: Option<String>,
    ) -> Self {
        let handshake =
            Handshake { timeout: HANDSHAKE_TIMEOUT, timer: None, greeted: false, hello, server_name };
        Self(Box::new(Session {
            records: records.map_err(Error::from),
            phase: Phase::Handshake(Box::new(handshake)),
            held: HeldWrites::blocked(),
            gathered: ByteBuf::new(),
            promise: WritePromise::default(),
            requires_close_notify: true,
        }))
    }

    /// How long the whole handshake may take. 10 s by default; zero is no limit.
    #[must_use]
    pub fn handshake_timeout(mut self, timeout: Duration) -> Self {
        if let Phase::Handshake(handshake) = &mut self.0.phase {
            handshake.timeout = timeout;
        }
        self
    }

    /// Whether input that ends between records with no `close_notify` is [`TlsError::Truncated`], as it is by
    /// default. Turn it off only for a protocol whose messages all mark their own end.
    #[must_use]
    pub fn require_close_notify(mut self, required: bool) -> Self {
        self.0.requires_close_notify = required;
        self
    }
}

#[handler(self_limited)]
impl Tls {
    fn handler_added(&mut self, ctx: &mut Context<Self>) {
        ctx.see_every_close();
    }

    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        let Phase::Handshake(handshake) = &mut self.0.phase else { return };
        ctx.hold();
        let timeout = handshake.timeout;
        let expire = move |tls: &mut Self, ctx: &mut Context<Self>| {
            tls.fail(ctx, TlsError::HandshakeTimeout(timeout).into());
        };
        handshake.timer = (!timeout.is_zero()).then(|| ctx.schedule(timeout, expire));
        if !ctx.is_auto_read() {
            ctx.read();
        }
        // This sends a client's hello.
        self.open(ctx, &mut ByteBuf::new());
    }

    #[inline]
    fn decode(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        match self.0.phase {
            Phase::Open => self.open(ctx, input),
            Phase::Handshake(_) => self.shake_hands(ctx, input),
            Phase::InputOver => input.clear(),
        }
        Ok(None)
    }

    fn decode_last(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        let is_server = self.0.records.as_ref().is_ok_and(Records::is_server);
        match &self.0.phase {
            // A health check connects and leaves.
            Phase::Handshake(handshake) if is_server && !handshake.greeted && input.is_empty() => {
                self.stop(ctx, &ChannelError::Closed.into());
            }
            Phase::Handshake(_) => self.fail(ctx, TlsError::ClosedInHandshake.into()),
            Phase::Open if self.0.requires_close_notify || !input.is_empty() => Err(TlsError::Truncated)?,
            Phase::Open | Phase::InputOver => {}
        }
        Ok(None)
    }

    #[inline]
    fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
        self.complete_read_round(ctx);
    }

    #[inline(always)]
    fn write(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) -> Result<()> {
        self.write_in_order(ctx, bytes)
    }

    fn write_file(&mut self, ctx: &mut Context<Self>, region: FileRegion) -> Result<()> {
        self.write_file_in_order(ctx, region)
    }

    #[inline(always)]
    fn flush(&mut self, ctx: &mut Context<Self>) {
        self.flush_in_order(ctx);
    }

    fn shutdown_output(&mut self, ctx: &mut Context<Self>) {
        self.end_in_order(ctx, Ending::Shutdown);
    }

    fn close(&mut self, ctx: &mut Context<Self>) {
        self.end_in_order(ctx, Ending::Close);
    }

    fn handler_removed(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        let left = self.leave_in_order(ctx);
        mem::take(&mut self.0.promise).fail(ChannelError::Closed);
        left
    }
}

impl Tls {
    #[cold]
    fn shake_hands(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) {
        let Phase::Handshake(handshake) = &mut self.0.phase else { return };
        if !handshake.greeted {
            match starts_as_tls(input) {
                Ok(true) => handshake.greeted = true,
                Ok(false) => return,
                Err(error) => {
                    if matches!(error, TlsError::PlainHttp) && handshake.hello.is_some() {
                        ctx.write_and_flush(PLAIN_HTTP_REPLY);
                    }
                    return self.fail(ctx, error.into());
                }
            }
        }
        if let Some(reader) = &mut handshake.hello {
            let Hello::Whole { server_name } = reader.read(input) else { return };
            (handshake.hello, handshake.server_name) = (None, server_name);
        }
        self.open(ctx, input);
    }

    /// Decrypts every whole record, and fires their plaintext as one buffer.
    fn open(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) {
        let mut opened = Opened::default();
        let result = match &mut self.0.records {
            Ok(records) => records.open(input, &mut opened),
            Err(error) => {
                let error = error.clone();
                return self.fail(ctx, error);
            }
        };
        if !opened.reply.is_empty() && !self.0.held.is_finished() {
            ctx.write_and_flush(opened.reply.freeze());
        }
        if let Phase::Handshake(_) = self.0.phase
            && self.announce(ctx)
            && result.is_ok()
        {
            self.release_output(ctx);
        }
        if !opened.plaintext.is_empty() {
            ctx.fire_channel_read(opened.plaintext.freeze());
        }
        match (result, &self.0.phase) {
            (Err(TlsError::Protocol(error)), Phase::Handshake(_)) => {
                self.fail(ctx, TlsError::Handshake(error).into());
            }
            (Err(error), _) => self.fail(ctx, error.into()),
            (Ok(()), _) if opened.peer_closed => {
                self.0.phase = Phase::InputOver;
                ctx.end_input();
            }
            (Ok(()), _) => {}
        }
    }

    /// Tells the later stages if the handshake is done, and returns whether it is.
    #[cold]
    fn announce(&mut self, ctx: &mut Context<Self>) -> bool {
        let (Phase::Handshake(handshake), Ok(records)) = (&self.0.phase, &self.0.records) else {
            return false;
        };
        let Some(done) = TlsHandshake::of(records.state(), handshake.server_name.as_deref()) else {
            return false;
        };
        self.enter(Phase::Open);
        ctx.set_attr(done.clone());
        ctx.fire_channel_active();
        ctx.fire_user_event_triggered(done);
        true
    }

    fn enter(&mut self, phase: Phase) {
        if let Phase::Handshake(handshake) = mem::replace(&mut self.0.phase, phase)
            && let Some(timer) = handshake.timer
        {
            timer.cancel();
        }
    }

    #[cold]
    fn fail(&mut self, ctx: &mut Context<Self>, error: Error) {
        self.stop(ctx, &error);
        ctx.fire_exception_caught(error);
    }

    /// Fails the writes that wait, and closes even if a later stage takes the error.
    fn stop(&mut self, ctx: &mut Context<Self>, error: &Error) {
        self.enter(Phase::InputOver);
        self.0.gathered.clear();
        mem::take(&mut self.0.promise).fail(error.clone());
        self.abandon_output(ctx, error);
        ctx.close();
    }

    fn seal(&mut self, plaintext: Option<&[u8]>) -> Result<ByteBuf> {
        Ok(self.0.records.as_mut().map_err(|error| error.clone())?.seal(plaintext)?)
    }
}

impl RewritesBytes for Tls {
    #[inline(always)]
    fn held_writes(&mut self) -> &mut HeldWrites {
        &mut self.0.held
    }

    #[inline(always)]
    fn rewrite(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) -> Result<()> {
        if self.0.gathered.len() + bytes.len() > RECORD {
            self.write_kept(ctx)?;
        }
        let promise = ctx.promise();
        if !promise.is_empty() {
            self.0.promise.merge(promise);
        }
        self.0.gathered.append(bytes);
        // Whatever fills a record goes on at once, where it counts against the water marks.
        if self.0.gathered.len() >= RECORD { self.write_kept(ctx) } else { Ok(()) }
    }

    #[inline(never)]
    fn write_kept(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        let (plaintext, promise) = (mem::take(&mut self.0.gathered), mem::take(&mut self.0.promise));
        if plaintext.is_empty() && promise.is_empty() {
            return Ok(());
        }
        match self.seal(Some(&plaintext)) {
            Ok(records) => ctx.fulfil(promise, |ctx| ctx.write(records)),
            Err(error) => {
                promise.fail(error.clone());
                self.stop(ctx, &error);
                return Err(error);
            }
        }
        Ok(())
    }

    fn write_last(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        self.write_kept(ctx)?;
        let close_notify = self.seal(None)?;
        ctx.write(close_notify);
        Ok(())
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let handshaking = matches!(self.0.phase, Phase::Handshake(_));
        f.debug_struct("Tls").field("handshaking", &handshaking).finish_non_exhaustive()
    }
}
