//! tokio's side of the rows that need no binary of their own: `peer-tokio MODE --listen 127.0.0.1:0 --workers N`.

mod bytes_in_out;
mod chat;
mod http;
mod tls;

use bench_common::{address, flag};
use bench_peers::{runtime, serve};

fn main() {
    match &*bench_common::mode() {
        "echo" => serve(bytes_in_out::echo),
        "udp" => runtime().block_on(bytes_in_out::udp_echo()).expect("serve"),
        "http" => serve(http::connection),
        "proxy" => {
            let to = address("--to");
            serve(|socket| bytes_in_out::proxy(socket, to));
        }
        "chat" => {
            let room = chat::Room::default();
            serve(|socket| chat::member(socket, room.clone()));
        }
        "file" => {
            let dir = &*flag::<String>("--dir").expect("--dir").leak();
            serve(|socket| http::file_connection(socket, dir));
        }
        "tls" => {
            let acceptor = tls::acceptor();
            serve(|socket| tls::echo(socket, acceptor.clone()));
        }
        mode => panic!("unknown mode {mode}"),
    }
}
