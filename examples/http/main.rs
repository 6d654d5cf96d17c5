//! A web server: plain text, an echo, a WebSocket with a page that uses it, and files.

mod files;
#[path = "../support/mod.rs"]
mod support;

use clap::Parser;
use files::Files;
use netwright::http::{
    Headers, HttpAggregator, HttpServerCodec, Method, Request, Response, ResponsePart, StatusCode,
};
use netwright::prelude::*;
use netwright::tls::Tls;
use netwright::websocket::{DeflateConfig, Message, WebSocketConfig};
use std::path::PathBuf;
use std::sync::Arc;

const TEXT: Headers = Headers::from_static("Server: Netwright\r\nContent-Type: text/plain\r\n");
const HTML: Headers = Headers::from_static("Server: Netwright\r\nContent-Type: text/html; charset=utf-8\r\n");
const BYTES: Headers =
    Headers::from_static("Server: Netwright\r\nContent-Type: application/octet-stream\r\n");

/// Serves /, /plaintext, /echo, /ws and /files/.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    server: support::ServerArgs,
    #[command(flatten)]
    tls: support::tls::TlsArgs,
    /// Serves the files below this directory at /files/.
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

/// What all connections share.
struct Site {
    files: Option<Files>,
    websocket: WebSocketConfig,
}

struct Router(Arc<Site>);

#[handler(writes = ResponsePart)]
impl Router {
    #[inline]
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result<()> {
        let reads = matches!(*request.method(), Method::GET | Method::HEAD);
        let response = match request.path() {
            "/plaintext" if reads => Response::ok().with_headers(TEXT).with_body("Hello, World!"),
            "/" if reads => Response::ok().with_headers(HTML).with_body(include_str!("index.html")),
            "/echo" if request.method() == Method::POST => {
                Response::ok().with_headers(BYTES).with_body(request.into_body())
            }
            "/echo" => not_allowed("POST"),
            "/ws" => return self.0.websocket.upgrade(ctx, &request, |codec| pipeline![codec, Echo]),
            _ if !reads => not_allowed("GET, HEAD"),
            path => self.file(path).unwrap_or_else(|| failure(StatusCode::NOT_FOUND)),
        };
        ctx.write_and_flush(response);
        Ok(())
    }
}

impl Router {
    fn file(&self, path: &str) -> Option<Response> {
        self.0.files.as_ref()?.get(path.strip_prefix("/files/")?)
    }
}

fn failure(status: StatusCode) -> Response {
    Response::new(status).with_headers(TEXT).with_body(format!("{status}\n"))
}

fn not_allowed(methods: &str) -> Response {
    failure(StatusCode::METHOD_NOT_ALLOWED).with_header("Allow", methods)
}

struct Echo;

#[handler(writes = Message)]
impl Echo {
    #[inline]
    fn channel_read(&mut self, ctx: &mut Context<Self>, message: Message) {
        ctx.write_and_flush(message);
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let tls = args.tls.load(&["http/1.1"])?;
    let files = args.dir.as_deref().map(Files::below).transpose()?;
    let site = Arc::new(Site { files, websocket: WebSocketConfig::new().deflate(DeflateConfig::new()) });
    let group = args.server.start()?;
    let server = ServerBootstrap::new()
        .group(&group, &group)
        .child_pipeline(move || {
            pipeline![
                // Browsers leave without a close_notify, and a request marks its own end.
                if let Some(tls) = &tls {
                    Tls::server(tls).require_close_notify(false)
                },
                switch![HttpServerCodec::new(), HttpAggregator::new(), Router(site.clone())],
            ]
        })
        .bind(&args.server.listen)
        .wait()?;
    support::serve_until_signal(server.local_addr(), &group)
}
