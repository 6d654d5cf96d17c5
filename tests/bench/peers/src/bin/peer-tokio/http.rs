//! hyper.

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue, SERVER};
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use std::io;
use std::path::Path;
use tokio::net::TcpStream;

/// Pipelined responses go out in one write.
pub fn connection(socket: TcpStream) -> impl Future<Output = hyper::Result<()>> {
    Builder::new().pipeline_flush(true).serve_connection(TokioIo::new(socket), service_fn(plaintext))
}

async fn plaintext(request: Request<Incoming>) -> io::Result<Response<Full<Bytes>>> {
    let mut response = Response::new(Full::new(Bytes::from_static(b"Hello, World!")));
    if request.uri().path() != "/plaintext" {
        *response.status_mut() = StatusCode::NOT_FOUND;
    }
    response.headers_mut().insert(SERVER, const { HeaderValue::from_static("bench") });
    response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static("text/plain") });
    Ok(response)
}

/// hyper has no sendfile. The nearest is to read the file on the loop, not on tokio's blocking pool, and to write it
/// with no further copy, which `pipeline_flush` would make.
pub async fn file_connection(socket: TcpStream, dir: &'static str) -> hyper::Result<()> {
    let answer = move |request: Request<Incoming>| async move {
        let name = Path::new(request.uri().path()).file_name().ok_or(io::ErrorKind::NotFound)?;
        io::Result::Ok(Response::new(Full::new(Bytes::from(std::fs::read(Path::new(dir).join(name))?))))
    };
    Builder::new().writev(true).serve_connection(TokioIo::new(socket), service_fn(answer)).await
}
