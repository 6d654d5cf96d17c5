//! fastwebsockets. It writes each frame by itself, so the tuned peer puts a buffer under it.

use bench_peers::{BUFFER, stock};
use bytes::Bytes;
use fastwebsockets::upgrade::UpgradeFut;
use fastwebsockets::{Frame, OpCode, Role, WebSocket};
use http_body_util::Empty;
use hyper::{Request, Response, body::Incoming, server::conn::http1::Builder, service::service_fn};
use hyper_util::rt::TokioIo;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncRead, AsyncWrite, BufReader, BufWriter, ReadBuf};
use tokio::net::TcpStream;

/// Holds writes until the socket is next read, which makes one write for each read batch.
struct FlushOnRead(BufWriter<TcpStream>);

impl AsyncRead for FlushOnRead {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.0).poll_flush(cx))?;
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl AsyncWrite for FlushOnRead {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, data: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, data)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        data: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write_vectored(cx, data)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

async fn echo(stream: impl AsyncRead + AsyncWrite + Unpin) -> Option<()> {
    let mut websocket = WebSocket::after_handshake(stream, Role::Server);
    loop {
        let frame = websocket.read_frame().await.ok()?;
        match frame.opcode {
            OpCode::Close => return websocket.flush().await.ok(),
            OpCode::Text | OpCode::Binary | OpCode::Continuation => {
                websocket.write_frame(Frame::new(frame.fin, frame.opcode, None, frame.payload)).await.ok()?
            }
            OpCode::Ping | OpCode::Pong => {}
        }
    }
}

async fn session(upgrade: UpgradeFut) -> Option<()> {
    // Back to the bare socket, which frees hyper's buffers and saves a dynamic call on each write.
    let parts = upgrade.await.ok()?.into_inner().into_inner().downcast::<TokioIo<TcpStream>>().ok()?;
    assert!(parts.read_buf.is_empty(), "a client waits for the upgrade");
    drop(parts.read_buf);
    let socket = parts.io.into_inner();
    if stock() {
        return echo(socket).await;
    }
    echo(BufReader::with_capacity(BUFFER, FlushOnRead(BufWriter::with_capacity(BUFFER, socket)))).await
}

async fn upgrade(request: Request<Incoming>) -> io::Result<Response<Empty<Bytes>>> {
    let (response, upgrade) = fastwebsockets::upgrade::upgrade(request).map_err(io::Error::other)?;
    tokio::spawn(session(upgrade));
    Ok(response)
}

fn main() {
    bench_peers::serve(|socket| {
        Builder::new().serve_connection(TokioIo::new(socket), service_fn(upgrade)).with_upgrades()
    });
}
