//! Serves lines and HTTP on one port, each with or without TLS, and with or without a PROXY header.
//!
//! ```sh
//! curl --haproxy-clientip 192.0.2.7 http://127.0.0.1:9000/
//! echo hello | nc -N 127.0.0.1 9000
//! ```

mod support;

use clap::Parser;
use netwright::codec::LineCodec;
use netwright::handlers::ReadTimeoutHandler;
use netwright::http::{HttpAggregator, HttpServerCodec, Request, Response, ResponsePart, header};
use netwright::prelude::*;
use netwright::proxy_protocol::{Network, ProxyProtocol};
use netwright::tls::{ServerTls, Tls};
use std::net::SocketAddr;
use std::time::Duration;

const MAX_LINE: usize = 64 << 10;
const IDLE: Duration = Duration::from_secs(75);
/// The first byte of a TLS handshake, which no text starts with.
const TLS_HANDSHAKE: u8 = 0x16;

/// Serves lines and HTTP on one port, each with or without TLS, and with or without a PROXY header.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    server: support::ServerArgs,
    #[command(flatten)]
    tls: support::tls::TlsArgs,
    /// A network whose PROXY headers are believed. Repeat it for more.
    #[arg(long, value_name = "NET", default_values_t = Network::LOOPBACK)]
    trust: Vec<Network>,
    /// How long a client may take over each of the PROXY header, the handshake and its first line.
    #[arg(long, value_name = "MS", default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
}

/// Looks at the first bytes, takes none, and hands them to the pipeline that they call for.
struct Sniffer {
    /// `None` without a certificate, and inside TLS.
    tls: Option<ServerTls>,
    timeout: Duration,
    /// How many bytes are known to hold no line end.
    searched: usize,
}

#[handler(writes = ByteBuf)]
impl Sniffer {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        // The timer goes when this stage does.
        ctx.schedule(self.timeout, |_, ctx| ctx.close());
    }

    fn decode(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        let line_end = input[self.searched..].iter().position(|&byte| byte == b'\n');
        match line_end.map(|end| &input[..self.searched + end]) {
            _ if input.starts_with(&[TLS_HANDSHAKE]) => self.start_tls(ctx)?,
            Some(line) if is_request_line(line) => start_http(ctx)?,
            None if input.len() <= MAX_LINE => self.searched = input.len(),
            _ => start_lines(ctx)?,
        }
        Ok(None)
    }

    /// The last line needs no line end, even if it is also the first.
    fn decode_last(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        if !input.is_empty() {
            start_lines(ctx)?;
        }
        Ok(None)
    }
}

impl Sniffer {
    /// A second sniffer looks at what TLS decrypts.
    fn start_tls(&self, ctx: &mut Context<Self>) -> Result<()> {
        let config = self.tls.as_ref().ok_or_else(|| Error::other("TLS is off: give --cert and --key"))?;
        // Lines and requests mark their own ends.
        let tls = Tls::server(config).handshake_timeout(self.timeout).require_close_notify(false);
        let inner = Self { tls: None, timeout: self.timeout, searched: 0 };
        ctx.switch_without_handle(pipeline![tls, switch![inner]])
    }
}

fn is_request_line(line: &[u8]) -> bool {
    let mut words = line.rsplit(|&byte| byte == b' ');
    words.next().is_some_and(|last| last.starts_with(b"HTTP/")) && words.count() >= 2
}

fn start_http(ctx: &mut Context<Sniffer>) -> Result<()> {
    let greeter = Greeter(ctx.peer_addr().ok_or(ChannelError::NotConnected)?);
    ctx.switch_without_handle(pipeline![HttpServerCodec::new(), HttpAggregator::new(), greeter])
}

fn start_lines(ctx: &mut Context<Sniffer>) -> Result<()> {
    let quoter = Quoter(ctx.peer_addr().ok_or(ChannelError::NotConnected)?);
    ctx.switch_without_handle(pipeline![LineCodec::new(MAX_LINE), ReadTimeoutHandler::new(IDLE), quoter])
}

struct Greeter(SocketAddr);

#[handler(writes = ResponsePart)]
impl Greeter {
    fn channel_read(&mut self, ctx: &mut Context<Self>, _: Request) {
        let response = Response::ok().with_header(header::CONTENT_TYPE, "text/plain");
        ctx.write_and_flush(response.with_body(format!("Hello, {}\n", self.0)));
    }
}

struct Quoter(SocketAddr);

#[handler(writes = Text)]
impl Quoter {
    fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) {
        ctx.write_and_flush(format!("{} said: {line}", self.0));
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let (tls, timeout) = (args.tls.load(&["http/1.1"])?, Duration::from_millis(args.timeout));
    let proxy = ProxyProtocol::optional(args.trust).timeout(timeout);
    let group = args.server.start()?;
    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_pipeline(move || {
            pipeline![proxy.clone(), switch![Sniffer { tls: tls.clone(), timeout, searched: 0 }]]
        })
        .bind(&args.server.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
