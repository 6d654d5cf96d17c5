//! Channels under test, and plain sockets to talk to them.

use netwright::pipeline::FitsSocket;
use netwright::prelude::*;
use netwright_tests::PATIENCE;
use std::net::{SocketAddr, UdpSocket};
use std::sync::mpsc::Sender;

pub struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, datagram: ByteBuf) {
        ctx.write_and_flush(datagram);
    }
}

/// Hands each error to the test, and passes it on.
pub struct Errors(pub Sender<Error>);

#[handler]
impl Errors {
    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        let _ = self.0.send(error.clone());
        ctx.fire_exception_caught(error);
    }
}

pub fn bind<P>(make: impl Fn() -> P + Send + Sync + 'static) -> Channel<P::Accepts>
where
    P: FitsSocket<ByteBuf, ByteBuf>,
{
    DatagramBootstrap::new().pipeline(make).bind("127.0.0.1:0").wait().unwrap()
}

/// A plain socket with room for a burst, whose reads fail instead of hanging.
pub fn socket_on(addr: &str) -> UdpSocket {
    let socket = UdpSocket::bind(addr).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket2::SockRef::from(&socket).set_recv_buffer_size(1 << 20).unwrap();
    socket
}

pub fn client_of(server: impl Into<Option<SocketAddr>>) -> UdpSocket {
    let server = server.into().unwrap();
    let socket = socket_on(if server.is_ipv4() { "127.0.0.1:0" } else { "[::1]:0" });
    socket.connect(server).unwrap();
    socket
}

#[track_caller]
pub fn receive(socket: &UdpSocket) -> Vec<u8> {
    let mut bytes = vec![0; 1 << 16];
    let len = socket.recv(&mut bytes).unwrap();
    bytes[..len].to_vec()
}

#[track_caller]
pub fn ask(socket: &UdpSocket, question: impl AsRef<[u8]>) -> Vec<u8> {
    socket.send(question.as_ref()).unwrap();
    receive(socket)
}

/// Has everything that `send` sends be waiting when the channel next reads.
pub fn while_not_reading(channel: &AnyChannel, send: impl FnOnce()) {
    channel.deregister().wait_timeout(PATIENCE).unwrap();
    send();
    channel.register().wait_timeout(PATIENCE).unwrap();
}
