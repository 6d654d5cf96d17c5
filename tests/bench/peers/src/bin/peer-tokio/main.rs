//! tokio's side of every row: `peer-tokio MODE --listen 127.0.0.1:0 --workers N`, a runtime and a listener to a worker.

mod bytes_in_out;
mod chat;
mod framed;
mod http;
mod tls;
mod websocket;

use bench_common::{address, flag, listeners};
use bench_peers::runtime;
use std::io;
use tokio::net::{TcpListener, TcpStream};

async fn accept<F>(listener: TcpListener, handle: impl Fn(TcpStream) -> F) -> io::Result<()>
where
    F: Future<Output: Send> + Send + 'static,
{
    loop {
        tokio::spawn(handle(listener.accept().await?.0));
    }
}

async fn serve(mode: &str, listener: std::net::TcpListener) -> io::Result<()> {
    let (listener, to) = (TcpListener::from_std(listener)?, address("--to"));
    match mode {
        "echo" => accept(listener, bytes_in_out::echo).await,
        "proxy" => accept(listener, |socket| bytes_in_out::proxy(socket, to)).await,
        "frames" => accept(listener, framed::frames).await,
        "lines" => accept(listener, framed::lines).await,
        "async" => accept(listener, framed::async_handler).await,
        "foreign" => {
            let producer = framed::producer();
            accept(listener, |socket| framed::foreign(socket, producer.clone())).await
        }
        "chat" => {
            let room = chat::Room::default();
            accept(listener, |socket| chat::member(socket, room.clone())).await
        }
        "http" => accept(listener, |socket| http::connection(socket, http::plaintext)).await,
        "ws" => accept(listener, |socket| http::connection(socket, websocket::upgrade).with_upgrades()).await,
        "file" => {
            let dir = &*flag::<String>("--dir").expect("--dir").leak();
            accept(listener, |socket| http::file_connection(socket, dir)).await
        }
        "tls" => {
            let acceptor = tls::acceptor();
            accept(listener, |socket| tls::echo(socket, acceptor.clone())).await
        }
        _ => panic!("unknown mode {mode}"),
    }
}

fn main() -> io::Result<()> {
    match &*bench_common::mode() {
        "udp" => runtime().block_on(bytes_in_out::udp_echo()),
        "client" => runtime().block_on(framed::client(address("--to"))),
        mode => std::thread::scope(|scope| {
            for listener in listeners(flag("--workers").unwrap_or(1)) {
                scope.spawn(move || runtime().block_on(serve(mode, listener)).expect("serve"));
            }
            Ok(())
        }),
    }
}
