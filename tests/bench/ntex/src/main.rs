//! ntex for the idle rows: `bench-ntex frames|http --listen 127.0.0.1:0`, with its default buffers and allocator.
//! It has no length codec, so one is written here.

use ntex::codec::{Decoder, Encoder};
use ntex::http::header::{CONTENT_TYPE, HeaderValue, SERVER};
use ntex::http::{HttpService, HttpServiceConfig, KeepAlive, Request, Response, StatusCode, body::Body};
use ntex::io::Io;
use ntex::util::{BytePages, Bytes, BytesMut};
use ntex::{SharedCfg, fn_service, rt, time::Seconds};
use std::io::{self, ErrorKind::InvalidData};

const MAX_FRAME: usize = 1 << 20;

struct Frames;

impl Decoder for Frames {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&self, src: &mut BytesMut) -> io::Result<Option<Bytes>> {
        let Some(head) = src.first_chunk() else { return Ok(None) };
        let len = u32::from_be_bytes(*head) as usize;
        if len > MAX_FRAME {
            return Err(InvalidData.into());
        }
        if src.len() < 4 + len {
            return Ok(None);
        }
        src.advance_to(4);
        Ok(Some(src.split_to(len)))
    }
}

impl Encoder for Frames {
    type Item = Bytes;
    type Error = io::Error;

    fn encodev(&self, item: Bytes, dst: &mut BytePages) -> io::Result<()> {
        dst.extend_from_slice(&(item.len() as u32).to_be_bytes());
        dst.extend_from_slice(&item);
        Ok(())
    }
}

async fn frames(io: Io) -> io::Result<()> {
    while let Ok(Some(frame)) = io.recv(&Frames).await {
        io.encode(frame, &Frames).map_err(|_| InvalidData)?;
    }
    Ok(())
}

async fn plaintext(request: Request) -> io::Result<Response> {
    let status = if request.path() == "/plaintext" { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let mut response = Response::with_body(status, Body::Bytes(Bytes::from_static(b"Hello, World!")));
    response.headers_mut().insert(SERVER, const { HeaderValue::from_static("bench") });
    response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static("text/plain") });
    Ok(response)
}

/// On io_uring, ntex's default, each idle connection holds a read buffer.
struct Epoll;

impl rt::Runner for Epoll {
    fn block_on(&self, future: rt::BlockFuture) -> Result<(), Box<dyn std::any::Any + Send>> {
        let reactor: Box<dyn rt::Reactor> = Box::new(rt::polling::Reactor::new().expect("epoll"));
        rt::with_reactor(&reactor, || rt::Runtime::new(reactor.handle()).block_on(future, &*reactor));
        Ok(())
    }
}

fn main() -> io::Result<()> {
    let listener = bench_common::listeners(1).remove(0);
    rt::System::build().build(Epoll).block_on(async move {
        let server = ntex::server::build().workers(1).disable_signals();
        let server = match &*bench_common::mode() {
            "frames" => server.listen("bench", listener, async |_| fn_service(frames)),
            "http" => server.listen("bench", listener, async |_| HttpService::h1(plaintext)),
            mode => panic!("unknown mode {mode}"),
        }?;
        let http = HttpServiceConfig::new().set_keepalive(KeepAlive::Os).set_client_timeout(Seconds::ZERO);
        server.config("bench", SharedCfg::new("bench").add(http)).run().await
    })
}
