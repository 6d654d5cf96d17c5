//! One fault at a time, and the calls that a channel makes.

use super::PATIENCE;
use crate::channel::ReadSizes;
use crate::prelude::*;
use crate::sys::{Call, faults};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

struct Echo;

#[handler(writes = ByteBuf)]
impl Echo {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.write_and_flush(bytes);
    }
}

/// An echo server that reports each socket call, and fails its first accepts with `errors`.
struct Watched {
    server: Server,
    calls: Receiver<Call>,
}

impl Watched {
    fn start(bootstrap: ServerBootstrap, errors: &'static [i32]) -> Self {
        let (group, (made, calls), mut errors) =
            (EventLoopGroup::new(1).unwrap(), mpsc::channel(), errors.iter());
        let plan = move |call, _: &_| {
            let _ = made.send(call);
            errors.next().map_or(Ok(usize::MAX), |&code| Err(io::Error::from_raw_os_error(code)))
        };
        group.next().execute(|| faults::install(plan)).unwrap();
        let bootstrap = bootstrap.group(&group, &group).child_pipeline(|| pipeline![Echo]);
        Self { server: bootstrap.bind("127.0.0.1:0").wait().unwrap(), calls }
    }

    fn connect(&self) -> TcpStream {
        let peer = TcpStream::connect(self.server.local_addr()).unwrap();
        peer.set_read_timeout(Some(PATIENCE)).unwrap();
        peer
    }

    /// Fails the next write as a full socket would, but with no event to follow.
    fn block_next_write(&mut self) {
        let ((made, calls), mut blocked) = (mpsc::channel(), Some(io::ErrorKind::WouldBlock));
        let plan = move |call, _: &_| {
            let _ = made.send(call);
            blocked.take_if(|_| call == Call::Write).map_or(Ok(usize::MAX), |kind| Err(kind.into()))
        };
        self.server.workers().next().submit(|| faults::install(plan)).wait().unwrap();
        self.calls = calls;
    }

    /// The calls since this was last asked, after a few more turns of the loop.
    fn calls(&self) -> Vec<Call> {
        for _ in 0..4 {
            let (done, wait) = mpsc::channel();
            self.server.workers().next().execute_after_turn(move || done.send(()).unwrap()).unwrap();
            wait.recv().unwrap();
        }
        self.calls.try_iter().collect()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.server.shutdown_gracefully_with(Duration::ZERO, Duration::ZERO);
    }
}

fn echo(mut peer: &TcpStream, len: usize) {
    peer.write_all(&vec![1; len]).unwrap();
    peer.read_exact(&mut vec![0; len]).unwrap();
}

#[test]
fn a_listener_out_of_descriptors_rests_without_spinning() {
    let watched =
        Watched::start(ServerBootstrap::new().accept_retry(Duration::from_secs(3600)), &[libc::EMFILE]);
    let _first = watched.connect();
    assert_eq!(watched.calls(), [Call::Accept]);
    let _second = watched.connect();
    assert!(watched.calls().is_empty() && watched.server.channel().is_active());
}

#[test]
fn a_listener_takes_its_backlog_after_resting_with_no_new_event() {
    let bootstrap = ServerBootstrap::new().accept_retry(Duration::from_millis(1));
    echo(&Watched::start(bootstrap, &[libc::EMFILE, libc::ENFILE, libc::ENOMEM]).connect(), 1);
}

#[test]
fn an_aborted_or_interrupted_accept_is_retried_at_once() {
    let bootstrap = ServerBootstrap::new().accept_retry(Duration::from_secs(3600));
    echo(&Watched::start(bootstrap, &[libc::ECONNABORTED, libc::EINTR, libc::EPROTO]).connect(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn an_echo_takes_one_read_and_one_write() {
    let watched = Watched::start(ServerBootstrap::new(), &[]);
    let peer = watched.connect();
    watched.calls();
    (0..3).for_each(|_| echo(&peer, 32));
    assert_eq!(watched.calls(), [Call::Read, Call::Write].repeat(3));
}

#[test]
fn the_flushes_of_one_round_share_one_write() {
    let sizes = ReadSizes { minimum: 16, initial: 16, maximum: 16 };
    let watched =
        Watched::start(ServerBootstrap::new().child_config(|config| config.read_sizes = sizes), &[]);
    let peer = watched.connect();
    watched.calls();
    echo(&peer, 72);
    let calls = watched.calls();
    assert_eq!(calls[..6], [Call::Read, Call::Read, Call::Read, Call::Read, Call::Read, Call::Write]);
    assert!(!calls[6..].contains(&Call::Write));
}

#[test]
fn a_ready_channel_resumes_writing_before_it_reads() {
    let mut watched = Watched::start(ServerBootstrap::new(), &[]);
    let mut peer = watched.connect();
    watched.block_next_write();
    peer.write_all(b"held").unwrap();
    assert_eq!(watched.calls().last(), Some(&Call::Write));
    echo(&peer, 4);
    assert_eq!(watched.calls()[..2], [Call::Write, Call::Read]);
}

#[test]
fn a_close_looks_for_unreported_room_before_it_gives_up() {
    let bootstrap =
        ServerBootstrap::new().child_config(|config| config.close_timeout = Duration::from_millis(1));
    let mut watched = Watched::start(bootstrap, &[]);
    watched.block_next_write();
    // The reply blocks on the same event that brings the EOF, so no other will come.
    let (go, wait) = mpsc::channel::<()>();
    watched.server.workers().next().execute(move || _ = wait.recv()).unwrap();
    let mut peer = watched.connect();
    peer.write_all(b"reply").and_then(|()| peer.shutdown(Shutdown::Write)).unwrap();
    drop(go);
    assert_eq!(io::read_to_string(peer).unwrap(), "reply");
}
