//! Shared by this area's tests.

use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright_tests::{PATIENCE, TestServer, serve};
use std::net::TcpStream;
use std::sync::mpsc;

/// A stage that does nothing, for tests that act through its context.
#[derive(Default)]
pub struct Probe {
    pub seen: Vec<u32>,
}

#[handler(writes = ByteBuf)]
impl Probe {}

pub fn probe() -> EmbeddedChannel {
    EmbeddedLoop::new().channel(pipeline![Probe::default()])
}

/// Hands each channel's handle to the test.
pub struct Announce<W>(pub mpsc::Sender<Channel<W>>);

#[handler]
impl<W: 'static> Announce<W> {
    fn channel_active(&mut self, ctx: &mut Context<Self>) -> Result<()> {
        self.0.send(ctx.channel()?).ok();
        Ok(())
    }
}

/// A served channel with an empty pipeline, and its peer.
pub fn connection() -> (TestServer, Channel, TcpStream) {
    let (announce, accepted) = mpsc::channel();
    let server = serve(move || pipeline![Announce::<ByteBuf>(announce.clone())]);
    let peer = server.connect();
    (server, accepted.recv_timeout(PATIENCE).unwrap(), peer)
}

/// Keeps a loop busy until the result is dropped.
pub fn block(event_loop: &EventLoop) -> mpsc::Sender<()> {
    let ((release, released), (started, starts)) = (mpsc::channel(), mpsc::channel());
    let task = move || {
        started.send(()).unwrap();
        released.recv_timeout(PATIENCE).ok();
    };
    event_loop.execute(task).unwrap();
    starts.recv_timeout(PATIENCE).unwrap();
    release
}

/// Runs `code` on a thread that is no loop's.
pub fn elsewhere<T: Send>(code: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(code).join().unwrap())
}

/// Everything that an embedded channel has written as messages.
pub fn written<F: 'static, A: 'static, R: 'static, W: 'static>(
    channel: &EmbeddedChannel<F, A, R, W>,
) -> Vec<W> {
    std::iter::from_fn(|| channel.read_outbound()).collect()
}

/// A stage that carries any types through.
pub struct Transparent;

#[handler]
impl Transparent {}
