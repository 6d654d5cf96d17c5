//! Shared by this area's tests.

use netwright::client::{Call, ClientError, Requests};
use netwright::codec::LineCodec;
use netwright::prelude::*;
use netwright::service::AsyncHandler;
use netwright_tests::{PATIENCE, TestServer, serve};
use std::fmt::Debug;
use std::net::SocketAddr;

pub type Lines = Call<Text, Text>;

pub fn line_client() -> Bootstrap<Channel<Lines>> {
    Bootstrap::new().pipeline(|| pipeline![LineCodec::new(80), Requests::in_order()])
}

/// Echoes lines, and hangs up at `quit`.
pub fn line_server() -> TestServer {
    let echo = async |line: Text| if line == "quit" { Err(Error::other("asked to quit")) } else { Ok(line) };
    serve(move || pipeline![LineCodec::new(80), AsyncHandler::new(echo)])
}

pub fn ask(channel: &Channel<Lines>, line: &str) -> Result<String> {
    channel.call_as(line.to_owned()).wait_timeout(PATIENCE)
}

/// A port of ours that refuses connections until `listen` is called on the socket.
pub fn refusing_port() -> (socket2::Socket, SocketAddr) {
    let socket = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let addr = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, addr)
}

#[track_caller]
pub fn client_error<T: Debug>(result: Result<T>) -> ClientError {
    let error = result.unwrap_err();
    error.downcast_ref::<ClientError>().unwrap_or_else(|| panic!("another kind of error: {error}")).clone()
}
