//! Servers under test, and plain sockets to talk to them.

use netwright::pipeline::FitsSocket;
use netwright::prelude::*;
use std::io::Read;
use std::net::{SocketAddr, TcpStream};
use std::ops::Deref;
use std::time::Duration;

/// How long a test waits for something that should happen at once, before it fails instead of hanging.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A server that stops, with its loop, when dropped. The test fails then if a pooled buffer is still alive.
pub struct TestServer(Server, ChannelFuture<usize>);

/// Serves `make`'s pipeline on a free loopback port, on one loop.
pub fn serve<P: FitsSocket<ByteBuf, ByteBuf>>(make: impl Fn() -> P + Send + Sync + 'static) -> TestServer {
    TestServer::bind(ServerBootstrap::new().child_pipeline(make))
}

impl TestServer {
    /// Binds a bootstrap that has no group yet.
    pub fn bind(bootstrap: ServerBootstrap<netwright::bootstrap::HasPipeline>) -> Self {
        let group = EventLoopGroup::new(1).unwrap();
        let leaked = Promise::new();
        let server =
            Self(bootstrap.group(&group, &group).bind("127.0.0.1:0").wait().unwrap(), leaked.future());
        // This runs on the loop's thread, after everything that lived there was dropped.
        group.next().terminated().add_listener(move |_| {
            netwright::buffer::trim();
            leaked.try_success(netwright::buffer::pool_stats().live_buffers);
        });
        server
    }

    /// A plain client of it.
    pub fn connect(&self) -> TcpStream {
        connect(self.local_addr())
    }
}

impl Deref for TestServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        let stopped = self.0.shutdown_gracefully_with(Duration::ZERO, Duration::ZERO).wait_timeout(PATIENCE);
        if !std::thread::panicking() {
            stopped.expect("the server stops");
            assert_eq!(self.1.wait_timeout(PATIENCE).unwrap(), 0, "buffers outlived the server's loop");
        }
    }
}

/// A blocking client whose reads and writes fail instead of hanging.
pub fn connect(addr: SocketAddr) -> TcpStream {
    let socket = TcpStream::connect(addr).unwrap();
    socket.set_nodelay(true).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.set_write_timeout(Some(PATIENCE)).unwrap();
    socket
}

/// The next `count` bytes.
#[track_caller]
pub fn read_exactly(mut from: impl Read, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    from.read_exact(&mut bytes).unwrap();
    bytes
}

/// Everything up to a clean EOF.
#[track_caller]
pub fn read_all(mut from: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    from.read_to_end(&mut bytes).unwrap();
    bytes
}
